"""The pocket of fluid that is likeliest to be a resection cavity."""

from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components, components_touching, near, scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.surgery.bone_flap import FLAP_MM

_PURE_FLUID = 0.01  # of the brain's voxels; even a young brain's ventricles hold as many
_THICK_MM = 4.0  # a blur in which sulci fade and a cavity does not
_CLOT = 0.3  # excess in T1 before contrast; white matter has less
_TRIES = 3  # places; a pushed ventricle or a wide cistern may have more fluid than the cavity
_LATTICE = (slice(None, None, 2),) * 3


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
            body = blur(bright, STEP_MM, SPACING) > 0.5  # vessels and dura are thinner
            filled = filled | (bright & near(body) & near(filled, 2 * _THICK_MM))
        share = np.zeros(normalized.brain.shape, np.float32)
        # The blur closes the seam where fluid and clot blend to the brain's signal.
        share[self.box] = np.maximum(filled, blur(filled, STEP_MM, SPACING)).clip(0, 1)
        share *= normalized.brain
        return share


@dataclass(frozen=True, eq=False)
class _FluidMaps:
    """How like cerebrospinal fluid each voxel is: by itself, in a neighborhood, and opposite."""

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
        thick = blur(fluid, _THICK_MM, SPACING)
        return cls(scan, levels, fluid, thick, scatter(thick.ravel()[mirror], scan.brain))

    def pocket_at(self, center: tuple[int, ...]) -> FluidPocket | None:
        """Outline what has the signal of this voxel in every channel, if that is solid."""
        reach = round(2 * FLAP_MM / STEP_MM)
        box = tuple(slice(max(index - reach, 0), index + reach + 1) for index in center)
        brain, fluid = self.scan.brain[box], self.fluid[box]
        seed = np.zeros_like(self.scan.brain)
        seed[tuple(slice(max(index - 1, 0), index + 2) for index in center)] = True
        seed = seed[box]
        signals = [
            (self.scan.channels[m][box] / at).clip(-1.5, 1.2) for m, at in self.levels.items()
        ]
        unlike = np.mean([np.abs(signal - np.median(signal[seed])) for signal in signals], axis=0)
        # What is fluid opposite too is a ventricle or a cistern that the cavity opens into.
        allowed = brain & (self.opposite[box] < self.thick[center] / 2)

        # The edge lies halfway to the wall's signal. At first, take the wall to be half fluid.
        wall_unlike = 0.5
        for _ in range(2):
            mask = _solid_part(allowed & (unlike < wall_unlike / 2), seed)
            wall = (blur(mask, STEP_MM, SPACING) > 0.03) & ~mask & brain
            if not wall.any():
                return None
            wall_unlike = float(np.median(unlike[wall]))
        return FluidPocket(
            box,
            mask,
            one_sided=float(self.thick[center] - self.opposite[center]),
            sharp=max(float(np.median(fluid[mask]) - np.median(fluid[wall])), 0),
            thick=float(blur(mask, 1.5 * _THICK_MM, SPACING).max()),
            # Beneath the dura, `interior` is about 4/5.
            open=min(5 * float(1 - self.scan.interior[box][mask].min()), 1),
        )


def find_fluid_pocket(
    normalized: NormalizedScan, mirror: Array, flap: Array | None = None
) -> FluidPocket | None:
    """Find the likeliest cavity, which lies near the bone flap if that place is given."""
    maps = _FluidMaps.of(normalized, mirror)
    reach = _within_reach(normalized, flap)
    promise = (maps.thick[_LATTICE] - maps.opposite[_LATTICE]) * reach
    best, best_rating = None, 0.0
    for _ in range(_TRIES):
        peak = np.unravel_index(promise.argmax(), promise.shape)
        if promise[peak] <= best_rating:  # no rating exceeds its promise
            break
        if pocket := maps.pocket_at(tuple(2 * int(index) for index in peak)):
            # The way in may have closed, so an enclosed pocket keeps some of its rating.
            rating = promise[peak] * pocket.sharp * pocket.thick * (1 + 3 * pocket.open) / 4
            if rating > best_rating:
                best, best_rating = pocket, rating
        pieces = components(promise > promise[peak] / 2)
        promise[pieces == pieces[peak]] = 0
    return best


def _solid_part(mask: Array, seeds: Array) -> Array:
    """Keep the bodies of a mask that hold a seed, without the sulci or vessels that join them."""
    bodies = components_touching(blur(mask, STEP_MM, SPACING) > 2 / 3, seeds)
    solid: Array = mask & (blur(bodies, STEP_MM, SPACING) > 0.1)
    return solid


def _fluid_levels(normalized: NormalizedScan) -> dict[Modality, float]:
    """Measure cerebrospinal fluid in each channel, leaving out any that does not show it."""
    inside = normalized.interior[_LATTICE] > 0.85
    levels = {}
    for modality, channel in normalized.channels.items():
        rank = 1 - _PURE_FLUID if modality is Modality.T2 else _PURE_FLUID
        level = float(np.quantile(channel[_LATTICE][inside], rank))
        if abs(level) > normalized.spread[modality]:
            levels[modality] = level
    return levels


def _within_reach(normalized: NormalizedScan, flap: Array | None) -> Array:
    """Rate the lattice's voxels as a cavity's middle: below the surface, and near any flap."""
    rating: Array = (normalized.interior[_LATTICE] > 0.9).astype(np.float32)
    if flap is not None:
        indices = np.indices(rating.shape, sparse=True)
        squares = sum(np.square((2 * indices[axis] - flap[axis]) * STEP_MM) for axis in range(3))
        rating *= np.exp(-0.5 * squares / (2 * FLAP_MM) ** 2)
    return rating
