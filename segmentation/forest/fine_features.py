"""The fine stage's features: the region of interest in detail, with both earlier results.

Most are relative to this tumor's own levels, which carries over between scanners. Stored models
refer to features by name: never change what a name computes, add a new one.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import ndimage

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import in_region
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.forest.region_of_interest import RegionOfInterest
from gliomap.segmentation.forest.rough_features import (
    UPTAKE,
    channel_names,
    rough_feature_functions,
)
from gliomap.segmentation.imaging.detail_grid import DetailGrid
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.parallel import in_threads
from gliomap.segmentation.tumor.classifier import fit_log_odds, quadratic_terms, sample_evenly
from gliomap.segmentation.tumor.enclosure import enclosure
from gliomap.segmentation.tumor.features import compress

FeatureFunction = Callable[["FineFeatures"], Array]

_FROM_ROUGH_STAGE = (
    *("one-sided", "one-sided / peak", "depth 3 mm", "distance to midline", "tumor clusters 2 mm"),
    *(f"{name} 2 mm{less}" for name in (*Modality, UPTAKE) for less in ("", " - mirror")),
    *(f"{name} 5 mm - mirror" for name in (Modality.FLAIR, Modality.T2)),
)
_LEAST_CONTRAST = 0.1  # the least difference of levels to divide by, as excess over healthy tissue
_CLASSIFIER_SAMPLES = 1500  # voxels of each tissue for a classifier within the scan


class FineFeatures:
    """The features of a region of interest by name, each computed on first use.

    Each has a value for each of the `voxels`, which are flat indices of the `detail` grid.
    """

    def __init__(self, roi: RegionOfInterest) -> None:
        self.roi, self.box, self.rough_features = roi, roi.box, roi.rough_features
        self.scan, self.channels = self.rough_features.scan, self.rough_features.channels
        self.detail = DetailGrid(self.scan.grid, self.box, keep_voxels=True)
        self.brain = self.scan.fine_brain[self.scan.grid.fine_box(self.box)]
        self.mask = self.detail.from_coarse(roi.region) > 0.5
        self.mask &= self.detail.from_scan(self.brain) > 0.5
        self.voxels = np.flatnonzero(self.mask)
        self._functions = fine_feature_functions(self.rough_features.sequences)
        names = channel_names(self.rough_features.sequences)
        self._measured = [modality for modality in self.scan.channels if modality in names]
        self._values: dict[str, Array] = {}
        self._channels: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._values:
            self._values[name] = self._functions[name](self).astype(np.float32, copy=False)
        return self._values[name]

    def table(self, names: Sequence[str], progress: Progress) -> Array:
        """Stack the named features as (features, voxels)."""
        table = np.empty((len(names), len(self.voxels)), np.float32)

        def fill(row: int) -> None:
            progress.check()
            table[row] = self[names[row]]
            self._values[names[row]] = table[row]

        # Two threads may both compute what their features share, but to the same result.
        in_threads(self.channel, self._measured)
        in_threads(fill, range(len(names)))
        return table

    def from_coarse(self, volume: Array) -> Array:
        """Interpolate a volume in the box of the working grid to the voxels."""
        return self.detail.from_coarse(volume).take(self.voxels)

    def from_scan(self, volume: Array) -> Array:
        """Resample a volume in the scan's own voxels in the box to the voxels."""
        return self.detail.from_scan(volume).take(self.voxels)

    def blurred(self, volume: Array, sigma: float) -> Array:
        """Blur a volume of the detail grid by `sigma` millimeters, and read it at the voxels."""
        return blur(volume, sigma, self.detail.spacing).take(self.voxels)

    def coarse(self, name: str) -> Array:
        """Return a feature of the rough stage in the box."""
        return self.rough_features[name][self.box]

    def channel(self, name: str) -> Array:
        """Return a sequence or the uptake, as a volume of the detail grid."""
        if name not in self._channels:
            if name == UPTAKE:
                self._channels[name] = self.channel(Modality.T1C) - self.channel(Modality.T1)
            else:
                fine = self.channels.fine(Modality(name), self.box)
                self._channels[name] = self.detail.from_scan(fine)
        return self._channels[name]

    def denoised(self, name: str) -> Array:
        """Mix a channel with its 1 mm blur, at the voxels."""
        denoised: Array = 0.6 * self[f"fine {name}"] + 0.4 * self[f"fine {name} 1 mm"]
        return denoised

    def mean(self, volume: Array, sigma: float) -> Array:
        """Average a coarse volume in the box over the brain around each voxel."""
        total = blur(volume * self.rough_features.brain[self.box], sigma, SPACING)
        return self.from_coarse(total / self.rough_features.coverage(sigma)[self.box])

    def levels(self, name: str, weights: Array) -> tuple[float, Array]:
        """Compute a channel's mean in some tissue: overall, and in the tissue near each voxel."""
        overall = float(np.average(self.coarse(name), weights=weights + np.float32(1e-7)))
        return overall, self.from_coarse(
            local_mean(self.coarse(name), weights, 4, SPACING, overall)
        )

    def higher_share(self, region: Region) -> Array:
        """Return a region's share by the rough stage or by `asc`, whichever is higher."""
        higher: Array = np.maximum(self[f"rough {region}"], self[f"asc {region}"])
        return higher

    def enhancing_level(self, quantile: float) -> float:
        """Compute a quantile of T1c in the tumor that most surely enhances."""
        surest = _most_certain(self["rough enhancing"], 0.4)
        return float(np.quantile(self.denoised(Modality.T1C)[surest], quantile))

    @cached_property
    def non_enhancing_level(self) -> float:
        """T1c in the tumor that does not enhance."""
        plain = _most_certain(
            self.higher_share(Region.WHOLE) - 0.25 * (self["rough enhancing"] > 0.4), 0.76
        )
        return float(np.median(self.denoised(Modality.T1C)[plain]))

    @cached_property
    def intensity_vectors(self) -> Array:
        """The compressed intensities as (channels, voxels), centered on zero."""
        spread = self.scan.spread
        vectors = compress(np.stack([self.denoised(m) / spread[m] for m in self._measured]))
        centered: Array = vectors - vectors.mean(axis=1, keepdims=True)
        return centered


