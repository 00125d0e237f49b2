import numpy as np
import pytest

from gliomap.app.state.model import ViewerState
from gliomap.app.state.open_case import Finding, OpenCase
from gliomap.app.state.readout import describe_cursor
from gliomap.app.state.score_table import score_table
from gliomap.core import Case, Geometry, LabelMap, Modality, Region, Scan, Tissue, score
from gliomap.segmentation.result import Segmentation


def make_case(length=20, reference_regions=frozenset(Region)):
    """Voxels of 0.01 mL, and two lesions at opposite ends: 64 voxels and 27."""
    geometry = Geometry((length,) * 3, np.diag([-1.0, 2, 5, 1]))
    tissues = np.zeros(geometry.shape, np.uint8)
    tissues[1:5, 1:5, 1:5] = tissues[-4:-1, -4:-1, -4:-1] = Tissue.EDEMA
    scan = Scan({Modality.T2: 50.0 * tissues}, geometry)
    return Case("case", scan, LabelMap(tissues, geometry, reference_regions))


def find(case, regions=frozenset(Region)):
    labels = LabelMap(case.reference.tissues, case.scan.geometry, regions)
    return Finding.from_segmentation(case, Segmentation(labels, labels.tissues * 40))


def showing(case, finding=None):
    state = ViewerState()
    state.open(OpenCase.from_case(case))
    state.show_finding(finding or find(case))
    return state


def test_the_cursor_goes_into_the_larger_lesion_not_between_the_two():
    assert all(1 <= index < 5 for index in showing(make_case()).cursor)


def test_a_result_or_scores_for_another_case_are_dropped():
    case, other = make_case(), make_case()
    assert showing(case, find(other)).finding is None
    state = showing(case)
    state.show_scores(find(other), score(other.reference, other.reference))
    assert state.scores is None


def test_no_listener_sees_one_cases_cursor_or_result_on_another():
    state, seen = showing(make_case()), []
    state.cursor = (19, 19, 19)
    state.events.all.connect(lambda: seen.append((state.cursor, state.finding)))
    state.open(OpenCase.from_case(make_case(9)))
    assert set(seen) == {((4, 4, 4), None)}


def test_a_window_cannot_be_dragged_inside_out():
    state = showing(make_case())
    state.shift_window(wider=-5, higher=0)
    assert state.window.width > 0


@pytest.mark.parametrize(
    ("regions", "name"), [(frozenset(Region), "Edema"), (frozenset({Region.WHOLE}), "Whole tumor")]
)
def test_the_readout_names_only_what_the_labels_can_tell(regions, name):
    case = make_case()
    state = showing(case, find(case, regions))
    state.cursor = (1, 2, 3)
    assert describe_cursor(state) == [
        "RAS -1.0, 4.0, 15.0 mm",
        "Voxel 1, 2, 3",
        "T2 100",
        f"Segmentation: {name}",
        "Chance of tumor: 80 %",
        "Reference: Edema",
    ]


def test_the_table_says_which_side_cannot_tell():
    case = make_case(reference_regions=frozenset({Region.WHOLE, Region.CORE}))
    state = showing(case, find(case, frozenset({Region.WHOLE, Region.ENHANCING})))
    assert score_table(state)[1] == ["Whole tumor", "0.91", "0.91", "…", "…"]
    state.show_scores(state.finding, score(state.finding.segmentation.labels, case.reference))
    assert score_table(state) == [
        ["", "Volume (mL)", "Reference (mL)", "Dice", "HD95 (mm)"],
        ["Whole tumor", "0.91", "0.91", "1.000", "0.0"],
        ["Tumor core", "cannot tell", "0.00", "cannot tell", "cannot tell"],
        ["Enhancing", "0.00", "cannot tell", "cannot tell", "cannot tell"],
    ]
