"""Opening a file of labels, with the segments that it or the files beside it name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError, SchemeNeeded
from gliomap.core.geometry.alignment import align, share_lattice
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.geometry.voxels import values_present
from gliomap.core.io.discovery.editions import scheme_by_names
from gliomap.core.io.files.atomic import INCOMPLETE
from gliomap.core.io.files.paths import bare_name, is_file, is_folder
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.formats.itksnap import find_description
from gliomap.core.io.formats.segments import Segment, assign_tissues
from gliomap.core.io.formats.slicer import list_segments
from gliomap.core.io.formats.stamp import Stamp, find_stamp, read_stamp
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.formats.suffixes import READ_SUFFIXES, is_dicom
from gliomap.core.io.formats.volume_formats import open_volume
from gliomap.core.io.labels.scheme_choice import LabelMapping, NotTumor
from gliomap.core.io.labels.segment_merging import merge_segments
from gliomap.core.schemes import SCHEME_NAMES, SCHEMES
from gliomap.core.schemes.tissue_words import TissueMeaning
from gliomap.core.tissues import Region

if TYPE_CHECKING:
    from gliomap.core.io.formats.dicom.rtstruct.rtstruct_reading import StructureSet

# The layers of the box that holds all labels, that box, and notes on reading them.
LabeledBox = tuple[Array, Box, Sequence[str]]


@dataclass(frozen=True, eq=False)
class StoredLabels:
    """A label file whose header has been read, with the segments that it names.

    `files` are all that it is read from. `naming` says, for a note, where the tissues come from.
    `series` is the UID of the images that it was drawn on. `has_own_values` is False where the
    values only number the segments, so that no scheme can apply to them. An RTSTRUCT has its
    `structures`, and a function to `fill` the contours of its segments.
    """

    volume: StoredVolume
    segments: Sequence[Segment]
    stamp: Stamp | None
    files: tuple[Path, ...]
    naming: str = "the tissues its segments name"
    series: str | None = None
    has_own_values: bool = True
    structures: "StructureSet | None" = None
    fill: Callable[[], LabeledBox] | None = None

    @property
    def is_dicom(self) -> bool:
        """Whether it is a DICOM-SEG or an RTSTRUCT."""
        return not self.volume.in_memory and is_dicom(self.volume.path)

    def read_labeled(self) -> LabeledBox:
        """Read the part of the volume that has labels, with a fourth axis of layers."""
        if self.fill:
            return self.fill()
        layers = self.volume.read().reshape((*self.volume.geometry.shape, -1), order="A")
        box = bounding_box(layers if layers.shape[3] > 1 else layers[..., 0])[:3]
        return layers[box], box, ()

    def describes_itself(self) -> bool:
        """Check whether the file records its scheme, or has names for its values."""
        is_named = any(segment.meanings != (TissueMeaning.UNNAMED,) for segment in self.segments)
        if self.stamp or self.structures or is_named:
            return True
        # Without a list of values, only a description of the file's own name is found.
        return not self.segments and bool(find_description(self.volume.path, (), any_name=False))

    def require_tumor(self) -> None:
        """Raise `NotTumor` if all segments are named, and none as a tumor or a part of one."""
        _require_tumor(self.volume.path, self.segments)

    def tissues_from_segments(
        self, layers: NDArray[np.uint8], names: Sequence[str], scheme: str | None
    ) -> tuple[NDArray[np.uint8], LabelMapping] | None:
        """Find the tissues by the segments' names and codes; None where only a scheme can."""
        # A scheme tells what unknown names stand for, but makes no ventricle a tumor.
        if not scheme or all(segment.meanings for segment in self.segments):
            self.require_tumor()
        if scheme and self.has_own_values:
            return None
        if not self.segments:
            may_be_described = self.volume.file and not self.stamp
            return self._tissues_from_description(layers, names) if may_be_described else None
        known = [segment for segment in self.segments if segment.tissue is not None]
        unknown = [
            str(number)
            for number, segment in enumerate(self.segments, 1)
            if segment.tissue is None and (layers[..., segment.layer] == segment.value).any()
        ]
        if any(segment.tissue for segment in known) and not unknown:
            tissues, mapping = merge_segments(known, layers, self.naming)
            # A tissue that was looked for and not found may have no segment.
            recorded = self.stamp.regions if self.stamp else None
            return tissues, replace(mapping, regions=recorded or mapping.regions)
        is_unclear = any(TissueMeaning.UNCLEAR in segment.meanings for segment in self.segments)
        if not scheme and (is_unclear or any(segment.tissue for segment in known)):
            error = SchemeNeeded(
                f"{self.volume.path} names the tissue of some segments, but not of segment "
                f"{', '.join(unknown)}. Name each edema, necrosis, non-enhancing, enhancing, core, "
                "whole or cavity, or name the scheme that their values are in."
            )
            error.choices = SCHEME_NAMES
            raise error
        return None

    def _tissues_from_description(
        self, layers: NDArray[np.uint8], names: Sequence[str]
    ) -> tuple[NDArray[np.uint8], LabelMapping] | None:
        values, edition = values_present(layers), scheme_by_names(names)
        fits_edition = edition is not None and values <= SCHEMES[edition].labels.keys()
        found = find_description(self.volume.path, values, any_name=not fits_edition)
        if found is None:
            return None
        _require_tumor(self.volume.path, found[1] if values else ())
        return merge_segments(found[1], layers, f"the tissues that {found[0].name} names")


