"""What of a lesion is measured: its smoothed shape without thin walls, and a ring's outline.

Masks are boxes around one lesion, with axial slices across the last axis.
"""

import math

import numpy as np
from scipy import ndimage, special

from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.components import FULL_CONNECTIVITY

# The blur that evens out a ragged outline and closes pinholes, in mm.
_SMOOTHING_MM = 1.5
# A voxel changes only if the blur is this far past one half, so that an even outline stays.
_SLACK = 0.08
# A corner is kept if a square of this many mm fits into it.
_CORNER_MM = 6.0
# Necrosis is measured across where, under a blur this wide in mm, this share of the core enhances.
# That holds for islands up to about 10 mm wide, between which lines would pass or not by chance.
_ISLAND_BLUR_MM, _ISLAND_SHARE = 5.0, 0.6
# A lesion that is nowhere this thick, in mm, has no islands: it is a small ring.
_AROUND_ISLANDS_MM = 4.5
# A wall is thin below the first of these, in mm. RANO gives no number; a measurable nodule is
# nearly twice as thick. The limit falls to the second as the share of the lesion that lies deep in
# thick parts rises through `_DEEP_SHARES`: a thick, irregular wall is tumor where it narrows too.
_THIN_MM, _DEEP_SHARES = (6.0, 3.0), (0.02, 0.1)
# Thickness is judged by the share of tumor under a blur this wide, in mm. Unlike the largest ball
# that fits, that share hardly changes with a few voxels.
_THICKNESS_BLUR_MM = 2.0
# How far the surface of a nodule lies from the voxels that are deep in it, in mm.
_SOLID_REACH_MM = 2.3
# A thin part that ends within this many mm of such voxels is a tip or a corner, and no wall.
_TIP_REACH_MM = 4.5
# A compact shape fills this much of the ellipsoid with its moments; a box fills 0.93.
_COMPACT_SHARE = 0.8
# A shape lines a hollow if it has this many voxels of it as neighbors for each of its own.
_LINING_SHARE = 0.1
# A ring's hollow is at least this share of it, and enhancement covers this share of its rim.
_HOLLOW_SHARE, _RIM_SHARE = 0.1, 0.5
_IN_SLICE = np.pad(ndimage.generate_binary_structure(2, 1)[..., None], ((0, 0), (0, 0), (1, 1)))


def smoothed(mask: Array, spacing: Array) -> Array:
    """Even out a mask's outline and close its pinholes, keeping the size of a round shape."""
    once = _blur(mask, spacing, _SMOOTHING_MM)
    # One blur shrinks what is convex. Adding the blur of what it took away undoes that.
    level = 2 * once - _blur(once, spacing, _SMOOTHING_MM)
    even: Array = (level > 0.5 + _SLACK) | (mask & (level > 0.5 - _SLACK))
    return even | _squares_in(mask, spacing)


def with_islands(solid: Array, core: Array, spacing: Array) -> Array:
    """Add the small islands of other core tissue that lie amid a solid part."""
    islands = core & ~solid
    thickest = _blur(solid, spacing, _THICKNESS_BLUR_MM).max() if islands.any() else 0
    if thickest < _share_in_wall(_AROUND_ISLANDS_MM):
        return solid
    votes = np.float32(1 - _ISLAND_SHARE) * solid - np.float32(_ISLAND_SHARE) * islands
    filled: Array = solid | (islands & (_blur(votes, spacing, _ISLAND_BLUR_MM) > 0))
    return filled


def _squares_in(mask: Array, spacing: Array) -> Array:
    """Keep what squares in a slice can cover, and so the true corners that a blur cuts off."""
    kept = mask.copy()
    sides = [(np.moveaxis(kept, n, 0), math.ceil(_CORNER_MM / spacing[n]) - 1) for n in (0, 1)]
    for view, steps in sides:
        for _ in range(steps):
            view[:-1] &= view[1:]
    for view, steps in sides:
        for _ in range(steps):
            view[1:] |= view[:-1]
    return kept


