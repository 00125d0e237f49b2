"""Matching lesions through a whole timeline, and giving each its number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from gliomap.core.metrics.lesion_diameters import acquired_thickness_mm
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.image_checks import missing_for
from gliomap.segmentation.follow_up.lesions.matching import Matches, Track, match_pieces
from gliomap.segmentation.follow_up.lesions.pieces import ExamPieces, find_pieces
from gliomap.segmentation.follow_up.timeline import LesionNumber

_NO_LESIONS = Matches()


@dataclass(frozen=True, eq=False)
class Tracking:
    """The lesions of one kind in all exams.

    Attributes
    ----------
    matches
        For each exam, its lesions, or None if it cannot show this kind.
    numbers
        Those that `Course.numbers` give.
    """

    kind: LesionKind
    memos: Sequence[ExamMemo]
    matches: Sequence[Matches | None]
    numbers: dict[Track, int]

    def first_exams(self) -> dict[Track, int]:
        """Find the index of each lesion's first exam. The earliest and largest lesion is first."""
        firsts: dict[Track, int] = {}
        for index, matches in enumerate(self.matches):
            for track in matches.pieces if matches else ():
                firsts.setdefault(track, index)
        return firsts


def pieces_of(memo: ExamMemo, kind: LesionKind) -> ExamPieces:
    """Find an exam's pieces of one kind, or return those found before."""
    thickness = acquired_thickness_mm(memo.exam.case.scan, kind)
    return memo.get(("pieces", kind), partial(find_pieces, memo.exam.labels, kind, thickness))


def track_lesions(
    memos: Sequence[ExamMemo], kind: LesionKind, given: Iterable[LesionNumber], progress: Progress
) -> Tracking:
    """Match each exam to those before it, with the reader's corrections."""
    given = [one for one in given if one.kind is kind]
    named: dict[int, Track] = {}
    steps: list[Matches | None] = []
    before = _NO_LESIONS
    for memo in memos:
        progress.check()
        if missing_for(memo, kind):
            steps.append(None)
            continue
        exam, found = memo.exam, pieces_of(memo, kind)
        here = [one for one in given if one.exam == exam.key]
        key = "matches", kind, before, exam.key, exam.motion.tobytes()
        match = partial(match_pieces, before, found, exam.key, exam.motion)
        corrected = [one for one in here if one.by_reader]
        matches = memo.get(key, match)
        _name(named, matches, [one for one in here if not one.by_reader])
        if corrected:
            corrections = tuple(
                (one.point, named.setdefault(one.number, Track(exam.key, -one.number)))
                for one in corrected
            )
            matches = memo.get((*key, corrections), partial(match, corrections))
        steps.append(before := matches)
    return Tracking(kind, memos, steps, {track: number for number, track in named.items()})


def _name(named: dict[int, Track], matches: Matches, kept: Sequence[LesionNumber]) -> None:
    """Give each kept number that is still free to the lesion at its point, if that has none."""
    centers = {piece.center_mm for own in matches.pieces.values() for piece in own if kept}
    # Unedited lesions come first, lest one take the number of a neighbor that was erased.
    for one in sorted(kept, key=lambda one: (one.point not in centers, one.number)):
        hit = None if one.number in named else matches.find(one.point)
        if hit and hit[0] not in named.values():
            named[one.number] = hit[0]
