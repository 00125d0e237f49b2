"""Linear axes, and the field of a plot with its grid and its numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from gliomap.app.reports.cohort.paper.vector_figure import (
    GRAY,
    GRID,
    Caption,
    Polyline,
    VectorFigure,
)


@dataclass(frozen=True)
class LinearAxis:
    """An axis that runs from its first tick to its last."""

    ticks: Sequence[float]

    @classmethod
    def holding(cls, values: Iterable[float]) -> "LinearAxis":
        """Make an axis with a few round ticks that holds 0 and the values."""
        every = [0.0, *values]
        low, high = min(every), max(every)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10])
        ticks = locator.tick_values(*((low, high) if high - low > 1e-9 else (-1, 1)))
        return cls([round(float(tick), 12) for tick in ticks])

    def at(self, value: float) -> float:
        """Return a value's position, in percent."""
        return 100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


def signed_text(value: float, form: str = "g") -> str:
    """Format a number with a true minus sign, and none before a zero."""
    return format(value, form.replace("+", "+z") if "+" in form else f"z{form}").replace(
        "-", "\N{MINUS SIGN}"
    )


@dataclass(frozen=True)
class PlotField:
    """A rectangle of a figure with two axes."""

    left: float
    top: float
    width: float
    height: float
    across: LinearAxis
    upward: LinearAxis

    def x(self, value: float) -> float:
        """Return a value's horizontal place."""
        return self.left + self.across.at(value) / 100 * self.width

    def y(self, value: float) -> float:
        """Return a value's vertical place."""
        return self.top + (1 - self.upward.at(value) / 100) * self.height

    def level(self, value: float, color: str, *, is_dashed: bool = False) -> Polyline:
        """Make a horizontal line across the field."""
        ends = [(self.left, self.y(value)), (self.left + self.width, self.y(value))]
        return Polyline(ends, color, 0.6, is_dashed)

    def draw(
        self, figure: VectorFigure, below: str, beside: str, *, has_ticks: bool = True
    ) -> None:
        """Draw the grid, the numbers and the axes' names. `has_ticks` is of the lower axis."""
        bottom = self.top + self.height
        for tick in self.upward.ticks:
            figure.add(self.level(tick, GRID if tick else GRAY))
            figure.add(
                Caption(self.left - 3, self.y(tick) + 2.2, signed_text(tick), "end", 6, GRAY)
            )
        for tick in self.across.ticks if has_ticks else ():
            figure.add(Polyline([(self.x(tick), bottom), (self.x(tick), bottom + 2)], GRAY))
            figure.add(Caption(self.x(tick), bottom + 9, signed_text(tick), "middle", 6, GRAY))
        middle = self.top + self.height / 2
        figure.add(Caption(self.left + self.width / 2, bottom + 19, below, "middle", 6.5))
        if beside:
            figure.add(Caption(self.left - 24, middle, beside, "middle", 6.5, is_upright=True))
