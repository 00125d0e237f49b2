"""NIfTI and Analyze files: nibabel for the headers, ISA-L for speed on the voxels."""

import math
import zlib
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from gliomap.core.errors import InputError
from gliomap.core.io.compression import InflateError, unpacked
from gliomap.core.io.stored import StoredVolume, checked_geometry, damaged, not_real_numbers
from gliomap.core.volume import Array, Geometry, NiftiForms

_FORM_FIELDS = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units"),
)
_MILLIMETERS_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for meter and micron
_READ_ERRORS = (OSError, EOFError, ValueError, OverflowError, zlib.error, InflateError)
_CHUNK_BYTES = 2**18


def open_nifti(path: Path) -> StoredVolume:
    try:
        image: Any = nibabel.load(path)
    except ImageFileError as error:
        raise damaged(path, "it has no valid NIfTI header") from error
    except (HeaderDataError, *_READ_ERRORS) as error:
        raise damaged(path, error) from error
    header = image.header
    if not isinstance(header, nibabel.AnalyzeHeader) or image.dataobj.dtype.kind not in "iuf":
        raise not_real_numbers(path)

    forms = None
    to_millimeters = np.eye(4)
    if isinstance(header, nibabel.Nifti1Header):
        forms = {name: np.array(header[name]) for name in _FORM_FIELDS}
        to_millimeters[:3] *= _MILLIMETERS_PER_UNIT.get(int(forms["xyzt_units"]) & 7, 1.0)
    geometry = checked_geometry(path, image.shape, to_millimeters @ image.affine)

    stated_forms = sum(bool(forms[code]) for code in ("qform_code", "sform_code")) if forms else 0
    qform = _differing_qform(header, to_millimeters, geometry) if stated_forms == 2 else None
    layers = math.prod(image.shape[3:])
    return StoredVolume(
        path,
        geometry,
        lambda: _read_voxels(image.dataobj, (*geometry.shape, layers)[: 3 + (layers > 1)]),
        layers,
        forms=forms,
        qform_geometry=qform,
        is_oriented=stated_forms > 0,
    )


def _differing_qform(header: Any, to_millimeters: Array, geometry: Geometry) -> Geometry | None:
    try:
        qform = Geometry(geometry.shape, to_millimeters @ header.get_qform())
    except (ValueError, HeaderDataError):  # not a rotation, and not needed beside the sform
        return None
    return None if qform.matches(geometry) else qform


def _read_voxels(proxy: Any, shape: tuple[int, ...]) -> Array:
    path = Path(proxy.file_like)
    voxels = np.empty(math.prod(shape), proxy.dtype)
    raw = voxels.view(np.uint8).data
    try:
        with path.open("rb") as packed, unpacked(packed, path) as file:
            file.seek(proxy.offset)
            # In pieces that stay in the cache, straight into the array that is returned.
            pieces = (raw[at : at + _CHUNK_BYTES] for at in range(0, len(raw), _CHUNK_BYTES))
            filled = sum(file.readinto(piece) for piece in pieces)
            file.read(1)  # the checksum is tested at the end of the stream
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Keep it beside its .hdr file.") from error
    except _READ_ERRORS as error:
        raise damaged(path, error) from error
    if filled < len(raw):
        raise damaged(path, f"it holds {filled:,} of {len(raw):,} bytes of voxels")
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    if (proxy.slope, proxy.inter) != (1, 0):
        voxels = voxels.astype(np.float32) * np.float32(proxy.slope) + np.float32(proxy.inter)
    return voxels.reshape(shape, order="F")


def write_nifti(
    path: Path, voxels: Array, geometry: Geometry, description: str, forms: NiftiForms | None
) -> None:
    """The header is built anew, so that no text of a source header can reach the file."""
    header: Any = nibabel.Nifti1Header()  # type: ignore[no-untyped-call]
    header.set_data_shape(voxels.shape)
    header.set_data_dtype(voxels.dtype)
    header.set_data_offset(header.single_vox_offset)
    header.set_slope_inter(1, 0)
    header["descrip"] = description
    if forms is None:
        header.set_xyzt_units("mm")
        header.set_sform(geometry.affine, code="scanner")
        header.set_qform(geometry.affine, code="scanner")
    else:
        for name, value in forms.items():
            header[name] = value
    with path.open("wb") as packed, unpacked(packed, path) as file:
        file.write(header.binaryblock.ljust(header.single_vox_offset, b"\0"))
        file.write(voxels.ravel(order="F").view(np.uint8).data)
