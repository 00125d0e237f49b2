"""The segments that 3D Slicer lists in the header of a `.seg.nrrd` file."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError
from gliomap.core.io.scheme_choice import Reading
from gliomap.core.io.stored import StoredVolume, damaged
from gliomap.core.tissues import Region, Tissue

# The first pattern that matches a segment's name counts.
_NAME_PATTERNS = (
    (r"\b(background|brain)$", Tissue.BACKGROUND),
    (r"cavity|resect|\brc\b", Tissue.CAVITY),
    (r"necro|\bncr\b", Tissue.NECROSIS),
    (r"edema|flair|\b(ed|snfh)\b", Tissue.EDEMA),
    (r"(non|not|un) ?enhanc|\bnetc?\b", Tissue.NON_ENHANCING),
    (r"enhanc|\bet\b", Tissue.ENHANCING),
    (r"core|\btc\b", Tissue.CORE),
    (r"whole|\bwt\b", Tissue.EDEMA),
)
# Layers overlap, as whole tumor, core and enhancing tumor do: the most specific is painted last.
_PAINTING_ORDER = (
    *(Tissue.BACKGROUND, Tissue.EDEMA, Tissue.CORE, Tissue.NON_ENHANCING),
    *(Tissue.NECROSIS, Tissue.ENHANCING, Tissue.CAVITY),
)


@dataclass(frozen=True)
class Segment:
    name: str
    layer: int
    value: int

    @property
    def tissue(self) -> Tissue | None:
        words = re.sub(r"[\W_]+", " ", self.name.lower())
        return next((tissue for form, tissue in _NAME_PATTERNS if re.search(form, words)), None)


def list_segments(volume: StoredVolume) -> list[Segment]:
    segments: list[Segment] = []
    header = volume.metadata
    while f"{(key := f'Segment{len(segments)}')}_Name" in header:
        try:
            # Before Slicer 4.11 each segment had a layer of its own, with the value 1.
            layer = int(header.get(f"{key}_Layer", len(segments)))
            value = int(header.get(f"{key}_LabelValue", 1))
        except ValueError as error:
            raise damaged(volume.path, f"{key} has no valid layer or value") from error
        if not 0 <= layer < volume.layers:
            raise damaged(volume.path, f"the layer of {key} is missing")
        segments.append(Segment(header[f"{key}_Name"], layer, value))
    return segments


def paint_segments(
    segments: list[Segment], layers: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], Reading]:
    """The tissues of segments whose names all tell one; `layers` has four axes."""
    tissues = np.zeros(layers.shape[:3], np.uint8)
    for tissue in _PAINTING_ORDER:
        for segment in segments:
            if segment.tissue is tissue:
                tissues[layers[..., segment.layer] == segment.value] = tissue
    named = {segment.tissue for segment in segments}
    regions = {Region.WHOLE}
    if named & {Tissue.NECROSIS, Tissue.NON_ENHANCING, Tissue.ENHANCING}:
        regions |= {Region.CORE, Region.ENHANCING}
    elif Tissue.CORE in named:
        regions.add(Region.CORE)
    unchanged: dict[int, int] = {tissue: tissue for tissue in Tissue}
    return tissues, Reading(None, "the tissues its segments name", unchanged, frozenset(regions))


def flatten_segments(
    volume: StoredVolume, segments: list[Segment], layers: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """One layer of label values, for segments whose names do not tell their tissues."""
    values = [segment.value for segment in segments]
    if len(set(values)) < len(values):
        raise InputError(
            f"{volume.path} has layered segments whose names do not all tell a tissue. "
            "Name them edema, necrosis, non-enhancing, enhancing, core, whole or cavity."
        )
    flat: NDArray[np.uint8] = layers.max(axis=3, initial=0)
    return flat
