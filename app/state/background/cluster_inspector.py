"""The clustering behind the shown segmentation, for the overlay and the plots."""

from functools import partial

from gliomap.app.state.case.cluster_labels import ClusterLabels
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.method_maps import clustering_of_run
from gliomap.app.state.jobs import Job, JobRunner, OnError
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Case
from gliomap.core.progress import Progress


class ClusterInspector:
    """Keeps the clusters up to date with the shown segmentation while anything shows them."""

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._runner, self._on_error = state, runner, on_error
        for signal in (
            state.segmentations.shown_changed,
            state.overlay.mode_changed,
            state.layout.show_method_changed,
            state.current.switched,
            state.timeline.open_key_changed,
        ):
            signal.connect(self._update)

    def cut(self, height: float) -> None:
        """Start cutting the dendrogram at another height."""
        state = self._state
        if state.clustering.clusters and state.current.opened:
            self._runner.cancel()
            work = partial(state.clustering.clusters.cut, height, state.current.opened.geometry)
            self._runner.start(work, partial(self._show, None), self._on_error)

    def _update(self) -> None:
        state, layer = self._state, self._state.segmentations.shown
        opened, clusters = state.current.opened, state.clustering.clusters
        if clusters and (layer is None or layer.clustering is clusters.clustering):
            return
        self._runner.cancel()
        state.clustering.set_clusters(None)
        wanted = state.layout.show_method or state.overlay.mode is Overlay.CLUSTERS
        if wanted and opened and opened.case.scan.images:
            work = partial(_inspect, state.timeline.open_exam.working_case(), layer)
            self._runner.start(work, partial(self._show, layer), self._on_error)

    def _show(self, layer: Layer | None, clusters: ClusterLabels) -> None:
        if layer:
            layer.clustering = clusters.clustering
        self._state.clustering.set_clusters(clusters)


def _inspect(prepared: Job[Case], layer: Layer | None, progress: Progress) -> ClusterLabels:
    from gliomap.segmentation.clustering.inspection import inspect_clustering
    from gliomap.segmentation.editing.clusters import cluster_brain, cluster_map

    case = prepared(progress)
    clustering = layer and (layer.clustering or clustering_of_run(case, layer, progress))
    clustering = clustering or cluster_brain(case.scan, progress)
    inspection = inspect_clustering(clustering.clustering, progress=progress)
    voxels = cluster_map(clustering, case.scan.geometry)
    return ClusterLabels(clustering, inspection, inspection.clusters, voxels)
