"""Doing one job for each case, in this process or in several."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Protocol, TypeVar

from gliomap.app.workflows.batch.scheduling import Attempts, run_attempts
from gliomap.app.workflows.batch.workers.local_workers import LocalWorkers, core_count
from gliomap.core import InputError, Progress

Result = TypeVar("Result")

# A worker takes as long to start as this many cases take to score.
_CASES_PER_WORKER = 16
_MAX_DEFAULT_JOBS = 16


class CaseJob(Protocol[Result]):
    """The work on one case, which raises no error."""

    def __call__(self) -> list[Result]:
        """Do the work."""

    def failures(self, error: InputError) -> list[Result]:
        """Return the results of work that could not be done."""

    def format_log(self, line: str) -> str:
        """Make a line of a worker's output fit for the log."""


def check_jobs(jobs: int | None) -> None:
    """Raise `InputError` for a number of processes that cannot be."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs cannot be {jobs}. Give 1 or more.")


def run_jobs(
    work: Sequence[CaseJob[Result]], jobs: int | None, progress: Progress
) -> Iterator[list[Result]]:
    """Yield each job's results as it finishes. By default few cases are done in this process."""
    if jobs is None:
        jobs = min(core_count(), _MAX_DEFAULT_JOBS, len(work) // _CASES_PER_WORKER)
    with closing(LocalWorkers(max(jobs, 1))) as workers:
        results = (
            run_attempts([_attempts(job) for job in work], workers, progress)
            if jobs > 1
            else (job() for job in work)
        )
        for done, found in enumerate(results, 1):
            progress.stage(f"{done} of {len(work)} cases done", done / (len(work) + 1))
            yield found


def _attempts(job: CaseJob[Result]) -> Attempts[Result]:
    for _ in range(2):  # the worker may have died of another cause
        if (found := (yield job)) is not None:
            return found
    return job.failures(
        InputError(
            "The worker process died on this case twice. It may lack memory: use fewer jobs."
        )
    )
