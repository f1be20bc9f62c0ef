inputs:
  ids: {shape: [2, 3], type: int}
weights: {table: [7, 4], w: [2, 6, 4], r: [2, 6, 2], scale: [4]}
constants: {target: {value: [2, 3, -1], type: int}, bound: [[0.5]]}
ops:
  - {op: Gather, inputs: [table, ids], output: x, axis: 0}
  - {op: GRU, inputs: [x, w, r], outputs: [h, ~], direction: bidirectional, layout: 1}
  - {op: Reshape, inputs: [h, target], output: flat}
  - {op: RMSNormalization, inputs: [flat, scale], output: norm, axis: -1}
  - {op: Split, inputs: [norm], outputs: [a, b], axis: 2, split: [1, 3]}
  - {op: Slice, inputs: [b], output: back, starts: [-1], ends: [0], axes: [2], steps: [-1]}
  - {op: Tile, inputs: [a], output: twice, repeats: [1, 1, 2]}
  - {op: Less, inputs: [back, bound], output: mask}
  - {op: Where, inputs: [mask, twice, 0], output: chosen}
  - {op: Trilu, inputs: [chosen], output: upper, k: 1}
  - {op: ReduceLogSumExp, inputs: [upper], output: y, axes: [1, 2], keepdims: 0}
