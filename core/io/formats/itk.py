"""Reading MetaImage and NRRD files through SimpleITK, and its images in memory."""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.files.compression import is_intact
from gliomap.core.io.files.paths import file_size, is_file, open_file, real_file
from gliomap.core.io.formats.stored_volume import (
    StoredVolume,
    check_file_size,
    checked_geometry,
    damaged_error,
    not_real_error,
)
from gliomap.core.io.formats.text_headers import record_in

sitk: Any = SimpleITK  # its functions have no annotations

_LPS_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # its own inverse
_USUAL_HEADER_BYTES, _MAX_HEADER_BYTES = 2**16, 2**25  # a record may be long
_HEADER_END = re.compile(rb"ElementDataFile *=.*\n|\Z")
_NRRD_HEADER_END = re.compile(rb"\n\r?\n|\Z")
_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", re.MULTILINE)
_COMPRESSED = re.compile(rb"^(CompressedData *= *[Tt1]|encoding: *gz)", re.MULTILINE)
_DIRECTIONS = re.compile(
    rb"^((TransformMatrix|Orientation|Rotation) *=|space ?directions:)", re.MULTILINE
)
_BYTE_SKIP = re.compile(rb"^byte ?skip: *(\d{1,9})\b", re.MULTILINE)
_PACKED_SIZE = re.compile(rb"^CompressedDataSize *= *([1-9]\d{0,18})", re.MULTILINE)
_MAX_TRAILING_BYTES = 2  # a line end
_BZIP2 = re.compile(rb"^encoding: *bz", re.MULTILINE)
_RAW = re.compile(rb"^(BinaryData *= *[Tt1]|encoding: *raw)", re.MULTILINE)


def open_metaimage(path: Path) -> StoredVolume:
    """Read and check the header of a MetaImage file."""
    return _open(path, "MetaImageIO")


def open_nrrd(path: Path) -> StoredVolume:
    """Read and check the header of a NRRD file."""
    return _open(path, "NrrdImageIO")


def _open(path: Path, image_io: str) -> StoredVolume:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    try:
        header = _read_header(path)
        if image_io == "MetaImageIO" and b"ElementDataFile" not in header:
            raise damaged_error(path, "it has no complete MetaImage header")
        data = _data_file(path, header)
        if real_file(path) != path and (data is None or data.parent != path.parent):
            raise InputError(f"{path} has its voxels elsewhere than beside it. Unpack it first.")
        with _name_for_itk(path, header, data) as name:
            reader.SetFileName(name)
            reader.ReadImageInformation()
    except (RuntimeError, OSError, ValueError) as error:
        raise damaged_error(path, "its header cannot be read") from error
    if _BZIP2.search(header):
        raise InputError(f"{path} is compressed with bzip2. Save it again with gzip, or raw.")

    def read(value_count: int) -> Array:
        value_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        try:
            _check_complete(path, value_count * value_bytes)
            with _name_for_itk(path, header, data) as name:
                reader.SetFileName(name)
                stored: Array = sitk.GetArrayFromImage(reader.Execute())
        except (OSError, ValueError) as error:
            raise damaged_error(path, error) from error
        except RuntimeError as error:
            raise damaged_error(path, "its voxels are missing or cannot be read") from error
        return stored

    volume = _itk_volume(path, reader, reader.GetNumberOfComponents(), read)
    # ITK fills in a direction where the file has none.
    grid = replace(volume.geometry, is_oriented=_DIRECTIONS.search(header) is not None)
    return replace(volume, geometry=grid)


def open_itk_image(name: Path, image: Any) -> StoredVolume:
    """Check a SimpleITK image. Reading it makes a copy."""
    if "label" in image.GetPixelIDTypeAsString():  # stored as runs, which have no array
        image = sitk.LabelMapToLabel(image)
    components = image.GetNumberOfComponentsPerPixel()
    return _itk_volume(name, image, components, lambda _: sitk.GetArrayFromImage(image))


def itk_image(voxels: Array, geometry: Geometry) -> Any:
    """Make a SimpleITK image of a volume."""
    lps = _LPS_RAS @ geometry.affine
    image = sitk.GetImageFromArray(np.ascontiguousarray(voxels.T), isVector=False)
    image.SetSpacing(geometry.spacing.tolist())
    image.SetDirection((lps[:3, :3] / geometry.spacing).ravel().tolist())
    image.SetOrigin(lps[:3, 3].tolist())
    return image


