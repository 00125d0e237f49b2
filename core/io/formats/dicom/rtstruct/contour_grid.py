"""Finding a grid for contours, which have none, and filling them on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import extended_to_cover
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.io.formats.dicom.rtstruct.contour_filling import (
    ON_CENTER,
    Mask,
    fill_polygons,
    interpolate_slices,
    skipped_slices,
)
from gliomap.core.io.formats.dicom.rtstruct.rtstruct_reading import Roi, StructureSet
from gliomap.core.io.formats.stored_volume import checked_geometry

_ON_SLICE = 0.25  # slices: how far a point may lie from the plane that it is taken to be on
_SAME_PLANE = 0.2  # millimeters; under any slice's thickness, and over the rounding of points
_EVEN = 0.05  # slices: how far planes may lie from even spacing
_PIXEL = 0.5  # millimeters, of a grid made for the contours; as fine as clinical images
_MAX_SKIP = 10.0  # millimeters; planes farther apart are of separate lesions
_MAX_UNEVEN = 1.5  # a slice's thickness over its neighbor's; one blank slice makes it 2
_LONE_THICKNESS = 1.0  # millimeters, where nothing tells it


@dataclass(frozen=True, eq=False)
class ContourGrid:
    """A grid whose third axis crosses the planes of some ROIs, and notes on it.

    `box` holds their contours. Where the planes are unevenly spaced, `slabs` (2, n) says from
    where to where each reaches along that axis; otherwise each is one slice.
    """

    geometry: Geometry
    box: Box
    notes: tuple[str, ...] = ()
    slabs: Array | None = None


def find_grid(file: StructureSet, rois: Sequence[Roi], sources: Sequence[Geometry]) -> ContourGrid:
    """Choose the grid that a file records, else a source with its planes, else make a fine one."""
    contours = [contour for roi in rois for contour in roi.contours]
    recorded = [file.grid] if file.grid else []
    if not contours:
        blank = next(iter((*recorded, *sources)), Geometry((1, 1, 1), np.eye(4)))
        return ContourGrid(blank, (slice(0, 0),) * 3)
    points = np.concatenate(contours)
    for grid in chain(recorded, *map(_each_axis_last, sources)):
        heights = _to_indices(points, grid)[:, 2]
        is_on_slices = np.abs(heights - np.rint(heights)).max() < _ON_SLICE
        if is_on_slices and (grid is file.grid or _has_same_slices(file, contours, grid)):
            return _covering(file, len(rois), grid, points)
    return _made_grid(file, rois, sources)


def fill_rois(
    file: StructureSet, rois: Sequence[Roi], grid: ContourGrid
) -> tuple[NDArray[np.uint8], list[str]]:
    """Return a layer of the grid's box for each ROI, with its number in it, and notes."""
    part, notes = grid.geometry.cropped(grid.box), []
    layers = np.zeros((*part.shape, len(rois)), np.uint8, order="F")
    for layer, roi in enumerate(rois):
        mask = layers[..., layer].view(bool)
        by_plane: dict[tuple[int, int], list[Array]] = {}
        for contour in roi.contours:
            indices = _to_indices(contour, part)
            by_plane.setdefault(_slices_of(indices[:, 2].mean(), grid), []).append(indices[:, :2])
        for (first, stop), polygons in by_plane.items():
            if first < stop:
                fill_polygons(polygons, mask[..., first], is_xor=roi.is_xor)
                mask[..., first + 1 : stop] = mask[..., first, None]
        if roi.contours and not mask.any():
            notes.append(f'"{roi.shown_name}" is too small to hold the center of a voxel.')
        if file.grid is None and grid.slabs is None:
            notes += _close_gaps(roi, mask, _slice_step(part), may_fill=file.stamp is None)
        layers[..., layer] *= roi.number
    return layers, notes


