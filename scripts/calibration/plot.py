"""Simulated against measured, for each set."""

from pathlib import Path

from .simulator import Set


def plot(sets: list[Set], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    columns = 4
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
        axes.tick_params("x", labelrotation=45)
        error = "" if entry["mean_error"] is None else f": {entry['mean_error']:.1%}"
        axes.set(xlim=ends, ylim=ends, title=entry["name"] + error,
                 xlabel=f"measured ({entry['unit']})", ylabel="simulated")
    figure.savefig(path, dpi=90)
