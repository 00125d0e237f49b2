"""Placing, moving and reshaping the regions in which series are measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gliomap.app.rendering.planes import Indices
from gliomap.app.state.case.drawn_region import MAX_REGIONS, DrawnRegion, outline_of
from gliomap.app.state.case.line_geometry import lies_in_slice
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.volume import Array, Geometry

# Changes a region, given the pointer's place in voxel indices.
RegionDrag = Callable[[Indices], None]


def put_region(state: ViewerState, number: int, region: DrawnRegion) -> None:
    """Replace the region of a number from 0, or add one after the last."""
    regions = state.annotations.drawn_regions
    if number >= MAX_REGIONS:
        state.message.emit(f"An exam holds {MAX_REGIONS} regions at most. Remove one first.")
        return
    state.annotations.drawn_regions = (*regions[:number], region, *regions[number + 1 :])


def remove_region(state: ViewerState, number: int) -> None:
    """Remove the region of a number from 0."""
    regions = state.annotations.drawn_regions
    state.annotations.drawn_regions = (*regions[:number], *regions[number + 1 :])
    state.edited.emit()


def grab_region(
    state: ViewerState, grid: Geometry, axis: int, at: Indices, touches: Callable[[Indices], bool]
) -> RegionDrag | None:
    """Grab a region in a slice: a circle's rim resizes it, and its inside moves any region."""
    voxel, start = grid.nearest_voxel(at), np.array(grid.to_world(at))
    for number, region in reversed(list(enumerate(state.annotations.drawn_regions))):
        outline = outline_of(region, grid, grid).tolist()
        if region.axis != axis or not lies_in_slice(outline[:1], axis, voxel[axis]):
            continue
        is_inside = bool(np.equal(region.voxels(grid).T, voxel).all(axis=1).any())
        # The whole of a small circle is near its rim.
        is_middle = region.is_circle and touches(grid.to_indices(region.points[0]))
        if region.is_circle and not is_middle and any(map(touches, outline)):
            return partial(resize_circle, state, grid, number, region)
        if is_inside or is_middle:
            return partial(_move, state, grid, number, region, start)
    return None


def resize_circle(
    state: ViewerState, grid: Geometry, number: int, circle: DrawnRegion, to: Indices
) -> None:
    """Put a circle with its rim at a point in voxel indices."""
    put_region(state, number, replace(circle, points=(circle.points[0], grid.to_world(to))))


def _move(
    state: ViewerState, grid: Geometry, number: int, region: DrawnRegion, start: Array, to: Indices
) -> None:
    put_region(state, number, region.moved(grid.to_world(to) - start))
