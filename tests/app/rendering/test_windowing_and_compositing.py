import numpy as np
import pytest

from gliomap.app.rendering.compositing import (
    composite,
    confidence_table,
    dashes,
    edges_of,
    outlines,
    tissue_overlay,
)
from gliomap.app.rendering.windowing import Window, intensity_text
from gliomap.core import Region, Tissue
from gliomap.core.tissues import TISSUE_COLORS


def test_a_window_maps_its_ends_to_black_and_white():
    intensities = np.array([0, 100, 150, 200, 60000], np.uint16)
    assert Window(level=150, width=100).apply(intensities).tolist() == [0, 0, 128, 255, 255]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.001, -5), (1e6, 0)])
def test_the_automatic_window_ignores_background_and_a_hot_voxel(scale, offset):
    image = np.zeros((40, 40, 40))
    image[10:30, 10:30, 10:30] = np.random.default_rng(0).uniform(100, 300, (20, 20, 20))
    image[20, 20, 20] = 1e5
    window = Window.automatic(image * scale + offset)
    assert (window.level - offset) / scale == pytest.approx(200, abs=3)
    assert window.width / scale == pytest.approx(200, abs=3)


def head(brain, scalp=None, lesion=None):
    """A ball with a ventricle. With a scalp it has a dark skull, and noise in the air."""
    rng = np.random.default_rng(0)
    places = np.mgrid[-28:28, -28:28, -28:28]
    radius = np.linalg.norm(places, axis=0)
    image = np.where(radius < 4, brain / 4, rng.normal(brain, brain / 25, radius.shape))
    if lesion:
        image[np.linalg.norm(places - 6, axis=0) < 5] = lesion
    image[radius > 20] = rng.rayleigh(2, (radius > 20).sum()) if scalp else 0
    image[(radius > 22) & (radius < 24)] = scalp or 0
    return image


@pytest.mark.parametrize("scalp", [None, 200, 600])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.01, -3), (300, 0)])
def test_the_brain_is_mid_gray_whether_stripped_or_under_bright_fat(scalp, scale, offset):
    window = Window.automatic(head(100, scalp) * scale + offset)
    ventricle, brain = window.apply(np.array([25, 100]) * scale + offset)
    assert 100 < brain < 160
    assert ventricle < 40


def test_a_lesion_far_brighter_than_the_brain_does_not_burn_out():
    assert Window.automatic(head(100, 600, lesion=400)).ends[1] == pytest.approx(400, abs=1)


@pytest.mark.parametrize(
    ("value", "span", "text"),
    [
        (17360.4, None, "17360"),
        (2.5e6, None, "2500000"),
        (0.00081234, None, "0.0008123"),
        (np.float32(0.1), None, "0.1"),
        (-0.2, 3000, "0"),
        (0, None, "0"),
        (np.nan, None, "nan"),
    ],
)
def test_intensities_are_written_without_an_exponent(value, span, text):
    assert intensity_text(value, span) == text


@pytest.mark.parametrize("mask", [np.ones((40, 40), bool), np.tri(40, dtype=bool)])
def test_dashes_keep_half_of_straight_and_slanted_edges(mask):
    for turns in range(4):
        edges = edges_of(np.rot90(mask, turns))
        assert len(dashes(edges)) / len(edges) == pytest.approx(0.5, abs=0.03)


def test_a_constant_image_still_has_a_window():
    assert Window.automatic(np.full((3, 3, 3), 7)) == Window(level=7, width=1)


def test_labels_blend_over_gray_and_background_stays_clear():
    overlay = tissue_overlay(np.array([[Tissue.BACKGROUND, Tissue.ENHANCING]]), 0.5)
    clear, blended = composite(np.full((1, 2), 100, np.uint8), overlay)[0]
    assert clear.tolist() == [100, 100, 100]
    assert blended == pytest.approx((np.array(TISSUE_COLORS[Tissue.ENHANCING]) + 100) / 2, abs=1)


def test_confidence_is_clear_near_zero_and_then_grows_lighter():
    pixels = confidence_table(1.0)[[0, 2, 10, 40, 70, 100]]
    assert pixels[:, 3].tolist() == [0, 0, 255, 255, 255, 255]
    assert (np.diff(pixels[2:, :3] @ (0.3, 0.59, 0.11)) > 0).all()


def test_outlines_follow_the_pixel_edges_of_each_region():
    tissues = np.zeros((3, 4), np.uint8)
    tissues[1, 2:] = Tissue.EDEMA, Tissue.NECROSIS
    edges = outlines(tissues)
    assert set(edges) == {Region.WHOLE, Region.CORE}
    assert len(edges[Region.WHOLE]) == 6
    square = [[[3, 1], [3, 2]], [[3, 1], [4, 1]], [[3, 2], [4, 2]], [[4, 1], [4, 2]]]
    assert sorted(edges[Region.CORE].tolist()) == square
    assert outlines(np.zeros((3, 4), np.uint8)) == {}
