"""Finding the series of an exam that are none of its four sequences."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from gliomap.core.case import Case, Modality
from gliomap.core.errors import InputError
from gliomap.core.io.discovery.bids import bids_id
from gliomap.core.io.discovery.case_search import cases_at, only_case
from gliomap.core.io.discovery.entries import CaseEntry
from gliomap.core.io.discovery.folder_listing import cases_in, read_folder
from gliomap.core.io.files.paths import bare_name, existing_path, is_folder
from gliomap.core.io.formats.dicom.header_cache import HeaderCache
from gliomap.core.io.formats.suffixes import header_file, is_dicom
from gliomap.core.io.loading.candidate_search import candidates_at, split_volume_index
from gliomap.core.io.series.file_entries import file_family
from gliomap.core.io.series.series_entry import SeriesEntry, refusal
from gliomap.core.io.series.series_names import names_labels, technical_words
from gliomap.core.progress import Progress

_BIDS_FOLDERS = ("dwi", "perf", "swi", "pet")  # beside anat
_MAX_FILES_LISTED = 200
# What tells a family from another of its name, and its volumes.
_Family = tuple[str, list[SeriesEntry]]


def list_series(
    case: Case, added: Iterable[str | os.PathLike[str]] = (), progress: Progress | None = None
) -> list[SeriesEntry]:
    """List an exam's further volumes, such as ADC, DWI, perfusion and SWI, reading only headers.

    They are its other DICOM series, the other volumes in its folder, and those in the folders that
    BIDS has beside `anat`. Masks are left out. Each volume of a 4-D series has an entry.

    Parameters
    ----------
    case
        The case, as from `load_case`.
    added
        Further files of the exam, or folders of DICOM series, from anywhere.
    progress
        Can cancel the search.

    Returns
    -------
    list of SeriesEntry
        With names of their own. A bad one is listed too, and raises its error when it is read.

    Examples
    --------
    >>> from gliomap.core import Modality, list_series, load_case
    >>> from gliomap.sample_data import synthetic_case
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> import nibabel
    >>> for name in ("exam_flair.nii", "exam_adc.nii"):
    ...     image = nibabel.Nifti1Image(scan.images[Modality.FLAIR], scan.geometry.affine)
    ...     nibabel.save(image, name)
    >>> [entry.name for entry in list_series(load_case("."))]
    ['adc']
    """
    progress = (progress or Progress()).silent()
    families = list(_own_families(case, progress))
    for path in dict.fromkeys(map(Path, added)):
        families += [
            (hint, [replace(entry, added=path) for entry in entries])
            for hint, entries in _added_families(case, path, progress)
        ]
    taken = {name.casefold() for name in (*Modality, *case.other_images)}
    listed = []
    for hint, entries in filter(lambda family: family[1], families):
        first = entries[0].family
        hinted = [f"{first} ({hint.lower()})"] if hint and hint != first else []
        numbered = (f"{first} ({number})" for number in count(2))
        name = next(
            name
            for names in ([first], hinted, numbered)
            for name in names
            if name.casefold() not in taken
        )
        named = [replace(entry, family=name) for entry in entries]
        taken |= {name.casefold(), *(entry.name.casefold() for entry in named)}
        listed += named
    return listed


def _own_families(case: Case, progress: Progress) -> Iterator[_Family]:
    if (origin := case.origin) is None:
        return
    candidates = candidates_at(origin.path, origin.roles.values(), progress)
    entry, values = candidates.entry, [value for value in origin.roles.values() if value]
    if entry.study:
        from gliomap.core.io.series.dicom_entries import dicom_families

        taken = {*values, *(source.dicom_files for source in case.sources.values())}
        yield from dicom_families(entry.study, candidates.headers, progress, taken=taken)
    used = [split_volume_index(entry.folder / value) for value in values]
    whole = {case.reference_file, *(path for path, layer in used if layer is None)}
    for path in [path for path in _files_of(entry) if path not in whole][:_MAX_FILES_LISTED]:
        progress.check()
        layers = [layer for file, layer in used if file == path and layer]
        yield "", file_family(path, _file_name(path, case, entry), layers)


def _files_of(entry: CaseEntry) -> list[Path]:
    """List the images that can only be this exam's."""
    files = [file.path for file in entry.files if isinstance(file.role, Modality)]
    others = list(entry.spare)
    is_lone_file = not (entry.study or files) and entry.chosen is not None
    if is_lone_file and len(cases_in(read_folder(entry.folder))) != 1:
        return []  # its neighbors may be anyone's
    if bids_id(entry.folder):
        beside = filter(is_folder, (entry.folder.parent / name for name in _BIDS_FOLDERS))
        others += [path for folder in beside for path in read_folder(folder).volumes]
    images = (path for path in others if not names_labels(bare_name(path)))
    return list(dict.fromkeys([*files, *images]))


def _file_name(path: Path, case: Case, entry: CaseEntry | None = None) -> str:
    """Name a file without the start that it shares with the sequences, so that dates agree."""
    name = bare_name(path)
    if case.private:
        return technical_words(name) or "File"
    starts = [case.id, *(file.before for file in (entry.files if entry else ()))]
    for start in sorted(filter(None, starts), key=len, reverse=True):
        rest = name.removeprefix(start)
        if rest != name and not rest[:1].isalnum() and rest.strip(" ._-"):
            return rest.strip(" ._-")
    return name


def _added_families(case: Case, given: Path, progress: Progress) -> list[_Family]:
    try:
        path = existing_path(given)
        if not (is_folder(path) or is_dicom(path)):
            return [("", file_family(header_file(path), _file_name(path, case)))]
        from gliomap.core.io.series.dicom_entries import dicom_families

        headers = HeaderCache()
        study = only_case(path, cases_at(path, progress, headers)).study
        found = study and list(
            dicom_families(study, headers, progress, within=path, patient=case.exam)
        )
        if not found:
            raise InputError(f"{path} holds no DICOM volume. Give a series, or one volume's file.")
    except InputError as error:
        return [("", [SeriesEntry(_file_name(given, case), "", given.name, None, refusal(error))])]
    return found