def _itk_volume(
    path: Path, source: Any, components: int, read_array: Callable[[int], Array]
) -> StoredVolume:
    """Describe the volume of an image or a file's reader.

    `read_array` is told the number of values, and returns them with ITK's reversed axes.
    """
    size = source.GetSize()
    axes = np.reshape(source.GetDirection(), (len(size), -1)) * source.GetSpacing()
    spatial = min(len(size), 3)
    affine = np.eye(4)
    affine[:spatial, :spatial] = axes[:spatial, :spatial]
    affine[:spatial, 3] = source.GetOrigin()[:spatial]
    shape = (*size, *(1,) * (3 - spatial), components) if components > 1 else size
    geometry = checked_geometry(path, shape, _LPS_RAS @ affine)
    layers = math.prod(shape[3:])

    def read() -> Array:
        if "complex" in sitk.GetPixelIDValueAsString(source.GetPixelID()):
            raise not_real_error(path)
        stored = read_array(math.prod(shape))
        voxels: Array = (np.moveaxis(stored, -1, 0) if components > 1 else stored).T
        return voxels.reshape((*geometry.shape, layers) if layers > 1 else geometry.shape)

    metadata = {key: source.GetMetaData(key) for key in source.GetMetaDataKeys() if key.isascii()}
    return StoredVolume(path, geometry, read, layers, metadata, record=record_in(metadata))


@contextmanager
def _name_for_itk(path: Path, header: bytes, data: Path | None) -> Iterator[str]:
    """Yield a name by which ITK can read the volume: its own, or that of a passing copy.

    ITK reads no zip file, opens only ASCII paths on Windows, and aborts on invalid UTF-8.
    """
    if real_file(path) == path and f"{path}{data}".isascii():
        yield str(path)
        return
    if data is None:
        raise InputError(
            f"{path} has a file for each slice, and a path that is not ASCII. "
            "Rename the file or folder, or save the volume as one file."
        )
    with tempfile.TemporaryDirectory(prefix="gliomap-", dir=_ascii_temporary_folder()) as folder:
        copy = Path(folder, f"volume{path.suffix.lower()}")
        if data == path:
            _copy(path, copy)
        else:
            named = next(_DATA_FILE.finditer(header))
            copy.write_bytes(header[: named.start(1)] + b"voxels" + header[named.end(1) :] + b"\n")
            if is_file(data):  # else reading the voxels says so
                _copy(data, copy.with_name("voxels"))
        yield str(copy)


def _ascii_temporary_folder() -> str | None:
    """Find a temporary folder with an ASCII path; on Windows the usual one has the user's name."""
    folders = (tempfile.gettempdir(), os.environ.get("PROGRAMDATA"), os.environ.get("PUBLIC"))
    return next((one for one in folders if one and one.isascii() and os.access(one, os.W_OK)), None)


def _copy(source: Path, copy: Path) -> None:
    with open_file(source) as original, copy.open("wb") as file:
        shutil.copyfileobj(original, file)


def _read_header(path: Path) -> bytes:
    with open_file(path) as file:
        start = file.read(_USUAL_HEADER_BYTES)
        end = _NRRD_HEADER_END if start.startswith(b"NRRD") else _HEADER_END
        if not next(end.finditer(start))[0]:
            start += file.read(_MAX_HEADER_BYTES)
    return start[: next(end.finditer(start)).end()]


def _data_file(path: Path, header: bytes) -> Path | None:
    """Return the file with the voxels, or None if each slice has its own."""
    named = _DATA_FILE.search(header)
    if named is None or named[1].upper() == b"LOCAL":
        return path
    if b"%" in named[1] or named[1].startswith(b"LIST"):
        return None
    return path.parent / os.fsdecode(named[1])


def _check_complete(path: Path, voxel_bytes: int) -> None:
    """Raise `OSError` unless all voxels are there.

    ITK ignores errors in a compressed stream, and would return garbage as voxels.
    """
    header = _read_header(path)
    data = _data_file(path, header)
    if data is None:
        return
    skipped = len(header) if data == path else 0
    with open_file(data) as file:
        if _COMPRESSED.search(header):
            file.seek(skipped)
            unused, stated = _BYTE_SKIP.search(header), _PACKED_SIZE.search(header)
            if not is_intact(file, voxel_bytes + (int(unused[1]) if unused else 0)):
                raise OSError("its compressed voxels are of the wrong number or checksum")
            if (
                stated
                and not 0 <= file_size(data) - skipped - int(stated[1]) <= _MAX_TRAILING_BYTES
            ):
                raise OSError("its compressed voxels are not of the stated length")
        elif _RAW.search(header):
            check_file_size(data, skipped + voxel_bytes, is_packed=False)
