"""The program's JSON results. docs/commands.md describes their keys."""

from __future__ import annotations

import html
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .program import PathName

if TYPE_CHECKING:
    import pandas


def data_frame(rows: list[Any], columns: list[str] | None = None) -> pandas.DataFrame:
    import pandas  # takes longer to load than a small simulation runs
    return pandas.DataFrame(rows, columns=columns)


class Report:
    """An HTML page of swsim's, which a notebook shows."""

    def __init__(self, path: PathName) -> None:
        self.html = Path(path).read_text(encoding="utf-8")

    def save(self, path: PathName) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return (f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts allow-downloads" title="swsim" '
                'style="width: 100%; height: 720px; border: 0"></iframe>')


class Record(Mapping[str, Any]):
    """A JSON object, whose keys are attributes too. `dict(record)` is the plain JSON."""

    def __init__(self, data: Mapping[str, Any], text: str = "", report: Report | None = None) -> None:
        self._data = data
        self._text = text
        self.report = report

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._data:
            raise AttributeError(f"this result has no key {key!r}")
        return self._data[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._data]

    def __repr__(self) -> str:
        scalars = (f"{key}={value!r}" for key, value in self.items() if not isinstance(value, (dict, list)))
        return self._text or f"{type(self).__name__}({', '.join(scalars)})"

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_() if self.report else None


class Result(Record):
    """One run. Every key of the result is an attribute; those below are only the most used."""

    workload: str
    fusion: str
    cycles: int
    seconds: float
    gflops: float
    joules: float
    watts: float
    area_mm2: float
    launches: int
    dram_read_bytes: int
    dram_write_bytes: int
    bottleneck: str
    utilisation: dict[str, float]
    notices: list[str]

    @cached_property
    def kernels(self) -> pandas.DataFrame:
        """A row a launch. `breakdown` and `utilisation` are also spread over columns such as `breakdown.dma`."""
        return data_frame([{**kernel, **{f"{group}.{name}": value for group in ("breakdown", "utilisation")
                                         for name, value in kernel[group].items()}} for kernel in self["kernels"]])


class Gain(Record):
    """A fusion level over `none`."""

    speedup: float
    speedup_without_launch: float
    saved_cycles: int
    split: dict[str, int]

    @cached_property
    def groups(self) -> pandas.DataFrame:
        return data_frame(self["groups"])


class Comparison(Record):
    """Every fusion level, by name."""

    @cached_property
    def runs(self) -> dict[str, Result]:
        return {level: Result(run) for level, run in self["runs"].items()}

    @cached_property
    def gains(self) -> dict[str, Gain]:
        return {level: Gain(gain) for level, gain in self["gains"].items()}

    @property
    def speedup(self) -> float:
        """Of `primitive` over `none`."""
        return self.gains["primitive"].speedup
