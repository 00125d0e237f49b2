"""Carrying all tissues of an outline from one exam to another."""

from dataclasses import dataclass, replace

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.boxes import bounding_box, padded_box
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap, in_region
from gliomap.core.label_record import Authorship, OutlineDoubt
from gliomap.core.metrics.components import find_components
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair
from gliomap.segmentation.follow_up.evidence.new_spots import new_spots
from gliomap.segmentation.follow_up.evidence.region_transfer import RegionTransfer
from gliomap.segmentation.follow_up.timeline import TimelineExam
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.parallel import in_threads, single_threaded_blas

CARRIED = "The outline was carried over from another exam, and changed where the images differ."

# The outer region comes first, since the inner one is drawn over it.
_REGIONS = {LesionKind.NON_ENHANCING: Region.WHOLE, LesionKind.ENHANCING: Region.ENHANCING}
_MOST_PIECES = 20  # the largest are compared with the source, and the rest stand as they are
_MISSED_SHARE = 0.3  # of the carried outline; a smaller bulge on it is a difference of opinion
_CRUMB_ML = 0.05  # smaller than any lesion that is followed
_BRIDGE_MM, _BRIDGE = 2.0, 0.02  # this share of a piece, so blurred, joins it to the outline


@dataclass(frozen=True, eq=False)
class Transfer:
    """The target's labels after a transfer, and the tissues in them that the source had missed."""

    labels: LabelMap
    missed: Array | None


def carry_labels(
    source: TimelineExam, target: TimelineExam, progress: Progress | None = None
) -> LabelMap:
    """Carry a corrected outline to another exam, and change it where the images differ.

    The target's own labels count only there. Raises `InputError` if the two share no sequence that
    shows what both outline.
    """
    if not shared_kinds(source, target):
        raise InputError(
            "The outline cannot be carried over: the two exams share no sequence that shows it. "
            "Both need T1c for enhancing tumor, and FLAIR or T2 for the whole tumor."
        )
    (progress or Progress()).stage("Carrying the outline over", 0.0)
    labels = transfer_labels(replace(source, keep_labels=True), target).labels
    if source.labels.current_record().authorship is Authorship.AUTOMATIC:
        return labels
    return labels.with_record(replace(labels.record, authorship=Authorship.EDITED))


def shared_kinds(source: TimelineExam, target: TimelineExam) -> list[LesionKind]:
    """List the kinds of lesion that both exams outline, and show in the same sequence."""
    pair, both = _pair(source, target), source.labels.regions & target.labels.regions
    return [kind for kind, region in _REGIONS.items() if region in both and pair.sequence_for(kind)]


@single_threaded_blas()
def transfer_labels(
    source: TimelineExam, target: TimelineExam, *, search: bool = False
) -> Transfer:
    """Redraw the target's labels after the source's.

    A lesion that only the target outlines, though the source shows it too, is dropped if the
    source's labels are to be kept. Otherwise it stays, as missed. With `search`, the subtraction
    of the two may add nodules that neither outlines.
    """
    pair, own, kinds = _pair(source, target), target.labels.tissues, shared_kinds(source, target)

    def transfer(kind: LesionKind) -> tuple[RegionTransfer | None, Array, Array]:
        modality = pair.sequence_for(kind)
        assert modality is not None
        carried = RegionTransfer.of(pair, modality, _REGIONS[kind], source.labels, own)
        return carried, *_with_own_pieces(pair, kind, carried, target.labels, source.keep_labels)

    tissues, missed = own.copy(order="K"), np.zeros_like(own)
    for kind, (carried, mask, seen) in zip(kinds, in_threads(transfer, kinds), strict=True):
        if kind is LesionKind.ENHANCING:
            _draw_enhancing(tissues, mask, carried, Region.WHOLE in target.labels.regions)
        else:
            _draw_whole(tissues, mask, carried, LesionKind.ENHANCING in kinds)
        missed[tuple(seen)] = Tissue.ENHANCING if kind is LesionKind.ENHANCING else Tissue.EDEMA
    _clear_crumbs(tissues, own, pair.grid.voxel_volume / 1000)
    reasons = _search_subtraction(tissues, target.case.scan, pair, kinds) if search else []
    labels = with_tissues(target.labels, tissues, *reasons)
    return Transfer(labels, missed if missed.any() else None)


def with_tissues(labels: LabelMap, tissues: Array, *new_reasons: str) -> LabelMap:
    """Return the labels with the tissues that another exam led to, and a note that says so."""
    record = labels.current_record()
    lapsed = (OutlineDoubt.NOTHING_FOUND,) if tissues.any() else ()
    reasons = (*(reason for reason in record.check_reasons if reason not in lapsed), *new_reasons)
    notes = tuple(dict.fromkeys((*record.notes, CARRIED)))
    record = replace(record, check_reasons=reasons, notes=notes)
    return replace(labels, tissues=tissues, follow=None).with_record(record)


def _pair(source: TimelineExam, target: TimelineExam) -> ExamPair:
    return ExamPair.of(source.case.scan, target.case.scan, source.motion_to(target))


