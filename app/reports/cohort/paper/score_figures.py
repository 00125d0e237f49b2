"""Figures with a row for each run or pair of runs, and a panel for each region."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.analysis.cohort_statistics import p_text
from gliomap.app.reports.cohort.analysis.distributions import Distribution
from gliomap.app.reports.cohort.analysis.paired_tests import PairedTest
from gliomap.app.reports.cohort.analysis.score_metrics import ScoreMetric
from gliomap.app.reports.cohort.cohort_plots import MAX_DOTS, PlotAxis
from gliomap.app.reports.cohort.paper.figure_axes import LinearAxis, signed_text
from gliomap.app.reports.cohort.paper.vector_figure import (
    FIGURE_WIDTH,
    GRAY,
    GRID,
    INK,
    PALE_BLUE,
    RED,
    Caption,
    Dots,
    FigureMark,
    Polygon,
    Polyline,
    VectorFigure,
    text_width,
)
from gliomap.core import Region

Item = TypeVar("Item")
# Draws an item, given where a percentage of the axis lies and the top of the row.
DrawItem = Callable[[Item, Callable[[float], float], float], Iterator[FigureMark]]

_MAX_ROWS = 120  # about four pages
# In points.
_ROW, _TOP, _MARGIN, _GAP, _WIDEST_LABEL = 24, 18, 6, 14, 130


def score_figure(cohort: CohortAnalysis, metric: ScoreMetric) -> VectorFigure | None:
    """Draw each run's distribution of a score."""
    found = {region: cohort.scores(metric, region) for region in Region}
    return strip_figure(metric.title, found, is_logarithmic=metric.is_distance)


def subgroup_figure(cohort: CohortAnalysis) -> VectorFigure | None:
    """Draw the main score in each subgroup."""
    panels = {
        region: {
            f"{covariate} {one.label}": one
            for covariate in cohort.covariates
            for one in cohort.in_subgroups(covariate, region)
        }
        for region in Region
    }
    return _strips(cohort.main.title, panels, cohort.main.is_distance)


def strip_figure(
    title: str, found: Mapping[Region, Sequence[Distribution]], *, is_logarithmic: bool
) -> VectorFigure | None:
    """Draw distributions as the report does; None if there are none."""
    panels = {region: {one.label: one for one in own} for region, own in found.items()}
    return _strips(title, panels, is_logarithmic)


def _strips(
    title: str, panels: Mapping[Region, Mapping[str, Distribution]], is_logarithmic: bool
) -> VectorFigure | None:
    every = [one for panel in panels.values() for one in panel.values()]
    axis = PlotAxis.logarithmic(every) if is_logarithmic else PlotAxis()
    notes = ["Dots: cases. Box: quartiles and median. Below: the mean and its 95 % interval."]
    notes += ["Scale: log(1 + x)."] * is_logarithmic
    if any(one.count > MAX_DOTS for one in every):
        notes.append(f"At most {MAX_DOTS} dots, at even ranks.")
    return _row_figure(title, panels, axis, partial(_strip, axis), " ".join(notes), 30)


def _strip(
    axis: PlotAxis, one: Distribution, x: Callable[[float], float], top: float
) -> Iterator[FigureMark]:
    first, median, third = map(x, axis.quartiles(one))
    yield Polygon.box(first, top + 2, third, top + 16, PALE_BLUE)
    yield Dots([(x(dot.x), top + 4 + 10 * dot.height) for dot in axis.dots(one)], radius=1.1)
    yield Polyline([(median, top + 2), (median, top + 16)], INK, 1)
    mean, *ends = (x(axis.at(value)) for value in one.estimate if value is not None)
    yield from _estimate(mean, ends, top + 19.5)
    yield Caption(x(100) + 3, top + 11, f"n={one.count}", size=5.5, color=GRAY)
    if one.failed:
        yield Caption(x(100) + 3, top + 18, f"{one.failed} failed", size=5.5, color=RED)


