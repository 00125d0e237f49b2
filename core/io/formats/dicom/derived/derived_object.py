"""The parts of a DICOM object that gliomap derives from a series, whatever its class."""

from io import BytesIO
from typing import Any

from pydicom import Dataset, FileMetaDataset
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian

from gliomap.core.io.formats.coded_terms import CodedTerm
from gliomap.core.io.formats.dicom.derived.record_tags import write_record
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.version import VERSION

PROGRAM = "gliomap"
# The source's tags that a derived object must have, if only without a value.
_REQUIRED_COPIES = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "ReferringPhysicianName"),
    *("StudyInstanceUID", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
    *("FrameOfReferenceUID", "PositionReferenceIndicator"),
)
_OPTIONAL_COPIES = (
    *("SpecificCharacterSet", "StudyDescription", "IssuerOfAccessionNumberSequence"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence"),
)
_PATIENT_GROUP = 0x0010
_TRIAL_SUBJECT_AND_STUDY = slice(0x00120010, 0x00120060)


def dataset(**tags: Any) -> Dataset:
    """Make a data set, or an item of a sequence, from tags by their keywords."""
    made = Dataset()
    for keyword, value in tags.items():
        setattr(made, keyword, value)
    return made


def code_sequence(term: CodedTerm) -> list[Dataset]:
    """Make the value of a code sequence."""
    return [
        dataset(CodeValue=term.value, CodingSchemeDesignator=term.scheme, CodeMeaning=term.meaning)
    ]


def copy_patient_and_study(source: Dataset, made: Dataset) -> None:
    """Make an object a file of its source's patient, study and frame of reference."""
    made.update(dataset(**dict.fromkeys(_REQUIRED_COPIES)))
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    named = (Tag(keyword) for keyword in (*_REQUIRED_COPIES, *_OPTIONAL_COPIES))
    grouped = (
        *source.group_dataset(_PATIENT_GROUP).keys(),
        *source[_TRIAL_SUBJECT_AND_STUDY].keys(),
    )
    for tag in (*named, *grouped):
        if tag in source:
            made[tag] = source[tag]


def image_reference(header: Dataset, frame: int | None = None) -> Dataset:
    """Refer to an image, or to one frame of it if it is a multi-frame object."""
    reference = dataset(
        ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID
    )
    if frame is not None and "NumberOfFrames" in header:
        reference.ReferencedFrameNumber = frame + 1
    return reference


def encode_object(made: Dataset, series_number: int, stamp: Stamp, record: str) -> bytes:
    """Mark an object as gliomap's, add its record, and return the content of its file."""
    made.SeriesNumber = series_number
    made.Manufacturer = made.ManufacturerModelName = PROGRAM
    made.SoftwareVersions = VERSION
    made.SeriesDescription = f"{Stamp(stamp.content)}, for research use"
    write_record(made, record)
    made.save_as(content := BytesIO(), enforce_file_format=True)
    return content.getvalue()
