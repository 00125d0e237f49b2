"""One lesion through all exams: where it is new, gone, or only not outlined."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from gliomap.core.metrics.diameters import Diameters, Exclusion
from gliomap.core.metrics.measurements import SPECK_ML
from gliomap.core.metrics.response.sizes import LesionSize
from gliomap.core.metrics.response.terms import Basis, LesionKind
from gliomap.core.metrics.response.thresholds import has_progressed
from gliomap.segmentation.follow_up.lesions import steady_diameters
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.image_checks import Look, is_imaged, look_at
from gliomap.segmentation.follow_up.lesions.matching import BRAIN_SHIFT_MM, Footprint, Track
from gliomap.segmentation.follow_up.lesions.steady_diameters import Outline
from gliomap.segmentation.follow_up.lesions.tracking import Tracking, pieces_of

# What was a speck is the same thing while it is smaller than this many times the largest speck.
_GROWN_SPECK = 4


class State(Enum):
    """What an exam says of a lesion."""

    OUTLINED = auto()
    ABSENT = auto()
    NOT_OUTLINED = auto()  # but the images show it
    UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class Sighting:
    """A lesion in one exam.

    Attributes
    ----------
    outline
        Its outline in this exam, or else the one that stands for it; None before its first.
    diameters
        Those that count, in this exam's millimeters.
    is_new
        Whether it was absent from the last exam that could tell.
    looked_the_same
        Whether it is outlined for the first time, though the exam before showed it.
    note, doubt
        What the reader should know, and whether that makes the response uncertain.
    """

    state: State
    outline: Outline | None = None
    diameters: tuple[Diameters, ...] = ()
    is_new: bool = False
    looked_the_same: bool = False
    note: str = ""
    doubt: bool = False

    def size(self, kind: LesionKind) -> LesionSize | None:
        """Return the numbers for the rules, or None if they are unknown."""
        if self.state is State.ABSENT:
            return LesionSize(kind)
        if self.state is State.UNKNOWN or self.outline is None:
            return None
        ring, best = self.outline.outer, next(iter(self.diameters), None)
        return LesionSize(
            kind,
            self.outline.volume_ml,
            (best.long.length_mm, best.short.length_mm) if best else (0.0, 0.0),
            bool(best and best.measurable),
            sum(one.product_mm2 for one in self.diameters[1:]),
            (ring.long.length_mm, ring.short.length_mm) if ring else None,
            bool(best and best.exclusion is Exclusion.THIN_WALL),
        )


def lesion_history(tracking: Tracking, track: Track, baseline: int) -> list[Sighting]:
    """Tell what each exam says of a lesion."""
    history: list[Sighting] = []
    last: Outline | None = None
    anchor: Outline | None = None  # the outline on which its diameters were last taken anew
    for index, (memo, matches) in enumerate(zip(tracking.memos, tracking.matches, strict=True)):
        if matches is None:
            history.append(Sighting(State.UNKNOWN, last, note="This exam cannot show it."))
        elif track not in matches.pieces:
            history.append(_not_outlined(memo, last, history, track in matches.by_reader))
        elif last and not is_imaged(last.pieces, last.memo, memo):
            history.append(Sighting(State.UNKNOWN, last, note="Part of it is not imaged."))
        else:
            found = steady_diameters.measure_outline(memo, matches, track)
            # The baseline is measured afresh, so that exams before it have no say in the response.
            sighting, anchor = _steadied(found, None if index == baseline else anchor)
            by_reader = track in matches.by_reader
            if last is None:
                sighting = _look_back(tracking, sighting, found, history, baseline, by_reader)
            elif _last_known(history) is State.ABSENT:
                if by_reader or not _was_missed(tracking, found, history):
                    sighting = replace(sighting, is_new=True, note="It has come back.")
            elif not is_imaged(found.pieces, memo, last.memo):
                sighting = replace(sighting, note="Part of it was not imaged before.", doubt=True)
            history.append(sighting)
            last = sighting.outline
    return history


def _last_known(history: list[Sighting]) -> State | None:
    return next((one.state for one in history[::-1] if one.state is not State.UNKNOWN), None)


def _is_sizable(outline: Outline) -> bool:
    return outline.measurable or outline.outer is not None


def _steadied(found: Outline, anchor: Outline | None) -> tuple[Sighting, Outline]:
    """Keep the anchor's diameters if the outline has hardly changed and yet its product jumps."""
    note = f"It is in {len(found.pieces)} pieces." if len(found.pieces) > 1 else ""
    if not anchor or found.is_placed or not steady_diameters.has_hardly_changed(found, anchor):
        return Sighting(State.OUTLINED, found, found.diameters, note=note), found
    hides_rise = False
    if anchor.diameters and steady_diameters.has_jumped(found, anchor):
        note += (
            " Its outline has hardly changed, so the earlier diameters are kept; measured anew, its"
            f" product is {found.product_mm2:.0f} mm²."
        )
        hides_rise = has_progressed(found.product_mm2, anchor.product_mm2, Basis.PRODUCTS)
        found = steady_diameters.with_diameters_of(found, anchor)
    doubt = hides_rise and found.measurable
    return Sighting(State.OUTLINED, found, found.diameters, note=note.strip(), doubt=doubt), anchor


