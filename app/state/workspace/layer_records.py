"""A layer's record in a workspace: stored as text, or worked out where the file has none."""

from dataclasses import replace
from typing import Any

import numpy as np

from gliomap.app.state.case.layer import DRAWN_BY_HAND, Layer, LayerKind
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.labels.record_text import encode_record
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.schemes import find_scheme
from gliomap.core.schemes.scheme import Merged
from gliomap.core.tissues import Tissue

_RELEASE_WITHOUT_RECORDS = "0.2.0"


def stored_record(layer: Layer) -> str:
    """Encode a layer's record as a label file does, without the voxels' checksum."""
    grid = Geometry((1, 1, 1), np.eye(4))
    record, merged = replace(layer.record, digest=None), layer.labels.merged
    blank = LabelMap(np.zeros(grid.shape, np.uint8), grid, layer.regions, record, merged)
    return encode_record(blank, None, on=None, scheme=None, edited=False)


def implied_record(layer: Any) -> LabelRecord:
    """Work out the record of a layer that was stored without one."""
    parameters = dict(layer["provenance"])
    method = parameters.pop("method", None)
    record = LabelRecord(check_reasons=tuple(map(str, layer["check_reasons"])))
    if method is not None:
        notes, version = tuple(map(str, layer["notes"])), _RELEASE_WITHOUT_RECORDS
        record = replace(
            record, method=str(method), parameters=parameters, version=version, notes=notes
        )
    if layer["method"] == DRAWN_BY_HAND:
        return replace(record, authorship=Authorship.MANUAL)
    if layer["edited"] is None:
        return record
    automatic = replace(record, authorship=Authorship.AUTOMATIC)
    return automatic.by_a_person() if layer["edited"] else automatic


def implied_merging(layer: Any, tissues: Array, scheme: str | None) -> Merged:
    """Work out which tissues a layer that was stored without a record may not tell apart."""
    if layer["provenance"] or layer["method"] == DRAWN_BY_HAND:
        return {}
    if layer["kind"] == LayerKind.REFERENCE and scheme:
        return find_scheme(scheme).merged
    # Its file's scheme was not stored, and most have one label for these two.
    dark_core = Tissue.NECROSIS, Tissue.NON_ENHANCING
    present = [tissue for tissue in dark_core if (tissues == tissue.value).any()]
    return {present[0]: dark_core} if len(present) == 1 else {}
