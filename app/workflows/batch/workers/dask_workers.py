"""The workers of a Dask cluster."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress

from gliomap.app.workflows.batch.workers.worker_pool import Result, WorkerDied, job_progress
from gliomap.core.errors import InputError
from gliomap.core.progress import Progress

_CONNECT_SECONDS = 10  # to wait for the scheduler's answer
_COUNT_EVERY_SECONDS = 1  # each count of the workers is a request to the scheduler
_WATCH_SECONDS = 0.2  # how soon a running job learns that it was canceled
# A queueing system may take a while to start workers, but a batch must not wait forever.
_MAX_WAIT_SECONDS = 600


class DaskWorkers:
    """The workers of the Dask cluster at an address, as a `WorkerBackend`.

    The scheduler itself gives a job whose worker died to another, up to three times.
    """

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "A cluster needs Dask. In gliomap's folder, run: pip install '.[cluster]'"
            ) from error
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, AssertionError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                "give its address, as in tcp://HOST:8786."
            ) from error
        # Dask prints tracebacks for faults that end in a message of ours anyway.
        self._handlers = list(logging.getLogger("distributed").handlers)
        for handler in self._handlers:
            handler.addFilter(_drop)
        self._threads = 0
        self._counted = 0.0
        self._last_had_workers = time.monotonic()

    def capacity(self) -> int:
        """Return twice the cluster's threads, so that none waits for its next job."""
        now = time.monotonic()
        if now - self._counted > _COUNT_EVERY_SECONDS:
            with self._connected():
                self._threads = sum(self._client.nthreads().values())
            self._counted = now
        if self._threads:
            self._last_had_workers = now
        elif now - self._last_had_workers > _MAX_WAIT_SECONDS:
            raise InputError(
                f"The scheduler at {self._address} has no workers. Start some with `dask worker`, "
                "and run the batch again: it resumes."
            )
        return 2 * self._threads

    def submit(
        self, job: Callable[[], Result], format_log: Callable[[str], str] = str
    ) -> Future[Result]:
        """Start a job. Its output stays in the cluster's own logs, so `format_log` is unused."""
        with self._connected():
            future: Future[Result] = self._client.get_executor(pure=False).submit(_call, job)
        return future

    def result(self, future: Future[Result]) -> Result:
        """Return a finished job's result, or raise `WorkerDied`."""
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            raise WorkerDied from None
        except CancelledError as error:
            raise self._connection_error() from error
        except Exception as error:
            raise InputError(
                f"The cluster at {self._address} could not run a case ({type(error).__name__}). "
                "Install this version of gliomap for its scheduler and workers, "
                "and run the batch again: it resumes."
            ) from error

    def close(self) -> None:
        """Disconnect from the cluster."""
        with suppress(OSError):
            self._client.close()
        for handler in self._handlers:
            handler.removeFilter(_drop)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._connection_error() from error

    def _connection_error(self) -> InputError:
        return InputError(
            f"The scheduler at {self._address} no longer answers. Start it again, and run the "
            "batch again: it resumes."
        )


def _drop(_record: logging.LogRecord) -> bool:
    return False


def _call(job: Callable[[], Result]) -> Result:
    """Call a job. Dask names a task after its function, and shows that name in its logs.

    Dask only marks a running task as canceled, so a thread watches for that and tells the job.
    """
    from distributed import get_worker

    worker, progress, ended = get_worker(), Progress(), threading.Event()
    task = worker.state.tasks.get(worker.get_current_task())

    def watch() -> None:
        while not ended.wait(_WATCH_SECONDS):
            if task is not None and task.state == "cancelled":
                progress.cancel()

    threading.Thread(target=watch, daemon=True).start()
    token = job_progress.set(progress)
    try:
        return job()
    finally:
        job_progress.reset(token)
        ended.set()
