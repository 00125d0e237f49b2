"""Opening the exams that `gliomap follow` is given, each with any labels of its own."""

from __future__ import annotations

import datetime
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core, segmentation
from gliomap.app.cli.arguments.label_source_options import read_onto
from gliomap.core.errors import InputError

if TYPE_CHECKING:
    from gliomap.core import Case, CaseEntry, ClinicalStatus, LabelMap, Steroids, Visit
    from gliomap.core.metrics.diameters import Diameters


@dataclass(frozen=True)
class OpenedExam:
    """A prepared case, and its labels if any were given. A workspace also gives the rest."""

    case: Case
    labels: LabelMap | None = None
    diameters: tuple[Diameters, ...] = ()
    visit: Visit | None = None

    def visit_with(
        self, date: datetime.date | None, steroids: Steroids | None, clinical: ClinicalStatus | None
    ) -> Visit:
        """Return its visit, with whatever the options say of it."""
        # A saved category was confirmed against other exams and choices, so it is not kept.
        saved = self.visit or core.Visit()
        return core.Visit(
            date or saved.date, steroids or saved.steroids, clinical or saved.clinical
        )


def open_exams(
    arguments: Namespace, exams: Sequence[Path | CaseEntry], files: Sequence[Path | None]
) -> list[OpenedExam]:
    """Load and prepare one exam at a time, so that no unprepared copy stays in memory."""
    from gliomap.segmentation.follow_up.exam_joining import check_identity

    opened: list[OpenedExam] = []
    for exam, file in zip(exams, files, strict=True):
        if isinstance(exam, Path) and exam.suffix.lower() == ".gliomap":
            found = _of_workspace(exam, file)
        else:
            found = _of_images(arguments, exam, file)
        if arguments.after_surgery is not None:
            found = replace(found, case=found.case.with_after_surgery(arguments.after_surgery))
        check_identity(found.case, () if arguments.same_patient else (one.case for one in opened))
        opened.append(found)
    return opened


def _of_images(arguments: Namespace, exam: Path | CaseEntry, file: Path | None) -> OpenedExam:
    case = core.load_case(exam, with_reference=False)
    if not case.scan.images:
        raise InputError(f"{case.id} has no T1, T1c, T2 or FLAIR image. Give an exam's images.")
    file = file or (case.reference_file if arguments.references else None)
    if file is None:
        return OpenedExam(segmentation.prepare_case(case, keep_roles=arguments.keep_roles))
    read = read_onto(arguments, file, arguments.labels, case)
    notes = (*case.notes, *read.file_notes)
    return OpenedExam(replace(read.case or case, notes=notes), read.with_image_check())


def _of_workspace(path: Path, file: Path | None) -> OpenedExam:
    """Take the exam that was open, as the viewer would show it."""
    from gliomap.app.state.case.saved_exam import restore_exams
    from gliomap.app.state.workspace.workspace_file import read_workspace

    if file:
        raise InputError(f"{path} holds its own labels. Give --segmentation - for it.")
    progress = core.Progress()
    # It alone, so that no other exam takes its place if its images are missing.
    [work] = restore_exams([read_workspace(path).open_exam], progress).values()
    case, shown = work.working_case()(progress), work.shown
    if shown is None:
        return OpenedExam(case, visit=work.visit)
    return OpenedExam(case, shown.snapshot(), shown.diameters, work.visit)
