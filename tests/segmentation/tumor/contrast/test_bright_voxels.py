from types import SimpleNamespace

import numpy as np
import pytest

from gliomap.core import Modality
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.tumor.contrast.bright_voxels import BrightVoxels
from gliomap.segmentation.tumor.contrast.uptake import Uptake
from gliomap.segmentation.tumor.features import find_mirror

Z, Y, X = 2 * (np.indices((41, 51, 51)) - np.array([20, 25, 25])[:, None, None, None])
BRAIN = (Z / 38) ** 2 + (Y / 48) ** 2 + (X / 46) ** 2 < 1
HERE, THERE = (Z**2 + Y**2 + (X - x) ** 2 < 30 for x in (20, -20))


def at_center(name, bright, abnormal=None):
    """Return a property of the voxel 20 mm to the right of a plain, oval brain's center."""
    t1c = (bright & BRAIN).astype(np.float32)
    scan = SimpleNamespace(
        brain=BRAIN,
        interior=blur(BRAIN, 3, SPACING),
        channels={Modality.T1C: t1c, Modality.FLAIR: np.zeros_like(t1c)},
        spread={Modality.T1C: 0.1, Modality.FLAIR: 0.1},
    )
    voxels = BrightVoxels.of(scan, Uptake.of(scan), abnormal, find_mirror(scan))
    return voxels.properties[name][((Z == 0) & (Y == 0) & (X == 20))[voxels.mask]].item()


def test_a_pair_is_mirrored_and_a_single_lesion_is_not():
    assert at_center("mirrored", HERE | THERE) == pytest.approx(0.5, abs=0.02)
    assert at_center("mirrored", HERE) == pytest.approx(0, abs=0.02)


def test_a_tumor_opposite_does_not_make_a_pair():
    assert at_center("mirrored", HERE | THERE, abnormal=THERE) == pytest.approx(0, abs=0.02)


def test_only_a_nodule_is_a_blob():
    assert at_center("blob", HERE) > 0.2
    tubes = Z**2 + (X - 20) ** 2 < 16, (Z - Y) ** 2 / 2 + (X - 20) ** 2 < 16
    for shape in (*tubes, abs(X - 20) < 3):
        assert at_center("blob", shape) < 0.02
