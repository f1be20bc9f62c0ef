# The SW26010 with one HBM2 stack a core group, 1,024 GB/s in all, and a DMA path to match
# Timings are Ramulator 2's; RRD, FAW, refresh and the currents of a 128-bit channel are DRAMsim3's.
dma.width: 10             # a third more than the pins gain, so that they set the pace
dma.outstanding: 160      # assumed; times the width, that is 100 for each pseudo-channel
memory:
  data_rate: 2000 MT/s
  bus_width: 128 B
  channels: 16            # pseudo-channels of 64 bits
  burst_length: 4
  banks: 16
  bank_groups: 4
  row: 1 KiB
  bank_stripe: 1 KiB
  group_interleave: 2     # assumed: the least with which one stream can fill the pins
  window: 16              # assumed, as is the queue
  write_queue: 32
  write_granule: 32 B     # a burst
  turnaround: 2 ns
  timing:
    cl: 14 ns
    cwl: 5 ns
    rcd: 14 ns
    rp: 14 ns
    ras: 34 ns
    rrd: 4 ns
    faw: 30 ns
    wr: 16 ns
    wtr: 6 ns
    rtp: 5 ns
    rfc: 260 ns
    refi: 3.9 us
    ccd_l: 4 ns
    rrd_l: 6 ns
    wtr_l: 8 ns
    rtrs: 2 ns
energy.dram:
  device_width: 16 B
  data_rate: 2000 MT/s
  voltage: 1.2 V
  idd0: 65 mA
  idd2n: 40 mA
  idd3n: 55 mA
  idd4r: 390 mA
  idd4w: 500 mA
  idd5: 250 mA
  read_pins: 4.8 mW       # 0.3 pJ a bit: O'Connor et al., MICRO 2017
  write_pins: 4.8 mW
area.pins: 0.15 mm2       # assumed: an interposer's pins take a quarter of the room
