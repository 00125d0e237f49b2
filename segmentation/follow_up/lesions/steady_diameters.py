"""Measuring a lesion in one exam, so that an unchanged outline keeps its diameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from gliomap.core.geometry.volume import Array, Geometry, Point
from gliomap.core.metrics.diameters import Diameters, Line
from gliomap.core.metrics.lesion_diameters import acquired_thickness_mm
from gliomap.core.metrics.lesion_voxels import LesionVoxels
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.matching import Matches, Track
from gliomap.segmentation.follow_up.lesions.pieces import Piece, axial_axis, in_mm

# An outline has hardly changed if its volume and its largest section are within this share, which
# is well below the 25 % of progression...
_SAME_SIZE = 0.15
# ...and if this share of each outline, and the ends of its diameters, lie at the other.
_SAME_PLACE = 0.9
_NEAR_MM = 1.5  # besides half a voxel; two outlines of one border differ by this much
_JUMP = 0.1  # a product that departs from the section's change by more has jumped
_CROSSED_SHARE = 0.2  # of a placed diameter; a lesion that holds this much of it is measured by it


@dataclass(frozen=True, eq=False)
class Outline:
    """A lesion as it is outlined and measured in one exam.

    Attributes
    ----------
    diameters
        Those of its best piece, and then those of any other that adds to its product.
    outer
        Those across a ring.
    is_placed
        Whether the reader placed any of them.
    partners
        How many lesions it has merged with.
    """

    memo: ExamMemo
    pieces: tuple[Piece, ...]
    diameters: tuple[Diameters, ...]
    outer: Diameters | None
    is_placed: bool
    partners: int

    @property
    def volume_ml(self) -> float:
        """The volume of all its pieces."""
        return sum(piece.volume_ml for piece in self.pieces)

    @property
    def pieces_mm(self) -> tuple[Point, ...]:
        """A point in each piece, the largest first."""
        return tuple(one.center_mm for one in sorted(self.pieces, key=lambda one: -one.volume_ml))

    @property
    def center_mm(self) -> Point:
        """A point in its largest piece."""
        return self.pieces_mm[0]

    @property
    def product_mm2(self) -> float:
        """The sum of its products."""
        return sum(one.product_mm2 for one in self.diameters)

    @property
    def measurable(self) -> bool:
        """Whether its best piece is."""
        return any(one.measurable for one in self.diameters)

    @property
    def section_mm2(self) -> float:
        """Its largest area in an axial slice."""
        return float(np.sum([piece.sections_mm2 for piece in self.pieces], axis=0).max())


def _placed_diameters(memo: ExamMemo, matches: Matches) -> Mapping[Piece, Diameters | None]:
    """Find the piece that each pair of hand-placed diameters measures.

    A pair across lesions that have merged goes to the largest, and the others get None.
    """
    pieces = [piece for own in matches.pieces.values() for piece in own]
    placed = tuple(one for one in memo.exam.diameters if pieces and one.kind is pieces[0].kind)

    def work_out() -> dict[Piece, Diameters | None]:
        owners = np.repeat(np.arange(len(pieces)), [len(piece.counts) for piece in pieces])
        grouping = LesionVoxels(pieces[0].grid, np.hstack([one.voxels for one in pieces]), owners)
        found: dict[Piece, Diameters | None] = {}
        for one in placed:
            if (owner := grouping.owner_of(one)) is None:
                continue
            along = grouping.at(np.linspace(one.long.start, one.long.end))
            crossed = np.flatnonzero(np.bincount(along + 1)[1:] >= _CROSSED_SHARE * len(along))
            spanned = [pieces[index] for index in sorted({owner, *crossed.tolist()})]
            found = dict.fromkeys(spanned) | found
            found[max(spanned, key=lambda piece: piece.volume_ml)] = one
        return found

    return memo.get(("placed", matches, placed), work_out) if placed else {}


def measure_outline(memo: ExamMemo, matches: Matches, track: Track) -> Outline:
    """Measure a lesion's pieces.

    Measurable pieces add up if they share a slice, as they would have in one section before they
    split. Those above one another do not, or a split alone would double the product.
    """
    pieces, placed = matches.pieces[track], _placed_diameters(memo, matches)
    thickness = acquired_thickness_mm(memo.exam.case.scan, pieces[0].kind)
    measured = {piece: piece.diameters(memo.exam.labels, thickness) for piece in pieces}
    solid = {p: one for p in pieces if (one := placed.get(p, measured[p].solid))}
    ranked = sorted(solid, key=lambda piece: solid[piece].rank, reverse=True)
    grid = pieces[0].grid
    if ranked:
        level = grid.nearest_voxel(grid.to_indices(solid[ranked[0]].long.middle))[axial_axis(grid)]
        ranked[1:] = [
            piece
            for piece in ranked[1:]
            if piece in placed or (solid[piece].measurable and piece.sections_mm2[level])
        ]
    rings = (one.outer for one in measured.values() if one.outer)
    outer = max(rings, key=lambda ring: ring.product_mm2, default=None)
    is_placed = any(piece in placed for piece in pieces)
    diameters, partners = tuple(solid[piece] for piece in ranked), len(matches.whole_of(track)) - 1
    return Outline(memo, pieces, diameters, outer, is_placed, partners)


def has_hardly_changed(now: Outline, then: Outline) -> bool:
    """Return whether two outlines differ by no more than two drawings of one lesion do."""
    ratios = now.volume_ml / then.volume_ml, _area_ratio(now, then)
    if max(abs(ratio - 1) for ratio in ratios) > _SAME_SIZE:
        return False
    key = "unchanged", now.pieces, then.pieces, now.diameters, then.diameters
    return now.memo.get(
        (*key, now.memo.seen_from(then.memo)), lambda: _lies_at(now, then) and _lies_at(then, now)
    )


def has_jumped(now: Outline, then: Outline) -> bool:
    """Return whether the product has changed in a way that the largest section has not."""
    expected = then.product_mm2 * _area_ratio(now, then)
    return abs(now.product_mm2 - expected) > _JUMP * expected


def with_diameters_of(now: Outline, then: Outline) -> Outline:
    """Give an outline the diameters of an earlier one, scaled with its largest section."""
    scale = float(np.sqrt(_area_ratio(now, then)))
    return replace(now, diameters=moved_diameters(then, now.memo, scale))


def moved_diameters(outline: Outline, to: ExamMemo, scale: float = 1.0) -> tuple[Diameters, ...]:
    """Move an outline's diameters into the nearest axial slice of another exam."""
    motion, grid = outline.memo.exam.motion_to(to.exam), to.exam.labels.geometry
    return tuple(_moved(one, motion, grid, scale) for one in outline.diameters)