def without_walls(mask: Array, spacing: Array) -> Array:
    """Remove the parts of a mask that are thin in any direction, except for tips and corners."""
    # Judged between slices, so that one thick slice through a thin wall does not seem solid.
    across = 2 - int(np.argmax(spacing.round(2)[::-1]))
    between = np.moveaxis(_blur(mask, spacing, _THICKNESS_BLUR_MM, across), across, 0)
    deep = np.count_nonzero(between > _share_in_wall(_THIN_MM[0])) / (np.count_nonzero(mask) or 1)
    thick = between > _share_in_wall(float(np.interp(deep, _DEEP_SHARES, _THIN_MM)))
    thick[1:] |= thick[:-1]
    distances = _distances_mm(np.moveaxis(thick, 0, across), spacing, _TIP_REACH_MM)
    thin = mask & (distances > _SOLID_REACH_MM)
    parts, count = ndimage.label(thin)
    is_wall = np.zeros(count + 1, np.bool_)
    is_wall[parts[thin & (distances > _TIP_REACH_MM)]] = True
    solid: Array = mask & ~is_wall[parts]
    return solid


def _share_in_wall(thickness_mm: float) -> float:
    """Return the blur's value in the middle of a flat wall."""
    return math.erf(thickness_mm / 2 / _THICKNESS_BLUR_MM / math.sqrt(2))


def may_have_walls(mask: Array, hollow: Array) -> bool:
    """Tell whether a shape curves around something, or lines the `hollow`."""
    voxels = np.array(np.nonzero(mask))
    moments = np.cov(voxels, bias=True) + np.eye(3) / 12
    ellipsoid = 4 / 3 * np.pi * math.sqrt(np.linalg.det(5 * moments))
    if voxels.shape[1] < _COMPACT_SHARE * ellipsoid:
        return True
    lining = ndimage.binary_dilation(mask, FULL_CONNECTIVITY, mask=hollow) & hollow
    return bool(np.count_nonzero(lining) > _LINING_SHARE * voxels.shape[1])


def ring_outline(enhancing: Array, core: Array) -> Array | None:
    """Return a ring with all that it encloses in each slice, or None if it is no ring."""
    gaps, count = ndimage.label(~core, _IN_SLICE)
    enclosed = np.ones(count + 1, np.bool_)
    enclosed[gaps[0, 0]] = False  # the box has an empty margin
    filled: Array = enclosed[gaps]
    if np.count_nonzero(enhancing) > (1 - _HOLLOW_SHARE) * np.count_nonzero(filled):
        return None
    rim = filled & _grown_in_slice(~filled)
    covered = np.count_nonzero(rim & _grown_in_slice(enhancing))
    return filled if covered >= _RIM_SHARE * np.count_nonzero(rim) else None


def _grown_in_slice(mask: Array) -> Array:
    grown = mask.copy()
    for axis in (0, 1):
        source, target = np.moveaxis(mask, axis, 0), np.moveaxis(grown, axis, 0)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown


def _blur(values: Array, spacing: Array, sigma_mm: float, between: int | None = None) -> Array:
    """Blur voxels as blocks, which holds for thick ones too. Matrices are quicker than `ndimage`.

    Along the axis `between`, the result lies halfway to each next voxel.
    """
    blurred = values.astype(np.float32)
    for axis, length in enumerate(values.shape):
        faces = np.arange(-length, length + 1) - (0.5 if axis != between else 1.0)
        weights = np.diff(special.ndtr(faces * spacing[axis] / sigma_mm)).astype(np.float32)
        weights[weights < 1e-6] = 0  # subnormal numbers are slow
        steps = np.arange(length)
        blurred = np.tensordot(blurred, weights[steps[:, None] - steps + length], (0, 0))
    return blurred


def _distances_mm(mask: Array, spacing: Array, limit_mm: float) -> Array:
    """Find the distance to a mask up to a limit, several times quicker than `ndimage` finds all."""
    per_mm2 = 100 / limit_mm**2  # squares and their sums fit in a byte
    squares = np.where(mask, np.uint8(0), np.uint8(150))
    for axis, step_mm in enumerate(spacing):
        source, squares = np.moveaxis(squares, axis, 0), squares.copy()
        target = np.moveaxis(squares, axis, 0)
        for shift in range(1, int(limit_mm / step_mm) + 1):
            further = source + np.uint8(per_mm2 * (shift * step_mm) ** 2)
            np.minimum(target[shift:], further[:-shift], out=target[shift:])
            np.minimum(target[:-shift], further[shift:], out=target[:-shift])
    return np.sqrt(squares / np.float32(per_mm2))
