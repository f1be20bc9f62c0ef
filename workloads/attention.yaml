# Scaled dot-product attention: BERT-base's 12 heads of 64, on 512 tokens.
dims: {batch: 1, seq: 512}
inputs:
  q: [batch, 12, seq, 64]
  k: [batch, 12, seq, 64]
  v: [batch, 12, seq, 64]
ops:
  - {op: Transpose, inputs: [k], output: keys, perm: [0, 1, 3, 2]}
  - {op: MatMul, inputs: [q, keys], output: scores}
  - {op: Mul, inputs: [scores, 0.125], output: scaled}
  - {op: Softmax, inputs: [scaled], output: shares}
  - {op: MatMul, inputs: [shares, v], output: y}
