"""Dilating bits, and the surface scores that rest on it, against other libraries."""

import numpy as np
import pytest
import surface_distance
from scipy import ndimage

from gliomap.core import Geometry
from gliomap.core.geometry.lattice_distances import PackedSet
from gliomap.core.metrics.surface_distance import compare_surfaces

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:surface_distance")

SPACINGS = [(1.0, 1.0, 1.0), (0.9, 1.3, 0.45), (0.5, 0.5, 5.0)]


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("radius", [0.01, 1.01, 3.33, 12.12])
def test_what_is_reached_is_what_a_distance_transform_finds(spacing, radius):
    mask = np.random.default_rng(0).random((9, 14, 192)) < 0.0005
    expected = ndimage.distance_transform_edt(~mask, spacing) <= radius
    found = PackedSet(mask, spacing).reaches(np.arange(mask.size), radius)
    assert np.array_equal(found, expected.ravel())


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("seed", range(8))
def test_near_and_far_surfaces_score_as_in_surface_distance(spacing, seed):
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(18, 16, 63 + seed)), 2)
    first = field > 0.03
    second = np.roll(field, seed % 3, 1) > 0.03 + 0.003 * seed
    second[..., : 7 * seed] = False
    first, second = (first, second) if seed % 2 else (second, first)
    peer = surface_distance.compute_surface_distances(first, second, spacing)
    found = compare_surfaces(first, second, Geometry(first.shape, np.diag([*spacing, 1])))
    assert found.hd95 == pytest.approx(surface_distance.compute_robust_hausdorff(peer, 95))
    expected = surface_distance.compute_surface_dice_at_tolerance(peer, 1.0001)
    assert found.surface_dice == pytest.approx(expected)
