"""The labels and the confidence on the scan's own grid, put together from their parts."""

import numpy as np

from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array
from gliomap.core.tissues import Tissue
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.contrast.core_search import TumorCore
from gliomap.segmentation.tumor.whole.outline import fine_chance

_VISIBLE_CHANCE = 0.05  # the confidence overlay starts here
_CORE_PERCENT = 75  # about the share that is tumor of the core that only T1c shows


class TissueMaps:
    """Each voxel's tissue, and its chance in percent of being tumor.

    The chance is above 50 exactly in the tumor. Add the parts in the order of the methods.
    """

    def __init__(self, scan: NormalizedScan) -> None:
        self._scan = scan
        self.tissues, self.confidence = scan.grid.blank(), scan.grid.blank()

    def add_edema(self, chance: Array, *, detail: bool = True) -> None:
        """Label the whole tumor as edema, from its chance on the working grid."""
        grid, visible = self._scan.grid, chance > _VISIBLE_CHANCE
        if not visible.any():
            return
        box = box_around(visible, 1)
        fine = fine_chance(self._scan, chance, box, detail=detail)
        percent = np.rint(100 * fine * (fine > _VISIBLE_CHANCE))
        grid.window(self.confidence, box)[...] = percent
        grid.window(self.tissues, box)[...] = (percent > 50) * np.uint8(Tissue.EDEMA)

    def add_core(self, core: TumorCore, *, beyond_edema: bool = True) -> None:
        """Label the core's tissues, also where FLAIR shows no tumor unless told otherwise."""
        grid = self._scan.grid
        tissues, percent = (grid.window(v, core.box) for v in (self.tissues, self.confidence))
        joined = (core.tissues > 0) & (beyond_edema | (tissues > 0))
        np.copyto(tissues, core.tissues, where=joined)
        np.maximum(percent, np.uint8(_CORE_PERCENT), out=percent, where=joined)

    def add_cavity(self, share: Array) -> None:
        """Label a resection cavity, from its share on the working grid. What enhances stays."""
        grid = self._scan.grid
        if not (share > 0.5).any():
            return
        box = box_around(share > 0.5, 1)
        tissues, percent = (grid.window(v, box) for v in (self.tissues, self.confidence))
        cavity = (grid.refine(share[box], box) > 0.5) & (tissues != np.uint8(Tissue.ENHANCING))
        cavity &= self._scan.fine_brain[grid.fine_box(box)]
        tissues[cavity], percent[cavity] = Tissue.CAVITY, 0
