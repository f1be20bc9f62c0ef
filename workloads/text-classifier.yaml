# A small example with an integer input: embeds tokens, averages them and classifies.
dims: {batch: 4, seq: 24}
inputs:
  tokens: {shape: [batch, seq], type: int}
weights: {table: [1000, 64], w: [64, 10], b: [10]}
constants: {temperature: 0.7}
ops:
  - {op: Gather, inputs: [table, tokens], output: embedded}
  - {op: ReduceMean, inputs: [embedded], output: pooled, axes: [1], keepdims: 0}
  - {op: Gemm, inputs: [pooled, w, b], output: logits}
  - {op: Div, inputs: [logits, temperature], output: softened}
  - {op: Softmax, inputs: [softened], output: y}
