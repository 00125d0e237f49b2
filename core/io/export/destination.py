"""Where an export may be written, and on which grid."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Case, Modality
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import check_same_place, fraction_inside, share_lattice
from gliomap.core.geometry.shear import shear_mm
from gliomap.core.geometry.volume import NiftiForms
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.formats.suffixes import READ_SUFFIXES
from gliomap.core.io.labels.exam_marks import carried_to, recorded_motions
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship
from gliomap.core.label_resampling import resample_labels
from gliomap.core.tissues import Region

_DICOM_PREFERENCE = (Modality.T1C, Modality.FLAIR, Modality.T2, Modality.T1)


@dataclass(frozen=True, eq=False)
class PlacedLabels:
    """Labels on the grid of an export, with that grid's NIfTI forms and notes for the user."""

    labels: LabelMap
    forms: NiftiForms | None
    notes: tuple[str, ...]


def case_inputs(case: Case | None) -> list[Path]:
    """List the files that a case was read from, which no output replaces."""
    if case is None:
        return []
    slices = (file for source in case.sources.values() for file in source.dicom_files)
    inputs = {*case.inputs, *case.files.values(), *slices}
    if reference := case.reference_file:
        inputs.add(reference)
        if reference.is_dir():  # of masks
            inputs.update(reference / f"{one}{end}" for one in Region for end in READ_SUFFIXES)
    return list(inputs)


def labels_to_save(
    labels: LabelMap, case: Case | None, *, edited: bool, other_exam: bool
) -> LabelMap:
    """Give labels the record that is to be saved, so that no later step has to work it out."""
    if case and other_exam:
        labels = carried_to(labels, case)
    record = labels.current_record()
    return replace(labels, record=replace(record.by_a_person() if edited else record, digest=None))


def labels_output(
    labels: LabelMap, case: Case | None, kind: OutputKind, *, overwrite: bool
) -> Output:
    """Describe an output of labels, with a checksum of them if they are a person's work."""
    by_hand = labels.current_record().authorship in (Authorship.EDITED, Authorship.MANUAL)
    handmade = ""
    if by_hand or kind is OutputKind.REFERENCE:
        cropped = labels.cropped()
        digest = hashlib.sha256(cropped.tissues.tobytes("F"))
        digest.update(repr((cropped.tissues.shape, cropped.geometry.affine.tolist())).encode())
        handmade = digest.hexdigest()[:16]
    return Output(kind, overwrite, handmade, case_inputs(case))


def dicom_sequences(case: Case | None) -> list[Modality]:
    """List the sequences that a DICOM-SEG or an RTSTRUCT can refer to, the best first."""
    sources = case.sources if case else {}
    return [name for name in _DICOM_PREFERENCE if name in sources and sources[name].dicom_files]


def motion_of(labels: LabelMap, case: Case | None, on: Modality) -> NDArray[np.float64]:
    """Return the transform from a sequence as it was acquired to the case's scan."""
    if case is None:
        raise InputError(f"Labels cannot be placed on {on} without their case. Give the case.")
    if on not in case.sources:
        raise InputError(
            f"The case has no {on} image to place labels on. "
            f"Choose one of: {', '.join(case.sources) or 'none'}."
        )
    motions = case.scan.motions or recorded_motions(labels.record, case)
    if case.scan.originals and not motions:
        raise InputError(
            f"The sequences have not been registered, so the labels' place on the {on} image is "
            "not known. Prepare the case first, with gliomap.segmentation.prepare_case, and use "
            "the case that it returns."
        )
    return motions.get(on, np.eye(4))


def place_labels(
    labels: LabelMap, path: Path | str, case: Case | None, on: Modality | None
) -> PlacedLabels:
    """Resample labels to the case's grid, or to the original grid of the sequence `on`."""
    motion = motion_of(labels, case, on) if on else np.eye(4)
    if case is None:
        return PlacedLabels(labels, labels.geometry.forms, ())
    if labels.geometry is not case.scan.geometry:
        check_same_place(f"The segmentation for {path}", labels.geometry, case.scan.geometry)
    if on is None:
        return PlacedLabels(resample_labels(labels, case.scan.geometry), case.forms, ())
    source = case.sources[on]
    grid = source.geometry.moved(motion)
    placed = replace(resample_labels(labels, grid), geometry=source.geometry)
    notes = [f"The labels lie on the original grid of {on}."]
    cropped = labels.cropped()
    if cropped.tissues.size:
        if not share_lattice(cropped.geometry, grid):
            before, after = _volume_ml(cropped), _volume_ml(placed)
            notes.append(f"Resampled, their {before:.1f} mL are {after:.1f} mL there.")
        outside = 1 - fraction_inside(np.array(np.nonzero(cropped.tissues)), cropped.geometry, grid)
        if outside:
            notes.append(f"{outside:.1%} of the labels lie outside the {on} image and are lost.")
    return PlacedLabels(placed, source.forms, tuple(notes))


def shear_notes(placed: PlacedLabels, case: Case | None, *, is_nifti: bool) -> list[str]:
    """Say so if an export on a sheared grid may not lie on its source in ITK.

    ITK keeps the shear of MetaImage and NRRD, and drops that of NIfTI and DICOM, each in its own
    way. So it places an export and its source alike only if they are of one kind.
    """
    if not shear_mm(placed.labels.geometry):
        return []
    if placed.forms is not None:
        is_alike, remedy = is_nifti, "Export NIfTI instead."
    elif case and case.files and not dicom_sequences(case):
        is_alike, remedy = not is_nifti, "Export NRRD or MetaImage instead."
    else:
        is_alike, remedy = False, "Check the overlay there."
    note = (
        "The grid is sheared. Programs built on ITK treat shear differently in each format, and "
        f"may not show this export in the same place as its source. {remedy}"
    )
    return [] if is_alike else [note]


def _volume_ml(labels: LabelMap) -> float:
    return int(np.count_nonzero(labels.tissues)) * labels.geometry.voxel_volume / 1000
