"""Writing a file whole or not at all."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.files.interruptions import commit_writing, defer_signals, remove_on_termination
from gliomap.core.io.files.paths import full_suffix

INCOMPLETE = "INCOMPLETE.txt"
# Hidden, so that case discovery never sees a temporary file.
_TEMPORARY_PREFIX, _RANDOM_BYTES = ".gliomap-", 6
_ABANDONED_SECONDS = 24 * 3600  # a younger file may be another process's work


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Write a file whole or not at all.

    Parameters
    ----------
    path
        The file to write. Its folder must exist.

    Yields
    ------
    pathlib.Path
        A temporary file with the same suffix. It replaces `path` if the block succeeds, and is
        removed otherwise.

    Raises
    ------
    InputError
        If the file cannot be written.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.core import atomic_path
    >>> with atomic_path("note.txt") as temporary:
    ...     _ = temporary.write_text("done")
    >>> Path("note.txt").read_text()
    'done'
    """
    path = Path(path)
    with _temporary_beside(path) as temporary:
        yield temporary
        _flush_file(temporary, path)
        commit_writing()
        temporary.replace(path)
        _flush_folder(path.parent)


@contextmanager
def atomic_files(
    folder: Path, names: Sequence[str], outdated: Sequence[str] = ()
) -> Iterator[list[Path]]:
    """Write files that belong together, in a folder that is made if need be.

    Yields a temporary path for each name. None is replaced until all are written; then the
    `outdated` ones are removed. During those few renames the folder holds the file `INCOMPLETE`, so
    that a mix of old and new files cannot pass unnoticed.
    """
    with report_write_errors(folder), ExitStack() as cleanup:
        if not folder.is_dir():
            check_writable(folder)
            folder.mkdir()
            cleanup.callback(_remove_if_empty, folder)
        temporaries = [cleanup.enter_context(_temporary_beside(folder / name)) for name in names]
        yield temporaries
        for temporary, name in zip(temporaries, names, strict=True):
            _flush_file(temporary, folder / name)
        commit_writing()
        with defer_signals():
            with atomic_path(folder / INCOMPLETE) as marker:
                marker.write_text("An export was interrupted: these may not belong together.\n")
            for temporary, name in zip(temporaries, names, strict=True):
                temporary.replace(folder / name)
            for name in outdated:
                (folder / name).unlink(missing_ok=True)
            _flush_folder(folder)
            (folder / INCOMPLETE).unlink()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the `InputError` that `atomic_path` would raise after long work."""
    with _temporary_beside(Path(path)):
        pass


@contextmanager
def _temporary_beside(path: Path) -> Iterator[Path]:
    temporary = (
        path.parent / f"{_TEMPORARY_PREFIX}{os.urandom(_RANDOM_BYTES).hex()}{full_suffix(path)}"
    )
    with report_write_errors(path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a device or a pipe. Give a file name.")
        if not path.parent.exists():
            raise InputError(
                f"Cannot write {path}: the folder {path.parent} does not exist. Create it first."
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
        _remove_abandoned(path.parent)
        with remove_on_termination(temporary):
            try:
                temporary.touch(exist_ok=False)
                yield temporary
            finally:
                with suppress(OSError):
                    temporary.unlink()


@lru_cache(maxsize=256)  # once is enough, and a cohort's folder is long
def _remove_abandoned(folder: Path) -> None:
    """Remove old temporary files that a kill or a power cut left."""
    with suppress(OSError):
        for file in folder.glob(f"{_TEMPORARY_PREFIX}{'[0-9a-f]' * 2 * _RANDOM_BYTES}*"):
            if time.time() - file.lstat().st_mtime > _ABANDONED_SECONDS:
                file.unlink()


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into an `InputError` that names `path` and the remedy."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you may write to and that has room."
        ) from error


def _flush_file(temporary: Path, path: Path) -> None:
    # Unflushed, a power cut could leave the new name on an empty file, and a network drive may
    # report only now that it is full.
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())
    with suppress(OSError):  # a file that was kept private stays so
        temporary.chmod(path.stat().st_mode & 0o777)


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
