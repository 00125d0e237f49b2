"""NIfTI and Analyze files.

Written by hand on purpose: inflating through ISA-L, straight into the array, is about three times
as fast as reading with nibabel. nibabel is imported only for an Analyze header.
"""

import logging
import math
import struct
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Geometry, NiftiForms
from gliomap.core.io.files.compression import GZIP_MAGIC, InflateError, wrap_gzip
from gliomap.core.io.files.paths import bare_name, extracted, full_suffix, open_file
from gliomap.core.io.formats.nifti_header import (
    NIFTI1_BYTES,
    NIFTI2_BYTES,
    VolumeHeader,
    decode_header,
    encode_header,
)
from gliomap.core.io.formats.stored_volume import (
    StoredVolume,
    check_file_size,
    checked_geometry,
    damaged_error,
    not_real_error,
)
from gliomap.core.io.formats.suffixes import data_files

logger = logging.getLogger(__name__)

_READ_ERRORS = (OSError, EOFError, ValueError, OverflowError, zlib.error, InflateError)
_NO_HEADER = "it has no valid NIfTI header"
_RECORD_START = b"gliomap record\n"
_MAX_DESCRIPTION = 79  # characters in the header's own field
_MAX_EXTENSION_BYTES = 2**25
_VOX_OFFSET_AT = 108  # bytes into a NIfTI-1 header
_COMMENT_CODE = 6  # the kind of extension that holds plain text
_CHUNK_BYTES = 2**18  # small enough to stay in the processor's cache


@np.errstate(all="ignore")  # numbers that make no sense are refused, without a warning too
def open_nifti(path: Path) -> StoredVolume:
    """Read and check the header of a NIfTI-1, NIfTI-2 or Analyze file."""
    try:
        header = _read_header(path)
        record = _read_record(path, header)
    except _READ_ERRORS as error:
        raise damaged_error(path, error) from error
    return nifti_volume(path, header, lambda: _read_voxels(path, header), record)


@np.errstate(all="ignore")
def nifti_volume(
    path: Path, header: VolumeHeader, read: Callable[[], Array], record: str = ""
) -> StoredVolume:
    """Check a header, and describe its volume. `read` returns the scaled voxels."""
    if header.dtype.kind not in "iuf":
        raise not_real_error(path)
    geometry = checked_geometry(path, header.shape, header.affine)
    qform = None if header.unused_qform is None else Geometry(geometry.shape, header.unused_qform)
    layers = math.prod(header.shape[3:])
    shape = (*geometry.shape, layers) if layers > 1 else geometry.shape
    return StoredVolume(
        path,
        replace(geometry, is_oriented=header.is_oriented, forms=header.forms),
        lambda: read().reshape(shape, order="F"),
        layers,
        qform_geometry=None if qform is None or qform.matches(geometry) else qform,
        record=record,
    )


def write_nifti(
    path: Path,
    voxels: Array,
    geometry: Geometry,
    description: str,
    forms: NiftiForms | None,
    record: str = "",
) -> None:
    """Write a NIfTI-1 file, placed by the `forms` of its source if it has any."""
    header = nifti_start(voxels, geometry, description, forms, record)
    voxels = voxels.astype(voxels.dtype.newbyteorder("<"), copy=False)
    with path.open("wb") as packed, wrap_gzip(packed, path) as file:
        file.write(header)
        file.write(voxels.ravel(order="F").view(np.uint8).data)


def nifti_start(
    voxels: Array, geometry: Geometry, description: str, forms: NiftiForms | None, record: str
) -> bytes:
    """Return all that precedes the voxels in a NIfTI-1 file: the header and its extensions."""
    short = short_description(description)
    header = encode_header(voxels.shape, voxels.dtype, geometry.affine, short, forms)
    if record:
        header = _with_extension(header, _RECORD_START + record.encode(errors="replace"))
    return header if short == description else _with_extension(header, description.encode())


def short_description(description: str) -> str:
    """Fit a text into the header's field. Cut off, its longest word would say something else."""
    if len(description) <= _MAX_DESCRIPTION:
        return description
    return description.replace(f" {max(description.split(), key=len)}", "")


def record_among(extensions: bytes) -> str:
    """Return the record among the extensions, where zeros pad it; empty if there is none."""
    return extensions.partition(_RECORD_START)[2].partition(b"\0")[0].decode(errors="replace")


