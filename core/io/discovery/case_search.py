"""Finding the cases in and below a folder, without reading their voxels."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType

from gliomap.core.case import Modality
from gliomap.core.errors import InputError
from gliomap.core.io.discovery.bids import without_derivatives
from gliomap.core.io.discovery.datasets import split_folder
from gliomap.core.io.discovery.dicom_studies import (
    StudyPart,
    damaged_series,
    find_study_parts,
    join_parts,
    study_entries,
    study_of_file,
    unreadable_series,
)
from gliomap.core.io.discovery.entries import CaseEntry
from gliomap.core.io.discovery.folder_listing import (
    FolderListing,
    cases_in,
    folder_name,
    is_label_folder,
    masks_among,
    read_folder,
    role_folder_volumes,
)
from gliomap.core.io.files.paths import bare_name, existing_path, is_archive, is_folder
from gliomap.core.io.formats.dicom.header_cache import HeaderCache
from gliomap.core.io.formats.stamp import is_own_output
from gliomap.core.io.formats.suffixes import READ_SUFFIXES, header_file, is_dicom
from gliomap.core.io.roles.file_names import mentions, tells_nothing
from gliomap.core.io.roles.role_patterns import RolePatterns, check_patterns
from gliomap.core.io.roles.vocabulary import site_terms
from gliomap.core.progress import Progress

logger = logging.getLogger(__name__)

_MAX_DEPTH = 100  # folders within folders
_UNNAMED_LEVELS = 3  # levels of folders that are searched for volumes without a role


@dataclass(frozen=True)
class CaseSearch:
    """What a search of a folder found.

    Attributes
    ----------
    cases
        The cases, as `find_cases` lists them.
    left_out
        Every folder with volumes that gave no case, in the order of their paths. gliomap's own
        results, a dataset's labels and the derivatives of BIDS do not count. Of a folder that
        holds several cases, the volumes are listed whose names tell neither a case nor a role.

    Examples
    --------
    >>> from gliomap.core import search_cases
    >>> search_cases(".")
    CaseSearch(cases=[], left_out=[])
    """

    cases: list[CaseEntry]
    left_out: list[Path]


def find_cases(
    folder: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    patterns: Mapping[str, str] = MappingProxyType({}),
) -> list[CaseEntry]:
    """Find every case in and below a folder or zip file, without reading voxels.

    Parameters
    ----------
    folder
        Where to search. Given a file, the list holds that file's case.
    progress
        Receives the stages, and can cancel the search.
    patterns
        Gives roles by name, as in `{"T1c": "*_late*"}`. A pattern must fit a file's whole name,
        with or without its suffix, or a series' description, in any letter case; `*` stands for
        any text and `?` for one character. A name that fits several takes the longest. Where none
        fits, names and tags decide as usual.

    Returns
    -------
    list of CaseEntry
        In the order of their paths, with unique IDs. A bad case is listed like any other, and
        raises its error when it is loaded.

    Raises
    ------
    InputError
        If `folder` does not exist or cannot be read, or a pattern is not valid.

    Examples
    --------
    >>> from gliomap.core import find_cases, save_image
    >>> from gliomap.sample_data import synthetic_case
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> for name in ("first", "second"):
    ...     for modality, image in scan.images.items():
    ...         save_image(image, scan.geometry, f"{name}_{modality}.nii.gz")
    >>> [entry.id for entry in find_cases(".")]
    ['first', 'second']
    """
    return search_cases(folder, progress, patterns=patterns).cases


def search_cases(
    folder: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    patterns: Mapping[str, str] = MappingProxyType({}),
) -> CaseSearch:
    """Find the cases in and below a folder, and the folders with volumes that gave none.

    Parameters
    ----------
    folder, progress, patterns
        As `find_cases` takes them.

    Returns
    -------
    CaseSearch
        The cases, and the folders left out.

    Raises
    ------
    InputError
        If `folder` does not exist or cannot be read, or a pattern is not valid.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from gliomap.core import Geometry, save_image, search_cases
    >>> Path("exam").mkdir()
    >>> save_image(np.ones((4, 4, 4)), Geometry((4, 4, 4), np.eye(4)), "exam/scan.nii")
    >>> found = search_cases("exam")
    >>> len(found.cases), len(found.left_out)
    (0, 1)
    >>> len(search_cases("exam", patterns={"FLAIR": "scan*"}).cases)
    1
    """
    path, progress = existing_path(folder), progress or Progress()
    checked = check_patterns(patterns)
    site_terms()  # bad settings end the search, and do not pass for a bad case
    progress.stage("Looking for cases", 0.0)
    if is_folder(path):
        found = _search(path, progress, checked, None)
    else:
        found = CaseSearch([_case_of_file(path, progress, None)], [])
    return replace(found, cases=[replace(case, patterns=checked) for case in found.cases])


def cases_at(
    given: str | os.PathLike[str], progress: Progress, headers: HeaderCache | None = None
) -> list[CaseEntry]:
    """List the cases that opening a path may mean: at least one, if only of unnamed volumes.

    The DICOM headers that this reads are kept in `headers`, for loading.
    """
    path = existing_path(given)
    site_terms()  # as in `search_cases`
    if not is_folder(path):
        return [_case_of_file(path, progress, headers)]
    if len(wrapped := role_folder_volumes(path)) == 1:
        return [_case_of_file(next(iter(wrapped)), progress, headers)]
    cases = cases_in(read_folder(path)) or _search(path, progress, (), headers).cases
    return cases or [_unnamed_volumes(path)]


def _search(
    path: Path, progress: Progress, patterns: RolePatterns, headers: HeaderCache | None
) -> CaseSearch:
    walk = _FolderWalk(progress, patterns, headers)
    parts = walk.visit(path, frozenset())
    cases = [*walk.cases, *study_entries(parts)]
    # Damaged files within a study's folder, or above other cases, are no exam of their own.
    studies = {case.folder for case in cases if case.study}
    above = {folder for case in cases for folder in (case.folder, *case.folder.parents)}
    for damaged in walk.damaged:
        if damaged.folder in above or not studies.isdisjoint(damaged.folder.parents):
            walk.without_case[damaged.folder] = list(damaged.volume_files)
        else:
            cases.append(damaged)
    cases.sort(key=lambda case: case.folder.parts)
    used = {file.path for case in cases for file in case.files}
    left_out = [
        folder
        for folder, volumes in walk.without_case.items()
        if folder not in studies and not used.issuperset(volumes)
    ]
    left_out = sorted([*left_out, *walk.strays], key=lambda each: each.parts)
    logger.info(
        "Cases found: %d (%d DICOM, %d unreadable); folders left out: %d",
        len(cases),
        sum(case.study is not None for case in cases),
        sum(case.problem is not None for case in cases),
        len(left_out),
    )
    return CaseSearch(_with_unique_ids(cases, path), left_out)


class _FolderWalk:
    """One pass through a tree, which gathers its cases and the volumes of folders without one."""

    def __init__(
        self, progress: Progress, patterns: RolePatterns, headers: HeaderCache | None
    ) -> None:
        self.cases: list[CaseEntry] = []
        self.without_case: dict[Path, list[Path]] = {}
        self.damaged: list[CaseEntry] = []  # folders with nothing but damaged DICOM
        self.strays: list[Path] = []  # unnamed volumes among the cases of one folder
        self._progress = progress
        self._patterns = patterns
        self._headers = headers

    def visit(self, path: Path, ancestors: frozenset[Path]) -> list[StudyPart]:
        """Search a folder, and return its DICOM studies, of which other folders may hold more."""
        self._progress.check()
        real = Path(os.path.realpath(path))
        if real in ancestors or len(ancestors) > _MAX_DEPTH:  # a link that leads back up
            return []
        try:
            folder = read_folder(path)
            found = cases_in(folder, self._patterns)
            parts = [] if found else find_study_parts(folder, self._progress, self._headers)
            if not (parts or folder.volumes or unreadable_series(folder)):
                self.damaged += damaged_series(folder)
        except InputError as error:
            if not ancestors:
                raise
            self.cases.append(CaseEntry(folder_name(path), path, (), problem=str(error)))
            return []
        self.cases += found or ([] if parts else unreadable_series(folder))
        if folder.volumes and not found and not is_label_folder(path):
            self.without_case[path] = list(folder.volumes)
        if found:
            self.strays += _strays(folder, found)
        for subfolder in _subfolders_to_search(folder, has_cases=bool(found or parts)):
            parts += self.visit(subfolder, ancestors | {real})
        return join_parts(parts, folder)


def _strays(folder: FolderListing, cases: list[CaseEntry]) -> list[Path]:
    """List the unnamed volumes that belong to none of a folder's cases."""
    taken = {path for case in cases for path in (*case.spare, *(f.path for f in case.files))}
    return [p for p, name in folder.volumes.items() if p not in taken and tells_nothing(name)]


