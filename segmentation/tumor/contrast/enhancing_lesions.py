"""Enhancing lesions on the working grid, each judged by itself."""

from dataclasses import dataclass

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components, scatter
from gliomap.segmentation.imaging.working_grid import SPACING, VOXEL_ML
from gliomap.segmentation.tumor.classifier import sigmoid
from gliomap.segmentation.tumor.contrast.bright_voxels import BrightVoxels
from gliomap.segmentation.tumor.contrast.scales import WIDE_MM
from gliomap.segmentation.tumor.decision import Decision, Properties

_JOIN_MM = 1.5  # a blur that bridges the gaps of a patchy ring
_LEAST_EVIDENCE = 0.15  # after that blur; a lesion of a few voxels reaches it
_SUPPORT_LOG_ODDS = 3.0  # about what abnormal FLAIR adds to a voxel's, where there is FLAIR
_FULL_SUPPORT = 0.04  # the local share of sure enhancement about 8 mm from a ring

# Fitted by benchmarks/fitting/enhancing_lesions.py.
LESION_DECISION = Decision(
    -3.74,
    {
        "voxels' log odds": 0.9,
        "volume": 1.49,
        "elongation": -1.62,
        "surface": -40.56,
        "mass": -3.65,
        "blob": 25.03,
    },
)


@dataclass(frozen=True)
class EnhancingCandidates:
    """Connected pieces of enhancement that may be tumor.

    Attributes
    ----------
    evidence
        On the working grid, how fully a voxel enhances times its chance of being tumor.
    numbered
        On that grid, the number of a voxel's candidate, from 1; 0 outside all candidates.
    ml
        Each candidate's evidence in milliliters, in the order of their numbers.
    properties
        What `LESION_DECISION` weighs, in the same order.
    """

    evidence: Array
    numbered: Array
    ml: Array
    properties: Properties

    @classmethod
    def of(cls, voxels: BrightVoxels, decision: Decision) -> "EnhancingCandidates":
        """Weigh each bright voxel by a decision, and group and describe the likely ones."""
        log_odds = decision.log_odds(voxels.properties)
        weights = sigmoid(log_odds) * voxels.weights
        if not voxels.has_flair:
            # With no edema to show where the tumor is, the sure part of a ring speaks for the rest.
            sure = scatter(sigmoid(log_odds - _SUPPORT_LOG_ODDS) * voxels.weights, voxels.mask)
            support = (blur(sure, WIDE_MM, SPACING)[voxels.mask] / _FULL_SUPPORT).clip(max=1)
            weights = sigmoid(log_odds + _SUPPORT_LOG_ODDS * support) * voxels.weights
        evidence = scatter(weights.astype(np.float32), voxels.mask)
        numbered = components(blur(evidence, _JOIN_MM, SPACING) > _LEAST_EVIDENCE)
        members, count = numbered[voxels.mask], numbered.max() + 1
        size = np.bincount(members, weights, count)[1:].clip(min=_LEAST_EVIDENCE)

        def mean(values: Array) -> Array:
            means: Array = np.bincount(members, weights * values, count)[1:] / size
            return means

        offsets = [at - np.append(0, mean(at))[members] for at in np.nonzero(voxels.mask)]
        covariance = np.array([[mean(a * b) for a in offsets] for b in offsets]).T
        variances = np.linalg.eigvalsh(covariance) + 1 / 12  # a voxel's own
        properties = {name: mean(values) for name, values in voxels.properties.items()}
        properties["voxels' log odds"] = mean(log_odds)
        properties["volume"] = np.log(size * VOXEL_ML)
        properties["elongation"] = np.log(variances[:, 2] / variances[:, 0])
        return cls(evidence, numbered, size * VOXEL_ML, properties)

    def mask(self, chosen: Array) -> Array:
        """Mask the candidates for which `chosen` is true."""
        voxels: Array = np.append(False, chosen)[self.numbered]
        return voxels
