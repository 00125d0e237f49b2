"""Keeping diameters on their lesion while they are drawn or dragged."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from gliomap.core.geometry.volume import Array, Point
from gliomap.core.label_map import LabelMap, in_region
from gliomap.core.metrics.chords import END_SHARE
from gliomap.core.metrics.diameters import Diameters, Line
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region

# A diameter cannot be dragged shorter, since it would lose its direction.
_SHORTEST_MM = 0.5
# Lines are looked up in the labels at points this far apart, in mm.
_STEP_MM = 0.2
# As the automatic ones do, a line may cross a pinhole or an island of necrosis this wide, in mm.
_PINHOLE_MM, _ISLAND_MM = 2.5, 12.0
# The short diameter is tried at this many places, and this far to each side, in mm.
_PLACES, _REACH_MM = 31, 100.0
# A drawn line measures enhancement if that spans this share of the tumor along it.
_ENHANCING_SHARE = 0.6


def leaves_lesion(line: Line, labels: LabelMap, kind: LesionKind) -> bool:
    """Tell whether a line leaves the tissue that it measures.

    Each end may overshoot by a voxel, since no hand places it more exactly.
    """
    points = _points_on(line.start, line.end)
    ends = np.array([labels.geometry.to_indices(end) for end in (line.start, line.end)])
    slack = int(len(points) / max(float(np.linalg.norm(ends[1] - ends[0])), 2.1))
    return not _on_lesion(points, labels, kind)[slack : len(points) - slack].all()


def kind_along(line: Line, labels: LabelMap) -> LesionKind:
    """Tell whether a line is drawn across enhancement, or across the whole tumor."""
    tissues = _tissues_at(_points_on(line.start, line.end), labels)
    enhancing, whole = (
        np.flatnonzero(in_region(tissues, region)) for region in (Region.ENHANCING, Region.WHOLE)
    )
    spans = enhancing.size and np.ptp(enhancing) >= _ENHANCING_SHARE * np.ptp(whole)
    is_told = Region.WHOLE in labels.regions
    return LesionKind.ENHANCING if spans or not is_told else LesionKind.NON_ENHANCING


def fit_across(long: Line, normal: Array, labels: LabelMap, kind: LesionKind) -> Line | None:
    """Find the longest line on the lesion that meets another at a right angle, if there is any.

    Both lie in the slice with this `normal`.
    """
    if long.length_mm < _SHORTEST_MM:
        return None
    across = _unit(np.cross(normal, np.subtract(long.end, long.start)))
    count = round(_REACH_MM / _STEP_MM)
    offsets = np.arange(-count, count + 1)[:, None] * _STEP_MM * across
    points = np.linspace(long.start, long.end, _PLACES)[:, None] + offsets
    inside = _on_lesion(points, labels, kind)
    inside[:, [0, -1]] = False
    before, after = inside[:, count::-1].argmin(axis=1) - 1, inside[:, count:].argmin(axis=1) - 1
    lengths = (before + after) * _STEP_MM
    off_middle = np.abs(np.linspace(-0.5, 0.5, _PLACES))
    fits = lengths >= _SHORTEST_MM
    if not fits.any():
        return None
    is_central = fits & (off_middle <= 0.5 - END_SHARE)
    best = np.lexsort((-off_middle, lengths, is_central))[-1]
    return _line(points[best, count - before[best]], points[best, count + after[best]])


def move_handle(
    diameters: Diameters, handle: int, to_mm: Point, labels: LabelMap
) -> Diameters | None:
    """Move the long line's start or end (0, 1) or the short one's (2, 3).

    The short line is fitted anew to a moved long one. Dragged itself, it slides along the long one
    and its other end stays on the lesion. Returns None if that cannot be.
    """
    ends, tips = (np.array([line.start, line.end], float) for line in diameters.lines)
    along, across = _unit(ends[1] - ends[0]), _unit(tips[1] - tips[0])
    if handle < 2:
        ends[handle] = to_mm
        long = _line(*ends)
        short = fit_across(long, np.cross(along, across), labels, diameters.kind)
        return replace(diameters, long=long, short=short) if short else None

    foot = ends[0] + along * np.clip((to_mm - ends[0]) @ along, 0, diameters.long.length_mm)
    tips[handle - 2] = to_mm
    tips = foot + np.outer((tips - ends[0]) @ across, across)
    points = _points_on(tips[handle - 2], tips[3 - handle])
    inside = np.flatnonzero(_on_lesion(points, labels, diameters.kind))
    if not inside.size:
        return None
    tips[3 - handle] = points[inside[-1]]
    short = _line(*tips)
    return replace(diameters, short=short) if short.length_mm >= _SHORTEST_MM else None


def _on_lesion(points: Array, labels: LabelMap, kind: LesionKind) -> Array:
    """Mark the points (..., n, 3) of lines that lie in the measured tissue, or in a gap in it."""
    tissues = _tissues_at(points, labels)
    if kind is LesionKind.NON_ENHANCING:
        return _bridged(in_region(tissues, Region.WHOLE), _PINHOLE_MM)
    own = in_region(tissues, Region.ENHANCING)
    islands = _bridged(own, _ISLAND_MM) & in_region(tissues, Region.CORE)
    return _bridged(own | islands, _PINHOLE_MM)


def _bridged(inside: Array, gap_mm: float) -> Array:
    size = 2 * round(gap_mm / _STEP_MM / 2) + 1
    padded = np.pad(inside, [(0, 0)] * (inside.ndim - 1) + [(size, size)])
    closed: Array = ndimage.minimum_filter1d(ndimage.maximum_filter1d(padded, size), size)
    return closed[..., size:-size]


def _tissues_at(points: Array, labels: LabelMap) -> Array:
    to_indices = np.linalg.inv(labels.geometry.affine)
    indices = np.moveaxis(points @ to_indices[:3, :3].T + to_indices[:3, 3], -1, 0)
    tissues: Array = ndimage.map_coordinates(labels.tissues, indices, order=0, mode="grid-constant")
    return tissues


def _points_on(start: Point | Array, end: Point | Array) -> Array:
    return np.linspace(start, end, round(np.linalg.norm(np.subtract(end, start)) / _STEP_MM) + 1)


def _line(start: Array, end: Array) -> Line:
    return Line(tuple(start.tolist()), tuple(end.tolist()))


def _unit(vector: Array) -> Array:
    unit: Array = vector / (np.linalg.norm(vector) or 1)
    return unit
