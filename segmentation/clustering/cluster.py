"""Approximate spectral clustering of (n, d) arrays, and the result that every method returns."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.clustering.options import MAX_PROTOTYPES, Options, options_for_form
from gliomap.segmentation.clustering.quantization.nearest import nearest
from gliomap.segmentation.clustering.quantization.prototypes import find_prototypes
from gliomap.segmentation.clustering.spectral.embedding import spectral_groups
from gliomap.segmentation.clustering.spectral.graphs import ranked_conn_matrix
from gliomap.segmentation.clustering.spectral.similarity import similarity_matrix
from gliomap.segmentation.parallel import single_threaded_blas

logger = logging.getLogger(__name__)

# The distinct points are counted in a sample of about this size.
_DISTINCT_SAMPLE = 20_000
# The floor of the default number of prototypes, for tables with few distinct points.
_MIN_PROTOTYPES_PER_CLUSTER = 5

# A function with the arguments and result of `nearest`, for any distance.
Ranking = Callable[[Array, Array, int, Progress], Array]


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of any method: n points, represented by m prototypes, in k clusters.

    Every prototype is some point's nearest, and the clusters are numbered from 0 with no gaps.

    Attributes
    ----------
    prototypes
        The prototypes (m, d). For a centroid method they are the centers.
    conn
        Their CONN matrix (m, m).
    prototype_clusters
        Each prototype's cluster.
    point_prototypes
        Each point's prototype.
    options
        The options of the spectral step, if there was one.
    similarity
        The similarity (m, m) of the prototypes in that step.
    linkage
        The tree that was cut, if there was one, as SciPy's linkage matrix.
    soft
        For a soft method, the function that computes the `memberships`.
    """

    prototypes: Array
    conn: Array
    prototype_clusters: NDArray[np.intp]
    point_prototypes: NDArray[np.intp]
    options: Options | None = None
    similarity: Array | None = None
    linkage: Array | None = None
    soft: Callable[[], Array] | None = None

    @property
    def labels(self) -> NDArray[np.intp]:
        """Each point's cluster."""
        return self.prototype_clusters[self.point_prototypes]

    @property
    def sizes(self) -> NDArray[np.intp]:
        """How many points each prototype stands for."""
        return np.bincount(self.point_prototypes, minlength=len(self.prototypes))

    def memberships(self) -> Array:
        """Compute each point's membership in each cluster.

        Returns
        -------
        memberships
            An (n, k) array whose rows sum to 1. It holds only 0 and 1 unless the method is soft.
        """
        if self.soft is not None:
            return self.soft()
        return np.eye(self.prototype_clusters.max() + 1, dtype=np.float32)[self.labels]


