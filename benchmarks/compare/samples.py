"""The figures of repeated runs, and how they are written."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

# What one run of one program reported.
Run = dict[str, Any]


def number(value: float) -> str:
    """Three significant digits, or every digit ahead of the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(a: float, b: float) -> float:
    return a / b if b else inf


@dataclass(frozen=True)
class Sample:
    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        low, high = number(min(self.values)), number(max(self.values))
        return low if low == high else f"{number(self.median)} ({low} to {high})"


def sample(runs: Iterable[Run], figure: str | Callable[[Run], float]) -> Sample:
    """A run in which nothing succeeded has no latency, which counts as endless."""
    values = [run[figure] if isinstance(figure, str) else figure(run) for run in runs]
    return Sample([inf if value is None else value for value in values])


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
