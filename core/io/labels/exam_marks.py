"""Telling whether labels belong to an exam, and which of its sequences they know."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.signatures import ImageSignature
from gliomap.core.geometry.volume import Volume
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import ExamMark, LabelRecord, Motions

_WHAT_TAGS_TELL = {
    "PatientID": "patient",
    "PatientName": "patient",
    "StudyInstanceUID": "study",
    "FrameOfReferenceUID": "frame of reference",
}


class OtherExam(InputError):
    """Labels belong to another exam. Where `keyword` is set, `other_exam=True` takes them anyway.

    Examples
    --------
    >>> from gliomap.core import OtherExam, save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import segment
    >>> first, second = (synthetic_case(spacing=4.0, seed=seed) for seed in (1, 2))
    >>> try:
    ...     save_labels(segment(first).labels, "tumor.nii.gz", second)
    ... except OtherExam as error:
    ...     print(error.keyword)
    other_exam
    """

    keyword: str | None = "other_exam"
    cause = ""  # what shows it, for an interface that words its own question


def exam_mark(case: Case) -> ExamMark:
    """Take the mark by which a case's exam is known again."""
    images = {str(name): ImageSignature.of(one) for name, one in _as_acquired(case.scan).items()}
    return ExamMark(images, _studies(case))


def exam_difference(
    record: LabelRecord, case: Case, shift: NDArray[np.float64] | None = None
) -> str | None:
    """Say what shows that a record is of another exam than the case's; None if nothing does.

    DICOM studies decide where both have them, and otherwise the images do. `shift` is the
    transform by which the labels were placed against their affine; the images may share it.
    """
    mark = record.exam
    if mark is None:
        return None
    if mark.studies and (studies := _studies(case)):
        is_same = mark.studies & studies
        return None if is_same else "they were made on another DICOM study or patient"
    volumes = _as_acquired(case.scan)
    differs = False
    # Any image in any role may be the one, and is likeliest in its own.
    pairs = [(signed, role) for signed in mark.images for role in volumes]
    for signed, role in sorted(pairs, key=lambda pair: pair[0] != pair[1]):
        signature, volume = mark.images[signed], volumes[role]
        # The image may have been saved as it was registered.
        moves = [move for move in (record.motions.get(signed), shift) if move is not None]
        grids = [volume.geometry.moved(np.linalg.inv(move).astype(np.float64)) for move in moves]
        verdicts = [signature.matches(Volume(volume.voxels, g)) for g in (volume.geometry, *grids)]
        if True in verdicts:
            return None
        # Two sequences of one exam differ too, so only images in the same role speak against it.
        differs |= signed == role and False in verdicts
    return "they were made on other images" if differs else None


def tag_difference(file: Path, case: Case, *, any_study: bool = False) -> str | None:
    """Say if DICOM labels name another patient, study or frame of reference than the case."""
    from gliomap.core.io.formats.dicom.derived.exam_tags import exam_tags

    stated = exam_tags(file)
    if any_study:
        stated.pop("StudyInstanceUID", None)
    what = differing_tag(stated, _series_tags(case))
    return what and f"their DICOM tags name another {what}"


def differing_tag(stated: Mapping[str, str], series: Sequence[Mapping[str, str]]) -> str | None:
    """Name what DICOM tags state that none of the series do: patient, study or frame."""
    differing = []
    for tag, what in _WHAT_TAGS_TELL.items():
        own, *others = (_comparable(tag, tags.get(tag, "")) for tags in (stated, *series))
        if own and others and all(others) and own not in others:
            differing.append(what)
    return "patient" if "patient" in differing else " and ".join(differing) or None


def other_exam_error(name: str, cause: str) -> OtherExam:
    """Make the error for labels of another exam, which `other_exam=True` would carry over."""
    error = OtherExam(
        f"{name} belong to another exam: {cause}. Give the labels of this exam or, to carry them "
        "to it on purpose, `other_exam=True`."
    )
    error.cause = cause
    return error


def refusal_of_exam(message: str) -> OtherExam:
    """Make the error for labels of another exam, where no keyword carries them over."""
    error = OtherExam(message)
    error.keyword = None
    return error


def carried_to(labels: LabelMap, case: Case) -> LabelMap:
    """Return labels that now belong to this case's exam, whichever they were made on."""
    record = labels.current_record()
    if exam_difference(record, case):
        note = "These labels were made on another exam, and carried to this one."
        notes = tuple(dict.fromkeys((*record.notes, note)))
        return labels.with_record(replace(record, exam=exam_mark(case), motions={}, notes=notes))
    return labels


def recorded_motions(record: LabelRecord, case: Case) -> dict[Modality, NDArray[np.float64]]:
    """Return a record's motions for the case's sequences, whatever roles these had then.

    An image that is not the one that was registered gets none.
    """
    signatures = record.exam.images if record.exam else {}
    motions: dict[Modality, NDArray[np.float64]] = {}
    for role, volume in _as_acquired(case.scan).items() if record.motions else ():
        pairs = {name: (signature, volume) for name, signature in signatures.items()}
        name = _best_match(pairs, role)
        is_other = name in signatures and signatures[name].matches(volume) is False
        if name in record.motions and not is_other:
            motions[role] = record.motions[name]
    return motions


def role_now(record: LabelRecord, role: str, case: Case) -> str:
    """Return the role that the case gives to the image which had `role` when a record was made."""
    if not (record.exam and (signature := record.exam.images.get(role))):
        return role
    volumes = _as_acquired(case.scan)
    return _best_match({name: (signature, one) for name, one in volumes.items()}, role)


def _best_match(pairs: Mapping[str, tuple[ImageSignature, Volume]], default: str) -> str:
    """Name the pair that matches best; `default` if it is as good as any, or if none matches."""
    shares = {
        name: signature.agreement(volume)[0]
        for name, (signature, volume) in pairs.items()
        if signature.matches(volume)
    }
    return max(shares, key=lambda name: (shares[name], name == default), default=default)


def motions_by_given_role(given: Scan, prepared: Scan) -> Motions:
    """Return a prepared scan's motions under the roles that its images were given in."""
    before, after = _as_acquired(given), _as_acquired(prepared)
    motions = {}
    for role, motion in prepared.motions.items():
        same = [
            n for n, one in before.items() if role in after and one.voxels is after[role].voxels
        ]
        motions[str(same[0] if same and role not in same else role)] = motion
    return motions


def _as_acquired(scan: Scan) -> dict[Modality, Volume]:
    return {
        name: scan.originals.get(name) or Volume(voxels, scan.geometry)
        for name, voxels in scan.images.items()
    }


def _series_tags(case: Case) -> Sequence[Mapping[str, str]]:
    files = [source.dicom_files[0] for source in case.sources.values() if source.dicom_files]
    if not files:
        return []
    from gliomap.core.io.formats.dicom.derived.exam_tags import exam_tags

    return [exam_tags(file) for file in files]


def _studies(case: Case) -> frozenset[str]:
    """Hash each study with its patient. An ID alone could be found again by trying all."""
    return frozenset(
        hashlib.sha256(f"{study} {tags.get('PatientID', '')}".encode()).hexdigest()[:16]
        for tags in _series_tags(case)
        if (study := tags.get("StudyInstanceUID"))
    )


def _comparable(tag: str, value: str) -> str:
    """Reduce a name to what programs copy faithfully: not its case, separators or accents."""
    return re.sub(r"[^a-z0-9]", "", value.lower()) if tag == "PatientName" else value
