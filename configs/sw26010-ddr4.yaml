# The SW26010 with 128 bits of DDR4-3200 a core group, and a DMA path to match
# Timings and currents are DRAMsim3's, for 8 Gb x8 devices; the pins' power is DRAMPower 4.1's.
dma.width: 2              # a third more than the pins gain, so that they set the pace
memory:
  data_rate: 3200 MT/s
  capacity: 16 GiB
  banks: 16
  bank_groups: 4
  group_interleave: 2     # assumed: the least with which one stream can fill the pins
  turnaround: 1.25 ns
  timing:
    cl: 13.75 ns
    cwl: 10 ns
    rcd: 13.75 ns
    rp: 13.75 ns
    ras: 32.5 ns
    rrd: 2.5 ns
    faw: 21.25 ns
    wr: 15 ns
    wtr: 2.5 ns
    rtp: 7.5 ns
    rfc: 350 ns
    refi: 7.8 us
    ccd_l: 5 ns
    rrd_l: 5 ns
    wtr_l: 7.5 ns
    rtrs: 1.25 ns
energy.dram:
  data_rate: 3200 MT/s
  voltage: 1.2 V
  idd0: 57 mA
  idd2n: 37 mA
  idd3n: 52 mA
  idd4r: 168 mA
  idd4w: 150 mA
  idd5: 250 mA
  read_pins: 33.3 mW
  write_pins: 170 mW
