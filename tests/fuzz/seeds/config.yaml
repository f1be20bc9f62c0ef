extends: sw26010
core_groups: 2
clock: 1.2 GHz
mesh: {rows: 4, columns: 4, latency: 9}
cpe: {ldm: 32 KiB, vector_lanes: 4, latency: {fma: 6}}
memory: {data_rate: 1600 MT/s, placement: private}
