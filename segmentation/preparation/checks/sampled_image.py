"""One image sampled every few millimeters, which is enough to tell what it shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Volume
from gliomap.core.geometry.voxels import background_value
from gliomap.segmentation.imaging.filters import along_axes, gaussian_matrix
from gliomap.segmentation.imaging.foreground import GRAIN_MM, SLIVER, TINY, air_and_tissue
from gliomap.segmentation.imaging.working_grid import CanonicalFrame

LEAST_SAMPLES = 1500  # about 100 mL; fewer say nothing
_SAMPLE_MM = 4.0  # some 20,000 samples of a brain
_TISSUE = 0.25  # of the way from air to typical tissue; fluid in T1 and FLAIR is mostly brighter
_CORNERS = (slice(None), [0, 0, -1, -1], [0, -1, 0, -1])  # of the axial slices
_HEAD_SHARE = 0.15  # the least of the field of view that a head fills, and that it leaves
_ABOVE_NOISE = 5  # times the air's mean deviation, which is four standard deviations
_CLOSED = 0.4  # of a sample's surroundings; under half, so that gaps in the scalp close
_INNER = 0.8  # the same; this leaves out the outermost samples
_SPREAD = (0.1, 0.75)  # quantiles; contrast agent and tumor stretch the bright side, not the dark
_DARKEST = 0.002  # a quantile that lies in fluid, even where there is little
_WIDEST_SPREAD = 0.5  # of the brightness of tissue; more comes from fluid, as in an atrophic brain
_DEPTH_BLUR_MM = 12.0  # a sigma about as wide as scalp and skull
_DEEP = 0.95  # of the blurred outline: about 20 mm down, which is below scalp and skull
_CEREBRUM_MM = 110  # from the top of the head down; face and neck lie below
_SHADING_MM = 16.0  # wider than gyri, narrower than a coil's field


@dataclass(frozen=True, eq=False)
class SampledImage:
    """Single voxels about 4 mm apart, with the axes toward superior, anterior and right.

    They are not averaged, so that vessels and noise keep their contrast.
    """

    volume: Volume

    @cached_property
    def _frame(self) -> CanonicalFrame:
        return CanonicalFrame(self.volume.geometry)

    @cached_property
    def _steps(self) -> Array:
        steps: Array = np.maximum(np.rint(_SAMPLE_MM / self._frame.spacing), 1).astype(int)
        return steps

    @cached_property
    def spacing(self) -> Array:
        """The millimeters between samples along each axis."""
        spacing: Array = self._steps * self._frame.spacing
        return spacing

    def sample(self, voxels: Array) -> Array:
        """Take the same samples from another array on the image's grid."""
        view = self._frame.view(voxels)
        return view[tuple(slice(None, None, step) for step in self._steps)]

    @cached_property
    def values(self) -> Array:
        """The samples, in the image's own unit."""
        return np.ascontiguousarray(self.sample(self.volume.voxels), np.float32)

    @cached_property
    def imaged(self) -> Array:
        """Where there is data, and not the constant background of stripping or padding."""
        imaged: Array = self.values != np.float32(background_value(self.values))
        return imaged

    @cached_property
    def outline(self) -> Array:
        """The head or the stripped brain, with its hollows filled."""
        values, imaged = self.values[::2, ::2, ::2], self.imaged[::2, ::2, ::2]
        # The background is air, even if it is gray, as in z-scores.
        dark, level = air_and_tissue(np.where(imaged, values, values.min()))
        outline: Array = self.imaged & (self.values > dark + _TISSUE * (level - dark))
        if outline[_CORNERS].mean() > _HEAD_SHARE:
            # In a signed image, as from inversion recovery, air is gray, between the tissues.
            offsets = np.abs(self.values - np.median(self.values[_CORNERS]))
            apart = offsets > _ABOVE_NOISE * offsets[_CORNERS].mean()
            if _HEAD_SHARE < apart.mean() < 1 - _HEAD_SHARE:
                outline = smoothed(apart, GRAIN_MM, self.spacing) > _CLOSED
        if outline.any():
            box = bounding_box(outline)
            outline[box] = filled(smoothed(outline[box], GRAIN_MM, self.spacing) > _CLOSED)
        return outline

    @cached_property
    def middle(self) -> Array:
        """What lies deep and high enough to be brain, with or without a skull around it."""
        middle = np.zeros_like(self.outline)
        if not self.outline.any():
            return middle
        box = (slice(None), *bounding_box(self.outline)[1:])
        outline = self.outline[box]
        axes = zip(outline.shape, self.spacing, strict=True)
        across, *within = (gaussian_matrix(n, _DEPTH_BLUR_MM / step) for n, step in axes)
        # The ends of a stack of slices are no surface.
        depth = along_axes(outline, [across / across.sum(axis=1, keepdims=True), *within])
        middle[box] = (depth > _DEEP * depth.max()) & self.imaged[box]
        areas = np.count_nonzero(outline, axis=(1, 2))
        top = np.flatnonzero(areas >= SLIVER * areas.max())[-1]
        middle[: max(top - int(_CEREBRUM_MM / self.spacing[0]), 0)] = False
        return middle

    @cached_property
    def noisiness(self) -> float:
        """The step between adjacent voxels over that between samples: 1 in noise, less in anatomy.

        It is 0 if the voxels are too large to tell.
        """
        if self._steps[2] < 3 or not self.middle.any():
            return 0.0
        beside = np.roll(self.middle, -1, 2) & self.middle
        beside[..., -1] = False
        z, y, x = (at[::4] * step for at, step in zip(np.nonzero(beside), self._steps, strict=True))
        view = self._frame.view(self.volume.voxels)
        here, near, far = (view[z, y, x + by].astype(np.float32) for by in (0, 1, self._steps[2]))
        return float(np.abs(near - here).sum() / (np.abs(far - here).sum() or 1))

    def contrast(self, region: Array) -> Array:
        """Scale the unshaded samples to 0 at the region's median, in units of its spread."""
        contrast, box = np.zeros_like(self.values), bounding_box(region)
        even = unshaded(self.values[box], region[box], self.spacing)
        low, high, median = quantiles(even[region[box]], *_SPREAD, 0.5)
        contrast[box] = (even - median) / (min(high - low, _WIDEST_SPREAD) or 1)
        return contrast


