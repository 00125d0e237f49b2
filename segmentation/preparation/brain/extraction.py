"""The brain in a head with the skull on: all that lies inside the bone.

Rays run outward from a core of plain brain tissue. Each distance along them gets a score for being
the skull's inner face, and one smooth surface takes the best total. Under the vault the skull is
convex, so dents are then filled and the surface is fitted again. A tumor or a cavity thus belongs
to the brain by where it lies, however dark or bright it is.
"""

from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Volume
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.coarse_image import coarsened
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.foreground import GRAIN_MM, SLIVER, TINY
from gliomap.segmentation.imaging.working_grid import SPACING, CanonicalFrame, WorkingGrid
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.brain.head_images import (
    SCALP_MM,
    HeadImages,
    component_with_most,
)
from gliomap.segmentation.preparation.brain.rays import (
    DISTANCES,
    Rays,
    best_surface,
    convex_hull,
    directions,
    smoothed_surface,
)

T1, T1C, T2, FLAIR = Modality

# Brightness is relative to the brain's. A pair runs from where a voxel starts to look so to where
# it does.
_TISSUE = (0.3, 0.9)  # from bone and air to brain
_BRIGHT = (1.25, 1.7)  # fat, enhancement, and most tumors in FLAIR
_FLAIR_WEIGHT = 2  # in the sequences' mean; it shows tumor as tissue, so it equals T1 and T1c
_LESION = 1.5  # so far, being bright in FLAIR or T2 makes up for being dark in T1
_PLAIN = 0.27  # the darkness, and the change per voxel, at which tissue is no longer plain
_CORE_SHARE = 0.58  # of the head's middle; ventricles, fissures and a tumor fill the rest
_NEAR_MM = 8.0  # the sigma of the core's blur; cortex lies within about twice this of the core
_MARROW_MM = 17  # below the outline; marrow is not this deep

# Scores. The fall from brain to bone earns 1 and rising again beyond it costs 1; the others are
# per voxel that the surface takes in.
_SURE_GAIN = 0.3  # up to the core's far side, and inside the vault's hull
_TISSUE_GAIN = 0.1  # beside the core: 20 mm of tissue make up for crossing a fissure
_FAR_COST = 0.03  # away from the core, where even tissue is more likely muscle
_FAT_COST = 0.5  # and that of scalp: 4 mm weigh as much as the bone's edge
_ENHANCED_AS_FAT = 0.2  # the share of that cost for what only T1c shows bright, and lies deep
_STIFFNESS = 0.1  # per voxel of difference between neighboring rays

# The skull's base is not convex. It lies in a cone around this direction, down and forward.
_BASE_AXIS, _BASE_COSINE = np.array([-0.87, 0.5, 0], np.float32), 0.5
_HULL_BLUR_RAYS = 3.0  # bumps narrower than this would lift the hull like tent poles
_RIM = 2  # voxels under a smooth surface in which the images alone decide
_BULGE = 0.8  # of a dent's depth; the vault arches over the chord that the hull draws
_MARGIN = 0.3  # voxels added all around, for cortex that shares a voxel with bone


@dataclass(frozen=True, eq=False)
class _Appearance:
    """What the sequences show together.

    `tissue` is 1 in brain. `bright` is a score from 0 to 1 in the sequence that tells fat from
    tumor best, and `fat_share` how surely that means fat even deep in the head.
    """

    tissue: Array
    bright: Array
    fat_share: Array
    plain: Array

    @classmethod
    def of(cls, head: HeadImages) -> "_Appearance":
        # A sequence without data leaves the others to decide.
        weights = {
            m: (head.imaged[m] + np.float32(TINY)) * (_FLAIR_WEIGHT if m == FLAIR else 1)
            for m in head.images
        }
        total = sum(weights.values())
        mean = sum(weights[m] * image for m, image in head.images.items()) / total
        capped = (
            weights[m] * np.minimum(v, _LESION if m in (T2, FLAIR) else 1)
            for m, v in head.images.items()
        )
        tissue = np.asarray(sum(capped) / total)
        brightness, fat_share = np.zeros_like(tissue), np.zeros_like(tissue)
        for modality, share in ((T2, 0), (FLAIR, 0), (T1C, _ENHANCED_AS_FAT), (T1, 1)):
            if modality in head.images and not (modality == T1 and _lacks_fat_in_t1(head)):
                np.copyto(brightness, head.images[modality], where=head.imaged[modality])
                np.copyto(fat_share, share, where=head.imaged[modality])
        bright = _ramp(brightness, *_BRIGHT)
        unevenness = (1 - tissue).clip(min=0) ** 2
        for axis in np.flatnonzero(np.array(tissue.shape) > 1):
            unevenness += np.gradient(mean, axis=axis) ** 2
        plain = np.exp(-unevenness / _PLAIN**2) * (1 - bright)
        if T1C in head.images:  # the nose's mucosa touches the brain, and only this sets it apart
            plain *= 1 - _ramp(head.images[T1C], *_BRIGHT)
        return cls(tissue, bright, fat_share, blur(plain, GRAIN_MM, SPACING))


def _lacks_fat_in_t1(head: HeadImages) -> bool:
    """Tell whether T1c shows over twice as much fat around the skull as T1 does."""
    if T1C not in head.images:
        return False
    around = (head.depth > 0) & (head.depth < _MARROW_MM)
    before, after = (_ramp(head.images[m][around], *_BRIGHT).sum() for m in (T1, T1C))
    return bool(after > 2 * before)


