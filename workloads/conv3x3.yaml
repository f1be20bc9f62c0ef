# One padded 3 x 3 convolution in FP64, 256 to 256 channels on 56 x 56, as in VGG-16.
dtype: f64
dims: {batch: 1, channels: 256, size: 56}
inputs: {x: [batch, channels, size, size]}
weights: {w: [channels, channels, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w], output: y, pads: [1, 1, 1, 1]}