def _require_tumor(path: Path, segments: Sequence[Segment]) -> None:
    named = [
        s
        for s in segments
        if s.meanings not in ((TissueMeaning.BACKGROUND,), (TissueMeaning.IGNORE,))
    ]
    if named and all(segment.meanings in ((), (TissueMeaning.OTHER,)) for segment in named):
        names = ", ".join(f'"{segment.name[:40]}"' for segment in named[:3])
        raise NotTumor(
            f"{path} has no segment that is named as a tumor or a part of one, only {names}"
            f"{' and more' * (len(named) > 3)}. Give labels of a tumor, or rename the segments."
        )


def open_labels(path: Path | StoredLabels) -> StoredLabels:
    """Open a label volume, a DICOM-SEG, an RTSTRUCT, or a folder of masks or one mask in it."""
    if isinstance(path, StoredLabels):
        return path
    if is_folder(path) and (masks := masks_in(path)):
        return _open_masks(path, masks)
    if has_contours(path):
        return open_contours(path, (), None, is_final=False)
    if is_dicom(path):
        from gliomap.core.io.formats.dicom.seg.seg_reading import open_dicom_seg

        volume, segments, stamp, series = open_dicom_seg(path)
        return StoredLabels(volume, segments, stamp, (path,), series=series, has_own_values=False)
    volume = open_volume(path)
    stamp = read_stamp(volume.path)
    if stamp and stamp.content is OutputKind.MASK and len(stamp.regions) == 1:
        masks = masks_in(path.parent)
        return _open_masks(path, masks if path in masks.values() else {min(stamp.regions): path})
    return _labels_in(volume, stamp)


def labels_in_memory(volume: StoredVolume) -> StoredLabels:
    """Open the labels in an image that a script gave, whose header may have gliomap's stamp."""
    stamp = find_stamp("\0".join(volume.metadata.values()).encode(errors="replace"))
    if stamp and stamp.content is OutputKind.MASK and Region.WHOLE not in stamp.regions:
        raise InputError(f"{volume.path} is the mask of one region. Give the folder of all masks.")
    return _labels_in(volume, stamp)


def _labels_in(volume: StoredVolume, stamp: Stamp | None) -> StoredLabels:
    if stamp and stamp.content is OutputKind.CONFIDENCE:
        raise InputError(f"{volume.path} is a confidence map, not labels. Give the label file.")
    segments = list_segments(volume)
    if not segments:
        volume.require_one_layer()
    return StoredLabels(volume, segments, stamp, (volume.file,) if volume.file else ())


def has_contours(path: Path) -> bool:
    """Check whether a file is an RTSTRUCT, without importing pydicom for other formats."""
    if not is_dicom(path):
        return False
    from gliomap.core.io.formats.dicom.rtstruct.rtstruct_reading import is_structure_set

    return is_structure_set(path)


