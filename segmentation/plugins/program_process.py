"""Running an outside program with no shell, so that neither it nor its files outlast the run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from gliomap.core.errors import InputError
from gliomap.core.progress import Progress
from gliomap.segmentation.plugins import program_watchdog

_POLL_SECONDS = 0.05  # how soon a cancellation is noticed
_TAIL_BYTES, _TAIL_LINES = 2000, 15  # enough for the end of a traceback
_LOGS = ("stderr.txt", "stdout.txt")
# Apart from the terminal, so that gliomap alone decides when they stop.
_DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NO_WINDOW}


def find_executable(program: str, search: str | None = None) -> str:
    """Return a program's full path, from its own or from `PATH`; never from the working folder."""
    path = Path(program).expanduser()
    if path.is_absolute():
        candidates = [path]
    elif path.name == program:
        folders = (os.environ.get("PATH", os.defpath) if search is None else search).split(
            os.pathsep
        )
        candidates = [Path(folder, program) for folder in folders if Path(folder).is_absolute()]
    else:
        raise InputError(f"{program} would depend on the working folder. Give its full path.")
    suffixes = ("", ".exe") if sys.platform == "win32" else ("",)
    for candidate in candidates:
        for suffix in suffixes:
            if found := shutil.which(f"{candidate}{suffix}"):
                return found
    raise InputError(
        f"the program {program} is not found, or may not be run. Install it, or give its full "
        "path in the settings."
    )


class ProgramFolder:
    """A temporary folder that only this user can read, in which one program runs.

    A second process, the watchdog, stops the program and deletes the folder if this one is killed.
    """

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = tempfile.TemporaryDirectory(prefix="gliomap-", ignore_cleanup_errors=True)
            self.path = Path(stack.enter_context(folder)).resolve()
            self._watchdog = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", program_watchdog.__file__, str(self.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    **_DETACHED,
                )
            )
            stack.callback(self._tell_watchdog, program_watchdog.DONE)
            stack.callback(folder.cleanup)  # while the watchdog still lives
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        timeout: float,
        progress: Progress,
    ) -> None:
        """Run a command to its end, or raise `InputError` or `Cancelled`. Its children end too."""
        deadline = time.monotonic() + timeout
        with (self.path / _LOGS[0]).open("wb") as errors, (self.path / _LOGS[1]).open("wb") as out:
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=errors,
                    cwd=self.path,
                    env={**os.environ, **environment, program_watchdog.MARK: str(self.path)},
                    **_DETACHED,
                )
            except OSError as error:
                name = Path(command[0]).name
                raise InputError(f"{name} cannot be started: {error.strerror}.") from error
        try:
            self._tell_watchdog(str(process.pid))
            while process.poll() is None and time.monotonic() < deadline:
                progress.check()
                time.sleep(_POLL_SECONDS)
            status = process.returncode
        finally:
            program_watchdog.stop_program(process.pid, str(self.path))
            with suppress(subprocess.TimeoutExpired):  # it may run as another user
                process.wait(_POLL_SECONDS * 20)
        if status is None:
            raise self.error(
                f"the program was stopped after {timeout:g} s. If it needs longer, raise its "
                "timeout in the settings."
            )
        if status:
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            raise self.error(f"the program {how}.")

    def _tell_watchdog(self, text: str) -> None:
        with suppress(OSError):
            if self._watchdog.stdin:
                self._watchdog.stdin.write(text.encode())

    def error(self, message: str) -> InputError:
        """Make an error that ends with the last of what the program printed."""
        tail = next(filter(None, (_tail(self.path / name) for name in _LOGS)), "")
        message += f" Its output ends:\n{tail}" * bool(tail)
        return InputError(message.replace(f"{self.path}{os.sep}", ""))


def _tail(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = file.read(_TAIL_BYTES).decode(errors="replace").splitlines()
        # Control characters could steer a terminal.
        plain = ("".join(c if c.isprintable() else " " for c in line).rstrip() for line in lines)
        return "\n".join([*filter(None, plain)][-_TAIL_LINES:])
    return ""
