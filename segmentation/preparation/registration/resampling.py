"""Resampling a scan's sequences by their motions, always from the voxels as acquired."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import align, share_lattice
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.geometry.voxels import background_value
from gliomap.core.progress import Progress
from gliomap.segmentation.parallel import in_threads
from gliomap.segmentation.preparation.registration.motion import Motion, is_rigid

_THICK_MM = 2.5  # thinner slices lose little by interpolation
# A thick slice and two linear interpolations blur by 5/12 of a slice², and this takes back 2/5.
_SHARPENING = 0.2


def apply_motions(
    scan: Scan, motions: Mapping[Modality, Motion], progress: Progress | None = None
) -> Scan:
    """Move sequences by rigid motions, which replace those that they had."""
    motions = {modality: np.array(given, np.float64) for modality, given in motions.items()}
    for modality, motion in motions.items():
        if modality not in scan.images:
            raise InputError(f"The case has no {modality} image to move.")
        if not is_rigid(motion):
            raise InputError(f"The motion of {modality} is not a 4 x 4 rigid transform.")
    originals = {
        modality: scan.as_acquired(modality)
        for modality, motion in motions.items()
        if modality in scan.originals or not np.array_equal(motion, np.eye(4))
    }

    def moved(modality: Modality) -> Array:
        if progress:
            progress.check()
        source = originals[modality]
        return _resampled(source.voxels, source.geometry.moved(motions[modality]), scan.geometry)

    images = dict(zip(originals, in_threads(moved, originals), strict=True))
    return replace(
        scan,
        images={**scan.images, **images},
        originals={**scan.originals, **originals},
        motions={**scan.motions, **motions},
    )


def _resampled(voxels: Array, source: Geometry, grid: Geometry) -> Array:
    fill = background_value(voxels)
    if source.spacing.max() > _THICK_MM and not share_lattice(source, grid):
        voxels = _sharpened(voxels, int(source.spacing.argmax()), fill)
    return align(voxels, source, grid, fill=fill, smooth=True)


def _sharpened(voxels: Array, axis: int, background: float) -> Array:
    """Sharpen an image across its slices.

    Interpolating between thick slices smears a bright tumor, whose outline then swells.
    """
    slices = np.moveaxis(voxels, axis, 0)
    darkest, brightest = voxels.min(), voxels.max()
    result = np.empty_like(voxels)
    # Slice by slice, the work stays in the processor's cache.
    for index, sharp in enumerate(np.moveaxis(result, axis, 0)):
        own = slices[index].astype(np.float32)
        change = 2 * own - slices[max(index - 1, 0)] - slices[min(index + 1, len(slices) - 1)]
        # The background stays, and no tissue sinks to it.
        limit = np.abs(own - np.float32(background)) / 2
        own += np.minimum(np.maximum(_SHARPENING * change, -limit), limit)
        own.clip(darkest, brightest, out=own)
        sharp[...] = own if voxels.dtype.kind == "f" else np.rint(own)
    return result
