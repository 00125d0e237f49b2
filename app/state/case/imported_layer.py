"""A label file as a layer of the open case."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gliomap import core
from gliomap.app.state.case.layer import Layer, LayerKind, describe_method
from gliomap.app.state.case.numbering_question import NumberingNeeded
from gliomap.core.case import Case, Modality
from gliomap.core.errors import SchemeNeeded
from gliomap.core.geometry.volume import Array
from gliomap.core.io.files.paths import bare_name
from gliomap.core.io.labels.exam_marks import recorded_motions
from gliomap.core.io.labels.record_text import decode_record

_SAME_MOTION = 1e-4  # rounding, far below a voxel


@dataclass(frozen=True, eq=False)
class ImportedLayer:
    """A layer, with the `motions` that it was made on where those differ from the case's."""

    layer: Layer
    motions: Mapping[Modality, Array]


def import_layer(
    path: Path, case: Case, *, scheme: str | None, take_grid: bool, other_exam: bool
) -> ImportedLayer:
    """Read a label file as `import_labels` does, but raise `NumberingNeeded` for a scheme."""
    motions = {} if other_exam or take_grid else _other_motions(path, case)
    # Placing labels takes only the motions, so no image is resampled yet.
    aligned = replace(case, scan=replace(case.scan, motions={**case.scan.motions, **motions}))
    try:
        read = core.import_labels(
            path, aligned, scheme=scheme, take_grid=take_grid, other_exam=other_exam
        )
    except SchemeNeeded as error:
        raise NumberingNeeded.of([path], error) from error
    # A layer's name is saved, and a file beside a DICOM exam may be named for its patient.
    name = "Imported" if case.private else bare_name(path)
    labels = replace(read.labels, record=read.labels.current_record())
    layer = Layer.of(
        name, LayerKind.FILE, labels, describe_method(labels.record) or "Read from a file"
    )
    return ImportedLayer(replace(layer, reading_notes=read.notes), motions)


def _other_motions(path: Path, case: Case) -> dict[Modality, Array]:
    from gliomap.core.io.labels.segment_files import open_labels

    stored = decode_record(open_labels(path).volume.record)
    return {
        name: motion
        for name, motion in (recorded_motions(stored.record, case) if stored else {}).items()
        if not np.allclose(motion, case.scan.motions.get(name, np.eye(4)), atol=_SAME_MOTION)
    }
