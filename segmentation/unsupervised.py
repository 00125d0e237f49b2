"""The steps of the default method, with another way of clustering in place of the spectral one."""

from functools import partial
from typing import Any

from gliomap.core.case import Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.clustering.methods import cluster_points
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor.pipeline import run_pipeline


def _run(
    method: str, scan: Scan, progress: Progress, *, clusters: int, **settings: Any
) -> Segmentation:
    if method == "ensemble":
        settings["form"] = "plain"  # so that the runs which vote are those of `asc`

    def cluster(points: Array, weights: Array) -> Clustering:
        return cluster_points(
            points, clusters, method, weights=weights, progress=progress, **settings
        )

    return run_pipeline(scan, cluster, progress).result


kmeans = partial(_run, "kmeans")
fcm = partial(_run, "fcm")
khm = partial(_run, "khm")
hierarchical = partial(_run, "hierarchical")
ensemble = partial(_run, "ensemble")
