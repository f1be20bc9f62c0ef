# An all-to-all along one row of CPEs.
dims: {bytes: 1000}
collective: {kind: all2all, over: row, bytes: bytes, plan: direct}
