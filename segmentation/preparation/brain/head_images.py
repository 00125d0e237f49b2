"""A head with its skull on, at 2 mm: how deep each voxel lies, and how bright it is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.coarse_image import CoarseImage, below_top_mm
from gliomap.segmentation.imaging.filters import along_axes, blur, local_mean, resampling_matrix
from gliomap.segmentation.imaging.foreground import GRAIN_MM, SKIN, TINY
from gliomap.segmentation.imaging.masks import component_sums, components
from gliomap.segmentation.imaging.working_grid import SPACING

SCALP_MM = 9  # below the outline, which lies 3 mm outside the skin; no brain is this shallow
_AIR_QUANTILE = 0.7  # of the voxels at the sides: above the padding, below the head
_DEPTH_BLUR_MM = 8.0  # depths are good to about three times this
_CUT_AREA = 0.5  # of the widest slice; a top slice this large cuts through the brain
_PROBIT = 1.7  # the logistic function of this times x is the normal distribution's, within 0.01
_MIDDLE_MM = (20, 90)  # the least depth, and the most below the top: under the skull, over the face
_SHADING_MM = 20.0  # a sigma wider than gyri, and narrower than a coil's field
_SHADING_OUTLIER = 0.5  # of the logarithm; what differs more from its surroundings is no shading
_SHADING_STRIDE = 3  # voxels; a field so smooth needs no more samples


@dataclass(frozen=True, eq=False)
class HeadImages:
    """The sequences of a head with its skull on, at 2 mm.

    Attributes
    ----------
    images
        Each sequence, with 0 in air.
    imaged
        Where each sequence has data, and not its constant background.
    depth
        Millimeters below the skin. Where the images cut through the head, there is no skin.
    slices
        The axial slices that show the head, shaped to broadcast.
    """

    images: Mapping[Modality, Array]
    imaged: Mapping[Modality, Array]
    depth: Array
    slices: Array

    @classmethod
    def of(cls, coarse_images: Mapping[Modality, CoarseImage]) -> "HeadImages":
        """Outline the head in registered images, and leave out any whose air is not dark."""
        air = {m: _air_level(coarse.voxels) for m, coarse in coarse_images.items()}
        images = {
            m: c.voxels for m, c in coarse_images.items() if air[m] < min(air.values()) + SKIN
        }
        solid = _outline(np.max([image - air[m] for m, image in images.items()], axis=0))
        slices = np.asarray(solid.any(axis=(1, 2), keepdims=True))
        imaged = {m: coarse_images[m].imaged for m in images}
        return cls(images, imaged, _depth(solid), slices)

    @property
    def middle(self) -> Array:
        """What lies deep and high enough to be mostly brain."""
        least_depth, height = _MIDDLE_MM
        high = below_top_mm((self.depth > 0) & self.slices) < height
        middle: Array = (self.depth > least_depth) & self.slices & high
        return middle

    def unshaded(self, brain: Array) -> "HeadImages":
        """Scale each sequence to 1 in `brain`, by a bias field that is continued beyond it."""
        images = {
            m: image / _bias_field(image, brain & self.imaged[m] & (image > 0))
            for m, image in self.images.items()
        }
        return replace(self, images=images)


def component_with_most(mask: Array, of: Array) -> Array:
    """Keep the component of `mask` that holds the most of the mask `of`."""
    numbered = components(mask)
    piece: Array = mask & (numbered == component_sums(numbered, of).argmax())
    return piece


def _air_level(image: Array) -> float:
    """Measure the air, which padding with zeros leaves brighter than the darkest value."""
    sample = image[::2, ::2, ::2]
    # A sagittal or coronal slab has air at only two of its sides.
    return min(float(np.quantile(sample.take([0, -1], axis), _AIR_QUANTILE)) for axis in (1, 2))


def _outline(brightest: Array) -> Array:
    tissue = blur(blur(brightest, GRAIN_MM / 2, SPACING) > SKIN, GRAIN_MM, SPACING) > SKIN
    # Filled slice by slice, since airways and the cut through the neck leave it open in 3-D. Laid
    # side by side in a frame of air, all slices are labeled at once.
    air = np.pad(~tissue, ((0, 0), (1, 1), (1, 1)), constant_values=True)
    numbered = components(air.reshape(1, -1, air.shape[2])).reshape(air.shape)
    solid: Array = numbered[:, 1:-1, 1:-1] != numbered[0, 0, 0]
    return solid


def _depth(solid: Array) -> Array:
    """Estimate the millimeters below the surface from the blurred outline, which takes no SciPy."""
    areas = solid.sum(axis=(1, 2))
    top, room = int(np.flatnonzero(areas).max(initial=0)), int(_DEPTH_BLUR_MM)
    known = np.pad((areas > 0).astype(np.float32), (0, room))
    # Air lies above the last slice as far as the head has tapered there.
    known[top + 1 :] = max(1 - areas[top] / (_CUT_AREA * areas.max() or 1), 0)
    padded = np.pad(solid, ((0, room), (0, 0), (0, 0)))
    weights = np.broadcast_to(known[:, None, None], padded.shape)
    share = local_mean(padded, weights, _DEPTH_BLUR_MM, SPACING, 1)[:-room]
    # Under a flat surface, that share is the normal distribution of the depth.
    depth: Array = np.log(share.clip(min=TINY) / (1 - share).clip(min=TINY))
    depth *= _DEPTH_BLUR_MM / _PROBIT
    return depth


def _bias_field(image: Array, brain: Array) -> Array:
    """Fit a robust local mean to the brain's brightness."""
    strides = (slice(None, None, _SHADING_STRIDE),) * 3
    inside = brain[strides]
    if not inside.any():
        return np.ones_like(image)
    usual = np.median(image[strides][inside])
    logs = np.log(np.where(inside, image[strides] / usual, 1))
    level = np.zeros_like(logs)
    for _ in range(2):
        weights = inside * (1 - ((logs - level) / _SHADING_OUTLIER) ** 2).clip(min=0) ** 2
        level = local_mean(logs, weights, _SHADING_MM, _SHADING_STRIDE * SPACING, 0)
    axes = zip(image.shape, level.shape, strict=True)
    to_fine = [resampling_matrix(np.arange(fine) / _SHADING_STRIDE, few) for fine, few in axes]
    return along_axes(usual * np.exp(level), to_fine)
