"""Dividing one exam's labels into the pieces that are followed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Geometry, Point
from gliomap.core.label_map import LabelMap, in_region
from gliomap.core.metrics.components import (
    FULL_CONNECTIVITY,
    Components,
    drop_empty_slices,
    find_components,
)
from gliomap.core.metrics.lesion_diameters import LesionDiameters, measure_lesions
from gliomap.core.metrics.measurements import SPECK_ML
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region, Tissue

MOST_PIECES = 100  # of a kind in one exam; no glioma has more, so the smaller rest count as specks
_GAP_MM = 3.0  # fragments of a patchy ring lie this close, and are one piece
_LEAST_FRAGMENT_ML = (
    0.01  # smaller ones join only larger ones, or a cloud of them would be a lesion
)
_LEAST_MEASURABLE_ML = 0.15  # a disc of 10 mm in two slices of 1 mm
_SAMPLE_VOXELS = 3000  # they lie 3 mm apart in 80 mL, which is near enough for matching


@dataclass(frozen=True, eq=False)
class Piece:
    """Voxels of one exam that hang together.

    Attributes
    ----------
    voxels
        Their indices (3, n) in `grid`. Those of an enhancing piece include its necrosis.
    counts
        Which of them count for its volume: the enhancing ones, or all.
    """

    kind: LesionKind
    grid: Geometry
    voxels: Array
    counts: Array
    _measured: dict[float, LesionDiameters] = field(default_factory=dict, repr=False)

    @cached_property
    def volume_ml(self) -> float:
        """The volume that counts."""
        return int(np.count_nonzero(self.counts)) * self.grid.voxel_volume / 1000

    @cached_property
    def sample(self) -> Array:
        """Some of its voxels (3, n), spread evenly."""
        count = self.voxels.shape[1]
        if count <= _SAMPLE_VOXELS:
            return self.voxels
        return self.voxels[:, np.random.default_rng(0).choice(count, _SAMPLE_VOXELS, replace=False)]

    @cached_property
    def center_mm(self) -> Point:
        """The point in it whose slices show the most of it."""
        whole = Components(self.voxels, np.array([self.voxels.shape[1]]))
        return self.grid.to_world(whole.centers()[:, 0].tolist())

    @cached_property
    def sections_mm2(self) -> Array:
        """The area that counts in each axial slice of the grid."""
        axis = axial_axis(self.grid)
        pixels = np.bincount(self.voxels[axis, self.counts], minlength=self.grid.shape[axis])
        areas: Array = pixels * self.grid.voxel_volume / self.grid.spacing[axis]
        return areas

    def part(self, chosen: Array) -> "Piece":
        """Return the piece that a mask of its voxels makes."""
        return Piece(self.kind, self.grid, self.voxels[:, chosen], self.counts[chosen])

    def diameters(self, labels: LabelMap, thickness_mm: float) -> LesionDiameters:
        """Measure it in the labels that it was found in, or return what was measured before."""
        if thickness_mm not in self._measured:
            owners = np.zeros(len(self.counts), np.intp)
            found = measure_lesions(labels, self.voxels, owners, self.kind, thickness_mm)
            self._measured[thickness_mm] = found.get(0, LesionDiameters(None))
        return self._measured[thickness_mm]


@dataclass(frozen=True, eq=False)
class ExamPieces:
    """One exam's pieces of one kind.

    Attributes
    ----------
    pieces
        The largest first.
    specks, speck_numbers
        All specks as one piece, since there may be thousands, and the speck of each of its voxels.
    is_cut_short
        Whether there were more than `MOST_PIECES`.
    """

    pieces: tuple[Piece, ...]
    specks: Piece
    speck_numbers: Array
    is_cut_short: bool = False

    def specks_near(self, points_mm: Array, reach_mm: float) -> Piece | None:
        """Gather the specks within reach of any of the points (n, 3), if there are some."""
        if not self.speck_numbers.size:
            return None
        distances, nearest = self._speck_tree.query(points_mm, distance_upper_bound=reach_mm)
        near = self.speck_numbers[nearest[np.isfinite(distances)]]
        return self.specks.part(np.isin(self.speck_numbers, near)) if near.size else None

    @cached_property
    def _speck_tree(self) -> KDTree:
        return KDTree(in_mm(self.specks.voxels, self.specks.grid.affine))


def in_mm(voxels: Array, affine: Array) -> Array:
    """Transform columns (3, n) by an affine, into points (n, 3)."""
    points: Array = voxels.T @ affine[:3, :3].T + affine[:3, 3]
    return points


def axial_axis(grid: Geometry) -> int:
    """Return the array axis that runs most nearly from foot to head."""
    return int(np.abs(grid.affine[2, :3] / grid.spacing).argmax())


def find_pieces(labels: LabelMap, kind: LesionKind, thickness_mm: float) -> ExamPieces:
    """Find the pieces of enhancing tumor with its necrosis, or those of the whole tumor.

    Non-enhancing tumor joins no enhancing pieces, or a second nodule in a low-grade glioma would
    pass for the first.
    """
    box, grid = bounding_box(labels.tissues), labels.geometry
    tissues = labels.tissues[box]
    if kind is LesionKind.ENHANCING:
        mask = in_region(tissues, Region.CORE) & (tissues != Tissue.NON_ENHANCING.value)
    else:
        mask = in_region(tissues, Region.WHOLE)
    if not mask.any():
        none = np.zeros(0, np.intp)
        return ExamPieces((), Piece(kind, grid, none.reshape(3, 0), none > 0), none)
    components = find_components(mask)
    voxels = components.voxels + np.array([side.start for side in box])[:, None]
    counts = np.full(voxels.shape[1], True)
    if kind is LesionKind.ENHANCING:
        counts = labels.tissues[tuple(voxels)] == Tissue.ENHANCING.value
    everything = Piece(kind, grid, voxels, counts)
    groups = _join_fragments(components, grid)[components.labels]
    groups = _part_nodules(everything, components.labels, groups, labels, thickness_mm)

    volumes = np.bincount(groups, counts) * grid.voxel_volume / 1000
    large = np.flatnonzero(volumes.round(9) >= SPECK_ML[kind])
    kept = large[np.argsort(-volumes[large], kind="stable")][:MOST_PIECES]
    rest = ~np.isin(groups, kept) & counts
    pieces = tuple(everything.part(groups == group) for group in kept)
    return ExamPieces(
        pieces, everything.part(rest), components.labels[rest], len(large) > len(kept)
    )


def _join_fragments(components: Components, grid: Geometry) -> Array:
    """Give one number to components that lie within a small gap of one another."""
    groups = np.arange(len(components.sizes))
    is_fragment = components.sizes * grid.voxel_volume / 1000 >= _LEAST_FRAGMENT_ML
    fragments = np.flatnonzero(is_fragment)
    if len(fragments) > 1:
        voxels = components.voxels_of(fragments)
        corner = voxels.min(axis=1, keepdims=True)
        mask = np.zeros(np.ptp(voxels, axis=1) + 1, np.bool_)
        mask[tuple(voxels - corner)] = True
        widths = (_GAP_MM / grid.spacing + 1.01).astype(int)
        compact, kept = drop_empty_slices(mask, int(widths.max()))
        grown = ndimage.maximum_filter(compact, widths.tolist(), mode="constant")
        firsts = components.voxels[:, components.starts[fragments]] - corner
        at = tuple(map(np.searchsorted, kept, firsts))
        groups[fragments] = len(groups) + ndimage.label(grown, FULL_CONNECTIVITY)[0][at]
    if fragments.size and (dust := np.flatnonzero(~is_fragment)).size:
        members = np.flatnonzero(is_fragment[components.labels])
        tree = KDTree(in_mm(components.voxels[:, members], grid.affine), balanced_tree=False)
        points = in_mm(components.voxels[:, components.starts[dust]], grid.affine)
        distances, nearest = tree.query(points, distance_upper_bound=_GAP_MM + grid.spacing.max())
        is_near = np.isfinite(distances)
        groups[dust[is_near]] = groups[components.labels[members[nearest[is_near]]]]
    return groups


def _part_nodules(
    everything: Piece, components: Array, groups: Array, labels: LabelMap, thickness_mm: float
) -> Array:
    """Undo the joining of components that are each measurable, and give the rest to the nearest."""
    volumes = np.bincount(components, everything.counts) * everything.grid.voxel_volume / 1000
    large = np.flatnonzero(volumes >= _LEAST_MEASURABLE_ML)
    large = large[np.argsort(-volumes[large], kind="stable")][:MOST_PIECES]
    starts = np.searchsorted(components, np.arange(len(volumes)))
    hosts, groups = groups[starts[large]], groups.copy()
    for host in np.flatnonzero(np.bincount(hosts) > 1):
        own = np.isin(components, large[hosts == host])
        found = measure_lesions(
            labels, everything.voxels[:, own], components[own], everything.kind, thickness_mm
        )
        nodules = [n for n, one in found.items() if one.solid and one.solid.measurable]
        if len(nodules) > 1:
            solid, members = np.isin(components, nodules), groups == host
            tree = KDTree(in_mm(everything.voxels[:, solid], everything.grid.affine))
            nearest = tree.query(in_mm(everything.voxels[:, starts], everything.grid.affine))[1]
            groups[members] = groups.max() + 1 + components[solid][nearest][components[members]]
    return groups
