"""Tissues and the regions that are scored. Free of NumPy, so that option lists load quickly."""

from enum import IntEnum, StrEnum


class Tissue(IntEnum):
    """What a voxel is. A label scheme translates these at the file boundary only."""

    BACKGROUND = 0
    NECROSIS = 1
    EDEMA = 2
    NON_ENHANCING = 3
    ENHANCING = 4
    CAVITY = 5
    CORE = 6  # core whose kind is not told


class Region(StrEnum):
    WHOLE = "whole"
    CORE = "core"
    ENHANCING = "enhancing"


_CORE_TISSUES = (Tissue.NECROSIS, Tissue.NON_ENHANCING, Tissue.ENHANCING, Tissue.CORE)
REGION_TISSUES = {
    Region.WHOLE: (Tissue.EDEMA, *_CORE_TISSUES),
    Region.CORE: _CORE_TISSUES,
    Region.ENHANCING: (Tissue.ENHANCING,),
}
