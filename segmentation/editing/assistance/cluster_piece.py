"""The connected piece of a cluster at a click. All arrays lie on the working grid."""

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.editing.assistance.distance_maps import distance_mm
from gliomap.segmentation.editing.assistance.islands import small_islands
from gliomap.segmentation.imaging.masks import components_touching

_ISLAND_VOXELS = 8  # holes and specks up to this size go with the piece
_LEAST_ONE_SIDED_SPREADS = 0.8  # a less asymmetric piece counts as healthy; tumors have about 2
_HEALTHY_REACH_MM = 10  # how far from the click a healthy piece is taken


def cluster_piece(clusters: Array, free: Array, target: Array) -> Array:
    """Mask the `free` voxels of the target's cluster that are connected to `target`."""
    piece = components_touching((clusters == clusters[target].max()) & free | target, target)
    whole: Array = piece | small_islands(free & ~piece, piece, np.zeros_like(piece), _ISLAND_VOXELS)
    return whole


def limit_healthy_piece(piece: Array, target: Array, asymmetry: Array) -> Array:
    """Cut a piece that looks healthy to the part near the click, lest it run through the brain."""
    if asymmetry[piece].mean() > _LEAST_ONE_SIDED_SPREADS:
        return piece
    return components_touching(
        piece & (distance_mm(target, 2 * _HEALTHY_REACH_MM) <= _HEALTHY_REACH_MM), target
    )
