"""A batch's work on one case. It runs in a worker process, here or on a cluster."""

import copy
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gliomap.app.privacy import Redactor
from gliomap.app.reports.cohort.cohort_picture import draw_picture
from gliomap.app.reports.cohort.outcomes import Outcome, Remedy
from gliomap.app.reports.cohort.rano_summary import RanoSummary, summarize_rano
from gliomap.app.workflows.batch.fingerprints import (
    code_fingerprint,
    fingerprint,
    run_parameters,
    settings_fingerprint,
)
from gliomap.app.workflows.batch.name_holders import NameHolder, encode_mark, is_of_another_exam
from gliomap.app.workflows.batch.own_methods.portable_runs import method_on_worker
from gliomap.app.workflows.batch.predictions.prediction_files import Prediction
from gliomap.app.workflows.batch.records import ResultRecord
from gliomap.app.workflows.batch.training_overlap import mark_training_case
from gliomap.app.workflows.batch.workers.worker_pool import job_progress
from gliomap.app.workflows.plan import Plan, Run
from gliomap.app.workflows.reference_schemes import ReferenceScheme, with_reason
from gliomap.core import (
    Case,
    CaseEntry,
    InputError,
    LabelMap,
    NoBrainMri,
    OtherExam,
    OverwriteNeeded,
    Region,
    SchemeNeeded,
    check_output,
    load_labels,
    save_labels,
    score,
    volumes,
)
from gliomap.core.errors import RolesNeeded
from gliomap.core.io.labels.importing import import_labels
from gliomap.core.io.labels.label_files import LabelFile
from gliomap.core.metrics.agreement import dice
from gliomap.core.metrics.lesion_rules import NO_LESIONS, choose_lesion_rules
from gliomap.segmentation import check_images, prepare_case, segment
from gliomap.segmentation.parameters import Value

logger = logging.getLogger(__name__)

_DIGEST_DIGITS = 12


class _PredictionSchemeNeeded(InputError):
    """A prediction's label scheme is ambiguous, as opposed to the reference's."""


class _NameTaken(OverwriteNeeded):
    """The output folder has the result of another exam under the case's name."""


@dataclass(frozen=True)
class CaseTask:
    """A worker's job: some of a plan's `runs` on the case that the batch calls `name`.

    `predictions` and `parameters` are by run. The parameters, and the digests of the `code` and of
    the site's `settings`, are as they were when the batch began. `earlier` is by each name
    that the case has or may have had, if earlier batches have rows under it.
    """

    entry: CaseEntry
    name: str
    plan: Plan
    runs: tuple[Run, ...]
    predictions: Mapping[str, Prediction]
    reference: ReferenceScheme
    parameters: Mapping[str, Mapping[str, Value]]
    code: str
    settings: str
    earlier: Mapping[str, NameHolder] = field(default_factory=dict)

    def __call__(self) -> list[Outcome]:
        """Read the case and do the runs. An error becomes the outcome of the runs it stops."""
        try:
            case = BatchCase(self)
        except Exception as error:
            return [self.failure(run, error) for run in self.runs]
        return [
            replace(case.outcome(run), exam_mark=case.mark, other_exams=case.other_exams)
            for run in self.runs
        ]

    def __repr__(self) -> str:
        """Give no path or ID, since a cluster may log this."""
        return f"<the batch's work on {self.name}>"

    @property
    def is_numbered(self) -> bool:
        """Whether a number stands for the case's name."""
        return self.name != self.entry.id

    @cached_property
    def _redactor(self) -> Redactor:
        files = [one.file for one in self.predictions.values() if isinstance(one.file, Path)]
        return Redactor.for_entry(self.entry, self.name, files)

    def redact(self, text: str) -> str:
        """Take the names and paths of a numbered case out of a message."""
        return self._redactor(text) if self.is_numbered else text

    def renamed(self, outcome: Outcome) -> Outcome:
        """Give an earlier batch's outcome the name that the case has now."""
        return replace(
            outcome,
            case=self.name,
            is_numbered=self.is_numbered,
            notes=tuple(map(self.redact, outcome.notes)),
            error=outcome.error and InputError(self.redact(str(outcome.error))),
        )

    def format_log(self, line: str) -> str:
        """Begin a line of the worker's output with the case, and redact it if that is numbered."""
        return f"{self.name}: {self.redact_log(line)}"

    def redact_log(self, line: str) -> str:
        """Take what could name a numbered case out of a line of any library's output."""
        return self._redactor.redact_log(line) if self.is_numbered else line

    def failure(self, run: Run, error: Exception) -> Outcome:
        """Make the outcome of a failed run. Even a bug in one case must not end a long batch."""
        remedy: Remedy | None = None
        if isinstance(error, RolesNeeded):
            remedy = "roles"
        elif isinstance(error, _PredictionSchemeNeeded):
            remedy = "prediction_scheme"
        elif isinstance(error, _NameTaken):
            remedy = "output"
        if isinstance(error, InputError):
            # A copy has no traceback, which would keep the case's images in memory.
            error = copy.copy(error)
            error.args = (self.redact(str(error)),)
            if isinstance(error, NoBrainMri):  # the table has no other place for a remedy
                error.args = (f"{error} To take them all the same, use `keep_roles=True`.",)
        else:
            # A library may quote a name in ways that no redaction foresees.
            detail = "" if self.is_numbered else f": {error}"
            error = InputError(
                f"Unexpected {type(error).__name__}{detail}. "
                f"Segment {self.redact(str(self.entry.folder))} alone for details."
            )
        labels = self.plan.labels(run, self.name)
        left = f"{run.name}/{labels.name} is left from an earlier batch, and may be out of date."
        notes = (left,) if os.path.lexists(labels) else ()
        return self.add_settings(
            run, Outcome(self.name, run.name, error, notes=notes, remedy=remedy)
        )

    def add_settings(self, run: Run, outcome: Outcome) -> Outcome:
        """Add the run's method and parameters to an outcome."""
        return replace(
            outcome,
            scheme=self.predictions[run.name].reason if run.predictions else "",
            source=fingerprint(str(run.predictions))[:_DIGEST_DIGITS] if run.predictions else "",
            method=run.method,
            parameters=self.parameters[run.name],
            is_numbered=self.is_numbered,
        )


