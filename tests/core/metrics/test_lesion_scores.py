"""Lesion-wise scores against the BraTS 2023 rules, followed to the letter."""

import numpy as np
import pytest
import surface_distance
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gliomap.core import Geometry, LabelMap, Region, Tissue, score

SHAPE = (34, 30, 24)


def scored(found, true, spacing=(1, 1, 1)):
    grid = Geometry(SHAPE, np.diag([*spacing, 1.0]))
    pair = (LabelMap(mask * np.uint8(Tissue.EDEMA), grid) for mask in (found, true))
    scores = score(*pair)[Region.WHOLE]
    return scores.lesion_dice, scores.lesion_hd95


def boxes(*places):
    mask = np.zeros(SHAPE, bool)
    for place in places:
        mask[place] = True
    return mask


def by_the_rules(found, true, spacing):
    touching = np.ones((3, 3, 3))
    grown = ndimage.binary_dilation(true, ndimage.generate_binary_structure(3, 2), iterations=3)
    (zones, zone_count), (pieces, count) = (ndimage.label(m, touching) for m in (grown, found))
    rows = [(0, 374) for piece in range(1, count + 1) if not grown[pieces == piece].any()]
    for zone in range(1, zone_count + 1):
        lesion = true & (zones == zone)
        matched = found & np.isin(pieces, pieces[zones == zone])
        if lesion.sum() * np.prod(spacing) <= 50:
            continue
        if matched.any():
            distances = surface_distance.compute_surface_distances(lesion, matched, spacing)
            dice = surface_distance.compute_dice_coefficient(lesion, matched)
            rows.append((dice, surface_distance.compute_robust_hausdorff(distances, 95)))
        else:
            rows.append((0, 374))
    return tuple(np.mean(rows or [(1, 0)], axis=0))


def test_missed_false_and_tiny_lesions_on_paper():
    hit, missed, tiny = np.s_[:6, :6, :6], np.s_[20:24, :4, :4], np.s_[:5, 20:25, :2]
    false = np.s_[30, 25, 20]
    assert scored(boxes(hit, false), boxes(hit, missed, tiny)) == pytest.approx((1 / 3, 748 / 3))
    assert scored(boxes(hit, tiny), boxes(hit, tiny)) == (1, 0)
    assert scored(boxes(), boxes(tiny)) == scored(boxes(), boxes()) == (1, 0)
    assert scored(boxes(false), boxes()) == scored(boxes(), boxes(hit)) == (0, 374)


@pytest.mark.parametrize(("gap", "dice"), [(6, 2 / 3), (7, 1 / 2), (20, 1 / 2)])
def test_close_lesions_are_one(gap, dice):
    first, second = np.s_[:5, :5, :5], np.s_[5 + gap : 10 + gap, :5, :5]
    assert scored(boxes(first), boxes(first, second))[0] == pytest.approx(dice)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**16),
    share=st.floats(0.003, 0.06),
    spacing=st.tuples(*[st.sampled_from([0.7, 1.0, 1.3, 3.1])] * 3),
)
def test_random_lesions(seed, share, spacing):
    rng = np.random.default_rng(seed)
    base, other = (ndimage.gaussian_filter(rng.normal(size=SHAPE), 2, mode="wrap") for _ in "ab")
    found, true = (field > np.quantile(field, 1 - share) for field in (base + other / 2, base))
    found |= rng.random(SHAPE) < 0.0003
    assert scored(found, true, spacing) == pytest.approx(by_the_rules(found, true, spacing))


def test_lesions_are_counted_as_found_missed_and_false():
    hit, lost, tiny = np.s_[:5, :5, :5], np.s_[20:25, :5, :5], np.s_[:2, 20:22, :2]
    true = boxes(hit, lost, tiny, np.s_[20:25, 20:25, :5])
    found = boxes(np.s_[:2, :5, :5], np.s_[3:5, :5, :5], tiny, *((x, 9, 20) for x in (2, 9, 16)))
    grid = Geometry(SHAPE, np.eye(4))
    whole = score(*(LabelMap(m * np.uint8(Tissue.EDEMA), grid) for m in (found, true)))["whole"]
    assert (whole.lesions_found, whole.lesions_missed, whole.lesions_false) == (1, 2, 3)
