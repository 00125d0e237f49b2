"""From the features and their clustering to each voxel's chance of being in the whole tumor."""

import logging
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.imaging.masks import near
from gliomap.segmentation.imaging.working_grid import VOXEL_ML
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.classifier import expected_dice, sigmoid
from gliomap.segmentation.tumor.features import THICK_MM, Features
from gliomap.segmentation.tumor.stages import Stage
from gliomap.segmentation.tumor.whole.detection import DETECTION, detection_properties
from gliomap.segmentation.tumor.whole.extent import EXTENT, extent_properties
from gliomap.segmentation.tumor.whole.lesions import LESION, Candidates

logger = logging.getLogger(__name__)

LEFT_OUT = "a weaker bright region was left out; the confidence map shows it"

_SURE = 0.8  # the outlined lesions' mean chance; one good result in twenty has less
_LEAST_EXPECTED_DICE = 0.82  # results on real exams that expect less mostly score under 0.7
_ODDS_GIVEN_TUMOR = 2  # a doubtful lesion's odds rise by this where enhancing tumor was found
_NOTABLE_ML = 1.0  # a smaller lesion is not worth a doubt


@dataclass(frozen=True, eq=False)
class WholeTumor:
    """The tumor as FLAIR shows it, on the working grid.

    Attributes
    ----------
    detected
        Each voxel's chance by the detection alone.
    candidates, lesion_chances
        The pieces that may be tumor, and each one's chance of being so.
    """

    detected: Array
    candidates: Candidates
    lesion_chances: Array

    @cached_property
    def chance(self) -> Array:
        """Each voxel's chance of being tumor."""
        return self.candidates.weighed(self.lesion_chances)

    def confirmed_by(self, enhancing: Array) -> "WholeTumor":
        """Accept the pieces that reach into enhancing tumor, and doubt the others less."""
        chances = self.lesion_chances
        if enhancing.any():
            raised = _ODDS_GIVEN_TUMOR * chances
            chances = np.maximum(
                raised / (raised + 1 - chances), self.candidates.holding(enhancing)
            )
        return replace(self, lesion_chances=chances)

    def reasons_to_check(self) -> Iterator[str]:
        """Yield the reasons to check an outline that is doubtful, vague or perhaps incomplete."""
        tumor, accepted = self.chance > 0.5, self.lesion_chances > 0.5
        sizes = self.candidates.sizes
        if accepted.any():
            if np.average(self.lesion_chances, weights=sizes * accepted) < _SURE:
                yield OutlineDoubt.MAY_BE_NO_TUMOR.value
            if expected_dice(self.chance, tumor) < _LEAST_EXPECTED_DICE:
                yield OutlineDoubt.VAGUE.value
        doubtful = sizes[~accepted & (self.lesion_chances > 1 - _SURE)].sum()
        # Beside a large tumor, a small lesion is detected but may hardly become a candidate.
        detected = np.count_nonzero((self.detected > _SURE) & ~near(tumor, THICK_MM))
        if max(doubtful, detected) * VOXEL_ML > _NOTABLE_ML:
            yield LEFT_OUT


def find_whole_tumor(
    scan: NormalizedScan,
    features: Features,
    clustering: Clustering,
    progress: Progress,
    without: Set[Stage] = frozenset(),
) -> WholeTumor:
    """Detect tumor tissue, learn its extent from this scan, and judge each piece."""
    pooled_by = None if Stage.POOLING in without else clustering
    described = detection_properties(scan, features, pooled_by)
    chance = detected = sigmoid(DETECTION.log_odds(described)) * scan.brain
    progress.check()
    if Stage.EXTENT not in without:
        chance = sigmoid(EXTENT.log_odds(extent_properties(scan, features, detected))) * scan.brain
    progress.check()
    candidates = Candidates.of(chance)
    chances = sigmoid(LESION.log_odds(candidates.properties(scan, features)))
    if Stage.LESION_DECISION in without:
        chances[:] = 1
    logger.info("Accepted %d of %d lesion candidates", np.sum(chances > 0.5), len(chances))
    return WholeTumor(detected, candidates, chances)
