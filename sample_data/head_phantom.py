"""A head around a stripped brain: fluid, dura, skull with marrow, scalp, orbits, face and neck."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from scipy import ndimage

from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.sample_data.distance_fields import distance, ellipsoid, tube, union

# The spacing of the grid on which the shapes are drawn.
_COARSE_MM = 3.0
# The room around the brain: left, behind and below it, then right, in front and above.
_MARGINS_MM = np.array([[24, 24, 30], [24, 36, 22]])
# The radius of the closing that makes the skull's inside smooth over the fissures.
_BRIDGED_MM = 12.0
# The radius of a bone flap, and the width of the gap that the saw leaves around it.
_FLAP_MM = 34.0
_GAP_MM = 4.0
# How far around a plate there is no signal.
_PLATE_MM = 4.5


class HeadTissue(IntEnum):
    """A tissue of the head outside the brain."""

    AIR = 0
    BONE = auto()
    FLUID = auto()
    DURA = auto()
    MARROW = auto()
    MUSCLE = auto()
    FAT = auto()
    SKIN = auto()
    MUCOSA = auto()
    CORD = auto()
    SCAR = auto()


# In T1, T1c, T2 and FLAIR, as spin echoes show them; the brain's median is 1.
SIGNALS = {
    HeadTissue.AIR: (0, 0, 0, 0),
    HeadTissue.BONE: (0.15, 0.15, 0.1, 0.1),
    HeadTissue.FLUID: (0.4, 0.4, 2.3, 0.25),
    HeadTissue.DURA: (0.7, 1.7, 0.5, 0.7),
    HeadTissue.MARROW: (1.7, 1.7, 1.1, 1.4),
    HeadTissue.MUSCLE: (0.85, 0.95, 0.45, 0.65),
    HeadTissue.FAT: (2.6, 2.5, 1.8, 2.2),
    HeadTissue.SKIN: (1.0, 1.2, 0.6, 0.8),
    HeadTissue.MUCOSA: (0.9, 2.0, 1.9, 1.7),
    HeadTissue.CORD: (1.0, 1.0, 0.9, 1.0),
    HeadTissue.SCAR: (0.7, 1.6, 1.2, 1.2),
}


@dataclass(frozen=True, eq=False)
class HeadPhantom:
    """The `HeadTissue` of each voxel, on a grid along the patient's axes."""

    tissues: Array
    geometry: Geometry


def box_grid(low: Array, high: Array, spacing: Array | float) -> Geometry:
    """Make a grid along the patient's axes between two corners."""
    affine = np.diag([*np.broadcast_to(spacing, 3), 1.0])
    affine[:3, 3] = low
    x, y, z = (np.ceil((high - low) / spacing).astype(int) + 1).tolist()
    return Geometry((x, y, z), affine)