def fine_feature_functions(sequences: Collection[Modality]) -> Mapping[str, FeatureFunction]:
    """Map the name of every feature that these sequences give to its function."""
    rough_names = rough_feature_functions(sequences)
    table: dict[str, FeatureFunction] = {
        "asc confidence": lambda f: f.from_scan(f.roi.asc_confidence),
        "asc whole 2 mm": lambda f: f.mean(f.roi.asc[Region.WHOLE], 2),
        "asc prototype in tumor": lambda f: f.mean(f.roi.prototype_in_tumor, 2),
        "both opinions 2 mm": lambda f: (f["rough whole 2 mm"] + f["asc whole 2 mm"]) / 2,
        "lesion's rank": lambda f: f.from_coarse(f.roi.rank),
        "enclosed by tumor": lambda f: _enclosed(f, f.roi.rough[Region.WHOLE], 1),
        "like this edema": _like_edema,
        "like this edema 1 mm": partial(_smoothed_log_odds, "like this edema"),
        "rough cavity": lambda f: f.from_coarse(f.roi.rough[Tissue.CAVITY]),
        "FLAIR rank in tumor": partial(_rank, Modality.FLAIR, Region.WHOLE),
    }
    table |= {
        name: partial(_from_rough_stage, name) for name in _FROM_ROUGH_STAGE if name in rough_names
    }
    for region in Region if Modality.T1C in sequences else [Region.WHOLE]:
        table[f"asc {region}"] = partial(_asc_outline, region)
        table[f"asc {region} 5 mm"] = partial(_asc_neighborhood, region)
        table[f"rough {region}"] = partial(_rough, region, 0)
        table |= {f"rough {region} {mm} mm": partial(_rough, region, mm) for mm in (2, 4, 8)}
    for name in channel_names(sequences):
        table[f"fine {name}"] = partial(_fine, name, 0)
        table[f"fine {name} 1 mm"] = partial(_fine, name, 1)
        table[f"{name} - tumor's"] = partial(_minus_tumor, name)
        if name in (Modality.FLAIR, Modality.T2):
            table[f"{name} / tumor's"] = partial(_over_tumor, name)
            table[f"{name} - healthy nearby"] = partial(_minus_healthy, Modality(name))
            table[f"{name} from healthy to tumor"] = partial(_from_healthy_to_tumor, Modality(name))
        elif name != Modality.T1:
            table[f"{name} ridge"] = partial(_ridge, name)
            table[f"{name} from plain to enhancing"] = partial(_to_enhancing, name, 0)
            table[f"{name} from plain to enhancing nearby"] = partial(_to_enhancing, name, 1)
    if Modality.T1C in sequences:
        table |= {
            "enclosed by enhancement": lambda f: _enclosed(f, f.roi.rough[Region.ENHANCING], 2),
            "like this core": _like_core,
            "like this core 1 mm": partial(_smoothed_log_odds, "like this core"),
            "T1c rank in core": partial(_rank, Modality.T1C, Region.CORE),
            "T1c / median enhancing": lambda f: _t1c_relative_to(f, f.enhancing_level(0.5)),
            "T1c / strong enhancing": lambda f: _t1c_relative_to(f, f.enhancing_level(0.9)),
            "T1c / peak within 3 mm": partial(_t1c_over_peak, 3),
            "T1c / peak within 5 mm": partial(_t1c_over_peak, 5),
        }
    return table


def _from_rough_stage(name: str, features: FineFeatures) -> Array:
    return features.from_coarse(features.coarse(name))


def _asc_outline(region: Region, features: FineFeatures) -> Array:
    return features.blurred(
        features.detail.from_scan(in_region(features.roi.asc_tissues, region)), 1
    )


