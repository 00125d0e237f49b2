"""Scores against counts on paper and against the surface-distance package."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import surface_distance
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gliomap.core import Geometry, LabelMap, Misplaced, Region, Tissue, score, volumes

SHAPE = (10, 12, 14)
GRID = Geometry(SHAPE, np.diag([1.0, 2.0, 2.5, 1.0]))


def box(where, tissue=Tissue.ENHANCING, grid=GRID):
    tissues = np.zeros(SHAPE, np.uint8)
    tissues[where] = tissue
    return LabelMap(tissues, grid, frozenset(Region))


NOTHING = box(np.s_[:0])


def test_overlap_counted_on_paper():
    # 2 x 4 x 5 = 40 predicted and 4 x 4 x 5 = 80 true voxels share 20, of 1680 of 5 cubic mm.
    scores = score(box(np.s_[1:3, 2:6, 3:8]), box(np.s_[2:6, 2:6, 3:8]))[Region.CORE]
    counted = {name: value for name, value in asdict(scores).items() if name != "surface_dice"}
    assert counted == pytest.approx(
        {
            "dice": 40 / 120,
            "jaccard": 20 / 100,
            "sensitivity": 20 / 80,
            "specificity": 1580 / 1600,
            "precision": 20 / 40,
            "hd95": 3,
            "volume_ml": 0.2,
            "reference_volume_ml": 0.4,
            "lesion_dice": 40 / 120,
            "lesion_hd95": 3,
            "lesions_found": 1,
            "lesions_missed": 0,
            "lesions_false": 0,
        }
    )


@pytest.mark.parametrize(
    ("tissue", "regions"),
    [
        (Tissue.EDEMA, ["whole"]),
        (Tissue.NECROSIS, ["whole", "core"]),
        (Tissue.NON_ENHANCING, ["whole", "core"]),
        (Tissue.CORE, ["whole", "core"]),
        (Tissue.ENHANCING, ["whole", "core", "enhancing"]),
        (Tissue.CAVITY, []),
    ],
)
def test_the_regions_that_a_tissue_is_in(tissue, regions):
    expected = {region: 0.04 if region in regions else 0 for region in Region}
    assert volumes(box(np.s_[:2, :2, :2], tissue)) == pytest.approx(expected)


def test_empty_masks_score_as_in_brats():
    something = box(np.s_[2:4, 2:4, 2:4])
    for prediction, reference, expected in (
        (NOTHING, NOTHING, (1, 1, 0, None, None)),
        (NOTHING, something, (0, 0, 374, 0, None)),
        (something, NOTHING, (0, 0, 374, None, 0)),
    ):
        got = score(prediction, reference)[Region.WHOLE]
        assert (got.dice, got.jaccard, got.hd95, got.sensitivity, got.precision) == expected
    assert score(something, box(np.s_[:]))[Region.WHOLE].specificity is None


def test_a_region_that_either_side_cannot_tell_has_no_score(phantom):
    coarse = replace(phantom.labels, regions=frozenset({Region.WHOLE, Region.CORE}))
    for pair in ((coarse, phantom.labels), (phantom.labels, coarse)):
        assert [scores is None for scores in score(*pair).values()] == [False, False, True]
    assert volumes(coarse)[Region.ENHANCING] is None


def test_a_cropped_reference_does_not_hide_false_positives(phantom):
    prediction = replace(phantom.labels, tissues=phantom.tissues.copy())
    prediction.tissues[14:18, 18:22, 9:12] = Tissue.EDEMA
    expected = score(prediction, phantom.labels)
    assert expected[Region.WHOLE].dice == pytest.approx(2 * 168 / (2 * 168 + 48))
    assert score(prediction, phantom.labels.cropped()) == expected


def test_a_misplaced_prediction_is_an_error_not_a_dice_of_zero(phantom):
    bare = LabelMap(phantom.tissues, Geometry(phantom.shape, np.eye(4)))
    with pytest.raises(Misplaced, match="identity affine"):
        score(bare, phantom.labels)


def test_distances_follow_sheared_axes():
    sheared = np.eye(4)
    sheared[0, 1] = 0.75
    grid = Geometry(SHAPE, sheared)
    # One step along the second axis is hypot(0.75, 1) = 1.25 mm.
    moved = score(box(np.s_[4, 2, 4], grid=grid), box(np.s_[4, 6, 4], grid=grid))[Region.WHOLE]
    assert moved.hd95 == pytest.approx(4 * 1.25)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**16),
    smoothing=st.sampled_from([0, 1, 2]),
    spacing=st.tuples(*[st.floats(0.4, 6)] * 3),
    filled=st.tuples(*[st.floats(0.01, 0.9)] * 2),
)
def test_scores_agree_with_the_surface_distance_package(seed, smoothing, spacing, filled):
    rng = np.random.default_rng(seed)
    fields = [ndimage.gaussian_filter(rng.normal(size=SHAPE), smoothing) for _ in filled]
    found, true = (f < np.quantile(f, share) for f, share in zip(fields, filled, strict=True))
    grid = Geometry(SHAPE, np.diag([*spacing, 1]))
    scores = score(box(found, grid=grid), box(true, grid=grid))[Region.WHOLE]
    distances = surface_distance.compute_surface_distances(true, found, spacing)
    assert scores.hd95 == pytest.approx(surface_distance.compute_robust_hausdorff(distances, 95))
    assert scores.dice == pytest.approx(surface_distance.compute_dice_coefficient(true, found))
    at_1_mm = surface_distance.compute_surface_dice_at_tolerance(distances, 1.0001)
    assert scores.surface_dice == pytest.approx(at_1_mm)
