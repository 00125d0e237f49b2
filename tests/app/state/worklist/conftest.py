import nibabel as nib
import numpy as np
import pytest

from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.core import find_cases


@pytest.fixture
def cohort(tmp_path):
    """Writes cases of one image, whose bytes depend on nothing but the name and the seed."""

    def write(names="abc", top="cohort", seed=0):
        for number, name in enumerate(names):
            (folder := tmp_path / top / name).mkdir(parents=True)
            voxels = (np.arange(32**3) * (3 + number + 100 * seed) % 251).astype(np.uint8)
            nib.save(nib.Nifti1Image(voxels.reshape(32, 32, 32), np.eye(4)), folder / "flair.nii")
        return ListedCases(tmp_path / top, find_cases(tmp_path / top))

    return write
