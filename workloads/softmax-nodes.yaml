# Softmax written as five nodes, on BERT-base's attention scores for 512 tokens.
dims: {batch: 1, seq: 512}
inputs: {x: [batch, 12, seq, seq]}
ops:
  - {op: ReduceMax, inputs: [x], output: largest, axes: [-1]}
  - {op: Sub, inputs: [x, largest], output: shifted}
  - {op: Exp, inputs: [shifted], output: powers}
  - {op: ReduceSum, inputs: [powers], output: total, axes: [-1]}
  - {op: Div, inputs: [powers, total], output: y}
