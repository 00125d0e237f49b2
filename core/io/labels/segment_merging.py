"""Merging the segments of a file, which may overlap, into one label volume."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError
from gliomap.core.io.formats.segments import Segment
from gliomap.core.io.labels.scheme_choice import LabelMapping
from gliomap.core.schemes.scheme import stated_scheme
from gliomap.core.schemes.tissue_words import TissueMeaning
from gliomap.core.tissues import Tissue

# Layers overlap, as whole tumor, core and enhancing tumor do: the most specific is painted last.
_PAINTING_ORDER = (
    *(Tissue.BACKGROUND, Tissue.EDEMA, Tissue.CORE, Tissue.NON_ENHANCING),
    *(Tissue.NECROSIS, Tissue.ENHANCING, Tissue.CAVITY),
)
_IGNORED = 255


def merge_segments(
    segments: Collection[Segment], layers: NDArray[np.uint8], reason: str
) -> tuple[NDArray[np.uint8], LabelMapping]:
    """Merge segments whose tissues are all known into a volume of tissues.

    `layers` has four axes. The mapping that is returned leaves each value as it is.
    """
    tissues = np.zeros_like(layers[..., 0])
    for tissue in _PAINTING_ORDER:
        for segment in segments:
            if segment.tissue is tissue:
                value = _IGNORED if TissueMeaning.IGNORE in segment.meanings else tissue
                tissues[layers[..., segment.layer] == segment.value] = value
    scheme = stated_scheme({n: one.meanings for n, one in enumerate(segments, 1) if one.tissue})
    if others := [f'"{one.name}"' for one in segments if TissueMeaning.OTHER in one.meanings]:
        reason += f", without {', '.join(others)}, which is no tumor"
    ignored = frozenset(_IGNORED for one in segments if TissueMeaning.IGNORE in one.meanings)
    reading: dict[int, int] = {tissue: tissue for tissue in Tissue}
    reading |= dict.fromkeys(ignored, Tissue.BACKGROUND)
    return tissues, LabelMapping(None, reason, reading, scheme.regions, ignored, scheme.merged)


def flatten_segments(
    path: Path, segments: Collection[Segment], layers: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Merge segments whose tissues are not all known into one layer of their label values."""
    segments = [segment for segment in segments if segment.tissue is not Tissue.BACKGROUND]
    values = [segment.value for segment in segments]
    if len(set(values)) < len(values):
        raise InputError(
            f"{path} has layered segments whose names do not all tell a tissue. "
            "Name them edema, necrosis, non-enhancing, enhancing, core, whole or cavity."
        )
    flat = np.zeros_like(layers[..., 0])
    for segment in segments:
        flat[layers[..., segment.layer] == segment.value] = segment.value
    return flat
