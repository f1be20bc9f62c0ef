# A 3 x 3 convolution pinned to swDNN's batch-size-aware plan (Algorithm 2).
dtype: f64
dims: {batch: 128, Ni: 256, No: 256, size: 18}
inputs: {x: [batch, Ni, size, size]}
weights: {w: [No, Ni, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w], output: y, schedule: {plan: swdnn-batch}}
