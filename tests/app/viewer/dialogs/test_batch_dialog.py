import csv

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from gliomap.app.viewer.command_table import Command

STATED = {"Value 1": "Enhancing", "Value 2": "Necrosis", "Value 3": "Edema"}


@pytest.fixture
def cases(sample):
    return [sample(f"cohort/{name}") for name in ("one", "two")]


@pytest.fixture
def open_batch(new_viewer, tmp_path):
    def open_dialog():
        viewer = new_viewer()
        viewer.open(tmp_path / "cohort")
        viewer.choose(Command.BATCH)
        viewer.window.batch.output.setText(str(tmp_path / "out"))
        return viewer, viewer.window.batch

    return open_dialog


def renumber(source, target):
    """Write the sample's tissues in the numbering `STATED`."""
    truth = nib.load(source, mmap=False)
    values = np.uint8([0, 2, 3, 2, 1])[np.asarray(truth.dataobj)]
    target.parent.mkdir(exist_ok=True)
    nib.save(nib.Nifti1Image(values, truth.affine), target)


def column(tmp_path, name, table="results.csv"):
    with (tmp_path / "out" / table).open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_it_asks_how_each_folder_is_numbered_and_what_it_may_replace(cases, open_batch, tmp_path):
    tools = "tool", "tool 2"
    for case in cases:
        for tool in tools:
            renumber(case / "x_seg.nii", tmp_path / tool / f"{case.name}.nii")
    (tmp_path / "out").mkdir()
    (table := tmp_path / "out/results.csv").write_text("my,own\n1,2\n")
    viewer, batch = open_batch()
    batch.runs.item(0).setCheckState(Qt.CheckState.Unchecked)
    for tool in tools:
        viewer.push("Add a folder", batch)
        viewer.give_path(tmp_path / tool)
    viewer.push("Run", batch)
    for tool in tools:
        assert tool in viewer.texts(viewer.dialog())
        viewer.accept(**{tool: "Another"}, **STATED)
    assert "results.csv" in viewer.dialog().text()
    assert "`" not in viewer.dialog().text()
    assert table.read_text().startswith("my,own")
    viewer.push("Replace them", viewer.dialog())
    assert list(map(float, column(tmp_path, "core_dice"))) == [1] * 4


def test_references_are_read_in_the_stated_numbering(cases, open_batch, tmp_path):
    viewer, batch = open_batch()
    for case in cases:
        renumber(case / "x_seg.nii", case / "x_seg.nii")
    viewer.push("The references' numbering", batch)
    viewer.accept(References="Another", **STATED)
    viewer.push("Run", batch)
    assert min(map(float, column(tmp_path, "enhancing_dice"))) > 0.8


def test_roles_are_put_right_unless_they_are_to_be_kept(cases, open_batch, tmp_path):
    for old, new in (("t1", "spare"), ("t1ce", "t1"), ("spare", "t1ce")):
        (cases[1] / f"x_{old}.nii").rename(cases[1] / f"x_{new}.nii")
    viewer, batch = open_batch()
    viewer.push("Run", batch)
    assert min(map(float, column(tmp_path, "enhancing_dice"))) > 0.8
    viewer.push("Use the roles as given", batch)
    viewer.push("Run", batch)
    untouched, exchanged = column(tmp_path, "enhancing_dice")
    assert float(untouched) > 0.8
    assert exchanged == ""  # a T1c without contrast agent tells no enhancement


def test_a_changed_result_is_kept_until_the_user_has_it_replaced(cases, open_batch, tmp_path):
    viewer, batch = open_batch()
    offer = next(b for b in batch.findChildren(QPushButton) if b.text().startswith("Replace kept"))
    viewer.push("Run", batch)
    assert not offer.isVisible()
    result = nib.load(path := tmp_path / "out/asc/one.nii.gz")
    voxels = np.asarray(result.dataobj)
    nib.save(nib.Nifti1Image(voxels * (voxels != 2), result.affine), path)
    corrected = path.read_bytes()
    viewer.push("Run", batch)
    assert offer.isVisible()
    assert batch.details.toPlainText().startswith("one, asc: ")
    batch.output.setText(str(tmp_path / "elsewhere"))
    assert not offer.isVisible()
    batch.output.setText(str(tmp_path / "out"))
    viewer.push("Run", batch)
    viewer.push("Replace kept", batch)
    assert path.read_bytes() == corrected
    viewer.push("Replace them", viewer.dialog())
    assert np.array_equal(nib.load(path).dataobj, voxels)
    assert [f.read_bytes() for f in (tmp_path / "out/.gliomap/changed").rglob("*.gz")] == [
        corrected
    ]
    assert not offer.isVisible()


def test_patients_are_followed_as_a_table_of_visits_says(cases, open_batch, tmp_path):
    (visits := tmp_path / "visits.csv").write_text("case,patient,clinical\none,p,\ntwo,p,worse")
    viewer, batch = open_batch()
    assert not batch.visits.isVisible()
    viewer.push("Follow each patient", batch)
    viewer.push("Choose a table", batch)
    viewer.give_path(visits)
    viewer.push("Follow the references", batch)
    viewer.push("Run", batch)
    assert viewer.shows("1 of 1 patients are followed", batch)
    assert column(tmp_path, "response", "follow_up.csv") == ["", "PD"] * 2
