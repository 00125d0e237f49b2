"""An exam in a workspace file: the link to its images, and all the work on it."""

from collections.abc import Mapping
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from gliomap.app.rendering.key_images import ReportDraft
from gliomap.app.state.case.case_link import CaseLink
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.saved_exam import SavedExam
from gliomap.app.state.case.stored_paths import rebased, store_path
from gliomap.app.state.workspace.layer_storage import read_layer, stored_layer
from gliomap.app.state.workspace.report_storage import (
    read_arrow,
    read_draft,
    stored_arrow,
    stored_draft,
)
from gliomap.app.state.workspace.series_storage import read_added, read_regions
from gliomap.app.state.workspace.stored_values import (
    optional,
    read_count,
    read_date,
    read_line,
    read_motion,
    read_point,
    stored_date,
)
from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.core.io.formats.suffixes import READ_SUFFIXES
from gliomap.core.metrics.response.terms import Category, ClinicalStatus, LesionKind, Steroids
from gliomap.core.metrics.response.visits import Visit
from gliomap.segmentation.follow_up.timeline import LesionNumber


def stored_exam(exam: SavedExam, arrays: dict[str, Array], base: Path) -> dict[str, Any]:
    """Return an exam as JSON data for a file in the folder `base`, and add to `arrays`."""
    return {
        "key": exam.key,
        "case": exam.link.stored(base),
        "motion": exam.motion.tolist(),
        "visit": _stored_visit(exam.visit),
        "is_dated_by_images": exam.is_dated_by_images,
        "doubts": exam.doubts,
        "layers": [stored_layer(layer, arrays, exam.link) for layer in exam.layers],
        "shown": optional(exam.layers.index, exam.shown),
        "compared": optional(exam.layers.index, exam.compared),
        "brain": exam.brain and stored_layer(exam.brain, arrays, exam.link),
        "motions": {name: motion.tolist() for name, motion in exam.sequence_motions.items()},
        "manual_moves": exam.manual_moves,
        "rulers": [astuple(ruler) for ruler in exam.rulers],
        **({"arrows": [*map(stored_arrow, exam.arrows)]} if exam.arrows else {}),
        **({"report": stored_draft(exam.report)} if exam.report != ReportDraft() else {}),
        **({"after_surgery": exam.after_surgery} if exam.has_surgery_answer else {}),
        "drawn_regions": list(map(asdict, exam.drawn_regions)),
        "added_series": [
            store_path(
                path, base, private=exam.link.private or not path.name.endswith(READ_SUFFIXES)
            )
            for path in exam.added_series
        ]
        + [rebased(one.record, one.base, base) for one in exam.missing_series],
        "lesion_numbers": [
            {"point": one.point, "kind": one.kind, "number": one.number, "by_reader": one.by_reader}
            for one in exam.lesion_numbers
        ],
    }


def read_exam(
    record: Any,
    arrays: Mapping[str, Array],
    base: Path,
    located: Path | None,
    earlier_keys: frozenset[int],
) -> SavedExam:
    """Read an exam of a file in the folder `base`. Its images may have been `located` elsewhere."""
    key, link = read_count(record["key"]), CaseLink.from_stored(record["case"], base, located)
    layers = tuple(read_layer(one, arrays, link) for one in record["layers"])

    def layer_at(index: Any) -> Layer:
        return layers[read_count(index)]

    brain = read_layer(record["brain"], arrays, link) if record["brain"] else None
    if brain and brain.kind is not LayerKind.EDIT:
        raise ValueError("its brain mask is of another kind")
    if not isinstance(after_surgery := record.get("after_surgery"), bool | None):
        raise ValueError("it says neither yes nor no about surgery")
    motions = {Modality(name): read_motion(rows) for name, rows in record["motions"].items()}
    added, missing = read_added(record.get("added_series", []), base)
    return SavedExam(
        key=key,
        link=link,
        motion=read_motion(record["motion"]),
        visit=_read_visit(record["visit"]),
        is_dated_by_images=bool(record["is_dated_by_images"]),
        doubts=tuple(map(str, record["doubts"])),
        layers=layers,
        shown=optional(layer_at, record["shown"]),
        compared=optional(layer_at, record["compared"]),
        brain=brain,
        sequence_motions=motions,
        manual_moves=read_count(record["manual_moves"]),
        rulers=tuple(map(read_line, record["rulers"])),
        arrows=tuple(map(read_arrow, record.get("arrows", ()))),
        report=optional(read_draft, record.get("report")) or ReportDraft(),
        after_surgery=after_surgery,
        has_surgery_answer="after_surgery" in record,
        drawn_regions=read_regions(record.get("drawn_regions", [])),
        added_series=added,
        missing_series=missing,
        lesion_numbers=tuple(_read_lesion_number(one, key) for one in record["lesion_numbers"]),
        earlier_keys=earlier_keys,
    )


def _stored_visit(visit: Visit) -> dict[str, Any]:
    return {
        "date": stored_date(visit.date),
        "steroids": visit.steroids,
        "clinical": visit.clinical,
        "confirmed": visit.confirmed,
        "proposed_when_confirmed": visit.proposed_when_confirmed,
    }


def _read_visit(record: Any) -> Visit:
    return Visit(
        date=read_date(record["date"]),
        steroids=optional(Steroids, record["steroids"]),
        clinical=optional(ClinicalStatus, record["clinical"]),
        confirmed=optional(Category, record["confirmed"]),
        proposed_when_confirmed=optional(Category, record["proposed_when_confirmed"]),
    )


def _read_lesion_number(record: Any, key: int) -> LesionNumber:
    if not (number := read_count(record["number"])):
        raise ValueError("a lesion has the number 0")
    point, kind = read_point(record["point"]), LesionKind(record["kind"])
    return LesionNumber(key, point, kind, number, bool(record["by_reader"]))
