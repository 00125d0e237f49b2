"""Tracing and filling polygons, against Matplotlib's test of points and areas on paper."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path

from gliomap.core.io.formats.dicom.rtstruct.contour_filling import fill_polygons
from gliomap.core.io.formats.dicom.rtstruct.contour_tracing import trace_polygons

SEEDS = st.integers(0, 2**32 - 1)


def inside(polygon, shape):
    return Path(polygon).contains_points(np.argwhere(np.ones(shape))).reshape(shape)


def filled(polygons, shape=(16, 16), **options):
    plane = np.zeros(shape, bool)
    fill_polygons([np.array(polygon, float) for polygon in polygons], plane, **options)
    return plane


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(SEEDS, st.floats(0.1, 0.97), st.sampled_from([4, 12, 1600]))
def test_each_pixel_of_a_mask_lies_in_exactly_one_polygon(seed, density, max_points):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(1, 14, 2)) < density
    polygons = trace_polygons(mask, max_points)
    assert all(4 <= len(polygon) <= max_points for polygon in polygons)
    covered = sum((inside(polygon, mask.shape) for polygon in polygons), np.zeros(mask.shape))
    assert np.array_equal(covered, mask)
    areas = [(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 for x, y in map(np.transpose, polygons)]
    assert 0.99 * mask.sum() <= sum(areas) <= mask.sum()
    # rt-utils rounds each point to a pixel, and fills it.
    assert all(mask[tuple(np.rint(polygon).astype(int).T)].all() for polygon in polygons)
    assert np.array_equal(filled(polygons, mask.shape), mask)


def test_a_ring_is_one_contour_and_its_island_another():
    mask = np.ones((7, 7), bool)
    mask[1:6, 1:6] = False
    mask[3, 3] = True
    ring, island = trace_polygons(mask, 1600)
    assert {*map(tuple, ring.round(1))} >= {*square(-0.5, 6.5), *square(0.5, 5.5)}
    assert {*map(tuple, island.round(1))} == {*square(2.5, 3.5)}
    assert len(trace_polygons(np.eye(3, dtype=bool), 1600)) == 3


@settings(max_examples=60, derandomize=True, deadline=None)
@given(SEEDS)
def test_any_polygon_is_filled_even_odd_in_either_winding(seed):
    rng = np.random.default_rng(seed)
    polygon = rng.uniform(0, 15, (rng.integers(3, 12), 2))
    found = filled([polygon])
    assert np.array_equal(found, filled([polygon[::-1]]))
    for point in np.argwhere(found != inside(polygon, found.shape)):  # only what is on the path
        runs, to_point = np.roll(polygon, -1, 0) - polygon, point - polygon
        along = ((to_point * runs).sum(1) / (runs**2).sum(1)).clip(0, 1)
        assert np.linalg.norm(to_point - along[:, None] * runs, axis=1).min() < 0.05


def test_nested_contours_alternate_and_overlapping_ones_unite():
    nested = [square(4.5, 6.5), square(0.5, 10.5), square(2.5, 8.5)]
    assert filled(nested).sum() == 100 - 36 + 4
    assert filled([square(0.5, 4.5), square(0.5, 4.5)[::-1]]).sum() == 16
    overlapping = [square(0.5, 4.5), square(2.5, 6.5)]
    assert filled(overlapping).sum() == 32 - 4
    assert filled(overlapping, is_xor=True).sum() == 32 - 8


def test_centers_on_the_path_are_inside():
    """As they are meant by programs that join the centers of a mask's outermost pixels."""
    assert filled([np.add(square(2, 8), 0.004), square(4, 6)]).sum() == 49 - 1
    assert filled([[(4, 1), (7, 4), (4, 7), (1, 4)]]).sum() == 25
    assert filled([[(3, 3)], [(5, 5), (5, 7)]]).sum() == 4
