"""The segmentation methods: the built-in ones, and the look-up of all others.

A built-in method's function takes `(scan, progress, **settings)` and returns a `Segmentation`. The
command line's options and the viewer's form are built from the descriptions. A method is imported
only when it runs, so that `gliomap --help` stays quick.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gliomap.segmentation.clustering import methods as general
from gliomap.segmentation.parameters import Estimator, Method, Parameter, no_method_error

_CLUSTERS = Parameter("clusters", "Clusters", "tissue clusters in the brain", 32, limits=(8, 64))
_PROTOTYPES = Parameter("prototypes", "Prototypes", "number of prototypes", 300, limits=(100, 1000))
_SEARCH = (
    general.START,
    replace(general.STARTS, default=3),
    replace(general.SAMPLE, default=500, limits=(10, 10_000)),
    replace(general.ITERATIONS, default=50),
)
# A voxel's features are no signal, so phase correlation would mean nothing.
_DISTANCE = replace(general.DISTANCE, choices=general.COORDINATE_DISTANCES)


def _unsupervised(name: str, label: str, *parameters: Parameter) -> Method:
    """Describe the steps of `asc` around another general method of clustering."""
    return Method(
        name,
        label,
        "gliomap.segmentation.unsupervised",
        (*parameters, _CLUSTERS, general.SEED),
        name,
        gives_clustering=True,
    )


DEFAULT_METHOD = "asc"
# A label is a plain word, by which the viewer names a result, and the technique in parentheses.
ASC = Method(
    "asc",
    "Standard (spectral clustering)",
    "gliomap.segmentation.asc",
    (general.SIMILARITY, general.QUANTIZER, _PROTOTYPES, _CLUSTERS, general.SEED),
    gives_clustering=True,
)
KMEANS = _unsupervised(
    "kmeans",
    "Simple (k-means)",
    _DISTANCE,
    *_SEARCH,
    general.TOLERANCE,
    general.ADAPTIVE,
    replace(general.MERGE, default=0.3),
    replace(general.SPLIT, default=0.3),
)
FCM = _unsupervised(
    "fcm",
    "Soft (fuzzy c-means)",
    replace(general.FUZZINESS, default=1.5),
    *_SEARCH,
    general.SOFT_TOLERANCE,
)
KHM = _unsupervised(
    "khm", "Harmonic (k-harmonic means)", general.POWER, *_SEARCH, general.SOFT_TOLERANCE
)
HIERARCHICAL = _unsupervised(
    "hierarchical",
    "Stepwise (hierarchical clustering)",
    general.LINKAGE,
    general.HEIGHT,
    _PROTOTYPES,
)
ENSEMBLE = _unsupervised(
    "ensemble",
    "Consensus (spectral ensemble)",
    general.SIMILARITIES,
    general.SEEDS,
    general.QUANTIZER,
    _PROTOTYPES,
)
FOREST = Method(
    "forest",
    "Trained (random forest)",
    "gliomap.segmentation.forest.inference",
    (Parameter("model", "Model", "a model made by `gliomap train`", "", is_file=True),),
    gives_probabilities=True,
)
# pyproject.toml names the same as entry points. Reading those takes a fiftieth of a second, and a
# source tree's may be stale, so these are known without.
METHODS = {
    method.name: method for method in (ASC, KMEANS, FCM, KHM, HIERARCHICAL, ENSEMBLE, FOREST)
}

# A name, a description, a function or a scikit-learn estimator.
MethodLike = str | Method | Callable[..., Any] | Estimator

_found: dict[str, Method] = {}


def find_method(method: MethodLike) -> Method:
    """Look up a method by its name, or describe a function or an estimator as one.

    Only a name that is not built in is looked for in packages and the settings, and only its own
    package is imported. A method that cannot be loaded is returned with its `problem`.
    """
    if not isinstance(method, str):
        if isinstance(method, Method) and (method.origin or method is METHODS.get(method.name)):
            return method
        from gliomap.segmentation.plugins.descriptions import script_method

        return script_method(method, METHODS)
    if method in METHODS:
        return METHODS[method]
    from gliomap.segmentation.plugins.method_search import find_loaders

    loaders = find_loaders(METHODS)
    if method not in loaders:
        raise no_method_error(method, [*METHODS, *loaders])
    _found[method] = loaders[method]()
    return _found[method]


def method_names() -> list[str]:
    """List the names of all methods, without importing any package of them."""
    from gliomap.segmentation.plugins.method_search import find_loaders

    return [*METHODS, *find_loaders(METHODS)]


def list_methods() -> dict[str, Method]:
    """Describe all methods: the built-in ones, those of installed packages and the settings'.

    It imports what the packages' entry points name, which may take a while.

    Returns
    -------
    methods
        The methods by name. One that cannot be used has a `problem`.

    Examples
    --------
    >>> from gliomap.segmentation import list_methods
    >>> list(list_methods())[:2]
    ['asc', 'kmeans']
    """
    from gliomap.segmentation.plugins.method_search import find_loaders

    others = {name: load() for name, load in find_loaders(METHODS).items()}
    _found.update(others)
    return METHODS | others


def known_methods() -> dict[str, Method]:
    """Return the usable methods that are built in or were found before. It imports nothing.

    A name that a file states is looked up here.
    """
    return METHODS | {name: found for name, found in _found.copy().items() if not found.problem}
