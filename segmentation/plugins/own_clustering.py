"""The steps of the default method around another author's clustering."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.cluster import Clustering, quantize
from gliomap.segmentation.clustering.methods import SEED
from gliomap.segmentation.clustering.options import Options
from gliomap.segmentation.clustering.quantization.nearest import nearest
from gliomap.segmentation.clustering.spectral.graphs import conn_matrix
from gliomap.segmentation.parameters import Method, Parameter
from gliomap.segmentation.plugins.function_arguments import (
    RESERVED_KEYWORDS,
    arguments_of,
    parameters_of,
)
from gliomap.segmentation.result import Segmentation

_MAX_CLUSTERS = 255  # the overlay numbers them in a byte
# As in the built-in methods, whose naming of clusters is tuned to about as many.
_CLUSTERS = Parameter(
    "clusters", "Clusters", "tissue clusters in the brain", 32, limits=(2, _MAX_CLUSTERS)
)
_PROTOTYPES = Parameter(
    "prototypes", "Prototypes", "number of prototypes to cluster", 300, limits=(100, 2000)
)
_SAMPLE = Parameter("sample", "Sample", "voxels to fit on", 20_000, limits=(100, 10_000_000))
_COUNT_NAMES = ("clusters", "n_clusters", "n_components", "k")
_WEIGHT_NAMES = ("weights", "sample_weight")
# They change no result, and would only crowd the form.
_OF_NO_EFFECT = ("verbose", "verbose_interval", "n_jobs", "copy", "copy_x", "warm_start")


def clustering_method(given: Any, name: str) -> Method:
    """Describe a function that clusters points, or an estimator or its class, as a method."""
    clusterer: _FunctionClusterer | _EstimatorClusterer
    if hasattr(given, "fit_predict"):
        clusterer = _EstimatorClusterer(given)
    else:
        clusterer = _FunctionClusterer(given)
    parameters, others = clusterer.parameters()
    return Method(
        name,
        name,
        "",
        parameters,
        gives_clustering=True,
        code=_WithClustering(clusterer),
        other_keywords=others,
    )


@dataclass(frozen=True)
class _WithClustering:
    """A method's function, made of a clusterer. Unlike a closure, it is pickled by reference."""

    clusterer: Callable[[Array, Array, Progress, dict[str, Any]], Clustering]

    def __call__(self, scan: Scan, progress: Progress, **settings: Any) -> Segmentation:
        from gliomap.segmentation.tumor.pipeline import run_pipeline

        def cluster(points: Array, weights: Array) -> Clustering:
            return self.clusterer(points, weights, progress, dict(settings))

        return run_pipeline(scan, cluster, progress).result


@dataclass(frozen=True)
class _FunctionClusterer:
    """Gives a function all points."""

    function: Callable[..., Any]

    def parameters(self) -> tuple[tuple[Parameter, ...], tuple[str, ...]]:
        parameters, others = parameters_of(self.function, without=_WEIGHT_NAMES)
        counts = [replace(_CLUSTERS, name=name) for name in others if name in _COUNT_NAMES]
        return (*counts, *parameters), tuple(name for name in others if name not in _COUNT_NAMES)

    def __call__(
        self, points: Array, weights: Array, progress: Progress, settings: dict[str, Any]
    ) -> Clustering:
        offered = {"progress": progress, **dict.fromkeys(_WEIGHT_NAMES, weights)}
        taken = {a.name: offered[a.name] for a in arguments_of(self.function) if a.name in offered}
        found = self.function(points.copy(), **taken, **settings)
        if isinstance(found, Clustering):
            _numbered(found.labels, len(points))
            return found
        return _around_means(points, found, progress)


