"""Ctrl+C, termination and canceling while files are being written."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import FrameType

from gliomap.core.errors import Cancelled

_files_to_remove: set[Path] = set()
_writing: ContextVar["CancelableWriting | None"] = ContextVar("writing", default=None)


class CancelableWriting:
    """Lets any thread cancel a block that writes files, until the first is put in its place.

    So the block either changes no file or ends as usual, and `cancel` tells which it will be.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._canceled = self._committed = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Apply to the files that this thread writes during the block."""
        token = _writing.set(self)
        try:
            yield
        finally:
            _writing.reset(token)

    def cancel(self) -> bool:
        """Cancel the writing, and return True unless it is too late."""
        with self._lock:
            self._canceled = not self._committed
            return self._canceled

    def commit(self) -> None:
        """Raise `Cancelled` if it was canceled. Otherwise it no longer can be."""
        with self._lock:
            if self._canceled:
                raise Cancelled
            self._committed = True


def commit_writing() -> None:
    """Commit this thread's `CancelableWriting`, if it has one, before a file is replaced."""
    if writing := _writing.get():
        writing.commit()


@contextmanager
def remove_on_termination(file: Path) -> Iterator[None]:
    """Remove `file` if the process is terminated during the block.

    A plain `kill` runs no `finally` clause. It still ends the process.
    """
    with ExitStack() as stack:
        _files_to_remove.add(file)
        stack.callback(_files_to_remove.discard, file)
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            stack.enter_context(_signal_handler(signal.SIGTERM, _remove_files_and_terminate))
        yield


@contextmanager
def defer_signals() -> Iterator[None]:
    """Hold back Ctrl+C and termination until the block has ended."""
    received: list[int] = []
    try:
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.enter_context(
                    _signal_handler(number, lambda number, _: received.append(number))
                )
            yield
    finally:
        for signal_number in received:
            signal.raise_signal(signal_number)


@contextmanager
def _signal_handler(
    number: int, handler: Callable[[int, FrameType | None], object]
) -> Iterator[None]:
    # Only the main thread may set a handler, and one set outside Python cannot be put back.
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(number) is None
    ):
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _remove_files_and_terminate(number: int, _: FrameType | None) -> None:
    for file in list(_files_to_remove):
        with suppress(OSError):
            file.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
