"""Files and folders, on disk or in a zip file: `exam.zip/T1/1.dcm` is a path like any other."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.core.errors import InputError
from gliomap.core.io.files.limits import MAX_FILES

if TYPE_CHECKING:
    from gliomap.core.io.files.archive import Archive, MemberPath

ZIP_SUFFIX = ".zip"
_START_BYTES = 2**16  # what `read_start` reads


def is_archive(path: Path) -> bool:
    """Check whether a path is a zip file on disk."""
    return path.suffix.lower() == ZIP_SUFFIX and os.path.isfile(path)  # noqa: PTH113


def real_file(path: Path) -> Path:
    """Return the zip file that holds `path`, else `path` itself."""
    if ZIP_SUFFIX not in str(path).lower():
        return path
    return next(filter(is_archive, path.parents), path)


def _in_archive(path: Path) -> "tuple[Archive, MemberPath] | None":
    real = real_file(path)
    if not is_archive(real):
        return None
    from gliomap.core.io.files.archive import open_archive

    return open_archive(real), path.parts[len(real.parts) :]


def open_file(path: Path) -> BufferedReader:
    """Open a file on disk or in a zip file for reading bytes.

    Raises `OSError`, or `InputError` for a zip file that cannot be used.
    """
    if inside := _in_archive(path):
        return inside[0].open(inside[1])
    if stat.S_IFMT(path.stat().st_mode) in (stat.S_IFIFO, stat.S_IFCHR):  # it might never end
        raise OSError(22, "it is no regular file")
    return path.open("rb")


def file_size(path: Path) -> int:
    """Return a file's size in bytes; for a zip file's member, the unpacked size."""
    inside = _in_archive(path)
    if inside and inside[1] in inside[0].members:
        return inside[0].members[inside[1]].file_size
    return path.stat().st_size


def is_folder(path: Path) -> bool:
    """Check whether a path is a folder, a zip file, or a folder in a zip file."""
    if is_archive(path):
        return True
    inside = _in_archive(path)
    return inside[1] in inside[0].folders if inside else os.path.isdir(path)  # noqa: PTH112


def folder_of(path: Path) -> Path:
    """Return the folder of a case's path: itself if it is a folder or zip file, else its parent."""
    return path if is_folder(path) else path.parent


def is_file(path: Path) -> bool:
    """Check whether a path is a file, on disk or in a zip file."""
    inside = _in_archive(path)
    return inside[1] in inside[0].members if inside else os.path.isfile(path)  # noqa: PTH113


def existing_path(given: str | os.PathLike[str]) -> Path:
    """Return the absolute path, or raise `InputError` if nothing is there.

    Links are not resolved: a link's name tells a role, and its target's may not.
    """
    path = Path(os.path.abspath(given))  # noqa: PTH100
    try:
        if not (is_file(path) or is_folder(path)):
            path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise InputError(f"{given} does not exist. Check the path.") from error
    except OSError as error:
        raise unreadable_error(path, error) from error
    return path


def unreadable_error(path: Path, error: OSError) -> InputError:
    """Make the error for a path that cannot be read."""
    return InputError(
        f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
    )


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """List a folder's files and its subfolders, each sorted, without hidden ones."""
    try:
        nested = _children(folder)
    except OSError as error:
        raise unreadable_error(folder, error) from error
    if len(nested) > MAX_FILES:
        raise InputError(
            f"{folder} holds more than the limit of {MAX_FILES:,} files. "
            "Put each case in a folder of its own."
        )
    names = sorted(name for name in nested if not name.startswith(".") and name != "__MACOSX")
    files = [folder / name for name in names if not nested[name]]
    return files, [folder / name for name in names if nested[name]]


def _children(folder: Path) -> dict[str, bool]:
    """Map each name in a folder to whether it is a folder."""
    if inside := _in_archive(folder):
        archive, member = inside
        names = archive.folders.get(member, ())
        return {name: (*member, name) in archive.folders for name in names}
    with os.scandir(folder) as children:
        return {
            child.name: is_folder(Path(child))
            if child.is_symlink() or child.name.lower().endswith(ZIP_SUFFIX)
            else child.is_dir()
            for child in children
        }


@contextmanager
def extracted(path: Path, companions: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a path on disk for `path`, for a library that cannot read a stream.

    A zip file's member is copied for the duration of the block, with those `companions` that exist.
    """
    if real_file(path) == path:
        yield path
        return
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="gliomap-") as folder:
        for file in filter(is_file, {path, *companions}):
            try:
                with open_file(file) as source, Path(folder, file.name).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
            except OSError as error:
                raise unreadable_error(file, error) from error
        yield Path(folder, path.name)


def full_suffix(path: Path) -> str:
    """Return the suffix in lower case, with the one before it if it is `.gz`."""
    inner = Path(path.stem).suffix if path.suffix.lower() == ".gz" else ""
    return (inner + path.suffix).lower()


def bare_name(path: Path) -> str:
    """Return a file's name without its full suffix."""
    return path.name[: len(path.name) - len(full_suffix(path))]


def read_start(path: Path) -> bytes:
    """Read a file's first bytes.

    Raises `InputError` for a file that is missing, empty, or only a Git LFS pointer.
    """
    try:
        if is_folder(path):
            raise InputError(f"{path} is a folder. Give the volume file in it.")
        with open_file(path) as file:
            start = file.read(_START_BYTES)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except OSError as error:
        raise unreadable_error(path, error) from error
    if not start:
        raise InputError(f"{path} is empty (0 bytes). Copy or download it again.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the image. Run `git lfs pull`.")
    return start
