"""Filling closed contours with pixels, and the slices that were skipped between them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.volume import Array

Mask = NDArray[np.bool_]

ON_CENTER = 0.02  # pixels; files round their coordinates, often to 0.01 mm
# A contour is a hole if this share of it lies in what is filled. A hole may graze its outline.
_NESTED_SHARE = 0.9
_CROSSINGS_AT_ONCE = 2**20  # bounds the memory that a scribble takes


def fill_polygons(polygons: Sequence[Array], plane: Mask, *, is_xor: bool = False) -> None:
    """Mark in a blank plane the pixels whose centers lie in polygons (n, 2) of its indices.

    The polygons wind either way. One inside another is a hole, and one inside that an island.
    Those that merely overlap or repeat are united, unless `is_xor`. A center on a polygon's path
    is inside, as the standard has it.
    """
    filled = [_fill(polygon, plane.shape) for polygon in polygons]
    if not is_xor:
        filled = list(
            {(str(one[0]), one[1].tobytes(), one[2].tobytes()): one for one in filled}.values()
        )
    for box, inside, _ in sorted(filled, key=lambda one: -np.count_nonzero(one[1])):
        covered = plane[box][inside]
        if is_xor or np.count_nonzero(covered) >= _NESTED_SHARE * covered.size:
            plane[box] ^= inside
        else:
            plane[box] |= inside
    for box, _, path in filled:
        plane[box] |= path


def _fill(polygon: Array, shape: Sequence[int]) -> tuple[tuple[slice, ...], Mask, Mask]:
    """Return a polygon's box in a plane, the centers that it encloses, and those on its path.

    By scan lines: scikit-image's `polygon` tests every pixel against every edge.
    """
    nearest = np.rint(polygon)
    points = np.where(np.abs(polygon - nearest) < ON_CENTER, nearest, polygon)
    low, high = np.floor(points.min(axis=0)).astype(int), np.ceil(points.max(axis=0)).astype(int)
    starts = points - low
    ends = np.concatenate([starts[1:], starts[:1]])
    flips, path = np.zeros(high - low + 1, np.uint8), np.zeros(high - low + 1, bool)
    # An edge crosses the lines from its lower end up to, but without, its upper one.
    first = np.ceil(np.minimum(starts[:, 0], ends[:, 0])).astype(int)
    counts = np.ceil(np.maximum(starts[:, 0], ends[:, 0])).astype(int) - first
    at_once = max(_CROSSINGS_AT_ONCE // len(flips), 1)
    for begin in range(0, len(counts), at_once):
        some = counts[begin : begin + at_once]
        edge = np.repeat(np.arange(begin, begin + len(some)), some)
        line = first[edge] + np.arange(len(edge)) - np.repeat(np.cumsum(some) - some, some)
        start, run = starts[edge], ends[edge] - starts[edge]
        place = start[:, 1] + (line - start[:, 0]) * run[:, 1] / run[:, 0]
        is_on = np.abs(place - np.rint(place)) < ON_CENTER
        pixel = np.where(is_on, np.rint(place), np.ceil(place)).astype(int)
        np.bitwise_xor.at(flips, (line, pixel), 1)
        path[line[is_on], pixel[is_on]] = True
    is_on_line = starts[:, 0] % 1 == 0
    path[tuple(starts[is_on_line & (starts[:, 1] % 1 == 0)].astype(int).T)] = True
    for along in np.flatnonzero(is_on_line & (starts[:, 0] == ends[:, 0])):
        near, far = sorted((starts[along, 1], ends[along, 1]))
        path[int(starts[along, 0]), int(np.ceil(near)) : int(far) + 1] = True
    bounds = np.clip([low, high + 1], 0, shape)
    box, kept = (tuple(map(slice, *each.tolist())) for each in (bounds, bounds - low))
    return box, np.bitwise_xor.accumulate(flips, axis=1).view(bool)[kept], path[kept]


def skipped_slices(mask: Mask, max_step: float) -> list[tuple[int, int]]:
    """List the pairs of slices up to `max_step` apart that overlap, with only blanks between."""
    return [
        (below, above)
        for below, above in pairwise(np.flatnonzero(mask.any(axis=(0, 1))).tolist())
        if 1 < above - below <= max_step and (mask[..., below] & mask[..., above]).any()
    ]


def interpolate_slices(mask: Mask, below: int, above: int) -> None:
    """Fill the slices between two others, by blending their signed distances to the outline."""
    from scipy.ndimage import distance_transform_edt as distance

    planes = (np.pad(mask[..., at], 1) for at in (below, above))
    lower, upper = ((distance(plane) - distance(~plane))[1:-1, 1:-1] for plane in planes)
    for at in range(below + 1, above):
        mask[..., at] = lower * (above - at) + upper * (at - below) > 0
