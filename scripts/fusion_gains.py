#!/usr/bin/env python3
"""Prints the table of docs/fusion.md: what fusion gains on each built-in workload, as Markdown."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

WORKLOADS = [
    "resnet50", "resnet50-folded", "vgg16", "mobilenetv2", "bert-base", "gpt2-prefill", "gpt2-decode", "lstm",
    "attention", "gelu-mlp", "depthwise-pointwise", "softmax", "softmax-nodes", "layernorm", "layernorm-nodes",
]
LEVELS = ["none", "operator", "primitive"]
HEADER = [
    "Workload", "`none`, ms", "`operator`", "`primitive`", "`primitive` over `operator`", "Launches", "DRAM, MB",
    "Model error",
]

Run = dict[str, Any]


def speed_up(slow: Run, fast: Run) -> str:
    without_launches = (slow["cycles"] - slow["cycles_launch"]) / (fast["cycles"] - fast["cycles_launch"])
    return f"{slow['cycles'] / fast['cycles']:.2f} ({without_launches:.2f})"


def model_error(runs: list[Run]) -> str:
    """The mean over all kernels, with the launch cost and without it."""
    errors = [(abs(kernel["predicted_cycles"] - kernel["cycles"]), kernel) for run in runs for kernel in run["kernels"]]
    whole = sum(error / kernel["cycles"] for error, kernel in errors)
    bare = sum(error / (kernel["cycles"] - kernel["breakdown"]["launch"]) for error, kernel in errors)
    return f"{whole / len(errors):.1%} ({bare / len(errors):.1%})"


def row(swsim: Path, workload: str) -> list[str]:
    result = subprocess.run([swsim, "compare", workload, "--json", "-"], check=True, stdout=subprocess.PIPE)
    runs = [json.loads(result.stdout)["runs"][level] for level in LEVELS]
    none, operator, primitive = runs
    return [
        f"`{workload}`",
        f"{none['seconds'] * 1e3:.3g}",
        speed_up(none, operator),
        speed_up(none, primitive),
        speed_up(operator, primitive),
        " / ".join(str(run["launches"]) for run in runs),
        " / ".join(f"{(run['dram_read_bytes'] + run['dram_write_bytes']) / 1e6:.1f}" for run in runs),
        model_error(runs),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--swsim", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "swsim")
    arguments = parser.parse_args()
    print("| " + " | ".join(HEADER) + " |\n" + "|---" * len(HEADER) + "|")
    for workload in arguments.workloads:
        print("| " + " | ".join(row(arguments.swsim, workload)) + " |", flush=True)


if __name__ == "__main__":
    main()
