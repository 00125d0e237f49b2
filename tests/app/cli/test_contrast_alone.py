"""A result from T1c alone has a core and enhancing tumor, and no command makes up the whole."""

import csv
import json

import nibabel as nib
import numpy as np
import pytest

from gliomap.core import Geometry, LabelMap, Modality, Region, Tissue, load_labels, save_labels
from gliomap.sample_data import synthetic_case

SHOWN = frozenset({Region.CORE, Region.ENHANCING})


@pytest.fixture
def labels(tmp_path):
    """A cube of 8 mL with 1 mL of necrosis in it, beside a cavity of 2 mL."""
    tissues = np.zeros((40, 30, 30), np.uint8)
    tissues[2:22, 2:22, 2:22] = Tissue.ENHANCING
    tissues[7:17, 7:17, 7:17] = Tissue.NECROSIS
    tissues[25:35, 2:22, 2:12] = Tissue.CAVITY
    path = tmp_path / "labels.nii.gz"
    save_labels(
        LabelMap(tissues, Geometry(tissues.shape, np.eye(4)), SHOWN), path, scheme="brats2024"
    )
    return path


def test_only_what_was_looked_for_has_a_volume(gliomap, labels):
    record = json.loads(gliomap("measure", labels, "--json").out)
    unknown = dict.fromkeys(("whole", "edema", "non_enhancing"))
    assert record["volumes_ml"] == dict(unknown, core=8, enhancing=7, necrosis=1, cavity=2)
    (lesion,) = record["lesions"]
    assert lesion["volumes_ml"] == dict(unknown, core=8, enhancing=7, necrosis=1, cavity=0)
    assert lesion["diameters"]["measurable"]


@pytest.mark.parametrize(
    ("name", "kind"), [("a.mha", "mha"), ("a.seg.nrrd", "slicer"), ("masks", "masks")]
)
def test_an_export_reads_back_without_the_whole_tumor(gliomap, labels, tmp_path, name, kind):
    assert gliomap("export", labels, "-o", tmp_path / name, "--format", kind).status == 0
    read = load_labels(tmp_path / name)
    assert read.regions == SHOWN
    assert (read.mask(Region.CORE).sum(), read.mask(Region.ENHANCING).sum()) == (8000, 7000)
    if kind == "slicer":
        assert b"Edema" not in (tmp_path / name).read_bytes()


def test_the_core_is_not_written_as_a_whole_tumor(refused, labels, tmp_path):
    message = refused("export", labels, "-o", tmp_path / "a.nii.gz", "--labels", "1=whole")
    assert "none of the regions" in message


def test_a_mask_of_enhancing_tumor_scores_that_alone(gliomap, labels, tmp_path):
    mask, found = tmp_path / "mask.nii.gz", load_labels(labels)
    nib.save(nib.Nifti1Image(found.mask(Region.ENHANCING).astype(np.uint8), np.eye(4)), mask)
    assert "--reference-labels 1=enhancing" in gliomap("score", labels, mask).err
    done = gliomap("score", labels, mask, "--reference-labels", "1=enhancing", "--json")
    scores = json.loads(done.out)
    assert (scores["whole"], scores["core"], scores["enhancing"]["dice"]) == (None, None, 1)
    assert load_labels(mask, scheme="1=enhancing").regions == {Region.ENHANCING}


def test_a_batch_reports_the_core(gliomap, tmp_path):
    scan, folder = synthetic_case(spacing=3).scan, tmp_path / "cases" / "one"
    folder.mkdir(parents=True)
    nib.save(nib.Nifti1Image(scan.images[Modality.T1C], scan.geometry.affine), folder / "t1c.nii")
    assert gliomap("batch", folder.parent, "-o", tmp_path / "out").status == 0
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["whole_volume_ml"] == ""
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert f"tumor core {float(row['core_volume_ml']):.1f} mL" in report
