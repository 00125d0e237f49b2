import numpy as np
import pytest

from gliomap.app.rendering.landmarks import tumor_center
from gliomap.app.state.case.layer import Analysis, Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.readout import describe_cursor
from gliomap.app.state.display.table_rows import result_table
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core import (
    Case,
    Geometry,
    LabelMap,
    Modality,
    Region,
    Scan,
    Tissue,
    measure,
    score,
)


def make_case(length=20, reference_regions=frozenset(Region)):
    """Voxels of 0.01 mL, and two lesions at opposite ends: 64 voxels and 27."""
    geometry = Geometry((length,) * 3, np.diag([-1.0, 2, 5, 1]))
    tissues = np.zeros(geometry.shape, np.uint8)
    tissues[1:5, 1:5, 1:5] = tissues[-4:-1, -4:-1, -4:-1] = Tissue.EDEMA
    scan = Scan({Modality.T2: 50.0 * tissues}, geometry)
    return Case("case", scan, LabelMap(tissues, geometry, reference_regions))


def showing(case, regions=frozenset(Region)):
    state = ViewerState()
    state.open(OpenCase.from_case(case))
    labels = LabelMap(case.reference.tissues, case.scan.geometry, regions)
    state.segmentations.add(Layer.of("found", LayerKind.RUN, labels))
    return state


def test_the_tumors_center_is_in_the_larger_lesion_not_between_the_two():
    assert all(1 <= index < 5 for index in tumor_center(make_case().reference))


def test_no_listener_sees_one_cases_cursor_or_result_on_another():
    state, seen = showing(make_case()), []
    state.camera.cursor = (19, 19, 19)
    state.changed.connect(lambda: seen.append((state.camera.cursor, state.segmentations.shown)))
    state.open(OpenCase.from_case(make_case(9)))
    assert set(seen) == {((4, 4, 4), None)}


def test_a_listener_may_change_the_state_and_each_change_is_told_once():
    state, told = showing(make_case()), []
    state.segmentations.shown_changed.connect(state.camera.reset)
    state.segmentations.shown_changed.connect(lambda: told.append(state.segmentations.shown))
    state.segmentations.remove(state.segmentations.shown)
    assert told == [state.current.opened.reference]


def test_a_window_cannot_be_dragged_inside_out():
    state = showing(make_case())
    state.contrast.shift_window("T2", wider=-5, higher=0)
    assert state.contrast.window_of("T2").width > 0


@pytest.mark.parametrize(
    ("regions", "name"), [(frozenset(Region), "Edema"), (frozenset({Region.WHOLE}), "Whole tumor")]
)
def test_the_readout_names_only_what_the_labels_can_tell(regions, name):
    state = showing(make_case(), regions)
    state.camera.cursor = (1, 2, 3)
    position = ["RAS -1.0, 4.0, 15.0 mm", "Voxel 1, 2, 3"]
    assert describe_cursor(state) == [*position, "T2 100", name, "Reference: Edema"]


def test_the_table_says_which_side_cannot_tell():
    case = make_case(reference_regions=frozenset({Region.WHOLE, Region.CORE}))
    state = showing(case, frozenset({Region.WHOLE, Region.ENHANCING}))
    assert result_table(state)[1] == ["Whole", "…", "…", "…", "…"]
    for layer in state.segmentations.layers:
        layer.analysis = Analysis(0, measure(layer.labels), score(layer.labels, case.reference))
    assert result_table(state)[1:] == [
        ["Whole", "0.91", "0.91", "1.000", "0.0"],
        ["Core", "n/a", "0.00", "n/a", "n/a"],
        ["Enhancing", "0.00", "n/a", "n/a", "n/a"],
    ]
