"""The one slice that shows a segmentation best."""

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import Array


def fullest_slice(tissues: Array, axis: int) -> int:
    """Find the slice with the most labeled voxels; the middle one if there are none."""
    box = bounding_box(tissues)
    counts = np.count_nonzero(tissues[box], axis=tuple(one for one in range(3) if one != axis))
    return int(box[axis].start + counts.argmax() if counts.any() else tissues.shape[axis] // 2)


def key_slice(scan: Scan, tissues: Array | None) -> Scan:
    """Copy a scan's axial slice with the most labels, or else its middle one."""
    grid = scan.geometry
    axis = Reorientation.to_ras(grid).order[2]
    index = grid.shape[axis] // 2 if tissues is None else fullest_slice(tissues, axis)
    box = tuple(
        slice(index, index + 1) if one == axis else slice(0, grid.shape[one]) for one in range(3)
    )
    return Scan({name: image[box].copy() for name, image in scan.images.items()}, grid.cropped(box))
