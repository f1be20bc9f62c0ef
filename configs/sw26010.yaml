# The Sunway SW26010, calibrated against measurements from silicon
# `swsim config` prints each parameter's meaning and source. A bare latency is in cycles.
core_groups: 4
clock: 1.45 GHz
mesh:
  rows: 8
  columns: 8
  latency: 11
  send_fifo: 4
  receive_fifo: 4
  barrier: 14
cpe:
  ldm: 64 KiB
  vector_lanes: 4
  divide_interval: 30
  taken_branch: 0
  mispredict: 5
  icache: 16 KiB
  ldm_port: 32 B
  exp_instruction: false
  exp_latency: 14
  half_loads: false
  fetch:
    line: 128 B
    shared: 64 KiB
    shared_latency: 22
    memory_latency: 177
  latency:
    integer: 1
    multiply: 5
    fma: 7
    compare: 7
    select: 2
    convert: 7
    vector_integer: 1
    extract: 7
    divide: 34
    load: 4
    get: 1
dma:
  width: 1
  queue_depth: 3
  transaction: 128 B
  startup: 210
  reply: 150
  request_cycles: 12
  issue_cycles: 6.1
  small_block_cycles: 0
  merge_cycles: 25
  grant: 4
  outstanding: 41
  buses: 4
  buses_per_link: 2
  requests_per_bus: 3
  port_cycles: 16.6
  bus_cycles: 13.1
  link_cycles: 11.6
memory:
  data_rate: 2133 MT/s
  bus_width: 16 B
  capacity: 8 GiB
  placement: interleaved
  interleave: 16 KiB
  crossbar: 45
  remote_cycles: 0
  direct_latency: 62
  channels: 1
  burst_length: 8
  ranks: 1
  banks: 8
  bank_groups: 1
  row: 16 KiB
  bank_stripe: 16 KiB
  group_interleave: 1
  bank_hash: true
  window: 7
  write_granule: 64 B
  merge: 9
  write_queue: 16
  turnaround: 1.875 ns
  timing:
    cl: 13.09 ns
    cwl: 9.38 ns
    rcd: 13.09 ns
    rp: 13.09 ns
    ras: 33 ns
    rrd: 5 ns
    faw: 25 ns
    wr: 15 ns
    wtr: 7.5 ns
    rtp: 7.5 ns
    rfc: 260 ns
    refi: 7.8 us
    ccd_l: 0 ns
    rrd_l: 0 ns
    wtr_l: 0 ns
    rtrs: 1.875 ns
mpe:
  launch: 30000
  join: 4000
  line: 128 B
  misses: 8
  l1:
    size: 32 KiB
    ways: 4
    latency: 4
  l2:
    size: 256 KiB
    ways: 8
    latency: 13
athread:
  host_instruction: 1
  call: 40
  byte: 6
  math: 150
  print: 20000
swdnn:
  step_padding: 0
energy:
  instruction: 35.7 pJ
  multiply: 6.3 pJ
  floating_lane: 30 pJ
  simple_lane: 0.92 pJ
  divide_lane: 150 pJ
  ldm_read: 22.7 pJ
  ldm_write: 26.2 pJ
  ldm_exponent: 0.5
  sram_leakage: 15.4 mW
  wire: 0.16 pJ
  remainder: 510 mW
  clock: 1.45 GHz
  static_share: 0.5
  dram:
    device_width: 1 B
    data_rate: 2133 MT/s
    voltage: 1.5 V
    idd0: 70 mA
    idd2n: 37 mA
    idd3n: 44 mA
    idd4r: 191 mA
    idd4w: 157 mA
    idd5: 250 mA
    read_pins: 41.4 mW
    write_pins: 212 mW
area:
  sram: 0.1 mm2
  lane: 0.026 mm2
  mpe: 5 mm2
  dma: 0.5 mm2
  pins: 0.6 mm2
  remainder: 1.48 mm2
  lane_share: 0.5
