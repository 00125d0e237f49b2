"""Editions, datasets, named segments and folders: which numbering counts."""

import json

import nibabel as nib
import numpy as np
import pytest

from gliomap.core import (
    Geometry,
    LabelMap,
    SchemeNeeded,
    Tissue,
    load_labels,
    measure,
    read_labels,
    save_labels,
    volumes,
)
from gliomap.core.io.labels import folder_schemes
from gliomap.core.io.labels.folder_schemes import folder_scheme
from gliomap.core.io.labels.scheme_choice import NotTumor

AFFINE = np.diag([10.0, 10, 10, 1])
TOOL = {"background": 0, "edema": 1, "necrosis": 2, "enhancing": 3}


def blocks(values):
    """Value n fills n voxels of 1 mL."""
    voxels = np.zeros((6, 6, 2), np.uint8)
    for value in values:
        voxels[value, :value, 0] = value
    return voxels


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(blocks(values), AFFINE), path)
    return path


def describe(folder, labels, **more):
    content = {"channel_names": {"0": "T1"}, "labels": labels, **more}
    (folder / "dataset.json").write_text(json.dumps(content))


def regions_ml(path, **options):
    return [ml and round(ml) for ml in volumes(load_labels(path, **options)).values()]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("BraTS-PED-00001-000-seg", (1, 2, 3, 4), [10, 6, 1]),
        ("BraTS-PEDs2024_Training/x/BraTS-PED-00001-000-seg", (1, 2), [3, 3, 1]),
        ("BraTS2023-PED/x/BraTS-PED-00001-000-seg", (1, 2, 3), [6, 4, 3]),
        ("BraTS-MET-00001-000-seg", (1, 2, 3, 4), [6, 4, 3]),
        ("BraTS-MET-00001-000-seg", (2, 3), [5, 3, 3]),
        ("BraTS-MEN-00001-000-seg", (3,), [3, 3, 3]),
        ("BraTS-SSA-00001-000-seg", (1, 2, 3), [6, 4, 3]),
        ("BraTS2021_00001", (1, 2, 4), [7, 5, 4]),
    ],
)
def test_editions(tmp_path, name, values, expected):
    assert regions_ml(write(tmp_path / f"{name}.nii", *values)) == expected


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("BraTS-PED-00001-000-seg", (1, 2, 3)),
        ("BraTS-PED-00001-000-seg", (1,)),
        ("p_seg", (1, 2, 4)),
        ("BraTS2021_00001", (1, 2)),
        ("BraTS-GLI-00001-000", (1, 2, 3)),
    ],
)
def test_names_that_settle_nothing(tmp_path, name, values):
    with pytest.raises(SchemeNeeded):
        read_labels(write(tmp_path / f"{name}.nii", *values))


@pytest.mark.parametrize(("last", "scheme"), [(4, "brats2024_ped"), (3, "brats2023_ped")])
def test_a_cohort_tells_the_pediatric_edition(tmp_path, last, scheme):
    for n in range(40):
        name = f"BraTS-PED-{n:05}-000"
        path = write(tmp_path / name / f"{name}-seg.nii", 1, last if n == 20 else 2)
    assert read_labels(path).scheme == scheme


@pytest.mark.parametrize(
    ("labels", "more", "expected"),
    [
        ({"background": 0, "ET": 1, "NonEnh": 2, "Cystic": 3, "Edema": 4}, {}, [6, 6, 1]),
        ({"0": "background", "1": "edema", "2": "tumor", "3": "Ventricles"}, {}, [3, 2, None]),
        ({"WT": [1, 2, 3], "TC": [1, 3], "ET": 3}, {"regions_class_order": [1, 2, 3]}, [6, 5, 3]),
        ({"FLAIR abnormality": 1, "enhancing": 2, "ignore": 3}, {}, [3, None, 2]),
    ],
)
def test_a_description_above_the_predictions(tmp_path, labels, more, expected):
    path = write(tmp_path / "fold_0/validation/BraTS2021_00001.nii", 1, 2, 3)
    describe(tmp_path, labels, **more)
    assert regions_ml(path) == expected
    assert (
        regions_ml(path, scheme=folder_scheme(path.parent, default="brats2015").scheme) == expected
    )


