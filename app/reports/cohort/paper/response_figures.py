"""The report's waterfall and spider plots as figures, without the patients' names."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from gliomap.app.reports.cohort.paper.figure_axes import LinearAxis, PlotField, signed_text
from gliomap.app.reports.cohort.paper.vector_figure import (
    FIGURE_WIDTH,
    GRAY,
    INK,
    Caption,
    FigureMark,
    Polygon,
    Polyline,
    VectorFigure,
    text_width,
)
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.reports.cohort.response_plots import ChangeAxis, CohortResponse, SpiderPlot
from gliomap.app.reports.follow_up.chart_series import CATEGORY_COLORS

_MAX_PANELS = 12  # about three pages
_ROW, _FIELD = 178, 130  # points high
_LEAST_SLOTS = 8  # so that a few bars do not fill the field


def waterfall_figure(responses: Sequence[CohortResponse]) -> VectorFigure | None:
    """Draw each run's best changes; None if no patient has one."""
    figure = VectorFigure("Waterfall plots")
    for response in [one for one in responses if one.measured][:_MAX_PANELS]:
        patients, axis = response.waterfall.patients, response.waterfall.axis
        slots = LinearAxis([0, max(len(patients), _LEAST_SLOTS)])
        field = _add_field(figure, response, slots, axis)
        below = f"{len(patients)} of {len(response.patients)} patients"
        field.draw(figure, below, "Best change from the baseline (%)", has_ticks=False)
        zero, size = field.y(0), min(max(field.width / len(patients) / 2, 1), 2.5)
        for rank, patient in enumerate(patients):
            change, color = patient.best_change or 0, _color(patient)
            left, middle, right = (field.x(rank + share) for share in (0.08, 0.5, 0.92))
            end = field.y(min(change, axis.top))
            figure.add(
                Polygon.box(left, zero, right, end if abs(end - zero) > 1 else zero - 1, color)
            )
            if change > axis.top:
                figure.add(_triangle(middle, field.top, size, color))
            if patient.has_new_lesion:
                figure.add(_diamond(middle, zero + (5 if change > 0 else -5), size))
        figure.add(*_thresholds(field, response))
    return _with_legend(figure)


def spider_figure(responses: Sequence[CohortResponse]) -> VectorFigure | None:
    """Draw each run's changes over time; None if no patient has one."""
    figure = VectorFigure("Spider plots")
    plots = [(one, plot) for one in responses if one.measured for plot in one.spiders]
    for response, plot in plots[:_MAX_PANELS]:
        field = _add_field(figure, response, LinearAxis(plot.ticks), plot.axis)
        unit = "Days" if plot.by_days else "Exams"
        below = (
            f"{unit} since the baseline ({len(plot.patients)} of {len(response.patients)} patients)"
        )
        field.draw(figure, below, "Change from the baseline (%)")
        for patient in plot.patients:
            figure.add(*_track(field, plot, patient))
        figure.add(*_thresholds(field, response))
    return _with_legend(figure)


def _track(field: PlotField, plot: SpiderPlot, patient: PatientOutcome) -> Iterator[FigureMark]:
    points, top, color = plot.points(patient), plot.axis.top, _color(patient)
    for ends in pairwise([(0.0, 0.0), *((point.time, point.change) for point in points)]):
        (start, low), (stop, high) = sorted(ends, key=lambda end: end[1])
        if low < top < high:  # the line leaves the field
            stop, high = start + (stop - start) * (top - low) / (high - low), top
        if high <= top:
            line = [(field.x(start), field.y(low)), (field.x(stop), field.y(high))]
            yield Polyline(line, color, 0.9)
    for point in points:
        if point.change > top:
            yield _triangle(field.x(point.time), field.top, 2, color)
        if point.exam["new_lesions"]:
            yield _diamond(field.x(point.time), field.y(min(point.change, top)), 2)


def _add_field(
    figure: VectorFigure, response: CohortResponse, across: LinearAxis, upward: ChangeAxis
) -> PlotField:
    top = figure.height + 22
    figure.height += _ROW
    title = f"{response.run}, by the targets' {response.basis}"
    figure.add(Caption(36, top - 10, title, is_bold=True, room=FIGURE_WIDTH - 40))
    return PlotField(36, top, FIGURE_WIDTH - 90, _FIELD, across, LinearAxis(upward.ticks))


def _thresholds(field: PlotField, response: CohortResponse) -> Iterator[FigureMark]:
    for category, change in response.thresholds.items():
        yield field.level(change, CATEGORY_COLORS[category], is_dashed=True)
        text = f"{category} at {signed_text(change)} %"
        yield Caption(field.left + field.width + 4, field.y(change) + 2, text, size=6)


def _color(patient: PatientOutcome) -> str:
    return CATEGORY_COLORS[patient.best_response] if patient.best_response else GRAY


def _triangle(x: float, top: float, size: float, color: str) -> Polygon:
    return Polygon([(x - size, top - 1), (x + size, top - 1), (x, top - 1 - 1.6 * size)], color)


def _diamond(x: float, y: float, size: float) -> Polygon:
    return Polygon([(x - size, y), (x, y - size), (x + size, y), (x, y + size)], INK)


def _with_legend(figure: VectorFigure) -> VectorFigure | None:
    if not figure.marks:
        return None
    figure.height += 14
    y, lead = figure.height - 6, "Best response:"
    x = 42 + text_width(lead, 6)
    figure.add(Caption(36, y, lead, size=6))
    for category, color in CATEGORY_COLORS.items():
        figure.add(Polygon.box(x, y - 5, x + 5, y, color), Caption(x + 7, y, category, size=6))
        x += 24
    figure.add(Caption(x + 6, y, "◆ new lesion, ▲ beyond the axis", size=6))
    return figure
