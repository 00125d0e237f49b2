"""Drawing labeled voxels from a case, for each forest of the cascade."""

from collections.abc import Callable, Collection

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import values_present
from gliomap.core.label_map import LabelMap
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.forest.cascade import Shares, remaining_share, trainable_tissues
from gliomap.segmentation.forest.fine_features import FineFeatures
from gliomap.segmentation.forest.fitting import VoxelSample
from gliomap.segmentation.forest.rough_features import RoughFeatures

CaseSamples = dict[Tissue, VoxelSample]

_FLOAT16_LIMIT = 6e4  # samples are kept in half precision


class CaseSampler:
    """Draws training voxels from a case's features and its reference, on the scan's grid."""

    def __init__(self, rough_features: RoughFeatures, reference: LabelMap) -> None:
        self.rough_features = rough_features
        grid = rough_features.scan.grid
        self._tissues = np.ascontiguousarray(grid.window(reference.tissues, grid.full_box))
        self._present = [Tissue(value) for value in values_present(self._tissues) if value]
        ignored = reference.ignored
        self._ignored = None if ignored is None else grid.window(ignored, grid.full_box)
        # A T1c that is missing, partial or without contrast agent teaches nothing of the core.
        regions = reference.regions if rough_features.asc_output.core else {Region.WHOLE}
        self._trainable = trainable_tissues(self._present, regions)

    def rough_samples(self, table: Array, voxels: int, rng: np.random.Generator) -> CaseSamples:
        """Draw `voxels` voxels for each rough forest, from the rough features' `table`."""
        rough_features, grid = self.rough_features, self.rough_features.scan.grid
        brain = rough_features.brain
        truth = self._truth(self._tissues, lambda m: grid.coarsen(m, grid.full_box)[brain])
        # Most of a brain is plainly healthy. Draw mainly from around the tumor and its look-alikes.
        lesion = np.maximum(
            grid.coarsen(self._tissues != 0, grid.full_box), rough_features.asc_tumor
        )
        bright = (rough_features["thick FLAIR"] > 1.2) | rough_features.enhancing
        pools = ((0.6, rough_features.mean(lesion, 4) > 0.03), (0.25, bright), (0.15, brain))
        interest = sum(part * pool[brain] / max(pool[brain].sum(), 1) for part, pool in pools)
        may_draw = (
            1 if self._ignored is None else grid.coarsen(self._ignored, grid.full_box)[brain] == 0
        )
        return self._draw(table, self._trainable, truth, interest, may_draw, voxels, rng)

    def fine_samples(
        self,
        fine_features: FineFeatures,
        table: Array,
        wanted: Collection[Tissue],
        voxels: int,
        rng: np.random.Generator,
    ) -> CaseSamples:
        """Draw from the fine features' `table`, for the `wanted` forests that it can train."""
        box = self.rough_features.scan.grid.fine_box(fine_features.box)
        trainable = [tissue for tissue in self._trainable if tissue in wanted]
        truth = self._truth(self._tissues[box], fine_features.from_scan)
        may_draw = 1 if self._ignored is None else fine_features.from_scan(self._ignored[box]) == 0
        return self._draw(table, trainable, truth, 1, may_draw, voxels, rng)

    def _truth(self, tissues: Array, resample: Callable[[Array], Array]) -> Shares:
        return {t: resample(tissues == t.value) for t in (Tissue.BACKGROUND, *self._present)}

    def _draw(
        self,
        table: Array,
        wanted: Collection[Tissue],
        truth: Shares,
        interest: Array | float,
        may_draw: Array | int,
        voxels: int,
        rng: np.random.Generator,
    ) -> CaseSamples:
        samples = {}
        for tissue in wanted:
            left = remaining_share(tissue, truth)
            weights = (left * (interest if tissue is Tissue.BACKGROUND else 1)).astype(np.float64)
            weights *= may_draw  # no voxel that the reference ignores, even in part
            if weights.any():
                drawn = rng.choice(len(left), voxels, p=weights / weights.sum())
                taken = truth[tissue][drawn] if tissue in truth else np.zeros(voxels, np.float32)
                features = (
                    table[:, drawn].T.clip(-_FLOAT16_LIMIT, _FLOAT16_LIMIT).astype(np.float16)
                )
                samples[tissue] = VoxelSample(features, (taken / left[drawn]).clip(0, 1))
        return samples
