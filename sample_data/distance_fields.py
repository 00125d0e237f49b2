"""Shapes as signed distance fields, or depths: millimeters below a surface, negative outside.

A maximum joins two shapes, a minimum intersects them. Fields are drawn on one coarse grid and
interpolated, which is quick, and lets a seed give the same brain at every spacing.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from scipy import ndimage

from gliomap.core.geometry.volume import Array, Geometry, Point

Coordinates = Sequence[Array]  # x, y and z in RAS+ millimeters; they broadcast together

COARSE_STEP_MM = 2.0
# The origin is at the anterior commissure, as in brain atlases.
_FIELD_OF_VIEW = ((-80, 80), (-112, 80), (-76, 84))


def _axes(spacing: float) -> list[Array]:
    axes = [np.arange(0, high - low, spacing, dtype=np.float32) for low, high in _FIELD_OF_VIEW]
    return [
        axis - axis.mean() + sum(ends) / 2 for axis, ends in zip(axes, _FIELD_OF_VIEW, strict=True)
    ]


COARSE_GRID: Coordinates = np.ix_(*_axes(COARSE_STEP_MM))
_SHAPE = tuple(axis.size for axis in COARSE_GRID)


class VoxelGrid:
    """The grid of the finished images, with voxels of `spacing` millimeters."""

    def __init__(self, spacing: float) -> None:
        self.spacing, axes = spacing, _axes(spacing)
        affine = np.diag([spacing, spacing, spacing, 1.0])
        affine[:3, 3] = [axis[0] for axis in axes]
        self.geometry = Geometry((axes[0].size, axes[1].size, axes[2].size), affine)
        self.points: Coordinates = np.ix_(*axes)
        self._weights = [
            _linear_weights(coarse.ravel(), fine)
            for coarse, fine in zip(COARSE_GRID, axes, strict=True)
        ]

    def sample(self, field: Array) -> Array:
        """Interpolate a field from the coarse grid to this one, linearly."""
        for weights in self._weights:
            field = np.tensordot(field, weights, axes=(0, 0))  # the new axis goes last
        return field


def _linear_weights(coarse: Array, fine: Array) -> Array:
    distances = np.abs(coarse[:, None] - np.clip(fine, coarse[0], coarse[-1]))
    weights: Array = np.maximum(0, 1 - distances / COARSE_STEP_MM)
    return weights


def distance(points: Coordinates, center: Point) -> Array:
    """Compute each point's distance from the center."""
    squares = [np.square(axis - middle) for axis, middle in zip(points, center, strict=True)]
    lengths: Array = np.sqrt(sum(squares))
    return lengths


def ellipsoid(points: Coordinates, center: Point, radii: Point) -> Array:
    """Compute the depth in an ellipsoid: its implicit function over its gradient's length."""
    squares = [np.square((p - c) / r) for p, c, r in zip(points, center, radii, strict=True)]
    level = np.sqrt(sum(squares)) + 1e-6
    slope = np.sqrt(sum(s / r**2 for s, r in zip(squares, radii, strict=True))) + 1e-6
    depth: Array = (1 - level) * level / slope
    return depth


def tube(points: Coordinates, knots: Sequence[tuple[Point, float]]) -> Array:
    """Compute the depth in a bent tube through the knots, each a center and the radius there."""
    segments = []
    for (start, first_radius), (end, last_radius) in pairwise(knots):
        offsets = [axis - origin for axis, origin in zip(points, start, strict=True)]
        steps = [to - origin for origin, to in zip(start, end, strict=True)]
        projection = sum(offset * step for offset, step in zip(offsets, steps, strict=True))
        along = np.clip(projection / sum(step**2 for step in steps), 0, 1)
        across = [offset - along * step for offset, step in zip(offsets, steps, strict=True)]
        radius = first_radius + along * (last_radius - first_radius)
        segments.append(radius - distance(across, (0, 0, 0)))
    return union(*segments)


def union(*depths: Array) -> Array:
    """Join shapes."""
    return reduce(np.maximum, depths)


def intersection(*depths: Array) -> Array:
    """Intersect shapes."""
    return reduce(np.minimum, depths)


def rounded_intersection(first: Array, second: Array, *, radius: float) -> Array:
    """Intersect two shapes, and round the edge where they meet over `radius` millimeters."""
    overlap = np.maximum(0, radius - np.abs(first - second))
    depth: Array = np.minimum(first, second) - np.square(overlap) / (4 * radius)
    return depth


def smooth_field(field: Array, millimeters: float) -> Array:
    """Smooth a field on the coarse grid with a Gaussian of this standard deviation."""
    blurred: Array = ndimage.gaussian_filter(
        field, millimeters / COARSE_STEP_MM, mode="nearest", truncate=3
    )
    return blurred


def random_field(rng: np.random.Generator, wavelength: float, count: int = 48) -> Array:
    """Draw a field of mean 0 and variance 1: plane waves of one length in random directions."""
    directions = rng.normal(size=(3, count))
    frequencies = 2 * np.pi / wavelength * directions / np.linalg.norm(directions, axis=0)
    x, y, z = (
        np.exp(1j * axis[..., None] * k) for axis, k in zip(COARSE_GRID, frequencies, strict=True)
    )
    phases = np.exp(2j * np.pi * rng.random(count))
    # The real part of the sum of x * y * z, as one product of real matrices.
    in_plane = (x * phases).astype(np.complex64) * y.astype(np.complex64)
    along_z = np.conj(z * np.sqrt(2 / count)).astype(np.complex64)
    left, right = (part.reshape(-1, count).view(np.float32) for part in (in_plane, along_z))
    field: Array = (left @ right.T).reshape(_SHAPE)
    return field


def interpolate_at(field: Array, points: Coordinates) -> Array:
    """Interpolate a field on the coarse grid at any points, linearly."""
    indices = [
        (p - axis.min()) / COARSE_STEP_MM for p, axis in zip(points, COARSE_GRID, strict=True)
    ]
    values: Array = ndimage.map_coordinates(field, indices, order=1, mode="nearest")
    return values
