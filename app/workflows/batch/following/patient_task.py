"""A batch's work on one patient. It runs in a worker process, here or on a cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome, exam_cells
from gliomap.app.workflows.batch.case_task import BatchCase, CaseTask
from gliomap.app.workflows.batch.following.cohort_patients import CohortPatient
from gliomap.app.workflows.batch.scheduling import Attempts
from gliomap.app.workflows.plan import Plan
from gliomap.core import InputError
from gliomap.segmentation.follow_up.assessment import assess, check_exam_count
from gliomap.segmentation.follow_up.evidence.joint_outlines import outline_together
from gliomap.segmentation.follow_up.exam_joining import join_exam
from gliomap.segmentation.follow_up.timeline import Course, TimelineExam, in_order

_DIED = (
    "The worker process died on this patient, again when it was tried once more. It may lack "
    "memory: use fewer jobs, or follow the patient alone for details."
)


@dataclass(frozen=True)
class PatientTask:
    """A worker's job: to follow the patient `name` on the labels of some `runs`.

    `cases` are the tasks of the patient's exams. `known` has the outcomes of the other runs, which
    are reused or have already failed.
    """

    name: str
    patient: CohortPatient
    cases: tuple[CaseTask, ...]
    plan: Plan
    runs: tuple[str, ...]
    known: Mapping[str, PatientOutcome] = field(default_factory=dict)

    def __call__(self) -> list[PatientOutcome]:
        """Read and align the exams once, and follow each run's labels. Errors become outcomes."""
        loaded: list[BatchCase] = []
        try:
            check_exam_count(len(self.cases))
            loaded.extend(map(BatchCase, self.cases))
        except Exception as error:
            return [self.failure(run, error) for run in self.runs]
        aligned: list[TimelineExam] = []
        outcomes = []
        for run in self.runs:
            try:
                outcomes.append(self._follow(run, loaded, aligned))
            except Exception as error:
                outcomes.append(self.failure(run, error))
        return outcomes

    def __repr__(self) -> str:
        """Give no path, ID or date, since a cluster may log this."""
        return f"<the batch's work on {self.name}>"

    def format_log(self, line: str) -> str:
        """Begin a line of the worker's output with the patient, and redact numbered cases."""
        for case in self.cases:
            line = case.redact_log(line)
        return f"{self.name}: {line}"

    def attempts(self) -> Attempts[PatientOutcome]:
        """Try the patient, and once more if the worker dies."""
        found = ((yield self) or (yield self)) if self.runs else []
        found = found or [self.failure(run, InputError(_DIED)) for run in self.runs]
        by_run = {**self.known, **{outcome.run: outcome for outcome in found}}
        return [by_run[run] for run in self.plan.followed]

    def failure(self, run: str, error: Exception) -> PatientOutcome:
        """Make the outcome of a failed run. Even a bug in one patient must not end a long batch."""
        text = str(error)
        if not isinstance(error, InputError):
            # A library may quote a name in ways that no redaction foresees.
            detail = "" if any(case.is_numbered for case in self.cases) else f": {error}"
            text = (
                f"Unexpected {type(error).__name__}{detail}. Follow the patient alone for details."
            )
        for case in self.cases:
            text = case.redact(text)
        return PatientOutcome(self.name, run, tuple(case.name for case in self.cases), error=text)

    def _follow(
        self, run: str, loaded: Sequence[BatchCase], aligned: list[TimelineExam]
    ) -> PatientOutcome:
        """Follow one run's labels. The exams that are not yet `aligned` are added there."""
        patient, exams = self.patient, []
        outlines = [one.outline(run) for one in loaded]
        for at, (case, labels, is_fixed) in enumerate(outlines):
            if at == len(aligned):
                exam = join_exam(aligned, case, labels, same_patient=self.plan.same_patient)
                date = patient.visits[at].date or exam.visit.date
                aligned.append(replace(exam, visit=replace(patient.visits[at], date=date)))
            exams.append(replace(aligned[at], labels=labels, keep_labels=is_fixed))
        course = Course(patient.baseline, patient.radiotherapy_end, basis=self.plan.basis)
        follow_up = assess(outline_together(in_order(exams)), course)
        names = tuple(self.cases[one.exam.key].name for one in follow_up.exams)
        return PatientOutcome(self.name, run, names, exam_cells(follow_up))
