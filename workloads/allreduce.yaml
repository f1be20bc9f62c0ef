# An all-reduce over the mesh, with the code that fused reductions use.
dims: {bytes: 1024}
collective: {kind: allreduce, over: mesh, bytes: bytes}
