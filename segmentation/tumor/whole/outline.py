"""The whole tumor's boundary on the scan's own voxels."""

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import near
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.classifier import sigmoid
from gliomap.segmentation.tumor.features import NOISE_BLUR_MM, THICK_MM
from gliomap.segmentation.tumor.whole.extent import LEAST_CONTRAST

_DETAIL_LOG_ODDS = 4.0  # for a step in FLAIR as high as the tumor's level
_SUREST = 0.999  # no chance is nearer to 0 or 1


def fine_chance(scan: NormalizedScan, chance: Array, box: Box, *, detail: bool = True) -> Array:
    """Resample a box of the chance map to the scan's voxels, and add FLAIR's finer detail."""
    grid, spacing = scan.grid, scan.grid.frame.spacing
    part = chance[box].clip(1 - _SUREST, _SUREST)
    log_odds = grid.refine(np.log(part / (1 - part)), box)
    if detail:
        level = local_mean(scan.channels[Modality.FLAIR][box].clip(0), part, THICK_MM, SPACING, 0)
        relative = scan.fine(Modality.FLAIR, box) / grid.refine(level.clip(LEAST_CONTRAST), box)
        relative.clip(0, 1, out=relative)
        # Detail moves a lesion's boundary, but raises no lesion that was rejected.
        gain = grid.refine(near(part > 0.5), box) * np.float32(_DETAIL_LOG_ODDS)
        log_odds += gain * (relative - blur(relative, STEP_MM, spacing))
    fine: Array = sigmoid(blur(log_odds, NOISE_BLUR_MM / 2, spacing))
    fine *= scan.fine_brain[grid.fine_box(box)]
    return fine
