"""The volumes of a case that can be given a role, and the keys by which to name them."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from gliomap.core.case import Modality
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Volume
from gliomap.core.io.discovery.case_search import cases_at, only_case
from gliomap.core.io.discovery.entries import CaseEntry
from gliomap.core.io.files.paths import bare_name, existing_path, is_file, is_folder
from gliomap.core.io.formats.dicom.header_cache import HeaderCache
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.formats.suffixes import header_file, is_dicom
from gliomap.core.io.formats.volume_formats import open_volume
from gliomap.core.io.loading.candidate import REFERENCE, Candidate
from gliomap.core.io.roles.file_names import tells_nothing
from gliomap.core.io.roles.name_reading import LabelRole
from gliomap.core.progress import Progress

_LAYER = re.compile(r"(.+)#([0-9]{1,9})", re.DOTALL)
_MAX_LAYERS_LISTED = 8  # volumes of one 4-D file that are offered for a role
_MAX_SPARE_LISTED = 64  # files without a role that are offered for one


class CaseCandidates:
    """The candidates of one case. A file is opened once, however many layers are asked for."""

    def __init__(self, entry: CaseEntry, headers: HeaderCache, progress: Progress) -> None:
        if entry.problem:
            raise InputError(entry.problem)
        self.entry = entry
        self.notes: list[str] = []
        self.headers = headers
        self._progress = progress
        # Neither refers to `self`: a cycle would hold the voxels until a full collection.
        self._open = open_file = cache(open_volume)
        self._open_cached = cache(lambda path: read_once(open_file(path)))

    @cached_property
    def all(self) -> list[Candidate]:
        """The case's DICOM series and files, with the roles that are proposed for them."""
        named = [
            replace(
                self._file_candidate(file.path, file.layer),
                role=file.role if isinstance(file.role, Modality) else REFERENCE,
                is_guess=file.role is LabelRole.POSSIBLE,
            )
            for file in self.entry.files
        ]
        spare = [
            replace(self._file_candidate(path), is_unnamed=tells_nothing(bare_name(path)))
            for path in self.entry.spare[:_MAX_SPARE_LISTED]
        ]
        if self.entry.study is None:
            return [*named, *spare]
        from gliomap.core.io.loading.dicom_candidates import read_study

        study = read_study(self.entry.study, self.entry.chosen, self.headers, self._progress)
        self.notes = study.notes
        segmentations = [
            Candidate(f"seg-{at}", "DICOM-SEG", REFERENCE, path, partial(_open_labels, path), True)
            for at, path in enumerate(study.segmentations, 1)
        ]
        # Contours are mostly drawn for treatment, so any other labels are the likelier reference.
        has_labels = any(each.role == REFERENCE for each in (*named, *segmentations))
        structure_sets = [
            Candidate(f"rtstruct-{at}", "RTSTRUCT", role, path, partial(_open_labels, path), True)
            for at, path in enumerate(study.structure_sets, 1)
            for role in [REFERENCE if path == self.entry.chosen or not has_labels else None]
        ]
        return [*study.series, *named, *segmentations, *structure_sets]

    def each_volume(self) -> list[Candidate]:
        """List the candidates, with the volumes of a 4-D file one by one."""
        listed = []
        for candidate in self.all:
            self._progress.check()
            try:
                is_whole_file = not candidate.dicom_files and candidate.role != REFERENCE
                layers = candidate.open().layers if is_whole_file else 1
            except InputError:  # raised again when it is read
                layers = 1
            numbers = range(1, min(layers, _MAX_LAYERS_LISTED) + 1) if layers > 1 else ()
            listed += [self._file_candidate(candidate.path, at) for at in numbers] or [candidate]
        return listed

    def find_by_key(self, key: str) -> Candidate | None:
        """Find a candidate by its key; a series also by its start, as in series-5."""
        found = [each for each in self.all if each.key == key] or [
            each for each in self.all if each.dicom_files and each.key.startswith(f"{key}-")
        ]
        if len(found) == 1:
            return found[0]
        path, layer = split_volume_index(self.entry.folder / key)
        return self._find_or_make(path, layer) if is_file(path) and not is_dicom(path) else None

    def find(self, value: str | os.PathLike[str], *, as_labels: bool = False) -> Candidate:
        """Find a candidate by its key or its path, which may lie outside the case."""
        if isinstance(value, str) and (found := self.find_by_key(value)):
            return found
        path, layer = split_volume_index(Path(value))
        if isinstance(value, str) and not (is_file(path) or is_folder(path)):
            raise InputError(
                f"{value} is neither a file nor one of the images in {self.entry.folder}: "
                f"{', '.join(each.key for each in self.all)}. Check the spelling."
            )
        path = existing_path(path)
        if as_labels and is_folder(path):
            from gliomap.core.io.labels.segment_files import masks_in

            if masks_in(path):
                return Candidate(str(path), path.name, None, path, partial(_open_labels, path))
        if is_folder(path) or (is_dicom(path) and not as_labels):
            return self._only_volume_at(path)
        return self._find_or_make(header_file(path), layer)

    def _only_volume_at(self, path: Path) -> Candidate:
        def within(candidates: list[Candidate]) -> list[Candidate]:
            return [
                each
                for each in candidates
                if any(file.is_relative_to(path) for file in each.dicom_files or [each.path])
            ]

        found = within(self.all)
        if not found:
            entry = only_case(path, cases_at(path, self._progress, self.headers))
            other = CaseCandidates(entry, self.headers, self._progress)
            found = [replace(each, key=str(path)) for each in within(other.all)]
        if len(found) > 1:  # as with two echoes, of which only one has a role
            found = [each for each in found if each.role] or found
        if len(found) != 1:
            raise InputError(
                f"{path} holds {len(found)} images, not one. Give a file of the one you mean."
            )
        return found[0]

    def _find_or_make(self, path: Path, layer: int | None) -> Candidate:
        made = self._file_candidate(path, layer)
        same = (e for e in self.all if e.key == made.key or (e.path == path and is_dicom(path)))
        return next(same, made)

    def _file_candidate(self, path: Path, layer: int | None = None) -> Candidate:
        inside = path.is_relative_to(self.entry.folder)
        key = (path.relative_to(self.entry.folder) if inside else path).as_posix()
        if layer is None:
            return Candidate(key, path.name, None, path, partial(self._open, path))
        label = f"{path.name}, volume {layer}"
        open_layer = partial(_open_layer, self._open_cached, path, layer)
        return Candidate(f"{key}#{layer}", label, None, path, open_layer)


