"""The Follow-up tab, used as a reader would."""

import csv
import datetime
import json

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QDate, QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCalendarWidget

from gliomap.app.viewer.command_table import Command
from gliomap.core import Modality, Tissue
from gliomap.sample_data import synthetic_series


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """A tumor, then shrunk, then regrown with a new nodule: PR and PD."""
    top = tmp_path_factory.mktemp("exams")
    first, second, _, third = synthetic_series(spacing=4.0)
    for number, case in enumerate((first, second, third), 1):
        (folder := top / f"R&D visit{number}").mkdir()
        images, labels = case.scan.images, case.reference.tissues
        volumes = {"t1ce": images[Modality.T1C], "flair": images[Modality.FLAIR]}
        volumes["seg"] = np.choose(labels, [0, 1, 2, 1, 4, 0]).astype(np.uint8)
        for role, voxels in volumes.items():
            nib.save(nib.Nifti1Image(voxels, case.scan.geometry.affine), folder / f"x_{role}.nii")
    return sorted(top.iterdir())


@pytest.fixture
def tab(viewer, patient):
    """With the three references shown, and the last exam open."""
    viewer.open(patient[0])
    viewer.select("Shown", "Reference")
    page = viewer.tab("Follow-up")
    assert viewer.shows("Add this patient's other exams")
    viewer.tab("Segment")
    viewer.window.controllers.exam_adder.add(*patient[1:])
    viewer.settle()
    assert page.isVisible()
    click(viewer, page.exams, 2, 0)
    return page


def click(viewer, table, row, column):
    box = table.visualItemRect(table.item(row, column))
    spot = QPoint(box.left() + 10, box.center().y())
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    viewer.settle()


def turn_to(viewer, tab, title):
    tab.show_page(title)
    viewer.settle()


def type_date(viewer, field, text):
    field.field.setFocus()
    field.field.selectAll()
    QTest.keyClicks(field.field, text)
    QTest.keyClick(field.field, Qt.Key.Key_Return)
    viewer.settle()


def column(table, index):
    return [row[index] for row in table.rows[1:]]


def test_a_category_is_explained_confirmed_and_flagged_once_the_proposal_changes(viewer, tab):
    assert [text[:2] for text in column(tab.exams, 3)] == ["ba", "PR", "PD"]
    assert viewer.shows("PD, progressive disease (proposed")
    click(viewer, tab.exams, 1, 0)
    assert all(map(viewer.shows, ("By products, PR", "By volume, PR", "preliminary")))
    assert tab.response.numbers.rows[1][1::2] == column(tab.exams, 1)[:2]
    viewer.push("Confirm PR")
    assert column(tab.exams, 3)[1] == "PR confirmed"
    turn_to(viewer, tab, "History")
    viewer.select("Clinical status", "Worse")
    turn_to(viewer, tab, "Response")
    assert viewer.shows("the proposal was PR. Now it is PD")
    assert column(tab.exams, 3)[1] == "PR, check again"
    viewer.push("Keep PR")
    assert not viewer.shows("Now it is PD")
    viewer.select("Reader's category", "NE")
    assert viewer.shows("chosen by the reader; the measurements imply PD")


def test_dates_reorder_the_exams_and_the_course_sets_the_baseline(viewer, tab):
    turn_to(viewer, tab, "History")
    history, timeline = tab.history, viewer.state.timeline
    type_date(viewer, history.date, "2021-06-01")
    click(viewer, tab.exams, 0, 0)
    assert not history.date.field.text()
    type_date(viewer, history.date, "2021-31-01")
    assert viewer.shows("Type it as")
    type_date(viewer, history.date, "2021-09-01")
    assert column(tab.exams, 0) == ["2021-06-01", "R&D visit2", "2021-09-01"]
    assert timeline.keys == (2, 1, 0)
    viewer.push("Pick", history.radiotherapy)
    history.findChild(QCalendarWidget).clicked.emit(QDate(2021, 7, 1))
    viewer.settle()
    assert timeline.course.radiotherapy_end == datetime.date(2021, 7, 1)
    assert column(tab.exams, 3) == ["", "", "baseline"]
    viewer.select("Baseline", "R&D visit2")
    viewer.select("Judge by", "Volume")
    viewer.select("Disease", "Mixed")
    viewer.select("Steroids", "More")
    last = timeline.follow_up.exams[2]
    assert (timeline.follow_up.baseline, timeline.follow_up.disease) == (1, "mixed")
    assert (last.response.basis, last.exam.visit.steroids) == ("volume", "increased")


