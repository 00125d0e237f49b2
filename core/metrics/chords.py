"""The longest chords of flat shapes, for many shapes and directions at once.

Parallel lines are swept over a shape's outline. Along one line the crossings, once sorted,
enter and leave the shape in turn, so each pair of them is a chord that stays inside.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.grouped_arrays import argmax_per_group, concatenated_ranges

# A share of the gap between lines that keeps them off the corners and edges of pixels.
_OFF_GRID = 0.4871
# Bounds the memory, and keeps the arrays in the processor's cache.
_EDGES_AT_ONCE = 30_000
# The four pixels around a corner, in turn.
_CORNER_PIXELS = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
# A long chord is at least this share of the shape's longest.
_LONG_SHARE = 0.7
# The short chord meets the long one at least this share of its length from either end.
END_SHARE = 0.2
# The shape must hold the point at this share of the way from the crossing along both longer arms.
# Two chords that run along the walls of a cyst cross none of it, and yet would measure it.
_BETWEEN_ARMS = 0.35


@dataclass(frozen=True, eq=False)
class Outlines:
    """The outlines of many shapes of pixels. A point in the plane is a complex number, in mm.

    Attributes
    ----------
    edges
        The edges (2 ends, n) of one shape after another.
    counts
        The number of edges of each shape.
    pixels
        Each pixel's flat index in an array (shapes, rows, columns), in rising order.
    extent
        The rows and columns of that array.
    steps
        The vectors from a pixel to the next row and to the next column.
    """

    edges: Array
    counts: Array
    pixels: Array
    extent: tuple[int, int]
    steps: Array

    @cached_property
    def starts(self) -> Array:
        """The index of each shape's first edge."""
        starts: Array = np.cumsum(self.counts) - self.counts
        return starts

    def contain(self, shapes: Array, points: Array) -> Array:
        """Return whether each point lies in a pixel of its shape."""
        to_indices = np.linalg.inv([self.steps.real, self.steps.imag])
        flat = shapes
        for (per_x, per_y), length in zip(to_indices, self.extent, strict=True):
            index = np.rint(per_x * points.real + per_y * points.imag).astype(np.intp)
            flat = flat * length + index.clip(-1, length - 1)  # the last row and column are empty
        inside_shape: Array = (
            self.pixels.take(np.searchsorted(self.pixels, flat), mode="clip") == flat
        )
        return inside_shape

    @classmethod
    def trace(cls, shapes: Array, pixels: Array, steps: Array) -> "Outlines":
        """Trace the outlines from each pixel's shape (0, 1, ...) and indices (2, n)."""
        rows, columns = pixels.max(axis=1) + 2
        own = np.sort((shapes * rows + pixels[0]) * columns + pixels[1])
        # Each pixel sets its bit in the four corners that it touches.
        shifts = (1 - _CORNER_PIXELS) @ (columns, 1)
        marks = ((own + shifts[:, None]) * 16 + 2 ** np.arange(4)[:, None]).ravel()
        marks.sort(kind="stable")  # which only has to merge four runs
        firsts = np.flatnonzero(np.diff(marks >> 4, prepend=-1))
        patterns = np.add.reduceat(marks & 15, firsts)
        corners, patterns = marks[firsts[patterns != 15]] >> 4, patterns[patterns != 15]

        table, edge_counts = _edge_table()
        counts = edge_counts[patterns]
        edges = table[
            :, concatenated_ranges((np.cumsum(edge_counts) - edge_counts)[patterns], counts)
        ]
        shape, row, column = np.unravel_index(
            np.repeat(corners, counts), (shapes.max() + 1, rows, columns)
        )
        points = (edges[..., 0] + row - 1) * steps[0] + (edges[..., 1] + column - 1) * steps[1]
        return cls(points, np.bincount(shape), own, (rows, columns), steps)


@cache
def _edge_table() -> tuple[Array, Array]:
    """List the edges (2 ends, n, 2) near a corner for each pattern of its pixels, and count them.

    Outer corners are cut off, or a staircase would make a round shape a pixel too wide.
    Inner corners are not filled in, so that no chord touches a pixel outside the shape.
    """
    sides = (_CORNER_PIXELS + np.roll(_CORNER_PIXELS, -1, axis=0)) / 2
    by_pattern = []
    for pattern in range(16):
        inside = [bool(pattern >> pixel & 1) for pixel in range(4)]
        crossed = [sides[side] for side in range(4) if inside[side] != inside[side - 3]]
        lone = [n for n in range(4) if inside[n] and not (inside[n - 1] or inside[n - 3])]
        if lone:
            by_pattern.append([(sides[pixel - 1], sides[pixel]) for pixel in lone])
        elif sum(inside) == 2:
            by_pattern.append([(crossed[0], crossed[1])])
        else:
            by_pattern.append([(side, _CORNER_PIXELS.mean(axis=0)) for side in crossed])
    table = np.array([edge for edges in by_pattern for edge in edges])
    return table.swapaxes(0, 1), np.array([len(edges) for edges in by_pattern])


