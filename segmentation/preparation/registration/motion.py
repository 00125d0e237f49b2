"""Rigid motions, as 4 x 4 transforms of RAS+ millimeters."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Motion = NDArray[np.float64]

_BRAIN_RADIUS_MM = 70  # from the center to the cortex of an adult


def nudged(motion: Motion, center_mm: ArrayLike, shift_mm: ArrayLike, degrees: ArrayLike) -> Motion:
    """Follow a motion by a rotation and then a shift, all in the scan's RAS+ millimeters.

    Parameters
    ----------
    motion
        A 4 x 4 rigid transform.
    center_mm
        The point to rotate about.
    shift_mm
        The shift toward right, anterior and superior.
    degrees
        A rotation vector: (0, 0, 5) turns by 5° from right toward anterior.

    Returns
    -------
    Motion
        The combined 4 x 4 transform.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.segmentation import nudged
    >>> motion = nudged(np.eye(4), (0, 0, 0), (1, 2, 3), (0, 0, 90))
    >>> (motion @ [10, 0, 0, 1]).round().tolist()
    [1.0, 12.0, 3.0, 1.0]
    """
    center = np.asarray(center_mm, float)
    nudge = np.eye(4)
    nudge[:3, :3] = _rotation(np.radians(np.array(degrees, float)))
    nudge[:3, 3] = center - nudge[:3, :3] @ center + np.asarray(shift_mm, float)
    return nudge @ motion


def _rotation(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply Rodrigues' formula. SciPy has it, but takes longer to import than registering does."""
    cross, turns = np.cross(np.eye(3), vector), np.linalg.norm(vector) / np.pi
    matrix: NDArray[np.float64] = (
        np.eye(3) + np.sinc(turns) * cross + np.sinc(turns / 2) ** 2 / 2 * cross @ cross
    )
    return matrix


def is_rigid(motion: Motion) -> bool:
    """Tell whether a motion only turns and shifts: no scaling, and above all no mirroring."""
    if motion.shape != (4, 4) or not np.isfinite(motion).all():
        return False
    turn = motion[:3, :3]
    keeps_lengths = np.allclose(turn @ turn.T, np.eye(3), atol=1e-4)
    return bool(keeps_lengths and np.linalg.det(turn) > 0 and np.allclose(motion[3], [0, 0, 0, 1]))


def largest_move(motion: Motion, center_mm: ArrayLike) -> float:
    """Estimate how many millimeters a motion moves the surface of a brain around `center_mm`."""
    probes = np.asarray(center_mm) + _BRAIN_RADIUS_MM * np.vstack([np.eye(3), -np.eye(3)])
    moves = probes @ (motion[:3, :3] - np.eye(3)).T + motion[:3, 3]
    return float(np.linalg.norm(moves, axis=1).max())
