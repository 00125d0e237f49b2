"""The rough stage's features: the whole brain on the 2 mm grid.

They leave out the outline of `asc`, so that this stage is a second opinion and can find what `asc`
missed. Stored models refer to features by name: never change what a name computes, add a new one.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import in_region
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.asc import clusterer
from gliomap.segmentation.forest.model_channels import ModelChannels
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.parallel import in_threads
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.tumor.pipeline import PipelineOutput, run_pipeline

UPTAKE = "uptake"  # T1c less T1

# Not the defaults of `asc`, which may change: a stored model was trained on these.
_ASC = {"similarity": "geo-hybrid", "quantizer": "kmeans++", "prototypes": 300}

# These define features, so they never change.
_THICK_MM = 3.5  # a blur that is wider than the cortex is thick
_SPREAD_RANGE = (-1, 8)  # neither fluid nor the brightest voxels may rule such a mean
_T2_ALLOWANCE = 1  # spreads by which T2 may be dimmer than FLAIR before it lowers the brightness
_MIRROR_SPREADS = 2  # the most that the opposite side takes away, so tumor on both sides stays
_EXCESS_RANGE = (-0.3, 1.5)  # fluid and vessels must not rule a wide mean
_MIDLINE_REACH_MM = 20  # farther from the midline, the distance says no more

FeatureFunction = Callable[["RoughFeatures"], Array]


class RoughFeatures:
    """A scan's features as volumes on the working grid, each computed on first use.

    `sequences` are the model's. Those that are `missing` in the scan are estimated from the others.
    """

    def __init__(
        self,
        asc_output: PipelineOutput,
        sequences: Collection[Modality],
        missing: Collection[Modality] = (),
    ) -> None:
        self.asc_output = asc_output
        self.lacks_edema_sequence = Modality.FLAIR in missing or Modality.T2 in missing
        self.sequences = tuple(modality for modality in Modality if modality in sequences)
        self.scan = asc_output.normalized
        self.brain, self.channels = self.scan.brain, ModelChannels(self.scan)
        self._functions = rough_feature_functions(sequences)
        self._volumes: dict[str, Array] = {}
        self.around = asc_output.features.neighborhoods
        self.mean, self.coverage = self.around.mean, self.around.coverage

    @classmethod
    def of(cls, scan: Scan, sequences: Collection[Modality], progress: Progress) -> "RoughFeatures":
        """Run `asc` on the `sequences_to_use` of a prepared scan."""
        scan = only_sequences(scan, sequences_to_use(scan, sequences))
        asc_output = run_pipeline(scan, clusterer(progress, clusters=32, seed=0, **_ASC), progress)
        return cls(asc_output, sequences, set(sequences) - scan.images.keys())

    def __getitem__(self, name: str) -> Array:
        if name not in self._volumes:
            self._volumes[name] = self._functions[name](self).astype(np.float32, copy=False)
        return self._volumes[name]

    def table(self, names: Sequence[str]) -> Array:
        """Stack the named features as (features, brain voxels)."""
        voxels = np.flatnonzero(self.brain)
        return np.stack(in_threads(lambda name: self[name].take(voxels), names))

    @cached_property
    def asc_tumor(self) -> Array:
        """The share of each voxel that `asc` takes for tumor."""
        tissues = self.asc_output.result.labels.tissues
        return self.scan.grid.coarsen_volume(in_region(tissues, Region.WHOLE))

    @cached_property
    def asc_cavity(self) -> Array:
        """The mask, on the scan's grid, of what `asc` takes for a resection cavity."""
        cavity: Array = self.asc_output.result.labels.tissues == np.uint8(Tissue.CAVITY)
        return cavity

    @cached_property
    def enhancing(self) -> Array:
        """The mask of what `asc` sees enhance."""
        core = self.asc_output.core
        return core.evidence > 0.5 if core else np.zeros_like(self.brain)


def sequences_to_use(scan: Scan, sequences: Collection[Modality]) -> list[Modality]:
    """List a model's `sequences` or, if the scan lacks one, all that it has, to estimate from."""
    complete = scan.images.keys() >= set(sequences)
    return [modality for modality in scan.images if modality in sequences or not complete]


