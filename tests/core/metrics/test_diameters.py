"""Diameters of shapes whose answers are worked out on paper, and against a brute-force search."""

from dataclasses import replace
from math import hypot, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gliomap.core import Geometry, LabelMap, Modality, Region, Scan, Tissue
from gliomap.core.geometry.volume import Volume
from gliomap.core.metrics.diameters import Diameters, Line, find_diameters
from gliomap.core.metrics.measurements import measure, measure_in_scan
from gliomap.core.metrics.response.terms import LesionKind

SPACINGS = [(1, 1, 1), (0.5, 0.5, 5), (0.45, 0.9, 3), (1.2, 0.6, 2)]


def drawn(enhancing, spacing=(1, 1, 1), necrosis=None, shear=0):
    """Labels from functions of x, y and z in millimeters, in edema."""
    shape = tuple(2 * round(half / s) for half, s in zip((30, 30, 15), spacing, strict=True))
    affine = np.diag([*spacing, 1.0])
    affine[0, 1] = shear * spacing[1]
    affine[:3, 3] = -affine[:3, :3] @ ((np.array(shape) - (1, 1, 0)) / 2)
    places = np.tensordot(affine[:3, :3], np.indices(shape), 1) + affine[:3, 3, None, None, None]
    tissues = np.where(enhancing(*places), Tissue.ENHANCING, Tissue.EDEMA).astype(np.uint8)
    if necrosis:
        tissues[necrosis(*places)] = Tissue.NECROSIS
    return LabelMap(tissues, Geometry(shape, affine))


def ellipsoid(long, short, degrees=0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def inside(x, y, z):
        along, across = (x * cos + y * sin) / (long / 2), (y * cos - x * sin) / (short / 2)
        return along**2 + across**2 + (z / 12) ** 2 <= 1

    return inside


def disk(radius, center=0):
    return lambda x, y, z: np.hypot(x - center, y) <= radius


def diameters_of(labels):
    return check_lines(measure(labels).lesions[0].diameters, labels)


def check_lines(found, labels):
    """Check that the two are perpendicular, meet, and stay within enhancement."""
    (a, b), (c, d) = (np.array([line.start, line.end]) for line in (found.long, found.short))
    assert np.dot(b - a, d - c) == pytest.approx(0, abs=1e-5)
    shares = np.linalg.lstsq(np.transpose([b - a, c - d]), c - a)[0]
    assert a + shares[0] * (b - a) == pytest.approx(c + shares[1] * (d - c))
    assert (np.abs(shares - 0.5) <= 0.5 + 1e-6).all()
    for line in (found.long, found.short):
        points = np.linspace((*line.start, 1), (*line.end, 1), 500)[1:-1]
        voxels = np.rint(np.linalg.solve(labels.geometry.affine, points.T)[:3]).astype(int)
        assert (labels.tissues[tuple(voxels)] == Tissue.ENHANCING).all()
    return found


def lengths(found):
    return found.long.length_mm, found.short.length_mm


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("degrees", [0, 30, 115])
def test_an_ellipsoid_gives_its_axes(spacing, degrees):
    found = diameters_of(drawn(ellipsoid(44, 18, degrees), spacing))
    assert lengths(found) == pytest.approx((44, 18), abs=max(spacing[:2]))
    assert found.slice_thickness_mm == pytest.approx(spacing[2])
    assert found.long.start[2] == pytest.approx(found.long.end[2])
    assert found.measurable


def test_sheared_axes():
    found = diameters_of(drawn(ellipsoid(40, 20, 50), (0.5, 0.5, 3), shear=0.3))
    assert lengths(found) == pytest.approx((40, 20), abs=0.6)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 1, 4)])
def test_a_box_gives_its_diagonal(spacing):
    found = diameters_of(drawn(lambda x, y, z: (abs(x) < 20) & (abs(y) < 10), spacing))
    diagonal = hypot(40, 20)
    assert lengths(found) == pytest.approx((diagonal, 20 * diagonal / 40), abs=1)


def test_a_ring_is_measured_in_its_wall():
    found = diameters_of(drawn(disk(24), (0.25, 0.25, 5), necrosis=disk(20)))
    # The long one touches the hole; the short one is longest a fifth of the way along it.
    assert found.long.length_mm == pytest.approx(2 * sqrt(24**2 - 20**2), abs=1)
    assert found.short.length_mm == pytest.approx(sqrt(24**2 - 8**2) - sqrt(20**2 - 8**2), abs=0.7)
    assert not found.measurable


def test_a_crescent_is_measured_along_its_belly():
    found = diameters_of(drawn(disk(20), (0.25, 0.25, 5), necrosis=disk(20, center=12)))
    # The tangent to the hollow at x = -8 is the longest chord, and the belly is 12 mm wide.
    # Slanting lines gain a little on that.
    assert found.long.length_mm <= 2 * sqrt(20**2 - 8**2) + 0.3
    assert 1 <= found.product_mm2 / (2 * sqrt(20**2 - 8**2) * 12) < 1.35


