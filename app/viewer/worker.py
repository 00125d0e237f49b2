"""Long work off the GUI thread."""

import logging
import traceback
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal

from gliomap.app.state.jobs import Job, OnError, T
from gliomap.app.viewer.responsiveness import freeze_imports, lower_thread_priority, wait_for_frame
from gliomap.core.errors import Cancelled, InputError
from gliomap.core.progress import Progress

logger = logging.getLogger(__name__)


class Worker(QObject):
    """Runs jobs in turn on one thread, and reports on the GUI thread.

    A canceled job reports nothing more, even before its thread has noticed. So Cancel acts at once,
    and a late result cannot land on another case. `name` is for the log. Each job of a `delayed`
    worker first lets the window finish its frame.
    """

    stage_started = Signal(str, float)
    busy_changed = Signal()
    _report = Signal(object, object)

    def __init__(self, parent: QObject, name: str, *, delayed: bool = False) -> None:
        super().__init__(parent)
        self._name, self._delayed = name, delayed
        self._executor = ThreadPoolExecutor(1, initializer=lower_thread_priority)
        self._jobs: set[Progress] = set()
        self._waiting: deque[Callable[[], object]] = deque()
        self._report.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        """Whether a job or an action is still to come."""
        return bool(self._jobs or self._waiting)

    def start(
        self,
        work: Job[T],
        on_done: Callable[[T], object],
        on_error: OnError,
        *,
        pause_while: Callable[[], bool] = lambda: False,
    ) -> None:
        """Queue a job, whose result goes to `on_done` or whose error goes to `on_error`.

        Before each of its stages, its own thread waits for `pause_while` to be false.
        """

        # Nothing here forms a cycle, which would hold a case's images until a full collection.
        def pause(job: Progress) -> None:
            while pause_while() and not job.cancelled:
                wait_for_frame()

        def announce(name: str, fraction_done: float) -> None:
            if job := weak_job():
                pause(job)
                self._report.emit(job, partial(self.stage_started.emit, name, fraction_done))

        def end(outcome: Callable[[], object]) -> None:
            if not job.cancelled:
                self._report.emit(job, partial(self._end, job, outcome))

        def run() -> None:
            try:
                if self._delayed:
                    wait_for_frame()
                pause(job)
                job.check()
                result = self._run_logged(work, job)
            except Exception as error:
                end(partial(on_error, error))
            else:
                end(partial(on_done, result))

        job = Progress(announce)
        weak_job = weakref.ref(job)
        self._jobs.add(job)
        self.busy_changed.emit()
        self._executor.submit(run)

    def when_idle(self, action: Callable[[], object]) -> None:
        """Act now, or once the jobs and the actions before this one have had their effect."""
        if self._jobs:
            self._waiting.append(action)
        else:
            action()

    def preload(self, work: Callable[[], object]) -> None:
        """Queue work that only prepares for a later job, which reports any error itself."""
        self._executor.submit(wait_for_frame)
        self._executor.submit(work)

    def cancel(self) -> None:
        """Cancel all jobs and waiting actions."""
        self._waiting.clear()
        while self._jobs:
            self._jobs.pop().cancel()
        self.busy_changed.emit()

    def cancel_last(self) -> None:
        """Drop the last waiting action, or else cancel the jobs."""
        if self._waiting:
            self._waiting.pop()
        else:
            self.cancel()

    def finish(self) -> None:
        """Wait for the jobs and report their outcomes."""
        while True:
            self._executor.submit(lambda: None).result()
            QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)
            if not self._jobs:
                return

    def _run_logged(self, work: Job[T], job: Progress) -> T:
        level, start = logging.DEBUG if self._delayed else logging.INFO, perf_counter()
        logger.log(level, "Job started: %s", self._name)
        try:
            result = work(job)
        except Cancelled:
            logger.log(level, "Job canceled: %s", self._name)
            raise
        except Exception as error:
            # Without the error's text, which may hold a patient's folder. The window shows that.
            logger.log(
                logging.INFO if isinstance(error, InputError) else logging.ERROR,
                "Job failed: %s, with %s at\n%s",
                self._name,
                type(error).__name__,
                "".join(traceback.format_tb(error.__traceback__)).rstrip(),
            )
            raise
        logger.log(level, "Job ended: %s, after %.2f s", self._name, perf_counter() - start)
        return result

    def _deliver(self, job: Progress, report: Callable[[], object]) -> None:
        if job in self._jobs:
            report()

    def _end(self, job: Progress, outcome: Callable[[], object]) -> None:
        self._jobs.remove(job)
        freeze_imports()
        outcome()
        while self._waiting and not self._jobs:
            self._waiting.popleft()()
        self.busy_changed.emit()


class WorkerSet(NamedTuple):
    """A thread for each kind of work, so that none waits for another and each is canceled alone.

    `running` segments, imports, fuses and carries, and `adding` reads and aligns further exams.
    `inspecting` finds the clusters for the plots. `outlining` outlines the exams together,
    `following` assesses the timeline, and `listing` reads the start page's lists and
    imports the charts. `automatic` outlines a case as it opens, `deciding` writes to a worklist's
    folder, and `watching` reads what others write there. `plugins` imports other packages' methods.
    """

    loading: Worker
    running: Worker
    adding: Worker
    outlining: Worker
    preparing: Worker
    editing: Worker
    inspecting: Worker
    exporting: Worker
    previewing: Worker
    saving: Worker
    measuring: Worker
    comparing: Worker
    following: Worker
    subtracting: Worker
    series: Worker
    surfaces: Worker
    prefetching: Worker
    automatic: Worker
    deciding: Worker
    watching: Worker
    listing: Worker
    plugins: Worker
    batch: Worker

    @classmethod
    def of(cls, parent: QObject) -> "WorkerSet":
        """Make a window's workers."""
        delayed = (
            *("preparing", "measuring", "comparing", "following", "subtracting"),
            *("surfaces", "prefetching", "watching", "plugins"),
        )
        return cls(*(Worker(parent, name, delayed=name in delayed) for name in cls._fields))

    @property
    def cancelable(self) -> tuple[Worker, ...]:
        """Those that the Cancel command stops, besides the exports, which `Exporter` stops."""
        return self.loading, self.adding, self.running, self.editing, self.automatic

    @property
    def with_progress(self) -> tuple[Worker, ...]:
        """Those whose progress is shown."""
        return (
            *self.cancelable,
            self.preparing,
            self.outlining,
            self.inspecting,
            self.series,
            self.exporting,
            self.deciding,
            self.batch,
        )
