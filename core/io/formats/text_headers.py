"""Writing MetaImage and NRRD files, and the record that their text headers hold.

Written by hand, since ITK says nothing when the disk fills up, and on Windows cannot open every
path. The tests read each file with ITK.
"""

import base64
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from gliomap.core.geometry.volume import Array, Geometry, NiftiForms
from gliomap.core.io.files.compression import gzip_compress, zlib_compress

_RECORD_KEY = "gliomap_record_{}"
_RECORD_FIELD_LENGTH = 400  # characters; older MetaImage readers stop at 500
# The names of each data type, in MetaImage and in NRRD.
_TYPE_NAMES = {
    "u1": ("MET_UCHAR", "unsigned char"),
    "i1": ("MET_CHAR", "signed char"),
    "u2": ("MET_USHORT", "unsigned short"),
    "i2": ("MET_SHORT", "short"),
    "u4": ("MET_UINT", "unsigned int"),
    "i4": ("MET_INT", "int"),
    "u8": ("MET_ULONG_LONG", "unsigned long long int"),
    "i8": ("MET_LONG_LONG", "long long int"),
    "f4": ("MET_FLOAT", "float"),
    "f8": ("MET_DOUBLE", "double"),
}


def write_metaimage(
    path: Path,
    voxels: Array,
    geometry: Geometry,
    description: str,
    forms: NiftiForms | None,
    record: str = "",
) -> None:
    """Write a compressed MetaImage file. It cannot hold `forms`."""
    element_type, _ = _type_names(voxels)
    lps = _lps_columns(geometry)
    packed = zlib_compress(_little_endian(voxels))
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": True,
        "CompressedDataSize": len(packed),
        "TransformMatrix": spaced((lps[:3] / geometry.spacing[:, None]).ravel().tolist()),
        "Offset": spaced(lps[3].tolist()),
        "ElementSpacing": spaced(geometry.spacing.tolist()),
        **dict(text_fields(description, record)),
        "DimSize": spaced(geometry.shape),
        "ElementType": element_type,
        "ElementDataFile": "LOCAL",
    }
    with path.open("wb") as file:
        file.write("".join(f"{key} = {value}\n" for key, value in fields.items()).encode())
        file.write(packed)


def write_nrrd(
    path: Path,
    voxels: Array,
    geometry: Geometry,
    description: str,
    forms: NiftiForms | None,
    record: str = "",
    fields: Iterable[tuple[str, object]] = (),
) -> None:
    """Write a compressed NRRD file, with further `fields` in its header. It cannot hold `forms`."""
    _, element_type = _type_names(voxels)
    *axes, origin = (f"({','.join(map(str, each))})" for each in _lps_columns(geometry).tolist())
    lines = [
        *("NRRD0004", f"type: {element_type}", "dimension: 3", "space: left-posterior-superior"),
        f"sizes: {spaced(geometry.shape)}",
        f"space directions: {spaced(axes)}",
        *("kinds: domain domain domain", "endian: little", "encoding: gzip"),
        f"space origin: {origin}",
        *(f"{key}:={value}" for key, value in (*text_fields(description, record), *fields)),
    ]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "", ""]).encode())
        file.write(gzip_compress(_little_endian(voxels)))


def record_in(fields: Mapping[str, str]) -> str:
    """Return the record among a header's fields; empty if there is none, or it is garbled."""
    keys = takewhile(fields.__contains__, map(_RECORD_KEY.format, count()))
    try:
        return base64.b64decode("".join(fields[key] for key in keys)).decode()
    except ValueError:
        return ""


def spaced(items: Iterable[object]) -> str:
    """Join items with spaces, as a header lists numbers."""
    return " ".join(map(str, items))


def text_fields(description: str, record: str) -> Iterator[tuple[str, str]]:
    """Yield the keys and values of the header fields that hold the two texts."""
    if description:
        yield "Description", description
    # As Base64, no text can end its field or the header.
    text = base64.b64encode(record.encode(errors="replace")).decode()
    for number, at in enumerate(range(0, len(text), _RECORD_FIELD_LENGTH)):
        yield _RECORD_KEY.format(number), text[at : at + _RECORD_FIELD_LENGTH]


def _lps_columns(geometry: Geometry) -> Array:
    """Return the three axes and the origin as rows, in LPS millimeters."""
    return geometry.affine[:3].T * (-1, -1, 1) + 0.0  # the sum turns -0 into 0


def _type_names(voxels: Array) -> tuple[str, str]:
    if (code := voxels.dtype.str[1:]) not in _TYPE_NAMES:
        raise ValueError(f"MetaImage and NRRD cannot hold voxels of the type {voxels.dtype}.")
    return _TYPE_NAMES[code]


def _little_endian(voxels: Array) -> memoryview:
    ordered = voxels.astype(voxels.dtype.newbyteorder("<"), copy=False)
    return ordered.ravel(order="F").view(np.uint8).data
