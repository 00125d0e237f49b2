"""Making a case of images that a script gives."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from gliomap.core.case import Case, Modality
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import check_same_place
from gliomap.core.io.files.paths import is_folder, real_file
from gliomap.core.io.formats.memory_images import (
    check_affine_is_used,
    open_image,
)
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.formats.suffixes import data_files, is_dicom
from gliomap.core.io.formats.volume_formats import open_volume
from gliomap.core.io.labels.label_files import label_source
from gliomap.core.io.loading.candidate import REFERENCE
from gliomap.core.io.loading.case_loading import case_of_volumes
from gliomap.core.io.loading.reference_labels import add_labels
from gliomap.core.label_map import LabelMap
from gliomap.core.label_resampling import resample_labels
from gliomap.core.progress import Progress
from gliomap.core.schemes import find_scheme


def case_from_images(
    images: Mapping[Modality, Any],
    reference: Any,
    *,
    affine: Any,
    scheme: str | None,
    take_grid: bool,
    case_id: str,
    progress: Progress | None,
) -> Case:
    """Do the work of `Case.from_images`."""
    if not images:
        raise InputError("There is no image. Give at least one of `t1`, `t1c`, `t2` and `flair`.")
    check_affine_is_used(affine, reference, *images.values())
    if scheme is not None:
        find_scheme(scheme)
    volumes = {str(role): _open(one, role.lower(), affine) for role, one in images.items()}
    case, base = case_of_volumes(str(case_id), volumes, None, progress or Progress())
    files = (file for path in case.files.values() for file in (path, *data_files(path)))
    case = replace(case, scheme=scheme, inputs=tuple(map(real_file, files)))
    if reference is None:
        return case
    source = label_source(reference, REFERENCE, affine)
    if isinstance(source, LabelMap):
        grid = case.scan.geometry
        if take_grid and source.geometry.shape == grid.shape:
            source = replace(source, geometry=grid)
        check_same_place("`reference`", source.geometry, grid)
        return replace(case, reference=resample_labels(source, grid))
    return add_labels(case, source, base, [], scheme, take_grid)


def _open(given: Any, name: str, affine: Any) -> StoredVolume:
    if not isinstance(given, str | PathLike):
        return open_image(given, name, affine)
    if is_folder(path := Path(given)) or is_dicom(path):
        raise InputError(
            f"`{name}` is a folder or a DICOM file. Give the file of one volume, or open the exam "
            "with load_case, whose `roles` name its series."
        )
    return open_volume(path)