def _estimate(mean: float, ends: Sequence[float], y: float) -> Iterator[FigureMark]:
    if ends:
        yield Polyline([(end, y) for end in ends], RED, 1)
    yield Dots([(mean, y)], RED, 1.7, 1)


def difference_figure(cohort: CohortAnalysis) -> VectorFigure | None:
    """Draw the main score's paired differences with their intervals and adjusted p."""
    panels: dict[Region, dict[str, PairedTest]] = {region: {} for region in cohort.main_regions}
    for one in cohort.comparisons(cohort.main):
        if one.shared and one.region in panels:
            panels[one.region][f"{one.run} \N{MINUS SIGN} {one.baseline}"] = one.shared
    tests = [test for panel in panels.values() for test in panel.values()]
    axis = LinearAxis.holding(end for test in tests for end in test.difference if end is not None)

    def draw(test: PairedTest, x: Callable[[float], float], top: float) -> Iterator[FigureMark]:
        zero = x(axis.at(0))
        yield Polyline([(zero, top), (zero, top + _ROW)], GRAY)
        mean, *ends = (x(axis.at(value)) for value in test.difference if value is not None)
        yield from _estimate(mean, ends, top + 9)
        p = p_text(test.adjusted_p or 0)
        yield Caption(x(100) + 3, top + 8, f"p {'' if '<' in p else '= '}{p}", size=5.5)
        yield Caption(x(100) + 3, top + 15, f"n={test.count}", size=5.5, color=GRAY)

    note = (
        "Mean paired difference and its unadjusted 95 % interval, without failures. "
        f"p: signed-rank test by patient, Holm's correction for {len(tests)}."
    )
    return _row_figure(f"Difference in {cohort.main.title}", panels, axis, draw, note, 33)


def _row_figure(
    title: str,
    panels: Mapping[Region, Mapping[str, Item]],
    axis: PlotAxis | LinearAxis,
    draw: DrawItem[Item],
    note: str,
    aside: float,
) -> VectorFigure | None:
    """Lay items out by their labels and regions, with `aside` points for text right of each."""
    panels = {region: panel for region, panel in panels.items() if panel}
    every = dict.fromkeys(label for panel in panels.values() for label in panel)
    if not (labels := list(islice(every, _MAX_ROWS))):
        return None
    bottom = _TOP + _ROW * len(labels)
    figure = VectorFigure(title, bottom + 38)
    room = min(max(map(text_width, labels)), _WIDEST_LABEL)
    for row, label in enumerate(labels):
        figure.add(Caption(_MARGIN + room, _TOP + _ROW * row + 11.5, label, "end", room=room))
    step = (FIGURE_WIDTH - _MARGIN - room - 2) / len(panels)
    for column, (region, panel) in enumerate(panels.items()):
        x = partial(_place, _MARGIN + room + column * step + _GAP, step - _GAP - aside)
        figure.add(Caption(x(50), 11, REGION_NAMES[region], "middle", 7.5, is_bold=True))
        figure.add(Caption(x(50), bottom + 19, title, "middle", 6.5, room=step))
        free = 0.0  # where the last number ends
        for tick in axis.ticks:
            at, text = x(axis.at(tick)), signed_text(tick)
            figure.add(Polyline([(at, _TOP), (at, bottom + 2)], GRID))
            if at - (half := text_width(text, 6) / 2) > free:
                figure.add(Caption(at, bottom + 9, text, "middle", 6, GRAY))
                free = at + half + 1.5
        for row, label in enumerate(labels):
            if label in panel:
                figure.add(*draw(panel[label], x, _TOP + _ROW * row))
    if len(every) > len(labels):
        note = f"The first {len(labels)} of {len(every)} rows. {note}"
    figure.add(Caption(_MARGIN, bottom + 32, note, size=5.5, color=GRAY))
    return figure


def _place(left: float, width: float, percent: float) -> float:
    return left + width * percent / 100
