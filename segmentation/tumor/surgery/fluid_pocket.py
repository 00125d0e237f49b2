"""The pocket of fluid that is likeliest to be a resection cavity."""

from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components, components_touching, near, scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.surgery.lesion_scale import BELOW_CORTEX, LESION_MM

_PURE_FLUID = 0.01  # of the brain's voxels; even a young brain's ventricles hold as many
_INSIDE = 0.85  # of `interior`: 3 mm deep, where dark voxels are fluid and not air or bone
_UNDER_DURA = 0.8  # of `interior`: 2.5 mm deep; fluid that gets this far out is open
_REACH_MM = 40.0  # how far a cavity reaches from its middle, and its middle lies from the flap
_SIGNAL_LIMITS = (-1.5, 1.2)  # in units of fluid's excess; beyond them, nothing is more unlike it
_THICK_MM = 6.0  # a blur that leaves the middle of a cavity full, and empties a sheet of fluid
# Levels of a mask that is blurred by one voxel.
_BODY = 2 / 3  # more than a sulcus two voxels wide reaches
_RIM = 0.1  # about a voxel beyond the mask
_WALL = 0.03  # about two voxels beyond it
_CLOT = 0.3  # excess in T1 before contrast; white matter has less
_CLOT_MM = 8.0  # how far from the fluid a clot is taken to reach
_ENCLOSED = 0.25  # of its rating, a pocket keeps this without a way in, since that may have closed
_TRIES = 3  # places; a pushed ventricle or a wide cistern may have more fluid than the cavity
_STRIDE = 2  # voxels between those that are tried as a cavity's middle
_LATTICE = (slice(None, None, _STRIDE),) * 3


@dataclass(frozen=True, eq=False)
class FluidPocket:
    """An even region that is like fluid. Its ratings run from 0 to 1.

    Attributes
    ----------
    box, mask
        A box of the working grid, and the pocket in it.
    one_sided
        How much more thick fluid its middle has than the other hemisphere.
    sharp
        How much more it is like fluid than its wall. A watery tumor fades into the brain.
    thick
        How solid it is. Cisterns and the fluid around a shrunken brain are sheets.
    open
        How far it reaches the brain's surface. Necrosis, cysts and ventricles are enclosed.
    """

    box: Box
    mask: Array
    one_sided: float
    sharp: float
    thick: float
    open: float

    def share(self, normalized: NormalizedScan) -> Array:
        """Compute its share of each voxel of the working grid, with any clot that lies in it."""
        filled = self.mask
        if Modality.T1 in normalized.channels:
            bright = normalized.channels[Modality.T1][self.box] > _CLOT
            body = _soften(bright) > 0.5  # vessels and dura are thinner
            filled = filled | (bright & near(body) & near(filled, _CLOT_MM))
        share = np.zeros(normalized.brain.shape, np.float32)
        # The blur closes the seam where fluid and clot blend to the brain's signal.
        share[self.box] = np.maximum(filled, _soften(filled)).clip(0, 1)
        share *= normalized.brain
        return share


