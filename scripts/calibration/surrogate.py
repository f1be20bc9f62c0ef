"""A stand-in for the simulator near one set of values: each parameter adds its own effect to each residual."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .simulator import Fitted, Residuals, Values

# What it costs to lie a whole range away from the prior, in units of one set's target. It is small, so it decides
# only what the measurements leave open.
PRIOR_WEIGHT = 0.3
# How far a real parameter may go, in probing steps.
REACH = 3


def position(parameter: Fitted, value: float) -> float:
    """From 0 to 1 over the parameter's range."""
    if parameter.kind == "size":
        return math.log(value / parameter.low) / math.log(parameter.high / parameter.low)
    return (value - parameter.low) / (parameter.high - parameter.low)


def probes(parameter: Fitted, value: float) -> list[float]:
    """The values to simulate. A count's effect is far from linear, so it is probed on both sides."""
    if parameter.kind == "size":
        near = [value / 2, value * 2]
    elif parameter.kind == "whole" and value < 100:
        step = max(1, round(value / 5))
        near = [value - step, value + step]
    else:
        step_size = (parameter.high - parameter.low) / 20
        up = value + step_size if value + step_size <= parameter.high else value - step_size
        near = [round(up, 2 if parameter.kind == "real" else 0)]
    return [other for other in near if parameter.low <= other <= parameter.high]


@dataclass
class Choice:
    value: float
    effect: list[float]  # on every point


class Surrogate:
    def __init__(self, parameters: list[Fitted], centre: Values, simulate: Callable[[Values], Residuals]) -> None:
        self.parameters = parameters
        base = simulate(centre)
        self.sets = [name for name, points in base.items() for _ in points]
        self.base = [point for points in base.values() for point in points]
        self.choices: dict[str, list[Choice]] = {}
        for parameter in parameters:
            here = centre[parameter.key]
            choices = [Choice(here, [0.0] * len(self.base))]
            for value in probes(parameter, here):
                moved = [point for points in simulate({**centre, parameter.key: value}).values() for point in points]
                choices.append(Choice(value, [after - before for after, before in zip(moved, self.base)]))
            if parameter.kind == "real" or (parameter.kind == "whole" and here >= 100):
                choices[1:] = self.along_line(parameter, here, choices[1])
            self.choices[parameter.key] = choices

    @staticmethod
    def along_line(parameter: Fitted, here: float, probe: Choice) -> list[Choice]:
        line = []
        for quarters in range(-4 * REACH, 4 * REACH + 1):
            value = round(here + quarters / 4 * (probe.value - here), 2 if parameter.kind == "real" else 0)
            if parameter.low <= value <= parameter.high:
                line.append(Choice(value, [quarters / 4 * effect for effect in probe.effect]))
        return line

    def weights(self, targets: Values) -> list[float]:
        """With these, each set's mean error counts in units of its target. A set without one is left out."""
        return [1 / targets[name] / self.sets.count(name) if name in targets else 0 for name in self.sets]

    def fit(self, weights: list[float], prior: Values) -> Values:
        """Coordinate descent on the weighted absolute residuals. `prior` holds a position for each parameter."""
        chosen = {key: choices[0] for key, choices in self.choices.items()}
        now = self.base
        improved = True
        while improved:
            improved = False
            for parameter in self.parameters:
                key = parameter.key
                rest = [point - effect for point, effect in zip(now, chosen[key].effect)]

                def loss(choice: Choice) -> float:
                    misfit = sum(w * abs(point + effect) for w, point, effect in zip(weights, rest, choice.effect))
                    return misfit + PRIOR_WEIGHT * abs(position(parameter, choice.value) - prior[key])

                best = min(self.choices[key], key=loss)
                if loss(best) < loss(chosen[key]) - 1e-9:
                    chosen[key], improved = best, True
                    now = [point + effect for point, effect in zip(rest, best.effect)]
        return {key: choice.value for key, choice in chosen.items()}
