"""Tracing a slice's mask as closed polygons just within the edges of its pixels.

A hole is joined to the outline around it by a channel between pixels, the keyhole of PS3.3
C.8.8.6.3. So no polygon covers another, and a reader gets the same pixels whether it unites a
slice's contours or takes them even-odd. Marching squares would cut corners, and so lose volume.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Polygon = NDArray[np.float64]

# Each step is a quarter turn from the one before, toward the side that the mask lies on.
_STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
# Pixels. Some readers round each point to a pixel and fill those too; on the very edge, half of
# the points would go to a pixel outside.
_INSET = 0.002


def trace_polygons(mask: NDArray[np.bool_], max_points: int) -> list[Polygon]:
    """Return polygons (n, 2), in the mask's indices, that enclose exactly its pixels.

    Pixels that touch only at a corner get separate polygons. A part whose outline has more than
    `max_points` corners, which must be at least 4, is cut into abutting pieces.
    """
    polygons = list(_outlines(mask))
    if all(len(polygon) <= max_points for polygon in polygons):
        return polygons
    polygons = []
    parts = ndimage.label(mask)[0]
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        part, corner = parts[box] == number, np.array([side.start for side in box])
        [outline] = _outlines(part)
        if len(outline) <= max_points:
            polygons.append(outline + corner)
            continue
        axis = int(np.argmax(part.shape))
        for half in np.array_split(part, 2, axis):
            polygons += [piece + corner for piece in trace_polygons(half, max_points)]
            corner[axis] += half.shape[axis]
    return polygons


def _outlines(mask: NDArray[np.bool_]) -> Iterator[Polygon]:
    padded = np.pad(mask, 1)
    # Corner (i, j) lies between these four pixels. An edge leaves it with the mask on its left.
    around = padded[1:, 1:], padded[:-1, 1:], padded[:-1, :-1], padded[1:, :-1]
    leaves = np.stack([around[step] & ~around[step - 1] for step in range(4)], axis=-1)
    _add_channels(padded, leaves)
    edges = np.flatnonzero(leaves)
    *start, step = np.unravel_index(edges, leaves.shape)
    starts = np.column_stack(start)
    i, j = (starts + _STEPS[step]).T
    # Turning left where there is a choice keeps to the same pixel.
    left, right = (step + 1) % 4, (step - 1) % 4
    onward = np.where(leaves[i, j, left], left, np.where(leaves[i, j, step], step, right))
    following = np.searchsorted(edges, np.ravel_multi_index((i, j, onward), leaves.shape)).tolist()
    inward = _STEPS[left] + _STEPS[(onward + 1) % 4]
    turns, corners = (onward != step).tolist(), np.column_stack([i, j]) - 0.5 + _INSET * inward
    is_done = [False] * len(edges)
    for first in range(len(edges)):
        loop, edge = [], first
        while not is_done[edge]:
            is_done[edge] = True
            if turns[edge]:
                loop.append(edge)
            edge = following[edge]
        if loop:
            yield corners[loop]


def _add_channels(padded: NDArray[np.bool_], leaves: NDArray[np.bool_]) -> None:
    """Add edges, there and back, from each hole's first corner to the nearest outline before it."""
    gaps = ndimage.label(~padded, np.ones((3, 3)))[0]
    for number, (rows, _) in enumerate(ndimage.find_objects(gaps)[1:], 2):
        end, at = rows.start, int(np.argmax(gaps[rows.start] == number))
        begin = np.flatnonzero(~padded[:end, at - 1 : at + 1].all(axis=1))[-1]
        leaves[begin : end - 1, at - 1, 0] = leaves[begin + 1 : end, at - 1, 2] = True
