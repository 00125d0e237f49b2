"""The distance between two masks' surfaces."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from skimage import measure

from gliomap.core.volume import Array
from gliomap.core.voxels import bounding_box

# The diagonal of the BraTS grid: the challenge's penalty for a missed or invented region.
MISSING_REGION_MM = 374.0
_CORNERS = tuple(product((0, 1), repeat=3))
_marching_cubes: Any = measure.marching_cubes  # it has no annotations


def hd95(first: NDArray[np.bool_], second: NDArray[np.bool_], axes: Array) -> float:
    """The larger of the two directed, area-weighted 95th percentiles of surface distance, in mm.

    The columns of `axes` are a voxel's three edges in millimeters. Two empty masks give 0, and
    one gives `MISSING_REGION_MM`.
    """
    if not (first.any() and second.any()):
        return MISSING_REGION_MM if first.any() or second.any() else 0.0
    box = bounding_box(first | second)
    area_of_pattern = _pattern_areas(axes)
    patterns = [_corner_patterns(mask[box]) for mask in (first, second)]
    surfaces = [(pattern != 0) & (pattern != 255) for pattern in patterns]
    directed = []
    for pattern, surface, other in zip(patterns, surfaces, surfaces[::-1], strict=True):
        apart = surface & ~other
        tree = KDTree(np.argwhere(other) @ axes.T, 32, compact_nodes=False, balanced_tree=False)
        distances = np.zeros(np.count_nonzero(surface))
        distances[apart[surface]] = tree.query(np.argwhere(apart) @ axes.T, workers=-1)[0]
        areas = area_of_pattern[pattern[surface]]
        directed.append(np.quantile(distances, 0.95, weights=areas, method="inverted_cdf"))
    return float(max(directed))


def _corner_patterns(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """For each point where eight voxels meet, one bit for each that is in the mask."""
    padded = np.pad(np.ascontiguousarray(mask), 1).view(np.uint8)
    x, y, z = (length + 1 for length in mask.shape)
    patterns = np.zeros((x, y, z), np.uint8)
    for bit, (i, j, k) in enumerate(_CORNERS):
        patterns |= padded[i : i + x, j : j + y, k : k + z] * np.uint8(1 << bit)
    return patterns


def _pattern_areas(axes: Array) -> NDArray[np.float64]:
    """The area of surface in each of the 256 patterns, for voxels with these edges."""
    patterns, triangles = _pattern_triangles()
    a, b, c = np.moveaxis(triangles @ axes.T, 1, 0)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    return np.bincount(patterns, areas, minlength=256).astype(np.float64)


@cache
def _pattern_triangles() -> tuple[Array, Array]:
    """Every triangle of the marching-cubes table, with the pattern that it belongs to."""
    patterns: list[int] = []
    triangles: list[Array] = []
    for pattern in range(1, 255):
        # The classic table cuts off the fewer corners, so a pattern and its inverse are alike.
        fewer = pattern if pattern.bit_count() <= 4 else 255 - pattern
        cube = np.unpackbits(np.uint8(fewer), bitorder="little").reshape(2, 2, 2)
        vertices, faces, *_ = _marching_cubes(cube, 0.5, method="lorensen")
        patterns += [pattern] * len(faces)
        triangles.append(vertices[faces])
    return np.array(patterns), np.concatenate(triangles).astype(np.float64)
