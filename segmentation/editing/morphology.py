"""Growing, shrinking and smoothing a tissue or a region, and removing its islands.

Tissues nest: edema, non-enhancing core, enhancing tumor, necrosis and the cavity, from the outside
in. The tools move the outer boundary of their target, and leave the tissues within it alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gliomap.core.errors import InputError
from gliomap.core.geometry.boxes import EMPTY_BOX, bounding_box, padded_box
from gliomap.core.geometry.volume import Array, Box, Geometry, Voxel
from gliomap.core.geometry.voxels import lookup_table
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.components import FULL_CONNECTIVITY
from gliomap.core.progress import Progress
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue
from gliomap.segmentation.editing.brush import ROUNDING_MM, steps_within
from gliomap.segmentation.editing.fill import lesion_at
from gliomap.segmentation.editing.selection import Edit, Selection
from gliomap.segmentation.editing.surface_smoothing import FACES, REACH_SIGMAS, smoothed_mask

_FARTHEST_MM = 50  # more than any margin in radiotherapy
_SMOOTHING_MARGIN_SIGMAS = 2 * REACH_SIGMAS  # the surface's reach, and the blur's beyond it
_DEPTH = lookup_table(
    {
        Tissue.EDEMA: 1,
        Tissue.NON_ENHANCING: 2,
        Tissue.CORE: 2,
        Tissue.ENHANCING: 3,
        Tissue.NECROSIS: 4,
        Tissue.CAVITY: 5,
    }
)


def grow(
    labels: LabelMap,
    target: Tissue | Region,
    distance_mm: float,
    *,
    at: Voxel | None = None,
    brain: Array | None = None,
    progress: Progress | None = None,
) -> Edit:
    """Grow a tissue or a region outward, over the tissues that lie around it.

    The whole tumor grows as edema. Any other new voxel gets the target's nearest tissue.

    Parameters
    ----------
    labels
        The present labels. They are not changed.
    target
        What grows.
    distance_mm
        How far, between the centers of voxels, up to 50. It crosses no slices that lie farther
        apart.
    at
        A voxel of the one lesion to change. By default all are changed.
    brain
        A mask on the labels' grid, as from `brain_of`. Nothing is added outside it.
    progress
        Can cancel the work.

    Returns
    -------
    Edit
        The new labels of a box.

    Raises
    ------
    InputError
        If the distance is out of range, no lesion lies `at` the voxel, or `brain` has another
        shape.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Region, Tissue
    >>> from gliomap.segmentation.editing.morphology import grow
    >>> tissues = np.uint8([[[0, 0, Tissue.ENHANCING, Tissue.EDEMA, 0, 0]]])
    >>> labels = LabelMap(tissues, Geometry(tissues.shape, np.diag([2.0, 2.0, 2.0, 1.0])))
    >>> edit = grow(labels, Region.WHOLE, 2)
    >>> tissues[edit.box] = edit.tissues
    >>> tissues.tolist()
    [[[0, 2, 4, 2, 2, 0]]]
    """
    part = _TargetPart.of(labels, target, at, _checked_mm(distance_mm), brain)
    added, nearest = part.near(part.outside & part.free, part.members, distance_mm, progress)
    as_edema = target == Region.WHOLE and Region.WHOLE in labels.regions
    return part.edit(added, Tissue.EDEMA if as_edema else nearest)


def shrink(
    labels: LabelMap,
    target: Tissue | Region,
    distance_mm: float,
    *,
    at: Voxel | None = None,
    progress: Progress | None = None,
) -> Edit:
    """Shrink a tissue or a region from the outside. What it gives up gets the nearest tissue there.

    Parameters
    ----------
    labels
        The present labels. They are not changed.
    target
        What shrinks. The whole tumor loses core that lies near its surface; edema alone does not.
    distance_mm, at, progress
        As in `grow`.

    Returns
    -------
    Edit
        The new labels of a box.

    Raises
    ------
    InputError
        If the distance is out of range, or no lesion lies `at` the voxel.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Region
    >>> from gliomap.segmentation.editing.morphology import shrink
    >>> tissues = np.uint8([[[2, 4, 4, 4, 2]]])
    >>> shrink(LabelMap(tissues, Geometry(tissues.shape, np.eye(4))), Region.CORE, 1).tissues
    array([[[2, 2, 4, 2, 2]]], dtype=uint8)
    """
    part = _TargetPart.of(labels, target, at, _checked_mm(distance_mm))
    return part.edit(*part.near(part.members, part.outside, distance_mm, progress))


def smooth(
    labels: LabelMap,
    target: Tissue | Region,
    sigma_mm: float,
    *,
    at: Voxel | None = None,
    brain: Array | None = None,
    progress: Progress | None = None,
) -> Edit:
    """Smooth the outer surface of a tissue or a region.

    Each piece keeps its volume. None vanishes or splits, and no thin ring gets a hole. Smoothing
    the whole tumor leaves its core as it is, if there is any edema to move.

    Parameters
    ----------
    labels
        The present labels. They are not changed.
    target
        What is smoothed.
    sigma_mm
        The standard deviation of the Gaussian, up to 50: about the size of the bumps that go.
    at, brain, progress
        As in `grow`.

    Returns
    -------
    Edit
        The new labels of a box.

    Raises
    ------
    InputError
        As in `grow`.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Tissue
    >>> from gliomap.segmentation.editing.morphology import smooth
    >>> tissues = np.pad(np.full((9, 9, 9), Tissue.EDEMA, np.uint8), 4)
    >>> tissues[8, 8, 13] = Tissue.EDEMA  # a bump
    >>> edit = smooth(LabelMap(tissues, Geometry(tissues.shape, np.eye(4))), Tissue.EDEMA, 1)
    >>> int(np.count_nonzero(edit.tissues)) == 9**3 + 1
    True
    """
    progress, spacing = progress or Progress(), labels.geometry.spacing
    margin_mm = _SMOOTHING_MARGIN_SIGMAS * _checked_mm(sigma_mm)
    part = _TargetPart.of(labels, target, at, margin_mm, brain)
    depth, members = _DEPTH[part.tissues], part.members
    if not members.any():
        return Edit(part.box, part.tissues)
    if target == Region.WHOLE and (edema := members & (part.tissues == Tissue.EDEMA)).any():
        members = edema
    # A voxel that parts two other tissues stays, so that necrosis never breaks through its ring.
    lines_deeper = ndimage.grey_dilation(depth, footprint=FACES) > depth
    lines_outer = ndimage.grey_erosion(depth, footprint=FACES) < depth
    spare, room = members & ~lines_deeper, part.outside & part.free & ~lines_outer
    # With all that lies within it, a ring is a solid, which has an outer surface only.
    pieces = ndimage.label(~part.outside, FULL_CONNECTIVITY)[0]
    added, removed = np.zeros_like(members), np.zeros_like(members)
    for number, found in enumerate(ndimage.find_objects(pieces), 1):
        box = padded_box(found, margin_mm / spacing, pieces.shape)
        piece = pieces[box] == number
        if (piece & spare[box]).any():
            movable = piece & spare[box] | room[box] & ~added[box]
            smoothed = smoothed_mask(piece, movable, sigma_mm, spacing, progress)
            added[box] |= smoothed & ~piece
            removed[box] |= piece & ~smoothed
    edit = part.edit(*part.near(removed, part.outside, np.inf, progress))
    added, nearest = part.near(added, members, np.inf, progress)
    edit.tissues[added] = nearest
    return edit


def remove_islands(
    labels: LabelMap,
    target: Tissue | Region,
    volume_ml: float,
    *,
    at: Voxel | None = None,
    progress: Progress | None = None,
) -> Edit:
    """Remove the small pieces of a tissue or a region. Each gets the tissue that most surrounds it.

    Parameters
    ----------
    labels
        The present labels. They are not changed.
    target
        Whose pieces to remove. Voxels that share a corner are of one piece.
    volume_ml
        Pieces under this volume go.
    at, progress
        As in `grow`.

    Returns
    -------
    Edit
        The new labels of a box.

    Raises
    ------
    InputError
        If the volume is not positive, or no lesion lies `at` the voxel.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Tissue
    >>> from gliomap.segmentation.editing.morphology import remove_islands
    >>> tissues = np.uint8([[[2, 4, 2, 4, 4]]])
    >>> labels = LabelMap(tissues, Geometry(tissues.shape, np.diag([10.0, 10.0, 10.0, 1.0])))
    >>> remove_islands(labels, Tissue.ENHANCING, 1.5).tissues.tolist()
    [[[2, 2, 2, 4, 4]]]
    """
    if not volume_ml > 0:
        raise InputError(f"Give the islands' volume as over 0 mL, not {volume_ml:g}.")
    part = _TargetPart.of(labels, target, at, 0)
    pieces = ndimage.label(part.members, FULL_CONNECTIVITY)[0]
    small = np.bincount(pieces.ravel()) * labels.geometry.voxel_volume / 1000 < volume_ml
    islands, nearest = part.near(small[pieces] & part.members, ~part.members, np.inf, progress)
    votes = np.zeros((len(small), len(Tissue)), np.intp)
    np.add.at(votes, (pieces[islands], nearest), 1)
    return part.edit(islands, votes.argmax(axis=1)[pieces[islands]])


@dataclass(frozen=True, eq=False)
class _TargetPart:
    """The labels around a target.

    `members` masks the target, `outside` the tissues that nest around it, and `free` what lies in
    the brain and in no lesion that is to stay as it is.
    """

    geometry: Geometry
    box: Box
    tissues: NDArray[np.uint8]
    members: Array
    outside: Array
    free: Array

    @classmethod
    def of(
        cls,
        labels: LabelMap,
        target: Tissue | Region,
        at: Voxel | None,
        margin_mm: float,
        brain: Array | None = None,
    ) -> "_TargetPart":
        geometry = labels.geometry
        if target not in (*Region, *Tissue) or not target:
            raise InputError(f"Choose a Region, or a Tissue other than background, not {target!r}.")
        if brain is not None and brain.shape != labels.tissues.shape:
            raise InputError("This brain mask lies on another grid than the labels. Resample it.")
        names = REGION_TISSUES[Region(target)] if isinstance(target, str) else (Tissue(target),)
        scope = _lesions(labels, at)
        found = scope.where(lookup_table(dict.fromkeys(names, 1))[labels.tissues[scope.box]] > 0)
        margins = steps_within(geometry, margin_mm) + 1
        box = padded_box(found.box, margins, geometry.shape) if found.mask.size else EMPTY_BOX
        tissues = np.ascontiguousarray(labels.tissues[box])
        free = (tissues == 0) | scope.within(box)
        if brain is not None:
            free &= brain[box] != 0
        outside = _DEPTH[tissues] < _DEPTH[list(names)].min()
        return cls(geometry, box, tissues, found.within(box), outside, free)

    def near(
        self, voxels: Array, source: Array, reach_mm: float, progress: Progress | None
    ) -> tuple[Array, Array]:
        """Mask the `voxels` within reach of `source`, and list the nearest tissue there of each."""
        reached, progress = np.zeros_like(voxels), progress or Progress()
        progress.check()
        if not (voxels.any() and source.any()):
            return reached, self.tissues[reached]
        nearest = ndimage.distance_transform_edt(
            ~source, self.geometry.spacing, return_distances=False, return_indices=True
        )
        # By the affine, so that a tilted stack is not measured as if it stood upright.
        for index, plane in enumerate(voxels):
            progress.check()
            rows, columns = np.nonzero(plane)
            steps = nearest[:, index, rows, columns] - [np.full_like(rows, index), rows, columns]
            apart_mm = np.linalg.norm(self.geometry.affine[:3, :3] @ steps, axis=0)
            reached[index, rows, columns] = apart_mm <= reach_mm + ROUNDING_MM
        return reached, self.tissues[*nearest[:, reached]]

    def edit(self, voxels: Array, tissues: Array | Tissue) -> Edit:
        """Make the edit that gives the masked voxels one tissue, or one each."""
        new = self.tissues.copy()
        new[voxels] = tissues
        return Edit(self.box, new)


def _lesions(labels: LabelMap, at: Voxel | None) -> Selection:
    if at is None:
        box = bounding_box(labels.tissues)
        return Selection.of(labels.tissues[box] != 0, box)
    if tuple(at) != (voxel := labels.geometry.nearest_voxel(at)) or not labels.tissues[voxel]:
        raise InputError("No lesion lies at this place. Point at one, or choose all lesions.")
    return lesion_at(labels, voxel)


def _checked_mm(length: float) -> float:
    if not 0 < length <= _FARTHEST_MM:
        raise InputError(f"Give a length over 0 and up to {_FARTHEST_MM} mm, not {length:g}.")
    return length