def _asc_neighborhood(region: Region, features: FineFeatures) -> Array:
    return features.mean(features.roi.asc[region], 5)


def _rough(region: Region, sigma: float, features: FineFeatures) -> Array:
    share = features.roi.rough[region]
    return features.mean(share, sigma) if sigma else features.from_coarse(share)


def _enclosed(features: FineFeatures, wall: Array, gain: float) -> Array:
    return features.from_coarse(blur(enclosure((gain * wall).clip(max=1)), 1.5, SPACING))


def _fine(name: str, sigma: float, features: FineFeatures) -> Array:
    channel = features.channel(name)
    return features.blurred(channel, sigma) if sigma else channel.take(features.voxels)


def _ridge(name: str, features: FineFeatures) -> Array:
    ridge: Array = features.denoised(name) - features[f"{name} 2 mm"]
    return ridge


def _between(values: Array, low: Array | float, high: Array | float) -> Array:
    position: Array = (values - low) / np.maximum(high - low, np.float32(_LEAST_CONTRAST))
    return position


def _tumor_level(name: str, features: FineFeatures) -> float:
    return float(np.average(features.coarse(name), weights=features.roi.tumor**3 + 1e-7))


def _minus_tumor(name: str, features: FineFeatures) -> Array:
    return features[f"fine {name} 1 mm"] - _tumor_level(name, features)


def _over_tumor(name: str, features: FineFeatures) -> Array:
    return _between(features.denoised(name), 0, _tumor_level(name, features))


def _minus_healthy(modality: Modality, features: FineFeatures) -> Array:
    healthy = (1 - features.roi.tumor) ** 6 * features.rough_features.brain[features.box]
    # Fluid beside the tumor must not shift the level.
    level = local_mean(features.coarse(modality).clip(-0.1, 0.6), healthy, 4, SPACING, 0)
    excess: Array = features.denoised(modality) - features.from_coarse(level)
    return excess / features.channels.spread(modality)


def _from_healthy_to_tumor(modality: Modality, features: FineFeatures) -> Array:
    values = features.denoised(modality)
    low = values - features[f"{modality} - healthy nearby"] * features.channels.spread(modality)
    return _between(values, low, features.levels(modality, features.roi.tumor**3)[1])


def _to_enhancing(name: str, nearby: int, features: FineFeatures) -> Array:
    tumor, enhancing = features.roi.tumor, features.roi.rough[Region.ENHANCING]
    low = features.levels(name, tumor**3 * (1 - enhancing) ** 4)[nearby]
    high = features.levels(name, enhancing**2 + 1e-4 * tumor)[nearby]
    return _between(features.denoised(name), low, high)


def _t1c_relative_to(features: FineFeatures, level: Array | float) -> Array:
    return _between(features.denoised(Modality.T1C), features.non_enhancing_level, level)


def _t1c_over_peak(width: int, features: FineFeatures) -> Array:
    peak = ndimage.maximum_filter(features.coarse(Modality.T1C), width)
    return _t1c_relative_to(features, features.from_coarse(peak))


def _most_certain(shares: Array, enough: float) -> Array:
    """Sample voxels whose share is high enough or, where hardly any is, among the highest."""
    return sample_evenly(np.flatnonzero(shares >= min(enough, np.quantile(shares, 0.999))), 5000)


def _rank(modality: Modality, region: Region, features: FineFeatures) -> Array:
    values, steps = features.denoised(modality), np.linspace(0, 1, 21)
    levels = np.quantile(values[_most_certain(features.higher_share(region), 0.45)], steps)
    ranks: Array = np.interp(values, levels, steps)
    return ranks


def _like_edema(features: FineFeatures) -> Array:
    whole = features.higher_share(Region.WHOLE)
    core = (
        features.higher_share(Region.CORE)
        if Modality.T1C in features.rough_features.sequences
        else 0
    )
    return _classifier_log_odds(features, (whole > 0.6) & (core < 0.5), whole < 0.2)


def _like_core(features: FineFeatures) -> Array:
    whole, core = features.higher_share(Region.WHOLE), features.higher_share(Region.CORE)
    plain_core = (core > 0.6) & (features["rough enhancing"] < 0.3)
    return _classifier_log_odds(features, plain_core, (whole > 0.5) & (core < 0.2))


def _classifier_log_odds(features: FineFeatures, these: Array, others: Array) -> Array:
    """Compute the log odds of a classifier that is fitted to two tissues of this scan alone."""
    if not (these.any() and others.any()):
        return np.zeros(len(these))
    sample = np.concatenate(
        [sample_evenly(np.flatnonzero(m), _CLASSIFIER_SAMPLES) for m in (these, others)]
    )
    terms = quadratic_terms(features.intensity_vectors)
    odds: Array = fit_log_odds(terms[:, sample], these[sample], np.ones(len(sample))) @ terms
    return odds


def _smoothed_log_odds(name: str, features: FineFeatures) -> Array:
    return features.blurred(scatter(np.tanh(features[name] / 2), features.mask), 1.3)
