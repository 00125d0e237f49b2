"""Boxes of voxels, each a tuple of slices with explicit ends."""

from collections.abc import Iterable, Sequence

import numpy as np

from gliomap.core.geometry.volume import Array, Box
from gliomap.core.geometry.voxels import memory_order

EMPTY_BOX: Box = (slice(0, 0),) * 3


def bounding_box(voxels: Array) -> Box:
    """Find the smallest box that holds every nonzero voxel, or an empty box if there is none."""
    occupied = voxels if voxels.dtype.kind in "bu" else voxels != 0
    box = [slice(0, length) for length in voxels.shape]
    # Outermost axis in memory first: its pass is contiguous, and leaves less for the others.
    for axis in memory_order(occupied):
        others = tuple(other for other in range(voxels.ndim) if other != axis)
        found = np.flatnonzero(occupied[tuple(box)].max(axis=others, initial=0))
        if not found.size:
            return (slice(0, 0),) * voxels.ndim
        box[axis] = slice(int(found[0]), int(found[-1]) + 1)
    return tuple(box)


def box_around(mask: Array, margin: int) -> Box:
    """Find the bounding box of a mask that is not empty, padded by `margin` voxels."""
    return padded_box(bounding_box(mask), [margin] * mask.ndim, mask.shape)


def common_box(volumes: Sequence[Array]) -> Box:
    """Find the smallest box that holds every nonzero voxel of all the volumes."""
    boxes = [bounding_box(volume) for volume in volumes]
    return box_union([box for box in boxes if box[0].stop] or boxes)


def box_shape(box: Box) -> tuple[int, ...]:
    """Return the number of voxels along each side."""
    return tuple(side.stop - side.start for side in box)


def box_union(boxes: Sequence[Box]) -> Box:
    """Return the smallest box that holds all the boxes."""
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )


def box_intersection(one: Box, other: Box) -> Box:
    """Return the box that both share. Where they do not meet, a side has no positive length."""
    return tuple(
        slice(max(ours.start, theirs.start), min(ours.stop, theirs.stop))
        for ours, theirs in zip(one, other, strict=True)
    )


def padded_box(box: Box, margins: Iterable[float], shape: Sequence[int]) -> Box:
    """Add a margin along each axis, rounded up to whole voxels, as far as `shape` goes."""
    return tuple(
        slice(*np.clip([side.start - margin, side.stop + margin], 0, length).tolist())
        for side, margin, length in zip(box, np.ceil([*margins]).astype(int), shape, strict=True)
    )


def relative_box(box: Box, outer: Box) -> Box:
    """Return where the box lies in an array that fills `outer`."""
    return tuple(
        slice(side.start - origin.start, side.stop - origin.start)
        for side, origin in zip(box, outer, strict=True)
    )


def absolute_box(outer: Box, inner: Box) -> Box:
    """Return where a box of an array that fills `outer` lies on the whole grid."""
    return tuple(
        slice(origin.start + side.start, origin.start + side.stop)
        for origin, side in zip(outer, inner, strict=True)
    )
