import nibabel as nib
import numpy as np
import pytest

from gliomap.core import load_case, load_labels, measure_in_scan
from gliomap.core.version import VERSION
from gliomap.segmentation.registry import METHODS

pytestmark = pytest.mark.usefixtures("in_process")


def test_each_case_and_run_gets_labels_and_a_row(rows, gliomap, make_case, cohort, out, voxels):
    reference = voxels(make_case("cohort/a") / "seg.nii.gz") > 0
    (make_case("cohort/site/b") / "seg.nii.gz").unlink()
    methods = list(METHODS)[:2]
    options = [f"--method={method}" for method in methods]
    status, summary, _ = gliomap("batch", cohort, "-o", out, *options, "--seed", 3)
    table = rows(out)
    assert status == 0
    assert [(row["case"], row["run"], row["status"]) for row in table] == [
        (case, f"{method}_seed-3", "ok") for case in "ab" for method in methods
    ]
    for row in table:
        found = voxels(out / row["run"] / f"{row['case']}.nii.gz") > 0
        assert float(row["whole_volume_ml"]) == pytest.approx(found.sum() * 0.027)
        if row["case"] == "a":
            dice = 2 * (found & reference).sum() / (found.sum() + reference.sum())
            assert float(row["whole_dice"]) == pytest.approx(dice, abs=1e-6)
            assert f"{dice:.3f} (n=1)" in summary
        else:
            assert row["whole_dice"] == ""


def test_it_goes_on_after_a_bad_case(rows, gliomap, make_case, cohort, out):
    (make_case("cohort/a") / "t2.nii.gz").write_bytes(b"")
    make_case("cohort/b")
    status, _, err = gliomap("batch", cohort, "-o", out)
    bad, good = rows(out)
    assert (status, bad["status"], good["status"]) == (2, "error", "ok")
    assert "t2.nii.gz is empty" in bad["error"]
    assert "t2.nii.gz is empty" in (out / "report.html").read_text()
    assert "1 of 2 cases failed" in err
    assert [path.name for path in (out / "asc").iterdir()] == ["b.nii.gz"]


def test_a_row_says_how_it_was_made(rows, gliomap, case, out):
    assert gliomap("batch", case, "-o", out, "--method", "asc:seed=0,4:clusters=16").status == 0
    for row, seed in zip(rows(out), "04", strict=True):
        assert (row["method"], row["seed"], row["version"]) == ("asc", seed, VERSION)
        assert (row["clusters"], row["similarity"]) == ("16", "geo-hybrid")
        assert 0.5 < float(row["whole_lesion_dice"]) <= 1
        assert 0 < float(row["whole_surface_dice"]) <= 1
    assert "data:image/jpeg;base64," in (out / "report.html").read_text()


def test_predictions_are_scored_and_a_missing_one_fails(
    rows, gliomap, make_case, predict, cohort, out
):
    for name in ("p1", "p2"):
        make_case(f"cohort/{name}")
    tool = predict("p1_seg").parent
    predict("p20_seg")
    assert gliomap("batch", cohort, "-o", out, "--predictions", tool).status == 2
    found, missing = rows(out)
    assert (found["run"], found["method"], found["core_dice"]) == ("tool", "predictions", "1.0")
    assert "The prediction is p1_seg.nii.gz" in found["notes"]
    assert (missing["status"], missing["whole_dice"]) == ("error", "")


def test_a_prediction_that_lies_elsewhere_is_no_silent_zero(
    rows, gliomap, case, predict, out, voxels
):
    path = predict("case")
    nib.save(nib.Nifti1Image(voxels(path), np.eye(4) + 500 * np.eye(4, k=3)), path)
    command = ("batch", case, "-o", out, "--predictions", path.parent)
    assert "--take-grid" in gliomap(*command).err
    assert gliomap(*command, "--take-grid").status == 0
    assert rows(out)[0]["whole_dice"] == "1.0"


def test_results_inside_the_cohort_are_not_taken_for_cases(
    rows, gliomap, make_case, cohort, voxels
):
    make_case("cohort/patient_t1")
    assert gliomap("batch", cohort, "-o", cohort).status == 0
    # Saved again by an editor, it has lost gliomap's mark.
    result = cohort / "asc" / "patient_t1.nii.gz"
    nib.save(nib.Nifti1Image(voxels(result), nib.load(result).affine), result)
    assert "Left out" not in gliomap("batch", cohort, "-o", cohort).err
    assert [row["case"] for row in rows(cohort)] == ["patient_t1"]


@pytest.mark.parametrize("option", ["--labels", "--reference-labels"])
def test_a_reference_in_an_unclear_scheme(rows, gliomap, make_case, cohort, out, voxels, option):
    path = make_case("cohort/a") / "seg.nii.gz"
    renumbered = np.array([0, 2, 1, 0, 3], np.uint8)[voxels(path)]
    nib.save(nib.Nifti1Image(renumbered, nib.load(path).affine), path)
    assert "Use --reference-labels" in gliomap("batch", cohort, "-o", out).err
    assert gliomap("batch", cohort, "-o", out, option, "decathlon").status == 0
    core_ml = (renumbered > 1).sum() * 0.027
    assert float(rows(out)[0]["core_reference_volume_ml"]) == pytest.approx(core_ml)


def test_mistakes_are_refused_before_any_work(refused, make_case, cohort, out):
    cohort.mkdir()
    assert "holds no case" in refused("batch", cohort, "-o", out)
    file = make_case("cohort/a") / "t1.nii.gz"
    assert "jobs cannot be 0" in refused("batch", cohort, "-o", out, "--jobs", 0)
    assert "seed cannot be -1" in refused("batch", cohort, "-o", out, "--seed", -1)
    assert f"Cannot make the folder {file}" in refused("batch", cohort, "-o", file)
    assert "not a folder" in refused("batch", cohort, "-o", out, "--predictions", file)
    assert "is no key" in refused("batch", cohort, "-o", out, "--key-file", file)
    assert "holds inputs" in refused("batch", cohort, "-o", cohort, "--method", "a=asc")
    assert "model is needed" in refused("batch", cohort, "-o", out, "--method", "forest")
    assert "cannot be read" in refused("batch", cohort, "-o", out, "--method", "forest:model=no")
    assert str(file) in refused("batch", cohort, "-o", out, "--method", "forest", "--model", file)
    assert not out.exists()


def test_a_row_has_the_rano_measures_that_measure_gives(rows, gliomap, case, out):
    for _ in ("made", "reused"):
        assert gliomap("batch", case, "-o", out).status == 0
        (row,) = rows(out)
        labels = {"": out / "asc" / f"{row['case']}.nii.gz", "reference_": case / "seg.nii.gz"}
        loaded = load_case(case)
        for prefix, path in labels.items():
            found = measure_in_scan(load_labels(path, scheme="brats2021"), loaded.scan)
            sides = (float(row[f"{prefix}{name}_mm"]) for name in ("length", "perpendicular"))
            assert float(row[f"{prefix}product_sum_mm2"]) == pytest.approx(found.product_sum_mm2)
            assert list(sides) == pytest.approx(
                [line.length_mm for line in found.lesions[0].diameters.lines]
            )
            assert row[f"{prefix}measurable_lesions"] == "1"