def draw_head(
    brain: Array, geometry: Geometry, rng: np.random.Generator, cavity: Array | None = None
) -> HeadPhantom:
    """Draw a head around a brain mask, with a bone flap over the mask of a `cavity`, if any.

    Thicknesses vary from head to head and from place to place; the orbits' roofs are 1.5 mm.
    """
    points = (geometry.affine[:3, :3] @ np.nonzero(brain)).T + geometry.affine[:3, 3]
    low, high = points.min(axis=0), points.max(axis=0)
    corners = low - _MARGINS_MM[0], high + _MARGINS_MM[1]
    grid, coarse = box_grid(*corners, geometry.spacing.min()), box_grid(*corners, _COARSE_MM)
    # From the middle of the brain's front and of its base.
    origin = np.array([(low[0] + high[0]) / 2, high[1], low[2]])

    def axes(of: Geometry) -> tuple[Array, ...]:
        sides = zip(of.shape, of.spacing, of.affine[:3, 3] - origin, strict=True)
        return np.ix_(*((np.arange(n) * step + at).astype(np.float32) for n, step, at in sides))

    def fine(field: Array) -> Array:
        return align(field.astype(np.float32), coarse, grid, smooth=True)

    def ripple(size_mm: float) -> Array:
        field = ndimage.gaussian_filter(rng.normal(size=coarse.shape), size_mm / _COARSE_MM)
        return np.asarray(np.tanh(field / field.std()))

    x, y, z = axes(coarse)
    mirrored = (np.abs(x), y, z)
    height = _height_above(align(brain, geometry, coarse)) - 0.5 * ripple(12)
    front = points[points[:, 1] > high[1] - 35]
    eye_z = float(np.quantile(front[:, 2], 0.02) - low[2] - 14)
    stem_y = float(points[points[:, 2] < low[2] + 6, 1].mean() - high[1])
    vault = rng.uniform(5.5, 8.5) + 1.5 * ripple(15)
    temple = 7 * np.exp(-np.square(distance(mirrored, (70, -55, eye_z + 5)) / 35))
    scalp = rng.uniform(5, 8) + ripple(15)
    body = union(
        vault + temple + scalp - height,
        ellipsoid(mirrored, (0, -42, eye_z - 30), (66, 56, 75)),
        tube(mirrored, [((0, stem_y - 5, 20), 60), ((0, stem_y - 5, -60), 55)]),
    )
    orbit = fine(tube(mirrored, [((32, -14, eye_z), 19), ((17, -52, eye_z), 6)]))
    eye = fine(12 - distance(mirrored, (32, -8, eye_z)))
    nose = fine(ellipsoid(mirrored, (0, -32, eye_z - 22), (14, 38, 30)))
    canal = fine(tube(mirrored, [((0, stem_y, 5), 10), ((0, stem_y, -60), 9)]))
    body, height, vault, scalp, marbling = map(fine, (body, height, vault, scalp, ripple(3)))

    layers = [
        (HeadTissue.SKIN, body > 0),
        (HeadTissue.FAT, body > 1.5),
        (HeadTissue.MUSCLE, (body > scalp) & (marbling < 0.6)),
        (HeadTissue.MUCOSA, nose > 0),
        (HeadTissue.AIR, (nose > 2) & (marbling < 0)),
        (HeadTissue.BONE, height < vault),
        (
            HeadTissue.MARROW,
            (height < vault - 1.5) & (height > 3) & (marbling > rng.uniform(-1, 0)),
        ),
        (HeadTissue.FAT, orbit > 0),
        (HeadTissue.FLUID, eye > 0),
        (HeadTissue.BONE, height < 3),
        (HeadTissue.DURA, (height < 1.5) & (marbling > 0)),
        (HeadTissue.FLUID, (height < 1) | (canal > 0)),
        (HeadTissue.CORD, canal > 4),
    ]
    if cavity is not None and cavity.any():
        # The flap lies over the cavity's outermost part.
        inside = np.nonzero(align(cavity, geometry, grid))
        outermost = height[inside] > height[inside].max() - 3
        at = [axis.ravel()[i[outermost]].mean() for axis, i in zip(axes(grid), inside, strict=True)]
        flap = _FLAP_MM - distance(axes(grid), (at[0], at[1], at[2]))
        # Plates hold the flap at its rim, and their metal wipes out the signal around them.
        around = np.arctan2(axes(grid)[1] - at[1], axes(grid)[2] - at[2])
        plates = (np.hypot(flap, height - vault) < _PLATE_MM) & (np.cos(6 * around) > 0.5)
        layers += [
            (HeadTissue.SCAR, (flap > 0) & (height > 0) & (height < 2)),
            (HeadTissue.FLUID, (flap > 8) & (height > vault) & (height < vault + 2)),
            (HeadTissue.SCAR, (np.abs(flap) < _GAP_MM / 2) & (height > 0) & (height < vault + 2)),
            (HeadTissue.AIR, plates),
        ]
    tissues = np.zeros(grid.shape, np.uint8, order="F")
    for tissue, where in layers:
        tissues[where] = tissue
    return HeadPhantom(tissues, grid)


def _height_above(brain: Array) -> Array:
    """Compute the millimeters outside a smooth hull that bridges the brain's fissures."""
    grown = ndimage.distance_transform_edt(~brain, _COARSE_MM) <= _BRIDGED_MM
    depth = ndimage.distance_transform_edt(grown, _COARSE_MM)
    depth -= ndimage.distance_transform_edt(~grown, _COARSE_MM) - _COARSE_MM * ~grown
    height: Array = ndimage.gaussian_filter(_BRIDGED_MM + 0.5 - depth, 1)
    return height
