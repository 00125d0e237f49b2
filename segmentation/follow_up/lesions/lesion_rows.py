"""Each exam's list of lesions, with their trends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gliomap.core.metrics.measurements import Side, side_of
from gliomap.core.metrics.midline import Midline
from gliomap.core.metrics.response.sizes import LesionSize
from gliomap.core.metrics.response.terms import Basis, LesionKind, Trend
from gliomap.core.metrics.response.thresholds import at_least, has_progressed
from gliomap.segmentation.follow_up.findings_over_time import FollowedLesion
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.histories import Sighting, State
from gliomap.segmentation.follow_up.lesions.matching import Track
from gliomap.segmentation.follow_up.lesions.pieces import in_mm
from gliomap.segmentation.follow_up.lesions.steady_diameters import Outline
from gliomap.segmentation.follow_up.lesions.tracking import Tracking

# A lesion grows or shrinks if its volume changes by both of these; two outlines differ by less.
_TREND_SHARE = 0.2
_TREND_ML = 0.1


@dataclass(frozen=True, eq=False)
class TrackedLesion:
    """A lesion, and what each exam says of it."""

    tracking: Tracking
    track: Track
    history: Sequence[Sighting]

    @property
    def kind(self) -> LesionKind:
        """Whether it is measured in T1c or in FLAIR."""
        return self.tracking.kind

    def size(self, index: int) -> LesionSize | None:
        """Return its size in an exam, if that is known."""
        return self.history[index].size(self.kind)

    def has_merged_with(self, other: "TrackedLesion", index: int) -> bool:
        """Return whether it hangs together with another lesion in an exam, or is that lesion."""
        matches = self.tracking.matches[index]
        whole = matches.whole_of(self.track) if matches else {self.track}
        return other.kind is self.kind and other.track in whole


def lesion_rows(
    lesions: Mapping[int, TrackedLesion],
    index: int,
    targets: tuple[int, ...],
    midline: Midline | None,
) -> tuple[FollowedLesion, ...]:
    """List the lesions that have shown up to an exam, by number."""
    rows = []
    for number, lesion in sorted(lesions.items()):
        sighting, memo = lesion.history[index], lesion.tracking.memos[index]
        if (outline := sighting.outline) is None:
            continue
        whole = sorted(n for n, other in lesions.items() if lesion.has_merged_with(other, index))
        note = sighting.note
        if others := ", ".join(str(other) for other in whole if other != number):
            note = f"It has merged with lesion {others}, and its own part is measured. {note}"
        size = lesion.size(index)
        motion = outline.memo.exam.motion_to(memo.exam)
        center = outline.center_mm
        if outline.memo is not memo:
            center = tuple(in_mm(np.array([center]).T, motion)[0].tolist())
        rows.append(
            FollowedLesion(
                number,
                lesion.kind,
                _trend(lesion, [lesions[n] for n in whole], index),
                size.volume_ml if size else 0.0,
                sighting.diameters[0] if sighting.diameters else None,
                outline.outer if sighting.state is State.OUTLINED else None,
                _side(outline, memo, midline),
                center,
                number in targets,
                whole[0] if whole[0] != number else None,
                note.strip(),
                sighting.diameters[1:],
                size is not None,
                outline.pieces_mm if sighting.state is State.OUTLINED else (),
            )
        )
    return tuple(rows)


def _side(outline: Outline, memo: ExamMemo, midline: Midline | None) -> Side | None:
    if midline is None:
        return None
    grid = outline.pieces[0].grid.moved(outline.memo.exam.motion_to(memo.exam))
    shares = [(midline.rightward_mm(piece.sample, grid) > 0).mean() for piece in outline.pieces]
    return side_of(float(np.average(shares, weights=[len(one.counts) for one in outline.pieces])))


def _trend(lesion: TrackedLesion, whole: Sequence[TrackedLesion], index: int) -> Trend | None:
    """Compare a lesion with the last exam that shows it; one that has merged, as a whole."""
    sighting = lesion.history[index]
    if sighting.is_new:
        return Trend.NEW
    if sighting.state is State.ABSENT:
        return Trend.GONE
    pairs = []
    for part in whole:
        before = next(filter(None, map(part.size, reversed(range(index)))), None)
        if (now := part.size(index)) and before:
            pairs.append((now, before))
    if sighting.looked_the_same:
        return Trend.STABLE
    if not pairs or sighting.state is State.UNKNOWN:
        return None
    (volume, product), (old_volume, old_product) = (
        [sum(size.by(basis) for size in sizes) for basis in (Basis.VOLUME, Basis.PRODUCTS)]
        for sizes in zip(*pairs, strict=True)
    )
    if at_least(abs(volume - old_volume), max(_TREND_SHARE * old_volume, _TREND_ML)):
        return Trend.GROWING if volume > old_volume else Trend.SHRINKING
    is_measurable = all(size.measurable for pair in pairs for size in pair)
    if is_measurable and has_progressed(product, old_product, Basis.PRODUCTS):
        return Trend.GROWING
    return Trend.STABLE
