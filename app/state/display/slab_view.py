"""The slab that a pane projects."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce

from gliomap.app.rendering.slabs import Projection, project, slab_around
from gliomap.app.state.case.channels import Channel
from gliomap.app.state.display.exam_slice import ExamSlice
from gliomap.app.state.display.panes import Pane
from gliomap.app.state.models.modes import VIEWING_TOOLS, Overlay, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.volume import Array

# The others mark voxels of one slice, which must be the one that is seen.
_TOOLS_ON_A_SLAB = (*VIEWING_TOOLS, Tool.RULER)


@dataclass(frozen=True)
class Slab:
    """A projection, and the array indices of its slices."""

    projection: Projection
    slices: range


def slab_of(state: ViewerState, pane: Pane) -> Slab | None:
    """Return a pane's slab, or None if it shows one slice."""
    choices = state.series.choices
    projection = choices.projections.get(pane.slot(state))
    if not projection or _why_paused(state):
        return None
    return Slab(
        projection, slab_around(pane.slicer(state), pane.slice_voxel(state), choices.slab_mm)
    )


def describe_slab(state: ViewerState, pane: Pane) -> str:
    """Say what a pane projects, or why it does not for now; empty if it was not asked to."""
    if slab := slab_of(state, pane):
        return f"{slab.projection} {len(slab.slices) * pane.slicer(state).thickness:.3g} mm"
    projection = state.series.choices.projections.get(pane.slot(state))
    return f"{projection} off {_why_paused(state)}" if projection else ""


def _why_paused(state: ViewerState) -> str:
    if state.tools.active not in _TOOLS_ON_A_SLAB:
        return "while drawing"
    return "while aligning" if state.overlay.mode is Overlay.ALIGNMENT else ""


class SlabProjector:
    """Projects one pane's slabs.

    A subtraction, or another date, is worked out slice by slice. Those slices are kept, so that
    scrolling costs only the new ones.
    """

    def __init__(self) -> None:
        self._source: Hashable = None
        self._slices: dict[int, Array] = {}

    def project(self, cut: ExamSlice, channel: Channel, slab: Slab) -> Array:
        """Project a channel's slab around a slice."""
        if cut.is_own and channel.to_project:
            voxels = channel.to_project[slab.projection]
            return project(voxels, cut.slicer, slab.slices, slab.projection)

        def slice_at(index: int) -> ExamSlice:
            i, j, k = (index if axis == cut.slicer.axis else 0 for axis in range(3))
            return replace(cut, voxel=(i, j, k))

        source = channel, slice_at(0).key
        kept, self._source = self._slices if source == self._source else {}, source
        self._slices = {
            index: kept[index] if index in kept else slice_at(index).image(channel)
            for index in slab.slices
        }
        projected: Array = reduce(slab.projection.choose, self._slices.values())
        return projected