@dataclass(frozen=True, eq=False)
class _FluidMaps:
    """How like cerebrospinal fluid each voxel is, from 0 to 1.

    That is `fluid` by itself, `thick` in a neighborhood, and `opposite` in that of its mirror
    image. `levels` holds the fluid's excess in each channel that shows it.
    """

    scan: NormalizedScan
    levels: dict[Modality, float]
    fluid: Array
    thick: Array
    opposite: Array

    @classmethod
    def of(cls, scan: NormalizedScan, mirror: Array) -> "_FluidMaps":
        levels = _fluid_levels(scan)
        # Protein keeps FLAIR from suppressing the fluid, so it counts only for want of a T1.
        has_t1 = bool(levels.keys() & {Modality.T1, Modality.T1C})
        telling = [m for m in levels if m is not Modality.FLAIR or not has_t1]
        fluid = np.zeros(scan.brain.shape, np.float32)
        for modality in telling:
            fluid += (scan.channels[modality] / levels[modality]).clip(-1, 1) / len(telling)
        fluid = np.maximum(fluid, 0)
        thick = blur(fluid, LESION_MM, SPACING)
        return cls(scan, levels, fluid, thick, scatter(thick.ravel()[mirror], scan.brain))

    def pocket_at(self, center: tuple[int, ...]) -> FluidPocket | None:
        """Outline what has the signal of this voxel in every channel, if that is solid."""
        reach = round(_REACH_MM / STEP_MM)
        box = tuple(slice(max(index - reach, 0), index + reach + 1) for index in center)
        brain, fluid = self.scan.brain[box], self.fluid[box]
        seed = np.zeros_like(self.scan.brain)
        seed[tuple(slice(max(index - 1, 0), index + 2) for index in center)] = True
        seed = seed[box]
        signals = [
            (self.scan.channels[m][box] / level).clip(*_SIGNAL_LIMITS)
            for m, level in self.levels.items()
        ]
        unlike = np.mean([np.abs(signal - np.median(signal[seed])) for signal in signals], axis=0)
        # What is fluid opposite too is a ventricle or a cistern that the cavity opens into.
        allowed = brain & (self.opposite[box] < self.thick[center] / 2)

        # The edge lies halfway to the wall's signal. At first, take the wall to be half fluid.
        wall_unlike = 0.5
        for _ in range(2):
            mask = _solid_part(allowed & (unlike < wall_unlike / 2), seed)
            wall = (_soften(mask) > _WALL) & ~mask & brain
            if not wall.any():
                return None
            wall_unlike = float(np.median(unlike[wall]))
        return FluidPocket(
            box,
            mask,
            one_sided=float(self.thick[center] - self.opposite[center]),
            sharp=float(np.median(fluid[mask]) - np.median(fluid[wall])),
            thick=float(blur(mask, _THICK_MM, SPACING).max()),
            open=min(float(1 - self.scan.interior[box][mask].min()) / (1 - _UNDER_DURA), 1),
        )


def find_fluid_pocket(
    normalized: NormalizedScan, mirror: Array, flap: Array | None = None
) -> FluidPocket | None:
    """Find the likeliest cavity, which lies near the bone flap if that place is given."""
    maps = _FluidMaps.of(normalized, mirror)
    reach = _within_reach(normalized, flap)
    one_sided = (maps.thick[_LATTICE] - maps.opposite[_LATTICE]) * reach
    best, best_rating = None, 0.0
    for _ in range(_TRIES):
        peak = np.unravel_index(one_sided.argmax(), one_sided.shape)
        if one_sided[peak] <= best_rating:  # the other factors of a rating are at most 1
            break
        if pocket := maps.pocket_at(tuple(_STRIDE * int(index) for index in peak)):
            way_in = _ENCLOSED + (1 - _ENCLOSED) * pocket.open
            rating = one_sided[peak] * pocket.sharp * pocket.thick * way_in
            if rating > best_rating:
                best, best_rating = pocket, rating
        # Go on to the next body of fluid.
        pieces = components(one_sided > one_sided[peak] / 2)
        one_sided[pieces == pieces[peak]] = 0
    return best


def _soften(mask: Array) -> Array:
    """Blur a mask by one voxel."""
    return blur(mask, STEP_MM, SPACING)


def _solid_part(mask: Array, seeds: Array) -> Array:
    """Keep the bodies of a mask that hold a seed, without the sulci or vessels that join them."""
    bodies = components_touching(_soften(mask) > _BODY, seeds)
    solid: Array = mask & (_soften(bodies) > _RIM)
    return solid


def _fluid_levels(normalized: NormalizedScan) -> dict[Modality, float]:
    """Measure cerebrospinal fluid in each channel, leaving out any that does not show it."""
    inside = normalized.interior[_LATTICE] > _INSIDE
    levels = {}
    for modality, channel in normalized.channels.items():
        rank = 1 - _PURE_FLUID if modality is Modality.T2 else _PURE_FLUID
        level = float(np.quantile(channel[_LATTICE][inside], rank))
        if abs(level) > normalized.spread[modality]:
            levels[modality] = level
    return levels


def _within_reach(normalized: NormalizedScan, flap: Array | None) -> Array:
    """Rate the lattice's voxels as a cavity's middle: below the surface, and near any flap."""
    rating: Array = (normalized.interior[_LATTICE] > BELOW_CORTEX).astype(np.float32)
    if flap is not None:
        indices = np.indices(rating.shape, sparse=True)
        offsets = [(_STRIDE * indices[axis] - flap[axis]) * STEP_MM for axis in range(3)]
        squares = sum(np.square(offset) for offset in offsets)
        rating *= np.exp(-0.5 * squares / _REACH_MM**2)
    return rating
