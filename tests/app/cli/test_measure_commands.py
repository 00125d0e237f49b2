"""`gliomap measure` and `gliomap report`."""

import json

import nibabel as nib
import numpy as np
import pypdfium2
import pytest

VOXEL_ML = 27 / 1000


@pytest.fixture
def halved(case, tmp_path):
    """Another tool's file: the reference without its edema."""
    image = nib.load(case / "seg.nii.gz")
    values = np.asarray(image.dataobj)
    nib.save(nib.Nifti1Image(values * (values != 2), image.affine), tmp_path / "Jo Doe.nii.gz")
    return tmp_path / "Jo Doe.nii.gz"


def text_of(path):
    (page,) = pypdfium2.PdfDocument(path.read_bytes())
    return " ".join(page.get_textpage().get_text_range().split())


def test_a_file_is_measured(gliomap, case, halved, tmp_path, voxels):
    saved = tmp_path / "m.json"
    status, out, _ = gliomap("measure", case, "--segmentation", halved, "--json", "-o", saved)
    record = json.loads(out)
    written = json.loads(saved.read_text())
    del written["gliomap_checksum"]
    assert (status, record) == (0, written)
    assert record["volumes_ml"]["whole"] == pytest.approx(
        np.count_nonzero(voxels(halved)) * VOXEL_ML
    )
    x = record["lesions"][0]["center_mm"][0]
    assert record["lesions"][0]["side"] == ("right" if x > 0 else "left")


def test_a_label_file_alone_has_no_side(gliomap, halved):
    status, out, err = gliomap(
        "measure", "--segmentation", halved, "--json", "--labels", "brats2021"
    )
    assert (status, json.loads(out)["lesions"][0]["side"]) == (0, None)
    assert "sides are not known" in err


def test_the_reference_is_measured_only_when_named(gliomap, case, voxels):
    reference = case / "seg.nii.gz"
    line = f"Whole tumor {np.count_nonzero(voxels(reference)) * VOXEL_ML:.1f} "

    def table(*words):
        return " ".join(gliomap("measure", *words).out.split())

    assert line in table(reference)
    assert line in table(case, "--reference", reference)
    segmented = table(case)
    assert "Whole tumor" in segmented
    assert line not in segmented


def test_a_report_of_a_new_run(gliomap, case, tmp_path):
    assert gliomap("report", case, "-o", tmp_path / "r.pdf", "--seed", 3).status == 0
    for expected in ("Method: asc (", "seed 3", "Not edited", "Case case"):
        assert expected in text_of(tmp_path / "r.pdf")


@pytest.mark.parametrize("options", [(), ("--identify",)])
def test_a_report_names_its_file_only_if_asked(gliomap, case, halved, tmp_path, options):
    report = tmp_path / "r.pdf"
    assert gliomap("report", case, "--segmentation", halved, "-o", report, *options).status == 0
    text = text_of(report)
    assert ("Doe" in text) == bool(options)
    for expected in ("is read as brats", "read from a file", "Not known whether edited"):
        assert expected in text


def test_refusals(refused, case, halved, tmp_path):
    assert ".pdf" in refused("report", case, "-o", tmp_path / "r.png")
    assert ".csv" in refused("measure", case, "-o", tmp_path / "m.txt")
    assert "no method runs" in refused("measure", case, "--segmentation", halved, "--seed", 1)
    assert "gone.nii" in refused("measure", case, "--segmentation", tmp_path / "gone.nii")
    assert "--segmentation" in refused("measure", halved)
    assert "No case" in refused("report", "--segmentation", halved, "-o", tmp_path / "r.pdf")


def test_a_report_is_finished_from_the_command_line(gliomap, refused, case, tmp_path):
    (words := tmp_path / "words.txt").write_text("Größer als zuvor.", "utf-8-sig")
    command = "report", case / "seg.nii.gz", "-o", tmp_path / "r.pdf"
    keys = "--key-image", "Coronal 20 t1C: Note: the rim", "--key-image", "axial 7"
    told = "--impression-file", words, "--reader", "Dr. B", "--no-automatic-images"
    assert gliomap(*command, *keys, *told).status == 0
    text = text_of(tmp_path / "r.pdf")
    for expected in (
        "T1c S coronal 20/",
        "Note: the rim",
        "FLAIR A axial 7/",
        "zuvor. Dr. B Read by",
    ):
        assert expected in text
    assert "lesion 1" not in text
    assert "from 1 to 54" in refused(*command, "--key-image", "axial 55")
    assert "ADC" in refused(*command, "--key-image", "axial 5 ADC")
    words.write_bytes(b"\xff\xfe\x00")
    assert "UTF-8" in refused(*command, "--impression-file", words)
    workspace = "report", tmp_path / "a.gliomap", "-o", tmp_path / "s.pdf"
    assert "its own images" in refused(*workspace, "--segmentation", words)


def test_specks_are_summed_in_a_line_and_stay_in_the_totals(gliomap, tmp_path):
    values = np.zeros((90, 20, 20), np.uint8)
    # A lesion, the least enhancement that is one, and the least edema; then just less of each.
    values[:10, :10, :10], values[20:25, :5, :2], values[30:35, :5, :6] = 4, 4, 2
    values[40:47, :7, 0], values[50:55, :5, :6], values[50, 0, 0] = 4, 2, 0
    nib.save(nib.Nifti1Image(values, np.eye(4)), file := tmp_path / "labels.nii")
    command = "measure", "--segmentation", file, "--labels", "brats2021"
    out = " ".join(gliomap(*command).out.split())
    for expected in (
        "Whole tumor 1.4",
        "2 specks 0.2 0.1 <0.1 n/a <0.1",
        "1 of 2",
        "under 0.15 mL",
    ):
        assert expected in out
    lesions = json.loads(gliomap(*command, "--json").out)["lesions"]
    found = [(one["volumes_ml"]["whole"], one["speck"]) for one in lesions]
    assert found == [(1, False), (0.15, False), (0.149, True), (0.05, False), (0.049, True)]
