"""A named segmentation of the open case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING

from gliomap.app.state.case.label_history import LabelHistory
from gliomap.core.geometry.boxes import absolute_box, bounding_box, box_union
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue
from gliomap.segmentation.editing.selection import Edit
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.registry import known_methods

if TYPE_CHECKING:
    from gliomap.core.metrics.diameters import Diameters
    from gliomap.core.metrics.measurements import Measurements
    from gliomap.core.metrics.region_scores import RegionScores
    from gliomap.segmentation.result import BrainClustering, Segmentation

DRAWN_BY_HAND = "Drawn by hand"

_MAX_DRAWN_LESIONS = 20  # more would cost a frame its time


class LayerKind(StrEnum):
    """Where a segmentation came from.

    Only an `EDIT` layer can be changed. Correcting any other makes a copy, so both are kept.
    A `JOINT` layer is a run, outlined again with the patient's other exams as evidence.
    """

    REFERENCE = "reference"
    RUN = "run"
    JOINT = "joint"
    FILE = "file"
    FUSION = "fusion"
    EDIT = "edit"


@dataclass(frozen=True, eq=False)
class Analysis:
    """A layer's measurements at one `position` of its history. Scores are slower, and follow."""

    position: int
    measurements: Measurements
    scores: Mapping[Region, RegionScores | None] | None = None


