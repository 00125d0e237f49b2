"""Work that is done off the GUI thread."""

import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from gliomap.core.progress import Progress

T = TypeVar("T")
Job = Callable[[Progress], T]
OnError = Callable[[Exception], object]


class JobRunner(Protocol):
    """Runs jobs in turn, and reports on the GUI thread. A canceled job reports nothing."""

    def start(self, work: Job[T], on_done: Callable[[T], object], on_error: OnError) -> None:
        """Queue a job, whose result goes to `on_done` or whose error goes to `on_error`."""

    def when_idle(self, action: Callable[[], object]) -> None:
        """Call `action` once the queued jobs have reported."""

    def cancel(self) -> None:
        """Cancel all jobs and waiting actions."""

    def cancel_last(self) -> None:
        """Drop the last waiting action, or else cancel the jobs."""

    @property
    def busy(self) -> bool:
        """Whether a job or an action is still to come."""


class CachedJob(Generic[T]):
    """A job that runs once: later callers wait for its result. One that failed is tried again."""

    def __init__(self, work: Job[T]) -> None:
        self._work, self._lock = work, threading.Lock()
        self._results: list[T] = []

    @property
    def result(self) -> T | None:
        """Its result, if it has one yet."""
        return self._results[0] if self._results else None

    def __call__(self, progress: Progress) -> T:
        """Return the job's result, running it if no one has yet."""
        with self._lock:
            if not self._results:
                progress.check()
                self._results.append(self._work(progress))
            return self._results[0]