@dataclass(frozen=True)
class _EstimatorClusterer:
    """Fits an estimator on a sample if it can then `predict`, and else on prototypes.

    A brain has some 200,000 points, and most estimators without `predict` compare all pairs.
    """

    estimator: Any

    def parameters(self) -> tuple[tuple[Parameter, ...], tuple[str, ...]]:
        estimator = self._fresh()
        own = _own_settings(estimator)
        seed = own.pop("random_state", None)
        ours = [
            _SAMPLE if hasattr(estimator, "predict") else _PROTOTYPES,
            replace(SEED, default=seed) if isinstance(seed, int) else SEED,
        ]
        if count := _count_name(estimator):
            stated = own.pop(count)
            # A class has only its library's default, which is far too few for a brain.
            is_chosen = not isinstance(self.estimator, type) and stated > 1
            ours.insert(0, replace(_CLUSTERS, default=stated) if is_chosen else _CLUSTERS)
        taken = {*RESERVED_KEYWORDS, *_OF_NO_EFFECT, *(parameter.name for parameter in ours)}
        theirs = {k: Parameter.of_default(k, v) for k, v in own.items() if k not in taken}
        others = tuple(name for name, parameter in theirs.items() if parameter is None)
        return (*ours, *filter(None, theirs.values())), others

    def __call__(
        self, points: Array, weights: Array, progress: Progress, settings: dict[str, Any]
    ) -> Clustering:
        estimator, seed = self._fresh(), settings.pop("seed")
        rng, can_predict = np.random.default_rng(seed), hasattr(estimator, "predict")
        size = settings.pop((_SAMPLE if can_predict else _PROTOTYPES).name)
        if count := _count_name(estimator):
            settings[count] = settings.pop(_CLUSTERS.name)
        if "random_state" in _own_settings(estimator):
            settings["random_state"] = seed
        if settings:
            estimator.set_params(**settings)
        if can_predict:
            chances = weights / weights.sum(dtype=np.float64)
            sample = rng.choice(len(points), min(size, len(points)), p=chances / chances.sum())
            estimator.fit_predict(points[sample].astype(np.float64))
            progress.check()
            return _around_means(points, estimator.predict(points.astype(np.float64)), progress)
        quantized = quantize(points, 1, Options(prototypes=size), rng, progress, weights)
        found = estimator.fit_predict(quantized.prototypes.astype(np.float64))
        return replace(quantized, prototype_clusters=_numbered(found, len(quantized.prototypes)))

    def _fresh(self) -> Any:
        """Return an estimator that no other case or run has fitted."""
        return self.estimator() if isinstance(self.estimator, type) else deepcopy(self.estimator)


def _own_settings(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}


def _count_name(estimator: Any) -> str | None:
    own = _own_settings(estimator)
    return next((name for name in _COUNT_NAMES if isinstance(own.get(name), int)), None)


def _numbered(found: object, count: int) -> Array:
    """Return the clusters numbered from 0 with no gaps. Noise, which is -1, is one of them."""
    labels = np.asarray(found)
    if labels.shape != (count,):
        raise InputError(
            f"it returned the shape {labels.shape} for {count:,} points. Give each one cluster."
        )
    if labels.dtype.kind not in "biuf" or not (labels == np.rint(labels)).all():
        raise InputError("its clusters are not whole numbers. Give each point one cluster.")
    distinct, numbered = np.unique(labels, return_inverse=True)
    if not 2 <= len(distinct) <= _MAX_CLUSTERS:
        raise InputError(
            f"it made {len(distinct):,} cluster(s) of the brain. Make 2 to {_MAX_CLUSTERS}; "
            f"about {_CLUSTERS.default} work well."
        )
    return numbered


def _around_means(points: Array, found: object, progress: Progress) -> Clustering:
    """Make each cluster's mean its prototype, linked to the nearest other mean of its points."""
    labels = _numbered(found, len(points))
    sizes = np.bincount(labels)
    means = np.stack([np.bincount(labels, column) / sizes for column in points.T], axis=1)
    first, second = nearest(points, means, 2, progress)
    conn = conn_matrix(labels, np.where(first == labels, second, first), len(means))
    return Clustering(means.astype(points.dtype), conn, np.arange(len(means)), labels)
