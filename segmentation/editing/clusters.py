"""The clustering of a brain, for a segmentation that came without one, and as an image."""

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.working_grid import STEP_MM
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.result import BrainClustering

_MOST_CLUSTERS = np.iinfo(np.uint8).max


def cluster_brain(scan: Scan, progress: Progress | None = None) -> BrainClustering:
    """Cluster a scan's brain as the default method does.

    Parameters
    ----------
    scan
        The images.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    BrainClustering
        The clustering, for `cluster_map` or an `Assistant`.

    Raises
    ------
    InputError
        If the scan cannot be segmented.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation.editing.clusters import cluster_brain
    >>> found = cluster_brain(synthetic_case(spacing=4.0).scan)
    >>> len(found.clustering.labels) == int(found.brain.sum())
    True
    """
    from gliomap.segmentation.editing.assistance.assistant_features import default_clustering
    from gliomap.segmentation.preparation.intensity.normalization import normalize_scan
    from gliomap.segmentation.tumor.features import Features

    progress = progress or Progress()
    progress.stage("Preparing the images", 0.0)
    with single_threaded_blas():
        normalized = normalize_scan(scan, progress)
        return default_clustering(normalized, Features.of(normalized), progress)


def cluster_map(
    clustering: BrainClustering, geometry: Geometry, prototype_clusters: Array | None = None
) -> NDArray[np.uint8]:
    """Draw a clustering as an image on the scan's grid.

    Parameters
    ----------
    clustering
        The clustering of the brain.
    geometry
        The scan's grid.
    prototype_clusters
        A cluster for each prototype, to group them another way, as a cut of a dendrogram does.

    Returns
    -------
    numpy.ndarray
        Each voxel's cluster plus one, and 0 outside the brain.

    Raises
    ------
    InputError
        If the clustering is of another grid, or `prototype_clusters` does not fit it.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation.editing.clusters import cluster_brain, cluster_map
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> image = cluster_map(cluster_brain(scan), scan.geometry)
    >>> image.shape == scan.geometry.shape, int(image[0, 0, 0])  # the corner is no brain
    (True, 0)
    """
    grid, found = clustering.grid, clustering.clustering
    groups = found.prototype_clusters if prototype_clusters is None else prototype_clusters
    if not geometry.matches(grid.frame.geometry):
        raise InputError("This clustering is of a scan on another grid. Cluster this scan again.")
    if len(groups) != len(found.prototypes) or groups.min() < 0 or groups.max() >= _MOST_CLUSTERS:
        raise InputError(f"Give each prototype a cluster from 0 to {_MOST_CLUSTERS - 1}.")
    return _on_scan(clustering, (groups + 1).astype(np.uint8)[found.point_prototypes])


def membership_map(clustering: BrainClustering, cluster: int) -> NDArray[np.uint8]:
    """Draw each voxel's membership in one cluster, in percent, on the scan's grid."""
    shares = clustering.clustering.memberships()
    if cluster >= shares.shape[1]:
        raise InputError(f"The method found only {shares.shape[1]} clusters. Choose another.")
    return _on_scan(clustering, np.rint(100 * shares[:, cluster]).astype(np.uint8))


def _on_scan(clustering: BrainClustering, of_points: Array) -> NDArray[np.uint8]:
    grid, coarse = clustering.grid, np.zeros(clustering.brain.shape, np.uint8)
    coarse[clustering.brain] = of_points
    for axis, (length, step) in enumerate(zip(grid.fine_shape, grid.frame.spacing, strict=True)):
        coarse = coarse.take(((np.arange(length) + 0.5) * step / STEP_MM).astype(int), axis)
    image = grid.blank()
    grid.window(image, grid.full_box)[...] = coarse
    return image
