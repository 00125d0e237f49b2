"""The soft maps behind a segmentation: the forest's tissues, and memberships in clusters."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gliomap import segmentation
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.jobs import Job
from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.exam_series import Series
from gliomap.core.geometry.volume import Volume
from gliomap.core.progress import Progress
from gliomap.core.tissues import Tissue
from gliomap.segmentation.registry import known_methods

if TYPE_CHECKING:
    from gliomap.segmentation.result import BrainClustering

CHANCE, MEMBERSHIP = "Chance of", "Membership in cluster"
_SOFT_METHODS = ("fcm", "khm")


def map_names(layer: Layer | None) -> dict[str, Tissue | int]:
    """Name a layer's maps, each with its tissue or its cluster from 0."""
    if layer is None:
        return {}
    names: dict[str, Tissue | int] = {
        f"{CHANCE} {layer.title_of(tissue).lower()}": tissue for tissue in layer.probabilities
    }
    count = 0
    if layer.clustering and layer.clustering.clustering.soft:
        count = len(layer.clustering.clustering.prototypes)
    elif not layer.clustering and (run := layer.run) and run[0] in _SOFT_METHODS:
        count = int(run[1].get("clusters", 0))
    return names | {f"{MEMBERSHIP} {cluster + 1}": cluster for cluster in range(count)}


def is_map_name(name: str) -> bool:
    """Tell whether a name is that of a method's map, be there one or not."""
    return name.startswith((CHANCE, MEMBERSHIP))


def map_job(exam: ExamWork, name: str) -> Job[tuple[Series, BrainClustering | None]]:
    """Make a job that gives a map of the shown layer, and the clustering that it took."""
    assert exam.shown is not None
    return partial(_make_map, exam.working_case(), exam.shown, name, map_names(exam.shown)[name])


def _make_map(
    case: Job[Case], layer: Layer, name: str, which: Tissue | int, progress: Progress
) -> tuple[Series, BrainClustering | None]:
    from gliomap.segmentation.editing.clusters import membership_map

    grid, clustering = layer.labels.geometry, layer.clustering
    if isinstance(which, Tissue):
        percent = layer.probabilities[which]
    else:
        clustering = clustering or clustering_of_run(case(progress), layer, progress)
        if clustering is None:
            raise InputError("The method's settings are not known. Segment again.")
        percent = membership_map(clustering, which)
    note = f"{name} is the method's own. Corrections do not change it."
    return Series(name, Volume(percent, grid), "%", notes=(note,)), clustering


def clustering_of_run(case: Case, layer: Layer, progress: Progress) -> BrainClustering | None:
    """Get a run's clustering back from its settings, which are all that a workspace keeps."""
    if layer.run is None:
        return None
    method, settings = layer.run
    if not known_methods()[method].gives_clustering:  # looking at a workspace starts no program
        return None
    return segmentation.segment(case, method, progress=progress, **settings).clustering
