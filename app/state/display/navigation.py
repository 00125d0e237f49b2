"""Taking the cursor to lesions and measurements."""

from gliomap.app.state.case.layer import measurements_of
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Geometry, Voxel
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.measurements import Lesion
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.segmentation.follow_up.findings_over_time import FollowedLesion


def go_to_line(state: ViewerState, line: Line) -> None:
    """Move the cursor to a line's middle."""
    if state.current.opened:
        state.camera.go_to(_middle(line, state.current.opened.geometry))


def go_to_lesion(state: ViewerState, number: int, rank: int = 0) -> None:
    """Move the cursor to a lesion: to its listed diameters of this rank, if it has any."""
    measured = measurements_of(state.segmentations.shown)
    if state.current.opened and measured and number < len(measured.lesions):
        state.camera.go_to(
            _target_voxel(measured.lesions[number], state.current.opened.geometry, rank)
        )


def go_to_followed_lesion(state: ViewerState, lesion: FollowedLesion) -> None:
    """Move the cursor to a lesion of the open exam, or to where it was, in its own sequence."""
    if state.current.opened is None:
        return
    grid, across = state.current.opened.geometry, lesion.diameters or lesion.outer_diameters
    point = across.long.middle if across else lesion.center_mm
    with state.transaction():
        state.camera.go_to(grid.nearest_voxel(grid.to_indices(point)))
        is_enhancing = lesion.kind is LesionKind.ENHANCING
        state.contrast.select_channel(Modality.T1C if is_enhancing else Modality.FLAIR)


def go_to_next_lesion(state: ViewerState, *, specks: bool = False) -> None:
    """Move the cursor to the largest lesion or, if it is at one already, to the next.

    It visits the specks instead if asked to, or if there is nothing else.
    """
    camera = state.camera
    measured = measurements_of(state.segmentations.shown)
    if state.current.opened and measured and measured.lesions:
        lesions = [*(measured.specks if specks else measured.listed_lesions.values())]
        grid = state.current.opened.geometry
        targets = [_target_voxel(lesion, grid) for lesion in lesions or measured.lesions]
        after = targets.index(camera.cursor) + 1 if camera.cursor in targets else 0
        camera.go_to(targets[after % len(targets)])


def _target_voxel(lesion: Lesion, grid: Geometry, rank: int = 0) -> Voxel:
    listed = lesion.listed_diameters[rank:]
    return _middle(listed[0].long, grid) if listed else lesion.center


def _middle(line: Line, grid: Geometry) -> Voxel:
    return grid.nearest_voxel(grid.to_indices(line.middle))
