# Written by scripts/calibrate.py.
# The range holds 86.3% of 102 left-out points, and its median high over low is 1.44.
widening: 1.191
speedup_widening: 1.150
members:
  - {mpe.launch: 29938}
  - {mpe.launch: 28062}
