inputs: {x: [3, 8], rows: {shape: [2], type: int}}
weights: {w: [8, 4]}
ops:
  - {op: Gather, inputs: [x, rows], output: g}
  - {op: MatMul, inputs: [g, w], output: y}
