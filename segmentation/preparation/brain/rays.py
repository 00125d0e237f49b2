"""Rays from one center in all directions, and closed surfaces that cross each of them once.

Arrays have the axes polar angle, azimuth and, if they have a third, the distance in voxels. The
poles lie left and right, where a skull is smoothest, so both sides are treated alike.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import log

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import gaussian_matrix
from gliomap.segmentation.imaging.foreground import TINY
from gliomap.segmentation.imaging.point_sampling import interpolated

_RINGS = 48  # from pole to pole; neighboring rays then meet the skull 5 mm apart
_LENGTH = 60  # voxels of 2 mm, which is more than half of any skull's length
_SOFTNESS = 0.1  # distances whose scores differ by this much are averaged, so that none jumps
_BLUR_RAYS = 0.8  # a sigma that takes out the steps between neighboring rays
_HULL_STRIDE = 3  # rays between the planes that bound a hull; so few take a ninth of the time

DISTANCES = np.arange(_LENGTH, dtype=np.float32)


@cache
def directions() -> Array:
    """Return the rays' unit vectors, with the components first."""
    polar = (np.arange(_RINGS)[:, None] + 0.5) * np.pi / _RINGS
    azimuth = np.arange(2 * _RINGS) * np.pi / _RINGS
    parts = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
    return np.array(np.broadcast_arrays(*parts), np.float32)


@dataclass(frozen=True, eq=False)
class Rays:
    """Rays from `center` through the box from `low` to `high` in a volume, all in voxels.

    Beyond the box, a ray keeps the value with which it left.
    """

    shape: tuple[int, ...]
    center: Array
    low: Array
    high: Array

    @cached_property
    def reach(self) -> Array:
        """The distance at which each ray leaves the box."""
        ahead, behind = ((side - self.center)[:, None, None] for side in (self.high, self.low))
        room = np.where(directions() > 0, ahead, -behind)
        reach: Array = (room / np.abs(directions()).clip(min=TINY)).min(axis=0)
        return reach.astype(np.float32)

    @cached_property
    def inside(self) -> Array:
        """Which samples lie in the box."""
        inside: Array = self.reach[..., None] >= DISTANCES
        return inside

    @cached_property
    def _points(self) -> Array:
        offsets = directions()[..., None] * np.minimum(DISTANCES, self.reach[..., None])
        points: Array = offsets + self.center.astype(np.float32)[:, None, None, None]
        return points

    @cached_property
    def _nearest(self) -> Array:
        indices = tuple(np.rint(self._points).astype(np.intp))
        return np.asarray(np.ravel_multi_index(indices, self.shape, mode="clip"))

    def nearest(self, volume: Array) -> Array:
        """Sample a volume at the nearest voxels."""
        return volume.ravel().take(self._nearest)

    def linear(self, volume: Array) -> Array:
        """Sample a volume by linear interpolation."""
        return interpolated(volume, self._points)

    def height_over(self, surface: Array) -> Array:
        """Compute for each voxel how far the surface lies beyond it, along its ray."""
        grid = zip(np.indices(self.shape, sparse=True), self.center, strict=True)
        z, y, x = ((index - center).astype(np.float32) for index, center in grid)
        # The azimuth is the same all along the poles' axis, so it is interpolated first.
        azimuth = np.arctan2(y, z)[..., 0] * (_RINGS / np.pi)
        before = np.floor(azimuth)
        first, second = (surface.T.take(before.astype(int) + k, 0, mode="wrap") for k in (0, 1))
        meridians = first + (second - first) * (azimuth - before)[..., None]
        across = np.hypot(z, y)
        polar = (np.arctan2(across, x) * (_RINGS / np.pi) - 0.5).clip(0, _RINGS - 1)
        ring = np.minimum(polar.astype(np.int32), _RINGS - 2)
        at = ring + _RINGS * np.arange(across.size).reshape(across.shape)
        first, second = meridians.take(at), meridians.take(at + 1)
        radius = first + (second - first) * (polar - ring.astype(np.float32))
        height: Array = radius - np.sqrt(across**2 + x**2)
        return height


def best_surface(scores: Array, stiffness: float) -> Array:
    """Choose a distance on each ray, for its score less `stiffness` times the steps between rays.

    Dynamic programming solves each meridian and each ring exactly, and they hand their results to
    each other, as in semi-global matching.

    References
    ----------
    .. [1] H. Hirschmüller, "Stereo processing by semiglobal matching and mutual information", IEEE
           Transactions on Pattern Analysis and Machine Intelligence 30(2), 328-341, 2008.
           doi:10.1109/TPAMI.2007.1166
    """
    lead = _RINGS // 4  # rings are closed, so each is begun this many rays early
    rings = (scores + _support(scores, stiffness)).swapaxes(0, 1)
    rings = np.concatenate([rings[-lead:], rings, rings[:lead]])
    around = _support(rings, stiffness)[lead:-lead].swapaxes(0, 1)
    total = scores + around + _support(scores + around / 2, stiffness)
    # The floor spares the processor its slow, denormal numbers.
    weights = np.exp(
        ((total - total.max(axis=-1, keepdims=True)) / _SOFTNESS).clip(min=2 * log(TINY))
    )
    return smoothed_surface((weights @ DISTANCES) / weights.sum(axis=-1), _BLUR_RAYS)


def smoothed_surface(surface: Array, sigma: float) -> Array:
    """Blur a surface by a Gaussian of `sigma` rays."""
    along = gaussian_matrix(_RINGS, sigma)
    around = gaussian_matrix(6 * _RINGS, sigma)[2 * _RINGS : 4 * _RINGS]
    smooth: Array = along @ np.tile(surface, 3) @ around.T / along.sum(axis=1, keepdims=True)
    return smooth


def convex_hull(surface: Array) -> Array:
    """Find the smallest convex surface around a surface."""
    normals = directions()[:, _HULL_STRIDE // 2 :: _HULL_STRIDE, ::_HULL_STRIDE].reshape(3, -1).T
    units = directions().reshape(3, -1)
    planes = (normals @ (units * surface.ravel())).max(axis=1, keepdims=True).clip(min=1)
    hull: Array = 1 / ((normals / planes) @ units).max(axis=0).reshape(surface.shape)
    return hull


def _support(scores: Array, stiffness: float) -> Array:
    """Compute the best sum that the other rays along the first axis add to each distance."""
    both_ways = np.stack([scores, scores[::-1]], axis=1).swapaxes(-1, 1).copy()
    support = np.zeros_like(both_ways)
    slope = (stiffness * DISTANCES)[:, None, None]
    for step in range(1, len(scores)):
        before = both_ways[step - 1] + support[step - 1]
        outward = np.maximum.accumulate(before + slope) - slope
        inward = np.maximum.accumulate((before - slope)[::-1])[::-1] + slope
        support[step] = np.maximum(outward, inward) - before.max(axis=0)
    summed: Array = (support[..., 0] + support[::-1, ..., 1]).swapaxes(1, 2)
    return summed
