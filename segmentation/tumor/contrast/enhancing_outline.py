"""The enhancing tumor on the scan's own voxels."""

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import components_touching
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.contrast.scales import CLOSE_MM, FLUID, WIDE_MM
from gliomap.segmentation.tumor.contrast.tumor_site import TumorSite
from gliomap.segmentation.tumor.contrast.uptake import Uptake, fine_uptake

_NOISE_BLUR_MM = 0.4  # hardly more than a voxel of 1 mm has by itself
_EDGE_SHARE = 0.25  # of a lesion's uptake; raters' edge is this plus a spread above nearby tissue
_AT_LESION = 0.06  # the local share of a lesion about 3 mm beyond it
_DEEP = 0.65  # the local share of abnormal FLAIR a voxel beneath its boundary
_FLOW_VOID_WEIGHT = 2.5  # uptake lost per unit by which FLAIR is below healthy tissue plus a spread


def outline_enhancement(
    scan: NormalizedScan, uptake: Uptake, evidence: Array, site: TumorSite
) -> Array:
    """Mask the enhancement of a site's lesions, in the site's fine box.

    The edge follows the uptake nearby, so a dim lesion or a shaded side has its own. Within
    abnormal FLAIR, the outline goes on along stretches too faint to have been found.
    """
    box, grid, spacing = site.box, scan.grid, scan.grid.frame.spacing
    bright = uptake.bright[box]
    # That its lesion was accepted raises a voxel's chance.
    own = np.sqrt(evidence[box] * bright) * site.lesions
    fine = blur(fine_uptake(scan, box), _NOISE_BLUR_MM, spacing)
    seeds = (fine > uptake.level) * grid.refine(own, box)

    weights = grid.coarsen(seeds, box)
    means = grid.coarsen(seeds * fine, box) / weights.clip(min=np.finfo(np.float32).eps)
    high = local_mean(means, weights, WIDE_MM, SPACING, uptake.level)
    around = site.abnormal | (blur(site.lesions, CLOSE_MM, SPACING) > _AT_LESION)
    coarse = (uptake.excess[box] + uptake.level).clip(min=FLUID)
    low = local_mean(coarse, around * (1 - bright) * scan.brain[box], WIDE_MM, SPACING, 0)
    fine -= grid.refine(low + scan.spread[Modality.T1C] + _EDGE_SHARE * high, box)

    zone = blur(own, CLOSE_MM, SPACING) - _AT_LESION
    if site.abnormal.any():
        zone = np.maximum(zone, blur(site.abnormal, CLOSE_MM, SPACING) - _DEEP)
        flair = blur(scan.fine(Modality.FLAIR, box), _NOISE_BLUR_MM, spacing)
        fine -= _FLOW_VOID_WEIGHT * (scan.spread[Modality.FLAIR] - flair).clip(min=0)
    enhances = (fine > 0) & (grid.refine(zone, box) > 0) & scan.fine_brain[grid.fine_box(box)]
    return components_touching(enhances, seeds > _AT_LESION)
