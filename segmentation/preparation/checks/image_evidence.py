"""What one image shows, judged by itself: whether it is an MR image, and with which weighting."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Volume
from gliomap.segmentation.imaging.foreground import GRAIN_MM, NEARLY_ALL, SLIVER, SPECK
from gliomap.segmentation.preparation.checks.artifacts import (
    has_ghosts,
    is_clipped,
    without_air_noise,
)
from gliomap.segmentation.preparation.checks.sampled_image import (
    LEAST_SAMPLES,
    SampledImage,
    inner_part,
    mean_within,
    quantiles,
    roughness_of,
    smoothed,
    unshaded,
)

_LEAST_TEXTURE = 0.04  # a correlation between neighbors: noise has 0, brains 0.15 and more
_BOX_FILL = 0.92  # of its bounding box; a slab of a head fills about 0.8
_TEXTURE_SLAB_MM = 64  # around the middle; more would only take longer
_USUAL = 4.5  # times the median deviation, which is three standard deviations
_LEAST_PLAIN = 0.25  # of the tissue; less, between the blobs, says nothing
_GYRUS_MM = 4  # a blur's sigma that averages over one gyrus
_CORTEX_MM = 5  # the same, reaching from the cortex well into white matter
_FLUID_SHARE = 0.2  # of the brain, with the samples that it shares with tissue
_SMOOTHEST = 0.15  # of the brain: its deep white matter
_TAIL = 0.03  # the share of samples at each end that lie wholly in a sulcus or a vessel
_RANK_WEIGHT = 0.6  # of the smooth tissue's rank, against a correlation
_CT_CONTRAST = 0.08  # the brain's spread, as a share of its distance from air; MRI has over 0.15
_CT_BONE = 0.3  # how much brighter bone is at least, in the same unit
_SKULL_SHARE = 0.05  # of the head, at least
_NOISE_RATIOS = (0.9, 0.7)  # of `SampledImage.noisiness`: from no evidence to all of it
# In Hounsfield units: air, the median of a brain, and what even clotted blood stays below.
_CT_AIR, _CT_BRAIN, _CT_BLOOD = -900, (20, 45), 100
_LEAST_IRREGULARITY = 0.03  # the share outside the best ellipsoid; heads and brains have over 0.05
_DARK_FLUID = 0.5  # of the brightness of tissue; ventricles are under 0.35 in FLAIR
# Each measure's value between two weightings, and the distance from there that counts as one unit
# of evidence. Most real images lie two or more units to their own side.
_BRIGHT_FLUID = (0.24, 0.07)
_BRIGHT_WHITE_MATTER = (0.05, 0.04)


@dataclass(frozen=True, eq=False)
class ImageEvidence:
    """The evidence in one image. It need not be stripped, or aligned with any other."""

    volume: Volume

    @cached_property
    def image(self) -> SampledImage:
        """The samples that are judged."""
        return SampledImage(without_air_noise(self.volume))

    @cached_property
    def foreign(self) -> str | None:
        """Why this is no MR image of a brain, as the end of a sentence; None if it may be one."""
        if np.count_nonzero(self.image.outline) < LEAST_SAMPLES:
            return None
        if self._is_ct():
            return "looks like a CT"
        if self._texture() < _LEAST_TEXTURE:
            return "shows no anatomy, only noise or flat shapes"
        if self._is_box():
            return "shows a box"
        return None

    @cached_property
    def suspect(self) -> str | None:
        """Why this may be no MR image of a brain, on evidence too weak to leave it out."""
        if np.count_nonzero(self.image.middle) < LEAST_SAMPLES:
            return None
        darkest, median, top = quantiles(
            self.image.values[self.image.middle], SPECK / 2, 0.5, 1 - SPECK / 2
        )
        if _CT_BRAIN[0] < median < _CT_BRAIN[1] and top < _CT_BLOOD and self._may_be_stripped_ct():
            return "has the values of a CT"
        if darkest > _DARK_FLUID * median > 0 and self._is_ellipsoid():
            return "shows an ellipsoid without ventricles"
        return None

    @cached_property
    def ghosted(self) -> bool:
        """Whether the image has strong ghosts."""
        return has_ghosts(self.volume)

    @property
    def saturated(self) -> bool:
        """Whether as much of the head has the highest value as a skull would fill."""
        values = self.image.values[self.image.outline]
        return bool(len(values)) and bool(np.mean(values == values.max()) > _SKULL_SHARE)

    def fit(self, role: Modality) -> float:
        """Weigh the evidence for a role: above 1 it fits, below -1 it does not, 0 says nothing.

        T1 and T1c fit alike.
        """
        fluid, white_matter = self._weighting
        if role == Modality.T2:
            return fluid
        return min(-fluid, -white_matter if role == Modality.FLAIR else white_matter)

    @property
    def likeliest(self) -> Modality:
        """The role that fits best, with T1 standing for T1c too."""
        return max((Modality.T1, Modality.T2, Modality.FLAIR), key=self.fit)

    @cached_property
    def _weighting(self) -> tuple[float, float]:
        """Weigh whether fluid is bright, and whether white matter is brighter than gray.

        White matter is the smooth tissue, since the cortex is thin and folded. Fluid lies in
        narrow sulci, and so makes the longer tail of the fine detail.
        """
        if np.count_nonzero(self.image.middle) < LEAST_SAMPLES:
            return 0.0, 0.0
        if is_clipped(self.image.values[self.image.middle]) or self.ghosted:
            return 0.0, 0.0
        box = tuple(slice(max(s.start - 1, 0), s.stop + 1) for s in bounding_box(self.image.middle))
        middle, spacing = self.image.middle[box], self.image.spacing
        even = unshaded(self.image.values[box], middle, spacing)
        values = even[middle]
        roughness = roughness_of(even)
        smooth = roughness[middle] <= quantiles(roughness[middle], _SMOOTHEST)[0]
        smooth_rank = float(np.mean(values < quantiles(values[smooth], 0.5)[0])) - 0.5

        detail = values - mean_within(middle, even, _GYRUS_MM, spacing)[middle]
        low, median, high = quantiles(detail, _TAIL, 0.5, 1 - _TAIL)
        skew = (high + low - 2 * median) / ((high - low) or 1)

        # Fluid is left out here: it is dark and rough in both T1 and FLAIR.
        solid = middle & (even >= quantiles(values, _FLUID_SHARE)[0])
        brightness = (even - mean_within(solid, even, _CORTEX_MM, spacing))[solid]
        around = mean_within(middle, roughness, GRAIN_MM, spacing)[solid]
        bright_where_smooth = -correlation(_ranks(brightness), _ranks(around))
        trust = float(np.interp(self.image.noisiness, _NOISE_RATIOS[::-1], (1, 0)))
        return (
            _evidence(skew - smooth_rank, *_BRIGHT_FLUID),
            trust
            * _evidence(bright_where_smooth + _RANK_WEIGHT * smooth_rank, *_BRIGHT_WHITE_MATTER),
        )

    def _is_ct(self) -> bool:
        """Tell whether the brain is nearly even, beside dense bone or in Hounsfield units."""
        image = self.image
        if not image.middle.any():
            return False
        low, median, high = quantiles(
            image.values[image.middle], _FLUID_SHARE, 0.5, 1 - _FLUID_SHARE
        )
        (air,) = quantiles(image.values[::2, ::2, ::2], SLIVER)
        if high - low > _CT_CONTRAST * (median - air):
            return False
        bone = image.values[image.outline] > median + _CT_BONE * (median - air)
        return bool(bone.mean() > _SKULL_SHARE) or (air < _CT_AIR and 0 < median < _CT_BLOOD)

    def _may_be_stripped_ct(self) -> bool:
        """Tell whether nothing lies around the tissue, and its contrast is that of CT and FLAIR."""
        image = self.image
        # MRI that was reduced to 8 bits often has such values, and CT is not stored so.
        if self.volume.voxels.dtype == np.uint8:
            return False
        is_stripped = NEARLY_ALL * np.count_nonzero(image.imaged) < np.count_nonzero(image.outline)
        return bool(is_stripped) and max(self.fit(Modality.T1), self.fit(Modality.T2)) < 1

    def _is_ellipsoid(self) -> bool:
        points = np.argwhere(self.image.outline)
        offsets = points - points.mean(axis=0)
        # The surface of a solid ellipsoid lies at a squared Mahalanobis distance of 5.
        distances = (offsets @ np.linalg.pinv(np.cov(offsets.T)) * offsets).sum(axis=1)
        return bool(np.mean(distances > 5) < _LEAST_IRREGULARITY)

    def _is_box(self) -> bool:
        """Tell whether the tissue is a block in the air. An image cropped to tissue has no air."""
        outline = self.image.outline
        box = bounding_box(outline)
        in_air = all(
            side.start > 0 and side.stop < n
            for side, n in zip(box[1:], outline.shape[1:], strict=True)
        )
        return in_air and bool(outline[box].mean() > _BOX_FILL)

    def _texture(self) -> float:
        """Correlate neighbors in the tissue, away from thick blobs, which any box may have."""
        (slices, *plane), spacing = bounding_box(self.image.outline), self.image.spacing
        center, reach = (slices.start + slices.stop) // 2, int(_TEXTURE_SLAB_MM / 2 / spacing[0])
        box = (slice(max(center - reach, 0), center + reach + 1), *plane)
        inner = inner_part(self.image.outline[box], spacing) & self.image.imaged[box]
        if not inner.any():
            return 1.0
        values = self.image.values[box]
        offsets = values - quantiles(values[inner], 0.5)[0]
        usual = _USUAL * quantiles(np.abs(offsets[inner]), 0.5)[0]
        blobs = smoothed(inner & (np.abs(offsets) > usual), _GYRUS_MM, spacing) > 0.5
        plain = inner & (smoothed(blobs, _GYRUS_MM, spacing) < SPECK)
        if np.count_nonzero(plain) < _LEAST_PLAIN * np.count_nonzero(inner):
            return 1.0
        offsets = offsets.clip(-usual, usual) / (usual or 1)
        detail = (offsets - mean_within(plain, offsets, 2 * _GYRUS_MM, spacing)) * plain
        ahead = np.roll(detail, 1, 1) + np.roll(detail, 1, 2)
        return float(np.vdot(detail, ahead) / (2 * np.vdot(detail, detail) or 1))


def correlation(first: Array, second: Array) -> float:
    """Compute Pearson's correlation; it is 0 if either is constant."""
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt(float(first @ first) * float(second @ second)) or 1))


def _ranks(values: Array) -> Array:
    ranks = np.empty(len(values))
    ranks[np.argsort(values)] = np.arange(len(values))
    return ranks


def _evidence(measure: float, boundary: float, unit: float) -> float:
    return (measure - boundary) / unit
