"""k-means with D² seeding."""

import numpy as np
from numpy.typing import NDArray

from gliomap.core.progress import Progress
from gliomap.core.volume import Array
from gliomap.segmentation.clustering.nearest import nearest


def group_means(points: Array, groups: Array, count: int) -> tuple[Array, NDArray[np.intp]]:
    """The mean (count, d) and the size of each group; an empty group's mean is zero."""
    sizes = np.bincount(groups, minlength=count)
    sums = np.stack([np.bincount(groups, column, count) for column in points.T], axis=1)
    return sums / np.maximum(sizes, 1)[:, None], sizes


def spread_out(
    points: Array, count: int, rng: np.random.Generator, *, farthest: bool = False
) -> Array:
    """Up to `count` distinct points, each drawn by its squared distance to those before it.

    With `farthest`, the farthest point is taken each time (maximin).
    """
    columns = np.ascontiguousarray(points.T)
    chosen = [int(rng.integers(len(points)))]
    squared = np.full(len(points), np.inf, points.dtype)
    while len(chosen) < count:
        offsets = columns - columns[:, chosen[-1], None]
        np.minimum(squared, np.einsum("dn,dn->n", offsets, offsets), out=squared)
        cumulative = np.cumsum(squared, dtype=np.float64)
        if cumulative[-1] == 0:
            break
        drawn = cumulative.searchsorted(rng.random() * cumulative[-1], side="right")
        chosen.append(int(squared.argmax() if farthest else drawn))
    return points[chosen]


def lloyd(points: Array, centers: Array, iterations: int, progress: Progress) -> Array:
    """Move the centers to the means of their points until they rest, or `iterations` times."""
    for _ in range(iterations):
        groups = nearest(points, centers, progress=progress)[0]
        means, sizes = group_means(points, groups, len(centers))
        moved = np.where(sizes[:, None] > 0, means, centers).astype(points.dtype)
        if np.array_equal(moved, centers):
            break
        centers = moved
    return centers


def kmeans_centers(
    points: Array, count: int, rng: np.random.Generator, progress: Progress, starts: int
) -> Array:
    """The centers of the best of several starts; fewer than `count` if the points run out."""

    def inertia(centers: Array) -> float:
        return float(((points - centers[nearest(points, centers)[0]]) ** 2).sum())

    tries = (lloyd(points, spread_out(points, count, rng), 50, progress) for _ in range(starts))
    return min(tries, key=inertia)
