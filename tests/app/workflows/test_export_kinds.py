"""The table of exports says truly what each kind writes and which options it uses."""

from pathlib import Path

import pytest

from gliomap.app.workflows.export import EXPORTS, export, kind_of
from gliomap.core import InputError
from gliomap.sample_data import synthetic_case

WITHOUT_DICOM = [name for name, kind in EXPORTS.items() if not kind.needs_dicom]


@pytest.fixture(scope="module")
def case():
    return synthetic_case(spacing=4.0)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.RTSTRUCT.dcm", "rtstruct"),
        ("a.nii.gz", "nifti"),
        ("A.NII", "nifti"),
        ("a.seg.nrrd", "slicer"),
        ("a.nrrd", "nrrd"),
        ("a.mha", "mha"),
        ("a.dcm", "dicom-seg"),
        ("a.label", "itksnap"),
        ("a.gz", None),
        ("folder", None),
    ],
)
def test_a_suffix_names_its_kind(name, kind):
    assert kind_of(Path(name)) is EXPORTS.get(kind)


@pytest.mark.parametrize("name", WITHOUT_DICOM)
def test_the_scheme_changes_the_output_just_where_the_table_says(case, tmp_path, name):
    kind, written = EXPORTS[name], []
    for scheme in ("brats2021", "decathlon"):
        (tmp_path / scheme).mkdir()
        path = tmp_path / scheme / f"out{kind.suffix}"
        export(name, case.reference, path, case, scheme=scheme)
        assert path.is_dir() == kind.is_folder
        files = sorted(path.iterdir()) if kind.is_folder else [path]
        written.append([file.read_bytes() for file in files])
    assert (written[0] != written[1]) == kind.takes_scheme


def test_only_dicom_is_unavailable_without_dicom(case):
    for given in (case, None):
        unavailable = [name for name, kind in EXPORTS.items() if kind.why_unavailable(given)]
        assert unavailable == ["dicom-seg", "rtstruct"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("tiff", "Choose one of: nifti"), ("slicer", r"End its name in \.seg\.nrrd")],
)
def test_an_unknown_kind_or_a_wrong_suffix_writes_nothing(case, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        export(name, case.reference, tmp_path / "out.nii", case)
    assert not list(tmp_path.iterdir())
