# MobileNetV2's third block from its depthwise 3 x 3 on: 144 to 24 channels on 56 x 56.
dims: {batch: 1, channels: 144, filters: 24, size: 56}
inputs: {x: [batch, channels, size, size]}
weights:
  w1: [channels, 1, 3, 3]
  b1: [channels]
  w2: [filters, channels, 1, 1]
  b2: [filters]
ops:
  - {op: Conv, inputs: [x, w1, b1], output: depthwise, group: channels, pads: [1, 1, 1, 1]}
  - {op: Clip, inputs: [depthwise, 0, 6], output: relu6}
  - {op: Conv, inputs: [relu6, w2, b2], output: pointwise}
