"""A small exam whose axes all differ, with an L-shaped lesion on the patient's left.

Its files are written by nibabel and SimpleITK, never by the code under test.
"""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from gliomap.core import Geometry, LabelMap, Modality, Tissue

LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


class Phantom:
    shape = (20, 24, 14)
    names = ("p_t1.nii.gz", "p_t1ce.nii.gz", "p_t2.nii.gz", "p_flair.nii.gz")

    def __init__(self):
        self.affine = np.array([[1, 0, 0, -10], [0, 1.5, 0, -20], [0, 0, 2.5, -15], [0, 0, 0, 1]])
        self.geometry = Geometry(self.shape, self.affine)
        self.tissues = np.zeros(self.shape, np.uint8)
        self.tissues[3:6, 5:16, 4:8] = Tissue.EDEMA
        self.tissues[3:9, 5:8, 4:8] = Tissue.EDEMA
        self.tissues[3:6, 6:11, 5:8] = Tissue.ENHANCING
        self.tissues[4, 7:10, 6] = Tissue.NECROSIS
        self.labels = LabelMap(self.tissues, self.geometry)
        self.head = np.zeros(self.shape, np.uint8)
        self.head[2:18, 3:22, 2:12] = 1
        rng = np.random.default_rng(0)
        self.images = {
            modality: (self.head * rng.integers(100, 200, self.shape) * (n + 1)).astype(np.int16)
            for n, modality in enumerate(Modality)
        }

    def values(self, necrosis=1, edema=2, enhancing=4):
        return np.array([0, necrosis, edema, 0, enhancing], np.uint8)[self.tissues]

    def write(self, path, voxels, affine=None, compress=True, metadata=None):
        affine = self.affine if affine is None else affine
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() in (".mha", ".mhd", ".nrrd", ".nhdr"):
            lps = LPS @ affine
            spacing = np.linalg.norm(lps[:3, :3], axis=0)
            image = sitk.GetImageFromArray(voxels.swapaxes(0, 2), isVector=voxels.ndim == 4)
            image.SetSpacing(spacing.tolist())
            image.SetOrigin(lps[:3, 3].tolist())
            image.SetDirection((lps[:3, :3] / spacing).ravel().tolist())
            for key, value in (metadata or {}).items():
                image.SetMetaData(key, str(value))
            sitk.WriteImage(image, str(path), compress)
        else:
            nib.save(nib.Nifti1Image(voxels, affine), path)
        return path

    def write_case(self, folder, names=names, reference="p_seg.nii.gz", affine=None):
        """`names` are those of T1, T1c, T2 and FLAIR; None leaves a file out."""
        for name, voxels in zip(names, self.images.values(), strict=True):
            if name:
                self.write(folder / name, voxels, affine)
        if reference:
            self.write(folder / reference, self.values(), affine)
        return folder

    def write_stem(self, folder, stem):
        names = [stem + name[1:] for name in self.names]
        return self.write_case(folder, names, f"{stem}_seg.nii.gz")

    def is_in(self, case):
        """Whether each of the four images has been read into its own role."""
        return all(np.array_equal(case.scan.images[m], self.images[m]) for m in Modality)

    def shifted(self, *voxels):
        return self.affine @ nib.affines.from_matvec(np.eye(3), voxels)


@pytest.fixture
def phantom():
    return Phantom()


@pytest.fixture
def folder(phantom, tmp_path):
    """The phantom in the layout of BraTS 2021."""
    return phantom.write_case(tmp_path / "p")
