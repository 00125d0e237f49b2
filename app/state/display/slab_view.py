"""The slab that a pane projects."""

from collections.abc import Hashable, Iterator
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
_BLOCK = 8  # slices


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

    It keeps the slices and the blocks of slices that make up the last one, so that scrolling costs
    only what is new, however thick the slab.
    """

    def __init__(self) -> None:
        self._source: Hashable = None
        self._parts: dict[range, Array] = {}

    def project(self, cut: ExamSlice, channel: Channel, slab: Slab) -> Array:
        """Project a channel's slab around a slice."""
        projection, slices = slab.projection, slab.slices
        # A subtraction, or another date, is worked out slice by slice.
        stored = channel.to_project.get(projection) if cut.is_own else None

        def slice_at(index: int) -> ExamSlice:
            i, j, k = (index if axis == cut.slicer.axis else 0 for axis in range(3))
            return replace(cut, voxel=(i, j, k))

        def part(run: range) -> Array:
            if run not in parts:
                if stored is not None:
                    parts[run] = project(stored, cut.slicer, run, projection)
                elif len(run) == 1:
                    parts[run] = slice_at(run.start).image(channel)
                else:
                    parts[run] = reduce(projection.choose, (part(range(n, n + 1)) for n in run))
            return parts[run]

        source = channel, projection, slice_at(0).key
        kept = self._parts.items() if source == self._source else ()
        parts = {run: one for run, one in kept if run[0] in slices and run[-1] in slices}
        self._source, self._parts = source, parts
        projected: Array = reduce(projection.choose, map(part, _runs(slices)))
        return projected


def _runs(slices: range) -> Iterator[range]:
    """Split a slab into the whole blocks that it holds, and single slices at its ends."""
    start = slices.start
    while start < slices.stop:
        length = _BLOCK if start % _BLOCK == 0 and start + _BLOCK <= slices.stop else 1
        yield range(start, start + length)
        start += length
