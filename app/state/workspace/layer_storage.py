"""A layer in a workspace file: JSON data, and the boxes of its voxels as arrays."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from gliomap.app.state.case.case_link import CaseLink
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.workspace.layer_records import implied_merging, implied_record, stored_record
from gliomap.app.state.workspace.stored_values import read_line, read_number
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.io.labels.record_text import decode_record
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.diameters import Diameters, Exclusion
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region, Tissue


def stored_layer(layer: Layer, arrays: dict[str, Array], link: CaseLink) -> dict[str, Any]:
    """Return a layer as JSON data, and add its voxels to `arrays`."""

    def block(voxels: Array, box: Box) -> dict[str, Any]:
        arrays[name := f"block-{len(arrays)}"] = voxels[box]
        return {"array": name, "corner": [side.start for side in box]}

    confidence, ignored = layer.confidence, layer.labels.ignored
    return {
        "name": layer.name,
        "kind": layer.kind,
        "method": layer.method,
        "provenance": dict(layer.provenance),
        "edited": layer.edited,
        "check_reasons": layer.check_reasons,
        # An imported file's notes hold its name, which may be the patient's.
        "notes": layer.record.notes if link.private else layer.notes,
        "record": stored_record(layer),
        "ignored": None
        if ignored is None
        else block(ignored.view(np.uint8), bounding_box(ignored)),
        "regions": sorted(layer.regions),
        "tissues": block(layer.labels.tissues, layer.box),
        "confidence": None if confidence is None else block(confidence, bounding_box(confidence)),
        "diameters": [astuple(one)[:3] for one in layer.diameters],
        "diameter_kinds": [(one.kind, one.exclusion) for one in layer.diameters],
        "probabilities": [
            (tissue, block(percent, bounding_box(percent)))
            for tissue, percent in layer.probabilities.items()
        ],
    }


def read_layer(record: Any, arrays: Mapping[str, Array], link: CaseLink) -> Layer:
    """Read a layer of the linked exam."""
    grid = link.geometry
    tissues, box = _read_volume(record["tissues"], arrays, grid, max(Tissue))
    confidence = record["confidence"]
    if not all(isinstance(value, str | int | float) for value in record["provenance"].values()):
        raise ValueError("a setting is neither a text nor a number")
    stored, ignored = decode_record(record.get("record", "")), record.get("ignored")
    labels = LabelMap(
        tissues,
        grid,
        frozenset(map(Region, record["regions"])),
        stored.record if stored else implied_record(record),
        stored.merged if stored else implied_merging(record, tissues[box], link.scheme),
        _read_volume(ignored, arrays, grid, 1)[0].view(np.bool_) if ignored else None,
    )
    return Layer(
        name=str(record["name"]),
        kind=LayerKind(record["kind"]),
        labels=labels,
        box=box,
        method=str(record["method"]),
        confidence=_read_volume(confidence, arrays, grid, 100)[0] if confidence else None,
        reading_notes=tuple(str(n) for n in record["notes"] if n not in labels.record.notes),
        diameters=_read_diameters(record),
        probabilities={
            Tissue(tissue): _read_volume(percent, arrays, grid, 100)[0]
            for tissue, percent in record.get("probabilities", ())[: len(Tissue)]
        },
    )


def _read_diameters(record: Any) -> tuple[Diameters, ...]:
    lines = record["diameters"]
    kinds = record.get("diameter_kinds", [(LesionKind.ENHANCING, None)] * len(lines))
    return tuple(
        Diameters(
            read_line(long),
            read_line(short),
            read_number(thickness),
            LesionKind(kind),
            None if exclusion is None else Exclusion(exclusion),
        )
        for (long, short, thickness), (kind, exclusion) in zip(lines, kinds, strict=True)
    )


def _read_volume(
    record: Any, arrays: Mapping[str, Array], grid: Geometry, highest: int
) -> tuple[Array, Box]:
    block = arrays[record["array"]]
    starts = [int(start) for start in record["corner"]]
    box = tuple(slice(start, start + n) for start, n in zip(starts, block.shape, strict=True))
    fits = all(0 <= s.start <= s.stop <= n for s, n in zip(box, grid.shape, strict=True))
    if not fits or block.dtype != np.uint8 or block.max(initial=0) > highest:
        raise ValueError("its labels do not fit their grid")
    voxels = np.zeros(grid.shape, np.uint8, order="F")
    voxels[box] = block
    return voxels, box if block.size else bounding_box(block)