def test_every_axis_order_gives_the_same_lines(axis_orders, turned):
    labels = drawn(ellipsoid(40, 22, 25), (1.5, 2, 3), necrosis=disk(9, center=16))
    labels = replace(labels, geometry=turned(labels.geometry, 10, -15, 20))
    expected = diameters_of(labels)
    for order in axis_orders:
        tissues = np.ascontiguousarray(order.apply(labels.tissues))
        found = measure(LabelMap(tissues, order.geometry(labels.geometry))).lesions[0].diameters
        for line, wanted in ((found.long, expected.long), (found.short, expected.short)):
            assert (*line.start, *line.end) == pytest.approx((*wanted.start, *wanted.end))


def test_an_oblique_grid_is_measured_in_its_own_slices(turned):
    upright = drawn(ellipsoid(44, 18, 30), (0.5, 0.5, 4))
    oblique = replace(upright, geometry=turned(upright.geometry, 20, 10, 15))
    assert lengths(diameters_of(oblique)) == pytest.approx(lengths(diameters_of(upright)))


def test_a_tall_lesion_is_still_measured_axially():
    assert lengths(diameters_of(drawn(disk(4), (0.5, 0.5, 1)))) == pytest.approx((8, 8), abs=0.5)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**16),
    smoothing=st.sampled_from([0, 1, 2]),
    pixel=st.tuples(st.floats(0.4, 2), st.floats(0.4, 2)),
)
def test_the_long_diameter_is_near_the_longest_line_between_two_pixels(seed, smoothing, pixel):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(14, 14)), smoothing)
    inside = field > np.median(field)
    grid = Geometry((14, 14, 1), np.diag([*pixel, 1, 1]))
    voxels = np.array(np.nonzero(inside[..., None]))
    found = find_diameters(voxels, 0 * voxels[0], grid, 1, LesionKind.ENHANCING)[0]
    check_lines(found, LabelMap(np.uint8(Tissue.ENHANCING) * inside[..., None], grid))
    # A line that grazes a corner may fall between the directions and offsets that are tried.
    pixels = np.argwhere(inside)
    paths = np.linspace(pixels[:, None], pixels[None], 60)
    clear = np.ones(paths.shape[1:3], bool)
    for nudge in ((0.25, 0.25), (0.25, -0.25), (-0.25, 0.25), (-0.25, -0.25)):
        clear &= inside[tuple(np.rint(paths + nudge).astype(int).T)].all(axis=2)
    longest = np.linalg.norm((paths[-1] - paths[0]) * pixel, axis=2)[clear].max()
    assert found.long.length_mm >= 0.7 * (longest - min(pixel))


@pytest.mark.parametrize(
    ("short", "thickness", "measurable"),
    [(10, 1, True), (9.9, 1, False), (10, 5, True), (11, 6, False), (12, 6, True)],
)
def test_what_is_measurable(short, thickness, measurable):
    found = Diameters(Line((0, 0, 0), (30, 0, 0)), Line((5, 0, 0), (5, short, 0)), thickness)
    assert (found.measurable, found.product_mm2) == (measurable, pytest.approx(30 * short))


def test_resampling_does_not_make_thick_slices_thin():
    labels = drawn(disk(6))
    thick = Volume(labels.tissues, Geometry(labels.geometry.shape, np.diag([1, 1, 7.0, 1])))
    scan = Scan({Modality.T1C: labels.tissues}, labels.geometry, originals={Modality.T1C: thick})
    assert measure(labels).lesions[0].diameters.measurable
    assert not measure_in_scan(labels, scan).lesions[0].diameters.measurable


def test_there_are_none_without_enhancement():
    assert measure(drawn(disk(0))).lesions[0].diameters is None
    untold = replace(drawn(disk(9)), regions=frozenset({Region.WHOLE}))
    assert measure(untold).lesions[0].diameters is None


def test_two_walls_of_a_cyst_are_not_its_diameters():
    def square(half):
        return lambda x, y, z: (abs(x) < half) & (abs(y) < half)

    found = diameters_of(drawn(square(20), (0.5, 0.5, 5), necrosis=square(17)))
    assert found.long.length_mm == pytest.approx(40, abs=0.5)
    assert not found.measurable


def test_two_arms_with_nothing_between_them_are_not_diameters():
    def arms(x, y, z):
        return ((abs(x + 12) < 4) | (abs(y + 12) < 4)) & (np.maximum(abs(x), abs(y)) < 25)

    assert diameters_of(drawn(arms, (0.5, 0.5, 5))).product_mm2 < 0.6 * 50 * 50


def test_thick_sagittal_slices_count_too():
    labels = drawn(ellipsoid(50, 11, 0), (6, 0.5, 0.5))
    found = measure_in_scan(labels, Scan({Modality.T1C: labels.tissues}, labels.geometry))
    assert found.lesions[0].diameters.slice_thickness_mm == 6


def test_a_lesions_diameters_do_not_depend_on_other_lesions():
    labels = drawn(lambda x, y, z: np.hypot((x + y) / 19, (x - y) / 13) + abs(z) / 9 < 1)
    labels.tissues[labels.tissues == Tissue.EDEMA] = 0
    alone = measure(labels).lesions[0].diameters
    labels.tissues[2, 5, 1] = Tissue.ENHANCING
    found = measure(labels).lesions[0].diameters
    ends = [[*one.long.start, *one.long.end, *one.short.start] for one in (alone, found)]
    assert ends[0] == pytest.approx(ends[1])