def _subfolders_to_search(folder: FolderListing, *, has_cases: bool) -> Iterator[Path]:
    """Yield the subfolders, except zip files that seem unpacked: their cases would count twice."""
    subfolders = without_derivatives(folder.subfolders)
    listed = set(subfolders)
    for child in subfolders:
        if not (is_archive(child) and (has_cases or child.with_suffix("") in listed)):
            yield child


def _unnamed_volumes(path: Path) -> CaseEntry:
    """Make a case of the volumes nearest to the top of a folder that holds no case."""
    level = [path]
    for _ in range(_UNNAMED_LEVELS):
        folders = [read_folder(each) for each in level]
        if volumes := {file: name for each in folders for file, name in each.volumes.items()}:
            return _without_sequences(folder_name(path), path, volumes)
        level = [subfolder for each in folders for subfolder in each.subfolders]
    raise InputError(
        f"{path} holds no T1, T1c, T2 or FLAIR image. Give a folder of DICOM files, or of volumes "
        f"in one of the formats {', '.join(READ_SUFFIXES)}."
    )


def _without_sequences(name: str, folder: Path, volumes: dict[Path, str]) -> CaseEntry:
    masks = masks_among(volumes)
    taken = {mask.path for mask in masks}
    spare = tuple(path for path in volumes if path not in taken)
    return CaseEntry(name or "case", folder, tuple(masks), spare=spare)


