"""Which cases are exams of one patient, and in which order they were made."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from gliomap.core.io.discovery.entries import CaseEntry
from gliomap.core.io.discovery.exam_dates import DATE_IN_NAME, exam_date
from gliomap.core.io.discovery.folder_listing import folder_name

# BraTS since 2023 numbers a patient's exams, and kept the patients' numbers of 2021.
_IN_NAMES = (
    r"brats(?:-gli-|2021_)(\d{5})",
    r"(brats-(?!gli)[a-z]+-\d{5})-\d{3}",
    r"brats(?:20)?1[789]_([a-z0-9]+_[a-z0-9]+)_\d",
    r"(?<![a-z0-9])(sub-[a-z0-9]+)",
    r"(upenn-gbm-\d{5}|ucsf-pdgm-\d{3,4}|tcga-\w\w-\w{4})",
)
# Words for a time, from the earliest. All that have a number come after these.
_STAGES = ("pre ?op|pre|before|prior", "post ?op", "baseline", "post|after|current")
# Not "exam", "scan" or "study", which as often number patients, nor "t1", which is a sequence.
_NUMBERED = r"visit|time[-_ ]?point|time|tp|ses|session|follow[-_ ]?up|fu|day|week|month|year"
_TIME_IN_NAME = re.compile(
    rf"(?:(?<![a-z])(?:{_NUMBERED})[-_ ]?)?{DATE_IN_NAME.pattern}"
    rf"|(?<![a-z])(?:(?:{_NUMBERED})[-_ ]?\d+(?:-\d(?!\d))?"
    r"|(?:(?:pre|post)[-_ ]?op|baseline|follow[-_ ]?up)(?![a-z]))",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+")
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_DURATION = re.compile(rf"(?<![a-z])({'|'.join(_DAYS_IN)}) ?(\d+)")
_TIME_LEVELS = 2  # folders, from the case's own upward, whose names may tell a time


def keys_in_names(text: str) -> set[str]:
    """Find the patients' IDs of known collections, and of BIDS, in a case's ID and path."""
    found = (re.search(known, text, re.IGNORECASE) for known in _IN_NAMES)
    return {f"name {match[1].lower()}" for match in found if match}


def bids_dataset(folder: Path) -> Path:
    """Return the folder that holds the subjects above a folder, or else that folder."""
    subjects = [at for at in (folder, *folder.parents) if at.name.lower().startswith("sub-")]
    return subjects[-1].parent if subjects else folder


def group_by_patient(entries: Iterable[CaseEntry]) -> list[list[CaseEntry]]:
    """Group cases by patient, without reading their voxels.

    Cases are of one patient if they have one DICOM patient ID, BIDS subject or patient's number in
    a known collection such as BraTS. So are those whose paths differ only in a date or a word for
    a time, as `anna-visit1` and `anna-visit2`, or `anna/baseline` and `anna/2021-03-04`.

    Parameters
    ----------
    entries
        Cases of `find_cases`.

    Returns
    -------
    groups
        Each patient's exams from the earliest on, in the order of the patients' first cases.
        Exams without a date go by their names, with numbers read as such.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, find_cases, group_by_patient, save_image
    >>> for name in ("a-visit10", "a-visit2", "b-visit1"):
    ...     save_image(np.ones((4, 4, 4)), Geometry((4, 4, 4), np.eye(4)), f"{name}_flair.nii")
    >>> [[entry.id for entry in group] for group in group_by_patient(find_cases("."))]
    [['a-visit2', 'a-visit10'], ['b-visit1']]
    """
    groups: dict[object, list[CaseEntry]] = {}
    for index, entry in enumerate(entries):
        groups.setdefault(patient_key(entry) or index, []).append(entry)
    return [in_time_order(group) if len(group) > 1 else group for group in groups.values()]


def count_patients(entries: Iterable[CaseEntry]) -> int:
    """Count the patients that surely differ: those with an ID, or with several exams by name."""
    counts = Counter(filter(None, map(patient_key, entries)))
    return sum(count > 1 or not key.startswith("path ") for key, count in counts.items())


def patient_key(entry: CaseEntry) -> str | None:
    """Return what the exams of a case's patient share. It may name them, so it is never shown."""
    if entry.study and entry.study.patient:
        return f"tag {entry.study.patient}"
    names = _names(entry)
    text = "/".join(["", *reversed(names), entry.path.name.casefold()])
    for key in sorted(keys_in_names(text)):
        if not key.startswith("name sub-"):
            return key
        if f"/{key.removeprefix('name ')}" in text:  # and not a folder such as my-sub-set
            return f"{key} of {bids_dataset(entry.folder)}"  # each dataset has its own sub-01
    if not any(map(_TIME_IN_NAME.search, names)):
        return None
    timeless = (_words(_TIME_IN_NAME.sub(" ", name)) for name in names)
    return f"path {Path(*entry.folder.parts[:-_TIME_LEVELS], *timeless)}"


def shared_name(entries: Sequence[CaseEntry]) -> str:
    """Return the words with which the IDs of a patient's cases begin, less those for a time.

    It is empty if they share none. Like an ID, it may name the patient.
    """
    # A session of BIDS may have any label.
    ids = (re.sub(r"(?<![^\W_])ses-(?!\d)[^\W_]+", "", entry.id) for entry in entries)
    names = [re.sub(r"([\W_])[\W_]+", r"\1", _TIME_IN_NAME.sub("", one)) for one in ids]
    places = zip(*map(_WORD.finditer, names), strict=False)
    shared = [same[0] for same in takewhile(lambda at: len({one[0] for one in at}) == 1, places)]
    return names[0][shared[0].start() : shared[-1].end()] if shared else ""


def in_time_order(entries: Sequence[CaseEntry]) -> list[CaseEntry]:
    """Sort one patient's exams by name, and then the dated ones among themselves by date."""
    ordered = sorted(entries, key=_name_order)
    dates = {at: date for at, entry in enumerate(ordered) if (date := exam_date(entry))}
    source = dict(zip(dates, sorted(dates, key=dates.__getitem__), strict=True))
    return [ordered[source.get(at, at)] for at in range(len(ordered))]


def _names(entry: CaseEntry) -> list[str]:
    """List the last folders' names and the stem, in lower case."""
    folders = (folder_name(Path(part)) for part in entry.folder.parts[-_TIME_LEVELS:])
    return [name.casefold() for name in (*folders, entry.stem)]


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name.casefold()))


def _name_order(entry: CaseEntry) -> list[str | int]:
    """Make a sort key in which numbers count as such, and a baseline comes before a follow-up."""
    names = [*entry.folder.parts[:-_TIME_LEVELS], *_names(entry), entry.id]
    text = " 0\n".join(map(_words, names))  # so that "anna" comes before "anna-2"
    for rank, stage in enumerate(_STAGES):
        text = re.sub(rf"(?<![a-z])(?:{stage})(?![a-z])", f"{rank} ", text)
    text = re.sub(r"follow ?up(?! ?\d)", "followup0", text)
    text = _DURATION.sub(lambda found: f"day{_DAYS_IN[found[1]] * int(found[2])}", text)
    # Splitting at a group puts the numbers at the odd places.
    parts = re.split(r" ?(\d+)", text)
    return [int(part) if at % 2 else part.replace(" ", "") for at, part in enumerate(parts)]
