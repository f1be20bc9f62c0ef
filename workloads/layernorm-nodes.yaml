# Layer normalisation written as nine nodes, on 512 tokens of BERT-base.
dims: {batch: 1, seq: 512, hidden: 768}
inputs: {x: [batch, seq, hidden]}
weights: {scale: [hidden], bias: [hidden]}
ops:
  - {op: ReduceMean, inputs: [x], output: mean, axes: [-1]}
  - {op: Sub, inputs: [x, mean], output: centred}
  - {op: Pow, inputs: [centred, 2], output: squares}
  - {op: ReduceMean, inputs: [squares], output: variance, axes: [-1]}
  - {op: Add, inputs: [variance, 1e-5], output: padded}
  - {op: Sqrt, inputs: [padded], output: deviation}
  - {op: Div, inputs: [centred, deviation], output: normal}
  - {op: Mul, inputs: [normal, scale], output: scaled}
  - {op: Add, inputs: [scaled, bias], output: y}