def _not_outlined(
    memo: ExamMemo, last: Outline | None, history: list[Sighting], by_reader: bool
) -> Sighting:
    """Tell whether a lesion that has no outline in an exam has gone."""
    if last is None:
        return Sighting(State.UNKNOWN)
    if by_reader or _last_known(history) is State.ABSENT:
        return Sighting(State.ABSENT, last)
    look = look_at(last.pieces, last.memo, memo)
    if look is Look.NOT_IMAGED:
        return Sighting(State.UNKNOWN, last, note="Its place is not imaged.")
    if look is Look.DIFFERENT:
        return Sighting(State.ABSENT, last)
    return _taken_from(last, memo, "before")


def _taken_from(outline: Outline, memo: ExamMemo, when: str) -> Sighting:
    note = f"It is not outlined, but its place looks the same as {when}, and is given that size."
    diameters = steady_diameters.moved_diameters(outline, memo)
    return Sighting(State.NOT_OUTLINED, outline, diameters, note=note, doubt=_is_sizable(outline))


def _was_missed(tracking: Tracking, found: Outline, history: list[Sighting]) -> bool:
    """Tell whether a lesion that had gone shows in the exams before after all, and mark it so."""
    missed = None
    for index in reversed(range(len(history))):
        if history[index].state is State.UNKNOWN:
            continue
        if history[index].state is not State.ABSENT:
            break
        if look_at(found.pieces, found.memo, tracking.memos[index]) is not Look.SAME:
            if missed:
                history[missed] = replace(history[missed], is_new=True)
            break
        missed, history[index] = index, _taken_from(found, tracking.memos[index], "later")
    return missed is not None


def _look_back(
    tracking: Tracking,
    sighting: Sighting,
    found: Outline,
    history: list[Sighting],
    baseline: int,
    by_reader: bool,
) -> Sighting:
    """Tell whether a lesion is new in its first exam, and mark it absent where it was."""
    able = [index for index in range(len(history)) if tracking.matches[index]]
    if not history:
        return sighting
    note = "No earlier exam shows its place, so it is not known to be new."
    for index in reversed(able):
        look = Look.DIFFERENT if by_reader else _look_before(found, tracking.memos[index])
        if look is Look.NOT_IMAGED:
            continue
        if look is Look.DIFFERENT:
            for earlier in able[: able.index(index) + 1]:
                history[earlier] = Sighting(State.ABSENT)
            return replace(sighting, is_new=True)
        note = "Its place looked the same in the exam before, so it is not new."
        sighting = replace(sighting, looked_the_same=True)
        # It may have been missed once, and still be new since the baseline.
        is_between = baseline in able and baseline < index
        if is_between and _look_before(found, tracking.memos[baseline]) is Look.DIFFERENT:
            history[baseline] = Sighting(State.ABSENT)
            return replace(sighting, note="It was there in the exam before, but not outlined.")
        break
    return replace(sighting, note=note, doubt=_is_sizable(found) and len(history) > baseline)


def _look_before(found: Outline, earlier: ExamMemo) -> Look:
    kind = found.pieces[0].kind
    if found.volume_ml < _GROWN_SPECK * SPECK_ML[kind] and not found.measurable:
        place = Footprint.of(found.pieces, found.memo.exam.motion_to(earlier.exam))
        if pieces_of(earlier, kind).specks_near(place.points, BRAIN_SHIFT_MM / 2):
            return Look.SAME
    return look_at(found.pieces, found.memo, earlier)
