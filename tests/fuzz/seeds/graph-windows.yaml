dtype: f64
dims: {batch: 1, c: 4}
inputs: {x: [batch, c, 6, 6]}
weights: {w: [4, 2, 3, 3], t: [4, 2, 2, 2], s: &vector [4], b: *vector}
ops:
  - {op: Conv, inputs: [x, w, b], output: conv, group: 2, pads: [1, 1, 1, 1], dilations: [1, 1]}
  - {op: GroupNormalization, inputs: [conv, s, b], output: norm, num_groups: 2}
  - {op: AveragePool, inputs: [norm], output: pool, kernel_shape: [3, 3], strides: [2, 2], ceil_mode: 1}
  - {op: ConvTranspose, inputs: [pool, t], output: up, strides: [2, 2], output_padding: [1, 0]}
  - {op: Resize, inputs: [up], output: big, mode: linear, scales: [1, 1, 2, 1.5]}
  - {op: Pad, inputs: [big], output: padded, mode: reflect, pads: [0, 0, 1, -1, 0, 0, 2, 1]}
  - {op: SpaceToDepth, inputs: [x], output: deep, blocksize: 2}
  - {op: LRN, inputs: [deep], output: local, size: 3}
