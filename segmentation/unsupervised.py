"""The steps of the default method, with another way of clustering in place of the spectral one."""

from functools import partial
from typing import Any

from gliomap.core.case import Scan
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.methods import cluster_points
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor.pipeline import Clusterers, find_tumor


def clusterers(method: str, progress: Progress, *, clusters: int, **settings: Value) -> Clusterers:
    """Build the clustering of the brain by the named method."""
    if method == "ensemble":
        settings["form"] = "plain"  # so that the runs which vote are those of `asc`
    return Clusterers(
        lambda points, weights: cluster_points(
            points, clusters, method, weights=weights, progress=progress, **settings
        ),
    )


def _run(method: str, scan: Scan, progress: Progress, **settings: Any) -> Segmentation:
    return find_tumor(scan, clusterers(method, progress, **settings), progress)


kmeans = partial(_run, "kmeans")
fcm = partial(_run, "fcm")
khm = partial(_run, "khm")
hierarchical = partial(_run, "hierarchical")
ensemble = partial(_run, "ensemble")
