"""The level of healthy tissue across the brain: the bias field, fitted around the tumor."""

from itertools import product

import numpy as np
from numpy.polynomial.legendre import legvander

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import along_axes, blur, local_mean
from gliomap.segmentation.imaging.working_grid import SPACING

_DEGREE = 3  # a higher one follows the anatomy and the tumor
_POWERS = np.array([p for p in product(range(_DEGREE + 1), repeat=3) if sum(p) <= _DEGREE])
_PENALTY_BY_DEGREE = np.array([0, 0.1, 1, 3])  # coils shade smoothly, so the higher terms are small
# A flexible field would swallow a large tumor, so it starts stiff and relaxes round by round.
_STIFFNESS = (0.1, 0.03, 0.01, 0.003, 0.001, 0.001)
# Where no sequence shows the edema to leave out, a supple field sinks into it, and the white
# matter beside it then seems to enhance.
_STIFFNESS_BLIND = (0.1, 0.03, 0.02, 0.02)
_WHITE_SPREADS = 0.5  # the width of the soft step from gray to white matter
_LATTICE = (slice(None, None, 2),) * 3  # every 4 mm is plenty for 20 terms
_DARKEST = 0.05  # of the median; keeps the logarithm finite
_LESION_BLUR_MM = 5.0  # wider than the cortex is thick
_LESION_SPREADS = 1.5  # of that blurred brightness; healthy tissue stays below
_SHARE_OF_BRIGHTEST = 0.25  # beside a bright tumor, cortex below this is healthy and stays in
_OUTLIER_MEDIANS = 3.6  # of the squared Mahalanobis distance; leaves out fluid and vessels
_LEAST_SPREAD = 0.02  # of the level; no scanner's noise is lower


def fit_healthy_levels(
    channels: Array, inside: Array, edema_channels: int, *, correct_bias: bool
) -> tuple[list[Array], Array]:
    """Fit each channel's smooth level of healthy tissue, and its relative spread around that.

    `channels` is (c, z, y, x), positive, on the working grid. The fit is a robust cubic polynomial
    on the logarithms (a constant without `correct_bias`), away from broad regions that are bright
    in the first `edema_channels`: FLAIR and T2, FLAIR alone, or none.
    """
    sampled = inside[_LATTICE]
    logs = np.log(np.maximum(channels[(slice(None), *_LATTICE)][:, sampled].T, _DARKEST))
    legendre = [legvander(np.linspace(-1, 1, n), _DEGREE).astype(np.float32) for n in inside.shape]
    z, y, x = (
        axis[::2, powers][at]
        for axis, powers, at in zip(legendre, _POWERS.T, np.nonzero(sampled), strict=True)
    )
    basis = z * y * x
    penalty = np.diag(_PENALTY_BY_DEGREE[_POWERS.sum(axis=1)]) * (1 if correct_bias else 1e9)
    floor = np.eye(len(channels)) * _LEAST_SPREAD**2

    residuals = logs - np.median(logs, axis=0)
    covariance = np.diag((1.48 * np.median(np.abs(residuals), axis=0)) ** 2) + floor
    for stiffness in _STIFFNESS if edema_channels else _STIFFNESS_BLIND:
        spread = np.sqrt(covariance.diagonal())
        brightness = residuals[:, 0] / spread[0]
        if edema_channels > 1:
            brightness = np.minimum(brightness, residuals[:, 1] / spread[1] + 0.5)
        healthy = _away_from_lesions(brightness * (edema_channels > 0), sampled)
        distances = np.einsum("nc,nc->n", residuals @ np.linalg.inv(covariance), residuals)
        cutoff = _OUTLIER_MEDIANS * np.median(distances[healthy]) + 1e-6
        weights = ((1 - distances / cutoff).clip(min=0) ** 2 * healthy).astype(np.float32)
        weights /= weights.sum()
        shaping = weights
        if not edema_channels:  # white matter shapes the field, since edema looks like gray matter
            shaping = weights * (1 + np.tanh(brightness / _WHITE_SPREADS, dtype=np.float32))
            shaping /= shaping.sum()
        weighted = basis.T * shaping
        coefficients = np.linalg.solve(weighted @ basis + stiffness * penalty, weighted @ logs)
        if not edema_channels:  # its level is still that of all healthy tissue
            coefficients[0] += weights @ (logs - basis @ coefficients)
        residuals = logs - basis @ coefficients.astype(np.float32)
        covariance = (residuals.T * weights) @ residuals + floor

    cubes = np.zeros((len(channels), *(_DEGREE + 1,) * 3))
    cubes[(slice(None), *_POWERS.T)] = coefficients.T
    levels = [np.exp(along_axes(cube, legendre)) for cube in cubes]
    return levels, np.sqrt(covariance.diagonal())


def _away_from_lesions(brightness: Array, sampled: Array) -> Array:
    volume = np.zeros(sampled.shape, np.float32)
    volume[sampled] = brightness.clip(0, 8)
    broad = local_mean(volume, sampled, _LESION_BLUR_MM, 2 * SPACING, 0)
    lesion = broad > max(_LESION_SPREADS, _SHARE_OF_BRIGHTEST * broad[sampled].max())
    healthy: Array = blur(lesion, _LESION_BLUR_MM, 2 * SPACING)[sampled] < 0.1
    return healthy if healthy.mean() > 0.25 else np.ones_like(healthy)
