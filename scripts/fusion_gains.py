#!/usr/bin/env python3
"""Prints what fusion gains on built-in workloads: the table of docs/fusion.md, or with --train of docs/training.md."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

WORKLOADS = [
    "resnet50", "resnet50-folded", "vgg16", "mobilenetv2", "bert-base", "gpt2-prefill", "gpt2-decode", "lstm",
    "attention", "gelu-mlp", "depthwise-pointwise", "softmax", "softmax-nodes", "layernorm", "layernorm-nodes",
]
STEPS = [
    "resnet50 --batch 64", "vgg16 --batch 64", "bert-base --batch 8",
    "llama-prefill --dim layers=1 --dim context=1024 --dim vocabulary=1024",
    "lstm --batch 64 --dim hidden=256 --loss mse",
]
LEVELS = ["none", "operator", "primitive"]
HEADER = [
    "Workload", "`none`, ms", "`operator`", "`primitive`", "`primitive` over `operator`", "Launches", "DRAM, MB",
    "Model error",
]
STEP_HEADER = [
    "Step", "`none`, ms", "Forward / backward / update", "`operator`", "`primitive`", "Samples a second", "Launches",
    "Memory, GB",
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


def compare(swsim: Path, *words: str) -> list[Run]:
    result = subprocess.run([swsim, "compare", *words, "--json", "-"], check=True, stdout=subprocess.PIPE)
    return [json.loads(result.stdout)["runs"][level] for level in LEVELS]


def step_row(swsim: Path, step: str) -> list[str]:
    none, operator, primitive = runs = compare(swsim, *step.split(), "--train")
    return [
        f"`{step}`",
        f"{none['seconds'] * 1e3:,.0f}",
        " / ".join(f"{none[phase + '_cycles'] / none['cycles']:.0%}" for phase in ["forward", "backward", "update"]),
        speed_up(none, operator),
        speed_up(none, primitive),
        " / ".join(f"{run['samples_per_second']:.4g}" for run in runs),
        " / ".join(str(run["launches"]) for run in runs),
        " / ".join(f"{run['memory_peak_bytes'] / 1e9:.2f}" for run in runs),
    ]


def row(swsim: Path, workload: str) -> list[str]:
    runs = compare(swsim, workload)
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
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--swsim", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "swsim")
    arguments = parser.parse_args()
    header, usual, row_of = (STEP_HEADER, STEPS, step_row) if arguments.train else (HEADER, WORKLOADS, row)
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for workload in arguments.workloads or usual:
        print("| " + " | ".join(row_of(arguments.swsim, workload)) + " |", flush=True)


if __name__ == "__main__":
    main()
