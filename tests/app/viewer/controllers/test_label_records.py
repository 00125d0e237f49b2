import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pypdfium2
import pytest
import SimpleITK as sitk

from gliomap import core, segmentation
from gliomap.app.state.display.legend_entries import legend_of
from gliomap.app.state.display.readout import describe_cursor
from gliomap.app.state.display.table_rows import tissue_table
from gliomap.app.viewer.command_table import Command
from gliomap.core import Modality, Tissue
from gliomap.core.metrics.diameters import Line

MERGED = "Necrosis or non-enhancing tumor"


def bring(viewer, path, command=Command.IMPORT_LABELS):
    viewer.choose(command)
    viewer.give_path(path)
    return viewer.state.segmentations.shown


def reopen(viewer, path):
    viewer.save(path)
    viewer.press("Ctrl+W")
    viewer.open(path)
    return viewer.state.segmentations.shown


def stroke(viewer, *keys):
    viewer.press("B", *keys)
    viewer.drag(viewer.view(), (28, 8, 0), (32, 10, 0))


def authorship(viewer, path):
    viewer.export(path)
    return core.load_labels(path).current_record().authorship


@pytest.fixture
def rater(tmp_path, lesion):
    def write(*values):
        voxels = np.zeros(lesion.shape, np.uint8)
        for at, value in enumerate(values):
            voxels[6:10, 18:28, 12 + at] = value
        nib.save(nib.Nifti1Image(voxels, np.diag([1, 1.5, 2, 1])), tmp_path / "rater.nii")
        return tmp_path / "rater.nii"

    return write


def test_an_imported_result_is_what_the_live_one_was(opened, fake_method, tmp_path):
    reasons = ("nothing found; this does not exclude a tumor", "T2 is odd")
    fake_method.fields = {"notes": ("A note.",), "check_reasons": reasons}
    opened.segment()
    live = opened.state.segmentations.shown
    opened.export(tmp_path / "out")
    bring(opened, tmp_path / "out.nii.gz")
    read = reopen(opened, tmp_path / "work.gliomap")
    assert (read.name, read.method, read.check_reasons) == ("out", live.method, live.check_reasons)
    assert (read.notes[0], read.edited) == ("A note.", False)
    assert opened.shows("Nothing found")
    stroke(opened)
    assert (opened.shows("Nothing found"), opened.shows("T2 is odd")) == (False, True)
    opened.choose(Command.EXPORT_MEASUREMENTS)
    opened.accept(Format=".json")
    opened.give_path(tmp_path / "figures")
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["authorship"] == "edited"
    assert figures["check_reasons"] == ["T2 is odd", *opened.state.timeline.open_exam.image_reasons]
    opened.press("Ctrl+Z")
    assert opened.shows("Nothing found")
    assert authorship(opened, tmp_path / "undone.nii.gz") == "automatic"


def test_drawn_labels_are_manual_and_a_raters_are_unknown(opened, rater, tmp_path):
    stroke(opened)
    reopen(opened, tmp_path / "work.gliomap")
    assert authorship(opened, tmp_path / "drawn.nii.gz") == "manual"
    bring(opened, rater(1, 2, 4))
    assert authorship(opened, tmp_path / "theirs.nii.gz") == "unknown"


def test_tissues_that_a_scheme_merges_come_back_so_the_export_counts(segmented, tmp_path):
    stroke(segmented, "Ctrl+4")
    drawn = segmented.tissues.copy()
    segmented.export(tmp_path / "out")
    assert not segmented.window.controllers.saver.unsaved
    bring(segmented, tmp_path / "out.nii.gz")
    assert Tissue.NON_ENHANCING in drawn
    assert np.array_equal(segmented.tissues, drawn)


def test_a_stated_numbering_keeps_merged_and_ignored_voxels(opened, rater, tmp_path):
    bring(opened, rater(7, 8, 9))
    dialog = opened.dialog()
    opened.select("Value 7", "Necrosis or", dialog)
    opened.select("Value 8", "Enhancing", dialog)
    assert not dialog.ok.isEnabled()
    opened.accept(**{"Value 9": "Ignored"})
    stroke(opened)
    layer = reopen(opened, tmp_path / "work.gliomap")
    assert layer.labels.tissues[7, 20, 13] == Tissue.ENHANCING
    assert np.count_nonzero(layer.labels.ignored) == 40
    assert MERGED in [entry.text for entry in legend_of(opened.state)]
    assert [MERGED, "0.12"] in tissue_table(layer)
    opened.state.camera.cursor = (7, 20, 12)
    assert MERGED in describe_cursor(opened.state)


