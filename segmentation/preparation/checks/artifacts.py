"""Faults of acquisition and storage that change what a tumor looks like."""

import numpy as np

from gliomap.core.geometry.volume import Array, Volume
from gliomap.segmentation.imaging.foreground import GRAIN_MM

_MOST_CLIPPED = 0.0075  # of the brain, about 10 mL; an unclipped image has a few voxels at its top
_PLATEAU = 0.002  # of the range: resampling leaves a clipped plateau not quite flat
_MM3_PER_SAMPLE = 200  # so lines of 1 mm voxels lie 14 mm apart
_EDGE_MM = 1.5  # to each side; finer detail is mostly noise
_THICKEST_MM = 4.1  # slices that are thicker were not encoded by phase
_NEAREST_GHOST_MM = 18  # gyri repeat at less than this
_MOST_GHOSTING = 0.06  # a correlation; a ghost of a quarter of the signal gives about 0.15
_LEAST_LINE_VOXELS = 3000  # with fewer, chance comes near that correlation
_FAINT_EDGES = 0.6  # the share of edges that keep their size
_CORNER_VOXELS = 6  # the side of a cube in each corner, which no head reaches
_NOISY_AIR = 0.2  # of the brain's brightness; ordinary noise is several times less
_QUIET = 0.5  # of the roughness of noisy air


def is_clipped(values: Array) -> bool:
    """Tell whether many of the brain's values share the highest one."""
    if not len(values):
        return False
    return bool(np.mean(values >= values.max() - _PLATEAU * np.ptp(values)) > _MOST_CLIPPED)


def has_ghosts(volume: Volume) -> bool:
    """Tell whether the image's edges repeat at one distance along an axis, as a ghost's do."""
    spacing = volume.geometry.spacing
    axes = np.flatnonzero(spacing <= _THICKEST_MM).tolist()
    return any(_echo(volume.voxels, spacing, axis) > _MOST_GHOSTING for axis in axes)


def _echo(voxels: Array, spacing: Array, axis: int) -> float:
    """Measure the highest peak of the edges' autocorrelation along an axis."""
    steps = np.maximum(np.rint(np.sqrt(_MM3_PER_SAMPLE / spacing[axis]) / spacing), 1).astype(int)
    steps[axis] = 1
    length, nearest = voxels.shape[axis], int(_NEAREST_GHOST_MM / spacing[axis])
    lines = np.moveaxis(voxels[tuple(slice(None, None, step) for step in steps)], axis, -1)
    lines = lines.reshape(-1, length)
    lines = lines[(lines != lines[:, :1]).any(axis=1)].astype(np.float32)
    reach = max(round(_EDGE_MM / spacing[axis]), 1)
    edges = 2 * lines - np.roll(lines, reach, 1) - np.roll(lines, -reach, 1)
    sizes = np.abs(edges[edges != 0])
    if length // 2 <= nearest or len(sizes) < _LEAST_LINE_VOXELS:
        return 0.0
    # Limited, so that the many faint edges outvote the brain's own surface.
    limit = np.quantile(sizes[:: len(sizes) // _LEAST_LINE_VOXELS], _FAINT_EDGES)
    spectrum = np.fft.rfft((edges / limit).clip(-1, 1))
    correlation = np.abs(np.fft.irfft(np.square(np.abs(spectrum)).sum(axis=0), length))
    # Interpolated slices repeat too, but at every multiple of a short distance.
    ripple = correlation[nearest // 2 : nearest].max()
    return float((correlation[nearest : length // 2 + 1].max() - ripple) / correlation[0])


def has_noisy_air(volume: Volume) -> bool:
    """Tell whether the air is bright noise, as in a ratio of two images such as MP2RAGE."""
    voxels, axis = volume.voxels, int(volume.geometry.spacing.argmin())
    if min(voxels.shape) < 2:
        return False
    center = voxels[tuple(slice(n // 3, n - n // 3, 3) for n in voxels.shape)]
    air, darkest = _air_roughness(voxels, axis)
    if not air or air < _NOISY_AIR * (np.median(center) - darkest):
        return False
    reach = 2 * _CORNER_VOXELS
    near = voxels[tuple(slice(max(n // 2 - reach, 0), n // 2 + reach) for n in voxels.shape)]
    return bool(np.median(_steps_along(near, axis)) < _QUIET * air)


def without_air_noise(volume: Volume) -> Volume:
    """Darken what is as rough as noisy air, which bone is too. Other volumes stay as they are."""
    if not has_noisy_air(volume):
        return volume
    from scipy import ndimage  # slow to import, and few exams get here

    voxels, spacing = volume.voxels, volume.geometry.spacing
    axis = int(spacing.argmin())
    air, darkest = _air_roughness(voxels, axis)
    roughness = ndimage.gaussian_filter(_steps_along(voxels, axis), GRAIN_MM / spacing)
    quiet = np.where(roughness < _QUIET * air, voxels, voxels.dtype.type(darkest))
    return Volume(quiet, volume.geometry)


def _air_roughness(voxels: Array, axis: int) -> tuple[float, float]:
    """Measure the usual step between neighbors in the corners, and the darkest value there."""
    ends = (slice(_CORNER_VOXELS), slice(-_CORNER_VOXELS, None))
    corners = np.array([voxels[x, y, z] for x in ends for y in ends for z in ends])
    steps = _steps_along(corners, axis + 1).mean(axis=(1, 2, 3))
    return float(np.median(steps)), float(corners.min())


def _steps_along(voxels: Array, axis: int) -> Array:
    values = voxels.astype(np.float32)
    return np.abs(np.diff(values, axis=axis, append=values.take([-2], axis)))
