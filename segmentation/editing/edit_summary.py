"""How much an edit changes, and where."""

from dataclasses import dataclass

import numpy as np

from gliomap.core.label_map import LabelMap
from gliomap.segmentation.editing.selection import Edit


@dataclass(frozen=True)
class EditSummary:
    """What an edit changes.

    Attributes
    ----------
    added_ml, removed_ml, relabeled_ml
        The volume that gets a label, that loses it, and that goes from one tissue to another.
    slices
        For each array axis, the indices of the slices that change.
    """

    added_ml: float
    removed_ml: float
    relabeled_ml: float
    slices: tuple[tuple[int, ...], ...]


def summarize_edit(labels: LabelMap, edit: Edit) -> EditSummary:
    """Measure how many milliliters an edit would change, and on which slices.

    Parameters
    ----------
    labels
        The labels before the edit.
    edit
        The edit, from any tool.

    Returns
    -------
    EditSummary
        The volumes and the slices.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Tissue
    >>> from gliomap.segmentation.editing.edit_summary import summarize_edit
    >>> from gliomap.segmentation.editing.selection import Selection, paint
    >>> grid = Geometry((3, 3, 3), np.diag([5.0, 5.0, 5.0, 1.0]))
    >>> labels = LabelMap(np.zeros(grid.shape, np.uint8), grid)
    >>> found = summarize_edit(labels, paint(labels.tissues, Selection.at((0, 1, 2)), Tissue.EDEMA))
    >>> round(found.added_ml, 3), found.slices[2]
    (0.125, (2,))
    """
    old, voxel_ml = labels.tissues[edit.box], labels.geometry.voxel_volume / 1000
    changed = old != edit.tissues
    added, removed = (int(np.count_nonzero(changed & (side == 0))) for side in (old, edit.tissues))
    relabeled = int(np.count_nonzero(changed)) - added - removed
    slices = tuple(
        tuple((side.start + np.flatnonzero(changed.any(axis=others))).tolist())
        for side, others in zip(edit.box, ((1, 2), (0, 2), (0, 1)), strict=True)
    )
    return EditSummary(added * voxel_ml, removed * voxel_ml, relabeled * voxel_ml, slices)
