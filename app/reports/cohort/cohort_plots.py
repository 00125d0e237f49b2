"""Where the marks of the cohort report's plots go, in percent of the axis."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gliomap.app.reports.cohort.analysis.distributions import Distribution

Ranked = TypeVar("Ranked")

MAX_DOTS = 200  # in one plot, so that the page does not grow with the cohort

_LOG_TICKS = (0, 1, 3, 10, 30, 100, 300, 1000, 3000)
# Successive multiples spread evenly, so that neighboring dots do not cover each other.
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class CaseDot:
    """A case in a strip plot. `x` is in percent of the axis, and `height` from 0 to 1."""

    case: str
    value: float
    x: float
    height: float


@dataclass(frozen=True)
class PlotAxis:
    """An axis from 0 to 1, or from 0 to `top` on the scale log(1 + x)."""

    top: float | None = None

    @classmethod
    def logarithmic(cls, distributions: Iterable[Distribution]) -> "PlotAxis":
        """Make a logarithmic axis that holds all the values."""
        return cls(max([10.0, *(float(one.known.max()) for one in distributions)]))

    @property
    def ticks(self) -> list[float]:
        """The values that get a label."""
        if self.top is None:
            return [0, 0.2, 0.4, 0.6, 0.8, 1]
        return [tick for tick in _LOG_TICKS if tick <= self.top]

    def at(self, value: float) -> float:
        """Return a value's position, in percent."""
        share = value if self.top is None else math.log1p(value) / math.log1p(self.top)
        return round(100 * share, 2)

    def quartiles(self, distribution: Distribution) -> list[float]:
        """Return the positions of the three quartiles."""
        return list(map(self.at, distribution.quartiles))

    def dots(self, distribution: Distribution) -> list[CaseDot]:
        """Place every case, or of many those at evenly spaced ranks, the extremes included."""
        ranked = sorted(distribution.values.items(), key=lambda item: item[1])
        return [
            CaseDot(case, value, self.at(value), (0.5 + index * _GOLDEN) % 1)
            for index, (case, value) in enumerate(spread_evenly(ranked, MAX_DOTS))
        ]


def spread_evenly(ranked: Sequence[Ranked], most: int) -> list[Ranked]:
    """Take all items, or of more than `most` those at evenly spaced ranks, with both ends."""
    ranks = np.linspace(0, len(ranked) - 1, min(len(ranked), most)).round().astype(int)
    return [ranked[rank] for rank in ranks.tolist()]
