"""Choosing which of the tracked pieces are lesions, and numbering them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from gliomap.core.metrics.measurements import SPECK_ML
from gliomap.core.metrics.response.sizes import ExamSizes
from gliomap.core.metrics.response.targets import propose_disease
from gliomap.core.metrics.response.terms import Disease, LesionKind
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.histories import State, lesion_history
from gliomap.segmentation.follow_up.lesions.image_checks import missing_for
from gliomap.segmentation.follow_up.lesions.lesion_rows import TrackedLesion
from gliomap.segmentation.follow_up.lesions.matching import Track
from gliomap.segmentation.follow_up.lesions.pieces import Piece
from gliomap.segmentation.follow_up.lesions.tracking import Tracking, pieces_of, track_lesions
from gliomap.segmentation.follow_up.timeline import LesionNumber


@dataclass(frozen=True, eq=False)
class LesionList:
    """A patient's lesions by number, and the kinds that count."""

    lesions: Mapping[int, TrackedLesion]
    disease: Disease

    def numbers(self) -> tuple[LesionNumber, ...]:
        """Mark each lesion in every exam, so that its number outlasts a change to any one."""
        return tuple(
            LesionNumber(memo.exam.key, one.outline.center_mm, lesion.kind, number, by_reader=False)
            for number, lesion in sorted(self.lesions.items())
            for memo, one in zip(lesion.tracking.memos, lesion.history, strict=True)
            if one.outline and one.state is State.OUTLINED
        )


def list_lesions(
    memos: Sequence[ExamMemo],
    baseline: int,
    disease: Disease | None,
    given: Sequence[LesionNumber],
    progress: Progress,
) -> LesionList:
    """Follow both kinds of lesion through the exams, and leave out what is only edema."""
    if given and all(one.by_reader for one in given):  # they refer to the numbers without them
        given = [*list_lesions(memos, baseline, disease, (), progress).numbers(), *given]
    enhancing, in_flair = (track_lesions(memos, kind, given, progress) for kind in LesionKind)

    def followed(tracking: Tracking, tracks: Iterable[Track]) -> list[tuple[int, TrackedLesion]]:
        firsts, found = tracking.first_exams(), []
        for track in tracks:
            progress.check()
            history = lesion_history(tracking, track, baseline)
            found.append((firsts[track], TrackedLesion(tracking, track, history)))
        return found

    found = followed(enhancing, enhancing.first_exams())
    disease = disease or _disease([lesion for _, lesion in found], in_flair, baseline)
    found += followed(
        in_flair,
        (
            track
            for track, first in in_flair.first_exams().items()
            if (disease is not Disease.ENHANCING and first <= baseline)
            or not _is_edema(in_flair, track, first)
        ),
    )
    unused = count(1 + max((one.number for one in given), default=0))
    lesions: dict[int, TrackedLesion] = {}
    for _, lesion in sorted(found, key=lambda pair: pair[0]):
        number = lesion.tracking.numbers.get(lesion.track)
        lesions[next(unused) if number is None or number in lesions else number] = lesion
    return LesionList(lesions, disease)


def _disease(enhancing: Sequence[TrackedLesion], in_flair: Tracking, baseline: int) -> Disease:
    exams = []
    for index, memo in enumerate(in_flair.memos[: baseline + 1]):
        sizes = filter(None, (lesion.size(index) for lesion in enhancing))
        missing = {kind: what for kind in LesionKind if (what := missing_for(memo, kind))}
        exams.append(ExamSizes(dict(enumerate(sizes)), missing=missing))
    matches, memo = in_flair.matches[baseline], in_flair.memos[baseline]
    pieces = (piece for own in matches.pieces.values() for piece in own) if matches else ()
    rest_ml = sum(piece.volume_ml - _enhancing_ml(memo, piece) for piece in pieces)
    return propose_disease(exams, rest_ml >= SPECK_ML[LesionKind.NON_ENHANCING])


def _is_edema(in_flair: Tracking, track: Track, first: int) -> bool:
    """Return whether a piece of the whole tumor holds an enhancing lesion when one first could.

    Its first exams may have no T1c.
    """
    for memo, matches in zip(in_flair.memos[first:], in_flair.matches[first:], strict=True):
        if matches and track in matches.pieces and not missing_for(memo, LesionKind.ENHANCING):
            volume = sum(_enhancing_ml(memo, piece) for piece in matches.pieces[track])
            return volume >= SPECK_ML[LesionKind.ENHANCING]
    return False


def _enhancing_ml(memo: ExamMemo, piece: Piece) -> float:
    """Measure how much of a piece of the whole tumor belongs to enhancing lesions."""

    def work_out() -> float:
        if missing_for(memo, LesionKind.ENHANCING):
            return 0.0
        own = np.ravel_multi_index(tuple(piece.voxels), piece.grid.shape)
        lesions = pieces_of(memo, LesionKind.ENHANCING).pieces
        flat = [np.ravel_multi_index(tuple(one.voxels), one.grid.shape) for one in lesions]
        shared = int(np.isin(own, np.concatenate(flat)).sum()) if flat else 0
        return shared * piece.grid.voxel_volume / 1000

    return memo.get(("enhancing", piece), work_out)