def longest_chord_pairs(outlines: Outlines, shapes: Array, directions: Array, gaps: Array) -> Array:
    """Find each shape's long chord and a perpendicular one that meets it, by the largest product.

    Many directions give nearly the longest chord, so the very longest would leave the product to
    chance. A shape is swept in its even number of `directions`, with lines `gaps` apart, which must
    be less than its width. The result is points shaped (long and short, 2 ends, shapes).
    """
    batches = np.cumsum(outlines.counts[shapes] * directions) // _EDGES_AT_ONCE
    starts = np.flatnonzero(np.diff(batches)) + 1
    parts = zip(*(np.split(values, starts) for values in (shapes, directions, gaps)), strict=True)
    return np.concatenate([_chord_pairs(outlines, *part) for part in parts], axis=2)


def _chord_pairs(outlines: Outlines, shapes: Array, directions: Array, gaps: Array) -> Array:
    """Do the work of `longest_chord_pairs` for one batch of shapes."""
    owners = np.repeat(np.arange(len(shapes)), directions)
    turns, counts = concatenated_ranges(0 * directions, directions), directions[owners]
    unit_vectors = np.exp(1j * np.pi * turns / counts)
    sweeps, across, enter, leave = _sweep(outlines, shapes[owners], unit_vectors, gaps[owners])
    lengths = leave - enter
    longest = np.zeros(len(owners), np.intp)
    found = argmax_per_group(sweeps, lengths)
    longest[sweeps[found]] = found
    longest_mm = np.maximum.reduceat(lengths[longest], np.cumsum(directions) - directions)

    # Each chord is tried as the short one, with the longest of the sweep at a right angle to it.
    signs = np.where(2 * turns < counts, 1, -1)
    long, sign = longest[np.arange(len(owners)) + signs * counts // 2][sweeps], signs[sweeps]
    on_short, on_long = -sign * across[long], (sign * across - enter[long]) / lengths[long]
    meets = (enter <= on_short) & (on_short <= leave)
    off_middle = np.abs(on_long - 0.5)
    fits = (off_middle <= 0.5 - END_SHARE) & (
        lengths[long] >= _LONG_SHARE * longest_mm[owners[sweeps]]
    )
    tried = np.flatnonzero(meets & fits)
    crossing = on_short[tried] + 1j * across[tried]
    far_short = np.where(2 * on_short > enter + leave, enter, leave)[tried] + 1j * across[tried]
    far_long = np.where(on_long > 0.5, enter[long], leave[long])[tried] * sign[tried] * 1j
    arms = far_short + (on_short[tried] + far_long) - 2 * crossing
    between = (crossing + _BETWEEN_ARMS * arms) * unit_vectors[sweeps[tried]]
    fits[tried] = outlines.contain(shapes[owners[sweeps[tried]]], between)
    # Of equal products, the one that crosses nearest the middle.
    products = lengths * lengths[long] * (1 - 1e-3 * off_middle)
    priorities = np.where(meets & fits, products, np.where(meets, -off_middle, -np.inf))
    short = argmax_per_group(owners[sweeps], priorities)
    pairs = np.array([long[short], short])
    ends = np.stack([enter[pairs], leave[pairs]], axis=1) + 1j * across[pairs][:, None]
    points: Array = ends * unit_vectors[sweeps[pairs]][:, None]
    return points


def _sweep(
    outlines: Outlines, shapes: Array, unit_vectors: Array, gaps: Array
) -> tuple[Array, Array, Array, Array]:
    """Find every chord: its sweep, its line's offset, and where it enters and leaves."""
    counts = outlines.counts[shapes]
    edges = concatenated_ranges(outlines.starts[shapes], counts)
    sweeps = np.repeat(np.arange(len(shapes)), counts)
    # In units of the gap, the lines lie at whole numbers. Real arithmetic rounds a shared end of
    # two edges alike, which keeps the number of crossings even.
    x, y = outlines.edges.real.take(edges, axis=1), outlines.edges.imag.take(edges, axis=1)
    cos, sin = (np.repeat(part / gaps, counts) for part in (unit_vectors.real, unit_vectors.imag))
    along, across = x * cos + y * sin, y * cos - x * sin - _OFF_GRID
    above = np.ceil(across).astype(np.intp)
    crossings = np.abs(above[1] - above[0])
    crossed = np.repeat(np.arange(len(edges)), crossings)
    lines = concatenated_ranges(np.minimum(*above), crossings)
    share = (lines - across[0][crossed]) / (across[1] - across[0])[crossed]
    places = along[0][crossed] + share * (along[1] - along[0])[crossed]

    # One number holds sweep, line and place, since `sort` is much quicker than `lexsort`.
    lowest, nearest = lines.min(), places.min() - 1
    line_count, length = lines.max() - lowest + 1, np.ceil(places.max() - nearest) + 1
    keys = np.sort((sweeps[crossed] * line_count + lines - lowest) * length + (places - nearest))
    tracks = (keys[::2] / length).astype(np.intp)
    sweeps, lines = np.divmod(tracks, line_count)
    enter, leave = (keys.reshape(-1, 2).T - tracks * length + nearest) * gaps[sweeps]
    return sweeps, (lines + lowest + _OFF_GRID) * gaps[sweeps], enter, leave
