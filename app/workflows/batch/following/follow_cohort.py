"""Following a batch's patients once their cases are done, and writing `follow_up.csv`."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome, write_patients
from gliomap.app.workflows.batch.case_task import CaseTask
from gliomap.app.workflows.batch.fingerprints import fingerprint
from gliomap.app.workflows.batch.following.cohort_patients import CohortPatient, name_patients
from gliomap.app.workflows.batch.following.patient_records import (
    PatientRecord,
    record_path,
    results_digest,
    stored_patients,
)
from gliomap.app.workflows.batch.following.patient_task import PatientTask
from gliomap.app.workflows.batch.scheduling import Attempts, WorkerBackend, run_attempts
from gliomap.app.workflows.plan import REFERENCE, Plan
from gliomap.core import InputError, OutputKind, Progress
from gliomap.core.io.files.outputs import Output

OnPatient = Callable[[Sequence[PatientOutcome], int, int], None]


def check_follow_up_table(plan: Plan) -> None:
    """Raise `InputError` now, before the work, if `follow_up.csv` could not be written."""
    if plan.output.is_dir():
        _table_output(plan).check(plan.follow_up_table)


def _table_output(plan: Plan) -> Output:
    tables = [table for table in (plan.case_table, plan.visit_table) if table]
    return Output(OutputKind.RESULTS, plan.overwrite, inputs=tables)


def follow_patients(
    patients: Sequence[CohortPatient],
    cases: Sequence[CaseTask],
    outcomes: Iterable[Outcome],
    workers: WorkerBackend,
    progress: Progress,
    on_patient: OnPatient | None,
) -> list[PatientOutcome]:
    """Follow each patient on each run, and store each outcome as soon as it is there."""
    plan = cases[0].plan
    names = name_patients(patients, [case.entry for case in cases], [case.name for case in cases])
    results = {(outcome.case, outcome.run): outcome for outcome in outcomes}
    tasks = [
        PatientTask(name, patient, tuple(cases[at] for at in patient.exams), plan, ())
        for name, patient in zip(names, patients, strict=True)
    ]
    found: dict[tuple[str, ...], list[PatientOutcome]] = {}
    total = len(tasks)
    progress.stage(f"0 of {total} patients followed", 0)
    attempts = [_attempts(task, results) for task in tasks]
    for done, own in enumerate(run_attempts(attempts, workers, progress), 1):
        found[tuple(sorted(own[0].cases))] = own
        if on_patient:
            on_patient(own, done, total)
        progress.stage(f"{done} of {total} patients followed", done / total)
    return [one for task in tasks for one in found[tuple(sorted(c.name for c in task.cases))]]


def _attempts(
    task: PatientTask, results: Mapping[tuple[str, str], Outcome]
) -> Attempts[PatientOutcome]:
    """Have a worker follow the runs that no record settles, and whose exams all have labels."""
    plan, names, choices = task.plan, [case.name for case in task.cases], _choices(task)
    known, bases = {}, {}
    for run in plan.followed:
        own = [_result_behind(run, name, plan, results) for name in names]
        sources = {outcome.case: outcome.run for outcome in own}
        bases[run] = sources, results_digest(plan, sources), choices
        failed = next((outcome for outcome in own if not outcome.has_labels), None)
        stored = PatientRecord.read(record_path(plan, run, names))
        if not failed:
            is_current = stored and stored == PatientRecord(stored.outcome, *bases[run])
            if stored and is_current and not stored.outcome.error:
                known[run] = replace(stored.outcome, reused=True)
        elif run != REFERENCE or not plan.follow_references:
            # To go on without the exam could change the baseline or the nadir.
            why = f"The exam {failed.case} failed, so the patient is not followed. {failed.error}"
            known[run] = PatientOutcome(task.name, run, tuple(names), error=why)
        else:  # no result vouches for the exam, so what is found now is never reused
            bases[run] = sources, bases[run][1], ""
    runs = tuple(run for run in plan.followed if run not in known)
    outcomes = yield from replace(task, runs=runs, known=known).attempts()
    for outcome in outcomes:
        if not outcome.reused:
            PatientRecord(outcome, *bases[outcome.run]).write(plan)
    return outcomes


def _result_behind(
    run: str, case: str, plan: Plan, results: Mapping[tuple[str, str], Outcome]
) -> Outcome:
    """Return a case's result in a run. For the reference any will do, as each one covers it."""
    if (case, run) in results:
        return results[case, run]
    return max((results[case, one.name] for one in plan.runs), key=lambda one: one.has_labels)


def _choices(task: PatientTask) -> str:
    """Compute a digest of all but the labels. It takes intervals, since dates could be guessed."""
    patient, plan = task.patient, task.plan
    dates = [*(visit.date for visit in patient.visits), patient.radiotherapy_end]
    first = min(filter(None, dates), default=datetime.date.min)
    return fingerprint(
        task.name,
        [case.name for case in task.cases],
        [date and (date - first).days for date in dates],
        [replace(visit, date=None) for visit in patient.visits],
        (patient.baseline, plan.basis, plan.same_patient),
    )


def with_earlier_patients(
    followed: Sequence[PatientOutcome], shown: Iterable[Outcome], plan: Plan
) -> tuple[list[PatientOutcome], list[str]]:
    """Put the patients of earlier batches first, if their results still stand. Also return notes.

    `shown` are the rows of `results.csv`: a patient with a case that is hidden there is hidden too.
    """
    cases = {outcome.case for outcome in shown}
    now = {(one.run, case) for one in followed for case in one.cases}
    paths = {record_path(plan, one.run, one.cases) for one in followed}
    taken = {(one.run, one.patient) for one in followed}
    earlier, outdated = [], set()
    for path, record in stored_patients(plan):
        one = record.outcome
        if path in paths:
            continue
        if any((one.run, case) in now for case in one.cases):
            path.unlink(missing_ok=True)
        elif not cases.issuperset(one.cases):
            continue
        elif record.digest != results_digest(plan, record.results):
            outdated.add(one.patient)
        else:
            earlier.append(one)
    earlier.sort(key=lambda one: (one.patient, one.run, one.cases))
    for at, one in enumerate(earlier):
        if (one.run, one.patient) in taken:
            earlier[at] = replace(one, patient=f"{one.patient} ({one.cases[0]})")
        taken.add((one.run, one.patient))
    note = (
        f"The follow-up of {len(outdated)} patient(s) from an earlier batch is out of date, as "
        "their labels have changed, and is not in the report. Follow them again."
    )
    return [*earlier, *followed], [note] * bool(outdated)


def write_follow_up_table(patients: Sequence[PatientOutcome], plan: Plan) -> None:
    """Write `follow_up.csv`, or raise an `InputError` that says that no work is lost."""
    try:
        write_patients(patients, plan.follow_up_table, _table_output(plan))
    except InputError as error:
        error.args = (f"{error} Then run the batch again: it resumes.",)
        raise
