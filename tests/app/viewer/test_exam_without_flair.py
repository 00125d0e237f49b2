"""An exam that has only T1c, whose whole tumor is not known until a person paints edema."""

import pytest

from gliomap.app.state.display.legend_entries import legend_of
from gliomap.app.state.display.table_rows import lesion_table, result_table
from gliomap.app.viewer.command_table import Command
from gliomap.core import Region, Tissue


@pytest.fixture
def contrast_alone(sample):
    def write(name):
        folder = sample(name)
        for file in set(folder.iterdir()) - {folder / "x_t1ce.nii"}:
            file.unlink()
        return folder

    return write


def test_the_core_never_passes_for_the_whole_tumor(new_viewer, contrast_alone, tmp_path):
    viewer = new_viewer()
    state = viewer.state
    viewer.open(contrast_alone("now"))
    viewer.segment()
    assert [entry.tissue for entry in legend_of(state)] == [Tissue.ENHANCING, Tissue.NECROSIS]
    heading, lesion, *_ = lesion_table(state.segmentations.shown)
    assert heading[2] == "Core\nmL"
    assert lesion[3]
    viewer.press("T", "B")
    assert viewer.tissues[state.camera.cursor]
    viewer.drag(viewer.view(), (30, 30, 0), (33, 30, 0))
    assert state.segmentations.shown.edited
    assert result_table(state)[1] == ["Whole tumor", "n/a"]

    viewer.choose(Command.ADD_EXAM_FILES)
    viewer.give_path(contrast_alone("before") / "x_t1ce.nii")
    assert state.timeline.exams[1].shown.regions == {Region.CORE, Region.ENHANCING}
    viewer.save(tmp_path / "work")
    again = new_viewer()
    again.open(next(tmp_path.glob("work.*")))
    assert again.state.segmentations.shown.regions == {Region.CORE, Region.ENHANCING}


def test_a_drawing_has_a_whole_tumor_once_it_has_edema(viewer, write_case):
    viewer.open(write_case(sequences=["t1ce"], mask=None))
    viewer.press("B")
    viewer.drag(viewer.view(), (28, 8, 0), (32, 10, 0))
    assert Region.WHOLE not in viewer.state.segmentations.shown.regions
    viewer.press("Ctrl+1")
    viewer.drag(viewer.view(), (20, 20, 0), (22, 20, 0))
    assert Region.WHOLE in viewer.state.segmentations.shown.regions
