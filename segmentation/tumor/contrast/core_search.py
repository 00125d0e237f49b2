"""From a normalized scan to its tumor cores and their tissues."""

import logging
from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.boxes import EMPTY_BOX, box_shape, box_union, relative_box
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.progress import Progress
from gliomap.core.tissues import Tissue
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.classifier import sigmoid
from gliomap.segmentation.tumor.contrast import doubts
from gliomap.segmentation.tumor.contrast.bright_voxels import VOXEL_DECISION, BrightVoxels
from gliomap.segmentation.tumor.contrast.enhancing_lesions import (
    LESION_DECISION,
    EnhancingCandidates,
)
from gliomap.segmentation.tumor.contrast.enhancing_outline import outline_enhancement
from gliomap.segmentation.tumor.contrast.ring_content import fill_ring
from gliomap.segmentation.tumor.contrast.solid_core import SOLID_DECISION, solid_properties
from gliomap.segmentation.tumor.contrast.tumor_site import TumorSite, tumor_sites
from gliomap.segmentation.tumor.contrast.uptake import Uptake
from gliomap.segmentation.tumor.decision import Properties
from gliomap.segmentation.tumor.enclosure import enclosure

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TumorCore:
    """The cores of all tumors in a scan.

    Attributes
    ----------
    mask
        The core on the working grid.
    box, tissues
        A box of that grid, and in its fine box the necrosis, non-enhancing and enhancing tumor.
    evidence
        How fully each working voxel enhances times its chance of being tumor, from 0 to 1.
    reasons
        Why a person should check the core or the enhancing tumor.
    notes
        What could not be told.
    """

    mask: Array
    box: Box
    tissues: Array
    evidence: Array
    reasons: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class EnhancingCore:
    """The part of one tumor's core that its enhancement shows.

    Attributes
    ----------
    tissues
        The enhancing tumor and necrosis, in the site's fine box.
    mask, enhancing
        Both of them, and the first alone, in the site's box.
    rest, properties
        The mask of abnormal FLAIR outside them, and its `solid_properties`; none if it is empty.
    """

    tissues: Array
    mask: Array
    enhancing: Array
    rest: Array
    properties: Properties

    @classmethod
    def of(
        cls, scan: NormalizedScan, uptake: Uptake, evidence: Array, site: TumorSite, fill: bool
    ) -> "EnhancingCore":
        """Outline a site's enhancement and, with `fill`, what it surrounds."""
        box, grid = site.box, scan.grid
        tissues = np.zeros(box_shape(grid.fine_box(box)), np.uint8)
        share = wall = surrounded = np.zeros(box_shape(box), np.float32)
        if site.lesions.any():
            core = enhancing = outline_enhancement(scan, uptake, evidence, site)
            # A wall that fills half of a voxel stops a ray.
            wall = (2 * grid.coarsen(enhancing, box)).clip(max=1)
            surrounded = enclosure(wall)
            if fill:
                core = fill_ring(scan, site, enhancing, wall, surrounded)
            tissues[core] = Tissue.NECROSIS
            tissues[core & enhancing] = Tissue.ENHANCING
            share = grid.coarsen(core, box)
        rest = site.abnormal & (share <= 0.5)
        surrounded = surrounded * ~(rest & (wall > 0.5))  # a vessel that was cut off stays out
        taken_up = wall * uptake.excess[box].clip(min=0)
        properties = solid_properties(scan, site, rest, taken_up, surrounded) if rest.any() else {}
        return cls(tissues, share > 0.5, (share > 0.5) & (wall == 1), rest, properties)


def find_core(
    scan: NormalizedScan,
    mirror: Array,
    abnormality: Array | None,
    progress: Progress,
    *,
    fill_rings: bool = True,
    solid: bool = True,
) -> TumorCore:
    """Find the enhancing tumor and the core in a scan that has T1c.

    `mirror` is that of `find_mirror`.
    `abnormality` is each working voxel's chance of being abnormal in FLAIR, or None without FLAIR.
    An ablation can leave out the content of rings, and the core that does not enhance.
    """
    grid, uptake = scan.grid, Uptake.of(scan)
    abnormal = None if abnormality is None else (abnormality > 0.5) & scan.brain
    candidates = EnhancingCandidates.of(
        BrightVoxels.of(scan, uptake, abnormal, mirror), VOXEL_DECISION
    )
    chances = sigmoid(LESION_DECISION.log_odds(candidates.properties))
    lesions = candidates.mask(chances > 0.5)
    logger.info("Accepted %d of %d enhancing candidates", np.sum(chances > 0.5), len(chances))

    sites = list(tumor_sites(lesions, np.zeros_like(lesions) if abnormal is None else abnormal))
    box = box_union([site.box for site in sites] or [EMPTY_BOX])
    tissues = np.zeros(box_shape(grid.fine_box(box)), np.uint8)
    enhancing, enclosed = np.zeros_like(lesions), np.zeros_like(lesions)
    estimated = np.zeros(lesions.shape, np.float32)
    for site in sites:
        progress.check()
        part = EnhancingCore.of(scan, uptake, candidates.evidence, site, fill_rings)
        window = tissues[relative_box(grid.fine_box(site.box), grid.fine_box(box))]
        np.copyto(window, part.tissues, where=part.tissues > 0)
        enclosed[site.box] |= part.mask
        enhancing[site.box] |= part.enhancing
        if solid and part.properties:
            chance = sigmoid(SOLID_DECISION.log_odds(part.properties)) * site.abnormal
            estimated[site.box] += chance * part.rest
            if chance[part.rest].max() > 0.5:
                free = (window == 0) & scan.fine_brain[grid.fine_box(site.box)]
                window[free & (grid.refine(chance, site.box) > 0.5)] = Tissue.NON_ENHANCING

    core = np.maximum(estimated, enclosed)
    spreads = uptake.excess[enhancing] / scan.spread[Modality.T1C]
    reasons = doubts.reasons_to_check(spreads, chances, candidates.ml, core[core > 0])
    notes = doubts.notes_on_core(
        abnormal is not None, int(enclosed.sum()), int(np.sum(estimated > 0.5)), len(sites)
    )
    return TumorCore(core > 0.5, box, tissues, candidates.evidence, tuple(reasons), tuple(notes))
