# Softmax as one node, on BERT-base's attention scores for 512 tokens.
dims: {batch: 1, seq: 512}
inputs: {x: [batch, 12, seq, seq]}
ops:
  - {op: Softmax, inputs: [x], output: y}
