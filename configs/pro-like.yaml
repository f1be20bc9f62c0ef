# The SW26010-Pro's sizes and rates, but with register buses in place of its RMA
# docs/chips.md gives the sources, and what else differs. What is not set here is assumed to be as on the SW26010.
extends: sw26010-ddr4
core_groups: 6
clock: 2.25 GHz
cpe:
  ldm: 256 KiB
  vector_lanes: 8
  ldm_port: 64 B          # assumed: a vector
  icache: 32 KiB
  half_loads: true
mpe.l2.size: 512 KiB
dma:
  width: 1
  # The rest, and the window, are fitted to the gets of liuchang2289880191/sw_test.
  reply: 115
  grant: 16
  port_cycles: 7.3
  bus_cycles: 6
  link_cycles: 5.5
  issue_cycles: 3
  outstanding: 96
memory.window: 32
