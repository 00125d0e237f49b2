"""Where a tool may paint: within a range of intensity, and within the brain."""

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.editing.selection import Selection


def thresholded(selection: Selection, image: Array, low: float, high: float) -> Selection:
    """Keep the selected voxels whose intensity lies in a range.

    Parameters
    ----------
    selection
        The voxels, as from `brush` or `polygon`.
    image
        A sequence on the scan's grid.
    low, high
        The range, with both ends. Either may be infinite.

    Returns
    -------
    Selection
        The voxels within the range.

    Raises
    ------
    InputError
        If `low` is above `high`.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.segmentation.editing.paint_limits import thresholded
    >>> from gliomap.segmentation.editing.selection import Selection
    >>> image = np.arange(8).reshape(2, 2, 2)
    >>> int(thresholded(Selection.of(image >= 0), image, 5, np.inf).mask.sum())
    3
    """
    return selection.where(in_range(image[selection.box], low, high))


def in_range(values: Array, low: float, high: float) -> Array:
    """Mask the values from `low` to `high`."""
    if not low <= high:
        raise InputError(f"No intensity lies from {low:g} to {high:g}. Give the lower end first.")
    inside: Array = (values >= low) & (values <= high)
    return inside


def brain_of(scan: Scan, progress: Progress | None = None) -> NDArray[np.bool_]:
    """Mask the brain, in which the methods look for tumor.

    Parameters
    ----------
    scan
        The images, with or without the skull. A raw exam is prepared first.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    numpy.ndarray
        True in the brain, on the scan's grid.

    Raises
    ------
    InputError
        If the scan cannot be prepared.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation.editing.paint_limits import brain_of
    >>> case = synthetic_case(spacing=4.0)
    >>> bool(brain_of(case.scan)[case.reference.tissues > 0].all())
    True
    """
    from gliomap.segmentation.preparation.exam import prepare_scan
    from gliomap.segmentation.preparation.whole_brain import whole_brain

    return whole_brain(prepare_scan(scan, progress or Progress()))
