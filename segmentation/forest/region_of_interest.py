"""The tissue that the rough stage or `asc` takes for tumor, which the fine stage classifies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.label_map import in_region
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.forest.cascade import Shares, region_share
from gliomap.segmentation.forest.rough_features import RoughFeatures
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import component_sums, components, scatter
from gliomap.segmentation.imaging.working_grid import SPACING, VOXEL_ML

_THICK = 0.35  # the local tumor share from which voxels form a candidate
_LEAST_ML = 0.12  # the least evidence of a candidate
_LEAST_ML_ALONE = 3.0  # if `asc` found at most `_LEAST_ML`; cortex and bright spots reach less
_SHARE_OF_STRONGEST = 0.01  # the least evidence relative to the strongest candidate's
_REACH_MM = 3.5  # sigma of the blur that adds a margin, ...
_WITHIN_REACH = 0.04  # ... and the level at which it ends


@dataclass(frozen=True, eq=False)
class RegionOfInterest:
    """Where the fine stage looks, with both earlier results there.

    Attributes
    ----------
    rough_features
        The scan's rough features.
    box
        A box of the working grid, which the arrays fill.
    region
        The lesions and a margin.
    rank
        Each lesion's evidence over the strongest's.
    rough
        The rough stage's shares.
    asc_tissues, asc_confidence
        The result of `asc` on the scan's own voxels. Where it found nothing, the rough stage's
        stands in.
    """

    rough_features: RoughFeatures
    box: Box
    region: Array
    rank: Array
    rough: dict[Region | Tissue, Array]
    asc_tissues: Array
    asc_confidence: Array

    @classmethod
    def find(cls, rough_features: RoughFeatures, shares: Shares) -> "RegionOfInterest | None":
        """Find it from the rough stage's shares of the brain voxels; None if there is no lesion."""
        grid, result = rough_features.scan.grid, rough_features.asc_output.result
        parts: dict[Region | Tissue, Array] = {r: region_share(r, shares) for r in Region}
        parts[Tissue.CAVITY] = shares.get(Tissue.CAVITY, 0 * parts[Region.WHOLE])
        rough = {name: scatter(share, rough_features.brain) for name, share in parts.items()}

        lesion = rough[Region.WHOLE] + rough[Tissue.CAVITY]
        if Tissue.CAVITY not in shares and rough_features.asc_cavity.any():
            # Trees that never saw a cavity take it for necrosis.
            lesion *= 1 - grid.coarsen_volume(rough_features.asc_cavity)
        if rough_features.lacks_edema_sequence:
            # In an estimate, cortex and white-matter spots look like edema. Only `asc` allows for
            # that, so the trees merely redraw its lesions.
            lesion *= blur(rough_features.asc_tumor, _REACH_MM, SPACING) > _WITHIN_REACH
        lesion = np.maximum(lesion, rough_features.asc_tumor)
        pieces = components(rough_features.mean(lesion, 2) * rough_features.brain > _THICK)
        evidence = component_sums(pieces, lesion**2) * VOXEL_ML
        asc_found = rough_features.asc_tumor.sum() * VOXEL_ML > _LEAST_ML
        if evidence.max() <= (_LEAST_ML if asc_found else _LEAST_ML_ALONE):
            return None
        kept = evidence > max(_LEAST_ML, _SHARE_OF_STRONGEST * evidence.max())
        region = blur(kept[pieces], _REACH_MM, SPACING) > _WITHIN_REACH
        region |= kept[pieces]
        box = box_around(region, 2)
        ranks = (evidence / evidence.max()).astype(np.float32)[pieces[box]]
        rough = {name: share[box] for name, share in rough.items()}
        if asc_found:
            tissues, confidence = (
                np.ascontiguousarray(grid.window(volume, box))
                for volume in (result.labels.tissues, result.confidence)
            )
        else:
            tissues, confidence = _substitute_for_asc(rough_features, box, rough, kept[pieces[box]])
        rank = local_mean(ranks, pieces[box] > 0, 4, SPACING, 0)
        return cls(rough_features, box, region[box], rank, rough, tissues, confidence)

    @cached_property
    def asc(self) -> dict[Region, Array]:
        """Each region's share of each coarse voxel, by `asc`."""
        coarsen = self.rough_features.scan.grid.coarsen
        return {region: coarsen(in_region(self.asc_tissues, region), self.box) for region in Region}

    @cached_property
    def tumor(self) -> Array:
        """The mean of the tumor's shares by the rough stage and by `asc`."""
        tumor: Array = (self.rough[Region.WHOLE] + self.asc[Region.WHOLE]) / 2 * self.region
        return tumor

    @property
    def prototype_in_tumor(self) -> Array:
        """How much of the tissue of each voxel's prototype lies in or by the outline of `asc`."""
        clustering = self.rough_features.asc_output.result.clustering
        assert clustering is not None
        prototype_ids, brain = clustering.clustering.point_prototypes, self.rough_features.brain
        outline = np.zeros(brain.shape, np.float32)
        outline[self.box] = self.asc[Region.WHOLE]
        inside = np.bincount(prototype_ids, self.rough_features.mean(outline, 5)[brain])
        shares = (inside / np.bincount(prototype_ids).clip(min=1)).astype(np.float32)
        return scatter(shares[prototype_ids], brain)[self.box]


def _substitute_for_asc(
    rough_features: RoughFeatures, box: Box, rough: dict[Region | Tissue, Array], lesions: Array
) -> tuple[Array, Array]:
    """Make tissues and confidence as `asc` gives them, from the rough stage."""
    grid = rough_features.scan.grid
    whole = grid.refine(blur(lesions, 1.5, SPACING), box)
    core, enhancing = (
        grid.refine(rough[region] / rough[Region.WHOLE].clip(min=0.1), box) > 0.5
        for region in (Region.CORE, Region.ENHANCING)
    )
    kinds = np.select([enhancing, core], [Tissue.ENHANCING, Tissue.NECROSIS], Tissue.EDEMA)
    return (kinds * (whole > 0.5)).astype(np.uint8), 100 * whole
