# MTTKRP on a random sparse tensor of order 3.
dims: {nonzeros: 100000, rank: 16}
mttkrp:
  tensor: {shape: [2000, 30000, 25000], nonzeros: nonzeros}   # or a file, such as x.tns
  rank: rank
  mode: 0
  mapping: dma