def _close_gaps(roi: Roi, mask: Mask, step: float, *, may_fill: bool) -> list[str]:
    """Interpolate an ROI that was drawn on every second slice or fewer; else only tell of gaps."""
    gaps = skipped_slices(mask, _MAX_SKIP / step + _EVEN)
    if not gaps:
        return []
    count = sum(above - below - 1 for below, above in gaps)
    lacks = f'"{roi.shown_name}" has no contour on {count} of the slices between its others'
    drawn = np.flatnonzero(mask.any(axis=(0, 1)))
    if not may_fill or len(gaps) < 2 or np.diff(drawn).min() == 1:
        return [f"{lacks}, which stay empty."]
    for below, above in gaps:
        interpolate_slices(mask, below, above)
    return [f"{lacks}, which were interpolated."]


def _slices_of(height: float, grid: ContourGrid) -> tuple[int, int]:
    """Return the first slice of the box that a contour at this height fills, and the stop."""
    if grid.slabs is None:
        return round(height), round(height) + 1
    slabs = grid.slabs - grid.box[2].start
    first, stop = np.ceil(_slab_at(slabs, height)).astype(int).tolist()
    return first, stop


def _slab_at(slabs: Array, height: float | Array) -> Array:
    return slabs[:, np.searchsorted(slabs[1, :-1], height)]


def _to_indices(points: Array, grid: Geometry) -> Array:
    inverse = np.linalg.inv(grid.affine)
    indices: Array = points @ inverse[:3, :3].T + inverse[:3, 3]
    return indices


def _each_axis_last(grid: Geometry) -> Iterator[Geometry]:
    for x, y, z in ((0, 1, 2), (0, 2, 1), (1, 2, 0)):
        yield Geometry((grid.shape[x], grid.shape[y], grid.shape[z]), grid.affine[:, [x, y, z, 3]])


def _normal(grid: Geometry) -> Array:
    normal = np.cross(*grid.affine[:3, :2].T)
    unit: Array = normal / np.linalg.norm(normal)
    return unit


def _slice_step(grid: Geometry) -> float:
    return abs(float(_normal(grid) @ grid.affine[:3, 2]))


def _has_same_slices(file: StructureSet, contours: Sequence[Array], grid: Geometry) -> bool:
    """Tell a series' own contours from those of thinner or thicker slices that meet its planes."""
    normal, step = _normal(grid), _slice_step(grid)
    if any(np.ptp(contour @ normal) > _ON_SLICE * step for contour in contours):
        return False
    least = np.diff(_planes(contours, normal)).min(initial=np.inf)
    if least < step * (1 - 2 * _ON_SLICE):
        return False
    # A multi-frame series is one image, and some programs list none.
    if least < step * (1 + 2 * _ON_SLICE) or file.image_count in (0, 1, grid.shape[2]):
        return True
    gaps = np.diff(_all_planes(file, normal))
    return not gaps.size or gaps.min() > _MAX_SKIP or abs(gaps.min() / step - 1) < _EVEN


def _planes(contours: Sequence[Array], normal: Array) -> Array:
    """Return the distinct heights of contours along their normal, in order."""
    heights = np.sort([(contour @ normal).mean() for contour in contours])
    distinct: Array = heights[np.diff(heights, prepend=-np.inf) > _SAME_PLANE]
    return distinct


def _all_planes(file: StructureSet, normal: Array) -> Array:
    """Return the planes of all ROIs. The outline of the body shows every slice of the series."""
    contours = (contour for roi in file.rois for contour in roi.samples)
    return _planes([one for one in contours if _is_across(one, normal)], normal)


def _is_across(contour: Array, normal: Array) -> bool:
    return bool(np.ptp(contour @ normal) < 2 * _SAME_PLANE)


def _covering(
    file: StructureSet,
    layers: int,
    grid: Geometry,
    points: Array,
    notes: tuple[str, ...] = (),
    slabs: Array | None = None,
) -> ContourGrid:
    """Extend a grid to hold the points, so that what lies outside the images is noticed."""
    indices = _to_indices(points, grid)
    if slabs is None:
        indices[:, 2] = np.rint(indices[:, 2])
    else:
        reach = _slab_at(slabs, indices[:, 2])
        indices[:, 2] = reach[0]
        indices[reach[1].argmax(), 2] = reach[1].max()
    low = np.ceil(indices.min(axis=0) - ON_CENTER).astype(int)
    high = np.maximum(np.floor(indices.max(axis=0) + ON_CENTER).astype(int), low)
    checked_geometry(file.path, (*(high - low + 1).tolist(), layers), grid.affine)
    part = grid.cropped(tuple(map(slice, low.tolist(), (high + 1).tolist())))
    # A grid of one voxel is no image's, and only gives the lattice.
    whole = extended_to_cover(grid, part) if grid.voxel_count > 1 else part
    checked_geometry(file.path, whole.shape, whole.affine)
    start = np.rint(part.index_map(whole)[:3, 3]).astype(int)
    box = tuple(map(slice, start.tolist(), (start + part.shape).tolist()))
    return ContourGrid(whole, box, notes, None if slabs is None else slabs - low[2] + start[2])


