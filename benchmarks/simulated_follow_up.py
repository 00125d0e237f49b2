"""Later exams made from a labeled case: scanned anew, with the tumor as it was or scaled."""

from dataclasses import replace

import numpy as np
from copies import bias_field, noise, reference_of
from scipy import ndimage

from gliomap.core import Case, Region
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array
from gliomap.sample_data.raw import random_pose

_MOVE_MM, _TURN_DEGREES = 8, 8
_YIELDING_MM = 25  # the brain around the tumor that makes room for it


def rescanned(case: Case, rng: np.random.Generator) -> Case:
    """Move the head within its grid, and add shading and noise. The copy has no reference."""
    grid = case.scan.geometry
    center = (grid.affine @ grid.corners)[:3].mean(axis=1)
    moved = grid.moved(random_pose(rng, center, _MOVE_MM, _TURN_DEGREES))
    images = {
        m: align(image.astype(np.float32), moved, grid, smooth=True)
        * align(image != 0, moved, grid)
        for m, image in case.scan.images.items()
    }
    copy = replace(case, scan=replace(case.scan, images=images), reference=None)
    return noise(bias_field(copy, rng), rng)


def with_scaled_tumor(case: Case, factor: float) -> Case:
    """Scale the tumor's volume about the center of its core, with the brain around it yielding.

    The brain's outline moves with it. The reference is scaled too, and tells the true change.
    """
    if factor == 1:
        return case
    reference = reference_of(case)
    whole, core = reference.mask(Region.WHOLE), reference.mask(Region.CORE)
    box = box_around(whole, 2 * _YIELDING_MM)
    center = np.array(ndimage.center_of_mass((core if core.any() else whole)[box]), np.float32)
    beyond = ndimage.distance_transform_edt(~whole[box][::2, ::2, ::2], 2)
    # Flat across the tumor before and after, so that all of it is scaled alike.
    share = ndimage.gaussian_filter((2 - beyond / (_YIELDING_MM / 2)).clip(0, 1), 2)
    points = np.indices(whole[box].shape, np.float32)
    share = ndimage.map_coordinates(share, points / 2, np.float32, order=1, mode="nearest")
    points += (points - center[:, None, None, None]) * share * np.float32(factor ** (-1 / 3) - 1)

    def warped(volume: Array, order: int) -> Array:
        result = volume.copy(order="K")
        result[box] = ndimage.map_coordinates(volume[box], points, order=order, mode="nearest")
        return result

    images = {m: warped(image, 1) for m, image in case.scan.images.items()}
    scaled = replace(reference, tissues=warped(reference.tissues, 0))
    return replace(case, scan=replace(case.scan, images=images), reference=scaled)
