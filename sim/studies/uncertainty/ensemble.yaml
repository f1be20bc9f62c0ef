# Written by scripts/calibrate.py.
# The range holds 88.2% of 102 left-out points, and its median high over low is 1.24.
widening: 1.075
speedup_widening: 1.082
members:
  - {cpe.latency.extract: 8, dma.reply: 100, dma.request_cycles: 12.62, dma.merge_cycles: 22.15, dma.port_cycles: 15.9, dma.bus_cycles: 13.4, dma.link_cycles: 11.15, memory.interleave: 8192}
  - {cpe.latency.extract: 8, dma.reply: 170, dma.request_cycles: 11.69, dma.issue_cycles: 5.8, dma.merge_cycles: 25.48, dma.port_cycles: 16.8, dma.bus_cycles: 14.3, dma.link_cycles: 11.52, memory.interleave: 32768, memory.merge: 10.5}
  - {cpe.latency.extract: 6, dma.reply: 170, dma.request_cycles: 12.62, dma.merge_cycles: 24.29, dma.requests_per_bus: 4, dma.port_cycles: 16.7, dma.bus_cycles: 13.8, dma.link_cycles: 11.52, memory.merge: 8}
  - {dma.reply: 125, dma.request_cycles: 14.19, dma.issue_cycles: 5.7, dma.merge_cycles: 23.34, dma.port_cycles: 17, dma.bus_cycles: 13.9, memory.merge: 6, mpe.launch: 30938}
  - {cpe.latency.extract: 8, dma.reply: 170, dma.request_cycles: 11.38, dma.issue_cycles: 6.2, dma.merge_cycles: 22.15, dma.outstanding: 49, dma.port_cycles: 17.1, dma.bus_cycles: 14, dma.link_cycles: 11.75, memory.merge: 9.25}
  - {cpe.latency.extract: 8, dma.reply: 125, dma.request_cycles: 14.81, dma.issue_cycles: 6.15, dma.merge_cycles: 27.38, dma.outstanding: 49, dma.port_cycles: 16.3, memory.merge: 6}
  - {dma.reply: 95, dma.request_cycles: 14.81, dma.issue_cycles: 5.85, dma.merge_cycles: 22.15, dma.outstanding: 49, dma.port_cycles: 15.9, dma.bus_cycles: 14.1, memory.interleave: 8192, memory.merge: 11, mpe.launch: 30938}
  - {dma.reply: 140, dma.request_cycles: 13.56, dma.issue_cycles: 5.6, dma.merge_cycles: 22.39, dma.port_cycles: 17.6, dma.link_cycles: 11.9, mpe.launch: 29062}
