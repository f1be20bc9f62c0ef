# A small example: a convolution with a bias, then ReLU.
dtype: f32
inputs: {x: [1, 16, 18, 18]}
weights: {w: [32, 16, 3, 3], b: [32]}
ops:
  - {op: Conv, inputs: [x, w, b], output: c, strides: [1, 1], pads: [0, 0, 0, 0]}
  - {op: Relu, inputs: [c], output: y}
