# CP-ALS on a small random sparse tensor.
dims: {rank: 4}
cp_als:
  tensor: {shape: [30, 40, 20], nonzeros: 12000}   # or a file, such as x.tns
  rank: rank
  tolerance: 1e-3
