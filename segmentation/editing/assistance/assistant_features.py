"""The features of a scan, computed once for all of its corrections."""

import logging
from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.asc import default_clusterer
from gliomap.segmentation.clustering.options import Options
from gliomap.segmentation.clustering.spectral.similarity import similarity_matrix
from gliomap.segmentation.imaging.detail_grid import DETAIL_SPACING, DetailGrid
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan, normalize_scan
from gliomap.segmentation.result import BrainClustering
from gliomap.segmentation.tumor.features import Features, compress

logger = logging.getLogger(__name__)

_NOISE_BLUR_MM = 0.6  # sigma of the smoothing of the 1 mm channels
_PROTOTYPE_NEIGHBORS = 5  # neighbors of a prototype in the similarity's graph
_LEAST_PROTOTYPES = 80  # the few centers of k-means and the like cannot tell faint tumor apart
_PRIOR_SHARE = 3e-4  # about a tenth of an even share, so that a rare prototype proves little


@dataclass(frozen=True, eq=False)
class AssistantFeatures:
    """What the assistant knows of a scan.

    Attributes
    ----------
    scan, features, clustering
        The first steps of the default method.
    coarse, detail
        The channels stacked, FLAIR first, on the working grid and at 1 mm.
    detail_brain
        The brain mask at 1 mm.
    prototype_ids
        Each voxel's prototype, on the working grid.
    prototype_similarity
        Each row shares a prototype out among those close to it along the CONN graph.
    """

    scan: NormalizedScan
    features: Features
    clustering: BrainClustering
    coarse: Array
    detail: Array
    detail_brain: Array
    prototype_ids: Array
    prototype_similarity: Array

    @classmethod
    def of(
        cls, images: Scan, clustering: BrainClustering | None, progress: Progress
    ) -> "AssistantFeatures":
        """Compute the features, reusing `clustering` if it fits the scan and is fine enough."""
        progress.stage("Preparing the images", 0.0)
        scan = normalize_scan(images, progress)
        features = Features.of(scan)
        if (
            clustering is None
            or not matches_scan(clustering, scan)
            or len(clustering.clustering.prototypes) < _LEAST_PROTOTYPES
        ):
            logger.info("No clustering of this brain is at hand; making the default one")
            clustering = default_clustering(scan, features, progress)

        progress.stage("Preparing the corrections", 0.6)
        found, box = clustering.clustering, scan.grid.full_box
        detail_grid = DetailGrid(scan.grid, box)
        options = Options(neighbors=_PROTOTYPE_NEIGHBORS)
        prototype_similarity = similarity_matrix(found.prototypes, found.conn, options, progress)
        prototype_similarity += np.eye(len(prototype_similarity))
        detail = []
        for modality, spread in scan.spread.items():
            progress.check()
            channel = detail_grid.from_scan(scan.fine(modality, box))
            detail.append(compress(blur(channel, _NOISE_BLUR_MM, DETAIL_SPACING) / spread))
        return cls(
            scan,
            features,
            clustering,
            np.stack([compress(scan.in_spreads(m)) for m in scan.spread], dtype=np.float32),
            np.stack(detail),
            detail_grid.from_scan(scan.fine_brain) > 0.5,
            scatter(found.point_prototypes, scan.brain),
            prototype_similarity / prototype_similarity.sum(axis=1, keepdims=True),
        )

    def prototype_histogram(self, prototype_ids: Array, weights: Array) -> Array:
        """Count weighted voxels by prototype, as shares smoothed along the CONN graph."""
        counts = np.bincount(prototype_ids.ravel(), weights.ravel(), len(self.prototype_similarity))
        shares: Array = counts @ self.prototype_similarity / (counts.sum() or 1) + _PRIOR_SHARE
        return shares


def default_clustering(
    scan: NormalizedScan, features: Features, progress: Progress
) -> BrainClustering:
    """Cluster a brain as the default method does."""
    progress.stage("Clustering the brain", 0.3)
    found = default_clusterer(progress)(features.vectors(), features.prototype_density())
    return BrainClustering(scan.grid, scan.brain, found)


def matches_scan(clustering: BrainClustering, scan: NormalizedScan) -> bool:
    """Tell whether a clustering was made on this scan's grid, and with its present brain mask."""
    same_grid = clustering.grid.geometry.matches(scan.grid.geometry)
    return same_grid and np.array_equal(clustering.brain, scan.brain)
