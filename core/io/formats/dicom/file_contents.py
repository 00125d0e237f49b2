"""All that loading needs of one DICOM file, from one pass over its header."""

from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset

from gliomap.core.io.formats.dicom.frames import is_enhanced, suppress_warnings
from gliomap.core.io.formats.dicom.headers import (
    SERIES_TAGS,
    DicomIdentity,
    description_of,
    exam_of,
    identity_of,
    is_in_order,
    parse_header,
)
from gliomap.core.io.formats.dicom.kinds import DicomKind, kind_of
from gliomap.core.io.formats.dicom.pixels import PIXEL_TAGS, PixelPlace, pixel_description
from gliomap.core.io.formats.dicom.shared_tags import Decoded, decode_once
from gliomap.core.io.formats.dicom.slices import (
    SETTING_TAGS,
    DicomFrame,
    SeriesFacts,
    frames_of,
    settings_of,
)


class FileContents(NamedTuple):
    """A DICOM file's kind, its study and series, and its frames; none if its tags are damaged.

    Where its tags are not `in_order`, damage may have changed its identity.
    """

    kind: DicomKind | None
    identity: DicomIdentity | None
    in_order: bool
    frames: tuple[DicomFrame, ...] = ()


def read_contents(file: Path, known: Decoded) -> FileContents | None:
    """Read a file's header; None for a file that is not DICOM, or is too damaged.

    `known` gathers what the files of a study have in common.
    """
    if (parsed := parse_header(file)) is None:
        return None
    header, in_order = parsed.tags, is_in_order(parsed.tags)
    with suppress_warnings():
        kind, series = decode_once(_series_of, SERIES_TAGS, header, known)
        if series is None:
            return FileContents(kind, None, in_order)
        if kind not in (DicomKind.IMAGE, DicomKind.SEGMENTATION) or series.identity.series is None:
            return FileContents(kind, series.identity, in_order)
        try:
            place = None
            if parsed.end is not None:
                description = decode_once(pixel_description, PIXEL_TAGS, header, known)
                place = PixelPlace(parsed.end, parsed.is_implicit, description)
            settings = (
                settings_of(header)
                if is_enhanced(header)
                else decode_once(settings_of, SETTING_TAGS, header, known)
            )
            frames = tuple(frames_of(file, header, series, settings, place))
        except Exception:  # pydicom decodes a value only now, and raises a dozen kinds
            frames = ()
    return FileContents(kind, series.identity, in_order, frames)


def _series_of(header: Dataset) -> tuple[DicomKind | None, SeriesFacts | None]:
    if (identity := identity_of(header)) is None:
        return kind_of(header), None
    return kind_of(header), SeriesFacts(identity, exam_of(header), description_of(header))
