"""Reading a DICOM Segmentation, whatever wrote it: binary, fractional or a label map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.utils import pixel_array

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.formats.dicom.derived.exam_tags import first_item, report_damage
from gliomap.core.io.formats.dicom.derived.record_tags import read_record, stated_authorship
from gliomap.core.io.formats.dicom.frames import (
    frame_affine,
    frame_count,
    frame_value,
    read_dataset,
)
from gliomap.core.io.formats.segments import Segment, assign_tissues
from gliomap.core.io.formats.stamp import Stamp, find_stamp
from gliomap.core.io.formats.stored_volume import StoredVolume, checked_geometry

# In slices: how far a frame may lie from where even spacing puts it.
_SPACING_TOLERANCE = 0.25
_AXIS_TOLERANCE = 1e-3  # millimeters per pixel; frames whose axes differ less are parallel
_POSITION_TOLERANCE = 0.01  # millimeters; nearer frames are on the same slice
_MAX_GUESSES = 1024  # at the number of slices between two frames


def open_dicom_seg(
    path: Path, sources: Sequence[Geometry] = ()
) -> tuple[StoredVolume, list[Segment], Stamp | None, str | None]:
    """Read and check the header of a DICOM-SEG.

    Returns the volume, the segments, gliomap's stamp if it has one, and the UID of the series that
    it was drawn on. The volume spans the slices from the first frame to the last, and has a layer
    for each binary segment. `sources` are the grids that it may have been drawn on, the likeliest
    first; they give the spacing of the slices where the file does not.
    """
    with report_damage(path, "DICOM-SEG"):
        header = read_dataset(path)
        if "SegmentSequence" not in header:
            raise InputError(
                f"{path} is DICOM, but not a segmentation. Give a DICOM-SEG or an RTSTRUCT."
            )
        is_map = header.SegmentationType == "LABELMAP"
        segments = _segments(header, is_map)
        layers = 1 if is_map else len(segments)
        size = int(header.Columns), int(header.Rows)
        checked_geometry(path, (*size, frame_count(header)), np.eye(4))
        frames = range(frame_count(header))
        if len(header.PerFrameFunctionalGroupsSequence) != len(frames):
            raise ValueError
        affine, slices, remarks = _slice_grid(path, header, sources)
        shape = (*size, int(slices.max()) + 1)
        geometry = checked_geometry(path, (*shape, layers), affine)
        numbers = [
            0 if is_map else frame_value(header, frame, "ReferencedSegmentNumber")
            for frame in frames
        ]
        stamp = find_stamp(str(header.get("ContentDescription")).encode())
        series = first_item(header, "ReferencedSeriesSequence").get("SeriesInstanceUID")
        record, authorship = read_record(header), _authorship(header)

    def read() -> Array:
        by_number = {segment.value: segment for segment in segments}
        voxels = np.zeros((*shape, layers), np.uint8, order="F")
        with report_damage(path, "DICOM-SEG"):
            pixels = pixel_array(read_dataset(path, with_pixels=True), raw=True)
            pixels = pixels.reshape(len(frames), *size[::-1])
            for frame, at, number in zip(pixels, slices, numbers, strict=True):
                if is_map:
                    voxels[..., at, 0] = np.where(np.isin(frame, list(by_number)), frame, 0).T
                else:
                    inside = _binary_mask(path, frame, header.get("MaximumFractionalValue") or 1)
                    voxels[..., at, by_number[number].layer][inside.T] = number
        return voxels

    volume = StoredVolume(path, geometry, read, layers, authorship, remarks=remarks, record=record)
    return volume, segments, stamp, series


def _segments(header: Dataset, is_map: bool) -> list[Segment]:
    items = [item for item in header.SegmentSequence if item.SegmentNumber or not is_map]
    if not all(0 <= item.SegmentNumber <= 255 for item in items):
        raise ValueError
    segments = [
        Segment(str(item.get("SegmentLabel")), int(item.SegmentNumber), None, 0 if is_map else at)
        for at, item in enumerate(items)
    ]
    kinds = (first_item(item, "SegmentedPropertyTypeCodeSequence") for item in items)
    return assign_tissues(segments, [kind.get("CodeValue") for kind in kinds])


def _authorship(header: Dataset) -> dict[str, str]:
    segments = [item for item in header.SegmentSequence if item.SegmentNumber]
    return stated_authorship(
        {str(item.get("SegmentAlgorithmType")) for item in segments},
        {str(item.get("SegmentAlgorithmName") or "") for item in segments} - {""},
    )


def _slice_grid(
    path: Path, header: Dataset, sources: Sequence[Geometry]
) -> tuple[NDArray[np.float64], NDArray[np.intp], tuple[str, ...]]:
    """Return the affine of even slices that hold all frames, each frame's slice, and notes."""
    affines = np.array([frame_affine(header, frame) for frame in range(frame_count(header))])
    if np.abs(affines[:, :3, :3] - affines[0, :3, :3]).max() > _AXIS_TOLERANCE:
        raise InputError(f"The frames of {path} are not parallel. Export one series' labels.")
    heights = affines[:, :3, 3] @ affines[0, :3, 2]
    low, high = affines[heights.argmin()].copy(), affines[heights.argmax()]
    heights -= heights.min()
    gaps = np.diff(np.sort(heights))
    gap = min(gaps[gaps > _POSITION_TOLERANCE], default=0.0)
    thickness = abs(float(frame_value(header, 0, "SliceThickness") or 0))
    known = [
        abs(float(frame_value(header, 0, "SpacingBetweenSlices") or 0)),
        *(_plane_distance(low, source) for source in sources),
    ]
    # Empty frames are left out, so the least gap may span many slices, each at least this thick.
    spanned = max(int(gap / thickness + _SPACING_TOLERANCE), 1) if thickness else 1
    guesses = [gap / count for count in range(spanned, 0, -1)[:_MAX_GUESSES]]
    for step in filter(None, (*known, *guesses, thickness)):
        slices = np.rint(heights / step).astype(np.intp)
        if np.abs(heights / step - slices).max() < _SPACING_TOLERANCE:
            # From the positions where they tell it: slices may be stacked at a tilt.
            low[:, 2] = (high - low)[:, 3] / slices.max() if slices.any() else low[:, 2] * step
            is_sure = step in known or abs(gap - thickness) < _POSITION_TOLERANCE < gap
            note = (
                f"The DICOM-SEG states no spacing of its slices, which is taken as {step:.3g} mm."
            )
            return low, slices, () if is_sure else (note,)
    raise InputError(
        f"The frames of {path} are not evenly spaced, or state no thickness. "
        "Export the labels as a volume, such as NIfTI, from the program that made them."
    )


def _plane_distance(frame: NDArray[np.float64], source: Geometry) -> float:
    """Return the distance between the source's planes if a frame lies in one of them, else 0."""
    to_source = np.linalg.solve(source.affine, frame)[:3]
    for across, down, per_mm, at in to_source:
        is_parallel = max(abs(across), abs(down)) < _AXIS_TOLERANCE
        if is_parallel and abs(at - round(at)) < _SPACING_TOLERANCE:
            return float(1 / abs(per_mm))
    return 0.0


def _binary_mask(path: Path, frame: Array, full: int) -> NDArray[np.bool_]:
    inside: NDArray[np.bool_] = frame != 0
    if full > 1 and (frame[inside] != full).any():
        raise InputError(f"{path} holds fractions, as a probability map does. Threshold it.")
    return inside
