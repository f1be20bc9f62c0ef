#!/usr/bin/env python3
"""Fits the parameters that are marked fitted to part of each set, and reports the error on the rest.

The search is a coordinate descent from the values that the program was built with, inside the ranges that
`swsim config` prints. It has no random part, so the same start gives the same result.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# Each set's mean error counts in units of its target.
TARGETS = {"swdnn_conv": 0.03, "swdnn_dma": 0.05, "swcaffe_relu": 0.05, "swcandle_copy": 0.10, "swcaffe_dma": 0.15}
CONV_WORST_TARGET = 0.08
# The rows and jobs to fit on: every so many.
ROW_STRIDES = {"swcaffe_relu.csv": 4, "swcandle_copy.csv": 5, "swcaffe_dma.csv": 9}
JOB_STRIDE = 11
JOB_LOG = "swdnn_job_log.txt"
# A move must gain this much, so that the search does not chase the noise of arbitration.
LEAST_GAIN = 0.02

Values = dict[str, float]
Set = dict[str, Any]


@dataclass
class Fitted:
    key: str
    start: float
    low: float
    high: float


class Simulator:
    def __init__(self, program: Path, jobs: int) -> None:
        self.program = program
        self.jobs = jobs

    def command(self, name: str, values: Values) -> list[str]:
        return [str(self.program), name, *(f"--set={key}={value:g}" for key, value in values.items())]

    def accepts(self, key: str, value: float) -> bool:
        return subprocess.run(self.command("config", {key: value}), capture_output=True).returncode == 0

    def validate(self, paths: list[Path], values: Values) -> list[Set]:
        command = [*self.command("validate", values), "-j", str(self.jobs), "--json", "-", *map(str, paths)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr.strip())
        sets: list[Set] = json.loads(done.stdout)["sets"]
        return sets

    def fitted(self) -> list[Fitted]:
        text = subprocess.run(self.command("config", {}), capture_output=True, text=True, check=True).stdout
        found = []
        for key, line in keyed_lines(text):
            if match := re.search(r": (.*?) *#.*fitted within \[(.*?), (.*?)\]", line):
                found.append(Fitted(key, *map(quantity, match.groups())))
        return found


def quantity(text: str) -> float:
    number, _, unit = text.partition(" ")
    return float(number) * {"": 1, "B": 1, "KiB": 1024}[unit]


def keyed_lines(yaml: str) -> Iterator[tuple[str, str]]:
    """Each line of a configuration in block style, with its dotted key or an empty one."""
    path: list[str] = []
    for line in yaml.splitlines():
        match = re.match(r"( *)(\w+):", line)
        if match:
            path[len(match[1]) // 2:] = [match[2]]
        yield ".".join(path) if match else "", line


def write_training_files(silicon: Path, folder: Path) -> None:
    for name, stride in ROW_STRIDES.items():
        header, *rows = (silicon / name).read_text().splitlines()
        (folder / name).write_text("\n".join([header, *rows[::stride]]) + "\n")
    jobs = [job for job in re.split(r"(?=Job <)", (silicon / JOB_LOG).read_text()) if "Finish conv" in job]
    (folder / JOB_LOG).write_text("".join(jobs[JOB_STRIDE // 2::JOB_STRIDE]))


def loss(sets: list[Set]) -> float:
    total = sum(entry["mean_error"] / TARGETS[entry["name"]] for entry in sets)
    return float(total + sum(s["worst_error"] / CONV_WORST_TARGET for s in sets if s["name"] == "swdnn_conv"))


def neighbour(simulator: Simulator, parameter: Fitted, value: float, step: float) -> float | None:
    """The nearest legal value a step away, since some parameters are whole numbers or powers of two."""
    sign = 1 if step > 0 else -1
    whole = value + sign * max(1, round(abs(step)))
    for candidate in (round(value + step, 2), whole, value * 2.0**sign):
        if parameter.low <= candidate <= parameter.high and simulator.accepts(parameter.key, candidate):
            return candidate
    return None


def fit(simulator: Simulator, training: Path, parameters: list[Fitted], passes: int) -> Values:
    values = {parameter.key: parameter.start for parameter in parameters}
    best = loss(simulator.validate([training], values))
    print(f"start: loss {best:.3f}", file=sys.stderr)
    for number in range(passes):
        for parameter in parameters:
            size = (parameter.high - parameter.low) / 16 / 2**number
            before = values[parameter.key]
            for step in (size, -size):
                while (value := neighbour(simulator, parameter, values[parameter.key], step)) is not None:
                    trial = loss(simulator.validate([training], {**values, parameter.key: value}))
                    if trial > best - LEAST_GAIN:
                        break
                    best, values[parameter.key] = trial, value
                if values[parameter.key] != before:
                    break
            print(f"{parameter.key} = {values[parameter.key]:g}: loss {best:.3f}", file=sys.stderr)
    return values


def errors(points: list[dict[str, Any]]) -> str:
    scored = [abs(p["simulated"] / p["measured"] - 1) for p in points if p.get("scored", True)]
    return f"{len(scored)} | {sum(scored) / len(scored):.1%} | {max(scored):.1%}" if scored else "0 | |"


def report(everything: list[Set], training: list[Set]) -> None:
    seen = {(s["name"], p["label"], p["measured"]) for s in training for p in s["points"]}
    print("| Set | Points | Mean | Worst | Fitted on | Mean | Worst | The rest | Mean | Worst |")
    print("|---" * 10 + "|")
    for entry in everything:
        points = entry["points"]
        fitted_on = [p for p in points if (entry["name"], p["label"], p["measured"]) in seen]
        rest = [p for p in points if p not in fitted_on]
        print(f"| `{entry['name']}` | {errors(points)} | {errors(fitted_on)} | {errors(rest)} |")


def plot(sets: list[Set], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    columns = 3
    rows = -(-len(sets) // columns)
    figure = Figure(figsize=(3.2 * columns, 3.1 * rows), layout="constrained")
    for number, entry in enumerate(sets):
        axes = figure.add_subplot(rows, columns, number + 1, xscale="log", yscale="log")
        values = [p[key] for p in entry["points"] for key in ("measured", "simulated")]
        ends = [min(values) / 1.15, max(values) * 1.15]
        for slope, style in ((1, "-"), (0.9, ":"), (1.1, ":")):
            axes.plot(ends, [slope * end for end in ends], style, color="grey", linewidth=0.8)
        for scored, marker, colour in ((True, "o", "tab:blue"), (False, "x", "silver")):
            points = [p for p in entry["points"] if p.get("scored", True) == scored]
            axes.plot([p["measured"] for p in points], [p["simulated"] for p in points], marker, ms=3, c=colour)
        span = ends[1] / ends[0]
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1,) if span > 100 else (1, 2, 5) if span > 5 else range(1, 10)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
        axes.set(xlim=ends, ylim=ends, title=f"{entry['name']}: {entry['mean_error']:.1%}",
                 xlabel=f"measured ({entry['unit']})", ylabel="simulated")
    figure.savefig(path, dpi=90)


def write_config(path: Path, values: Values) -> None:
    lines = []
    for key, line in keyed_lines(path.read_text()):
        name, _, old = line.partition(": ")
        changed = key in values and quantity(old) != values[key]
        lines.append(f"{name}: {values[key]:g}" if changed else line)
    path.write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("silicon", type=Path, help="the folder of measurements")
    parser.add_argument("--swsim", type=Path, default=ROOT / "build/swsim", help="the program")
    parser.add_argument("--passes", type=int, default=2, help="over all parameters; 0 only reports")
    parser.add_argument("--only", action="append", metavar="KEY", help="move only this parameter; repeatable")
    parser.add_argument("--write", action="store_true", help="put the result in configs/sw26010.yaml")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="simulated against measured; needs Matplotlib")
    parser.add_argument("--no-report", action="store_true", help="do not run the remaining points")
    parser.add_argument("-j", "--jobs", type=int, default=2, help="simulations at once")
    arguments = parser.parse_args()
    raw_files = [arguments.silicon / name for name in (JOB_LOG, *ROW_STRIDES)]
    for needed in (arguments.swsim, *raw_files):
        if not needed.is_file():
            parser.error(f"{needed}: no such file")

    simulator = Simulator(arguments.swsim.resolve(), arguments.jobs)
    parameters = simulator.fitted()
    if arguments.only:
        if others := set(arguments.only) - {parameter.key for parameter in parameters}:
            parser.error(f"not marked fitted: {', '.join(sorted(others))}")
        parameters = [parameter for parameter in parameters if parameter.key in arguments.only]
    with tempfile.TemporaryDirectory() as folder:
        write_training_files(arguments.silicon, Path(folder))
        values = fit(simulator, Path(folder), parameters, arguments.passes)
        if arguments.write:
            write_config(ROOT / "configs/sw26010.yaml", values)
        if arguments.no_report:
            return
        training = simulator.validate([Path(folder)], values)
    everything = simulator.validate(raw_files, values)
    everything += [entry for entry in simulator.validate([], values) if entry["name"] not in TARGETS]
    report(everything, training)
    if arguments.plot:
        plot(everything, arguments.plot)


if __name__ == "__main__":
    main()
