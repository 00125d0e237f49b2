"""The brain of a prepared scan, also of one that came skull-stripped and so has no mask."""

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Scan
from gliomap.core.geometry.boxes import bounding_box
from gliomap.segmentation.imaging.foreground import find_brain
from gliomap.segmentation.imaging.masks import fill_holes
from gliomap.segmentation.preparation.exam import findings_of


def whole_brain(scan: Scan) -> NDArray[np.bool_]:
    """Return the scan's own brain mask, or else the foreground of its whole sequences."""
    if scan.brain is not None:
        return scan.brain
    partial = findings_of(scan).partial
    whole = [image for name, image in scan.images.items() if name not in partial]
    brain = find_brain(whole or [*scan.images.values()], scan.geometry.spacing)
    if brain.any():
        box = bounding_box(brain)
        brain[box] = fill_holes(brain[box])  # fluid may be as black as the background
    return brain
