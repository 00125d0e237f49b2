"""From a stack of DICOM slices to a volume on a regular grid.

Written by hand on purpose: real series have gaps, uneven spacing and several echoes, which must be
split, interpolated or refused, and the user told.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.io.formats.dicom.pixels import read_pixels
from gliomap.core.io.formats.dicom.series import Stack, group_by_position, slice_positions
from gliomap.core.io.formats.dicom.slices import DicomFrame
from gliomap.core.io.formats.stored_volume import StoredVolume, checked_geometry
from gliomap.core.progress import Progress

_GRID_TOLERANCE = 0.05  # how far a slice may lie off a regular grid, in slice distances
_MAX_SHIFT = 0.5  # pixels that a slice may lie off the line from the first slice to the last
_MAX_UNSAID_TURN = 1.0  # millimeters that a slice's far corner may be moved without a note
MOSAIC = (
    "is a Siemens mosaic, with many slices as the tiles of one picture. To use it as a volume, "
    "convert it to NIfTI, as dcm2niix does."
)
_MAX_GAP = 15.0  # millimeters; a lesion could hide in a wider gap
_MAX_GAP_STEPS = 2.5  # in slice distances, so that one thick slice may be missing


def common_folder(frames: Sequence[DicomFrame]) -> Path:
    """Return the deepest folder that holds the files of all the frames."""
    return Path(os.path.commonpath({frame.file.parent for frame in frames}))


def open_stack(stack: Stack, title: str, progress: Progress) -> StoredVolume:
    """Check a stack's geometry, leaving its pixels for later.

    The volume's axes are columns, rows and slices, the slices ascending along their normal.
    """
    folder = common_folder(stack)
    where = f"{title} in {folder}"
    checked_geometry(where, (*stack[0].size, max(frame.count for frame in stack)), np.eye(4))
    frames = [at[0] for at in group_by_position(stack)]
    remarks = []
    if "MOSAIC" in stack[0].acquisition.image_type.upper():
        if len(frames) > 1:  # a single picture can be viewed, and is never taken for a volume
            raise InputError(f"{where} {MOSAIC}")
        remarks.append(f"{title} {MOSAIC}")
    if doubled := len(stack) - len(frames):
        remarks.append(f"{title} has {doubled} of its slices twice; the first of each is used.")
    indices = _slice_indices(slice_positions(frames), where)
    length = round(indices[-1]) + 1
    affine = _affine(frames, indices, where)
    geometry = checked_geometry(where, (*frames[0].size, length), affine)
    if not np.array_equal(indices, np.rint(indices)):
        remarks.append(
            f"The slices of {title} are unevenly spaced, and were interpolated to "
            f"{geometry.spacing[2]:.3g} mm."
        )
    elif length > len(frames):
        missing = length - len(frames)
        remarks.append(f"{title} lacks {missing} of its {length} slices, which were interpolated.")
    if frames[0].set_apart:
        remarks.append(
            f"{title} is without {frames[0].set_apart} of the series' slices, which have another "
            "angle or size."
        )
    if beyond := _missing_at_ends(frames, length):
        remarks.append(f"By its tags, {title} lacks {beyond} of its slices at its ends.")
    if (turn := _largest_turn(frames, affine)) > _MAX_UNSAID_TURN:
        remarks.append(
            f"The slices of {title} are not quite parallel; their corners were moved by up to "
            f"{turn:.1f} mm."
        )
    if any(frame.is_inverted for frame in frames):
        remarks.append(f"{title} is stored as a negative, and was inverted.")
    return StoredVolume(
        folder,
        replace(geometry, is_oriented=frames[0].has_position),
        lambda: _on_regular_grid(_read_frames(frames, progress), indices),
        title=title,
        remarks=tuple(remarks),
        dicom_files=tuple(dict.fromkeys(frame.file for frame in frames)),
        exam=frames[0].exam,
    )


def _missing_at_ends(frames: Stack, length: int) -> int:
    """Count the slices that the tags place beyond a grid of this length."""
    first = frames[0]
    if first.count > 1 or len(frames) == 1:
        return 0
    numbers = [frame.order[1] for frame in frames]
    before = int(min(numbers)) - 1
    # Numbers that start higher still go on from another series, or from another stack of this.
    counts_slices = max(numbers) - before == length and before < length and not first.elsewhere
    by_count = first.stated_slices - length - first.elsewhere
    return max(by_count if first.stated_slices or not counts_slices else before, 0)


def _largest_turn(frames: Stack, affine: NDArray[np.float64]) -> float:
    """Return how far the grid moves any slice's far corner, in millimeters."""
    errors = np.array([frame.affine[:3, :2] for frame in frames]) - affine[:3, :2]
    return float(np.linalg.norm(errors @ frames[0].size, axis=1).max())


