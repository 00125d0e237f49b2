"""Telling whether a run's model learned from a case, whose scores are then no test."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.workflows.patient_keys import lasting_keys
from gliomap.app.workflows.plan import Run
from gliomap.core import Case, CaseEntry
from gliomap.segmentation.forest.training_marks import TrainingMarks

UNKNOWN_TRAINING = (
    "The model's training cases are unknown, as it was trained by gliomap 0.2.0. Any that are "
    "scored here look better than new cases would. Train it again to have them marked."
)
_LEFT_OUT = "so its scores are left out of the run's summary and comparisons."


def training_marks(path: str) -> TrainingMarks | None:
    """Return what a model knows of its training cases, or raise `InputError` if it is bad."""
    try:
        status = Path(path).stat()
    except OSError:
        return _load_marks(path, None)
    return _load_marks(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _load_marks(path: str, _version: object) -> TrainingMarks | None:
    from gliomap.segmentation.forest.model_file import load_model

    return load_model(path).training


def mark_training_case(outcome: Outcome, run: Run, case: Case, entry: CaseEntry) -> Outcome:
    """Say in an outcome whether the run's model learned from the case, or from its patient."""
    if not run.model:
        return outcome
    marks = training_marks(run.model)
    if marks is None:
        return replace(outcome, notes=(*outcome.notes, UNKNOWN_TRAINING))
    if marks.has_exam(case.scan):
        note = f"The model was trained on this case, {_LEFT_OUT}"
    elif marks.has_patient(lasting_keys(case, entry)):
        note = f"The model was trained on another exam of this patient, {_LEFT_OUT}"
    else:
        return replace(outcome, in_training=False)
    return replace(outcome, in_training=True, notes=(*outcome.notes, note))
