"""Which DICOM files belong to one study, be they in one folder or in many."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.core.errors import InputError
from gliomap.core.io.discovery.entries import CaseEntry, DicomStudy
from gliomap.core.io.discovery.folder_listing import (
    FolderListing,
    folder_name,
    masks_among,
    read_folder,
)
from gliomap.core.io.files.limits import MAX_FILES
from gliomap.core.io.files.paths import full_suffix, is_archive, list_folder, read_start, real_file
from gliomap.core.io.formats.dicom.header_cache import HeaderCache, identify
from gliomap.core.io.formats.suffixes import is_dicom, may_be_dicom
from gliomap.core.io.roles.file_names import NamedFile
from gliomap.core.progress import Progress

if TYPE_CHECKING:
    from gliomap.core.io.formats.dicom.headers import DicomIdentity
    from gliomap.core.io.formats.dicom.kinds import DicomKind

_SAMPLE_SIZE = 12  # files of a folder that are opened to see whether it holds one series
_DICOM_SUFFIXES = (".dcm", ".ima")


@dataclass(frozen=True)
class StudyPart:
    """The files of one study in and below `folder`.

    `series` holds each series' number and description, and is empty for a segmentation. `masks` are
    label volumes beside them. `is_joined` says that the files come from several folders.
    """

    identity: "DicomIdentity"
    folder: Path
    files: tuple[Path, ...]
    series: frozenset[tuple[str, str]]
    masks: tuple[NamedFile, ...] = ()
    is_joined: bool = False


def find_study_parts(
    folder: FolderListing, progress: Progress, headers: HeaderCache | None
) -> list[StudyPart]:
    """Group a folder's DICOM files by study.

    Where a sample from all over the folder is of one series, the other files are not opened.
    Loading reads every header, and leaves out files of another study.
    """
    files = list(filter(may_be_dicom, folder.others))
    if not any(map(is_dicom, files)):
        return []
    last = len(files) - 1
    spread = {files[last * at // (_SAMPLE_SIZE - 1)] for at in range(_SAMPLE_SIZE)}
    known = {file: identify(file, headers) for file in spread}
    sampled = [identity for identity in known.values() if identity]
    if len(set(sampled)) == 1 and sampled[0].series_uid and len(sampled) >= len(spread) - 2:
        return [StudyPart(sampled[0], folder.path, tuple(files), _series_of(sampled))]
    by_study: dict[str, dict[Path, DicomIdentity]] = {}
    for file in files:
        progress.check()
        if identity := known[file] if file in known else identify(file, headers):
            by_study.setdefault(identity.study, {})[file] = identity
    return [
        StudyPart(
            next(iter(found.values())),
            folder.path,
            tuple(found if len(by_study) > 1 else files),
            _series_of(found.values()),
        )
        for found in by_study.values()
    ]


def unreadable_series(folder: FolderListing) -> list[CaseEntry]:
    """Return a bad case for a folder without a study, if its DICOM-named files are unreadable."""
    named = [file for file in folder.others if full_suffix(file) in _DICOM_SUFFIXES]
    try:
        if len(named) > 1:
            read_start(named[0])
    except InputError as error:
        name, study = folder_name(folder.path), DicomStudy("", tuple(named))
        return [CaseEntry(name, folder.path, (), problem=str(error), study=study)]
    return []


def damaged_series(folder: FolderListing) -> list[CaseEntry]:
    """Return a bad case for a folder without a study, if DICOM files in it are damaged."""
    files = [file for file in folder.others if file.name.upper() != "DICOMDIR" and is_dicom(file)]
    if not any(_kind_of_file(file) is None for file in files):
        return []
    problem = f"The DICOM files in {folder.path} are damaged or cut off. Export them again."
    name, study = folder_name(folder.path) or "case", DicomStudy("", tuple(files))
    return [CaseEntry(name, folder.path, (), problem=problem, study=study)]


def _kind_of_file(path: Path) -> "DicomKind | None":
    from gliomap.core.io.formats.dicom.headers import read_header
    from gliomap.core.io.formats.dicom.kinds import kind_of

    header = read_header(path)
    return None if header is None else kind_of(header)


def _series_of(identities: "Iterable[DicomIdentity]") -> frozenset[tuple[str, str]]:
    return frozenset(identity.series for identity in identities if identity.series)


def join_parts(parts: Sequence[StudyPart], folder: FolderListing) -> list[StudyPart]:
    """Join what a folder and its subfolders hold of the same study."""
    by_study: dict[str, list[StudyPart]] = {}
    for part in parts:
        by_study.setdefault(part.identity.study, []).append(part)
    joined = [part for group in by_study.values() for part in _join(group, folder.path)]
    if (
        len(joined) == 1
        # A mask may bear the patient's name, which is known only once the study is read.
        and (masks := masks_among(folder.volumes, any_name=True))
        and len(masks) == len(folder.volumes)
    ):
        study_folder = joined[0].folder
        if folder.path in (study_folder, study_folder.parent):
            return [replace(joined[0], masks=tuple(dict.fromkeys([*joined[0].masks, *masks])))]
    return joined


def _join(group: list[StudyPart], folder: Path) -> list[StudyPart]:
    images = [part for part in group if part.series]
    if not images:
        return group
    # A segmentation that lies outside the exam's own folder is no part of the case.
    is_below = len(images) == 1 and images[0].folder != folder
    if is_below or len(group) == 1 or (len(images) > 1 and _are_separate_exams(images)):
        return images
    files = tuple(file for part in group for file in part.files)
    series = frozenset(each for part in images for each in part.series)
    masks = tuple(mask for part in images for mask in part.masks)
    return [StudyPart(images[0].identity, folder, files, series, masks, is_joined=True)]


def _are_separate_exams(group: Sequence[StudyPart]) -> bool:
    """Tell apart exams with the same tags: copies, or patients that an anonymizer made alike."""
    if group[0].identity.study_uid:
        # A disc's folders may cut one series in two, but two folders do not share several.
        names = ({name or number for number, name in part.series} for part in group)
        several = [each for each in names if len(each) > 1]
        return any(len(one & other) > 1 for one, other in combinations(several, 2))
    counts = Counter(part.series for part in group)
    named_alike = any(count > 1 and any(map(any, series)) for series, count in counts.items())
    return named_alike or any(len(part.series) > 1 or part.is_joined for part in group)


def study_entries(parts: Iterable[StudyPart]) -> list[CaseEntry]:
    """Make a case of each study. Those that share a folder are numbered by date."""
    by_folder: dict[Path, list[StudyPart]] = {}
    for part in parts:
        if part.series:
            by_folder.setdefault(part.folder, []).append(part)
    in_file = Counter(
        real_file(study_folder) for study_folder, group in by_folder.items() for _ in group
    )
    entries = []
    for study_folder, group in by_folder.items():
        # The folders in a zip file of one exam have names such as DICOM.
        whole = real_file(study_folder) if in_file[real_file(study_folder)] == 1 else study_folder
        folder = whole if is_archive(whole) else study_folder
        name = folder_name(folder) or "case"
        for number, part in enumerate(sorted(group, key=lambda each: each.identity.when), 1):
            entries.append(
                _entry(f"{name}_study{number}" if len(group) > 1 else name, folder, part)
            )
    return entries


def _entry(case_id: str, folder: Path, part: StudyPart) -> CaseEntry:
    problem = None
    if len(part.files) > MAX_FILES:
        problem = (
            f"{folder} holds a study of more than the limit of {MAX_FILES:,} files. "
            "Copy the series you need to a folder of their own."
        )
    study = DicomStudy(part.identity.study, part.files, part.identity.patient, part.identity.date)
    return CaseEntry(case_id, folder, part.masks, problem=problem, study=study)


def study_of_file(path: Path, progress: Progress, headers: HeaderCache | None) -> CaseEntry:
    """Find a file's study in its folder and, if that holds one series, in the folders beside it."""
    identity = identify(path, headers)
    if identity is None:
        raise _no_image_error(path)

    def own_parts(folder: FolderListing) -> list[StudyPart]:
        parts = find_study_parts(folder, progress, headers)
        return [part for part in parts if part.identity.study == identity.study]

    folder = read_folder(path.parent)
    alone = StudyPart(identity, folder.path, (path,), _series_of([identity]))
    parts = own_parts(folder) or [alone]
    if identity.study_uid and len(parts[0].series) <= 1 and not is_archive(folder.path):
        beside = [
            each for each in _sibling_folders(folder.path) if _begins_with_study(each, identity)
        ]
        if more := [part for each in beside for part in own_parts(read_folder(each))]:
            parts, folder = [*parts, *more], read_folder(folder.path.parent)
    joined = next((part for part in join_parts(parts, folder) if path in part.files), alone)
    if not joined.series and _is_structure_set(path):  # unlike a DICOM-SEG, it has no voxels
        raise _no_image_error(path)
    return _entry(folder_name(joined.folder) or "case", joined.folder, joined)


def _is_structure_set(path: Path) -> bool:
    from gliomap.core.io.formats.dicom.kinds import DicomKind

    return _kind_of_file(path) is DicomKind.STRUCTURE_SET


def _no_image_error(path: Path) -> InputError:
    kind = _kind_of_file(path)
    what = f"{kind.value}, and holds no MR image" if kind else "DICOM, but is damaged"
    return InputError(f"{path} is {what}. Give a file of an MR series.")


def _sibling_folders(folder: Path) -> list[Path]:
    try:
        subfolders = list_folder(folder.parent)[1]
    except InputError:
        return []
    return [each for each in subfolders if each != folder and not is_archive(each)]


def _begins_with_study(folder: Path, wanted: "DicomIdentity") -> bool:
    try:
        files = list_folder(folder)[0]
    except InputError:
        return False
    first = next(filter(None, map(identify, files[:_SAMPLE_SIZE])), None)
    return first is not None and first.study == wanted.study