def _slice_indices(positions: NDArray[np.float64], where: str) -> NDArray[np.float64]:
    """Return each slice's index on a regular grid; whole numbers if the slices lie on it."""
    if len(positions) == 1:
        return np.zeros(1)
    gaps = np.diff(positions)
    usual = float(np.sort(gaps)[(len(gaps) - 1) // 2])
    if gaps.max() > max(_MAX_GAP, _MAX_GAP_STEPS * usual):
        raise InputError(
            f"{where} lacks slices: there is a gap of {gaps.max():.0f} mm. Export it again, whole."
        )
    offsets = positions - positions[0]
    # Counted gap by gap, so that the rounding of the positions does not add up.
    whole = np.concatenate([[0], np.cumsum(np.maximum(np.rint(gaps / usual), 1))])
    if np.abs(offsets / offsets[-1] * whole[-1] - whole).max() < _GRID_TOLERANCE:
        return whole
    return np.asarray(offsets / offsets[-1] * np.ceil(offsets[-1] / usual - _GRID_TOLERANCE))


def _affine(frames: Stack, indices: NDArray[np.float64], where: str) -> NDArray[np.float64]:
    """Return the affine, whose third axis joins the slices' corners.

    With a tilted gantry, that is not their normal.
    """
    affine = frames[0].affine.copy()
    affine[:3, :2] = np.median([frame.affine[:3, :2] for frame in frames], axis=0)
    corners = np.array([frame.affine[:3, 3] for frame in frames]) - affine[:3, 3]
    if len(frames) == 1:
        affine[:3, 2] *= frames[0].thickness
        return affine
    affine[:3, 2] = corners[-1] / indices[-1]
    if np.abs(np.linalg.solve(affine[:3, :3], corners.T)[:2]).max() > _MAX_SHIFT:
        raise InputError(
            f"The slices of {where} are shifted against one another, so they form no volume. "
            "Give another series."
        )
    return affine


def _read_frames(frames: Stack, progress: Progress) -> Array:
    by_file: dict[Path, list[int]] = {}
    for at, frame in enumerate(frames):
        by_file.setdefault(frame.file, []).append(at)
    is_scaled = any(frame.rescale != (1, 0) for frame in frames)
    voxels = None
    padded: dict[int, NDArray[np.bool_]] = {}
    for file, places in by_file.items():
        progress.check()
        first = frames[places[0]]
        pixels, padding = read_pixels(file, (first.count, *frames[0].size[::-1]), first.pixels)
        dtype = np.dtype(np.float32) if is_scaled else pixels.dtype.newbyteorder("=")
        if voxels is None:
            voxels = np.empty((*frames[0].size, len(frames)), dtype, order="F")
        voxels = voxels.astype(np.promote_types(voxels.dtype, dtype), copy=False)
        for at in places:
            plane, (slope, intercept) = pixels[frames[at].index].T, frames[at].rescale
            voxels[..., at] = plane * slope + intercept if is_scaled else plane
            if padding is not None:
                padded[at] = padding[frames[at].index].T
    assert voxels is not None
    inverted = [at for at, frame in enumerate(frames) if frame.is_inverted]
    return _as_displayed(voxels, inverted, padded) if inverted or padded else voxels


def _as_displayed(
    voxels: Array, inverted: list[int], padded: dict[int, NDArray[np.bool_]]
) -> Array:
    """Turn negative slices into positive ones, and make padding as dark as air."""
    is_image = np.ones_like(voxels, bool)
    for at, padding in padded.items():
        is_image[..., at] = ~padding
    if inverted:
        voxels = voxels.astype(np.float32)
        negatives = voxels[..., inverted]
        # From the highest value and not the type's, so that air is zero, as in any MR image.
        air = negatives.max(where=is_image[..., inverted], initial=negatives.min())
        voxels[..., inverted] = air - negatives
    voxels[~is_image] = voxels.min(where=is_image, initial=0)
    return voxels


def _on_regular_grid(slices: Array, indices: NDArray[np.float64]) -> Array:
    """Interpolate linearly between the neighbors where no slice was acquired."""
    length = round(indices[-1]) + 1
    if np.array_equal(indices, np.arange(length)):
        return slices
    voxels = np.empty((*slices.shape[:2], length), slices.dtype, order="F")
    for at, place in enumerate(np.interp(np.arange(length), indices, np.arange(len(indices)))):
        below = min(int(place), len(indices) - 2)
        share = place - below
        plane = slices[..., below] * (1 - share) + slices[..., below + 1] * share
        voxels[..., at] = plane if voxels.dtype.kind == "f" else np.rint(plane)
    return voxels
