"""Detection: the tissue that looks like whatever is thick and bright on one side only."""

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.imaging.working_grid import STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.classifier import sigmoid
from gliomap.segmentation.tumor.decision import Decision, Properties
from gliomap.segmentation.tumor.features import Features

LEAST_SHARE = np.float32(0.003)  # added before a logarithm: a smaller share says no more
_SUSPICIOUS_SPREADS = 1.1  # of asymmetry; healthy brains seldom reach it
_SOFTNESS_SPREADS = 1 / 3  # about the asymmetry's scatter in healthy tissue
_BENEATH_DURA = 0.8  # of `interior`: 2.5 mm deep, past the meninges and any fat left in the mask

# Fitted by benchmarks/fitting/whole_tumor.py.
DETECTION = Decision(-2.61, {"likeness": 1.95, "interior": 2.79, "water asymmetry": 0.7})


def suspicion(scan: NormalizedScan, features: Features) -> Array:
    """Grade each voxel from 0 to 1 by its asymmetry."""
    graded = sigmoid((features.asymmetry - _SUSPICIOUS_SPREADS) / _SOFTNESS_SPREADS)
    beneath: Array = graded * (scan.brain & (scan.interior > _BENEATH_DURA))
    return beneath


def detection_properties(
    scan: NormalizedScan, features: Features, clustering: Clustering | None
) -> Properties:
    """Describe each voxel for `DETECTION`.

    Its likeness is the suspicious share of all tissue that looks like it. Tumor is suspicious
    wherever it occurs, even where it is thin or crosses the midline. Cortex that is brighter on
    one side looks like cortex elsewhere. Without a clustering, each voxel stands alone.
    """
    shares = suspicion(scan, features)[scan.brain]
    if clustering:
        shares = pool(clustering, shares)[clustering.point_prototypes]
    likeness = scatter(np.log(shares + LEAST_SHARE), scan.brain)
    return {
        "likeness": features.neighborhoods.mean(likeness, STEP_MM / 2),
        "interior": scan.interior,
        "water asymmetry": features.water_asymmetry,
    }


def pool(clustering: Clustering, values: Array) -> Array:
    """Average the points' values, for each prototype, over its cluster and over similar prototypes.

    The two means count equally. The second varies smoothly, so it depends little on where the
    borders of the clusters fall.
    """
    clusters, sizes = clustering.prototype_clusters, clustering.sizes
    sums = np.bincount(clustering.point_prototypes, values, len(sizes))
    kernels = [clusters[:, None] == clusters]
    if clustering.similarity is not None:
        kernels.append(
            clustering.similarity / (clustering.similarity.max() or 1) + np.eye(len(sizes))
        )
    means = np.array([kernel @ sums / (kernel @ sizes) for kernel in kernels], np.float32)
    pooled: Array = means.mean(axis=0)
    return pooled
