"""Lesions, their sides, and the change between exams."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gliomap.core import Geometry, LabelMap, Modality, Region, Scan, Tissue, volumes
from gliomap.core.geometry.alignment import align
from gliomap.core.metrics.measurements import measure
from gliomap.core.metrics.midline import Midline, find_midline
from gliomap.sample_data import synthetic_case

AT_ZERO = Midline((0, 0, 0), (1, 0, 0))


@pytest.fixture(scope="module")
def scan():
    """Its midline is x = 0."""
    return synthetic_case(spacing=3).scan


def test_volumes_counted_on_paper(phantom):
    phantom.tissues[14:16, 18:20, 9:11] = Tissue.EDEMA
    phantom.tissues[14:17, 2, 2] = Tissue.CAVITY
    found = measure(phantom.labels, AT_ZERO)
    voxel = 3.75 / 1000
    counts = {Tissue.NECROSIS: 3, Tissue.EDEMA: 131, Tissue.ENHANCING: 42, Tissue.CAVITY: 3}
    assert found.tissues_ml == pytest.approx({t: n * voxel for t, n in counts.items()})
    assert found.regions_ml == pytest.approx(volumes(phantom.labels))
    large, small = found.lesions
    assert (large.volume_ml, large.side) == (pytest.approx(168 * voxel), "left")
    assert large.box == np.s_[3:9, 5:16, 4:8]
    assert (small.tissues_ml, small.side) == ({Tissue.EDEMA: pytest.approx(8 * voxel)}, "right")
    assert measure(phantom.labels).lesions[0].side is None


def test_the_side_is_the_patients_in_every_axis_order(phantom, axis_orders):
    for order in axis_orders:
        labels = LabelMap(order.apply(phantom.tissues), order.geometry(phantom.geometry))
        (lesion,) = measure(labels, AT_ZERO).lesions
        assert lesion.side == "left"
        assert labels.tissues[lesion.center]


@pytest.mark.parametrize(("first", "side"), [(0, "both"), (8, "both"), (9, "right")])
def test_a_lesion_on_both_sides(phantom, first, side):
    tissues = np.zeros_like(phantom.tissues)
    tissues[first:, 5:9, 5:9] = Tissue.EDEMA
    midline = Midline((-0.5, 0, 0), (1, 0, 0))
    assert measure(LabelMap(tissues, phantom.geometry), midline).lesions[0].side == side


def test_a_box_is_shown_through_its_middle(phantom):
    tissues = np.zeros_like(phantom.tissues)
    tissues[2:9, 4:15, 3:8] = Tissue.EDEMA
    assert measure(LabelMap(tissues, phantom.geometry)).lesions[0].center == (5, 9, 5)


def test_no_tumor(phantom):
    found = measure(LabelMap(0 * phantom.tissues, phantom.geometry), AT_ZERO)
    assert (found.tissues_ml, found.lesions, found.product_sum_mm2) == ({}, (), 0)
    assert set(found.regions_ml.values()) == {0}


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**16), share=st.floats(0.01, 0.3), order=st.sampled_from("CF"))
def test_lesions_are_scipys_components(seed, share, order):
    rng = np.random.default_rng(seed)
    shape = (9, 11, 7)
    tissues = (rng.integers(1, 5, shape) * (rng.random(shape) < share)).astype(np.uint8, order)
    numbered, count = ndimage.label(tissues, np.ones((3, 3, 3)))
    labels = LabelMap(tissues, Geometry(shape, np.diag([10.0, 10, 10, 1])), frozenset(Region))
    lesions = measure(labels).lesions
    assert sorted(numbered[lesion.center] for lesion in lesions) == list(range(1, count + 1))
    assert sorted(lesions, key=lambda lesion: -lesion.volume_ml) == list(lesions)
    for lesion in lesions:
        number = numbered[lesion.center]
        assert lesion.box == ndimage.find_objects(numbered)[number - 1]
        kinds, counts = np.unique(tissues[numbered == number], return_counts=True)
        assert lesion.tissues_ml == pytest.approx(dict(zip(kinds, counts, strict=True)))
        assert (lesion.diameters is not None) == (Tissue.ENHANCING in kinds)


@pytest.mark.parametrize(("width", "volumes_ml"), [(12, [7.2, 4.8]), (4, [12])])
def test_measurable_cores_in_one_edema_are_lesions_of_their_own(width, volumes_ml):
    tissues = np.full((60, 20, 10), Tissue.EDEMA, np.uint8)
    tissues[4:20, 2:18, 3:7] = Tissue.ENHANCING
    tissues[28 : 28 + width, 4:16, 3:7] = Tissue.ENHANCING
    tissues[50, 10, 5] = Tissue.ENHANCING
    found = measure(LabelMap(tissues, Geometry(tissues.shape, np.eye(4))))
    assert [lesion.volume_ml for lesion in found.lesions] == pytest.approx(volumes_ml, abs=0.1)
    assert found.product_sum_mm2 == pytest.approx(2 * 16**2 + 2 * 12**2 * (width == 12), rel=0.15)
    for lesion in found.lesions:
        assert lesion.box[0].start < lesion.diameters.long.start[0] < lesion.box[0].stop


def assert_is_plane(midline, motion):
    """`motion` took the plane x = 0 to where the midline should be."""
    normal = motion[:3, 0]
    assert np.degrees(np.arccos(np.dot(midline.normal, normal).clip(max=1))) < 2
    assert abs(np.dot(midline.point - motion[:3, 3], normal)) < 1.5


@pytest.mark.parametrize("degrees", [(0, 0, 0), (15, 12, -20), (-10, -25, 30)])
def test_the_midline_of_a_head_turned_in_its_grid(scan, turned, degrees):
    head = turned(scan.geometry, *degrees)
    affine = np.diag([-2.5, 2.5, 6, 1])
    affine[:3, 3] = (270, -200, -80)
    grid = Geometry((90, 110, 36), affine)
    image = align(scan.images[Modality.FLAIR], head, grid, smooth=True)
    midline = find_midline(Scan({Modality.FLAIR: image}, grid))
    assert_is_plane(midline, head.affine @ np.linalg.inv(scan.geometry.affine))


def test_the_midline_does_not_depend_on_storage(scan, axis_orders):
    order = axis_orders[29]
    image = order.apply(scan.images[Modality.T1]) / 100 - 3
    stored = find_midline(Scan({Modality.T1: image}, order.geometry(scan.geometry)))
    assert stored.normal == pytest.approx(find_midline(scan).normal, abs=0.01)
    assert_is_plane(stored, np.eye(4))


def test_what_lies_outside_the_brain_does_not_move_the_midline(scan):
    image = scan.images[Modality.T1]
    cluttered = np.where(image > 0, image, np.random.default_rng(0).integers(0, 40, image.shape))
    assert_is_plane(find_midline(Scan({Modality.T1: cluttered}, scan.geometry)), np.eye(4))
    cluttered[:20][image[:20] == 0] = 900
    masked = Scan({Modality.T1: cluttered}, scan.geometry, brain=image > 0)
    assert_is_plane(find_midline(masked), np.eye(4))
