"""What tells a list's cases from their namesakes, and where their images lie."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from gliomap.app.privacy import hidden_cases
from gliomap.app.state.display.readout import spoken_name
from gliomap.app.state.jobs import CachedJob
from gliomap.core import CaseEntry, InputError, Progress, group_by_patient
from gliomap.core.io.discovery.patient_groups import patient_key

# Hex digits that are stored of an identifier: ample to tell cases apart.
_IDENTIFIER_DIGITS = 16


class ListedCases:
    """A worklist's cases, for jobs. `top` is the folder or zip file that was opened.

    `identifiers` is a job that gives each case's, as a batch takes them from its files.
    """

    def __init__(self, top: Path, entries: Sequence[CaseEntry]) -> None:
        self.top, self.entries = top, entries
        self.identifiers = CachedJob(self._identify)

    @cached_property
    def hidden(self) -> set[int]:
        """The cases whose names stay out of files."""
        return hidden_cases(self.entries)

    @cached_property
    def _by_patient(self) -> dict[str | None, list[CaseEntry]]:
        groups: dict[str | None, list[CaseEntry]] = {}
        for entry in self.entries:
            groups.setdefault(patient_key(entry), []).append(entry)
        return groups

    def exams_of_patient(self, entry: CaseEntry) -> list[CaseEntry]:
        """List in order the exams of one entry's patient, without looking up the others' dates."""
        alike = self._by_patient[key] if (key := patient_key(entry)) else [entry]
        try:
            if len(alike) > 1:
                from gliomap.segmentation.follow_up.assessment import check_exam_count

                check_exam_count(len(alike))
        except InputError:
            return [entry]  # too many for a timeline, as in a cohort whose cases all have one ID
        return group_by_patient(alike)[0]

    def short_identifiers(self, progress: Progress) -> list[frozenset[str]]:
        """Return each case's identifiers as a decision stores them."""
        every = self.identifiers(progress)
        return [frozenset(one[:_IDENTIFIER_DIGITS] for one in own) for own in every]

    def is_among_images(self, folder: Path) -> bool:
        """Tell whether a folder is the one of all cases or of any one's files, or lies within."""
        folders = {entry.folder for entry in self.entries}
        common = Path(os.path.commonpath(folders)).resolve()
        # A link's target is an image too.
        files = (file.path for entry in self.entries for file in entry.files)
        linked = {file.resolve().parent for file in files if file.is_symlink()}
        taken = {common, *linked, *(one.resolve() for one in folders)}
        return not taken.isdisjoint([folder.resolve(), *folder.resolve().parents])

    def _identify(self, progress: Progress) -> list[list[str]]:
        from gliomap.app.workflows.batch.case_numbers import case_identifiers

        found = []
        for entry in self.entries:
            progress.check()
            found.append(case_identifiers(entry))
        return found


def read_patient(entry: CaseEntry) -> str:
    """Name a DICOM case's patient and date, for the screen alone. Empty if its tags do not tell."""
    if not (entry.study and entry.study.files):
        return ""
    from gliomap.core.io.formats.dicom.derived.exam_tags import exam_tags

    tags = exam_tags(entry.study.files[0])
    patient = spoken_name(tags.get("PatientName")) or tags.get("PatientID", "")
    return patient and ", ".join(filter(None, (patient, str(entry.study.date or ""))))
