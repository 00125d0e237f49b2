"""Rigid registration by mutual information, coarse to fine, the same on every run."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.coarse_image import CoarseImage
from gliomap.segmentation.imaging.filters import along_axes, gaussian_matrix
from gliomap.segmentation.preparation.registration.motion import Motion, nudged

_BINS = 32  # of the joint histogram, so about ten for the brain's tissues
_MM_PER_RADIAN = 60.0  # how far a turn carries a typical point of the brain
_MOST_STEPS = 60  # on each level of the pyramid; only a search that is lost needs them
_STRIDES = (3, 2, 1)  # voxels of 2 mm between those of each level
# On the finest level. On others, samples are fewer by the stride, steps longer by its square.
_SAMPLES = 15000  # twice as many register no better
_FIRST_STEP_MM, _LAST_STEP_MM = 0.5, 0.04  # the last is well below the error of registration


@dataclass(frozen=True)
class _ItkImages:
    moving: sitk.Image
    fixed: sitk.Image
    region: sitk.Image
    sampled_share: float

    @classmethod
    def of(
        cls, moving: CoarseImage, fixed: CoarseImage, region: Array, stride: int
    ) -> "_ItkImages":
        share = min(_SAMPLES * stride**2 / int(np.count_nonzero(region)), 1)
        mask = _placed(region[(np.s_[::stride],) * 3].view(np.uint8), fixed, stride)
        return cls(_image(moving, stride), _image(fixed, stride), mask, share)


def register(
    moving: CoarseImage, fixed: CoarseImage, starts: Iterable[Motion], progress: Progress
) -> Motion:
    """Find the motion that registers `moving` to `fixed`, from the best of the `starts`.

    References
    ----------
    .. [1] D. Mattes, D. R. Haynor, H. Vesselle, T. K. Lewellen and W. Eubank, "PET-CT image
           registration in the chest using free-form deformations", IEEE Transactions on Medical
           Imaging 22(1), 120-128, 2003. doi:10.1109/TMI.2003.809072
    """
    candidates = list(starts)
    for stride in _STRIDES:
        images = _ItkImages.of(moving, fixed, fixed.cranium, stride)
        tried = [_optimize(images, fixed.center, start, stride, progress) for start in candidates]
        candidates = [max(tried, key=lambda result: result[1])[0]]
    return candidates[0]


def refine_inside_brain(
    moving: CoarseImage, fixed: CoarseImage, motion: Motion, progress: Progress
) -> Motion:
    """Refine a motion of stripped brains, free of the pull of their masks' edges and their bias."""
    region = fixed.interior
    if not region.any():
        return motion
    moving, fixed = moving.locally_normalized(), fixed.locally_normalized()
    for stride in _STRIDES[1:]:
        images = _ItkImages.of(moving, fixed, region, stride)
        motion, _ = _optimize(images, fixed.center, motion, stride, progress)
    return motion


def centering_motion(
    moving: CoarseImage, fixed: CoarseImage, degrees: tuple[float, float, float]
) -> Motion:
    """Make a starting motion that turns the moving head and puts its center on the fixed one's."""
    return nudged(np.eye(4), moving.center, fixed.center - moving.center, degrees)


def _optimize(
    images: _ItkImages, center: Array, start: Motion, stride: int, progress: Progress
) -> tuple[Motion, float]:
    """Improve a motion by gradient descent, and return it with its mutual information."""
    progress.check()
    method = sitk.ImageRegistrationMethod()
    # Threads would sum the histogram in an order that varies.
    method.SetNumberOfThreads(1)
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(_BINS)
    method.SetMetricFixedMask(images.region)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(images.sampled_share, seed=1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(
        _FIRST_STEP_MM * stride**2,
        _LAST_STEP_MM * stride**2,
        _MOST_STEPS,
        gradientMagnitudeTolerance=1e-9,
    )
    method.SetOptimizerScales([_MM_PER_RADIAN**2] * 3 + [1] * 3)
    # ITK's transforms point from the fixed image to the moving one.
    back = np.linalg.inv(start)
    transform = sitk.Euler3DTransform()
    transform.SetCenter(center.tolist())
    transform.SetMatrix(back[:3, :3].ravel().tolist(), 1e-6)
    transform.SetTranslation((back[:3, :3] @ center + back[:3, 3] - center).tolist())
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(images.fixed, images.moving)
    except RuntimeError:  # the images slid apart
        return start, 0.0
    back[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    back[:3, 3] = transform.TransformPoint((0, 0, 0))
    return np.asarray(np.linalg.inv(back), np.float64), -method.GetMetricValue()


def _image(coarse: CoarseImage, stride: int) -> sitk.Image:
    voxels = coarse.voxels
    if stride > 1:
        blurs = [gaussian_matrix(length, stride - 1)[::stride] for length in voxels.shape]
        voxels = along_axes(voxels, [rows / rows.sum(axis=1, keepdims=True) for rows in blurs])
    return _placed(voxels, coarse, stride)


def _placed(voxels: Array, coarse: CoarseImage, stride: int) -> sitk.Image:
    """Make an ITK image of voxels that were taken from `coarse` at this stride."""
    grid = coarse.geometry
    image = sitk.GetImageFromArray(np.ascontiguousarray(voxels.T))
    image.SetSpacing((grid.spacing * stride).tolist())
    image.SetDirection((grid.affine[:3, :3] / grid.spacing).ravel().tolist())
    image.SetOrigin(grid.affine[:3, 3].tolist())
    return image