class BatchCase:
    """A case that has been read, and the labels of the runs that later ones are compared with."""

    def __init__(self, task: CaseTask) -> None:
        if task.code != code_fingerprint():
            raise InputError(
                "The worker has another version of gliomap than the one that began the batch. "
                "Install the same one everywhere, and run the batch again."
            )
        if task.settings != settings_fingerprint():
            raise InputError(
                "The worker has other terms in its settings file than the batch began with. "
                "Give it the same file, and run the batch again."
            )
        self._task, self._plan = task, task.plan
        case = self._load()
        if not case.scan.images:
            raise RolesNeeded(f"{case.id}: There is no T1, T1c, T2 or FLAIR image.")
        if task.plan.after_surgery is not None:
            case = case.with_after_surgery(task.plan.after_surgery)
        self._case = replace(case, id=task.name, notes=tuple(map(task.redact, case.notes)))
        # What was decoded, not the files: a header may point to voxels or labels anywhere.
        decoded = (case.scan, case.reference, case.reference_as_drawn, case.scheme, case.forms)
        # Names only, so that a cohort can be moved.
        roles = [(role, Path(value).name) for role, value in task.entry.roles]
        given = (roles, task.entry.patterns, task.settings, task.plan.keep_roles)
        names = [task.entry.id, *(file.name for file in task.entry.files)]
        self._rules = choose_lesion_rules(task.plan.lesions, names, case.scheme)
        self._inputs = fingerprint(task.code, decoded, given, self._case.notes, self._rules)
        self._reference = fingerprint(case.reference.tissues) if case.reference else ""
        self._baselines: dict[str, LabelMap] = {}
        self._reference_rano: RanoSummary | None = None
        self.mark = encode_mark(case)
        self.other_exams = [name for name, one in task.earlier.items() if one.differs_from(case)]

    def outcome(self, run: Run) -> Outcome:
        """Do a run, or reuse its result. An error becomes the outcome."""
        task = self._task
        try:
            if task.name in self.other_exams and not self._plan.overwrite:
                raise _NameTaken(
                    "The output folder has the results of another exam with the same name. "
                    "Choose another output folder, or give `overwrite=True` to take the name over."
                )
            outcome = self._score_prediction(run) if run.predictions else self._segment(run)
            outcome = mark_training_case(outcome, run, self._case, task.entry)
        except Exception as error:
            reference = self._case.reference
            unscored = reference.regions if reference else frozenset()
            failure = replace(task.failure(run, error), unscored=unscored)
            with suppress(InputError):  # the model may be what failed
                failure = mark_training_case(failure, run, self._case, task.entry)
            return failure
        return task.add_settings(run, replace(outcome, reference=self._reference[:_DIGEST_DIGITS]))

    def outline(self, run_name: str) -> tuple[Case, LabelMap, bool]:
        """Return the prepared case, a finished run's labels, and whether they stay as they are.

        Only a method's own result may be redrawn. A name that is no run's stands for the reference.
        """
        case, _, reasons = self._checked
        run = next((run for run in self._plan.runs if run.name == run_name), None)
        if run is None:
            if (labels := case.reference) is None:
                raise InputError(f"{case.id} has no reference to follow. Give it one.")
        elif run.predictions:
            labels = self._read_prediction(run, case)[0].labels
        else:
            record, path = self._record(run), self._plan.labels(run, case.id)
            labels = import_labels(path, case).labels
            if record.vouches_for(path):
                return case, record.as_drawn(labels), False
        own = labels.current_record()
        reasons = tuple(dict.fromkeys((*map(self._task.redact, own.check_reasons), *reasons)))
        return case, labels.with_record(replace(own, check_reasons=reasons)), True

    def _load(self) -> Case:
        """Load the case. A reference whose scheme is ambiguous is read in that of the results."""
        entry, plan = self._task.entry, self._plan
        try:
            return self._task.reference.load_case(entry, take_grid=plan.take_grid)
        except SchemeNeeded as error:
            if plan.scheme not in error.choices:
                raise
            return ReferenceScheme(plan.scheme).load_case(entry, take_grid=plan.take_grid)

    @cached_property
    def _prepared(self) -> Case:
        return prepare_case(self._case, keep_roles=self._plan.keep_roles)

    @cached_property
    def _checked(self) -> tuple[Case, tuple[str, ...], tuple[str, ...]]:
        """The case to score predictions on, and the notes and reasons of the check of its images.

        Images that no method would take stop no prediction from being scored.
        """
        try:
            case = self._prepared
        except InputError as refusal:
            try:
                case = prepare_case(self._case, keep_roles=True)
            except InputError:
                if self._case.scan.originals:  # its labels would have to follow a registration
                    raise
                cause = str(refusal).removeprefix(f"{self._case.id}: ")
                return self._case, (), (self._task.redact(cause),)
        found = check_images(case)
        return case, found.notes, found.check_reasons

    def _segment(self, run: Run) -> Outcome:
        method, parameters = method_on_worker(run), self._task.parameters[run.name]
        inputs = fingerprint(self._inputs, run.method, parameters, self._plan.scheme)
        record, path = self._record(run), self._plan.labels(run, self._case.id)
        is_kept = self._is_protected(record, path) and not self._plan.overwrite
        outcome = record.load_if_current(inputs, None if is_kept else path)
        if outcome is None:
            if not (is_kept or self._plan.overwrite):
                self._check_same_exam(run, path)
            case = self._prepared
            start = time.perf_counter()
            result = segment(case, method, progress=job_progress.get(), **run.settings)
            seconds = time.perf_counter() - start
            if run_parameters(run) != parameters:
                raise InputError("The model was changed during the batch. Run the batch again.")
            outcome, picture = self._evaluate(run, result.labels, case)
            # Asked again, since a person may have saved the file in the meantime.
            is_protected = self._is_protected(record, path)
            is_kept = is_protected and not self._plan.overwrite
            notes = (*case.notes, *result.notes)
            if not is_kept:
                notes += record.back_up(path) if is_protected else ()
                scheme = self._plan.scheme
                notes += tuple(
                    save_labels(result.labels, path, case, scheme=scheme, overwrite=True)
                )
            outcome = replace(
                outcome, seconds=seconds, check_reasons=result.check_reasons, notes=notes
            )
            record.write(outcome, picture, inputs, None if is_kept else path, result.labels)
        else:
            logger.info("Reused the result of an earlier batch.")
        if is_kept:
            # The scores stay: to leave out the cases that needed correcting would lift the means.
            kept = OverwriteNeeded(
                f"{run.name}/{path.name} is kept as it is: a person may have corrected it, or no "
                "batch wrote it. The figures are those of the method, not of that file. "
                "Move the file, or give `overwrite=True` to replace it."
            )
            return replace(outcome, error=kept, reused=False)
        if len(self._task.runs) == 1:
            return outcome
        # From the file, so that a resumed batch finds the same as an unbroken one.
        return self._add_agreement(run, outcome, load_labels(path, grid=self._case.scan.geometry))

    def _is_protected(self, record: ResultRecord, path: Path) -> bool:
        """Tell whether a file is there that is not gliomap's own unchanged result."""
        try:
            # A file of 0.2.0 has no checksum of its own, but its record has one.
            check_output(path, self._case, overwrite=record.vouches_for(path))
        except OverwriteNeeded:
            return True
        return False

    def _check_same_exam(self, run: Run, path: Path) -> None:
        """Refuse to replace the result of another exam, such as another cohort's p1."""
        if is_of_another_exam(path, self._case):
            raise _NameTaken(
                f"{run.name}/{path.name} is the result of another exam with the same name. "
                "Choose another output folder, or give `overwrite=True` to replace it."
            )

    def _read_prediction(self, run: Run, case: Case) -> tuple[LabelFile, Path]:
        prediction = self._task.predictions[run.name]
        if isinstance(path := prediction.file, InputError):
            raise path
        try:
            found = import_labels(
                path, case, scheme=prediction.scheme, take_grid=self._plan.take_grid
            )
        except SchemeNeeded as error:
            raise _PredictionSchemeNeeded(str(error)) from error
        except OtherExam:
            # A batch has no way to carry labels over: their scores would mean nothing.
            raise InputError(
                f"{path.name} was made on another exam. Give the prediction for this one."
            ) from None
        return found, path

    def _score_prediction(self, run: Run) -> Outcome:
        prediction = self._task.predictions[run.name]
        if isinstance(prediction.file, InputError):
            raise prediction.file
        case, image_notes, image_reasons = self._checked
        found, path = self._read_prediction(run, case)
        source = f"The prediction is {path.relative_to(run.predictions or '')}."
        read = with_reason(found.notes, prediction.scheme, prediction.reason)
        own = found.labels.current_record()
        told = map(self._task.redact, (source, *read, *own.notes))
        notes = tuple(dict.fromkeys((*self._case.notes, *told, *image_notes)))
        reasons = tuple(dict.fromkeys((*map(self._task.redact, own.check_reasons), *image_reasons)))
        inputs = fingerprint(self._inputs, found.labels, notes, reasons)
        outcome = self._record(run).load_if_current(inputs, None)
        if outcome is None:
            outcome, picture = self._evaluate(run, found.labels, case)
            outcome = replace(outcome, notes=notes, check_reasons=reasons)
            self._record(run).write(outcome, picture, inputs, None)
        return self._add_agreement(run, outcome, found.labels)

    def _record(self, run: Run) -> ResultRecord:
        return ResultRecord(self._plan, run.name, self._case.id)

    def _evaluate(self, run: Run, labels: LabelMap, case: Case) -> tuple[Outcome, str]:
        lesions = self._rules or NO_LESIONS
        scores = score(labels, case.reference, lesions=lesions) if case.reference else {}
        if case.reference and not self._reference_rano:
            self._reference_rano = summarize_rano(case.reference, case.scan)
        outcome = Outcome(
            case.id,
            run.name,
            volumes_ml=volumes(labels),
            scores=scores,
            lesion_rules=str(self._rules) if self._rules and scores else "",
            rano=summarize_rano(labels, case.scan),
            reference_rano=self._reference_rano or RanoSummary(),
        )
        known = {region: found.dice for region, found in scores.items() if found}
        weakest = min(known, key=known.__getitem__, default=None)
        return outcome, draw_picture(case, labels, weakest)

    def _add_agreement(self, run: Run, outcome: Outcome, labels: LabelMap) -> Outcome:
        agreement = {
            name: {region: dice(labels, other, region) for region in Region}
            for name, other in self._baselines.items()
        }
        if run in self._plan.baselines:
            self._baselines[run.name] = labels
        return replace(outcome, agreement=agreement)