def asc(
    points: ArrayLike,
    clusters: int,
    options: Options | None = None,
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Clustering:
    """Cluster points by approximate spectral clustering.

    The points are quantized to a few prototypes [1]_, and those are clustered spectrally [2]_,
    by default with a geodesic similarity on their CONN graph [3]_ and a local scale [4]_. Each
    point takes its prototype's cluster.

    Parameters
    ----------
    points
        An (n, d) array. Columns are used as given, so scale them first.
    clusters
        The number of clusters. There are fewer if there are fewer distinct prototypes.
    options
        The quantizer, the similarity and so on. By default, the plain form.
    weights
        A weight for each point. Prototypes lie denser where the weights are high.
    seed
        Fixes the result.
    progress
        Lets another thread cancel the work.

    Returns
    -------
    clustering
        The labels, with the prototypes behind them.

    Raises
    ------
    InputError
        If the points are not a finite (n, d) array, or `clusters` or `weights` do not suit them.

    References
    ----------
    .. [1] D. Yan, L. Huang and M. I. Jordan, "Fast approximate spectral clustering", ACM SIGKDD
       Conference on Knowledge Discovery and Data Mining, 907-916, 2009.
    .. [2] A. Y. Ng, M. I. Jordan and Y. Weiss, "On spectral clustering: analysis and an
       algorithm", Advances in Neural Information Processing Systems 14, 849-856, 2001.
    .. [3] K. Taşdemir and E. Merényi, "Exploiting data topology in visualization and clustering of
       self-organizing maps", IEEE Transactions on Neural Networks 20(4), 549-562, 2009.
    .. [4] L. Zelnik-Manor and P. Perona, "Self-tuning spectral clustering", Advances in Neural
       Information Processing Systems 17, 1601-1608, 2004.

    Examples
    --------
    >>> from gliomap.segmentation.clustering.cluster import asc
    >>> labels = asc([[0.0], [0.1], [0.2], [9.0], [9.1], [9.2]], 2).labels
    >>> (labels == labels[0]).tolist()
    [True, True, True, False, False, False]
    """
    options, progress = options or Options(), progress or Progress()
    if not isinstance(options, Options):
        raise InputError(f"options must be an Options, not a {type(options).__name__}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed cannot be {seed!r}. Give a whole number, 0 or more.")
    table, weights = validate_points(points, clusters, weights)
    rng = np.random.default_rng(seed)
    with single_threaded_blas():
        quantized = quantize(table, clusters, options, rng, progress, weights)
        logger.info(
            "Grouping %d prototypes of %d points into %d clusters by the %s similarity",
            len(quantized.prototypes),
            len(table),
            clusters,
            options.similarity,
        )
        return group_spectrally(quantized, clusters, options, rng, progress)


def run_asc(
    points: ArrayLike,
    clusters: int,
    *,
    weights: ArrayLike | None,
    progress: Progress,
    form: str,
    seed: int,
    **changes: Any,
) -> Clustering:
    """Run `asc` with the settings of its row in the table of methods."""
    table, weights = validate_points(points, clusters, weights)
    options = options_for_form(form, len(table), clusters, **changes)
    return asc(table, clusters, options, weights=weights, seed=seed, progress=progress)


def quantize(
    points: Array,
    clusters: int,
    options: Options,
    rng: np.random.Generator,
    progress: Progress,
    weights: Array | None = None,
) -> Clustering:
    """Find the prototypes and their CONN, each still its own cluster: the first half of `asc`."""
    count = options.prototypes or _default_prototype_count(points, clusters, options)
    if count < clusters:
        raise InputError(f"{count} prototypes cannot make {clusters} clusters. Ask for more.")
    found = find_prototypes(points, options.quantizer, count, clusters, rng, progress, weights)
    return assign_to_prototypes(points, found, progress, votes=options.votes)


def group_spectrally(
    quantized: Clustering,
    clusters: int,
    options: Options,
    rng: np.random.Generator,
    progress: Progress,
) -> Clustering:
    """Cluster the prototypes that `quantize` found: the second half of `asc`.

    The halves are separate so that many similarities can share one quantization.
    """
    if len(quantized.prototypes) <= clusters:
        return replace(quantized, options=options)
    similarity = quantized.similarity
    if similarity is None:
        similarity = similarity_matrix(quantized.prototypes, quantized.conn, options, progress)
    groups = spectral_groups(similarity, quantized.sizes, clusters, options, rng, progress)
    numbered = np.unique(groups, return_inverse=True)[1]
    return replace(quantized, prototype_clusters=numbered, options=options, similarity=similarity)


def validate_points(
    points: ArrayLike, clusters: int, weights: ArrayLike | None
) -> tuple[Array, Array | None]:
    """Return the points (n, d) and their weights as arrays of floats, or raise `InputError`."""
    table = _as_floats(points, "points")
    weights = None if weights is None else _as_floats(weights, "weights")
    if table.ndim != 2 or table.size == 0:
        raise InputError(f"Points must be an (n, d) array with entries, not {table.shape}.")
    if not np.isfinite(table).all():
        raise InputError("The points hold NaN or infinite values. Drop or fill those rows.")
    most = min(len(table), MAX_PROTOTYPES)
    if not isinstance(clusters, int | np.integer) or not 1 <= clusters <= most:
        raise InputError(f"Ask for 1 to {most} clusters, not {clusters!r}.")
    if weights is not None and not (
        weights.shape == table.shape[:1] and weights.min() >= 0 and 0 < weights.max() < np.inf
    ):
        raise InputError("Give one finite weight per point: none negative, and not all zero.")
    return table, weights


def _as_floats(values: ArrayLike, name: str) -> Array:
    with suppress(TypeError, ValueError, OverflowError):
        array = np.asarray(values)
        if array.dtype.kind != "c" and not np.ma.is_masked(values):
            return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    raise InputError(f"The {name} must be real numbers, with none missing from any row.")


def _default_prototype_count(table: Array, clusters: int, options: Options) -> int:
    # Duplicates add no links to the CONN graph, which falls apart with too many prototypes.
    sample = table[:: max(len(table) // _DISTINCT_SAMPLE, 1)]
    distinct = len(np.unique(sample[:, 0]))  # often enough already, and far quicker to count
    if distinct * options.prototype_share < options.prototype_cap:
        distinct = len(np.unique(sample, axis=0))
    count = min(int(distinct * options.prototype_share), options.prototype_cap)
    return min(max(count, _MIN_PROTOTYPES_PER_CLUSTER * clusters), MAX_PROTOTYPES)


def assign_to_prototypes(
    points: Array, prototypes: Array, progress: Progress, rank: Ranking = nearest, votes: int = 0
) -> Clustering:
    """Give each point to its nearest prototype, and make each used prototype a cluster."""
    count = len(prototypes)
    ranked = rank(points, prototypes, conn_depth(len(points), count, votes), progress)
    used = np.bincount(ranked[0], minlength=count) > 0
    if not used.all():
        # An unused prototype may still be a second choice, so search again without it.
        return assign_to_prototypes(points, prototypes[used], progress, rank, votes)
    return Clustering(prototypes, ranked_conn_matrix(ranked, count), np.arange(count), ranked[0])


def conn_depth(points: int, prototypes: int, votes: int) -> int:
    """Count the nearest prototypes that each point links: two, or enough for the `votes`."""
    return min(1 + max(round(votes * prototypes / points), 1), prototypes)
