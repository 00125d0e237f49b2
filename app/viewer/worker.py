"""Long work off the GUI thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal

from gliomap.core.progress import Progress

T = TypeVar("T")


class Worker(QObject):
    """Runs jobs in turn on one thread, and reports on the GUI thread.

    Nothing more is heard of a canceled job, even before its thread has noticed. So Cancel acts at
    once, and a late result cannot land on another case.
    """

    stage_started = Signal(str, float)
    busy_changed = Signal()
    _report = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._executor = ThreadPoolExecutor(1)
        self._jobs: set[Progress] = set()
        self._report.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start(
        self,
        work: Callable[[Progress], T],
        on_done: Callable[[T], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        def announce(name: str, fraction_done: float) -> None:
            self._report.emit(job, partial(self.stage_started.emit, name, fraction_done))

        def run() -> None:
            outcome: Callable[[], object]
            try:
                job.check()
                outcome = partial(on_done, work(job))
            except Exception as error:
                outcome = partial(on_error, error)
            self._report.emit(job, partial(self._end, job, outcome))

        job = Progress(announce)
        self._jobs.add(job)
        self.busy_changed.emit()
        self._executor.submit(run)

    def run_quietly(self, work: Callable[[], object]) -> None:
        """Work that only prepares for a later job, which meets and reports any error itself."""
        self._executor.submit(work)

    def cancel(self) -> None:
        while self._jobs:
            self._jobs.pop().cancel()
        self.busy_changed.emit()

    def finish(self) -> None:
        """Wait for the jobs and report their outcomes."""
        self._executor.submit(lambda: None).result()
        QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)

    def _deliver(self, job: Progress, report: Callable[[], object]) -> None:
        if job in self._jobs:
            report()

    def _end(self, job: Progress, outcome: Callable[[], object]) -> None:
        self._jobs.remove(job)
        self.busy_changed.emit()
        outcome()
