"""How far `--uncertainty` must widen the ensemble's spread, and how many left-out points its range then holds."""

import itertools
import math
import statistics
from dataclasses import dataclass

from .simulator import Residuals

AIM = 0.9


@dataclass
class Point:
    """In logarithms: a left-out prediction over the measurement, and each member over the nominal chip."""

    residual: float
    members: list[float]

    def spread(self) -> tuple[float, float]:
        return min(0, *self.members), max(0, *self.members)

    def miss(self) -> float:
        """How far the measurement lies outside the members' spread, laid round the prediction."""
        low, high = self.spread()
        return max(0, self.residual + low, -self.residual - high)


Points = dict[str, list[Point]]


def points_of(left_out: Residuals, nominal: Residuals, members: list[Residuals]) -> Points:
    return {name: [Point(residual, [member[name][i] - nominal[name][i] for member in members])
                   for i, residual in enumerate(residuals)] for name, residuals in left_out.items()}


def ratios_of(points: Points) -> Points:
    """The ratio of each two points of a set, as a stand-in for a speed-up."""
    return {name: [Point(a.residual - b.residual, [x - y for x, y in zip(a.members, b.members)])
                   for a, b in itertools.combinations(own, 2)] for name, own in points.items()}


def widening(points: Points) -> float:
    """The least factor with which the range holds AIM of the points."""
    misses = sorted(point.miss() for own in points.values() for point in own)
    return math.exp(misses[math.ceil(AIM * len(misses)) - 1])


def coverage(points: Points) -> tuple[float, float]:
    """The share of points in their range, and the median of high over low. A set's widening comes from the others."""
    held, widths = [], []
    for name, own in points.items():
        factor = widening({other: theirs for other, theirs in points.items() if other != name})
        for point in own:
            low, high = point.spread()
            held.append(math.exp(point.miss()) <= factor)
            widths.append(math.exp(high - low) * factor**2)
    return statistics.mean(held), statistics.median(widths)
