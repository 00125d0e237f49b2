"""The slices that a follow-up report shows, with their captions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.reports.case_tables import format_diameters
from gliomap.app.reports.follow_up.exam_names import ExamName
from gliomap.app.reports.follow_up.follow_up_tables import lesion_lines
from gliomap.app.reports.follow_up.serial_slices import (
    REGION_OF_KIND,
    SerialSlice,
    shown_diameters,
)
from gliomap.app.reports.key_slices import MIN_SPAN_MM, SlicePicture, head_frame
from gliomap.core.geometry.alignment import align
from gliomap.core.metrics.agreement import Agreement, difference
from gliomap.core.metrics.response.terms import Disease, LesionKind, Trend
from gliomap.segmentation.follow_up.findings_over_time import FollowedExam, FollowedLesion, FollowUp
from gliomap.segmentation.follow_up.timeline import TimelineExam

_SPAN_DIAMETERS = 1.9  # a close-up's side, in the lesion's longest diameters
_MAX_NEW_SLICES = 2  # for one pair of exams, besides the slice of the most change
_SEEN_SHARE = 0.4  # of its diameter: a lesion whose middle is this near a slice is seen in it


class CaptionedSlice(NamedTuple):
    """A picture, and the lines of text below it."""

    picture: SlicePicture
    caption: str


def lesion_figures(
    follow_up: FollowUp, history: Sequence[FollowedLesion | None], names: Sequence[ExamName]
) -> tuple[list[CaptionedSlice], list[CaptionedSlice]]:
    """Picture a lesion in one plane at every date, and again where it was measured in another.

    The plane is that of its diameters at the baseline, or else where it is first seen.
    """
    exams = [followed.exam for followed in follow_up.exams]
    seen = {at: one for at, one in enumerate(history) if one}
    measured = {at: found for at, one in seen.items() if (found := shown_diameters(one))}
    first = follow_up.baseline if follow_up.baseline in measured else min(measured or seen)
    longest = max((found.long.length_mm for found in measured.values()), default=0)
    kind, span = seen[first].kind, max(MIN_SPAN_MM, _SPAN_DIAMETERS * longest)
    center = measured[first].long.middle if measured else seen[first].center_mm
    shared = SerialSlice.through(exams[first], center, span)
    window = shared.window(exams, kind)
    same = [
        CaptionedSlice(
            shared.picture(exam, kind, window, lesion),
            "\n".join([name.title, *lesion_lines(lesion)]),
        )
        for exam, lesion, name in zip(exams, history, names, strict=True)
    ]
    elsewhere = []
    for at, found in measured.items():
        if not shared.holds(exams[at], found):
            own = SerialSlice.through(exams[at], found.long.middle, span)
            picture = own.picture(exams[at], kind, window, seen[at])
            caption = f"{names[at].title}\nwhere it was measured:\n{format_diameters(found)} mm"
            elsewhere.append(CaptionedSlice(picture, caption))
    return same, elsewhere


def change_figures(follow_up: FollowUp, names: Sequence[ExamName]) -> Iterator[CaptionedSlice]:
    """Picture each exam's change, as a subtraction and a map of the outlines.

    It is compared with the last exam whose labels tell the tumor, or else with the one before.
    """
    is_mixed = follow_up.disease is Disease.MIXED
    kinds = list(LesionKind) if is_mixed else [LesionKind(follow_up.disease.value)]
    exams = [followed.exam for followed in follow_up.exams]
    for at, now in enumerate(follow_up.exams[1:], start=1):
        for kind in kinds:
            region = REGION_OF_KIND[kind]
            before = max(
                (n for n in range(at) if region in exams[n].labels.regions), default=at - 1
            )
            pair, earlier = f"Exam {names[before].number} to {names[at].number}", exams[before]
            for cut, subject in _changed_slices(earlier, now, kind):
                if subtraction := cut.subtraction(earlier, kind):
                    yield CaptionedSlice(subtraction, f"{pair}\nsubtraction\n{subject}")
                if region in earlier.labels.regions & now.exam.labels.regions:
                    yield CaptionedSlice(cut.change_map(earlier, kind), f"{pair}\n{region} tumor")


def _changed_slices(
    earlier: TimelineExam, now: FollowedExam, kind: LesionKind
) -> Iterator[tuple[SerialSlice, str]]:
    """Yield the whole slice in which the outlines differ most, and those through new lesions."""
    exam, grid = now.exam, now.exam.case.scan.geometry
    axis, (head, span) = Slicer(grid, Plane.AXIAL).axis, head_frame(exam.case.scan)

    def cut(index: int) -> SerialSlice:
        middle = head.mean(axis=0)
        middle[axis] = index
        return SerialSlice.through(exam, grid.to_world(middle), span)

    before = earlier.labels.geometry.moved(earlier.motion_to(exam))
    then = align(earlier.labels.tissues, before, grid)
    codes = np.moveaxis(difference(exam.labels.tissues, then, REGION_OF_KIND[kind]), axis, 0)
    # If nothing differs, the slice with most tumor; without any, the brain's middle.
    counts = (np.count_nonzero(codes > code, axis=(1, 2)) for code in (Agreement.AGREED, 0))
    most = next((int(one.argmax()) for one in counts if one.any()), int(head[:, axis].mean()))
    yield cut(most), ""
    new = [one for one in now.lesions if one.trend is Trend.NEW and one.kind is kind]
    for lesion in sorted(new, key=lambda one: -one.volume_ml)[:_MAX_NEW_SLICES]:
        index = round(grid.to_indices(lesion.center_mm)[axis])
        diameter_mm = 10 * (6 * lesion.volume_ml / np.pi) ** (1 / 3)  # of a ball
        if abs(index - most) * grid.spacing[axis] > _SEEN_SHARE * diameter_mm:
            yield cut(index), f"through new lesion {lesion.number}"
