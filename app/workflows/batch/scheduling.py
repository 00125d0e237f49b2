"""Handing a batch's jobs to workers, and trying them again when a worker dies."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Protocol

from gliomap.app.reports.cohort.analysis.distributions import Subgroup
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.workflows.batch.case_task import CaseTask
from gliomap.app.workflows.batch.records import ResultRecord
from gliomap.app.workflows.batch.workers.worker_pool import Result, WorkerDied
from gliomap.app.workflows.plan import Plan
from gliomap.core import InputError, Progress

WAITING = "Waiting for the cluster's workers"

_POLL_SECONDS = 0.05  # how soon a cancellation is noticed


class WorkerTask(Protocol[Result]):
    """A worker's job on one case or one patient."""

    def __call__(self) -> list[Result]:
        """Do the work, and return an outcome for each run."""

    def format_log(self, line: str) -> str:
        """Make a line of the worker's output fit for the log."""


# Yields a task, and is sent its outcomes, or None if its worker died. Returns the final outcomes.
Attempts = Generator[WorkerTask[Result], list[Result] | None, list[Result]]


class WorkerBackend(Protocol):
    """Where jobs run: on this computer or on a cluster."""

    def capacity(self) -> int:
        """Return how many jobs to have running at once."""

    def submit(
        self, job: Callable[[], Result], format_log: Callable[[str], str] = str
    ) -> Future[Result]:
        """Start a job. Each line of its output that is logged here passes `format_log`."""

    def result(self, future: Future[Result]) -> Result:
        """Return a finished job's result, or raise `WorkerDied`."""


def run_tasks(
    tasks: Sequence[CaseTask], workers: WorkerBackend, progress: Progress
) -> Iterator[list[Outcome]]:
    """Run the tasks, and yield each case's outcomes as it finishes."""
    return run_attempts([_attempts(task) for task in tasks], workers, progress)


def run_attempts(
    every: Sequence[Attempts[Result]], workers: WorkerBackend, progress: Progress
) -> Iterator[list[Result]]:
    """Run the jobs that each of the attempts asks for, and yield its outcomes as it finishes."""
    queued = deque(every)
    running: dict[Future[list[Result]], Attempts[Result]] = {}

    def advance(attempts: Attempts[Result], found: list[Result] | None) -> Iterator[list[Result]]:
        try:
            job = attempts.send(found)
        except StopIteration as end:
            yield end.value
        else:
            running[workers.submit(job, job.format_log)] = attempts

    had_workers = True
    while queued or running:
        progress.check()
        capacity = workers.capacity()
        if had_workers and not capacity:
            progress.stage(WAITING, (len(every) - len(queued) - len(running)) / (len(every) + 1))
        had_workers = capacity > 0
        while queued and len(running) < capacity:
            yield from advance(queued.popleft(), None)
        if queued and not running:
            time.sleep(_POLL_SECONDS)
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            try:
                outcomes = workers.result(future)
            except WorkerDied:
                outcomes = None
            yield from advance(running.pop(future), outcomes)


def _attempts(task: CaseTask) -> Attempts[Outcome]:
    """Try a case. If its worker dies, try each run alone, so that only those that kill it fail."""
    outcomes = yield task
    if outcomes is not None:
        return outcomes
    died = InputError(
        "The worker process died on this case, again when it was tried once more. It may lack "
        "memory: use fewer jobs, or segment the case alone for details."
    )
    own = {run.name: task.failure(run, died) for run in task.runs}
    # With no runs, a task only reads its case. If that kills a worker, so would every run.
    if len(task.runs) > 1 and (yield replace(task, runs=())) is None:
        return list(own.values())
    for run in task.runs:
        outcomes = yield replace(task, runs=(run,))
        if outcomes is not None:
            (own[run.name],) = outcomes
    # Runs are compared only within one task. Their results are reused, so this one is quick.
    succeeded = tuple(run for run in task.runs if not own[run.name].error)
    if len(succeeded) > 1:
        outcomes = yield replace(task, runs=succeeded)
        for compared in outcomes or ():
            own[compared.run] = replace(own[compared.run], agreement=compared.agreement)
    return list(own.values())


def write_report(
    outcomes: list[Outcome],
    patients: Sequence[PatientOutcome],
    subgroups: Sequence[Subgroup],
    plan: Plan,
    workers: WorkerBackend,
    progress: Progress,
    notes: Sequence[str],
    overwrite: bool,
) -> None:
    """Have a worker write the cohort's report, tables and figures, so that it can be cancelled."""
    job = partial(_save_report, outcomes, patients, subgroups, plan, notes, overwrite)
    for _ in range(2):  # a worker may have died while it was idle
        future = workers.submit(job)
        while not wait([future], _POLL_SECONDS).done:
            progress.check()
        with suppress(WorkerDied):
            return workers.result(future)
    raise InputError(
        f"Cannot write {plan.report}: the worker process died, perhaps for lack of memory. "
        "Run the batch again: it resumes."
    )


def _save_report(
    outcomes: list[Outcome],
    patients: Sequence[PatientOutcome],
    subgroups: Sequence[Subgroup],
    plan: Plan,
    notes: Sequence[str],
    overwrite: bool,
) -> None:
    from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
    from gliomap.app.reports.cohort.cohort_outputs import save_cohort_outputs

    save_cohort_outputs(
        plan.output,
        CohortAnalysis(outcomes, plan.analysis, subgroups),
        notes=notes,
        patients=patients,
        picture_of=lambda outcome: ResultRecord(plan, outcome.run, outcome.case).picture(),
        overwrite=plan.overwrite,
        overwrite_report=overwrite,
    )
