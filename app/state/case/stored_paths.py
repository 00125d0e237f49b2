"""Paths as gliomap's own files store them: to be found again after a move, and kept private."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gliomap.core.errors import InputError
from gliomap.core.io.files.paths import is_file, is_folder, list_folder

# Enough to pick a name from those in one folder, and too little to get the name back.
_HASH_DIGITS = 4
_MAX_PARTS = 200
# Of a moved path, this many last names may have stayed, as in `sub-01/ses-2/anat`.
_MOVED_PARTS = 3


@dataclass(frozen=True, eq=False)
class MissingPath:
    """A stored path that leads nowhere for now, with the folder of the file that held it."""

    record: Any
    base: Path

    def is_named_as(self, path: Path) -> bool:
        """Tell whether a path has its last name."""
        last = _parts(self.record["absolute"])[-1:]
        return last == _stored([path.name], bool(self.record["private"]))


def _name_hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:_HASH_DIGITS]


def store_path(path: Path, base: Path | None, *, private: bool) -> dict[str, Any]:
    """Return a path as JSON data: from the root and, if given, from the folder `base`.

    A private path's names are stored as short hashes.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link's name may tell its role)
    record = {"private": private, "root": path.anchor, "absolute": _stored(path.parts[1:], private)}
    if base is not None:
        with suppress(ValueError):  # on another drive
            record["relative"] = _stored(Path(os.path.relpath(path, base)).parts, private)
    return record


def _stored(parts: Sequence[str], private: bool) -> list[str]:
    return [_name_hash(part) if private and part != os.pardir else part for part in parts]


def rebased(record: Any, old_base: Path, new_base: Path) -> dict[str, Any]:
    """Return a stored path for a file in another folder. The path need not exist."""
    moved = {key: value for key, value in record.items() if key != "relative"}
    with suppress(KeyError, TypeError, ValueError):  # on another drive, or damaged
        back = _stored(Path(os.path.relpath(old_base, new_base)).parts, bool(record["private"]))
        moved["relative"] = Path(os.path.normpath(Path(*back, *record["relative"]))).parts
    return moved


def find_paths(record: Any, base: Path | None, beside: Path | None = None) -> list[Path]:
    """Return the existing paths that a record may stand for, the likeliest first.

    `beside` is one more folder in which to look for the last name.
    """
    private, absolute = bool(record["private"]), _parts(record["absolute"])
    routes = [(base, _parts(record["relative"]))] if base and "relative" in record else []
    routes += [(beside, absolute[-1:])] if beside else []
    # Merely looking at a network path would send the user's credentials to its host.
    root = Path(record["root"])
    is_local = not root.drive.startswith(("\\\\", "//")) or (base and base.drive == root.drive)
    if is_local and root.anchor == str(root):
        routes.append((root, absolute))
    return list(
        dict.fromkeys(p for start, parts in routes for p in _resolve(start, parts, private))
    )


def find_moved(record: Any, located: Path) -> list[Path]:
    """Return the existing paths that end as a record's does, in or beside where the user points.

    So one of a patient's exams, or the folder of all, leads to the others.
    """
    private, absolute = bool(record["private"]), _parts(record["absolute"])
    above = located.absolute().parents
    return [
        path
        for depth in range(1, _MOVED_PARTS + 1)
        for start in (located, *above[: depth + 1])
        for path in _resolve(start, absolute[-depth:], private)
    ]


def _parts(stored: Any) -> list[str]:
    are_names = all(part == os.pardir or Path(part).name == part != "" for part in stored)
    if len(stored) > _MAX_PARTS or not are_names:
        raise ValueError("a path is not a list of names")
    return list(stored)


def _resolve(start: Path, parts: Sequence[str], private: bool) -> Iterator[Path]:
    found = {Path(os.path.abspath(start))}  # noqa: PTH100
    for part in parts:
        if part == os.pardir:
            found = {folder.parent for folder in found}
        elif private:
            found = {p for folder in found for p in _listing(folder) if _name_hash(p.name) == part}
        else:
            found = {folder / part for folder in found}
    # Opening a folder searches it, which for a root would be the whole disk.
    return (path for path in sorted(found) if path.name and _exists(path))


def _listing(folder: Path) -> list[Path]:
    """List a folder, which may be in a zip file, or nothing if it cannot be read."""
    with suppress(InputError, OSError, ValueError):
        if folder.is_dir():  # with its hidden folders
            return list(folder.iterdir())
        return [path for paths in list_folder(folder) for path in paths]
    return []


def _exists(path: Path) -> bool:
    with suppress(InputError, OSError, ValueError):
        return is_file(path) or is_folder(path)
    return False
