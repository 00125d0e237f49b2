"""Turning the open exam, as it is on the screen, into a decision to store."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from gliomap import core
from gliomap.app.privacy import Redactor
from gliomap.app.state.case.case_decision import OutlineFigures, ReadingStatus
from gliomap.app.state.case.channels import SEQUENCE_NAMES
from gliomap.app.state.case.layer import LayerKind
from gliomap.app.state.case.saved_exam import SavedExam
from gliomap.app.state.jobs import Job
from gliomap.app.state.models.series_model import SeriesChoices
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.decision_folder import Verdict
from gliomap.app.state.workspace.view_settings import ViewSettings
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import write_workspace
from gliomap.core import Modality, Progress
from gliomap.core.io.series.series_names import technical_words
from gliomap.segmentation.follow_up.timeline import Course

_NEUTRAL_NAMES = {LayerKind.FILE: "Imported", LayerKind.EDIT: "Correction"}


def verdict_job(state: ViewerState, *, accept: bool, private: bool) -> Job[Verdict]:
    """Make a job that gives the decision on the open exam. Later edits do not change it.

    Its workspace has this exam alone, so that no other's is kept in two states. `private` keeps
    the case's names out of it even if it is no DICOM exam.
    """
    exam = state.timeline.open_exam
    saved = SavedExam.of(replace(exam, key=0, motion=np.eye(4), doubts=()), ())
    view = ViewSettings.of(state)
    if private and not saved.link.private:
        saved = _made_private(saved)
        view = replace(view, channel=Modality.FLAIR, windows={}, series=SeriesChoices())
    workspace = Workspace((saved,), saved, Course(), view)
    layer, working_case = saved.shown, exam.working_case(to_segment=False)
    is_corrected = layer and layer.edited and layer.kind is not LayerKind.REFERENCE
    accepted = ReadingStatus.CORRECTED if is_corrected else ReadingStatus.ACCEPTED

    def job(progress: Progress) -> Verdict:
        def write_labels(path: Path) -> None:
            assert layer is not None
            core.save_labels(layer.labels, path, working_case(progress))

        reasons = (*(layer.check_reasons if layer else ()), *exam.image_reasons)
        if reasons and saved.link.private:
            reasons = tuple(
                map(Redactor.for_case(replace(exam.opened.case, private=True)), reasons)
            )
        return Verdict(
            accepted if accept else ReadingStatus.REJECTED,
            OutlineFigures(
                core.volumes(layer.labels) if layer else {}, tuple(dict.fromkeys(reasons))
            ),
            layer.method if layer else "",
            exam.opened.fingerprints,
            partial(write_workspace, workspace),
            write_labels,
        )

    return job


def _made_private(saved: SavedExam) -> SavedExam:
    """Take out the names that layers and series have from files, as a DICOM exam never has them."""
    for number, layer in enumerate(saved.layers, 1):
        if name := _NEUTRAL_NAMES.get(layer.kind):
            layer.name = f"{name} {number}"
    images = tuple(
        one
        if one.sequence is None or one.sequence in SEQUENCE_NAMES
        else replace(one, sequence=technical_words(one.sequence) or "File")
        for one in saved.report.key_images
    )
    link, report = replace(saved.link, private=True), replace(saved.report, key_images=images)
    return replace(saved, link=link, report=report)
