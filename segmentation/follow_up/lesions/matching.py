"""Matching one exam's pieces to the lesions of the exams before, by where they lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gliomap.core.geometry.volume import Array, Point
from gliomap.core.metrics.measurements import SPECK_ML
from gliomap.segmentation.follow_up.lesions.pieces import ExamPieces, Piece, in_mm
from gliomap.segmentation.preparation.registration.motion import Motion

BRAIN_SHIFT_MM = 4.0  # how far a lesion may lie from where rigid alignment puts it
_MATCH_SHARE = 0.25  # of either lesion, that must lie at the other; less is only a neighbor
_MOST_DIVIDED_VOXELS = 20_000  # a larger piece is divided in cells of 2 x 2 x 2 voxels


class Track(NamedTuple):
    """A lesion's identity: the key of the exam in which it first shows, and its rank there."""

    exam: int
    rank: int


@dataclass(frozen=True, eq=False)
class Footprint:
    """Where a lesion lies, as points (n, 3) in the millimeters that the timeline shares."""

    points: Array
    size_mm3: float

    @classmethod
    def of(cls, pieces: Sequence[Piece], motion: Motion) -> "Footprint":
        """Sample some pieces of an exam."""
        points = [in_mm(piece.sample, motion @ piece.grid.affine) for piece in pieces]
        size = sum(len(piece.counts) * piece.grid.voxel_volume for piece in pieces)
        return cls(np.concatenate(points), size)

    @cached_property
    def tree(self) -> KDTree:
        """The points, for finding the nearest."""
        return KDTree(self.points)

    def surrounds(self, other: "Footprint") -> bool:
        """Return whether the other's center lies amid these points, as within a ring."""
        center = self.points.mean(axis=0)
        radius = np.sqrt(np.square(self.points - center).sum(axis=1).mean())
        return bool(np.linalg.norm(other.points.mean(axis=0) - center) < radius / 2)


@dataclass(frozen=True, eq=False)
class Matches:
    """The lesions of one kind in one exam.

    Attributes
    ----------
    pieces
        Those of each lesion that is outlined.
    merged
        Each group of lesions that hang together in this exam.
    last_seen
        Where every lesion so far was last outlined.
    by_reader
        The lesions that the reader gave a piece to, or took one from.
    """

    pieces: Mapping[Track, tuple[Piece, ...]] = field(default_factory=dict)
    merged: tuple[frozenset[Track], ...] = ()
    last_seen: Mapping[Track, Footprint] = field(default_factory=dict)
    by_reader: frozenset[Track] = frozenset()

    def whole_of(self, track: Track) -> frozenset[Track]:
        """Return a lesion with those that it has merged with."""
        return frozenset([track]).union(*(group for group in self.merged if track in group))

    def find(self, point: Point) -> tuple[Track, Piece] | None:
        """Find the piece at or near a point of the exam."""
        owned = [(track, piece) for track, pieces in self.pieces.items() for piece in pieces]
        for track, piece in owned:
            if piece.center_mm == point:
                return track, piece
        distances = [
            np.linalg.norm(in_mm(piece.sample, piece.grid.affine) - point, axis=1).min()
            for _, piece in owned
        ]
        is_near = min(distances, default=np.inf) <= 2 * BRAIN_SHIFT_MM
        return owned[int(np.argmin(distances))] if is_near else None


def match_pieces(
    before: Matches,
    found: ExamPieces,
    key: int,
    motion: Motion,
    corrections: Sequence[tuple[Point, Track]] = (),
) -> Matches:
    """Give each piece of an exam to an earlier lesion, or start a lesion with it.

    The pieces of a lesion that has split stay one lesion. A piece in which lesions have merged is
    divided among them, so that each is still compared with itself. `corrections` give the piece at
    a point to a lesion, whatever was matched.
    """
    places = [Footprint.of([piece], motion) for piece in found.pieces]
    present = {track: before.last_seen[track] for track in before.pieces}
    gone = {track: place for track, place in before.last_seen.items() if track not in present}
    parents = _link(present, places)
    orphans = [index for index, tracks in enumerate(parents) if not tracks]
    for index, tracks in zip(orphans, _link(gone, [places[i] for i in orphans]), strict=True):
        parents[index] = tracks

    owners: dict[Piece, Track] = {}
    wholes = []
    for rank, (piece, tracks) in enumerate(zip(found.pieces, parents, strict=True)):
        if len(tracks) > 1:
            parts = _divide(piece, motion, {track: before.last_seen[track] for track in tracks})
            owners |= parts
            wholes.append(parts)
        else:
            owners[piece] = tracks[0] if tracks else Track(key, rank)
    for track in sorted(present.keys() - owners.values()):
        points = in_mm(present[track].points.T, np.linalg.inv(motion))
        if remnant := found.specks_near(points, BRAIN_SHIFT_MM / 2):
            owners[remnant] = track

    by_reader: set[Track] = set()
    for point, track in corrections:
        if hit := Matches(_by_track(owners)).find(point):
            by_reader |= {owners[hit[1]], track}
            owners[hit[1]] = track
    pieces = _by_track(owners)
    groups = (frozenset(owners[part] for part in parts) for parts in wholes)
    seen = {track: Footprint.of(own, motion) for track, own in pieces.items()}
    return Matches(
        pieces,
        tuple(group for group in groups if len(group) > 1),
        {**before.last_seen, **seen},
        frozenset(by_reader),
    )


