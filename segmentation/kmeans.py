"""The same steps as the default method, with k-means in place of spectral clustering."""

from gliomap.core.case import Scan
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.cluster import kmeans
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor.pipeline import TUMOR_CLUSTERS, Clusterers, find_tumor


def run(scan: Scan, progress: Progress, *, clusters: int, seed: int) -> Segmentation:
    clusterers = Clusterers(
        lambda points, weights: kmeans(
            points, clusters, weights=weights, seed=seed, progress=progress
        ),
        lambda points: kmeans(points, TUMOR_CLUSTERS, seed=seed, progress=progress),
    )
    return find_tumor(scan, clusterers, progress)