def test_a_description_that_tells_some_tissues_is_asked_about(tmp_path):
    describe(tmp_path, {"edema": 1, "type B": 2})
    with pytest.raises(SchemeNeeded, match="no tissue for 2"):
        read_labels(write(tmp_path / "BraTS2021_00001_seg.nii", 1, 2))


def test_a_folder_has_one_scheme(tmp_path):
    ones = write(tmp_path / "BraTS2021_00001.nii", 1)
    assert folder_scheme(tmp_path).scheme == "1=whole"
    write(tmp_path / "BraTS2021_00002.nii", 1, 2, 4)
    found = folder_scheme(tmp_path, case_scheme="brats2021")
    assert regions_ml(ones, scheme=found.scheme_for(ones)) == [1, 1, 0]
    write(tmp_path / "BraTS2021_00003.nii", 3)
    with pytest.raises(SchemeNeeded):
        folder_scheme(tmp_path, case_scheme="brats2021")
    assert folder_scheme(tmp_path, default="brats2024").scheme == "brats2024"


def test_a_default_yields_to_marks_and_to_masks(tmp_path):
    own = tmp_path / "own.nii"
    save_labels(LabelMap(blocks((1, 2)), Geometry((6, 6, 2), AFFINE)), own, scheme="decathlon")
    assert folder_scheme(tmp_path, default="brats2021").scheme == "decathlon"
    masks = [write(tmp_path / f"{n}.nii", 1) for n in range(5)]
    found = folder_scheme(tmp_path, default="brats2021")
    assert (found.scheme_for(own), found.scheme_for(masks[0])) == (None, "1=whole")
    assert folder_scheme(tmp_path, scheme="brats2015").scheme_for(own) == "brats2015"


def test_a_large_folder_is_sampled(tmp_path, monkeypatch):
    files = [write(tmp_path / f"{n:03}.nii", 1, 2 if n < 70 else 4) for n in range(100)]
    read, real = [], folder_schemes.stored_values
    monkeypatch.setattr(folder_schemes, "stored_values", lambda v: read.append(v) or real(v))
    assert (folder_scheme(files).scheme, len(read)) == ("brats2021", 24)


def segments(phantom, path, *names):
    header = {}
    for n, name in enumerate(names):
        header |= {f"Segment{n}_Name": name, f"Segment{n}_Layer": 0}
        header |= {f"Segment{n}_LabelValue": n + 1}
    voxels = blocks(range(1, len(names) + 1))
    return phantom.write(path / "x.seg.nrrd", voxels, AFFINE, metadata=header)


def test_what_is_no_tumor_is_left_out_or_refused(phantom, tmp_path):
    path = segments(phantom, tmp_path, "PTV", "GTV")
    assert regions_ml(path) == [2, None, None]
    assert 'without "PTV"' in read_labels(path).notes[0]
    for scheme in (None, "brats2021"):
        with pytest.raises(NotTumor, match="Ventricles"):
            read_labels(segments(phantom, tmp_path, "Ventricles"), scheme=scheme)
    with pytest.raises(SchemeNeeded):
        read_labels(segments(phantom, tmp_path, "Enhancing cavity wall"))
    assert regions_ml(segments(phantom, tmp_path, "Segment_1")) == [1, None, None]


def test_merged_tissues_are_measured_together():
    grid, both = Geometry((6, 6, 2), AFFINE), (Tissue.NECROSIS, Tissue.NON_ENHANCING)
    merged = measure(LabelMap(blocks((1, 2)), grid, merged={Tissue.NECROSIS: both}))
    assert [merged.volume_ml(tissue) for tissue in both] == [None, None]
    assert merged.merged_ml() == {"necrosis or non-enhancing tumor": pytest.approx(1)}


def test_five_files_of_the_usual_values_tell_the_scheme(tmp_path):
    for number in range(4):
        write(tmp_path / f"p{number}.nii", 1, 2, 4)
    with pytest.raises(SchemeNeeded) as asked:
        folder_scheme(tmp_path)
    assert asked.value.choices[0] == "brats2021"
    write(tmp_path / "p4.nii", 1, 2, 4)
    assert folder_scheme(tmp_path).scheme == "brats2021"