def _case_of_file(path: Path, progress: Progress, headers: HeaderCache | None) -> CaseEntry:
    if path.name.upper() == "DICOMDIR" or path.name == "dataset.json":
        return only_case(path.parent, cases_at(path.parent, progress, headers))
    if is_dicom(path):
        return replace(study_of_file(path, progress, headers), chosen=path)
    path = header_file(path)
    case_folder = path.parent.parent if path in role_folder_volumes(path.parent) else path.parent
    images = split_folder(case_folder, "images")
    folder = read_folder(images if images and is_folder(images) else case_folder)
    cases = cases_in(folder)
    for case in cases:
        if any(file.path == path for file in case.files) or (case.stem and path in case.spare):
            return replace(case, chosen=path)
    # A file without a role, such as a brain mask or a result, may still carry the case's name.
    named = [
        (len(file.before), case)
        for case in cases
        for file in case.files
        if file.before and mentions(path.name, file.before)
    ]
    if named:
        case = max(named, key=lambda pair: pair[0])[1]
        return case if is_own_output(path) else replace(case, chosen=path)
    if len(cases) == 1 and is_own_output(path):
        return cases[0]
    # Its neighbors are offered for the roles, but it takes none of them for its own.
    elsewhere = {f.path for case in cases for f in case.files if isinstance(f.role, Modality)}
    neighbors = (file for file in folder.volumes if len(cases) == 1 or file not in elsewhere)
    spare = tuple(dict.fromkeys([path, *neighbors]))
    return CaseEntry(bare_name(path), case_folder, (), chosen=path, spare=spare)


def only_case(path: object, cases: list[CaseEntry]) -> CaseEntry:
    """Return the one case found at `path`, or raise `InputError` if it is bad or one of several."""
    problems = [case.problem for case in cases if case.problem]
    if problems and len(cases) - len(problems) <= 1:  # they may be parts of that one
        raise InputError(problems[0])
    if len(cases) > 1:
        some = ", ".join(case.id for case in cases[:3]) + (", ..." if len(cases) > 3 else "")
        raise InputError(
            f"{path} holds {len(cases)} cases ({some}). "
            "Give the folder or one file of a single case, or run a batch."
        )
    return cases[0]


def _with_unique_ids(cases: list[CaseEntry], top: Path) -> list[CaseEntry]:
    """Lengthen clashing IDs by the folders above, up to `top`; number those that it cannot part.

    IDs name files, so letter case is no help.
    """
    start = max(len(top.parts) - 1, 1)
    unused = [list(case.folder.parts[start : None if case.stem else -1]) for case in cases]
    ids = [case.id for case in cases]
    while True:
        by_id: dict[str, list[int]] = {}
        for at, name in enumerate(ids):
            by_id.setdefault(name.casefold(), []).append(at)
        if len(by_id) == len(ids):
            return [replace(case, id=name) for case, name in zip(cases, ids, strict=True)]
        for clashing in (group for group in by_id.values() if len(group) > 1):
            paths_differ = len({"/".join(unused[at]).casefold() for at in clashing}) > 1
            for number, at in enumerate(clashing, 1):
                if not paths_differ:
                    ids[at] = f"{ids[at]}_{number}"
                elif unused[at]:
                    ids[at] = f"{folder_name(Path(unused[at].pop()))}_{ids[at]}"
