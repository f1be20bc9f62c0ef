# Layer normalisation as one node, on 512 tokens of BERT-base.
dims: {batch: 1, seq: 512, hidden: 768}
inputs: {x: [batch, seq, hidden]}
weights: {scale: [hidden], bias: [hidden]}
ops:
  - {op: LayerNormalization, inputs: [x, scale, bias], output: y}
