"""The default method: approximate spectral clustering."""

from typing import Any

from gliomap.core.case import Scan
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.cluster import asc
from gliomap.segmentation.clustering.options import Options
from gliomap.segmentation.registry import METHODS
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor.pipeline import Clusterer, run_pipeline


def clusterer(progress: Progress, *, clusters: int, seed: int, **options: Any) -> Clusterer:
    """Build the spectral clustering of a brain, with these `Options`."""
    return lambda points, weights: asc(
        points, clusters, Options(**options), weights=weights, seed=seed, progress=progress
    )


def default_clusterer(progress: Progress) -> Clusterer:
    """Build the clustering of `asc` with its default settings."""
    settings: dict[str, Any] = dict(METHODS["asc"].settings({}))
    return clusterer(progress, **settings)


def run(scan: Scan, progress: Progress, **settings: Any) -> Segmentation:
    """Segment a prepared scan by approximate spectral clustering."""
    return run_pipeline(scan, clusterer(progress, **settings), progress).result
