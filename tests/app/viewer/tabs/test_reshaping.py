"""The threshold, reshaping, and the word on what changed, in the window."""

import numpy as np
import pytest
from PySide6.QtWidgets import QDoubleSpinBox, QScrollArea, QTabWidget
from scipy import ndimage

from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.editing.edit_message import describe_edit
from gliomap.app.viewer.command_table import Command
from gliomap.core import Geometry, LabelMap, Tissue
from gliomap.segmentation.editing.edit_summary import EditSummary

SPACING = (1.0, 1.5, 2.0)


def enter(viewer, name, value):
    boxes = viewer.window.findChildren(QDoubleSpinBox)
    next(box for box in boxes if box.isVisible() and box.accessibleName() == name).setValue(value)
    viewer.settle()


def test_a_threshold_from_the_crosshair_is_shown_and_holds_the_brush_and_polygon(opened, lesion):
    state, in_slice = opened.state, lesion & (np.arange(lesion.shape[2]) == 14)
    state.camera.cursor, state.tools.brush_mm = (8, 20, 14), 50
    state.overlay.show_reference = False
    before, view = opened.pixels(), opened.view()
    opened.press("H")
    changed = (opened.pixels() != before).any(axis=-1)
    inside, outside = (view.on_screen(at).toPoint() for at in ((7, 25, 14), (20, 10, 14)))
    assert changed[inside.y(), inside.x()]
    assert not changed[outside.y(), outside.x()]
    opened.click(view, (12, 20, 14))
    assert np.array_equal(opened.tissues > 0, in_slice)

    opened.press("Ctrl+Z", "G")
    enter(opened, "Highest intensity", 0.9 * state.tools.threshold.low)
    enter(opened, "Lowest intensity", 1)
    opened.drag(view, (4, 15, 14), (20, 15, 14), (20, 24, 14), (4, 24, 14), (4, 15, 14))
    assert opened.tissues[15, 22, 14]
    assert not opened.tissues[lesion].any()

    opened.push("Within a threshold")
    opened.press("B")
    opened.click(view, (12, 20, 14))
    assert opened.tissues[in_slice].all()


def test_a_threshold_does_not_outlast_its_case(opened, write_case):
    opened.press("H")
    assert opened.state.tools.threshold.channel == "FLAIR"
    opened.open(write_case("other"))
    assert opened.state.tools.threshold is None
    assert not opened.window.commands[Command.THRESHOLD].isChecked()


def test_a_threshold_on_a_missing_sequence_is_refused_in_words(opened):
    opened.state.take_threshold("ADC")
    assert opened.state.tools.threshold is None
    assert opened.shows("No threshold can be set on ADC")


def test_growing_is_one_step_stays_in_the_head_and_tells_what_changed(segmented, lesion):
    head = segmented.state.current.opened.case.scan.images["FLAIR"] > 0
    segmented.state.tools.reshape_mm = 6
    segmented.press("Ctrl+G")
    within = ndimage.distance_transform_edt(~lesion, SPACING) <= 6
    assert (within & ~head).any()
    assert np.array_equal(segmented.tissues > 0, within & head)
    ml = 0.003 * (within & head & ~lesion).sum()
    assert segmented.shows(f"{ml:.1f} mL added, on axial slices 10\N{EN DASH}18.")
    segmented.press("Ctrl+Z")
    assert np.array_equal(segmented.tissues > 0, lesion)


def test_the_form_chooses_tissue_lesion_and_volume(edited, lesion):
    edited.press("Shift+X")
    assert edited.shows("That changed nothing.")
    enter(edited, "Islands' volume", 5)
    edited.select("Reshaped tissue", "Enhancing")
    before = edited.tissues.copy()
    edited.push("Remove islands")
    assert np.array_equal(edited.tissues, before)
    edited.select("Reshaped tissue", "Edema")
    edited.select("Reshaped lesions", "At the crosshair")
    edited.state.camera.cursor = (8, 20, 14)
    edited.push("Remove islands")
    assert np.array_equal(edited.tissues, before * ~lesion)
    assert edited.shows("0.81 mL removed, on axial slices 13\N{EN DASH}17.")
    edited.push("Smooth")
    assert edited.shows("No lesion lies")


@pytest.mark.parametrize("by_key", [False, True])
def test_a_distance_that_is_still_being_typed_counts(segmented, lesion, by_key):
    tab = segmented.tab("Correct")
    tab.findChild(QTabWidget).setCurrentIndex(1)
    box = next(b for b in tab.findChildren(QDoubleSpinBox) if b.accessibleName() == "Distance")
    box.setFocus()
    box.selectAll()
    segmented.qtbot.keyClicks(box, "1")
    segmented.press("Ctrl+G") if by_key else segmented.push("Grow")
    within = ndimage.distance_transform_edt(~lesion, SPACING) <= 1
    assert np.array_equal(segmented.tissues > 0, within)
    segmented.press("Ctrl+Z")  # of the labels, not of the field's text
    assert np.array_equal(segmented.tissues > 0, lesion)


def test_protected_tissue_is_not_counted_as_changed(segmented, lesion):
    segmented.state.overlay.hidden_tissues = frozenset({Tissue.EDEMA})
    segmented.press("Ctrl+Shift+G")
    assert np.array_equal(segmented.tissues > 0, lesion)
    assert segmented.shows("protected")


def test_the_brain_mask_is_reshaped_while_it_is_shown(segmented, lesion):
    state = segmented.state
    mask = np.zeros(lesion.shape, np.uint8)
    mask[4:-4, 4:-4, 4:-4] = 1
    labels = LabelMap(mask.copy(), state.current.opened.geometry)
    state.current.brain = Layer.of("Brain", LayerKind.EDIT, labels)
    segmented.choose(Command.BRAIN_OVERLAY)
    segmented.press("Ctrl+G")
    assert np.array_equal(labels.tissues, ndimage.distance_transform_edt(1 - mask, SPACING) <= 2)
    assert np.array_equal(segmented.tissues > 0, lesion)


def test_the_tab_fits_a_laptop(segmented):
    segmented.press("G", "H")
    areas = segmented.window.sidebar.findChildren(QScrollArea)
    assert [area.verticalScrollBar().maximum() for area in areas if area.isVisible()] == [0]


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        ((0,), "axial slice 20"),
        ((2, 3, 4, 9), "axial slices 11, 16\N{EN DASH}18"),
        ((1, 3, 5, 7, 9), "5 axial slices from 11 to 19"),
    ],
)
def test_slices_are_numbered_as_in_the_view_when_stored_head_first(indices, expected):
    slicer = Slicer(Geometry((4, 4, 20), np.diag([1.0, 1, -1, 1])), Plane.AXIAL)
    text = describe_edit(EditSummary(12.34, 0.004, 0.5, ((), (), indices)), Plane.AXIAL, slicer)
    assert text == f"12.3 mL added, <0.01 mL removed, 0.50 mL relabeled, on {expected}."
