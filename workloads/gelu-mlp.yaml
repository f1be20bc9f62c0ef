# BERT-base's feed-forward block, 768 to 3072 to 768 with GELU, on 512 tokens.
dims: {batch: 1, seq: 512, hidden: 768}
inputs: {x: [batch, seq, hidden]}
weights:
  w1: [hidden, 4*hidden]
  b1: [4*hidden]
  w2: [4*hidden, hidden]
  b2: [hidden]
ops:
  - {op: MatMul, inputs: [x, w1], output: up}
  - {op: Add, inputs: [up, b1], output: up_biased}
  - {op: Gelu, inputs: [up_biased], output: gelu}
  - {op: MatMul, inputs: [gelu, w2], output: down}
  - {op: Add, inputs: [down, b2], output: y}
