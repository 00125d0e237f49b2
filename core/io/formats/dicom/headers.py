"""Reading the tags of one DICOM file. No value of a tag goes into a message from here."""

import datetime
import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydicom import Dataset
from pydicom.filereader import read_partial
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag
from pydicom.uid import RTStructureSetStorage

from gliomap.core.case import Exam
from gliomap.core.errors import InputError
from gliomap.core.io.files.paths import open_file
from gliomap.core.io.formats.dicom.frames import suppress_warnings
from gliomap.core.io.formats.dicom.shared_tags import tag_set
from gliomap.core.io.formats.suffixes import may_be_dicom, starts_as_dicom

_COLUMNS = 0x00280011
_FIRST_PIXEL_DATA = 0x7FE00008
_IDENTIFIERS = ("PatientName", "PatientID", "OtherPatientIDs", "AccessionNumber")
# Those from which a file's kind, identity, exam and description follow.
SERIES_TAGS = tag_set(
    *_IDENTIFIERS,
    *("PatientBirthDate", "StudyInstanceUID", "StudyDate", "StudyTime", "FrameOfReferenceUID"),
    *("SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "SeriesDate", "ProtocolName"),
    *("SOPClassUID", "Modality", "Columns", "AcquisitionContrast"),
)
_MAX_DESCRIPTION_LENGTH = 64  # characters, as the standard allows
# What anonymizers put in place of every patient's ID or name.
_PLACEHOLDER = re.compile(r"(?i)[\W0x_]*|anon[a-z]*|unknown|none|n/?a|no ?id|removed|patient")


@dataclass(frozen=True, repr=False)
class DicomIdentity:
    """The study and series that a DICOM file belongs to.

    `study` is a digest of the patient's and the study's tags. `series` holds the series' number and
    description, and is None for a DICOM-SEG or an RTSTRUCT. `when` is the study's date and time,
    and `frame_uid` the frame of reference. `patient` is a digest of who the tags name, if anyone.
    """

    study: str
    study_uid: str
    series_uid: str
    series: tuple[str, str] | None
    when: str = field(compare=False)
    frame_uid: str = field(default="", compare=False)
    patient: str = field(default="", compare=False)
    date: datetime.date | None = field(default=None, compare=False)


class ParsedHeader(NamedTuple):
    """A header's `tags`, whose values are decoded on first use.

    `end` is the offset of the element that follows them, which `is_implicit` if it states no type.
    It is None if nothing follows, or if the whole file is compressed.
    """

    tags: Dataset
    end: int | None
    is_implicit: bool


def parse_header(file: Path, last_tag: int = _FIRST_PIXEL_DATA - 1) -> ParsedHeader | None:
    """Read the tags up to `last_tag`; None for a file that is not DICOM, or is too damaged."""
    following: list[str | None] = []

    def is_past(tag: BaseTag, vr: str | None, length: int) -> bool:
        if int(tag) <= last_tag:
            return False
        following.append(vr)
        return True

    if not may_be_dicom(file):
        return None
    try:
        with suppress_warnings(), open_file(file) as stream:
            if not starts_as_dicom(stream):
                return None
            tags = read_partial(stream, is_past, force=True)
            has_offset = following and tags.buffer is None  # else it was inflated into a buffer
            return ParsedHeader(tags, stream.tell() if has_offset else None, None in following)
    except InputError:
        raise
    except Exception:  # pydicom raises a dozen kinds, and MemoryError for a false length
        return None


def read_header(file: Path, last_tag: int = _FIRST_PIXEL_DATA - 1) -> Dataset | None:
    """Return only the tags of `parse_header`."""
    parsed = parse_header(file, last_tag)
    return None if parsed is None else parsed.tags


def read_identity(file: Path) -> DicomIdentity | None:
    """Read a file's study and series; None for a file without an image, such as a DICOMDIR."""
    header = read_header(file, _COLUMNS)
    return None if header is None else identity_of(header)


def is_in_order(header: Dataset) -> bool:
    """Check that no tag comes so early that `read_identity` would stop before the image's size."""
    tags = map(int, header.keys())
    return next((tag for tag in tags if tag >= _COLUMNS), _COLUMNS) == _COLUMNS


def identity_of(header: Dataset) -> DicomIdentity | None:
    """Return a header's study and series, or None if it has neither an image nor contours."""
    with suppress_warnings():
        has_contours = text(header, "SOPClassUID") == RTStructureSetStorage
        if "Columns" not in header and not has_contours:
            return None
        uid, date = text(header, "StudyInstanceUID"), text(header, "StudyDate")
        # With the date, since some anonymizers give every study the same UID.
        study = date, uid or text(header, "FrameOfReferenceUID")
        series = text(header, "SeriesNumber"), text(header, "SeriesDescription")
        exam = exam_of(header)
        return DicomIdentity(
            digest(text(header, "PatientID"), _patient_name(header).casefold(), study),
            uid,
            text(header, "SeriesInstanceUID"),
            None if has_contours or text(header, "Modality") == "SEG" else series,
            date + text(header, "StudyTime"),
            text(header, "FrameOfReferenceUID"),
            _patient_digest(exam),
            exam.date,
        )


def _patient_digest(exam: Exam) -> str:
    """Digest the patient's ID, or else the name with the date of birth; empty for neither."""
    if not _PLACEHOLDER.fullmatch(exam.patient_id or ""):
        return digest(exam.patient_id)
    name = (exam.patient_name or "").casefold()
    is_named = exam.birth_date and not _PLACEHOLDER.fullmatch(name)
    return digest(name, exam.birth_date) if is_named else ""


def digest(*values: object) -> str:
    """Return the SHA-256 digest of some values, in hexadecimal."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


def text(header: Dataset, keyword: str) -> str:
    """Return a tag's value as text; empty if it is missing or cannot be decoded."""
    try:
        return as_text(header.get(keyword))
    except Exception:
        return ""


def as_text(value: Any) -> str:
    """Join the one or several values of a tag with spaces."""
    values = value if isinstance(value, MultiValue | list | tuple) else [value]
    return " ".join(str(each).strip() for each in values if each is not None)


def exam_of(header: Dataset) -> Exam:
    """Return the patient and the date that a header states."""
    return Exam(
        _patient_name(header) or None,
        text(header, "PatientID") or None,
        _date(text(header, "PatientBirthDate")),
        _date(text(header, "StudyDate") or text(header, "SeriesDate")),
    )


def _patient_name(header: Dataset) -> str:
    """Return the name with the family name first, as it is stored."""
    return " ".join(text(header, "PatientName").split("=")[0].replace("^", " ").split())


def _date(value: str) -> datetime.date | None:
    try:
        return datetime.datetime.strptime(value.replace(".", ""), "%Y%m%d").date()
    except ValueError:
        return None


def whole_description(header: Dataset) -> str:
    """Return the series' description, else its protocol's name, else its contrast weighting."""
    tags = ("SeriesDescription", "ProtocolName", "AcquisitionContrast")
    described = next(filter(None, (text(header, tag) for tag in tags)), "")
    return described[: 4 * _MAX_DESCRIPTION_LENGTH]


def description_of(header: Dataset) -> str:
    """Return the series' description as it may be shown: without any name, ID or date."""
    return without_identifiers(whole_description(header), header)


def without_identifiers(typed: str, header: Dataset) -> str:
    """Remove the header's names and IDs, and any date, from a text that a person typed."""
    words = re.findall(r"[^\W_]{2,}", " ".join(text(header, tag) for tag in _IDENTIFIERS))
    names = (rf"(?<![^\W\d_]){re.escape(word)}(?![^\W\d_])" for word in words[:20])
    pattern = "|".join([r"\d[\d./-]{4,}\d", *names])
    cleaned = re.sub(pattern, " ", typed, flags=re.IGNORECASE)
    printable = "".join(letter if letter.isprintable() else " " for letter in cleaned)
    shown = " ".join(printable.split()).strip("^_-, ")
    return shown[:_MAX_DESCRIPTION_LENGTH]
