"""Finding the cases in a folder, from names alone."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.grouping import group_by_case
from gliomap.core.io.names import NamedFile, assign_roles, mentions, role_of
from gliomap.core.io.stamp import is_own_output
from gliomap.core.io.suffixes import READ_SUFFIXES, bare_name, full_suffix, header_file

_NAMING = (
    "Name each file for its sequence, as in case_t1, case_t1ce, case_t2 and case_flair, "
    f"in one of the formats {', '.join(READ_SUFFIXES)}."
)


@dataclass(frozen=True)
class CaseEntry:
    """A case that has been found but not read. `load_case` takes it in place of a path.

    `stem` sets it apart from other cases in the same folder. `chosen` is the file by which it was
    opened, which wins over other candidates for its role.
    """

    id: str
    folder: Path
    files: tuple[NamedFile, ...]
    stem: str = ""
    chosen: Path | None = None
    problem: str | None = None


def find_cases(folder: str | os.PathLike[str]) -> list[CaseEntry]:
    """Every case in and below a folder, in the order of their paths, each with a unique ID.

    A bad case is listed like any other, and raises its error when it is loaded. Given a file, the
    list holds that file's case.
    """
    path = _existing(folder)
    if not path.is_dir():
        return [_case_of_file(path)]
    return _with_unique_ids(list(_walk(path, frozenset())))


def find_case(path: str | os.PathLike[str]) -> CaseEntry:
    """The one case that a folder holds or that a file belongs to."""
    path = _existing(path)
    if not path.is_dir():
        return _case_of_file(path)
    if len(wrapped := _wrapped_files(path)) == 1:
        return _case_of_file(*wrapped)
    cases = _cases_in(path) or find_cases(path)
    if not cases:
        raise InputError(f"{path} holds no T1, T1c, T2 or FLAIR image. {_NAMING}")
    if len(cases) > 1:
        some = ", ".join(case.id for case in cases[:3]) + (", ..." if len(cases) > 3 else "")
        raise InputError(
            f"{path} holds {len(cases)} cases ({some}). "
            "Give the folder or one file of a single case, or run a batch."
        )
    return cases[0]


def _existing(given: str | os.PathLike[str]) -> Path:
    # Not resolved: the names of links tell the roles, those of their targets may not.
    path = Path(os.path.abspath(given))  # noqa: PTH100
    try:
        path.stat()
    except FileNotFoundError as error:
        raise InputError(f"{given} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(_unreadable(path, error)) from error
    return path


def _unreadable(path: Path, error: OSError) -> str:
    return f"{path} cannot be read: {error.strerror}. Check the path and its permissions."


def _list(folder: Path) -> tuple[dict[Path, str], list[Path]]:
    """A folder's volumes by name and its subfolders, without litter and gliomap's results."""
    try:
        children = [
            child
            for child in sorted(folder.iterdir())
            if not child.name.startswith(".") and child.name != "__MACOSX"
        ]
        folders = [child for child in children if child.is_dir()]
    except OSError as error:
        raise InputError(_unreadable(folder, error)) from error
    files = sorted(set(children) - set(folders))
    volumes = [file for file in files if full_suffix(file) in READ_SUFFIXES]
    return {file: bare_name(file) for file in volumes if not is_own_output(file)}, folders


def _folder_name(folder: Path) -> str:
    return bare_name(folder) if full_suffix(folder) in READ_SUFFIXES else folder.name


def _wrapped_files(folder: Path) -> dict[Path, str]:
    """The volumes of a folder that is named for their role, as in BRATS 2013, with their names."""
    label = _folder_name(folder)
    role = role_of(label)
    if role is None:
        return {}
    try:
        names, subfolders = _list(folder)
    except InputError:  # reported when the folder is searched in its own right
        return {}
    roles = {path: role_of(name) for path, name in names.items()}
    if subfolders or not set(roles.values()) <= {role, None}:
        return {}
    if len(names) == 1:
        return dict.fromkeys(names, label)
    if told := {path: name for path, name in names.items() if roles[path]}:
        return told
    return {path: f"{name}_{label}" for path, name in names.items()}


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[CaseEntry]:
    real = folder.resolve()
    if real in ancestors:  # a link that leads back up
        return
    try:
        yield from _cases_in(folder)
        subfolders = [child for child in _list(folder)[1] if not _wrapped_files(child)]
    except InputError as error:
        if not ancestors:
            raise
        yield CaseEntry(folder.name, folder, (), problem=str(error))
        return
    for subfolder in subfolders:
        yield from _walk(subfolder, ancestors | {real})


def _cases_in(folder: Path) -> list[CaseEntry]:
    names, subfolders = _list(folder)
    for subfolder in subfolders:
        names |= _wrapped_files(subfolder)
    groups = group_by_case(assign_roles(names))
    return [
        CaseEntry(stem or folder.name or "case", folder, tuple(files), stem)
        for stem, files in groups.items()
    ]


def _case_of_file(path: Path) -> CaseEntry:
    path = header_file(path)
    folder = path.parent.parent if path in _wrapped_files(path.parent) else path.parent
    cases = _cases_in(folder)
    for case in cases:
        if any(file.path == path for file in case.files):
            return replace(case, chosen=path)
    # A file without a role, such as a brain mask or a result, may still carry the case's name.
    named = [
        (len(file.before), case)
        for case in cases
        for file in case.files
        if file.before and mentions(path.name, file.before)
    ]
    if named:
        return max(named, key=lambda pair: pair[0])[1]
    if len(cases) == 1 and is_own_output(path):
        return cases[0]
    raise InputError(f"{path} is not a T1, T1c, T2 or FLAIR image, nor part of a case. {_NAMING}")


def _with_unique_ids(cases: list[CaseEntry]) -> list[CaseEntry]:
    """Lengthen clashing IDs by the folders above. IDs name files, so letter case is no help."""
    unused = [list(case.folder.parts[1 : None if case.stem else -1]) for case in cases]
    ids = [case.id for case in cases]
    while True:
        counts = Counter(name.casefold() for name in ids)
        clashing = [at for at, name in enumerate(ids) if counts[name.casefold()] > 1]
        if not clashing:
            return [replace(case, id=name) for case, name in zip(cases, ids, strict=True)]
        for at in clashing:
            ids[at] = f"{unused[at].pop()}_{ids[at]}" if unused[at] else f"{cases[at].id}_{at + 1}"
