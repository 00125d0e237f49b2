"""Growing, shrinking, smoothing and removing islands, as the viewer's settings have them."""

from collections.abc import Callable

from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.tools_model import Reshaping
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.core.tissues import Tissue
from gliomap.segmentation.editing.paint_limits import brain_of
from gliomap.segmentation.editing.selection import Edit


def reshaping_job(state: ViewerState, how: Reshaping) -> Callable[[LabelMap, Progress], Edit]:
    """Make the job for the present settings, which later changes to them leave alone."""
    tools, is_brain = state.tools, state.overlay.mode is Overlay.BRAIN
    target = Tissue(1) if is_brain else tools.target
    at = state.camera.cursor if tools.one_lesion and not is_brain else None
    mm, ml = tools.reshape_mm, tools.island_ml
    case = state.timeline.open_exam.working_case()

    def brain(progress: Progress) -> Array | None:
        try:
            scan = None if is_brain else case(progress).scan
            return brain_of(scan, progress) if scan and scan.images else None
        except InputError:
            return None  # labels can be corrected on images that no method takes

    def job(labels: LabelMap, progress: Progress) -> Edit:
        from gliomap.segmentation.editing.morphology import grow, remove_islands, shrink, smooth

        progress.stage("Reshaping", 0.0)
        match how:
            case Reshaping.GROW:
                return grow(labels, target, mm, at=at, brain=brain(progress), progress=progress)
            case Reshaping.SHRINK:
                return shrink(labels, target, mm, at=at, progress=progress)
            case Reshaping.SMOOTH:
                return smooth(labels, target, mm, at=at, brain=brain(progress), progress=progress)
            case Reshaping.REMOVE_ISLANDS:
                return remove_islands(labels, target, ml, at=at, progress=progress)

    return job
