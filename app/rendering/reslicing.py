"""Cutting one grid's arrays along a slice of another grid."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np

from gliomap.app.rendering.planes import Slicer
from gliomap.core.geometry.volume import Array, Box, Voxel

# Takes the same part, such as a slice, of any array on a grid.
Pick = Callable[[Array], Array]


class Reslicer:
    """Samples another grid's arrays at the pixels of one slice, as `Slicer.cut` lays them out.

    `index_map` takes the slicer's voxel indices to those of the other grid. Sampling is written out
    since `scipy.ndimage.map_coordinates` takes too long for three views in one frame.
    """

    def __init__(self, slicer: Slicer, through: Voxel, index_map: Array) -> None:
        width, height = slicer.pixel_size
        self.shape = round(slicer.size[1] / height), round(slicer.size[0] / width)
        first, right, below = (
            (index_map @ (*slicer.point_at(x * width, y * height, through), 1))[:3]
            for x, y in ((0.5, 0.5), (1.5, 0.5), (0.5, 1.5))
        )
        self._first, self._steps = first, np.column_stack([below - first, right - first])
        self._to_pixels = np.linalg.inv(np.column_stack([self._steps, np.cross(*self._steps.T)]))

    def labels(self, voxels: Array, box: Box) -> Array:
        """Take each pixel's nearest voxel. All outside the box must be zero."""
        picture = np.zeros(self.shape, voxels.dtype)
        part, points, inside = self._points(box)
        picture[part] = _sample(points, (False,) * 3, voxels) * inside
        return picture

    def covered(self, box: Box) -> Array:
        """Tell for each pixel whether it lies in a box."""
        picture = np.zeros(self.shape, bool)
        part, _, inside = self._points(box)
        picture[part] = inside
        return picture

    def image(
        self, values: Callable[[Pick], Array], box: Box, fill: float, smooth: Sequence[bool]
    ) -> Array:
        """Sample a channel's `values` within a box, and give `fill` to the other pixels.

        Along the axes that are `smooth` it interpolates linearly, which each time doubles the work.
        """
        picture = np.full(self.shape, fill, np.float32)
        part, points, inside = self._points(box)
        np.copyto(picture[part], values(partial(_sample, points, smooth)), where=inside)
        return picture

    def around(self, box: Box) -> tuple[slice, slice]:
        """Return the rows and columns that a box may reach."""
        low, high = _faces(box)
        corners = np.array([*product(*zip(low, high, strict=True))]).T
        *in_plane, depth = self._to_pixels @ (corners - self._first[:, None])
        if depth.min() > 0 or depth.max() < 0:
            return slice(0, 0), slice(0, 0)
        rows, columns = (
            slice(*(min(max(int(end), 0), length) for end in (one.min(), one.max() + 2)))
            for one, length in zip(in_plane, self.shape, strict=True)
        )
        return rows, columns

    def _points(self, box: Box) -> tuple[Box, list[Array], Array]:
        """Find the pixels around a box: their rectangle, their indices, and which lie inside."""
        part, (low, high) = self.around(box), _faces(box)
        rows, columns = (np.arange(side.start, side.stop, dtype=np.float32) for side in part)
        points = [
            (first + down * rows)[:, None] + across * columns
            for first, (down, across) in zip(
                self._first.tolist(), self._steps.tolist(), strict=True
            )
        ]
        inside = np.ones(points[0].shape, bool)
        for along, start, stop in zip(points, low, high, strict=True):
            inside &= (along >= start) & (along < stop)
        return part, points, inside


def _faces(box: Box) -> tuple[list[float], list[float]]:
    return [side.start - 0.5 for side in box], [side.stop - 0.5 for side in box]


def _sample(points: list[Array], smooth: Sequence[bool], voxels: Array) -> Array:
    if not voxels.flags.forc:
        voxels = np.ascontiguousarray(voxels)
    flat, index = voxels.ravel("K"), np.zeros(points[0].shape, np.int32)
    steps, axes = [stride // voxels.itemsize for stride in voxels.strides], []
    for along, length, step, blends in zip(points, voxels.shape, steps, smooth, strict=True):
        if blends and length > 1:
            low = np.floor(along).clip(0, length - 2)
            axes.append((step, (along - low).clip(0, 1)))
        else:
            low = (along + 0.5).clip(0, length - 1)
        index += low.astype(np.int32) * np.int32(step)
    if not axes:
        return flat.take(index)

    def blend(depth: int, offset: int) -> Array:
        if depth == len(axes):
            return flat[offset:].take(index).astype(np.float32, copy=False)
        step, weight = axes[depth]
        near, far = blend(depth + 1, offset), blend(depth + 1, offset + step)
        far -= near
        far *= weight
        far += near
        return far

    return blend(0, 0)
