"""Reading which exam a DICOM file belongs to, without quoting its tags in an error."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydicom import Dataset

from gliomap.core.errors import InputError
from gliomap.core.io.formats.dicom.frames import suppress_warnings
from gliomap.core.io.formats.dicom.headers import read_header
from gliomap.core.io.formats.stored_volume import damaged_error

_EXAM_TAGS = ("PatientID", "PatientName", "StudyInstanceUID", "FrameOfReferenceUID")
_ROI_LIST = 0x30060020  # the contours, which are most of an RTSTRUCT, come after it


def exam_tags(file: Path) -> dict[str, str]:
    """Read those tags of labels or an image that tell its exam; none if it cannot be read."""
    with suppress(InputError), report_damage(file, "DICOM file"):
        header = read_header(file, _ROI_LIST) or Dataset()
        tags = {name: header.get(name) for name in _EXAM_TAGS}
        # An RTSTRUCT states the frame of each ROI, and need not have one of its own.
        tags["FrameOfReferenceUID"] = min(roi_frames(header), default=tags["FrameOfReferenceUID"])
        return {name: text for name, value in tags.items() if (text := str(value or "").strip())}
    return {}


def roi_frames(header: Dataset) -> set[str]:
    """Return the frames of reference that the ROIs of an RTSTRUCT lie in."""
    rois = header.get("StructureSetROISequence") or ()
    listed = first_item(header, "ReferencedFrameOfReferenceSequence").get("FrameOfReferenceUID")
    return {str(uid) for roi in rois if (uid := roi.get("ReferencedFrameOfReferenceUID") or listed)}


def first_item(header: Dataset, sequence: str) -> Dataset:
    """Return the first item of a sequence, or an empty one."""
    return next(iter(header.get(sequence) or ()), Dataset())


@contextmanager
def report_damage(path: Path, kind: str) -> Iterator[None]:
    """Raise `InputError` with only the type of an error, whose text may quote patient tags."""
    try:
        with suppress_warnings():
            yield
    except InputError:
        raise
    except Exception as error:  # pydicom raises a dozen kinds for a broken file
        raise damaged_error(path, f"it is no complete {kind}: {type(error).__name__}") from error
