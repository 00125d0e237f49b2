"""The record of labels as the versioned JSON text that a label file holds."""

import json
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Case, Modality
from gliomap.core.geometry.alignment import align, extended_to_cover
from gliomap.core.geometry.signatures import SLOPE_COUNT, ImageSignature
from gliomap.core.io.labels import record_voxels
from gliomap.core.io.labels.exam_marks import (
    exam_difference,
    exam_mark,
    other_exam_error,
    recorded_motions,
)
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship, ExamMark, LabelRecord, Motions
from gliomap.core.schemes import Scheme, find_scheme
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue

FORMAT_VERSION = 1
MAX_RECORD_CHARACTERS = 2**24  # a large tumor takes a thousandth of that
_MAX_SENTENCES = 100
_MAX_SENTENCE_CHARACTERS = 2000
_RIGID_TOLERANCE = 1e-3
# What wrong JSON raises on its way into the types.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True, eq=False)
class StoredRecord:
    """A record that was read from a file, and not yet compared with the file's voxels.

    Its motions lead to the scan's millimeters, also if the file lies `on` a sequence's own grid.
    """

    record: LabelRecord
    on: Modality | None
    regions: frozenset[Region]
    merged: Mapping[Tissue, tuple[Tissue, ...]]
    voxels: Mapping[str, Any]

    def apply(self, read: LabelMap, *, is_seg: bool) -> tuple[LabelMap, bool]:
        """Give labels on their file's grid what still holds, and tell whether they are unchanged.

        A DICOM-SEG or an RTSTRUCT tells every tissue, so none is restored there. Its grid may grow.
        """
        record, grid = self.record, read.geometry
        if self.on and self.on in record.motions:
            record = record.moved(np.linalg.inv(record.motions[self.on]).astype(np.float64))
        with suppress(*_MALFORMED):
            if packed := self.voxels["ignored"]:
                if is_seg:  # it spans only the slices that have labels
                    wide = extended_to_cover(grid, record_voxels.packed_grid(packed, grid))
                    read, grid = read.on_grid(align(read.tissues, grid, wide), wide, None), wide
                read = replace(read, ignored=record_voxels.unpack_volume(packed, grid) != 0)
        with suppress(*_MALFORMED):
            tissues = read.tissues
            if not is_seg:
                tissues = record_voxels.restore_lost_tissues(
                    tissues, grid, read.merged, self.voxels
                )
            if record_voxels.matches_description(
                record_voxels.labeled_box(tissues, grid), self.voxels
            ):
                true = replace(read, tissues=tissues, regions=self.regions, merged=self.merged)
                return true.with_record(record), True
        return read.with_record(record.after_edit()), False


def encode_record(
    labels: LabelMap,
    case: Case | None,
    *,
    on: Modality | None,
    scheme: str | Scheme | None,
    edited: bool = False,
) -> str:
    """Encode the labels' record, and the tissues that their file loses, as one line of ASCII.

    The labels lie on the file's grid already, which is the original one of the sequence `on`, if
    that is given. `scheme` is None for region masks and DICOM. `edited` says that a person
    changed them. Raises `OtherExam` if they belong to another exam than the case's.
    """
    record = labels.current_record().by_a_person() if edited else labels.current_record()
    if case is not None:
        if cause := exam_difference(record, case):
            raise other_exam_error("The labels", cause)
        if on or record.exam is None or not record.motions:
            motions = case.scan.motions or recorded_motions(record, case)
            keeps_mark = record.exam is not None and not motions
            record = replace(
                record,
                exam=record.exam if keeps_mark else exam_mark(case),
                motions={str(name): motion for name, motion in motions.items()},
            )
    labeled = record_voxels.labeled_box(labels.tissues, labels.geometry)
    ignored = labels.ignored
    content = {
        "gliomap_record": FORMAT_VERSION,
        "authorship": record.authorship,
        "method": record.method,
        "parameters": dict(record.parameters),
        "version": record.version,
        "check_reasons": record.check_reasons,
        "notes": record.notes,
        "exam": _encode_exam(record.exam) if record.exam else None,
        "motions": {name: motion.tolist() for name, motion in record.motions.items()},
        "on": on,
        "regions": sorted(labels.regions),
        "merged": {int(tissue): list(map(int, all_)) for tissue, all_ in labels.merged.items()},
        "voxels": {
            **record_voxels.describe_tissues(labeled),
            **record_voxels.pack_lost_tissues(labeled, _groups(scheme, labels.regions)),
            "ignored": None
            if ignored is None
            else record_voxels.pack_volume(ignored, labels.geometry),
        },
    }
    return json.dumps(content, separators=(",", ":"), default=np.generic.item)


