"""The smooth deformation that is left between two aligned exams: brain shift and mass effect.

Written by hand on purpose: it matches the shading as it goes, which ITK's demons do not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.follow_up.evidence.exam_pair import ImagePair
from gliomap.segmentation.imaging.filters import blur, downsample, local_mean, upsample, whole_box

# The voxel size, the window's sigma, both in millimeters, and the rounds. A narrower window would
# bend old tissue into the shape of new.
_LEVELS = ((4.0, 12.0, 12), (2.5, 7.0, 4))
_SMOOTHING = 0.3  # of the window
_STEP = 2.0  # times the step that is exact for a flat edge; a lesion has edges in all directions
_FLAT = 1e-4  # the squared slope, per mm², under which an image has nothing to follow
_OTHER_TISSUE = 0.4  # of the brain's median; a difference this large counts half
_SAME_TISSUE = 0.25  # of a voxel's brightness; a smaller difference is shading or dose
_SHADING_MM = 10.0


@dataclass(frozen=True, eq=False)
class Deformation:
    """Where each voxel of a box lay in the source, and how much darker it was there.

    Attributes
    ----------
    positions
        The source's voxel coordinates, by axis.
    gain
        The factor that shades the deformed source like the target.
    """

    positions: Array
    gain: Array

    @classmethod
    def between(cls, images: ImagePair, spacing: Array) -> "Deformation":
        """Follow the edges of the source to those of the target, by windowed optical flow.

        References
        ----------
        .. [1] B. D. Lucas and T. Kanade, "An iterative image registration technique with an
               application to stereo vision", IJCAI, 674-679, 1981.
        """
        fine = whole_box(images.known.shape)
        shifts = np.zeros((3, 1, 1, 1), np.float32)
        last, last_step = whole_box((1, 1, 1)), _LEVELS[0][0]
        for step, window, rounds in _LEVELS:
            box = whole_box((np.array(images.known.shape) * spacing / step).clip(min=2))
            source, target = (
                downsample(image, fine, box, step / spacing)
                for image in (images.source, images.target)
            )
            shifts = np.array(
                [upsample(s, last, box, np.full(3, last_step / step)) for s in shifts]
            )
            shifts, gain = _refine(source, target, shifts, step, window, rounds)
            last, last_step = box, step
        widths = last_step / spacing
        shifts = np.array([upsample(s, last, fine, widths) for s in shifts])
        return cls(_positions(shifts, spacing), upsample(gain, last, fine, widths))

    def apply(self, volume: Array, *, smooth: bool = True) -> Array:
        """Deform a volume that fills the box: linearly, or else from the nearest voxel."""
        return _resample(volume, self.positions, smooth)


def _refine(
    source: Array, target: Array, shifts: Array, step: float, window: float, rounds: int
) -> tuple[Array, Array]:
    """Improve the shifts, in millimeters, on one level; also return the gain."""
    spacing = np.full(3, step)
    inside = blur(np.ones_like(source), _SMOOTHING * window, spacing)
    for _ in range(rounds):
        moved = _resample(source, _positions(shifts, spacing), smooth=True)
        same = np.abs(target - moved) < _SAME_TISSUE * moved
        after, before = (local_mean(one, same, _SHADING_MM, spacing, 1) for one in (target, moved))
        gain = after / before
        moved *= gain
        rest = target - moved
        slopes = np.gradient((moved + target) / 2, step)
        weights = 1 / (1 + np.square(rest / _OTHER_TISSUE))
        steepness = blur(np.square(slopes).sum(axis=0) * weights, window, spacing) + _FLAT
        steps = (_STEP * blur(s * rest * weights, window, spacing) / steepness for s in slopes)
        stepped = (shift + one for shift, one in zip(shifts, steps, strict=True))
        shifts = np.array([blur(one, _SMOOTHING * window, spacing) for one in stepped]) / inside
    return shifts, gain


def _positions(shifts: Array, spacing: Array) -> Array:
    """Add shifts, in millimeters, to the coordinates of their voxels."""
    voxels = np.indices(shifts.shape[1:], np.float32)
    positions: Array = voxels + shifts / spacing.astype(np.float32)[:, None, None, None]
    return positions


def _resample(volume: Array, positions: Array, smooth: bool) -> Array:
    output = np.float32 if smooth else volume.dtype
    moved: Array = ndimage.map_coordinates(volume, positions, output, int(smooth), mode="nearest")
    return moved
