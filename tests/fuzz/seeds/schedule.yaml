groups:
  - {nodes: [c, y], tile: {d0: 1, k0: 16}}
  - nodes: [z]