def decode_record(text: str) -> StoredRecord | None:
    """Parse and check a record; None if it is too long, damaged, or of a later format."""
    with suppress(*_MALFORMED):
        content = json.loads(text) if len(text) <= MAX_RECORD_CHARACTERS else {}
        if content["gliomap_record"] != FORMAT_VERSION:
            return None
        method, version = content["method"], content["version"]
        record = LabelRecord(
            Authorship(content["authorship"]),
            None if method is None else _text(method),
            {_text(name): _parameter(one) for name, one in _few(content["parameters"]).items()},
            None if version is None else _text(version),
            _sentences(content["check_reasons"]),
            _sentences(content["notes"]),
            _decode_exam(content["exam"]) if content["exam"] else None,
            _decode_motions(content["motions"]),
        )
        _few(content["voxels"]["merged"])
        regions = frozenset(map(Region, content["regions"]))
        merged = {Tissue(int(t)): tuple(map(Tissue, _few(a))) for t, a in content["merged"].items()}
        if not regions or any(t not in group or not all(group) for t, group in merged.items()):
            return None
        return StoredRecord(
            record,
            Modality(content["on"]) if content["on"] else None,
            regions,
            merged,
            content["voxels"],
        )
    return None


def _groups(scheme: str | Scheme | None, regions: Collection[Region]) -> list[tuple[Tissue, ...]]:
    """List the sets of tissues that the file writes alike."""
    if scheme is not None:
        writing = (find_scheme(scheme) if isinstance(scheme, str) else scheme).writing
        values = sorted(set(writing.values()))
        return [tuple(Tissue(t) for t in writing if writing[t] == value) for value in values]
    by_masks: dict[tuple[bool, ...], tuple[Tissue, ...]] = {}
    for tissue in REGION_TISSUES[Region.WHOLE]:
        masks = tuple(tissue in REGION_TISSUES[region] for region in regions)
        by_masks[masks] = (*by_masks.get(masks, ()), tissue)
    return list(by_masks.values())


def _encode_exam(mark: ExamMark) -> dict[str, Any]:
    images = {
        name: {"center": one.center, "step": one.step_mm, "slopes": record_voxels.pack(one.slopes)}
        for name, one in mark.images.items()
    }
    return {"images": images, "studies": sorted(mark.studies)}


def _decode_exam(content: Mapping[str, Any]) -> ExamMark:
    images = {}
    for name, one in content["images"].items():
        x, y, z, step = _numbers([*one["center"], one["step"]]).tolist()
        slopes = record_voxels.unpack(one["slopes"], SLOPE_COUNT).tobytes()
        images[str(Modality(name))] = ImageSignature((x, y, z), float(step), slopes)
    return ExamMark(images, frozenset(_sentences(content["studies"])))


def _decode_motions(content: Mapping[str, Any]) -> Motions:
    motions = {str(Modality(name)): _numbers(rows).reshape(4, 4) for name, rows in content.items()}
    for motion in motions.values():
        turn = motion[:3, :3]
        is_turn = np.allclose(turn.T @ turn, np.eye(3), atol=_RIGID_TOLERANCE)
        if not (is_turn and np.linalg.det(turn) > 0 and np.allclose(motion[3], (0, 0, 0, 1))):
            raise ValueError
    return motions


def _numbers(content: Any) -> NDArray[np.float64]:
    numbers = np.array(content, np.float64)
    if not (np.abs(numbers) < record_voxels.MAX_DISTANCE_MM).all():
        raise ValueError
    return numbers


def _few(content: Any) -> Any:
    if isinstance(content, str) or len(content) > _MAX_SENTENCES:
        raise ValueError
    return content


def _text(content: Any) -> str:
    """Check that a value is text, and blank what could steer a terminal."""
    if not isinstance(content, str) or len(content) > _MAX_SENTENCE_CHARACTERS:
        raise ValueError
    return "".join(letter if letter.isprintable() else " " for letter in content)


def _sentences(content: Any) -> tuple[str, ...]:
    return tuple(map(_text, _few(content)))


def _parameter(content: Any) -> str | int | float:
    is_number = isinstance(content, int | float) and math.isfinite(content)
    return content if is_number else _text(content)
