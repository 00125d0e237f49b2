"""Autosaved workspaces. A lock tells those in use from those that a window has left behind."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile

from gliomap.app.state.workspace.user_settings import user_folder
from gliomap.app.state.workspace.workspace_file import WORKSPACE_SUFFIX

_FOLDER = "unsaved"


@dataclass(frozen=True)
class AbandonedAutosave:
    """An autosave that no window holds, with the time when it was written."""

    path: Path
    time: datetime

    @property
    def when(self) -> str:
        """Its time, to the minute."""
        return self.time.strftime("%Y-%m-%d %H:%M")


class Autosave:
    """An autosave's path, locked by one window. `held` tells whether this one got the lock.

    The lock of a process that was killed counts as released.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = QLockFile(f"{path}.lock")
        self._lock.setStaleLockTime(0)
        # Removal fails while any process has the file locked, so it clears only a lock that was
        # left half-written or by another computer.
        lock = self._lock
        self.held = lock.tryLock(0) or (lock.removeStaleLockFile() and lock.tryLock(0))

    @classmethod
    def new(cls, exams: Sequence[Collection[str]]) -> "Autosave":
        """Take a new path, to be found by the fingerprints of any of a few exams."""
        marks = dict.fromkeys(min(fingerprints) for fingerprints in exams)
        name = f"{'-'.join(marks)}-{os.urandom(4).hex()}{WORKSPACE_SUFFIX}"
        return cls(user_folder(_FOLDER) / name)

    def renamed_for(self, exams: Sequence[Collection[str]]) -> "Autosave":
        """Return it under a name that these exams lead to, moving its file if need be."""
        if all(min(fingerprints) in self.path.name for fingerprints in exams):
            return self
        new = Autosave.new(exams)
        try:
            self.path.replace(new.path)
        except OSError:
            new.release()
            return self
        self.release()
        return new

    def release(self) -> None:
        """Unlock it, and leave the file to be offered later."""
        self._lock.unlock()

    def delete(self) -> None:
        """Delete the file if this window holds it, and unlock it."""
        if self.held:
            with suppress(OSError):
                self.path.unlink()
        self.release()


def abandoned_autosaves(fingerprints: Collection[str] | None = None) -> list[AbandonedAutosave]:
    """List those of any case, or of the one with these fingerprints, the latest first."""
    found = []
    for path in user_folder(_FOLDER).glob(f"[!.]*{WORKSPACE_SUFFIX}"):
        if fingerprints is None or any(mark in fingerprints for mark in path.name.split("-")):
            autosave = Autosave(path)
            with suppress(OSError):
                if autosave.held:
                    found.append(
                        AbandonedAutosave(path, datetime.fromtimestamp(path.stat().st_mtime))
                    )
            autosave.release()
    return sorted(found, key=lambda one: one.time, reverse=True)


def is_autosave(path: Path) -> bool:
    """Tell whether a workspace's path is in the folder of autosaves."""
    return path.absolute().parent == user_folder(_FOLDER).absolute()
