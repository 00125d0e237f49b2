"""What an exam's images say of a place that is outlined in another."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair
from gliomap.segmentation.follow_up.evidence.scaled_sequences import ScaledSequence
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.pieces import Piece, in_mm

# Skull-stripping takes a little of a lesion at the brain's surface, or of the brain, from one exam.
_IMAGED_LESION_SHARE = 0.8
_IMAGED_BRAIN_SHARE = 0.85
_NEEDS = {
    LesionKind.ENHANCING: (Region.ENHANCING, "T1c", "an outline of the enhancing tumor"),
    LesionKind.NON_ENHANCING: (Region.WHOLE, "FLAIR or T2", "an outline of the whole tumor"),
}
_TISSUES = {
    LesionKind.ENHANCING: (Tissue.ENHANCING,),
    LesionKind.NON_ENHANCING: (Tissue.EDEMA, Tissue.NON_ENHANCING),
}


class Look(Enum):
    """How a lesion's place looks in an exam in which it is not outlined."""

    SAME = auto()
    DIFFERENT = auto()
    NOT_IMAGED = auto()


def missing_for(memo: ExamMemo, kind: LesionKind) -> str | None:
    """Name what an exam lacks to show a kind of lesion. An outline makes up for its sequence."""
    region, sequence, outline = _NEEDS[kind]
    labels = memo.exam.labels
    if _pair(memo, memo).sequence_for(kind):
        return None if region in labels.regions else outline
    is_drawn = memo.get(
        ("drawn", kind), lambda: any((labels.tissues == one.value).any() for one in _TISSUES[kind])
    )
    return None if is_drawn and region in labels.regions else sequence


def is_drawn_blind(memo: ExamMemo, kind: LesionKind) -> bool:
    """Return whether an exam has images, but none that shows this kind of lesion."""
    return bool(memo.exam.case.scan.images) and not _pair(memo, memo).sequence_for(kind)


def is_imaged(pieces: Sequence[Piece], own: ExamMemo, other: ExamMemo) -> bool:
    """Return whether another exam shows the place of these pieces."""
    kind = pieces[0].kind

    def work_out() -> bool:
        if not _pair(other, other).sequence_for(kind):
            return True  # it has only an outline to go by
        return _pair(other, own).imaged_share(_counted(pieces), kind) >= _IMAGED_LESION_SHARE

    return own.get(("imaged", *pieces, own.seen_from(other)), work_out)


def look_at(pieces: Sequence[Piece], own: ExamMemo, other: ExamMemo) -> Look:
    """Compare the place of these pieces in another exam. Where images cannot tell, labels do."""
    if not is_imaged(pieces, own, other):
        return Look.NOT_IMAGED
    strict = own.exam.keep_labels  # it takes more to overrule a person
    is_same = own.get(
        ("same", *pieces, own.seen_from(other), strict),
        lambda: _pair(other, own).looks_the_same(_counted(pieces), pieces[0].kind, strict=strict),
    )
    return Look.SAME if is_same else Look.DIFFERENT


def missing_brain(memo: ExamMemo, baseline: ExamMemo, kind: LesionKind) -> str | None:
    """Say how much of the baseline's brain an exam does not show, if that is too much."""

    def work_out() -> float:
        pair, scan = _pair(memo, baseline), baseline.exam.case.scan
        if (modality := pair.sequence_for(kind)) is None:
            return 1.0
        brain = ScaledSequence.of(scan, modality)
        cells = np.array(np.nonzero(brain.coarse_brain))
        voxels = in_mm(cells, brain.coarse_grid.index_map(scan.geometry)).T
        return pair.imaged_share(voxels, kind) if cells.size else 1.0

    share = memo.get(("brain", kind, memo.seen_from(baseline)), work_out)
    if share >= _IMAGED_BRAIN_SHARE:
        return None
    return f"{100 * (1 - share):.0f} % of the brain that the baseline shows"


def _pair(source: ExamMemo, target: ExamMemo) -> ExamPair:
    motion = source.exam.motion_to(target.exam)
    return ExamPair.of(source.exam.case.scan, target.exam.case.scan, motion)


def _counted(pieces: Sequence[Piece]) -> Array:
    return np.hstack([piece.voxels[:, piece.counts] for piece in pieces])