def _made_grid(file: StructureSet, rois: Sequence[Roi], sources: Sequence[Geometry]) -> ContourGrid:
    """Make a grid on the contours' own planes, each of which reaches halfway to the next."""
    contours = [contour for roi in rois for contour in roi.contours]
    normal = _common_normal(contours)
    if not all(_is_across(contour, normal) for contour in contours):
        raise InputError(
            f"The contours in {file.path} do not lie on parallel planes. Export the ROIs of one "
            "series, on its own slices."
        )
    planes = _all_planes(file, normal)
    origin, step, slabs = _slices_for(planes)
    notes = ["The contours do not lie on the slices of the case's images."] if sources else []
    if not (np.diff(planes) <= _MAX_SKIP).any():
        notes.append(f"Nothing tells the contours' thickness, which is taken as {step:.2g} mm.")
    across = np.eye(3)[int(abs(normal[0]) > np.sqrt(0.5))]
    across = across - normal * (across @ normal)
    axes = np.column_stack([across, np.cross(normal, across)]) / np.linalg.norm(across) * _PIXEL
    affine = np.eye(4)
    # Half a pixel off, so that no center lies on a contour of round numbers.
    affine[:3] = np.column_stack([axes, normal * step, normal * origin + axes.sum(axis=1) / 2])
    lattice = Geometry((1, 1, 1), affine)
    return _covering(file, len(rois), lattice, np.concatenate(contours), tuple(notes), slabs)


def _slices_for(planes: Array) -> tuple[float, float, Array | None]:
    """Return the first height and the step of slices for planes, and their slabs if uneven."""
    gaps = np.diff(planes)
    if not gaps.size:
        return float(planes[0]), _LONE_THICKNESS, None
    # A gap that is much wider than both beside it is of slices without contours.
    beside = np.maximum(np.append(gaps[1:], 0), np.insert(gaps[:-1], 0, 0))
    is_slice = (gaps <= _MAX_SKIP) & (gaps <= _MAX_UNEVEN * np.maximum(beside, gaps.min()))
    least = float(gaps[is_slice].min()) if is_slice.any() else _LONE_THICKNESS
    counts = np.rint(gaps / (np.median(gaps[is_slice]) if is_slice.any() else least))
    # From the whole stack, so that the rounding of one gap does not add up.
    step = float(np.ptp(planes) / counts.sum())
    drift = np.abs((planes[1:] - planes[0]) / step - np.cumsum(counts)).max()
    if drift <= _EVEN and (counts[is_slice] == 1).all():
        return float(planes[0]), step, None
    # Toward a gap, a plane reaches as far as it does to its other side.
    halves = np.pad(np.where(is_slice, gaps / 2, np.nan), 1, constant_values=np.nan)
    reach = np.array([halves[:-1], halves[1:]])
    reach = np.nan_to_num(np.where(np.isnan(reach), reach[::-1], reach), nan=least / 2)
    slabs = planes + reach * [[-1], [1]]
    step = min(_PIXEL, least)
    origin = float(slabs[0, 0]) + step / 2
    return origin, step, (slabs - origin) / step


def _common_normal(contours: Sequence[Array]) -> Array:
    """Fit one direction across all contours; the axial one if they are mere points."""
    centered = np.concatenate([contour - contour.mean(axis=0) for contour in contours])
    if not centered[:, 2].round(6).any():
        return np.array([0.0, 0.0, 1.0])
    normal: Array = np.linalg.eigh(centered.T @ centered)[1][:, 0]
    return normal if normal[np.abs(normal).argmax()] > 0 else -normal
