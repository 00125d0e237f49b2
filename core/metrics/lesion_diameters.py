"""Measuring lesions as RANO does: what of each counts, and whether it is measurable."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import Array, Geometry, Point
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics import solid_parts
from gliomap.core.metrics.diameters import Diameters, Exclusion, find_diameters, least_measurable_mm
from gliomap.core.metrics.lesion_voxels import LesionVoxels
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Tissue

# The sequences that show each kind of lesion, the better one first.
SHOWN_IN = {
    LesionKind.ENHANCING: (Modality.T1C,),
    LesionKind.NON_ENHANCING: (Modality.FLAIR, Modality.T2),
}
# A smaller lesion, in mm³, cannot be measurable, and is measured as it is: there may be thousands.
_SPECK_MM3 = 60.0
# The empty margin around a lesion, in mm, into which its blur spreads.
_MARGIN_MM = 3.0
# A lesion is visible in a slice if it covers a disc of this share of the least diameter.
_VISIBLE_SHARE = 0.5
# Thin resampled slices count as two of the acquired ones from this many thicknesses on.
_TWO_SLICES = 1.5
# A ring's product must exceed its solid part's by this factor, or both span the same tissue.
_RING_FACTOR = 1.1


@dataclass(frozen=True, slots=True)
class LesionDiameters:
    """The diameters of one lesion.

    Attributes
    ----------
    solid
        Those of its solid part. If it is all thin wall, the wall's, which are not measurable.
    outer
        Those across a ring and what it encloses, which are not measurable. None for other shapes.
    """

    solid: Diameters | None
    outer: Diameters | None = None


def acquired_thickness_mm(scan: Scan, kind: LesionKind) -> float:
    """Return the acquired slice thickness of the sequence that shows a kind of lesion."""
    sequence = next((name for name in SHOWN_IN[kind] if name in scan.images), None)
    original = scan.originals.get(sequence) if sequence else None
    return float((original or scan).geometry.spacing.max())


def measure_lesions(
    labels: LabelMap,
    voxels: Array,
    lesions: Array,
    kind: LesionKind,
    thickness_mm: float = 0.0,
    placed: Sequence[Diameters] = (),
    *,
    through: Point | None = None,
) -> dict[int, LesionDiameters]:
    """Measure the diameters of lesions, however their voxels were grouped.

    Parameters
    ----------
    labels
        The segmentation.
    voxels, lesions
        Indices (3, n), and the number of each one's lesion, from 0 up. They are voxels of the core
        for the enhancing kind, and of the whole tumor for the other.
    kind
        Whether to measure the enhancing voxels among them, or all.
    thickness_mm
        The acquired slice thickness, if it is more than the grid's. See `acquired_thickness_mm`.
    placed
        Diameters that were placed by hand. Those of this kind replace the solid ones of the lesion
        that they run through.
    through
        A point of the only axial slice to measure in. By default each lesion's best is taken.

    Returns
    -------
    diameters
        By lesion. One with nothing to measure is left out.
    """
    lesions = lesions.astype(np.intp)
    # Working in one axis order gives one result however the voxels are stored.
    to_ras = Reorientation.to_ras(labels.geometry)
    grid, tissues = to_ras.geometry(labels.geometry), to_ras.apply(labels.tissues)
    index_map = np.rint(labels.geometry.index_map(grid)).astype(np.intp)
    indices = index_map[:3, :3] @ voxels + index_map[:3, 3:]
    only_slice = round(grid.to_indices(through)[2]) if through else None
    counts = np.full(len(lesions), True)
    if kind is LesionKind.ENHANCING:
        counts = tissues[tuple(indices)] == Tissue.ENHANCING.value
    solid, outer, walls = _parts_to_measure(
        tissues, grid, indices, lesions, counts, kind, only_slice
    )
    thickness = max(thickness_mm, grid.voxel_volume / _pixel_mm2(grid))
    visible = _in_two_slices(indices[2, counts], lesions[counts], grid, thickness)
    if only_slice is not None:
        solid, outer = (part[:, part[2] == only_slice] for part in (solid, outer))

    rings = find_diameters(outer[:3], outer[3], grid, thickness, kind)
    found = {}
    for lesion, one in find_diameters(solid[:3], solid[3], grid, thickness, kind).items():
        if lesion not in visible and one.measurable:
            one = replace(one, exclusion=Exclusion.ONE_SLICE)
        elif lesion in walls:
            one = replace(one, exclusion=Exclusion.THIN_WALL)
        ring = rings.get(lesion)
        if ring and ring.product_mm2 < _RING_FACTOR * one.product_mm2:
            ring = None
        found[lesion] = LesionDiameters(one, ring and replace(ring, exclusion=Exclusion.RING))
    grouping = LesionVoxels(labels.geometry, voxels, lesions)
    for one in placed:
        if one.kind is kind and (owner := grouping.owner_of(one)) is not None:
            found[owner] = replace(found.get(owner, LesionDiameters(None)), solid=one)
    return found


def _parts_to_measure(
    tissues: Array,
    grid: Geometry,
    voxels: Array,
    lesions: Array,
    counts: Array,
    kind: LesionKind,
    only_slice: int | None,
) -> tuple[Array, Array, set[int]]:
    """Find the voxels of solid parts and of filled rings, and the lesions that are only a wall.

    `counts` marks the voxels of the tissue that is measured. Those returned are (4, n): their
    indices, and their lesion.
    """
    is_enhancing = kind is LesionKind.ENHANCING
    is_large = np.bincount(lesions, counts) * grid.voxel_volume >= _SPECK_MM3
    specks = np.vstack([voxels, lesions])[:, counts & ~is_large[lesions]]
    solids, rings, walls = [specks], [specks[:, :0]], set()
    spacing = grid.spacing
    margin = np.ceil(_MARGIN_MM / spacing).astype(np.intp)
    for lesion, own in _members(lesions, np.flatnonzero(is_large)):
        inside = voxels.take(own, axis=1)
        corner = inside.min(axis=1) - margin
        whole, mask = np.zeros((2, *(inside.max(axis=1) + margin + 1 - corner)), np.bool_)
        at = tuple(inside - corner[:, None])
        whole[at], mask[at] = True, counts[own]

        solid = solid_parts.smoothed(mask, spacing)
        if is_enhancing:
            solid = solid_parts.with_islands(solid, whole, spacing)
        hollow = (whole & ~mask) | _cavity_in(tissues, corner, mask.shape)
        has_walls = solid_parts.may_have_walls(mask, hollow)
        if has_walls:
            solid = solid_parts.without_walls(solid, spacing)
        shown = solid if only_slice is None else solid[..., _clipped(only_slice - corner[2])]
        if not shown.any():
            solid = mask
            if has_walls:
                walls.add(lesion)
                solid = mask if only_slice is not None else _widest_slice(mask)
        solids.append(_listed(solid, corner, lesion))
        if is_enhancing and (ring := solid_parts.ring_outline(mask, whole)) is not None:
            rings.append(_listed(solid_parts.smoothed(ring, spacing), corner, lesion))
    return np.hstack(solids), np.hstack(rings), walls


def _members(lesions: Array, wanted: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(lesions, kind="stable")
    starts, stops = np.searchsorted(lesions[order], [wanted, wanted + 1])
    for lesion, start, stop in zip(wanted.tolist(), starts, stops, strict=True):
        yield lesion, order[start:stop]


def _clipped(index: int) -> slice:
    return slice(max(index, 0), max(index + 1, 0))


def _cavity_in(tissues: Array, corner: Array, shape: tuple[int, ...]) -> Array:
    """Mark the resection cavity in a box that may reach off the grid."""
    on_grid = tissues[tuple(map(slice, corner.clip(min=0), corner + shape))]
    before = (-corner).clip(min=0)
    cavity = np.zeros(shape, np.bool_)
    cavity[tuple(map(slice, before, before + on_grid.shape))] = on_grid == Tissue.CAVITY.value
    return cavity


def _widest_slice(mask: Array) -> Array:
    """Keep the slice in which a wall spreads farthest, so that it is cut across and not along."""
    spread = mask.any(axis=0).sum(axis=0) * mask.any(axis=1).sum(axis=0)
    widest = np.flatnonzero(spread == spread.max())
    kept: Array = mask & (np.arange(len(spread)) == widest[len(widest) // 2])
    return kept


def _listed(mask: Array, corner: Array, lesion: int) -> Array:
    voxels = np.array(np.unravel_index(np.flatnonzero(mask), mask.shape)) + corner[:, None]
    return np.vstack([voxels, np.full(voxels.shape[1], lesion)])


def _pixel_mm2(grid: Geometry) -> float:
    return float(np.linalg.norm(np.cross(grid.affine[:3, 0], grid.affine[:3, 1])))


def _in_two_slices(slices: Array, lesions: Array, grid: Geometry, thickness_mm: float) -> set[int]:
    """Find the lesions that are visible in two slices of the acquired thickness."""
    count, pixel_mm2 = grid.shape[2], _pixel_mm2(grid)
    sections, pixels = np.unique(lesions * count + slices, return_counts=True)
    least_mm2 = math.pi / 4 * (_VISIBLE_SHARE * least_measurable_mm(thickness_mm)) ** 2
    shown = np.bincount(sections[pixels * pixel_mm2 >= least_mm2] // count)
    heights = shown * grid.voxel_volume / pixel_mm2
    return set(np.flatnonzero(heights >= _TWO_SLICES * thickness_mm - 1e-3).tolist())
