"""What tells that two exams are of one patient."""

import re

from gliomap.core import Case, CaseEntry, InputError
from gliomap.core.io.discovery.patient_groups import bids_dataset, keys_in_names


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a patient pattern, or raise `InputError`."""
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"The patient pattern {pattern!r} is no regular expression: {error}. Correct it."
        ) from error


def pattern_key(pattern: re.Pattern[str], path: str, shown: str) -> str:
    """Return what a patient pattern matches in a path, which an error calls `shown`."""
    if not (match := pattern.search(path)):
        raise InputError(f"The patient pattern does not match {shown}. Widen the pattern.")
    return f"pattern {match.groups() or match[0]}"


def lasting_keys(case: Case, entry: CaseEntry) -> set[str]:
    """Collect the keys of a case's patient that also hold outside its own cohort.

    A model stores their hashes. A DICOM patient's key takes the ID, the name and the date of birth
    together, so that it can be tested only by someone who knows all three.
    """
    keys = keys_in_names(f"{entry.id}/{entry.folder.name}/{entry.path.name}")
    # Each BIDS dataset has its own sub-01.
    subjects = {key for key in keys if key.startswith("name sub-")}
    keys = (keys - subjects) | {f"{key} of {bids_dataset(entry.folder).name}" for key in subjects}
    if (exam := case.exam).patient_id:
        keys.add(f"tag {exam.patient_id} {(exam.patient_name or '').casefold()} {exam.birth_date}")
    return keys
