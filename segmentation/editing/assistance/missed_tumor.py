"""The outline and the tissues of a tumor that a person points at."""

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.progress import Progress
from gliomap.segmentation.editing.assistance.assistant_features import AssistantFeatures
from gliomap.segmentation.editing.assistance.distance_maps import distance_mm
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components_touching, fill_holes, scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM, VOXEL_ML
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.contrast.core_search import EnhancingCore, TumorCore, find_core
from gliomap.segmentation.tumor.contrast.tumor_site import tumor_sites
from gliomap.segmentation.tumor.contrast.uptake import Uptake
from gliomap.segmentation.tumor.tissue_maps import TissueMaps
from gliomap.segmentation.tumor.whole.whole_tumor import find_whole_tumor

_CLICK_TOLERANCE_MM = 3  # about how far a click may miss the lesion
_SMALL_ML = 6  # the method sees only a part of a smaller lesion, so its brightness outlines it too
_LEAST_LESION_CHANCE = 0.05  # sheets of healthy cortex mostly have less, and missed tumors more
_REACH_MM = 16  # of a patch from the target: a small lesion's width, and no flood of the cortex
_LEAST_PROMINENCE_SPREADS = 2.0  # over the tissue within reach; healthy cortex seldom has it
_FAINTEST_SPREADS = 1.0  # the lowest threshold of a bright patch
_THICK = 0.6  # the local share of bright voxels that makes a patch thick, ...
_THINNEST = 0.3  # ... which is lowered as far as this for a small lesion, ...
_SHARE_OF_THICKEST = 0.8  # ... to this fraction of the highest share pointed at


def outline_tumor(case_features: AssistantFeatures, target: Array) -> tuple[Box, Array] | None:
    """Outline the tumor at the mask `target` by the default method's steps.

    The target overrules the method, unless that is all but sure of no lesion. The result is a box
    and labels that fill its `fine_box`, or None if nothing there stands out.
    """
    scan = case_features.scan
    target = blur(target, _CLICK_TOLERANCE_MM / 2, SPACING) > 0.01
    maps, chance, tumor = TissueMaps(scan), None, np.zeros_like(target)
    if Modality.FLAIR in scan.channels:
        chance = _whole_tumor(case_features, target)
        tumor |= chance > 0.5
        maps.add_edema(chance)
    if Modality.T1C in scan.channels:
        core = find_core(scan, case_features.features.neighborhoods.mirror, chance, Progress())
        if not ((tumor | core.mask) & target).any():
            core = _nodule(scan, target) or core
        tumor |= core.mask
        maps.add_core(core)
    # The core is that of every tumor in the scan.
    pointed_at = components_touching(_widened(tumor), target & tumor)
    if not pointed_at.any():
        return None
    box = box_around(pointed_at, 1)
    return box, scan.grid.window(maps.tissues, box) * (scan.grid.refine(pointed_at[box], box) > 0.5)


def _whole_tumor(case_features: AssistantFeatures, target: Array) -> Array:
    """Compute each voxel's chance of being in the abnormal FLAIR at the target."""
    scan, features = case_features.scan, case_features.features
    found = find_whole_tumor(scan, features, case_features.clustering.clustering, Progress())
    plausible = found.lesion_chances > _LEAST_LESION_CHANCE
    chance = found.candidates.weighed((found.candidates.holding(target) & plausible) * 1.0)
    if np.count_nonzero(chance > 0.5) * VOXEL_ML < _SMALL_ML:
        flair = scatter(features.smoothed[Modality.FLAIR], scan.brain)
        peak, reach = flair[target].max(), _within_reach(target) & (scan.brain | target)
        if peak - np.median(flair[reach]) > _LEAST_PROMINENCE_SPREADS:
            # A blurred edge lies at half its height.
            patch = _thick_patch(reach & (flair > max(peak / 2, _FAINTEST_SPREADS)), target)
            chance = np.maximum(chance, blur(patch, STEP_MM / 2, SPACING))
    return chance


def _nodule(scan: NormalizedScan, target: Array) -> TumorCore | None:
    """Outline the enhancement at the target, which the method took for no tumor."""
    uptake = Uptake.of(scan)
    nodule = _thick_patch((uptake.bright > 0.5) & _within_reach(target), target)
    if not nodule.any():
        return None
    site, evidence = next(tumor_sites(nodule, np.zeros_like(nodule))), uptake.bright * nodule
    outlined = EnhancingCore.of(scan, uptake, evidence, site, fill=True)
    return TumorCore(nodule, site.box, outlined.tissues, evidence, reasons=(), notes=())


def _thick_patch(bright: Array, target: Array) -> Array:
    """Mask the thick part of `bright` at the target, without cortex and vessels that lead away."""
    density = blur(bright, STEP_MM, SPACING)
    # A small lesion is nowhere as thick as a large one must be to stay out of the cortex.
    thick = min(_THICK, _SHARE_OF_THICKEST * density[target].max())
    bulk = components_touching(fill_holes(density > max(thick, _THINNEST)), target)
    patch: Array = bulk | bright & _widened(bulk)
    return patch


def _within_reach(target: Array) -> Array:
    within: Array = distance_mm(target, 2 * _REACH_MM) <= _REACH_MM
    return within


def _widened(mask: Array) -> Array:
    """Dilate a mask by one or two voxels, however small it is."""
    wide: Array = blur(mask, STEP_MM, SPACING) > 0.02
    return wide
