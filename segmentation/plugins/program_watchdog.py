"""Stopping an outside program with all that it started.

Run as a script, it waits for its standard input to close. Unless it was sent `DONE`, gliomap was
killed: it then stops the program whose ID it was sent, and deletes the folder. It imports none of
gliomap.
"""

import os
import shutil
import sys
import time
from contextlib import suppress

import psutil

# An environment variable that the program's descendants inherit, also those that leave its session.
MARK = "GLIOMAP_PROGRAM_FOLDER"
DONE = "done"  # tells the watchdog that nothing is left for it to do

_GRACE_SECONDS = 2  # `docker run` passes a request to stop on to its container, but not a kill
_POLL_SECONDS = 0.02


def stop_program(pid: int | None, folder: str) -> None:
    """Ask the program that runs in a folder, and all that it started, to stop; then kill them."""
    found = _started_by(pid, folder)
    for process in found:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        while any(map(_is_alive, found)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    finally:
        for process in (*found, *_started_by(pid, folder)) if found else ():
            with suppress(psutil.Error):
                process.kill()


def _started_by(pid: int | None, folder: str) -> set[psutil.Process]:
    found = set()
    for process in map(_process, psutil.pids()):
        with suppress(psutil.Error, OSError):
            if process and (_is_in_session(process, pid) or process.environ().get(MARK) == folder):
                found.update([process, *process.children(recursive=True)])
    return found


def _process(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _is_in_session(process: psutil.Process, leader: int | None) -> bool:
    return sys.platform != "win32" and os.getsid(process.pid) == leader


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


if __name__ == "__main__":
    # No longer a descendant, it survives when a batch kills a worker with its tree of processes.
    if sys.platform != "win32" and os.fork():
        os._exit(0)
    if DONE not in (sent := sys.stdin.read()):
        stop_program(int(sent) if sent else None, sys.argv[1])
        shutil.rmtree(sys.argv[1], ignore_errors=True)
