"""Seeded pairs of a workload and a chip, on which benchmark.py holds fast mode against exact."""

import random
from pathlib import Path

# Long streams, whose loops fast mode extrapolates. Each has two tensors of m x n or thereabouts.
STREAMS = {
    "relu": "inputs: {x: [m, n]}\nops: [{op: Relu, inputs: x, output: y}]",
    "add": "inputs: {x: [m, n], z: [m, n]}\nops: [{op: Add, inputs: [x, z], output: y}]",
    "row-softmax": "inputs: {x: [m, n]}\nops: [{op: Softmax, inputs: x, output: y}]",
    "column-sums": "inputs: {x: [m, n]}\nops: [{op: ReduceSum, inputs: x, output: y, axes: [0]}]",
    "transpose": "inputs: {x: [m, n]}\nops: [{op: Transpose, inputs: x, output: y}]",
    "thin-product": "inputs: {x: [4, n]}\nweights: {w: [n, m]}\nops: [{op: MatMul, inputs: [x, w], output: y}]",
}


def dims(**sizes: int) -> list[str]:
    return [f"--dim={name}={size}" for name, size in sizes.items()]


def chip(rng: random.Random) -> list[str]:
    """One in five is the SW26010."""
    choices: dict[str, list[object]] = {
        "core_groups": [1, 2, 3, 4, 6], "mesh.rows": [2, 3, 4, 5, 8], "mesh.columns": [2, 3, 4, 6, 8],
        "cpe.ldm": ["16KiB", "32KiB", "48KiB", "128KiB"], "memory.data_rate": ["800MT/s", "1066MT/s", "1600MT/s"],
        "mesh.latency": [4, 20, 40], "dma.queue_depth": [2, 4, 8]}
    if rng.random() < 0.2:
        return []
    return [f"--set={key}={rng.choice(values)}" for key, values in choices.items() if rng.random() < 0.55]


def workload(rng: random.Random, folder: Path) -> list[str]:
    """Each takes exact mode a few seconds. The networks repeat their launches."""
    if rng.random() < 0.55:
        name = rng.choice(list(STREAMS))
        (folder / f"{name}.yaml").write_text(STREAMS[name])
        n = rng.choice([768, 1000, 2048, 3072, 4096])
        elements = rng.randrange(30, 70 if name == "row-softmax" else 160) << 21
        return [str(folder / f"{name}.yaml"), *dims(m=elements // n // 64 * 64, n=n)]
    return rng.choice([
        ["bert-base", *dims(seq=rng.choice([4, 8]))],
        ["llama-decode", *dims(layers=rng.randrange(2, 13), hidden=1024, heads=16, kv_heads=4, ffn=2816,
                               vocabulary=8000, context=rng.choice([200, 512]))],
        ["mobilenetv2", f"--fusion={rng.choice(['none', 'primitive'])}"],
        ["layernorm-nodes", *dims(seq=rng.randrange(4096, 20000)), "--fusion=none"],
        ["attention", *dims(seq=rng.choice([197, 384, 512])), f"--fusion={rng.choice(['none', 'primitive'])}"],
        ["depthwise-pointwise", f"--batch={rng.randrange(8, 24)}"],
        ["gpt2-decode", f"--batch={rng.randrange(16, 64)}"],
    ])


def pair(seed: int, folder: Path) -> list[str]:
    """The arguments of `swsim run`. Workload files are written to the folder."""
    rng = random.Random(seed)
    return workload(rng, folder) + chip(rng)
