"""Resampling voxels from one grid to another, and checking that two grids overlap."""

import numpy as np

from gliomap.core.errors import InputError, Misplaced
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import GRID_TOLERANCE, Array, Box, Geometry

# ITK resamples this many voxels at a time, which bounds the memory of its copies.
_SLAB_VOXELS = 2**20
# The fraction of the smaller field of view that must lie in the larger. More is asked where an
# affine holds no position.
_MIN_OVERLAP = 0.5
_MIN_OVERLAP_WITHOUT_POSITION = 0.75


def share_lattice(first: Geometry, second: Geometry) -> bool:
    """Return whether the grids differ only by axis order, flips and cropping."""
    index_map = first.index_map(second)
    whole = np.rint(index_map)
    steps = np.abs(whole[:3, :3])
    permutes = (steps.sum(axis=0) == 1).all() and (steps.sum(axis=1) == 1).all()
    return bool(permutes and np.abs((index_map - whole) @ first.corners).max() < GRID_TOLERANCE)


def align(
    voxels: Array, source: Geometry, target: Geometry, *, fill: float = 0, smooth: bool = False
) -> Array:
    """Put the voxels on the target grid, with `fill` where the source does not reach.

    Grids that share a lattice lose nothing, and give a view where they can. Others are resampled:
    linearly if `smooth`, else from the nearest voxel. The source reaches to its voxels' outer
    faces, and `fill` is never blended in.
    """
    if not voxels.size:
        return np.full(target.shape, fill, voxels.dtype, order="F")
    if share_lattice(source, target):
        return _rearrange(voxels, source, target, fill)
    return _resample(voxels, target.index_map(source), target.shape, fill, smooth)


def _resample(
    voxels: Array, index_map: Array, shape: tuple[int, int, int], fill: float, smooth: bool
) -> Array:
    """Resample in ITK between bare index grids, so that sheared axes are no obstacle."""
    import SimpleITK as sitk

    stored = np.uint8 if voxels.dtype == np.bool_ else voxels.dtype.newbyteorder("=")
    image = sitk.GetImageFromArray(np.ascontiguousarray(voxels.T, stored))
    resampler = sitk.ResampleImageFilter()
    resampler.SetTransform(sitk.AffineTransform(index_map[:3, :3].ravel(), index_map[:3, 3]))
    resampler.SetInterpolator(sitk.sitkLinear if smooth else sitk.sitkNearestNeighbor)
    resampler.SetDefaultPixelValue(float(fill))
    rounds = smooth and voxels.dtype.kind != "f"  # ITK would truncate
    if rounds:
        resampler.SetOutputPixelType(sitk.sitkFloat64)
    resampled = np.empty(shape, voxels.dtype, order="F")
    thickness = max(_SLAB_VOXELS // (shape[0] * shape[1]), 1)
    for start in range(0, shape[2], thickness):
        slab = resampled[..., start : start + thickness]
        resampler.SetOutputOrigin((0, 0, start))
        resampler.SetSize(slab.shape)
        values = sitk.GetArrayFromImage(resampler.Execute(image)).T
        slab[...] = np.rint(values) if rounds else values
    return resampled


def _rearrange(voxels: Array, source: Geometry, target: Geometry, fill: float) -> Array:
    """Transpose, flip, crop and pad the voxels onto a grid of the same lattice."""
    in_target_indices = Geometry(source.shape, np.rint(source.index_map(target)))
    reorientation = Reorientation.to_ras(in_target_indices)
    reoriented = reorientation.apply(voxels)
    start = reorientation.geometry(in_target_indices).affine[:3, 3].astype(int)
    low = np.clip(start, 0, target.shape)
    high = np.clip(start + reoriented.shape, 0, target.shape)
    shared = reoriented[tuple(map(slice, low - start, high - start))]
    if shared.shape == target.shape:
        return shared
    placed = np.full(target.shape, fill, voxels.dtype, order="F")
    placed[tuple(map(slice, low, high))] = shared
    return placed


def extended_to_cover(grid: Geometry, other: Geometry) -> Geometry:
    """Add voxels at the sides of `grid` until it holds all of `other`."""
    index_map = other.index_map(grid)
    centers = (index_map @ other.corners)[:3]
    # A voxel coarser than the grid's reaches beyond the grid voxel that holds its center.
    reach = np.abs(index_map[:3, :3]).sum(axis=1) / 2 - GRID_TOLERANCE
    low = np.minimum(np.ceil(centers.min(axis=1) - reach), 0).astype(int)
    high = np.maximum(np.floor(centers.max(axis=1) + reach) + 1, grid.shape).astype(int)
    return grid.cropped(tuple(map(slice, low.tolist(), high.tolist())))


def covering_box(source: Geometry, grid: Geometry) -> Box:
    """Find the box of `grid` that the source's voxels can touch."""
    padded = source.cropped(tuple(slice(-1, length + 1) for length in source.shape))
    corners = (padded.index_map(grid) @ padded.corners)[:3]
    low = np.clip(np.floor(corners.min(axis=1)), 0, grid.shape).astype(int)
    high = np.clip(np.ceil(corners.max(axis=1)) + 1, 0, grid.shape).astype(int)
    return tuple(map(slice, low.tolist(), high.tolist()))


def fraction_inside(indices: Array, source: Geometry, target: Geometry) -> float:
    """Return the fraction of the source's voxels at `indices` (3, n) that lie in the target."""
    index_map = source.index_map(target)
    there = np.rint(index_map[:3, :3] @ indices + index_map[:3, 3:]).T
    return float(((there >= 0) & (there < target.shape)).all(axis=1).mean())


def _field_of_view_overlap(first: Geometry, second: Geometry) -> float:
    """Estimate the fraction of the smaller field of view that lies in the larger."""
    small, large = sorted((first, second), key=lambda grid: grid.voxel_count * grid.voxel_volume)
    probes = np.meshgrid(*(np.linspace(0, length - 1, 12) for length in small.shape))
    return fraction_inside(np.reshape(probes, (3, -1)), small, large)


def lacks_position(geometry: Geometry) -> bool:
    """Return whether the affine is a mere scaling, as programs write for a bare array."""
    return bool(np.allclose(geometry.affine, np.diag(geometry.affine.diagonal())))


def lie_together(first: Geometry, second: Geometry) -> bool:
    """Return whether the affines plausibly put two volumes of one exam in the same place."""
    overlap = _field_of_view_overlap(first, second)
    if not (lacks_position(first) or lacks_position(second)):
        return overlap >= _MIN_OVERLAP
    same_voxels = np.allclose(np.sort(first.spacing), np.sort(second.spacing), rtol=0.01)
    return (same_voxels or first.shape != second.shape) and overlap >= _MIN_OVERLAP_WITHOUT_POSITION


def misplaced_error(name: str, cause: str) -> Misplaced:
    """Build the error for labels that have an image's shape but not its position."""
    return Misplaced(
        f"{name} has the shape of the target volume but not its position: {cause}. "
        "Save it again with the right affine or, if both are stored voxel for voxel alike, "
        "take that volume's grid."
    )


def check_same_place(name: str, source: Geometry, grid: Geometry) -> None:
    """Refuse labels whose header puts them elsewhere than the grid they are meant for."""
    if lie_together(source, grid):
        return
    unpositioned = lacks_position(source) or lacks_position(grid)
    cause = "one of the two has an identity affine" if unpositioned else "their affines differ"
    if source.shape == grid.shape:
        raise misplaced_error(name, cause)
    raise InputError(
        f"{name} lies outside the target volume: {cause}, and it has {source.shape} "
        f"voxels against {grid.shape}. Check that both belong to the same exam."
    )
