"""Tissues, the regions that are scored, and a volume of tissue labels."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

import numpy as np
from numpy.typing import NDArray

from gliomap.core.volume import Geometry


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


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A `Tissue` for each voxel of a grid.

    `regions` are those that these labels can tell: a BRATS 2012 reference cannot tell enhancing
    tumor, and a segmentation made without T1c tells only the whole tumor.
    """

    tissues: NDArray[np.uint8]
    geometry: Geometry
    regions: frozenset[Region] = frozenset(Region)

    def mask(self, region: Region) -> NDArray[np.bool_]:
        in_region = np.isin(np.arange(len(Tissue)), REGION_TISSUES[region])
        return in_region[self.tissues]
