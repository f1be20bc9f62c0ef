workloads: [softmax, block.yaml]
fusion: [none, primitive]
batch: {from: 1, to: 8, times: 8}
limits: {seconds: 1 ms}
pareto: [seconds, dram_read_bytes]
dtype: [f32]
dims: {seq: [64, 128]}
set:
  cpe.ldm: [32 KiB, 64 KiB]
  memory.data_rate: [1066 MT/s]
together:
  - {mesh.rows: 8, core_groups: 4}
  - {mesh.rows: 4, core_groups: 8}
  - {}