@single_threaded_blas()
def extract_brain(scan: Scan, progress: Progress) -> Array:
    """Find the brain, as a mask on the scan's grid. The sequences must be registered."""
    volumes = {modality: Volume(image, scan.geometry) for modality, image in scan.images.items()}
    height = _height_of_skull(HeadImages.of(coarsened(volumes, progress)), progress)
    grid = WorkingGrid.whole(CanonicalFrame(scan.geometry))
    mask = grid.blank().view(np.bool_)
    grid.window(mask, grid.full_box)[...] = grid.refine(height, grid.full_box) > -_MARGIN
    return mask


def _height_of_skull(head: HeadImages, progress: Progress) -> Array:
    """Compute how many voxels the skull's inner face lies beyond each voxel; negative outside."""
    middle = brain = head.middle
    for _ in range(2):  # the core and the bias field refine each other
        progress.check()
        look = _Appearance.of(head.unshaded(brain))
        core = _core(look.plain, middle)
        nearness = blur(core, _NEAR_MM, SPACING) / SLIVER
        brain = (nearness > 1) & (look.bright * look.fat_share < 0.5)
    shown = np.flatnonzero(head.slices)
    low, high = np.array([shown[0], 0, 0]), np.array([shown[-1] + 1, *core.shape[1:]]) - 1
    rays = Rays(core.shape, np.array([at.mean() for at in np.nonzero(core)]), low, high)
    depth = rays.nearest(head.depth) + _unseen_mm(head, look.plain, core)
    scalp = np.logical_or.accumulate(depth < SCALP_MM, axis=-1)
    edges, gains = _evidence(rays, look, rays.nearest(nearness).clip(max=1), depth < _MARROW_MM)

    def surface_around(sure: Array) -> Array:
        progress.check()
        taken_in = np.where(scalp, np.float32(-_FAT_COST), np.where(sure, _SURE_GAIN, gains))
        scores = edges * ~scalp + np.cumsum(taken_in * rays.inside, axis=-1)
        return best_surface(scores, _STIFFNESS)

    in_core = np.logical_or.accumulate(rays.nearest(core)[..., ::-1], axis=-1)[..., ::-1]
    vault = _vault(np.minimum(surface_around(in_core), rays.reach))
    surface = surface_around(in_core | (vault[..., None] - _RIM > DISTANCES))
    # A smooth surface cuts corners of marrow, as at the clivus, and T1 shows which.
    marrow = _RIM * look.bright * (look.fat_share == 1)
    height: Array = np.where(head.slices, rays.height_over(surface) - marrow, -1)
    return height


def _core(plain: Array, middle: Array) -> Array:
    """Find the largest piece of the plainest tissue.

    The bar is set by rank, so it rises where bone and muscle differ little from brain. In
    brains it lies above 0.3; in noise, hardly anything is plain.
    """
    if middle.any() and (bar := np.quantile(plain[middle], 1 - _CORE_SHARE)) > SLIVER:
        return component_with_most(plain >= bar, middle)
    raise InputError(
        "The skull seems to be on, but no brain was found in it. Check that the images are MR of "
        "the head and that each has the right role, or strip the skull with another tool."
    )


def _unseen_mm(head: HeadImages, plain: Array, core: Array) -> float:
    """Estimate how much of the head lies beyond its outline, as when the scalp gives no signal.

    The layer where the skull should be is then as plain as brain; a skull is not half as plain.
    """
    skull = plain[(head.depth > SCALP_MM) & (head.depth < _MARROW_MM) & head.slices]
    likeness = np.median(skull) / np.median(plain[core]) if len(skull) else 0
    return _MARROW_MM * float(np.clip(2 * likeness - 1, 0, 1))


def _evidence(rays: Rays, look: _Appearance, near: Array, shallow: Array) -> tuple[Array, Array]:
    """Score each sample for being the bone's edge, and for lying inside it."""
    brightness = rays.linear(look.tissue)
    tissue = _ramp(brightness, *_TISSUE)
    padded = np.pad(tissue, ((0, 0), (0, 0), (2, 2)), "edge")
    fall = (padded[..., :-4] + padded[..., 1:-3] - padded[..., 3:-1] - padded[..., 4:]) / 2
    rise = (tissue - padded[..., 1:-3]).clip(min=0)
    fat_share = rays.nearest(look.fat_share)
    # Deep fat lies only under the skull's base, so elsewhere it takes T1 to call anything fat.
    fat_share = np.maximum(fat_share * (_toward_base()[..., None] | (fat_share == 1)), shallow)
    fat = rays.linear(look.bright) * fat_share
    # Tissue that is bright in FLAIR or T2 may be a large tumor, far from any core.
    far = (1 - near) * (brightness < _BRIGHT[0])
    gains = _TISSUE_GAIN * near * tissue * (1 - fat) - _FAR_COST * far - _FAT_COST * fat - rise
    # Where the images end, the brain may go on.
    return np.where(rays.inside, fall.clip(min=0), np.float32(_STIFFNESS)), gains


def _vault(surface: Array) -> Array:
    """Fill the dents of a surface under the vault; it is 0 toward the base."""
    hull = convex_hull(np.minimum(surface, smoothed_surface(surface, _HULL_BLUR_RAYS)))
    is_vault = ~_toward_base()
    dents = smoothed_surface((hull - surface).clip(min=0) * is_vault, _HULL_BLUR_RAYS)
    vault: Array = (hull + _BULGE * dents) * is_vault
    return vault


def _toward_base() -> Array:
    toward: Array = np.tensordot(_BASE_AXIS, directions(), 1) > _BASE_COSINE
    return toward


def _ramp(values: Array, low: float, high: float) -> Array:
    ramp: Array = ((values - low) / (high - low)).clip(0, 1)
    return ramp
