"""What is no tumor but can pass for one: bright cortex, caps, spots and a coil's shading."""

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.sample_data.anatomy import Anatomy
from gliomap.sample_data.distance_fields import (
    COARSE_GRID,
    Coordinates,
    VoxelGrid,
    distance,
    ellipsoid,
    intersection,
    union,
)
from gliomap.sample_data.variants import PaintedShape, Signal

_BRIGHT_CORTEX: Signal = (0.72, 0.78, 1.55, 1.6)
_GLIOSIS: Signal = (0.87, 0.89, 1.7, 1.75)
_BOTH_SIDES = (np.abs(COARSE_GRID[0]), COARSE_GRID[1], COARSE_GRID[2])
# Coils just outside the head, in atlas millimeters; no two are mirror images.
_COILS = ((-45, -115, 15), (95, -25, 30), (-35, 75, 50))
_COIL_REACH_MM = 45.0


def bright_cortex(grid: VoxelGrid, anatomy: Anatomy) -> PaintedShape:
    """Draw the cortex that is bright in the FLAIR of healthy people, on both sides."""
    cingulate = ellipsoid(_BOTH_SIDES, (0, 15, 28), (13, 40, 22))
    insula = ellipsoid(_BOTH_SIDES, (40, -3, 0), (9, 22, 15))
    hippocampus = ellipsoid(_BOTH_SIDES, (26, -15, -22), (14, 24, 14))
    cerebellum = ellipsoid(_BOTH_SIDES, (22, -68, -38), (28, 20, 16))
    places = grid.sample(union(cingulate, insula, hippocampus, cerebellum))
    return PaintedShape(
        intersection(places, anatomy.gray_matter, -anatomy.white_matter), _BRIGHT_CORTEX
    )


def ventricle_caps(grid: VoxelGrid, anatomy: Anatomy) -> PaintedShape:
    """Draw caps on the frontal and occipital horns."""
    horns = union(
        12 - distance(_BOTH_SIDES, (17, 31, 7)), 14 - distance(_BOTH_SIDES, (27, -62, 10))
    )
    lining = intersection(anatomy.ventricles + 7, -anatomy.ventricles)
    return PaintedShape(intersection(grid.sample(horns), lining), _GLIOSIS)


def white_matter_spots(rng: np.random.Generator, grid: VoxelGrid, anatomy: Anatomy) -> PaintedShape:
    """Draw six spots in the deep white matter of each side."""
    spots = [
        rng.uniform(1.5, 3)
        - distance(grid.points, (side * rng.uniform(21, 30), y, rng.uniform(22, 34)))
        for side in (-1, 1)
        for y in np.linspace(-50, 20, 6) + rng.uniform(-3, 3, 6)
    ]
    return PaintedShape(intersection(union(*spots), anatomy.white_matter + 1), _GLIOSIS)


def coil_shading(points: Coordinates) -> Array:
    """Compute the gain of surface coils, each of which falls off as a loop's does on its axis."""
    gains = [(1 + np.square(distance(points, coil) / _COIL_REACH_MM)) ** -1.5 for coil in _COILS]
    gain: Array = 0.55 + 1.8 * np.sum(gains, axis=0)
    return gain
