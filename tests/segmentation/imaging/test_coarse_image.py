import weakref

import numpy as np

from gliomap.core import Geometry, Modality, Progress
from gliomap.core.geometry.volume import Volume
from gliomap.segmentation.imaging.coarse_image import coarsened


def block_on_one_side():
    voxels = np.zeros((24, 24, 24), np.float32)
    voxels[2:10, 4:20, 4:20] = 100
    return voxels


def coarse(voxels):
    volume = Volume(voxels, Geometry(voxels.shape, np.eye(4)))
    return coarsened({Modality.T1: volume}, Progress())[Modality.T1]


def test_a_coarse_image_is_kept_only_as_long_as_its_voxels():
    voxels = block_on_one_side()
    kept = weakref.ref(coarse(voxels))
    assert coarse(voxels) is kept()
    del voxels
    assert kept() is None


def test_an_array_that_is_filled_anew_is_coarsened_anew():
    voxels = block_on_one_side()
    before = coarse(voxels).voxels
    voxels[...] = voxels[::-1].copy()
    assert not np.array_equal(coarse(voxels).voxels, before)
    assert np.array_equal(coarse(voxels).voxels, coarse(voxels.copy()).voxels)
