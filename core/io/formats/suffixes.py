"""Recognizing the files of volumes: by their suffixes, and DICOM by its first bytes."""

import re
from io import BufferedReader
from pathlib import Path

from gliomap.core.io.files.paths import bare_name, full_suffix, is_file, open_file
from gliomap.core.io.formats.format_table import VOLUME_FORMATS

READ_SUFFIXES = tuple(suffix for each in VOLUME_FORMATS for suffix in each.read_suffixes)
WRITE_SUFFIXES = tuple(suffix for each in VOLUME_FORMATS for suffix in each.write_suffixes)
SLICER_SUFFIX = ".seg.nrrd"
RTSTRUCT_SUFFIX = ".rtstruct.dcm"
DESCRIPTION_SUFFIXES = (".txt", ".label")  # of ITK-SNAP's label descriptions

# Pairs of the suffix of a file of raw voxels and that of its header.
_DATA_AND_HEADER = [
    (data, header)
    for each in VOLUME_FORMATS
    for data, headers in each.headers_of_data.items()
    for header in headers
]
_NEVER_DICOM = {*READ_SUFFIXES, ".json", ".txt", ".csv", ".png", ".jpg", ".xml", ".html", ".pdf"}
# The mark after the preamble or, as some archives store files, an early tag of group 2 or 8.
_DICOM_START = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)", re.DOTALL)


def header_file(path: Path) -> Path:
    """Return the header that goes with a file of raw voxels; any other file is its own."""
    own = full_suffix(path)
    suffixes = (header for data, header in _DATA_AND_HEADER if data == own)
    headers = (path.with_name(bare_name(path) + suffix) for suffix in suffixes)
    return next((header for header in headers if is_file(header)), path)


def data_files(header: Path) -> list[Path]:
    """List the files of raw voxels that bear a header's name."""
    own = full_suffix(header)
    suffixes = (data for data, suffix in _DATA_AND_HEADER if suffix == own)
    upper = header.suffix.isupper()
    names = (bare_name(header) + (data.upper() if upper else data) for data in suffixes)
    return list(filter(is_file, map(header.with_name, names)))


def may_be_dicom(path: Path) -> bool:
    """Check that a file's suffix does not rule out DICOM."""
    return full_suffix(path) not in _NEVER_DICOM


def is_dicom(path: Path) -> bool:
    """Check a file's first bytes for DICOM, which may have any name."""
    if not may_be_dicom(path):
        return False
    try:
        with open_file(path) as file:
            return starts_as_dicom(file)
    except OSError:
        return False


def starts_as_dicom(file: BufferedReader) -> bool:
    """Check the first bytes of a file that has just been opened, and rewind it."""
    start = file.read(132)
    file.seek(0)
    return _DICOM_START.match(start) is not None
