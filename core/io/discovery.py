"""Finding the cases in a folder, from names alone."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gliomap.core.case import Modality
from gliomap.core.errors import InputError
from gliomap.core.io.editions import brats_id
from gliomap.core.io.names import NamedFile, assign_roles, role_of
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
    if wrapped := _wrapped_file(path):
        return _case_of_file(wrapped)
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


def _list(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's volume files and its subfolders, without hidden files and archive litter."""
    try:
        children = [
            child
            for child in sorted(folder.iterdir())
            if not child.name.startswith(".") and child.name != "__MACOSX"
        ]
        folders = [child for child in children if child.is_dir()]
    except OSError as error:
        raise InputError(_unreadable(folder, error)) from error
    others = sorted(set(children) - set(folders))
    return [child for child in others if full_suffix(child) in READ_SUFFIXES], folders


def _folder_name(folder: Path) -> str:
    return bare_name(folder) if full_suffix(folder) in READ_SUFFIXES else folder.name


def _wrapped_file(folder: Path) -> Path | None:
    """The one volume in a folder that is named for its role, as in BRATS 2013."""
    role = role_of(_folder_name(folder))
    if role is None:
        return None
    try:
        volumes = [path for path in _list(folder)[0] if not is_own_output(path)]
    except InputError:  # reported when the folder is searched in its own right
        return None
    if len(volumes) == 1 and role_of(bare_name(volumes[0])) in (role, None):
        return volumes[0]
    return None


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[CaseEntry]:
    real = folder.resolve()
    if real in ancestors:  # a link that leads back up
        return
    try:
        yield from _cases_in(folder)
        subfolders = [child for child in _list(folder)[1] if not _wrapped_file(child)]
    except InputError as error:
        if not ancestors:
            raise
        yield CaseEntry(folder.name, folder, (), problem=str(error))
        return
    for subfolder in subfolders:
        yield from _walk(subfolder, ancestors | {real})


def _cases_in(folder: Path) -> list[CaseEntry]:
    volumes, subfolders = _list(folder)
    names = {path: bare_name(path) for path in volumes if not is_own_output(path)}
    for subfolder in subfolders:
        if wrapped := _wrapped_file(subfolder):
            names[wrapped] = _folder_name(subfolder)
    groups = _group(assign_roles(names))
    return [
        CaseEntry(stem or folder.name or "case", folder, tuple(files), stem)
        for stem, files in groups.items()
    ]


def _sequences(files: list[NamedFile]) -> list[Modality]:
    return [file.role for file in files if isinstance(file.role, Modality)]


def _group(files: list[NamedFile]) -> dict[str, list[NamedFile]]:
    """Split a folder's files into cases by stem; a folder's only case has the stem ''."""
    sequences = _sequences(files)
    if not sequences:
        return {}
    ids = {brats_id(file.name.lower()) for file in files} - {None}
    if len(ids) > 1:
        groups = _split(files, lambda file: brats_id(file.name) or file.before)
        if not any(_has_rivals(group) for group in groups.values()):
            return groups
    if _has_rivals(files):
        for stem_of in (lambda file: file.before, lambda file: f"{file.before}_{file.after}"):
            groups = _split(files, stem_of)
            # Lone files of several roles are one exam with rival series, not a cohort.
            is_cohort = len(set(sequences)) == 1 or any(
                len(set(_sequences(group))) > 1 for group in groups.values()
            )
            if len(groups) > 1 and is_cohort:
                return groups
    return {"": files}


def _has_rivals(files: list[NamedFile]) -> bool:
    sequences = _sequences(files)
    return len(set(sequences)) < len(sequences)


def _split(
    files: list[NamedFile], stem_of: Callable[[NamedFile], str]
) -> dict[str, list[NamedFile]]:
    spellings: dict[str, str] = {}
    groups: dict[str, list[NamedFile]] = {}
    for file in files:
        stem = stem_of(file).strip("_")
        groups.setdefault(spellings.setdefault(stem.casefold(), stem), []).append(file)
    return {stem: group for stem, group in groups.items() if _sequences(group)}


def _case_of_file(path: Path) -> CaseEntry:
    path = header_file(path)
    folder = path.parent.parent if _wrapped_file(path.parent) == path else path.parent
    cases = _cases_in(folder)
    for case in cases:
        if any(file.path == path for file in case.files):
            return replace(case, chosen=path)
    # A file without a role, such as a brain mask or a result, may still carry the case's name.
    for case in cases:
        stems = {file.before for file in case.files if file.before}
        if any(path.name.startswith(stem + mark) for stem in stems for mark in "._- "):
            return case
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
