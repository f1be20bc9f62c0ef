# One LSTM layer of 512 units over 32 steps.
dims: {batch: 1, steps: 32, hidden: 512}
inputs: {x: [steps, batch, hidden]}
weights:
  w: [1, 4*hidden, hidden]
  r: [1, 4*hidden, hidden]
  b: [1, 8*hidden]
ops:
  - {op: LSTM, inputs: [x, w, r, b], output: y}
