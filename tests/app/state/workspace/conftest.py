import io
import json
import shutil
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import read_workspace, write_workspace
from gliomap.core import Progress


@pytest.fixture
def stored_version(tmp_path):
    """Copies a stored workspace beside its images. Those files are never made again."""
    x, y, z = np.indices((12, 10, 8))
    for name, shift in (("case", 0), ("before", 1)):
        (tmp_path / name).mkdir()
        for sequence, voxels in (("t2", x + 2 * y + 3 * z), ("flair", x * y + z)):
            image = nib.Nifti1Image((voxels + shift).astype(np.int16), np.diag([1, 2, 3, 1]))
            nib.save(image, tmp_path / name / f"x_{sequence}.nii")
    folder = Path(__file__).parents[1]
    return lambda version: Path(shutil.copy(folder / f"version-{version}.gliomap", tmp_path))


@pytest.fixture
def reopen():
    def reopen(path, located=None):
        restored, state = read_workspace(path, located).restore(Progress()), ViewerState()
        restored.show_in(state)
        return state

    return reopen


@pytest.fixture
def save():
    return lambda state, path: write_workspace(Workspace.of(state), path, overwrite=True)


@pytest.fixture
def rewrite():
    def rewrite(path, change):
        source = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
        with source, zipfile.ZipFile(path, "w") as target:
            manifest = json.loads(source.read("manifest.json"))
            change(manifest)
            for name in source.namelist():
                target.writestr(name, json.dumps(manifest) if "." in name else source.read(name))

    return rewrite