def _open_layer(open_file: Callable[[Path], StoredVolume], path: Path, number: int) -> StoredVolume:
    whole = open_file(path)
    if not 1 <= number <= whole.layers:
        raise InputError(
            f"{path} has no volume {number}: it holds {whole.layers}. Check which file is "
            "meant, and its dataset.json if it has one."
        )
    if whole.layers == 1:
        return whole
    return replace(whole, layers=1, read=lambda: whole.read()[..., number - 1])


def _open_labels(path: Path) -> StoredVolume:
    """Open a DICOM-SEG, an RTSTRUCT, or a folder of masks."""
    from gliomap.core.io.labels.segment_files import open_labels

    return replace(open_labels(path).volume, title="Segments")


def read_once(volume: StoredVolume) -> StoredVolume:
    """Return the volume with a `read` that keeps its voxels."""
    lock, cached = threading.Lock(), cache(volume.read)

    def read() -> Array:
        with lock:
            return cached()

    return replace(volume, read=read)


def split_volume_index(path: Path) -> tuple[Path, int | None]:
    """Split `image.nii#2` into the file and the number of the volume, which may be None."""
    found = _LAYER.fullmatch(path.name)
    if found is None or is_file(path) or is_folder(path):
        return path, None
    return path.parent / found[1], int(found[2])


def candidates_at(
    path: str | os.PathLike[str] | CaseEntry, values: Iterable[object], progress: Progress
) -> CaseCandidates:
    """Return the candidates of the one case at a path.

    Of several studies in one folder, the keys among the roles' `values` tell which is meant.
    """
    headers = HeaderCache()
    if isinstance(path, CaseEntry):
        return CaseCandidates(path, headers, progress)
    cases = cases_at(path, progress, headers)
    keys = {value for value in values if value and isinstance(value, str)}
    if len(cases) > 1 and keys:
        studies = (
            CaseCandidates(case, headers, progress)
            for case in cases
            if case.study and not case.problem
        )
        matching = [each for each in studies if any(one.key in keys for one in each.all)]
        if len(matching) == 1:
            return matching[0]
    return CaseCandidates(only_case(path, cases), headers, progress)


def list_candidates(
    path: str | os.PathLike[str] | CaseEntry,
    progress: Progress | None = None,
    *,
    roles: Mapping[str, str | Path] | None = None,
) -> list[Candidate]:
    """List the volumes that `load_case` could take for the roles of a case.

    This also works where `load_case` raises `RolesNeeded`.

    Parameters
    ----------
    path
        The case, as `load_case` takes it.
    progress
        Receives the stages, and can cancel the search.
    roles
        The roles of a case's origin. They find it in a folder of several DICOM studies, and add
        the files that it took from elsewhere.

    Returns
    -------
    list of Candidate
        Each with its key and the role that is proposed for it, if any.

    Raises
    ------
    InputError
        If the path holds no volume, or several cases.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, list_candidates, save_image
    >>> for name in ("flair.nii", "unknown.nii"):
    ...     save_image(np.ones((4, 4, 4)), Geometry((4, 4, 4), np.eye(4)), name)
    >>> for candidate in list_candidates("."):
    ...     print(candidate.key, candidate.role)
    flair.nii FLAIR
    unknown.nii None
    """
    values = [value for value in (roles or {}).values() if value]
    candidates = candidates_at(path, values, progress or Progress())
    listed = {each.key: each for each in candidates.each_volume()}
    for value in values:
        with suppress(InputError):
            found = candidates.find(value)
            listed.setdefault(found.key, found)
    return list(listed.values())


def load_volume(path: str | os.PathLike[str] | CaseEntry, key: str) -> Volume:
    """Read one volume of a case on its own grid.

    With a `Candidate` at hand, its `read` saves the search.

    Parameters
    ----------
    path
        The case, as `load_case` takes it.
    key
        The key of one of `list_candidates`, or a file's path.

    Returns
    -------
    Volume
        The voxels and their grid.

    Raises
    ------
    InputError
        If the case has no such volume, or it cannot be read.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, load_volume, save_image
    >>> save_image(np.ones((4, 5, 6)), Geometry((4, 5, 6), np.eye(4)), "adc.nii")
    >>> load_volume(".", "adc.nii").voxels.shape
    (4, 5, 6)
    """
    return candidates_at(path, [key], Progress()).find(key).read()
