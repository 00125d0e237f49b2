"""Sampling a volume between its voxels.

Written in NumPy on purpose: importing SciPy or SimpleITK takes longer than preparation spends here.
"""

import numpy as np

from gliomap.core.geometry.volume import Array


def interpolated(volume: Array, points: Array) -> Array:
    """Interpolate linearly at voxel coordinates, given first; the volume's faces go on forever."""
    flat = np.ascontiguousarray(volume, np.float32).ravel()
    corner, shares, steps = np.zeros(points.shape[1:], np.intp), [], []
    stride = flat.size
    for coordinates, length in zip(points, volume.shape, strict=True):
        stride //= length
        within = coordinates.clip(0, length - 1)
        before = np.minimum(np.floor(within), max(length - 2, 0))
        corner += before.astype(np.intp) * stride
        shares.append(within - before)
        steps.append(stride if length > 1 else 0)

    def along(axis: int, offset: int) -> Array:
        if axis == volume.ndim:
            return flat[offset:].take(corner)
        first, second = along(axis + 1, offset), along(axis + 1, offset + steps[axis])
        second -= first
        second *= shares[axis]
        second += first
        return second

    return along(0, 0)
