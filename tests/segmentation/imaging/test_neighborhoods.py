import numpy as np
import pytest
from scipy import ndimage

from gliomap.segmentation.imaging.neighborhoods import Neighborhoods


@pytest.fixture
def around():
    brain = np.pad(np.ones((12, 12, 30), bool), 3)
    flat = np.arange(brain.size).reshape(brain.shape)
    return Neighborhoods(brain, flat[..., ::-1][brain])


def test_the_mean_counts_the_brain_alone(around):
    volume = np.random.default_rng(0).random(around.brain.shape) + 100 * ~around.brain
    total, weight = (
        ndimage.gaussian_filter(v * 1.0, 2, mode="constant", truncate=3)
        for v in (volume * around.brain, around.brain)
    )
    brain = around.brain
    assert around.mean(volume, 4)[brain] == pytest.approx(total[brain] / weight[brain], rel=0.01)


@pytest.mark.parametrize(("left", "most", "expected"), [(1, 9, 4), (4, 2, 3), (-3, 9, 5)])
def test_the_opposite_side_takes_away_between_nothing_and_the_most(around, left, most, expected):
    volume = np.where(np.indices(around.brain.shape)[2] < 18, left, 5)
    assert around.one_sided(volume, 2, most)[9, 9, 27] == pytest.approx(expected, abs=0.02)
