"""The day of an exam, from DICOM tags, the tables and sidecars of BIDS, or a folder's name."""

import csv
import datetime
import json
import re
from collections.abc import Iterator
from pathlib import Path

from gliomap.core.case import Modality
from gliomap.core.errors import InputError
from gliomap.core.io.discovery.bids import bids_id
from gliomap.core.io.discovery.entries import CaseEntry
from gliomap.core.io.discovery.folder_listing import folder_name
from gliomap.core.io.files.paths import bare_name, is_file, open_file

# Year first, which is the one order that cannot be misread: 2021-03-04, 2021_03_04 or 20210304.
DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(0[1-9]|1[0-2])\2([0-3]\d)(?!\d)")
# An earlier year in a name is a birth date's or part of an ID: MRI was not yet in use.
_FIRST_YEAR = 1985
_MAX_BYTES = 2**20  # of a table or sidecar that is read
# Folders that an exam's own folder may keep its images in.
_INNER_FOLDERS = frozenset({"anat", "images", "mr", "mri", "nifti", "nii"})


def exam_date(entry: CaseEntry) -> datetime.date | None:
    """Find the day of an exam without reading its voxels.

    The first of these counts: DICOM's study date; `acq_time` in the `*_sessions.tsv` or
    `*_scans.tsv` of BIDS; `AcquisitionDateTime` in an image's JSON sidecar; the one date, year
    first, in the name of the case, its folder or its images. What cannot be read is passed over.

    Parameters
    ----------
    entry
        A case of `find_cases`.

    Returns
    -------
    date
        The day, or None if nothing tells it.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, exam_date, find_cases, save_image
    >>> from pathlib import Path
    >>> Path("2021-03-04").mkdir()
    >>> save_image(np.ones((4, 4, 4)), Geometry((4, 4, 4), np.eye(4)), "2021-03-04/flair.nii")
    >>> exam_date(find_cases(".")[0])
    datetime.date(2021, 3, 4)
    """
    return next(filter(None, _dates(entry)), None)


def _dates(entry: CaseEntry) -> Iterator[datetime.date | None]:
    yield entry.study.date if entry.study else None
    images = [file.path for file in entry.files if isinstance(file.role, Modality)]
    if name := bids_id(entry.folder):
        exam = entry.folder.parent
        if exam.name.startswith("ses-"):
            sessions = exam.parent / f"{exam.parent.name}_sessions.tsv"
            yield from _acquisition_dates(sessions, "session_id", {exam.name})
        scans = {f"anat/{image.name}" for image in images}
        yield from _acquisition_dates(exam / f"{name}_scans.tsv", "filename", scans)
    yield from map(_sidecar_date, images)
    yield _date_in_name(entry.stem)
    # A folder of several cases is not one exam's, and a DICOM folder may bear a date of birth.
    if not (entry.stem or entry.study):
        is_inner = entry.folder.name.lower() in _INNER_FOLDERS
        folder = entry.folder.parent if is_inner else entry.folder
        yield _date_in_name(folder_name(folder))
    yield _date_in_name(" ".join(image.name for image in images))


def _acquisition_dates(table: Path, column: str, names: set[str]) -> list[datetime.date | None]:
    rows = csv.DictReader(_text_of(table).splitlines(), delimiter="\t")
    try:
        return [_date_of_time(row.get("acq_time")) for row in rows if row.get(column) in names]
    except csv.Error:
        return []


def _sidecar_date(image: Path) -> datetime.date | None:
    try:
        fields = json.loads(_text_of(image.with_name(f"{bare_name(image)}.json")))
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict):
        return None
    return _date_of_time(fields.get("AcquisitionDateTime") or fields.get("AcquisitionDate"))


def _text_of(path: Path) -> str:
    """Read a small text file; empty if it is absent or cannot be read."""
    try:
        if not is_file(path):
            return ""
        with open_file(path) as file:
            return file.read(_MAX_BYTES).decode("utf-8-sig", errors="replace")
    except (OSError, InputError):
        return ""


def _date_of_time(time: object) -> datetime.date | None:
    """Read the day of an ISO 8601 time. Its year may be any, since BIDS shifts dates far back."""
    try:
        return datetime.date.fromisoformat(str(time).strip()[:10].partition("T")[0])
    except ValueError:
        return None


def _date_in_name(name: str) -> datetime.date | None:
    name = re.sub(r"sub-[^\W_]+", "", name)  # a subject's label is no date
    dates = {_date_of_time(f"{y}-{m}-{d}") for y, _, m, d in DATE_IN_NAME.findall(name)}
    first_year = 0 if name.startswith("ses-") else _FIRST_YEAR
    found = [date for date in dates if date and date.year >= first_year]
    return found[0] if len(found) == 1 else None
