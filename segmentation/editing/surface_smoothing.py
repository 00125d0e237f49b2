"""Smoothing a mask's surface, without changing its volume or opening its thin walls."""

from itertools import product

import numpy as np
from scipy import ndimage

from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.components import FULL_CONNECTIVITY
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.filters import local_mean
from gliomap.segmentation.imaging.masks import component_sums, components_touching

REACH_SIGMAS = 2  # about the farthest that the surface moves; also the sigma of its mean level
FACES = ndimage.generate_binary_structure(3, 1)
_FACES_AND_EDGES = ndimage.generate_binary_structure(3, 2)


def smoothed_mask(
    mask: Array, movable: Array, sigma_mm: float, spacing: Array, progress: Progress
) -> Array:
    """Move `movable` voxels from the mask's bumps into its dents.

    The blurred mask is cut at its own mean level on the surface nearby. A cut at one half would
    shrink what is round, and erase what is thin.
    """
    blurred = local_mean(mask, np.ones_like(mask), sigma_mm, spacing, 0)
    movable = movable & ~_sheets(mask, blurred, sigma_mm / spacing)
    surface = ndimage.binary_dilation(mask) & ndimage.binary_dilation(~mask)
    height = blurred - local_mean(blurred, surface, REACH_SIGMAS * sigma_mm, spacing, 0.5)
    wanted = mask & ~movable | _highest(height, movable, np.count_nonzero(mask & movable))
    dents = components_touching(mask | wanted, mask) & ~mask
    bumps = _highest(-height, mask & ~wanted, np.count_nonzero(dents))
    kept = _peeled(mask, bumps, int(np.ceil(REACH_SIGMAS * sigma_mm / spacing.min())), progress)
    filled = _highest(height, dents, np.count_nonzero(mask & ~kept))
    return components_touching(kept | filled, kept)


def _sheets(mask: Array, blurred: Array, sigmas: Array) -> Array:
    """Mask the parts that are too thin to show in the blur, and too large to be a bump."""
    widths = 2 * np.ceil(sigmas) + 1
    thin = mask & (ndimage.maximum_filter(blurred, widths.astype(int)) < 0.5)
    numbered = ndimage.label(thin, FULL_CONNECTIVITY)[0]
    sheets: Array = (component_sums(numbered, thin) > (REACH_SIGMAS * sigmas).prod())[numbered]
    return sheets


def _highest(values: Array, among: Array, count: int | np.integer) -> Array:
    """Mask the `count` highest values among some voxels."""
    chosen = np.zeros(among.shape, np.bool_)
    if count:
        chosen.flat[np.flatnonzero(among)[np.argpartition(values[among], -count)[-count:]]] = True
    return chosen


def _peeled(mask: Array, unwanted: Array, layers: int, progress: Progress) -> Array:
    """Take unwanted voxels off the mask, layer by layer, but none that makes a hole or a split."""
    padded = np.pad(mask, 1)
    cubes = np.lib.stride_tricks.sliding_window_view(padded, FULL_CONNECTIVITY.shape)
    left = np.argwhere(unwanted)
    for _ in range(layers):
        progress.check()
        exposed = left[~cubes[*left.T][:, FACES].all(axis=1)]
        # Voxels of one parity are no neighbors, so each can be judged alone.
        for parity in product((0, 1), repeat=3):
            group = exposed[(exposed % 2 == parity).all(axis=1)]
            padded[*(group[_is_simple(cubes[*group.T])] + 1).T] = False
        left = left[padded[*(left + 1).T]]
    return padded[1:-1, 1:-1, 1:-1]


def _is_simple(cubes: Array) -> Array:
    """Tell for each 3 x 3 x 3 cube whether its center can go without a change of topology.

    That is so if it touches one piece of the mask, and by its faces one piece of the outside.
    """
    inside, outside = cubes.copy(), ~cubes & _FACES_AND_EDGES
    inside[:, 1, 1, 1] = False
    simple: Array = _one_piece(inside, FULL_CONNECTIVITY) & _one_piece(outside, FACES)
    return simple


def _one_piece(cubes: Array, neighbors: Array) -> Array:
    numbered = ndimage.label(cubes, np.pad(neighbors[None], [(1, 1), *[(0, 0)] * 3]))[0]
    touched = numbered[:, neighbors]
    last = touched.max(axis=1, keepdims=True)
    single: Array = (last[:, 0] > 0) & ((touched == last) | (touched == 0)).all(axis=1)
    return single