def _by_track(owners: Mapping[Piece, Track]) -> dict[Track, tuple[Piece, ...]]:
    pieces: dict[Track, tuple[Piece, ...]] = {}
    for piece, track in owners.items():
        pieces[track] = (*pieces.get(track, ()), piece)
    return pieces


def _link(earlier: Mapping[Track, Footprint], places: Sequence[Footprint]) -> list[list[Track]]:
    """List for each place the earlier lesions that it continues."""
    if not (earlier and places):
        return [[] for _ in places]
    old = list(earlier.values())
    shares = np.maximum(_shares(old, places), _shares(places, old).T)
    linked = shares >= _MATCH_SHARE
    # What is left over on both sides needs less: to touch, or to lie one within the other.
    for new in np.flatnonzero(~linked.any(axis=0)).tolist():
        free = np.flatnonzero(~linked.any(axis=1))
        for one in free[np.argsort(-shares[free, new], kind="stable")]:
            is_inside = old[one].surrounds(places[new]) or places[new].surrounds(old[one])
            if shares[one, new] > 0 or is_inside:
                linked[one, new] = True
                break
    tracks = list(earlier)
    return [[tracks[index] for index in np.flatnonzero(column)] for column in linked.T]


def _shares(ours: Sequence[Footprint], theirs: Sequence[Footprint]) -> Array:
    """Find how much of each of ours (rows) lies nearest to each of theirs, and within reach."""
    tree = KDTree(np.concatenate([place.points for place in theirs]))
    # The tree gives one index more to a point that has nothing within reach.
    owners = np.repeat(np.arange(len(theirs) + 1), [*(len(one.points) for one in theirs), 1])
    nearest = (tree.query(one.points, distance_upper_bound=BRAIN_SHIFT_MM)[1] for one in ours)
    votes = np.array([np.bincount(owners[one], minlength=len(theirs) + 1) for one in nearest])
    shares: Array = votes[:, :-1] / votes.sum(axis=1, keepdims=True)
    return shares


def _divide(piece: Piece, motion: Motion, parents: Mapping[Track, Footprint]) -> dict[Piece, Track]:
    """Divide a piece among the lesions that merged in it, as if each grew by the same share."""
    cells, members = piece.voxels, np.arange(len(piece.counts))
    if len(members) > _MOST_DIVIDED_VOXELS:
        flat = np.ravel_multi_index(tuple(cells // 2), piece.grid.shape)
        _, firsts, members = np.unique(flat, return_index=True, return_inverse=True)
        cells = cells[:, firsts]
    points = in_mm(cells, motion @ piece.grid.affine)
    tracks = sorted(parents, key=lambda track: -parents[track].size_mm3)
    least, owners = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    for index, track in enumerate(tracks):
        radius = np.cbrt(parents[track].size_mm3)
        reach = least.max() * radius
        growth = parents[track].tree.query(points, distance_upper_bound=reach)[0] / radius
        owners[growth < least] = index
        least = np.minimum(least, growth)
    owners = owners[members]
    volumes = np.bincount(owners, piece.counts) * piece.grid.voxel_volume / 1000
    # A lesion that would get next to nothing has not merged: it has gone from beside the other.
    owners[volumes[owners] < SPECK_ML[piece.kind] / 2] = volumes.argmax()
    if owners.min() == owners.max():
        return {piece: tracks[owners[0]]}
    return {piece.part(owners == index): tracks[index] for index in np.unique(owners)}
