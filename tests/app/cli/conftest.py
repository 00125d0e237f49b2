import shutil
from typing import NamedTuple

import nibabel as nib
import numpy as np
import pytest

from gliomap.app.cli import main
from gliomap.core import Modality
from gliomap.sample_data import synthetic_case

ROLES = {Modality.T1: "t1", Modality.T1C: "t1ce", Modality.T2: "t2", Modality.FLAIR: "flair"}


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def gliomap(capsys):
    """Runs a command line in this process."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(gliomap, tmp_path):
    """Runs a command line that must fail cleanly, and returns its message."""

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def run(*words):
        before = files()
        status, out, err = gliomap(*words)
        assert (status, out) == (2, "")
        assert len(err.splitlines()) == 1
        assert files() == before
        return err

    return run


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def case_files(tmp_path_factory):
    case = synthetic_case(spacing=3.0)
    folder = tmp_path_factory.mktemp("synthetic")
    arrays = {ROLES[modality]: image for modality, image in case.scan.images.items()}
    # These three tissues have the numbers of BraTS 2021.
    arrays["seg"] = case.reference.tissues
    for role, voxels in arrays.items():
        nib.save(nib.Nifti1Image(voxels, case.scan.geometry.affine), folder / f"{role}.nii.gz")
    return folder


@pytest.fixture
def make_case(case_files, tmp_path):
    return lambda name: shutil.copytree(case_files, tmp_path / name)


@pytest.fixture
def case(make_case):
    return make_case("case")


@pytest.fixture
def voxels():
    return lambda path: np.asarray(nib.load(path).dataobj)