@np.errstate(all="ignore")
def scaled(voxels: Array, slope: float, intercept: float) -> Array:
    """Turn stored values into intensities."""
    if (slope, intercept) == (1, 0):
        return voxels
    return voxels.astype(np.float32) * np.float32(slope) + np.float32(intercept)


def _with_extension(header: bytes, comment: bytes) -> bytes:
    """Put a comment before the other extensions of a NIfTI-1 header. A zero ends its text."""
    size = (8 + len(comment)) // 16 * 16 + 16
    fields = bytearray(header[:NIFTI1_BYTES])
    struct.pack_into("<f", fields, _VOX_OFFSET_AT, len(header) + size)
    extension = (struct.pack("<2i", size, _COMMENT_CODE) + comment).ljust(size, b"\0")
    return b"".join([fields, b"\1\0\0\0", extension, header[NIFTI1_BYTES + 4 :]])


def _read_header(path: Path) -> VolumeHeader:
    with open_file(path) as packed:
        _check_suffix(path, is_gzip=packed.peek(len(GZIP_MAGIC)).startswith(GZIP_MAGIC))
        with wrap_gzip(packed, path) as file:
            start = file.read(NIFTI2_BYTES)
    if header := decode_header(start, is_pair=_is_pair(path)):
        return header
    if not _is_pair(path):
        raise ValueError(_NO_HEADER)
    return _read_analyze_header(path, start)


def _read_record(path: Path, header: VolumeHeader) -> str:
    if _is_pair(path) or header.offset <= NIFTI1_BYTES + len(_RECORD_START):
        return ""
    with open_file(path) as packed, wrap_gzip(packed, path) as file:
        return record_among(file.read(min(header.offset, _MAX_EXTENSION_BYTES)))


def _check_suffix(path: Path, *, is_gzip: bool) -> None:
    if full_suffix(path) == ".nii" and is_gzip:
        raise InputError(f"{path} is compressed but not named so. Rename it to end in .nii.gz.")
    if full_suffix(path) == ".nii.gz" and not is_gzip:
        raise InputError(
            f"{path} is not a gzip file. If it was unpacked, rename it to end in .nii; "
            "otherwise copy or download it again."
        )


def _read_analyze_header(path: Path, start: bytes) -> VolumeHeader:
    """Read it through nibabel, which knows SPM's variants and its orientation file."""
    import nibabel
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    logger.debug("The header is not NIfTI; reading it as Analyze")
    try:
        with extracted(path, [path.with_name(f"{bare_name(path)}.mat")]) as real:
            image: Any = nibabel.load(real)
        # A loaded image's header no longer has the scaling and the offset.
        stored = type(image.header)(start[: image.header.sizeof_hdr], check=False)
        slope, intercept = stored.get_slope_inter()
        return VolumeHeader(
            stored.get_data_shape(),
            stored.get_data_dtype(),
            stored.get_data_offset(),
            1 if slope is None else slope,
            intercept or 0,
            image.affine,
        )
    except ImageFileError as error:
        raise ValueError(_NO_HEADER) from error
    except (HeaderDataError, KeyError) as error:
        raise ValueError(error) from error


def _is_pair(path: Path) -> bool:
    return full_suffix(path).startswith(".hdr")


def _read_voxels(path: Path, header: VolumeHeader) -> Array:
    if _is_pair(path):
        path = next(iter(data_files(path)), path.with_name(f"{bare_name(path)}.img"))
    try:
        is_gzip = path.suffix.lower() == ".gz"
        check_file_size(path, math.prod(header.shape) * header.dtype.itemsize, is_gzip)
        voxels = np.empty(math.prod(header.shape), header.dtype)
        raw = voxels.view(np.uint8).data
        with open_file(path) as packed, wrap_gzip(packed, path) as file:
            file.seek(header.offset)
            chunks = (raw[at : at + _CHUNK_BYTES] for at in range(0, len(raw), _CHUNK_BYTES))
            filled = sum(file.readinto(chunk) for chunk in chunks)
            file.read(1)  # the checksum is tested at the end of the stream
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Keep it beside its .hdr file.") from error
    except _READ_ERRORS as error:
        raise damaged_error(path, error) from error
    if filled < len(raw):
        raise damaged_error(path, f"it holds {filled:,} of {len(raw):,} bytes of voxels")
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    return scaled(voxels, header.slope, header.intercept)
