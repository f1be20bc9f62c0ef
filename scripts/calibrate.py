#!/usr/bin/env python3
"""Fits the parameters that are marked fitted, cross-validates the fit, and makes the ensemble for --uncertainty.

Each parameter is moved a step from the values that the program was built with, on a sample of each set. Every fit
uses the linear surrogate that those runs give, and every error that is printed comes from a run of the simulator.
The random numbers are seeded, so the same start gives the same result.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from calibration import ranges
from calibration.plot import plot
from calibration.simulator import (JOB_LOG, ROW_STRIDES, Fitted, Residuals, Set, Simulator, Values, keyed_lines,
                                   quantity, residuals, write_sample)
from calibration.surrogate import Surrogate

ROOT = Path(__file__).resolve().parent.parent
# Each set's mean error counts in units of its target.
TARGETS = {"swdnn_conv": 0.025, "swdnn_groups": 0.035, "swdnn_dma": 0.035, "swcaffe_relu": 0.035,
           "swcandle_broadcast": 0.05, "swcandle_copy": 0.05, "swstendsl_stencil": 0.06, "thesis_strided_dma": 0.06,
           "swcaffe_dma": 0.15, "overlap": 0.15, "hpcg": 0.15}
NEVER_FITTED = ("ldm_gemm", "swdnn_table2", "swdnn_table3", "stream_triad")
# A member's loss, when simulated, may be this many times the nominal chip's.
MEMBER_LOSS = 1.35


def loss(found: Residuals) -> float:
    return sum(sum(abs(x) for x in points) / len(points) / TARGETS[name] for name, points in found.items())


class Calibration:
    def __init__(self, simulator: Simulator, sample: Path, parameters: list[Fitted]) -> None:
        self.simulator = simulator
        self.sample = sample
        self.parameters = parameters
        self.start = {parameter.key: parameter.start for parameter in parameters}
        self.values = self.start
        self.last: Surrogate | None = None
        # Where nothing holds it, a parameter goes towards the middle of its range, and not to its fitted value.
        self.middle = {key: 0.5 for key in self.start}

    def run(self, name: str, folder: Path | None, values: Values) -> Set:
        return self.simulator.validate(name, folder, {k: v for k, v in values.items() if v != self.start[k]})

    def on_sample(self, values: Values) -> Residuals:
        found = residuals([self.run(name, self.sample, values) for name in TARGETS])
        moved = {key: value for key, value in values.items() if value != self.start[key]}
        print(f"loss {loss(found):.2f} with {moved}", file=sys.stderr)
        return found

    def surrogate(self) -> Surrogate:
        """That of the last pass serves the cross-validation and the ensemble too."""
        self.last = self.last or Surrogate(self.parameters, self.values, self.on_sample)
        return self.last

    def improve(self) -> None:
        self.last = None
        surrogate = self.surrogate()
        trial = surrogate.fit(surrogate.weights(TARGETS), self.middle)
        if loss(self.on_sample(trial)) < loss(self.on_sample(self.values)):
            self.values = trial

    def without_each_set(self, surrogate: Surrogate) -> dict[str, Values]:
        return {name: surrogate.fit(surrogate.weights({n: t for n, t in TARGETS.items() if n != name}), self.middle)
                for name in TARGETS}

    def ensemble(self, surrogate: Surrogate, count: int) -> list[tuple[Values, Residuals]]:
        """Fits with random weights on sets and points, and random priors, that the simulator confirms."""
        generator = random.Random(1)
        limit = MEMBER_LOSS * loss(self.on_sample(self.values))
        members: list[tuple[Values, Residuals]] = []
        for _ in range(4 * count):
            targets = {name: target / generator.expovariate(1) for name, target in TARGETS.items()}
            weights = [weight * generator.expovariate(1) for weight in surrogate.weights(targets)]
            values = surrogate.fit(weights, {key: generator.random() for key in self.values})
            if loss(found := self.on_sample(values)) <= limit:
                members.append((values, found))
            if len(members) == count:
                return members
        sys.exit(f"only {len(members)} of {4 * count} trials fit well enough")


def write_ensemble(path: Path, calibration: Calibration, count: int) -> None:
    surrogate = calibration.surrogate()
    members = calibration.ensemble(surrogate, count)
    left_out = residuals([calibration.run(name, calibration.sample, values)
                          for name, values in calibration.without_each_set(surrogate).items()])
    points = ranges.points_of(left_out, calibration.on_sample(calibration.values), [found for _, found in members])
    held, width = ranges.coverage(points)
    summary = (f"The range holds {held:.1%} of {sum(map(len, points.values()))} left-out points, and its median high "
               f"over low is {width:.2f}.")
    print(summary)
    lines = ["# Written by scripts/calibrate.py.", f"# {summary}", f"widening: {ranges.widening(points):.3f}",
             f"speedup_widening: {ranges.widening(ranges.ratios_of(points)):.3f}", "members:"]
    for values, _ in members:
        moved = (f"{key}: {value:g}" for key, value in values.items() if value != calibration.values[key])
        lines.append(f"  - {{{', '.join(moved)}}}")
    path.write_text("\n".join(lines) + "\n")


def errors(entry: Set | None) -> str:
    return f"{entry['mean_error']:.1%} | {entry['worst_error']:.1%}" if entry and entry["worst_point"] else "|"


def report(fitted: list[Set], left_out: dict[str, Set]) -> None:
    print("| Set | Points | Fitted: mean | worst | Left out: mean | worst |")
    print("|---" * 6 + "|")
    for entry in fitted:
        scored = sum(point["scored"] for point in entry["points"])
        print(f"| `{entry['name']}` | {scored} | {errors(entry)} | {errors(left_out.get(entry['name']))} |")


def write_config(path: Path, values: Values) -> None:
    lines = []
    for key, line in keyed_lines(path.read_text()):
        name, _, old = line.partition(": ")
        changed = key in values and quantity(old) != values[key]
        lines.append(f"{name}: {values[key]:g}" if changed else line)
    path.write_text("\n".join(lines) + "\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("silicon", type=Path, help="the folder of measurements")
    parser.add_argument("--swsim", type=Path, default=ROOT / "build/swsim", help="the program")
    parser.add_argument("--passes", type=int, default=1, help="surrogates to build and fit in turn; 0 fits nothing")
    parser.add_argument("--only", action="append", metavar="KEY", help="move only this parameter; repeatable")
    parser.add_argument("--write", action="store_true", help="put the result in configs/sw26010.yaml")
    parser.add_argument("--cross-validate", action="store_true", help="predict each set by a fit that left it out")
    parser.add_argument("--ensemble", type=Path, metavar="YAML", help="write the ensemble, and print its coverage")
    parser.add_argument("--members", type=int, default=8, help="the size of the ensemble")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="simulated against measured; needs Matplotlib")
    parser.add_argument("--no-report", action="store_true", help="run only the sample")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep the runs here, and reuse them")
    parser.add_argument("-j", "--jobs", type=int, default=2, help="simulations at once")
    arguments = parser.parse_args()
    files = [arguments.silicon / name for name in (JOB_LOG, *(f"{name}.csv" for name in ROW_STRIDES))]
    for needed in (arguments.swsim, *files):
        if not needed.is_file():
            parser.error(f"{needed}: no such file")
    return arguments


def calibrate(arguments: argparse.Namespace, cache: Path) -> None:
    write_sample(arguments.silicon, cache / "sample")
    simulator = Simulator(arguments.swsim.resolve(), arguments.jobs, cache)
    parameters = simulator.fitted()
    if arguments.only:
        if others := set(arguments.only) - {parameter.key for parameter in parameters}:
            sys.exit(f"not marked fitted: {', '.join(sorted(others))}")
        parameters = [parameter for parameter in parameters if parameter.key in arguments.only]
    calibration = Calibration(simulator, cache / "sample", parameters)
    for _ in range(arguments.passes):
        calibration.improve()
    if arguments.write:
        write_config(ROOT / "configs/sw26010.yaml", calibration.values)
    if arguments.ensemble:
        write_ensemble(arguments.ensemble, calibration, arguments.members)
    if arguments.no_report:
        return
    fitted = [calibration.run(name, arguments.silicon, calibration.values) for name in TARGETS]
    fitted += [calibration.run(name, None, calibration.values) for name in NEVER_FITTED]
    fits = calibration.without_each_set(calibration.surrogate()) if arguments.cross_validate else {}
    report(fitted, {name: calibration.run(name, arguments.silicon, values) for name, values in fits.items()})
    if arguments.plot:
        plot(fitted, arguments.plot)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        calibrate(arguments, arguments.cache or Path(folder))


if __name__ == "__main__":
    main()
