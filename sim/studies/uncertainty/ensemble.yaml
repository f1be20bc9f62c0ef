# Written by scripts/calibrate.py.
# The range holds 90.2% of 102 left-out points, and its median high over low is 1.25.
widening: 1.075
speedup_widening: 1.080
members:
  - {cpe.latency.extract: 8, dma.reply: 90, dma.request_cycles: 12.62, dma.merge_cycles: 26.9, dma.port_cycles: 16.1, dma.bus_cycles: 14.3, dma.link_cycles: 10.7, memory.interleave: 8192, memory.merge: 10.75}
  - {cpe.latency.extract: 8, dma.reply: 170, dma.request_cycles: 11.69, dma.issue_cycles: 5.95, dma.port_cycles: 16.7, dma.bus_cycles: 12.4, dma.link_cycles: 11.52, memory.interleave: 32768, memory.merge: 10.75}
  - {dma.reply: 90, dma.request_cycles: 12.94, dma.issue_cycles: 6, dma.merge_cycles: 22.15, dma.port_cycles: 15.5, dma.bus_cycles: 13.6, dma.link_cycles: 11, memory.merge: 6, mpe.launch: 30938}
  - {dma.reply: 170, dma.request_cycles: 8.25, dma.issue_cycles: 5.9, dma.merge_cycles: 22.15, dma.outstanding: 49, dma.port_cycles: 17, dma.bus_cycles: 13.6, dma.link_cycles: 11.75, memory.merge: 10.75}
  - {cpe.latency.extract: 8, dma.reply: 185, dma.request_cycles: 10.44, dma.issue_cycles: 6.05, dma.merge_cycles: 27.85, dma.port_cycles: 15.7, dma.bus_cycles: 13.6, dma.link_cycles: 11.52, memory.interleave: 8192, memory.merge: 6, mpe.launch: 32812}
  - {dma.reply: 165, dma.request_cycles: 8.25, dma.issue_cycles: 6.15, dma.merge_cycles: 22.15, dma.outstanding: 49, dma.port_cycles: 15.6, dma.bus_cycles: 13.5, dma.link_cycles: 11.52, memory.merge: 11.25}
  - {dma.reply: 180, dma.request_cycles: 13.88, dma.issue_cycles: 5.6, dma.merge_cycles: 22.62, dma.port_cycles: 16.8, dma.link_cycles: 11.68, memory.merge: 7.5, mpe.launch: 28125}
  - {cpe.latency.extract: 8, dma.reply: 205, dma.request_cycles: 11.69, dma.merge_cycles: 27.14, dma.port_cycles: 16.7, dma.bus_cycles: 13.6, dma.link_cycles: 11.07, memory.interleave: 8192, memory.merge: 6.5, mpe.launch: 30938}