@dataclass(eq=False)
class Layer:
    """A segmentation of the open case, with its undo history.

    Attributes
    ----------
    labels
        Their record is the one from before the history's changes; `record` is the present one.
    box
        A bounding box of every voxel that is labeled, or was before an edit.
    method
        How it was made, in words.
    reading_notes
        How its file was read. They may name the file, so no export holds them.
    diameters
        The RANO diameters that were placed by hand.
    probabilities
        Each tissue's map in percent, if its method predicts them.
    """

    name: str
    kind: LayerKind
    labels: LabelMap
    box: Box
    method: str = ""
    confidence: Array | None = None
    reading_notes: tuple[str, ...] = ()
    clustering: BrainClustering | None = None
    diameters: tuple[Diameters, ...] = ()
    analysis: Analysis | None = None
    probabilities: Mapping[Tissue, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.history = LabelHistory(self.labels.tissues)
        self.saved_position: int | None = 0
        self._snapshot: tuple[int, LabelMap] | None = None

    @classmethod
    def of(cls, name: str, kind: LayerKind, labels: LabelMap, method: str = "") -> Layer:
        """Make a layer of labels."""
        return cls(name, kind, labels, bounding_box(labels.tissues), method)

    @classmethod
    def from_run(cls, name: str, result: Segmentation) -> Layer:
        """Make a layer of a method's result."""
        layer = cls.of(name, LayerKind.RUN, result.labels, describe_method(result.labels.record))
        return replace(
            layer,
            confidence=result.confidence,
            clustering=result.clustering,
            probabilities=result.probabilities,
        )

    def copy_to_edit(self, name: str) -> Layer:
        """Return an editable copy with an empty history."""
        return replace(self, name=name, kind=LayerKind.EDIT, labels=self._copy())

    def frozen_copy(self) -> Layer:
        """Return a copy that later edits leave alone."""
        return replace(self, labels=self.snapshot())

    @property
    def record(self) -> LabelRecord:
        """What holds of its labels now. The history tells of edits, so no voxel is looked at."""
        record = self.labels.record
        return record.by_a_person() if self.history.position else record

    @property
    def check_reasons(self) -> tuple[str, ...]:
        """Why a person should check it."""
        return self.record.check_reasons

    @property
    def notes(self) -> tuple[str, ...]:
        """What it cannot show, and how its file was read."""
        return (*self.labels.record.notes, *self.reading_notes)

    @property
    def provenance(self) -> dict[str, str | int | float]:
        """The method's name and settings, if it started as a run of a method that is at hand."""
        record = self.labels.record
        is_run = record.version and record.method in known_methods()
        return {"method": str(record.method), **record.parameters} if is_run else {}

    @property
    def run(self) -> tuple[str, dict[str, Value]] | None:
        """The method and settings that it came from, or None if it had none or they need a file.

        A workspace states these, so it must not get a text of its own, or a path, to a method.
        """
        method, given = known_methods().get(str(self.provenance.get("method"))), self.provenance
        if method is None or any(
            p.is_file or (p.is_text and given.get(p.name, p.default) != p.default)
            for p in method.parameters
        ):
            return None
        known = {p.name for p in method.parameters}
        return method.name, {n: value for n, value in self.provenance.items() if n in known}

    @property
    def edited(self) -> bool | None:
        """Whether a person has changed it, or None if that is not known."""
        authorship = self.labels.record.authorship
        if self.history.position or authorship in (Authorship.EDITED, Authorship.MANUAL):
            return True
        return False if authorship is Authorship.AUTOMATIC else None

    @property
    def is_automatic(self) -> bool:
        """Whether it is a run as the method left it, which the other exams may improve."""
        return self.kind in (LayerKind.RUN, LayerKind.JOINT) and not self.diameters

    @property
    def unsaved(self) -> bool:
        """Whether its voxels differ from those last saved."""
        return self.history.position != self.saved_position

    @property
    def regions(self) -> frozenset[Region]:
        """The regions that its labels distinguish, including those of tissues painted since.

        Only edema adds the whole tumor: a core says nothing of what lies around it.
        """
        painted, telling = self.history.painted, {**REGION_TISSUES, Region.WHOLE: (Tissue.EDEMA,)}
        return self.labels.regions.union(r for r in Region if painted & set(telling[r]))

    def title_of(self, tissue: Tissue) -> str:
        """Name a tissue, claiming no more than its labels tell."""
        return tissue_title(tissue, self.regions, self.labels.merged)

    def snapshot(self) -> LabelMap:
        """Return the labels as they are now, safe to read on another thread during editing."""
        if self.kind is not LayerKind.EDIT:
            return self.labels
        if self._snapshot is None or self._snapshot[0] != self.history.position:
            self._snapshot = self.history.position, self._copy()
        return self._snapshot[1]

    def apply(self, edit: Edit) -> bool:
        """Make the edit as part of the open undo step, and tell whether it changed anything."""
        changed = self.labels.tissues[edit.box] != edit.tissues
        if not changed.any():
            return False
        part = bounding_box(changed)
        box = absolute_box(edit.box, part)
        self.history.change(box, edit.tissues[part])
        self.box = box_union([self.box, box]) if self.box[0].stop else box
        return True

    def _copy(self) -> LabelMap:
        return self.labels.copy_box(self.box, self.regions, self.record)


def describe_method(record: LabelRecord) -> str:
    """Say in words how labels were made; empty if their record does not tell."""
    if record.authorship is Authorship.MANUAL:
        return DRAWN_BY_HAND
    method = known_methods().get(record.method or "") if record.version else None
    given = record.parameters
    if method is None:
        stated = (f"{name} {value}" for name, value in given.items() if record.version)
        return ", ".join([record.method, *stated]) if record.method else ""
    values = (f"{p.label.lower()} {given[p.name]}" for p in method.parameters if p.name in given)
    return ", ".join([method.label, *values])


def measurements_of(layer: Layer | None) -> Measurements | None:
    """Return a layer's latest measurements, if any, with the diameters placed by hand."""
    if layer is None or layer.analysis is None:
        return None
    return layer.analysis.measurements.with_diameters(layer.diameters)


def drawn_diameters(layer: Layer | None) -> list[Diameters]:
    """List the diameters to draw: the largest lesions', and a speck's if placed by hand."""
    if layer is None or (measured := measurements_of(layer)) is None:
        return []
    return [
        one
        for lesion in measured.lesions[:_MAX_DRAWN_LESIONS]
        for one in lesion.listed_diameters
        if not lesion.is_speck or one in layer.diameters
    ]