def channel_names(sequences: Collection[Modality]) -> list[str]:
    """List the channels of these sequences. There is always FLAIR, if need be a synthetic one."""
    names = [m.value for m in Modality if m in sequences or m is Modality.FLAIR]
    return [*names, UPTAKE] if {Modality.T1, Modality.T1C} <= set(sequences) else names


def rough_feature_functions(sequences: Collection[Modality]) -> Mapping[str, FeatureFunction]:
    """Map the name of every feature that these sequences give to its function."""
    table: dict[str, FeatureFunction] = {
        "thick FLAIR": _thick_flair,
        "one-sided": _one_sided,
        "one-sided 5 mm": lambda f: f.mean(f["one-sided"], 5),
        "one-sided 10 mm": lambda f: f.mean(f["one-sided"], 10),
        "one-sided / peak": partial(_over_peak, "one-sided", 0.998, 1.0),
        "one-sided 5 mm / peak": partial(_over_peak, "one-sided 5 mm", 1.0, 1.0),
        "FLAIR 2 mm / peak": partial(_over_peak, "FLAIR 2 mm", 0.995, 0.1),
        "depth 3 mm": lambda f: f.scan.interior,
        "depth 10 mm": lambda f: f.coverage(10),
        "distance to midline": _distance_to_midline,
        "tumor clusters 2 mm": _tumor_clusters,
    }
    if Modality.T1C in sequences:
        table["enhancing prototypes 2 mm"] = lambda f: f.mean(f.enhancing, 2)
    for name in channel_names(sequences):
        table[name] = partial(_channel, name)
        for sigma in (2, 5):
            table[f"{name} {sigma} mm"] = partial(_neighborhood, name, sigma)
            table[f"{name} {sigma} mm - mirror"] = partial(_minus_mirror, f"{name} {sigma} mm")
        if name in (Modality.FLAIR, Modality.T2):
            table[f"{name} 2 mm / spread"] = partial(_in_spreads, Modality(name))
    return table


def _thick_flair(features: RoughFeatures) -> Array:
    flair = features.scan.in_spreads(Modality.FLAIR)
    thick: Array = features.mean(flair.clip(*_SPREAD_RANGE), _THICK_MM) * features.brain
    return thick


def _one_sided(features: RoughFeatures) -> Array:
    scan = features.scan
    flair = scan.in_spreads(Modality.FLAIR)
    water = scan.in_spreads(Modality.T2) if Modality.T2 in scan.channels else flair
    both = np.minimum(flair, water + _T2_ALLOWANCE).clip(*_SPREAD_RANGE)
    one_sided: Array = features.around.one_sided(both, _THICK_MM, _MIRROR_SPREADS) * features.brain
    return one_sided


def _tumor_clusters(features: RoughFeatures) -> Array:
    whole = features.asc_output.whole
    assert whole is not None
    return features.mean((whole.detected > 0.5) | features.enhancing, 2)


def _channel(name: str, features: RoughFeatures) -> Array:
    if name == UPTAKE:
        uptake: Array = features[Modality.T1C] - features[Modality.T1]
        return uptake
    return features.channels.coarse(Modality(name))


def _neighborhood(name: str, sigma: float, features: RoughFeatures) -> Array:
    channel = features[name]
    return features.mean(channel.clip(*_EXCESS_RANGE) if sigma > 2 else channel, sigma)


def _minus_mirror(name: str, features: RoughFeatures) -> Array:
    opposite = features.around.opposite(features[name])
    difference: Array = features[name] - opposite
    return difference


def _in_spreads(modality: Modality, features: RoughFeatures) -> Array:
    return features[f"{modality} 2 mm"] / features.channels.spread(modality)


def _over_peak(name: str, quantile: float, least: float, features: RoughFeatures) -> Array:
    return features[name] / max(float(np.quantile(features[name][features.brain], quantile)), least)


def _distance_to_midline(features: RoughFeatures) -> Array:
    """Measure millimeters: half the distance to the mirror image, in 2 mm voxels."""
    opposite = np.unravel_index(features.around.mirror, features.brain.shape)
    distance = np.linalg.norm(np.subtract(np.nonzero(features.brain), opposite), axis=0)
    return scatter(distance.clip(max=_MIDLINE_REACH_MM), features.brain)
