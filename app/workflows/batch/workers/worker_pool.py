"""Running jobs in worker processes, with loky.

Unlike `multiprocessing`, loky does not run the caller's script again in each worker, so a script
needs no ``__main__`` guard. What a worker logs or prints goes to a temporary file, which survives
a crash, and is passed on to this process's `logging` when the job ends.
"""

import logging
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TextIO, TypeVar

from gliomap.core.errors import Cancelled
from gliomap.core.progress import Progress

Result = TypeVar("Result")

logger = logging.getLogger(__name__)

# Tells a job that it was canceled, where its process cannot simply be killed, as on a cluster.
job_progress: ContextVar[Progress | None] = ContextVar("job_progress", default=None)

_OUTPUT_NAME = "output.txt"
# The line break sets a record apart from a line that a library has left unfinished.
_RECORD_FORMAT = "\n%(levelname)s %(name)s: %(message)s"
_RECORD = re.compile(r"(DEBUG|INFO|WARNING|ERROR|CRITICAL) (gliomap[\w.]*): (.*)")
_START_LOCK = threading.Lock()


class WorkerDied(Exception):
    """The process that had a job ended before the job did."""


class WorkerPool:
    """Up to `size` worker processes, each started when it is first needed.

    Each worker has an executor of its own, since one death breaks a whole executor: here it costs
    only the job that the worker had. No worker outlives this process, even if that is killed.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        self._lock = threading.Lock()
        self._workers: set[_WorkerProcess] = set()
        self._idle: list[_WorkerProcess] = []
        self._closed = False

    def submit(
        self, job: Callable[[], Result], format_log: Callable[[str], str] = str
    ) -> Future[Result]:
        """Queue a job, whose future raises `WorkerDied` if its worker dies.

        Each line that the job logs or prints passes `format_log`, and is then logged here. Printed
        lines have the level INFO, or WARNING if the worker died.
        """
        return self._threads.submit(self._run, job, format_log)

    def close(self) -> None:
        """Kill the workers, busy or not, and delete their temporary files."""
        with self._lock:
            self._closed = True
            while self._workers:
                self._workers.pop().kill()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, job: Callable[[], Result], format_log: Callable[[str], str]) -> Result:
        with self._lock:
            if self._closed:
                raise Cancelled
            worker = self._idle.pop() if self._idle else _WorkerProcess()
            self._workers.add(worker)
            future = worker.submit(job)
        died = isinstance(future.exception(), BrokenExecutor)
        with self._lock:
            if self._closed:
                raise Cancelled
            output = worker.take_output()
            if died:
                self._workers.remove(worker)
                worker.kill()
            else:
                self._idle.append(worker)
        if died:
            _log_output(f"The worker process died.\n{output}", format_log, logging.WARNING)
            raise WorkerDied("The worker process died, perhaps for lack of memory.")
        _log_output(output, format_log, logging.INFO)
        return future.result()


class _WorkerProcess:
    """One process, and the folder that holds its output and its temporary files."""

    def __init__(self) -> None:
        from loky import ProcessPoolExecutor

        self._folder = tempfile.TemporaryDirectory(prefix="gliomap-", ignore_cleanup_errors=True)
        self._output = Path(self._folder.name, _OUTPUT_NAME)
        self._output.touch()
        # Nothing is sent: the worker only learns from this pipe's closing that its parent is gone.
        self._pipe = multiprocessing.Pipe(duplex=False)
        environment = {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "PYTHONUNBUFFERED": "1",  # or one job's output would come out during another's
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # bytes; a larger case than the first is no leak
        }
        with _starting_processes() as before:
            inherited = {name: before.get(name) for name in (*environment, "PYTHONSAFEPATH")}
            self._executor = ProcessPoolExecutor(
                1,
                initializer=_set_up_worker,
                initargs=(self._folder.name, self._pipe[0], inherited),
                env=environment,
            )
            self._executor.submit(os.getpid)  # loky starts the process with the first job
        # loky keeps this end of the pipe for further workers. While it is open, loky waits forever
        # for the rest of a result whose worker died in the middle of sending it.
        self._executor._result_queue._writer.close()

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future = self._executor.submit(job)
        except BrokenExecutor as error:  # it died while it was idle
            future.set_exception(error)
        return future

    def take_output(self) -> str:
        """Return what the worker has logged and printed since the last call."""
        with suppress(OSError), self._output.open("r+", encoding="utf-8", errors="replace") as file:
            output = file.read()
            file.truncate(0)
            return output
        return ""

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)
        for end in self._pipe:
            end.close()
        self._folder.cleanup()


@contextmanager
def _starting_processes() -> Iterator[Mapping[str, str]]:
    """Set what new processes inherit, where loky has no option for it. Not for the main thread.

    It yields the environment as it was before.
    """
    with _START_LOCK, ExitStack() as stack:
        before = dict(os.environ)
        # The working folder may hold anybody's files, and none is to be imported.
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            stack.callback(os.environ.pop, "PYTHONSAFEPATH")
        # A Dask worker is a daemon, which may have no children lest they outlive it. Ours do not.
        process = multiprocessing.current_process()
        stack.callback(setattr, process, "daemon", process.daemon)
        process.daemon = False
        # Ctrl+C would print a traceback from a worker that is still starting. Windows has no masks.
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # first, since starting it clears the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        yield before


def _log_output(output: str, format_log: Callable[[str], str], printed_level: int) -> None:
    """Log a worker's records under their own names and levels, and its printed lines under ours."""
    levels = logging.getLevelNamesMapping()
    for line in filter(str.strip, output.splitlines()):
        target, level, text = logger, printed_level, line
        if record := _RECORD.fullmatch(line):
            target, level, text = logging.getLogger(record[2]), levels[record[1]], record[3]
        if target.isEnabledFor(level):
            target.log(level, "%s", format_log(text))


def _set_up_worker(folder: str, pipe: Connection, inherited: Mapping[str, str | None]) -> None:
    """Prepare a new worker process: its output and temporary files go to `folder`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    tempfile.tempdir = folder
    # A program that a method starts may be of another Python, which our path would break.
    for name, value in inherited.items():
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    output = Path(folder, _OUTPUT_NAME).open(  # noqa: SIM115
        "a", buffering=1, encoding="utf-8", errors="backslashreplace"
    )
    for descriptor in (1, 2):  # compiled libraries print to these
        os.dup2(output.fileno(), descriptor)
    sys.stdout = sys.stderr = output
    logging.basicConfig(stream=output, format=_RECORD_FORMAT)
    logging.getLogger("gliomap").setLevel(logging.DEBUG)  # the parent's loggers choose
    threading.Thread(target=_exit_with_parent, args=(folder, pipe, output), daemon=True).start()


def _exit_with_parent(folder: str, pipe: Connection, output: TextIO) -> None:
    """Wait until the parent is gone, then delete the worker's folder and end the process."""
    with suppress(EOFError, OSError):
        pipe.recv_bytes()
    # Windows does not delete an open file, and this one may quote paths and DICOM tags.
    with suppress(OSError):
        null = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2, output.fileno()):
            os.dup2(null, descriptor)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