def open_contours(
    path: Path, sources: Sequence[Geometry], scheme: str | None, *, is_final: bool = True
) -> StoredLabels:
    """Open the tumor's ROIs in an RTSTRUCT that may have been drawn on one of these grids.

    Unless `is_final`, a file whose ROIs cannot be chosen yet opens without any, so that its exam
    can be checked before the user is asked about them.
    """
    from gliomap.core.io.formats.dicom.derived.record_tags import stated_authorship
    from gliomap.core.io.formats.dicom.rtstruct.contour_grid import fill_rois, find_grid
    from gliomap.core.io.formats.dicom.rtstruct.rtstruct_reading import read_structure_set
    from gliomap.core.io.labels.roi_choice import RoiChoice, check_rivals, choose_rois

    file = read_structure_set(path)
    try:
        choice = choose_rois(file, scheme)
        grid = find_grid(file, choice.rois, sources)
    except InputError:
        if is_final:
            raise
        choice, grid = RoiChoice((), (), "", ()), find_grid(file, (), sources)

    def fill() -> LabeledBox:
        layers, notes = fill_rois(file, choice.rois, grid)
        check_rivals(file, choice, layers)
        return layers, grid.box, notes

    def read() -> Array:
        numbers = np.zeros(grid.geometry.shape, np.uint8, order="F")
        numbers[grid.box] = fill_rois(file, choice.rois, grid)[0].max(axis=3, initial=0)
        return numbers

    volume = StoredVolume(
        path,
        grid.geometry,
        read,
        metadata=stated_authorship({roi.algorithm for roi in choice.rois}, set()),
        remarks=(*choice.notes, *grid.notes),
        record=file.record,
    )
    return StoredLabels(
        volume,
        choice.segments,
        None if choice.is_stated else file.stamp,
        (path,),
        choice.reason,
        file.series,
        has_own_values=False,
        structures=file,
        fill=fill,
    )


def masks_in(folder: Path) -> dict[Region, Path]:
    """Find the files in a folder that are named whole, core or enhancing."""
    masks = {}
    for region in Region:
        files = [file for end in READ_SUFFIXES if is_file(file := folder / f"{region}{end}")]
        if len(files) > 1:
            raise InputError(f"{folder} holds two masks of the {region} region. Move one away.")
        if files:
            masks[region] = files[0]
    return masks


def _open_masks(path: Path, files: dict[Region, Path]) -> StoredLabels:
    # T1c alone shows the core and the enhancing tumor; either by itself has lost the others.
    if Region.WHOLE not in files and len(files) == 1:
        raise InputError(
            f"{path} holds only the {min(files)} region. "
            "Keep the masks in one folder, named whole, core and enhancing."
        )
    if is_file(min(files.values()).parent / INCOMPLETE):
        raise InputError(
            f"The export of {path} was interrupted, so its masks may not belong together. "
            f"Export them again, or remove {INCOMPLETE} to read them as they are."
        )
    volumes = [open_volume(file) for file in files.values()]
    outer = volumes[0]
    for volume in volumes:
        volume.require_one_layer()
        if not share_lattice(volume.geometry, outer.geometry):
            raise InputError(
                f"{volume.path} and {outer.path.name} lie on different grids. "
                "Give masks that were exported together."
            )

    def read() -> Array:
        """Merge the masks into one layer: each region lies within the one before it."""
        numbers = np.zeros(outer.geometry.shape, np.uint8, order="F")
        for number, volume in enumerate(volumes, 1):
            voxels = align(volume.read(), volume.geometry, outer.geometry)
            box = bounding_box(voxels)
            inside = voxels[box] != 0
            values = voxels[box][inside]
            if (values != values[:1]).any():
                raise InputError(f"{volume.path} holds several values. Give a mask of 0 and 1.")
            numbers[box][inside] = number
        return numbers

    stamp = read_stamp(outer.path)
    return StoredLabels(
        replace(outer, path=path, read=read),
        assign_tissues(
            [Segment(region, number, None) for number, region in enumerate(files, 1)],
            [None] * len(files),
        ),
        Stamp(OutputKind.MASK, None, frozenset(files), stamp.on if stamp else None),
        tuple(files.values()),
        f"the regions of the masks {', '.join(bare_name(file) for file in files.values())}",
        has_own_values=False,
    )
