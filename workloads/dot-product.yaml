# A dot product of two FP32 arrays of n elements, from the skeletons zip and reduce
dims: {n: 1048576}
skeleton:
  dtype: f32
  inputs: {x: n, y: n}
  steps:
    - {zip: x * y, output: products}
    - {reduce: sum, input: products, output: dot}