def unshaded(values: Array, region: Array, spacing: Array) -> Array:
    """Scale samples to 0 in the region's darkest tissue and 1 in its local mean."""
    dark, median = quantiles(values[region], _DARKEST, 0.5)
    scaled = (values - dark) / ((median - dark) or 1)
    shading = mean_within(
        region, scaled.clip(1 - _WIDEST_SPREAD, 1 + _WIDEST_SPREAD), _SHADING_MM, spacing
    )
    even: Array = scaled / shading.clip(min=1 - _WIDEST_SPREAD)
    return even


def smoothed(values: Array, sigma: float, spacing: Array) -> Array:
    """Blur as `filters.blur` does, without the bands that only pay in larger volumes."""
    z, y, x = (
        gaussian_matrix(n, sigma / mm) for n, mm in zip(values.shape, spacing.tolist(), strict=True)
    )
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, len(x))
    planes = y @ (rows @ x).reshape(values.shape)
    result: Array = (z @ planes.reshape(len(z), -1)).reshape(values.shape)
    return result


def inner_part(region: Array, spacing: Array) -> Array:
    """Peel the outermost samples off a region."""
    inner: Array = smoothed(region, GRAIN_MM, spacing) > _INNER
    return inner


def mean_within(region: Array, values: Array, sigma: float, spacing: Array) -> Array:
    """Average the region's values around each sample; it is 0 far from the region."""
    weights = smoothed(region, sigma, spacing) + np.float32(TINY)
    mean: Array = smoothed(values * region, sigma, spacing) / weights
    return mean


def roughness_of(values: Array) -> Array:
    """Sum each sample's differences from its four neighbors in the axial slice."""
    total = np.zeros_like(values)
    for low, high in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[..., :-1], np.s_[..., 1:])):
        steps = np.abs(values[high] - values[low])
        total[low] += steps
        total[high] += steps
    return total


def quantiles(values: Array, *shares: float) -> list[float]:
    """Pick quantiles without interpolating. For so few values, sorting is the quickest way."""
    ordered = np.sort(values, axis=None)
    return [float(ordered[int(share * (len(ordered) - 1))]) for share in shares]


def filled(mask: Array) -> Array:
    """Fill what a mask encloses along both axes of each axial slice."""
    enclosed = np.ones_like(mask)
    for axis in (1, 2):
        length = mask.shape[axis]
        at = np.arange(length, dtype=np.int16).reshape((-1, 1) if axis == 1 else -1)
        first, from_end = (
            lines.argmax(axis, keepdims=True).astype(np.int16)
            for lines in (mask, np.flip(mask, axis))
        )
        enclosed &= (at >= first) & (at < length - from_end) & mask.any(axis, keepdims=True)
    return enclosed