def test_a_numbering_can_be_stated_where_one_would_be_inferred(opened, rater):
    bring(opened, rater(1, 2, 4), Command.IMPORT_NUMBERED)
    opened.accept(Labels="brats2024_ped")
    assert opened.tissues[7, 20, 12:15].tolist() == [4, 3, 2]
    opened.choose(Command.NUMBER_REFERENCE)
    opened.accept(Reference="Another", Value="Cyst")
    assert opened.state.current.reference.labels.tissues[7, 20, 12] == Tissue.CORE


def test_labels_are_exported_in_a_stated_numbering(segmented, tmp_path, lesion):
    segmented.export(tmp_path / "out", Label="Another", **{"Value 5": "Edema"})
    assert np.array_equal(nib.load(tmp_path / "out.nii.gz").dataobj, 5 * lesion)


def test_labels_of_another_exam_take_a_deliberate_yes(viewer, sample, tmp_path):
    other = core.load_case(sample("other", seed=5))
    core.save_labels(other.reference, tmp_path / "other.nii.gz", other)
    viewer.open(sample())
    assert bring(viewer, tmp_path / "other.nii.gz") is None
    assert viewer.dialog().defaultButton().text() == "Cancel"
    viewer.push("Import them anyway", viewer.dialog())
    assert "made on another exam" in viewer.state.segmentations.shown.notes[0]


def test_a_result_brings_the_alignment_that_it_was_made_on(viewer, sample, tmp_path):
    shift = nib.affines.from_matvec(np.eye(3), (3, 0, 0))
    case = segmentation.with_motion(core.load_case(folder := sample()), Modality.T2, shift)
    core.save_labels(case.reference, tmp_path / "moved.nii.gz", case)
    viewer.open(folder)
    assert bring(viewer, tmp_path / "moved.nii.gz") is None
    assert not viewer.state.current.opened.case.scan.motions
    viewer.push("Use their alignment", viewer.dialog())
    scan = viewer.state.current.opened.case.scan
    assert np.allclose(scan.motions[Modality.T2], shift)
    assert np.array_equal(scan.images[Modality.T2], case.scan.images[Modality.T2])


def test_labels_that_name_no_tumor_are_refused(opened, lesion, tmp_path):
    image = sitk.GetImageFromArray(lesion.T.astype(np.uint8))
    image.SetSpacing((1, 1.5, 2))
    image.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    for key, text in (("Name", "Ventricles"), ("LabelValue", "1"), ("Layer", "0")):
        image.SetMetaData(f"Segment0_{key}", text)
    sitk.WriteImage(image, tmp_path / "anatomy.seg.nrrd")
    assert bring(opened, tmp_path / "anatomy.seg.nrrd") is None
    assert "tumor" in opened.dialog().text()
    assert [button.text() for button in opened.dialog().buttons()] == ["OK"]


def test_a_fusion_keeps_what_its_parts_merge(opened, rater):
    layers = [bring(opened, rater(1, 2, 4)) for _ in range(2)]
    opened.window.controllers.segmenter.fuse("Vote", core.majority_vote, layers)
    opened.settle()
    fused = opened.state.segmentations.shown
    assert (fused.name, fused.edited) == ("Vote", None)
    assert [MERGED, "0.12"] in tissue_table(fused)


def test_measurements_and_report_carry_a_diameters_warning(opened, rater, tmp_path):
    layer = bring(opened, rater(4, 4, 1, 2))
    (lesion,) = layer.analysis.measurements.lesions
    x, y, z = lesion.diameters.long.middle
    long = Line((x, y - 14, z), (x, y + 14, z))
    # A line that the reader draws is never a thin wall's, as the automatic one is here.
    layer.diameters = (replace(lesion.diameters, long=long, exclusion=None),)
    opened.choose(Command.EXPORT_MEASUREMENTS)
    opened.accept()
    opened.give_path(tmp_path / "figures")
    opened.press("Ctrl+P")
    opened.accept()
    opened.give_path(tmp_path / "report")
    (page,) = pypdfium2.PdfDocument(tmp_path / "report.pdf")
    for text in (
        (tmp_path / "figures.csv").read_text("utf-8"),
        page.get_textpage().get_text_range(),
    ):
        assert "leaves the enhancing tumor" in text


def test_the_readout_calls_a_voxel_without_a_label_unlabeled(opened):
    opened.state.camera.cursor = (30, 8, 5)
    opened.settle()
    assert opened.shows("Unlabeled")
