"""The voxels that a round brush covers as it moves."""

import numpy as np

from gliomap.core.geometry.boxes import box_shape, box_union, padded_box
from gliomap.core.geometry.volume import Array, Geometry, Voxel
from gliomap.segmentation.editing.selection import Selection

ROUNDING_MM = 1e-3  # headers round the spacing, and a voxel exactly on the rim counts as inside


def brush(
    geometry: Geometry, start: Voxel, end: Voxel, diameter_mm: float, flat_axis: int | None
) -> Selection:
    """Select the voxels that a round brush covers on its way from one voxel to another.

    Parameters
    ----------
    geometry
        The scan's grid.
    start, end
        Voxel indices, which may lie off the grid.
    diameter_mm
        The brush's width.
    flat_axis
        None for a ball, or the axis across which a disc lies, in the slice of `end`.

    Returns
    -------
    Selection
        The voxels whose centers lie within the radius, and always those on the path.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry
    >>> from gliomap.segmentation.editing.brush import brush
    >>> geometry = Geometry((9, 9, 9), np.eye(4))
    >>> brush(geometry, (4, 4, 4), (4, 5, 4), 2, flat_axis=2).mask[..., 0].astype(int).tolist()
    [[0, 1, 1, 0], [1, 1, 1, 1], [0, 1, 1, 0]]
    """
    radius = diameter_mm / 2 + ROUNDING_MM
    metric = geometry.affine[:3, :3].T @ geometry.affine[:3, :3]  # squared mm from index steps
    margins = steps_within(geometry, radius)
    first, last = np.array(start), np.array(end)
    if flat_axis is not None:
        first[flat_axis], margins[flat_axis] = last[flat_axis], 0
    ends = [tuple(slice(index, index + 1) for index in voxel) for voxel in (first, last)]
    box = padded_box(box_union(ends), margins, geometry.shape)
    if min(box_shape(box)) == 0:
        return Selection.empty()

    step = last - first
    offsets = [indices - origin for indices, origin in zip(np.ogrid[box], first, strict=True)]
    x, y, z = offsets
    pull = metric @ step
    length_squared = step @ pull
    along = x * pull[0] + y * pull[1] + z * pull[2]
    nearest = along.clip(0, length_squared)
    squared = nearest * (nearest - 2 * along) / (length_squared or 1)
    for one, other in ((0, 1), (1, 2), (2, 0)):
        pair = metric[one, one] * offsets[one] + 2 * metric[one, other] * offsets[other]
        squared += pair * offsets[one]
    mask = squared <= radius**2

    path = np.rint(np.linspace(first, last, np.abs(step).max() + 1)).astype(int)
    path -= [side.start for side in box]
    mask[tuple(path[((path >= 0) & (path < mask.shape)).all(axis=1)].T)] = True
    return Selection(box, mask)


def steps_within(geometry: Geometry, distance_mm: float) -> Array:
    """Count how many voxels a distance can span along each axis, on a sheared grid too."""
    steps: Array = np.floor(
        distance_mm * np.linalg.norm(np.linalg.inv(geometry.affine)[:3, :3], axis=1)
    )
    return steps
