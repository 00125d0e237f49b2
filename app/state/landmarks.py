"""Where to put the cursor."""

import numpy as np

from gliomap.app.state.planes import Voxel
from gliomap.core.labels import LabelMap, Region
from gliomap.core.volume import Geometry


def grid_center(geometry: Geometry) -> Voxel:
    i, j, k = (length // 2 for length in geometry.shape)
    return i, j, k


def tumor_center(labels: LabelMap) -> Voxel | None:
    """The tumor voxel whose three slices show the most tumor, or None where there is no tumor.

    Unlike a center of mass, it never falls between two lesions.
    """
    # Flattened in memory order: np.nonzero on a volume is many times slower.
    mask = labels.mask(Region.WHOLE)
    found = np.flatnonzero(mask.T if mask.flags.f_contiguous else mask)
    if not found.size:
        return None
    voxels = np.unravel_index(found, mask.shape, order="F" if mask.flags.f_contiguous else "C")
    areas = [np.bincount(indices)[indices] for indices in voxels]
    best = np.argmax(np.prod(areas, axis=0, dtype=np.float64))
    i, j, k = (int(indices[best]) for indices in voxels)
    return i, j, k
