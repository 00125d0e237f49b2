"""Bland-Altman plots: how each run's volumes differ from the reference's, by their size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.analysis.distributions import Distribution
from gliomap.app.reports.cohort.cohort_plots import spread_evenly
from gliomap.app.reports.cohort.paper.figure_axes import LinearAxis, PlotField, signed_text
from gliomap.app.reports.cohort.paper.vector_figure import (
    FIGURE_WIDTH,
    GRAY,
    RED,
    Caption,
    Dots,
    Position,
    VectorFigure,
)
from gliomap.core import Region

_MAX_RUNS = 12  # about three pages
_MAX_DOTS = 5000  # in one panel
_ROW, _FIELD = 152, 100  # points high


@dataclass(frozen=True)
class VolumeAgreement:
    """A run's differences from the reference, and each case's mean of both with its difference."""

    differences: Distribution
    points: Sequence[Position]


def volume_agreement(cohort: CohortAnalysis, run: str, region: Region) -> VolumeAgreement | None:
    """Pair a run's volumes with the reference's, from the lowest difference to the highest."""
    differences = cohort.summary(run, region, "volume_difference_ml")
    references = cohort.summary(run, region, "reference_volume_ml")
    if not (differences and references):
        return None
    pairs = np.column_stack([references.known + differences.known / 2, differences.known])
    return VolumeAgreement(differences, pairs[pairs[:, 1].argsort(kind="stable")].tolist())


def bland_altman_figure(cohort: CohortAnalysis, most_dots: int = _MAX_DOTS) -> VectorFigure | None:
    """Draw a row for each run and a column for each region, whose axes the runs share."""
    scored = [r for r in cohort.runs if any(cohort.summary(r, one, "dice") for one in Region)]
    runs = scored[:_MAX_RUNS]
    columns = {
        region: found
        for region in Region
        if (found := {run: one for run in runs if (one := volume_agreement(cohort, run, region))})
    }
    if not columns:
        return None
    figure = VectorFigure("Bland-Altman plots of the volumes", _ROW * len(runs) + 12)
    step = FIGURE_WIDTH / len(columns)
    for column, (region, found) in enumerate(columns.items()):
        points = [point for one in found.values() for point in one.points]
        limits = [end for one in found.values() for end in one.differences.limits_of_agreement]
        across = LinearAxis.holding(mean for mean, _ in points)
        upward = LinearAxis.holding([*limits, *(difference for _, difference in points)])
        for run, one in found.items():
            top = _ROW * runs.index(run) + 26
            field = PlotField(column * step + 34, top, step - 44, _FIELD, across, upward)
            _draw_panel(figure, field, f"{REGION_NAMES[region]}: {run}", one, most_dots)
    notes = ["Solid: the mean difference (bias). Dashed: the limits of agreement, bias ± 1.96 SD."]
    if any(len(one.points) > most_dots for found in columns.values() for one in found.values()):
        notes.append(f"At most {most_dots:,} dots, at even ranks.")
    if len(scored) > len(runs):
        notes.append(f"The first {len(runs)} of {len(scored)} runs.")
    figure.add(Caption(6, figure.height - 5, " ".join(notes), size=5.5, color=GRAY))
    return figure


def _draw_panel(
    figure: VectorFigure, field: PlotField, title: str, found: VolumeAgreement, most_dots: int
) -> None:
    bias, limits = found.differences.estimate.mean, found.differences.limits_of_agreement
    field.draw(figure, "Mean of both (mL)", "Result \N{MINUS SIGN} reference (mL)")
    figure.add(Dots([(field.x(x), field.y(y)) for x, y in spread_evenly(found.points, most_dots)]))
    figure.add(field.level(bias, RED), *(field.level(end, RED, is_dashed=True) for end in limits))
    span = " to ".join(signed_text(end, ".1f") for end in limits)
    said = f"n={found.differences.count}, bias {signed_text(bias, '.1f')}"
    said += f", limits {span}" if span else ""
    figure.add(
        Caption(field.left, field.top - 15, title, is_bold=True, room=field.width + 8),
        Caption(field.left, field.top - 6, said, size=5.5, color=GRAY),
    )
