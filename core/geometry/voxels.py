"""Quick facts about a voxel array: its memory order, background and values."""

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.volume import Array


def memory_order(voxels: Array) -> tuple[int, ...]:
    """List the axes from the outermost in memory. So transposed, an array is quickest to read."""
    return tuple(np.argsort(-np.abs(voxels.strides), kind="stable").tolist())


def background_value(voxels: Array) -> float:
    """Estimate the value of the background.

    It is the commonest value on the volume's six faces, if that is finite and fills over a quarter
    of them. Otherwise it is the lowest finite value, or 0 if none is negative.
    """
    faces = [np.moveaxis(voxels, axis, 0)[end, ::2, ::2] for axis in range(3) for end in (0, -1)]
    values, counts = np.unique(np.concatenate(faces, axis=None), return_counts=True)
    commonest = values[counts.argmax()]
    if np.isfinite(commonest) and counts.max() > counts.sum() / 4:
        return float(commonest)
    return float(voxels.min(initial=0, where=np.isfinite(voxels)))


def is_constant(voxels: Array) -> bool:
    """Return whether all voxels have the same value."""
    # A sparse sample settles it for any real image.
    return all(part.min() == part.max() for part in (voxels[::8, ::8, ::8], voxels))


def values_present(voxels: NDArray[np.uint8]) -> frozenset[int]:
    """Find the nonzero values that occur."""
    flat = voxels.ravel(order="K")
    # Labels come in runs, and counting only their starts is several times quicker.
    counts = np.bincount(np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]]))
    return frozenset(int(value) for value in np.flatnonzero(counts) if value)


def lookup_table(mapping: dict[int, int]) -> NDArray[np.uint8]:
    """Build a table to index with bytes. What the mapping leaves out becomes 0."""
    return np.array([mapping.get(value, 0) for value in range(256)], np.uint8)