def _clear_crumbs(tissues: Array, own: Array, voxel_ml: float) -> None:
    """Remove the specks that noise has left of the source's outline, unless the target has them."""
    pieces = find_components(in_region(tissues, Region.WHOLE))
    shared = np.bincount(pieces.labels, own[tuple(pieces.voxels)] != 0, len(pieces.sizes))
    crumbs = np.flatnonzero((pieces.sizes * voxel_ml < _CRUMB_ML) & (shared == 0))
    tissues[tuple(pieces.voxels_of(crumbs))] = Tissue.BACKGROUND


def _search_subtraction(
    tissues: Array, scan: Scan, pair: ExamPair, kinds: list[LesionKind]
) -> list[str]:
    """Add new enhancing nodules to the tissues, and return the reasons to check them."""
    reasons: list[str] = []
    if LesionKind.ENHANCING in kinds:
        for box, nodule in new_spots(tissues > Tissue.EDEMA.value, scan, pair, Modality.T1C):
            tissues[box][nodule] = Tissue.ENHANCING
            reasons = [OutlineDoubt.BY_SUBTRACTION]
    # Strokes, plaques and radiation make such spots too, so the reader decides.
    if Modality.FLAIR in pair.sequences and any(
        new_spots(tissues != 0, scan, pair, Modality.FLAIR)
    ):
        reasons.append(OutlineDoubt.NEW_IN_FLAIR)
    return reasons


def _with_own_pieces(
    pair: ExamPair, kind: LesionKind, carried: RegionTransfer | None, own: LabelMap, strict: bool
) -> tuple[Array, Array]:
    """Add what the target outlines away from the carried outline, judging it piece by piece.

    Returns the region's mask, and the voxels (3, n) in it that looked the same in the source.
    """
    drawn, grid = own.mask(_REGIONS[kind]), own.geometry
    mask, near = np.zeros_like(drawn), np.zeros_like(drawn)
    if carried:
        mask[carried.box], near[carried.box] = carried.mask & carried.near, carried.near
    small = _MISSED_SHARE * np.count_nonzero(mask)
    pieces, missed = find_components(drawn & ~near), [np.empty((3, 0), np.intp)]
    ranked = np.argsort(-pieces.sizes)
    # Crumbs along the carried outline would be specks by themselves.
    rest = pieces.voxels_of(ranked[_MOST_PIECES:])
    mask[tuple(rest)] = not carried
    for number in ranked[:_MOST_PIECES, None]:
        voxels = pieces.voxels_of(number)
        tight = tuple(map(slice, voxels.min(axis=1).tolist(), (voxels.max(axis=1) + 1).tolist()))
        box = padded_box(tight, 3 * _BRIDGE_MM / grid.spacing, grid.shape)
        corner = np.array([side.start for side in box])[:, None]
        piece = np.zeros(drawn[box].shape, np.bool_)
        piece[tuple(voxels - corner)] = True
        bridge = (blur(piece, _BRIDGE_MM, grid.spacing) > _BRIDGE) & drawn[box] & near[box]
        is_bulge = bridge.any() and voxels.shape[1] < small
        same = pair.looks_the_same(voxels, kind)
        if (same is not False and is_bulge) or (same and strict):
            continue
        if same:
            missed.append(np.array(np.nonzero((piece | bridge) & ~mask[box])) + corner)
        mask[box] |= piece | bridge
    return mask, np.concatenate(missed, axis=1)


def _draw_whole(tissues: Array, mask: Array, carried: RegionTransfer | None, cores: bool) -> None:
    """Make the whole tumor that of `mask`; with `cores`, what lies in it is carried too."""
    if carried and cores:
        np.copyto(tissues[carried.box], carried.tissues, where=carried.same_tissue & carried.near)
    box = bounding_box(mask | (tissues != 0))
    part, whole = tissues[box], in_region(tissues[box], Region.WHOLE)
    part[whole & ~mask[box] & (cores | (part == Tissue.EDEMA.value))] = Tissue.BACKGROUND
    part[mask[box] & (part == Tissue.BACKGROUND.value)] = Tissue.EDEMA


def _draw_enhancing(
    tissues: Array, mask: Array, carried: RegionTransfer | None, edema: bool
) -> None:
    """Make the enhancing tumor that of `mask`, and carry the core and the cavity beside it."""
    outside = Tissue.EDEMA if edema else Tissue.BACKGROUND
    if carried:
        part, before = tissues[carried.box], carried.tissues
        was_inner, is_inner = (
            (one != Tissue.BACKGROUND.value) & (one != Tissue.EDEMA.value) for one in (before, part)
        )
        lost = (part == Tissue.ENHANCING.value) & ~mask[carried.box]
        dark = was_inner & (before != Tissue.ENHANCING.value)
        np.copyto(part, before, where=dark & (carried.same_tissue | lost))
        part[is_inner & ~was_inner & carried.same_tissue & carried.near] = outside
    tissues[(tissues == Tissue.ENHANCING.value) & ~mask] = outside
    tissues[mask] = Tissue.ENHANCING
