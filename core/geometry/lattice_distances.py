"""Which points of a rectangular lattice lie within a distance of a set.

Written by hand: with 64 points in a word, dilating by a small ball is several times as fast as a
k-d tree's search or a distance transform.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.volume import Array

Spacing = tuple[float, ...]

_ONE, _LAST_BIT = np.uint64(1), np.uint64(63)


class PackedSet:
    """The points of a mask as bits, on a lattice with this `spacing` in millimeters."""

    def __init__(self, mask: NDArray[np.bool_], spacing: Spacing) -> None:
        """Pack a contiguous mask, whose rows along the last axis are a multiple of 64 long."""
        self._spacing = spacing
        words = np.packbits(mask.ravel(), bitorder="little").view("<u8")
        # The set, dilated along the last axis by 0, 1, ... steps.
        self._widened = [words.reshape(*mask.shape[:2], -1)]

    def reaches(self, places: Array, radius: float) -> NDArray[np.bool_]:
        """Tell which of the flat indices are at most `radius` millimeters from the set."""
        ball = np.zeros_like(self._widened[0])
        for column, widths in enumerate(_ball_widths(self._spacing, radius)):
            disk = self._widen(widths[0]).copy()
            for row, width in enumerate(widths[1:], 1):
                line = self._widen(width)
                disk[row:] |= line[:-row]
                disk[:-row] |= line[row:]
            if column:
                ball[:, column:] |= disk[:, :-column]
                ball[:, :-column] |= disk[:, column:]
            else:
                ball = disk
        bits = np.unpackbits(ball.astype("<u8", copy=False).view(np.uint8), bitorder="little")
        return bits.view(np.bool_).take(places)

    def _widen(self, steps: int) -> Array:
        while len(self._widened) <= steps:
            last = self._widened[-1]
            wider = last | last << _ONE | last >> _ONE
            for word in range(1, last.shape[2]):
                wider[..., word] |= last[..., word - 1] >> _LAST_BIT
                wider[..., word - 1] |= last[..., word] << _LAST_BIT
            self._widened.append(wider)
        return self._widened[steps]


@lru_cache(16)
def lattice_distances(spacing: Spacing, limit: float) -> Array:
    """List the distances that occur between points of the lattice, from 0 up to `limit`."""
    x, y, z = np.ix_(*((np.arange(int(limit / step) + 1) * step) ** 2 for step in spacing))
    squares = np.unique(x + y + z)
    distances: Array = np.sqrt(squares[squares <= limit**2])
    return distances


@lru_cache(1024)
def _ball_widths(spacing: Spacing, radius: float) -> list[list[int]]:
    """List a ball's half-widths along the last axis, by the steps along the second and first."""
    rows, columns = (np.arange(int(radius / step) + 1) * step for step in spacing[:2])
    left = radius**2 - columns[:, None] ** 2 - rows**2
    widths = [(np.sqrt(own[own >= 0]) / spacing[2]).astype(int).tolist() for own in left]
    return list(filter(None, widths))
