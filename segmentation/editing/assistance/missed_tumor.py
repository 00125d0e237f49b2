"""The outline and the tissues of a tumor that a person points at."""

from gliomap.core.case import Modality
from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.progress import Progress
from gliomap.segmentation.editing.assistance.assistant_features import AssistantFeatures
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.tumor.contrast.core_search import find_core
from gliomap.segmentation.tumor.tissue_maps import TissueMaps
from gliomap.segmentation.tumor.whole.whole_tumor import find_whole_tumor

_CLICK_TOLERANCE_MM = 3  # about how far a click may miss the lesion


def outline_tumor(case_features: AssistantFeatures, target: Array) -> tuple[Box, Array] | None:
    """Outline the tumor at the mask `target` by the default method's steps."""
    scan, features, progress = case_features.scan, case_features.features, Progress()
    whole = find_whole_tumor(scan, features, case_features.clustering.clustering, progress)
    target = blur(target, _CLICK_TOLERANCE_MM / 2, SPACING) > 0.01
    chance = whole.candidates.weighed(whole.candidates.holding(target) * 1.0)
    if not (chance > 0.5).any():
        return None
    maps = TissueMaps(scan)
    maps.add_edema(chance)
    if Modality.T1C in scan.channels:
        maps.add_core(
            find_core(scan, features.neighborhoods.mirror, chance, progress), beyond_edema=False
        )
    box = box_around(chance > 0.5, 3)
    return box, scan.grid.window(maps.tissues, box)
