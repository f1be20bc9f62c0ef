# A 3 x 3 convolution pinned to swDNN's image-size-aware plan (Algorithm 1).
dtype: f64
dims: {batch: 128, Ni: 128, No: 128, size: 18}
inputs: {x: [batch, Ni, size, size]}
weights: {w: [No, Ni, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w], output: y, schedule: {plan: swdnn-image}}
