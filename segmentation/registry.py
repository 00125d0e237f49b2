"""The table of segmentation methods and their parameters.

A row's function takes `(scan, progress, **settings)` and returns a `Segmentation`. The command
line's options and the viewer's form are built from the table. It imports a method only when that
method runs, so that `gliomap --help` stays quick.
"""

from dataclasses import replace

from gliomap.segmentation.clustering import methods as general
from gliomap.segmentation.parameters import Method, Parameter, lookup_method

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
    )


DEFAULT_METHOD = "asc"
# A label is a plain word, by which the viewer names a result, and the technique in parentheses.
METHODS = {
    method.name: method
    for method in (
        Method(
            "asc",
            "Standard (spectral clustering)",
            "gliomap.segmentation.asc",
            (general.SIMILARITY, general.QUANTIZER, _PROTOTYPES, _CLUSTERS, general.SEED),
        ),
        _unsupervised(
            "kmeans",
            "Simple (k-means)",
            _DISTANCE,
            *_SEARCH,
            general.TOLERANCE,
            general.ADAPTIVE,
            replace(general.MERGE, default=0.3),
            replace(general.SPLIT, default=0.3),
        ),
        _unsupervised(
            "fcm",
            "Soft (fuzzy c-means)",
            replace(general.FUZZINESS, default=1.5),
            *_SEARCH,
            general.SOFT_TOLERANCE,
        ),
        _unsupervised(
            "khm", "Harmonic (k-harmonic means)", general.POWER, *_SEARCH, general.SOFT_TOLERANCE
        ),
        _unsupervised(
            "hierarchical",
            "Stepwise (hierarchical clustering)",
            general.LINKAGE,
            general.HEIGHT,
            _PROTOTYPES,
        ),
        _unsupervised(
            "ensemble",
            "Consensus (spectral ensemble)",
            general.SIMILARITIES,
            general.SEEDS,
            general.QUANTIZER,
            _PROTOTYPES,
        ),
        Method(
            "forest",
            "Trained (random forest)",
            "gliomap.segmentation.forest.inference",
            (Parameter("model", "Model", "a model made by `gliomap train`", "", is_file=True),),
            gives_probabilities=True,
        ),
    )
}


def find_method(name: str) -> Method:
    """Look up a segmentation method by name, or raise `InputError`."""
    return lookup_method(METHODS, name)