def test_lesions_are_visited_targeted_and_matched_and_the_chart_changes_date(viewer, tab):
    turn_to(viewer, tab, "Lesions")
    table, state = tab.lesions.table, viewer.state
    assert [text.split()[2] for text in column(table, 2)] == ["growing", "new"]
    click(viewer, table, 1, 1)
    assert (viewer.tissues[state.camera.cursor], state.contrast.channel) == (
        Tissue.ENHANCING,
        "T1c",
    )
    click(viewer, table, 1, 0)
    assert viewer.shows("cannot be a target")
    assert table.item(1, 0).checkState() == Qt.CheckState.Unchecked
    viewer.select("Match", "No, it is lesion 1")
    assert state.timeline.follow_up.exams[2].new_lesions == 0
    viewer.push("Reset matches")
    assert state.timeline.follow_up.exams[2].new_lesions == 1
    click(viewer, table, 0, 0)
    assert state.timeline.follow_up.targets == ()
    viewer.push("Reset targets")
    assert state.timeline.follow_up.targets == (1,)

    turn_to(viewer, tab, "Chart")
    for plot, index in zip(tab.chart.plots, (0, 1), strict=True):
        lines = [
            one.getData()[1] for one in plot.box.childGroup.childItems() if hasattr(one, "points")
        ]
        assert lines[0] == pytest.approx(list(map(float, column(tab.exams, index + 1))), abs=0.5)
        spot = plot.mapFromScene(plot.box.mapViewToScene(QPointF(index + 1.2, 1)))
        QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=spot)
        assert state.timeline.open_key == index


def test_an_export_has_dates_only_if_asked_and_spares_other_files(viewer, tab, tmp_path):
    def export(name, **choices):
        viewer.push("Export as PDF")
        viewer.accept(Format=name[name.index(".") :], **choices)
        viewer.give_path(tmp_path / name)
        return tmp_path / name

    viewer.push("Confirm PD")
    turn_to(viewer, tab, "History")
    type_date(viewer, tab.history.date, "2021-06-01")
    last = json.loads(export("out.json").read_text())["exams"][2]
    assert (last["confirmed"], last["new_lesions"], last["date"]) == ("PD", 1, None)
    rows = list(csv.DictReader(export("out.csv", Dates="Included").read_text().splitlines()))
    assert rows[2]["date"] == "2021-06-01"
    (tmp_path / "mine.pdf").write_text("someone's work")
    assert export("mine.pdf").read_text() == "someone's work"
    viewer.push("Replace it", viewer.dialog())
    assert (tmp_path / "mine.pdf").read_bytes().startswith(b"%PDF")


def test_kept_work_is_offered_and_a_missing_exam_is_a_doubt_until_located(
    viewer, tab, patient, tmp_path
):
    saver, timeline = viewer.window.controllers.saver, viewer.state.timeline
    assert saver.unsaved  # the exams were added by hand
    viewer.push("Confirm PD")
    viewer.choose(Command.CLOSE_CASE)
    viewer.push("Keep for later", viewer.dialog())
    viewer.open(patient[2])
    viewer.push("Restore")
    rows = tab.exams.rows
    assert rows[3][3] == "PD confirmed"
    viewer.save(tmp_path / "work")
    moved = patient[1].rename(tmp_path / "moved")
    try:
        viewer.open(tmp_path / "work.gliomap")
        assert (len(timeline.keys), saver.unsaved) == (2, False)
        assert viewer.shows("may be the baseline or the nadir")
        viewer.push("Locate")
        viewer.push("Locate a folder", viewer.dialog())
        viewer.give_path(moved)
    finally:
        moved.rename(patient[1])
    assert [row[1:] for row in tab.exams.rows] == [row[1:] for row in rows]
    assert saver.unsaved
    assert not viewer.shows("were not found")