def _is_joined_otherwise(one: Outline, other: Outline) -> bool:
    """Return whether the lesion has merged or split between two outlines."""
    return (one.partners, len(one.pieces)) != (other.partners, len(other.pieces))


def _area_ratio(now: Outline, then: Outline) -> float:
    """Compare the largest sections; by volume after a merge or split, as a bridge adds to them."""
    if _is_joined_otherwise(now, then):
        return float(np.cbrt(now.volume_ml / then.volume_ml) ** 2)
    return now.section_mm2 / then.section_mm2


def _moved(diameters: Diameters, motion: Array, grid: Geometry, scale: float) -> Diameters:
    axis = axial_axis(grid)
    indices = in_mm(_ends([diameters]).T, np.linalg.solve(grid.affine, motion))
    indices[:, axis] = np.rint(indices[:, axis].mean())
    ends = in_mm(indices.T, grid.affine)
    lines = []
    for (start, end), old in zip(
        (ends[:2], ends[2:]), (diameters.long, diameters.short), strict=True
    ):
        half = (end - start) * scale * old.length_mm / (2 * np.linalg.norm(end - start) or 1)
        middle = (start + end) / 2
        lines.append(Line(tuple((middle - half).tolist()), tuple((middle + half).tolist())))
    return replace(diameters, long=lines[0], short=lines[1])


def _ends(diameters: Sequence[Diameters]) -> Array:
    lines = (line for one in diameters for line in (one.long, one.short))
    return np.array([(line.start, line.end) for line in lines]).reshape(-1, 3)


def _lies_at(one: Outline, other: Outline) -> bool:
    grid, motion = other.pieces[0].grid, one.memo.exam.motion_to(other.memo.exam)
    counted = np.hstack([piece.voxels[:, piece.counts] for piece in other.pieces])
    tree = KDTree(in_mm(counted, grid.affine), balanced_tree=False, compact_nodes=False)
    reach = _NEAR_MM + max(grid.spacing.max(), one.pieces[0].grid.spacing.max()) / 2
    own = np.hstack([piece.voxels[:, piece.counts] for piece in one.pieces])
    sample = in_mm(own[:, :: 1 + own.shape[1] // 1000], motion @ one.pieces[0].grid.affine)
    # A reader's diameters may end anywhere, and others in the bridge to another piece.
    is_free = one.is_placed or _is_joined_otherwise(one, other)
    ends = in_mm(_ends(() if is_free else one.diameters).T, motion)
    near, at_ends = (
        np.isfinite(tree.query(points, distance_upper_bound=reach)[0]) for points in (sample, ends)
    )
    return bool(near.mean() >= _SAME_PLACE and at_ends.all())
