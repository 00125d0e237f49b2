"""Listing and opening the exams that `gliomap follow` is given, each with its own labels."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core, segmentation
from gliomap.app.cli.arguments.label_source_options import read_onto
from gliomap.app.cli.printing import print_notes
from gliomap.core.errors import InputError

if TYPE_CHECKING:
    from gliomap.app.state.case.saved_exam import SavedExam
    from gliomap.core import Case, CaseEntry, LabelMap, Visit
    from gliomap.core.metrics.diameters import Diameters
    from gliomap.segmentation.follow_up.timeline import Course, TimelineExam


@dataclass(frozen=True)
class GivenExam:
    """An exam that has not been read. If it is `saved`, its `source` is that workspace.

    It `keeps_timeline` if the workspace's alignment and the reader's choices hold for it.
    """

    source: Path | CaseEntry
    saved: SavedExam | None = None
    keeps_timeline: bool = False


@dataclass(frozen=True)
class OpenedExam:
    """A prepared case, and its labels if any were given. A workspace also gives the rest."""

    given: GivenExam
    case: Case
    visit: Visit
    labels: LabelMap | None = None
    diameters: tuple[Diameters, ...] = ()

    def to_follow(self) -> Case | TimelineExam:
        """Return it as `follow` takes it: aligned as it was saved, if that holds."""
        saved, labels = self.given.saved, self.labels
        if saved is None or labels is None or not self.given.keeps_timeline:
            return self.case
        return segmentation.TimelineExam(
            saved.key,
            self.case,
            labels,
            saved.motion,
            self.visit,
            self.diameters,
            doubts=saved.doubts,
        )


def list_exams(paths: Sequence[Path], same_patient: bool) -> tuple[list[GivenExam], Course]:
    """List the exams as given, with those of a workspace or a lone folder from the earliest on.

    Also return the reader's choices in the workspace with most exams, keyed by place in the list.
    """
    from gliomap.segmentation.follow_up.assessment import check_exam_count

    if any(map(is_workspace, paths)):
        exams, course = _with_workspaces(paths)
    else:
        sources = paths if len(paths) > 1 else _exams_in(paths[0], same_patient)
        exams, course = [GivenExam(source) for source in sources], segmentation.Course()
    if len(exams) < 2:
        raise InputError(
            f"{paths[0]} holds {'only one' if exams else 'no'} exam. "
            "Give two or more, or a folder that holds one patient's."
        )
    check_exam_count(len(exams))
    return exams, course


def is_workspace(path: Path) -> bool:
    """Tell a workspace by its name."""
    return path.suffix.lower() == ".gliomap"


def _exams_in(folder: Path, same_patient: bool) -> list[CaseEntry]:
    from gliomap.core.io.discovery.patient_groups import count_patients, in_time_order

    entries = core.find_cases(folder)
    if not same_patient and (patients := count_patients(entries)) > 1:
        raise segmentation.DifferentPatients(
            f"{folder} holds the exams of at least {patients} different patients, going by "
            "their names or tags. Give one patient's exams, or run a batch. If they are one "
            "patient's, give `same_patient=True`."
        )
    return in_time_order(entries)


def _with_workspaces(paths: Sequence[Path]) -> tuple[list[GivenExam], Course]:
    from gliomap.app.state.workspace.workspace_file import read_workspace

    workspaces = {at: read_workspace(path) for at, path in enumerate(paths) if is_workspace(path)}
    # Lesions' numbers and exams' alignments mean nothing from one timeline to another.
    longest = max(workspaces, key=lambda at: len(workspaces[at].exams))
    exams = []
    for at, path in enumerate(paths):
        saved = workspaces[at].exams if at in workspaces else (None,)
        exams += [GivenExam(path, one, at == longest) for one in saved]
        if at != longest and len(saved) > 1:
            print_notes(
                f"{path} gives only its outlines, diameters and visits. The baseline, targets, "
                f"matches and categories are those of {paths[longest]}."
            )
    kept = {at: one.saved for at, one in enumerate(exams) if one.saved and one.keeps_timeline}
    course = workspaces[longest].course
    return exams, replace(
        course,
        baseline=next((at for at, one in kept.items() if one.key == course.baseline), None),
        numbers=tuple(replace(n, exam=at) for at, one in kept.items() for n in one.lesion_numbers),
    )


def open_exams(
    arguments: Namespace, exams: Sequence[GivenExam], files: Sequence[Path | None]
) -> list[OpenedExam]:
    """Load and prepare one exam at a time, so that no unprepared copy stays in memory."""
    from gliomap.segmentation.follow_up.exam_joining import check_identity

    opened: list[OpenedExam] = []
    for exam, file in zip(exams, files, strict=True):
        if exam.saved and file:
            raise InputError(
                f"{exam.source} holds its own labels. Give --segmentation - for each of its exams."
            )
        found = _of_workspace(exam, exam.saved) if exam.saved else _of_images(arguments, exam, file)
        if arguments.after_surgery is not None:
            found = replace(found, case=found.case.with_after_surgery(arguments.after_surgery))
        if not arguments.same_patient:
            # The reader has already taken a timeline's exams for one patient's.
            others = (o for o in opened if not (exam.keeps_timeline and o.given.keeps_timeline))
            check_identity(found.case, (one.case for one in others))
        opened.append(found)
    return opened


def _of_images(arguments: Namespace, exam: GivenExam, file: Path | None) -> OpenedExam:
    case = core.load_case(exam.source, with_reference=False)
    if not case.scan.images:
        raise InputError(f"{case.id} has no T1, T1c, T2 or FLAIR image. Give an exam's images.")
    file = file or (case.reference_file if arguments.references else None)
    if file is None:
        case = segmentation.prepare_case(case, keep_roles=arguments.keep_roles)
        return OpenedExam(exam, case, core.Visit())
    read = read_onto(arguments, file, arguments.labels, case)
    case = replace(read.case or case, notes=(*case.notes, *read.file_notes))
    return OpenedExam(exam, case, core.Visit(), read.with_image_check())


def _of_workspace(exam: GivenExam, saved: SavedExam) -> OpenedExam:
    """Take an exam as the viewer would show it."""
    from gliomap.app.state.case.case_link import ImagesNotFound

    progress = core.Progress()
    try:
        work = saved.restore_on(saved.link.load(progress), progress)
    except ImagesNotFound as error:  # to go on without it could change the baseline or the nadir
        raise InputError(
            f"{error} Open {exam.source} in the viewer, locate or remove the exam, and save it."
        ) from error
    case, shown, visit = work.working_case()(progress), work.shown, work.visit
    if not exam.keeps_timeline:
        visit = replace(visit, confirmed=None, proposed_when_confirmed=None)
    if shown is None:
        return OpenedExam(exam, case, visit)
    return OpenedExam(exam, case, visit, shown.snapshot(), shown.diameters)
