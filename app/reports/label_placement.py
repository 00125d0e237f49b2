"""Finding a place for each label of a figure, where it covers no other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gliomap.core.geometry.volume import Array

# In points: the least gap between labels, and the distances from an anchor that are tried.
_CLEARANCE = 1.0
_DISTANCES = np.array([2.5, 6, 11, 17, 24, 33, 44, 57, 72, 90, 110])
_TURNS = np.radians(np.arange(-165, 181, 15))
# What a place costs, in points of distance: for a radian off its direction, and a hidden line.
_TURN_COST, _COVER_COST = 5.0, 40.0
_LINE_SAMPLES = 60  # closer together than a label is high, even across the whole figure


class LabelBox(NamedTuple):
    """A rectangle in a figure, in points from its lower left corner."""

    left: float
    bottom: float
    right: float
    top: float

    def nearest(self, point: Array) -> Array:
        """Return its point that is nearest to another."""
        closest: Array = np.clip(point, self[:2], self[2:])
        return closest


class LabelPlacer:
    """Hands out boxes in a square figure that overlap neither one another nor those `taken`.

    They keep off the `lines`, each given as (2 ends, x and y), where there is room nearby.
    """

    def __init__(self, side: float, taken: Sequence[LabelBox], lines: Sequence[Array]) -> None:
        self._side, self._taken = side, list(taken)
        self._lines = np.array([np.linspace(start, end, _LINE_SAMPLES) for start, end in lines])

    def place(self, size: Array, anchors: Sequence[tuple[Array, Array]]) -> LabelBox | None:
        """Take the best free box of a width and height, or return None if there is none.

        `anchors` has the points that it may stand at, each with the best direction from there.
        The first is preferred.
        """
        found = [self._around(point, away, size) for point, away in anchors]
        low = np.concatenate([corners for corners, _ in found])
        costs = np.concatenate([cost + rank for rank, (_, cost) in enumerate(found)])
        high, taken = low + size, np.reshape(self._taken, (-1, 1, 4))
        apart = (low >= taken[..., 2:] + _CLEARANCE) | (high <= taken[..., :2] - _CLEARANCE)
        free = apart.any(axis=2).all(axis=0) & (high <= self._side).all(axis=1)
        if not free.any():
            return None
        low, high, costs = low[free], high[free], costs[free]
        for points in self._lines[:, :, None]:
            costs += _COVER_COST * ((points > low) & (points < high)).all(axis=2).any(axis=0)
        best = costs.argmin()
        self._taken.append(box := LabelBox(*low[best], *high[best]))
        return box

    def _around(self, point: Array, away: Array, size: Array) -> tuple[Array, Array]:
        """List the lower left corners of boxes around a point, and their costs."""
        angles = np.arctan2(away[1], away[0]) + _TURNS
        ways = np.column_stack([np.cos(angles), np.sin(angles)])
        to_edge = ways / np.abs(ways).max(axis=1, keepdims=True) * size / 2
        low = (point + to_edge + _DISTANCES[:, None, None] * ways - size / 2).reshape(-1, 2)
        low = np.maximum(np.minimum(low, self._side - _CLEARANCE - size), _CLEARANCE)
        distances = np.linalg.norm(np.clip(point, low, low + size) - point, axis=1)
        turns = np.tile(np.abs(_TURNS), len(_DISTANCES))
        return low, np.abs(distances - _DISTANCES[0]) + _TURN_COST * turns
