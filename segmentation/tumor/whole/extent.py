"""The tumor's extent, from what sets the detected tissue apart from this brain's healthy tissue."""

from functools import partial

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM, VOXEL_ML
from gliomap.segmentation.parallel import together
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.classifier import (
    draw,
    fit_log_odds,
    quadratic_log_odds,
    quadratic_terms,
    sigmoid,
)
from gliomap.segmentation.tumor.decision import Decision, Properties
from gliomap.segmentation.tumor.features import (
    LINEAR_SPREADS,
    NOISE_BLUR_MM,
    THICK_MM,
    WIDE_MM,
    Features,
    compress,
)
from gliomap.segmentation.tumor.whole.detection import LEAST_SHARE

LEAST_CONTRAST = 0.1  # over healthy tissue; the FLAIR level of a fainter tumor is mostly noise
REACH_MM = 2 * THICK_MM  # edema spreads about this far past the detected tissue
_LEAST_PEAK = 0.1  # of the detected share; in a healthy brain the thickest speck must stay a speck
_BULK_SHARE = 0.4  # of the greatest thickness; thinner tissue is not learned from
_BULK_SOFTNESS = 0.08  # in the same unit
_MIDDLE_POWER = 4  # of the relative thickness: the rim, at one half, has next to no weight
_DARK_WEIGHT = 0.3  # of a dark example near the surface, a cyst; a deep one may be a ventricle
_CLEAR_OF_TUMOR = 0.1  # the local share of tumor from which tissue is no healthy example
_VENTRICLE_DEPTH = 0.15  # around a ventricle, less than this of a wide neighborhood is no brain
_SAMPLES = 1500  # voxels of tumor, a hundred for each term; thrice as many healthy ones
_HEALTHY_WEIGHT = 1.5  # of each healthy example: there is far more such tissue than tumor
_MOST_LOG_ODDS = 6.0  # so that one voxel's appearance cannot outweigh all its neighbors'

# Fitted by benchmarks/fitting/whole_tumor.py.
EXTENT = Decision(
    4.95,
    {
        "appearance": 0.73,
        "nearness": 1.43,
        "interior": 3.77,
        "tumor volume": -0.27,
        "tumor thickness": -3.35,
        "cyst": 3.48,
        "FLAIR level": 2.39,
        "glare": -0.69,
        "slice thickness": -0.51,
    },
)


def extent_properties(scan: NormalizedScan, features: Features, detected: Array) -> Properties:
    """Describe each voxel for `EXTENT`, given each voxel's chance by the detection."""
    around, flair = features.neighborhoods, scan.channels[Modality.FLAIR]
    thickness = around.mean(detected, THICK_MM) * scan.brain
    peak = thickness.max(initial=_LEAST_PEAK)
    relative = thickness / peak
    bulk = detected * sigmoid((relative - _BULK_SHARE) / _BULK_SOFTNESS)
    nearness = around.mean(bulk, REACH_MM)
    level = local_mean(flair.clip(0), bulk, THICK_MM, SPACING, np.average(flair, weights=bulk))
    brightness = (flair / level.clip(LEAST_CONTRAST)).clip(0, 1)
    shallow = ((1 - around.coverage(WIDE_MM)) / _VENTRICLE_DEPTH).clip(0, 1)
    # The tumor's examples come from its middle, and not from the blur at its rim.
    examples = (
        detected * relative**_MIDDLE_POWER * np.maximum(brightness, _DARK_WEIGHT * shallow**2)
    )
    appearance, cyst, glare = together(
        partial(_appearance, scan, features, examples, bulk, nearness),
        partial(_cyst, scan, features, nearness, shallow),
        partial(around.mean, features.brightness, STEP_MM),
    )
    return {
        "appearance": around.mean(appearance, NOISE_BLUR_MM),
        "nearness": np.log(nearness + LEAST_SHARE),
        "interior": scan.interior,
        # Detection sees less of a small or faint tumor than of a large, bright one.
        "tumor volume": np.log1p(bulk.sum() * np.float32(VOXEL_ML)),
        "tumor thickness": peak,
        "cyst": cyst,
        "FLAIR level": around.mean(brightness, STEP_MM / 2),
        # Partial volume brightens healthy tissue beside a bright tumor, and in thick slices.
        "glare": glare,
        "slice thickness": np.log(scan.grid.frame.spacing.max(initial=1), dtype=np.float32),
    }


def _cyst(scan: NormalizedScan, features: Features, nearness: Array, shallow: Array) -> Array:
    """Grade fluid that is no ventricle: on the tumor's side only, and not deep in the brain."""
    around = features.neighborhoods
    fluid = (-scan.in_spreads(Modality.FLAIR) - 1).clip(0, LINEAR_SPREADS)
    tumor_side = 1 - around.opposite(nearness) / (nearness + LEAST_SHARE)
    cyst: Array = around.one_sided(fluid, THICK_MM).clip(0) * tumor_side.clip(0) * shallow
    return cyst


def _appearance(
    scan: NormalizedScan, features: Features, tumor: Array, bulk: Array, nearness: Array
) -> Array:
    """Compute log odds of tumor from the sequences alone, by a classifier fitted to this scan.

    Its healthy examples come from around the tumor, and from the same place on the other side.
    """
    around, brain = features.neighborhoods, scan.brain
    clear = (1 - around.mean(bulk, THICK_MM) / _CLEAR_OF_TUMOR).clip(LEAST_SHARE)
    beside, opposite = np.sqrt(nearness), around.opposite(nearness)
    healthy = clear * sum(w / (w * clear)[brain].sum() for w in (beside, opposite + LEAST_SHARE**2))
    examples = [
        draw(weights[brain], n) for weights, n in ((tumor, _SAMPLES), (healthy, 3 * _SAMPLES))
    ]
    channels = (compress(scan.in_spreads(modality)) for modality in scan.channels)
    vectors = np.stack([blur(one, NOISE_BLUR_MM / 2, SPACING)[brain] for one in channels])
    vectors -= vectors[:, examples[0]].mean(axis=1, keepdims=True) / 2
    terms = quadratic_terms(vectors[:, np.concatenate(examples)])
    is_tumor = np.arange(terms.shape[1]) < _SAMPLES
    coefficients = fit_log_odds(terms, is_tumor, np.where(is_tumor, 1, _HEALTHY_WEIGHT))
    log_odds = quadratic_log_odds(coefficients, vectors)
    return scatter(log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS), brain)
