"""The diameters that the follow-up counts, where they are not the exam's own."""

import math

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import measurements_of
from gliomap.app.state.display.exam_titles import followed
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.core.metrics.diameters import Diameters

_SAME_MM = 0.05  # below what a length is shown to


def counted_diameters(timeline: TimelineModel, exam: ExamWork) -> list[Diameters]:
    """List the pairs of targets and measurable lesions that the shown layer's measurements lack.

    They may lie where the exam before was measured, or in a part of what is one lesion here.
    """
    found, measured = followed(timeline, exam), measurements_of(exam.shown)
    if not (found and measured and exam.shown) or timeline.assessing:
        return []
    if found.exam.diameters != exam.shown.diameters:  # one is being dragged
        return []
    own = [one for lesion in measured.lesions for one in lesion.listed_diameters]
    return [
        one
        for lesion in found.lesions
        if lesion.diameters and (lesion.is_target or lesion.diameters.measurable)
        for one in (lesion.diameters, *lesion.fragments)
        if not any(_coincide(one, other) for other in own)
    ]


def _coincide(one: Diameters, other: Diameters) -> bool:
    return all(
        math.dist(a.middle, b.middle) + abs(a.length_mm - b.length_mm) < _SAME_MM
        for a, b in zip(one.lines, other.lines, strict=True)
    )
