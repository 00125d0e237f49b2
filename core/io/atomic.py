"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.suffixes import full_suffix


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and move it to `path` if the block succeeds.

    Raises `InputError` where the file cannot be written. No partial file is left either way.
    """
    with _temporary_beside(Path(path)) as temporary:
        yield temporary
        temporary.replace(path)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the `InputError` that `atomic_path` would raise after long work."""
    with _temporary_beside(Path(path)):
        pass


@contextmanager
def _temporary_beside(path: Path) -> Iterator[Path]:
    # Hidden, so that case discovery never sees it.
    temporary = path.parent / f".gliomap-{os.urandom(6).hex()}{full_suffix(path)}"
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if not path.parent.exists():
            raise InputError(
                f"Cannot write {path}: the folder {path.parent} does not exist. Create it first."
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
        temporary.touch(exist_ok=False)
        yield temporary
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you may write to and that has room."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
