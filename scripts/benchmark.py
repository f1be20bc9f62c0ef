"""Prints the tables of docs/speed.md. Started by benchmark.sh: PROGRAM SHARED_FOLDER [PART...]."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    def __init__(self, program: str, shared: Path) -> None:
        self.program = program
        self.shared = shared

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
            return Run(json.load(output), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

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


def main() -> None:
    bench = Benchmark(sys.argv[1], Path(sys.argv[2]))
    parts: dict[str, Callable[[], None]] = {
        "time": lambda: bench.costs(bench.models()),
        "batch": lambda: bench.costs([["resnet50", "--batch", batch] for batch in ("32", "320")]),
        "rate": lambda: bench.costs([["conv3x3", "--mode", "exact"]]),
        "athread": bench.athread,
        "check": lambda: bench.costs([["resnet50", "--check"]]),
        "modes": lambda: bench.differences([["resnet50"]] + [["resnet50", *chip] for chip in CHANGED_CHIPS]),
        "modes-32": lambda: bench.differences([["mobilenetv2", "--batch", "32"]]),
        "modes-32-resnet": lambda: bench.differences([["resnet50", "--batch", "32"]]),
    }
    chosen = sys.argv[3:] or [name for name in parts if not name.startswith("modes-32")]
    for name in chosen:
        if name not in parts:
            sys.exit(f"No part is called '{name}'; there are {', '.join(parts)}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
