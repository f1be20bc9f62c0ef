"""Prints the tables of docs/speed.md. Started by benchmark.sh: PROGRAM SHARED_FOLDER [PART...]."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_pairs import dims, pair

LLAMA_8B = dims(hidden=4096, heads=32, kv_heads=8, ffn=14336)
TWELVE_POINTS = """
workloads: [resnet50]
set: {cpe.ldm: [32 KiB, 64 KiB, 128 KiB], memory.data_rate: [1066 MT/s, 1333 MT/s, 1600 MT/s, 2133 MT/s]}
"""

CHANGED_CHIPS = [
    ["--set", "cpe.ldm=16KiB"],
    ["--set", "mesh.rows=4", "--set", "mesh.columns=4"],
    ["--set", "mesh.latency=40"],
    ["--set", "memory.data_rate=533MT/s"],
]


@dataclass
class Run:
    result: dict[str, Any]
    wall: float
    cpu: float
    megabytes: float


class Benchmark:
    def __init__(self, program: str, shared: Path, scratch: Path) -> None:
        self.program = program
        self.shared = shared
        self.scratch = scratch

    def run(self, *arguments: str) -> Run:
        return self.measure([self.program, "run", *arguments, "--json", "-"])

    def measure(self, command: list[str]) -> Run:
        """One whole process, with the child that simulates."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            start = time.monotonic()
            process = subprocess.Popen(command, stdout=output, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.monotonic() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            log.seek(0)
            if process.returncode != 0:
                sys.exit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')}")
            result = json.load(output) if "--json" in command else {}
            return Run(result, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def sweep(self, text: str) -> Run:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            (self.scratch / "sweep.yaml").write_text(text)
            return self.measure([self.program, "sweep", str(self.scratch / "sweep.yaml"), "-o", folder])

    def against(self, release: "Benchmark") -> None:
        """The two programs take turns, and the least of three runs counts."""
        def model(name: str, *options: str) -> Callable[[Benchmark], Run] | None:
            path = self.shared / "workloads/onnx" / name
            return (lambda bench: bench.run(str(path), *options)) if path.exists() else None

        cases: list[tuple[str, int, Callable[[Benchmark], Run] | None]] = [
            ("`light_resnet50.onnx`", 2, model("onnx/light_resnet50.onnx")),
            ("`bert-base --batch 32`", 5, lambda bench: bench.run("bert-base", "--batch", "32")),
            ("`resnet18.onnx --check`", 3, model("zigzag/resnet18.onnx", "--check")),
            ("A sweep of `resnet50` over 12 chips", 3, lambda bench: bench.sweep(TWELVE_POINTS))]
        print("\n| Run | Release, CPU s | Now, CPU s | Times less | Goal |\n|---|---:|---:|---:|---:|")
        for label, goal, case in cases:
            if case is None:
                print(f"Skipped {label}: it is not under {self.shared}", file=sys.stderr)
                continue
            turns = [(case(release).cpu, case(self).cpu) for _ in range(3)]
            old, new = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
            print(f"| {label} | {old:.2f} | {new:.2f} | {old / new:.1f} | {goal} |", flush=True)

    def cores(self) -> None:
        run = min((self.run("resnet50", "-j", "2") for _ in range(5)), key=lambda run: run.wall)
        print(f"\n`resnet50 -j 2`: {run.wall:.2f} s of wall time, which is {run.wall / run.cpu:.2f} of its CPU time "
              f"(goal: under 0.6), and {run.megabytes:.0f} MB (goal: under 50)", flush=True)

    def step(self) -> None:
        """They take turns, since the host's speed drifts."""
        words = ["resnet50", "--batch", "64"]
        turns = [(self.run(*words).cpu, self.run(*words, "--train").cpu) for _ in range(3)]
        inference, step = (statistics.mean(times) for times in zip(*turns))
        print(f"\n`resnet50 --batch 64`: {inference:.1f} s of CPU time, and {step:.1f} s with `--train`, which is "
              f"{step / inference:.1f} times that (goal: at most 4)", flush=True)

    def llama(self) -> None:
        print("\n| Llama of 8B | One block, CPU s | 32 blocks, CPU s | Ratio | Goal |\n|---|---:|---:|---:|---:|")
        for name in ("llama-decode", "llama-prefill"):
            one, whole = (self.run(name, *LLAMA_8B, *dims(layers=layers)).cpu for layers in (1, 32))
            print(f"| `{name}` | {one:.2f} | {whole:.2f} | {whole / one:.1f} | 3 |", flush=True)

    def points(self, many: int) -> None:
        """The chip has one CPE, so that little hides what the sweep itself costs."""
        (self.scratch / "tiny.yaml").write_text("inputs: {x: [64]}\nops: [{op: Relu, inputs: x, output: y}]")
        costs = []
        for count in (400, many):
            settings = ("core_groups: [1], mesh.rows: [1], mesh.columns: [1], "
                        f"mpe.launch: {list(range(1, count // 100 + 1))}, mpe.join: {list(range(1, 101))}")
            costs.append(self.sweep(f"workloads: [tiny.yaml]\nset: {{{settings}}}").cpu / (count // 100 * 100))
        print(f"\nA trivial point: {costs[0] * 1e3:.1f} ms of CPU time among 400, and {costs[1] * 1e3:.1f} ms among "
              f"{many}, which is {costs[1] / costs[0]:.2f} times that (goal: at most 1.5)", flush=True)

    def pairs(self, count: int) -> None:
        print("\n| Run | Exact, CPU s | Fast, CPU s | Difference | Estimated error |\n|---|---:|---:|---:|---:|")
        errors = []
        covered = 0
        for seed in range(count):
            case = pair(seed, self.scratch)
            exact, fast = (self.run(*case, "--mode", mode) for mode in ("exact", "fast"))
            errors.append(fast.result["cycles"] / exact.result["cycles"] - 1)
            covered += errors[-1] != 0 and abs(errors[-1]) <= fast.result["estimated_error"]
            print(f"| `{' '.join([Path(case[0]).name, *case[1:]])}` | {exact.cpu:.1f} | {fast.cpu:.1f} "
                  f"| {errors[-1]:+.2%} | {fast.result['estimated_error']:.2%} |", flush=True)
        low, high = sum(error < 0 for error in errors), sum(error > 0 for error in errors)
        print(f"\nOf {count} pairs, {low} are too low and {high} too high; {covered} of those lie within their "
              f"estimated error. The mean is {statistics.mean(errors):+.2%} and the worst {max(errors, key=abs):+.2%} "
              "(goal: within 1%)")

    def costs(self, cases: list[list[str]]) -> None:
        print("\n| Run | Wall, s | CPU, s | Memory, MB | Instructions, million | Million a CPU second |")
        print("|---|---:|---:|---:|---:|---:|")
        for case in cases:
            run = self.run(*case)
            label = " ".join([Path(case[0]).name, *case[1:]])
            millions = run.result["instructions"] / 1e6
            print(f"| `{label}` | {run.wall:.1f} | {run.cpu:.1f} | {run.megabytes:.0f} | {millions:.0f} "
                  f"| {millions / run.cpu:.0f} |", flush=True)

    def differences(self, cases: list[list[str]]) -> None:
        print("\n| Run | Exact, CPU s | Fast, CPU s | Difference | Worst kernel |")
        print("|---|---:|---:|---:|---:|")
        for case in cases:
            exact, fast = (self.run(*case, "--mode", mode) for mode in ("exact", "fast"))
            kernels = zip(fast.result["kernels"], exact.result["kernels"])
            worst = max((ours["cycles"] / true["cycles"] - 1 for ours, true in kernels), key=abs)
            whole = fast.result["cycles"] / exact.result["cycles"] - 1
            print(f"| `{' '.join(case)}` | {exact.cpu:.1f} | {fast.cpu:.1f} | {whole:+.2%} | {worst:+.2%} |",
                  flush=True)

    def athread(self) -> None:
        """Each poll comes twice, and waits far longer the second time."""
        cases: list[tuple[str, int, list[str]]] = [
            ("multiply", 100, []), ("sieve", 50, []), ("fetch", 2000, []),
            ("fetch", 2000, ["--set", "dma.startup=100000"]), ("await", 100, []), ("await", 1000000, [])]
        sources = Path(__file__).parent / "athread_benchmark"
        print("\n| Kernel | CPU, s | Cycles, million | Instructions, million | Million a CPU second |")
        print("|---|---:|---:|---:|---:|")
        with tempfile.TemporaryDirectory() as folder:
            for step in (["-host", "-c", str(sources / "master.c")], ["-slave", "-c", str(sources / "slave.c")],
                         ["-hybrid", "master.o", "slave.o"]):
                subprocess.run([Path(self.program).resolve(), "athread", "--", "sw5cc", *step], cwd=folder, check=True)
            for kernel, count, options in cases:
                run = self.measure([self.program, "athread", "--json", "-", *options, "--",
                                    f"{folder}/a.out", kernel, str(count)])
                millions = run.result["instructions"] / 1e6
                print(f"| `{' '.join([kernel, str(count), *options])}` | {run.cpu:.2f} "
                      f"| {run.result['cycles'] / 1e6:.1f} | {millions:.1f} | {millions / run.cpu:.0f} |", flush=True)

    def models(self) -> list[list[str]]:
        listing = subprocess.run([self.program, "list"], capture_output=True, text=True, check=True).stdout
        names = [line.split()[0] for line in listing.split("\n\n")[0].splitlines()[1:]]
        files = sorted((self.shared / "workloads/onnx").glob("*/*.onnx"))
        if not files:
            print(f"Skipped: no models under {self.shared}", file=sys.stderr)
        return [[name] for name in names] + [[str(file)] for file in files]


def main(scratch: Path) -> None:
    bench = Benchmark(sys.argv[1], Path(sys.argv[2]), scratch)
    parts: dict[str, Callable[[], None]] = {
        "release": lambda: bench.against(Benchmark(os.environ["SWSIM_RELEASE"], bench.shared, scratch)),
        "cores": bench.cores,
        "llama": bench.llama,
        "step": bench.step,
        "points": lambda: bench.points(int(os.environ.get("SWSIM_POINTS", 100_000))),
        "pairs": lambda: bench.pairs(int(os.environ.get("SWSIM_PAIRS", 100))),
        "time": lambda: bench.costs(bench.models()),
        "batch": lambda: bench.costs([["resnet50", "--batch", batch] for batch in ("32", "320")]),
        "rate": lambda: bench.costs([["conv3x3", "--mode", "exact"]]),
        "athread": bench.athread,
        "check": lambda: bench.costs([["resnet50", "--check"]]),
        "modes": lambda: bench.differences([["resnet50"]] + [["resnet50", *chip] for chip in CHANGED_CHIPS]),
        "modes-32": lambda: bench.differences([[name, "--batch", "32"] for name in ("mobilenetv2", "resnet50")]),
    }
    chosen = sys.argv[3:] or ["release", "cores", "llama", "step", "points", "pairs"]
    for name in chosen:
        if name not in parts:
            sys.exit(f"No part is called '{name}'; there are {', '.join(parts)}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
