workloads: [softmax, block.yaml]
fusion: [none, primitive]
batch: [1, 8]
dtype: [f32]
dims: {seq: [64, 128]}
set:
  cpe.ldm: [32 KiB, 64 KiB]
  memory.data_rate: [1066 MT/s]
together:
  - {mesh.rows: 8, core_groups: 4}
  - {mesh.rows: 4, core_groups: 8}
