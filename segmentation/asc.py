"""The default method: approximate spectral clustering."""

from gliomap.core.case import Scan
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.cluster import asc
from gliomap.segmentation.clustering.options import Options
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor.pipeline import Clusterers, find_tumor


def clusterers(options: Options, clusters: int, seed: int, progress: Progress) -> Clusterers:
    """Build the spectral clustering of the brain."""
    return Clusterers(
        lambda points, weights: asc(
            points, clusters, options, weights=weights, seed=seed, progress=progress
        ),
    )


def run(
    scan: Scan,
    progress: Progress,
    *,
    similarity: str,
    quantizer: str,
    prototypes: int,
    clusters: int,
    seed: int,
) -> Segmentation:
    """Segment a prepared scan by approximate spectral clustering."""
    options = Options(similarity=similarity, quantizer=quantizer, prototypes=prototypes)
    return find_tumor(scan, clusterers(options, clusters, seed, progress), progress)
