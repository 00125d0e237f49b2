"""The editions' rules, on lesions whose scores are known on paper."""

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Geometry, InputError, LabelMap, LesionRules, Region, Tissue, score
from gliomap.core.metrics.lesion_rules import LESION_RULES, choose_lesion_rules

GRID = Geometry((60, 12, 12), np.eye(4))


def bars(*spans, side=4):
    tissues = np.zeros(GRID.shape, np.uint8)
    for start, stop in spans:
        tissues[start:stop, 4 : 4 + side, 4 : 4 + side] = Tissue.ENHANCING
    return LabelMap(tissues, GRID)


def counts(scores, region=Region.WHOLE):
    return scores[region].lesions_found, scores[region].lesions_missed, scores[region].lesions_false


@pytest.mark.parametrize("dilation", [0, 1, 2, 5])
def test_lesions_are_the_components_of_scipys_dilation(dilation):
    mask = np.random.default_rng(dilation).random((50, 40, 30)) < 0.0006
    grown = ndimage.binary_dilation(mask, ndimage.generate_binary_structure(3, 2), dilation)
    labels = LabelMap(mask * np.uint8(Tissue.EDEMA), Geometry(mask.shape, np.eye(4)))
    expected = ndimage.label(grown if dilation else mask, np.ones((3, 3, 3)))[1]
    assert counts(score(labels, labels, lesions=LesionRules(dilation, 0))) == (expected, 0, 0)


def test_since_2024_false_pieces_are_grouped_and_small_ones_left_out():
    true, found = bars((2, 10)), bars((2, 10), (25, 27), (29, 31), (50, 51))
    assert counts(score(found, true)) == (1, 0, 3)
    scores = score(found, true, lesions="brats2024")
    assert counts(scores) == (1, 0, 1)
    assert counts(scores, Region.ENHANCING) == (1, 0, 2)  # 16 mm³ is over 10, and not over 20
    assert (scores[Region.WHOLE].lesion_dice, scores[Region.WHOLE].lesion_hd95) == (0.5, 337 / 2)


def test_the_penalty_is_that_of_a_missed_lesion_and_the_scores_can_be_left_out():
    true, found = bars((2, 10), (40, 50)), bars((2, 10))
    assert score(found, true, lesions={"penalty_mm": 100})[Region.WHOLE].lesion_hd95 == 50
    assert counts(score(found, true, lesions="none")) == (None, None, None)


@pytest.mark.parametrize(
    ("name", "scheme", "edition"),
    [
        ("p1", None, "brats2023"),
        ("p1", "brats2024_ped", "brats2024_ped"),
        ("BraTS-MEN-00004-000-seg", "brats2023", "brats2023_men"),
        ("BraTS-MET-00004-000-seg", "brats2025_met", "brats2024_met"),
        ("BraTS-GLI-00005-100", "brats2021", "brats2024"),
    ],
)
def test_the_edition_is_told_by_name_and_scheme(name, scheme, edition):
    assert choose_lesion_rules(None, [name], scheme) == LESION_RULES[edition]


@pytest.mark.parametrize(
    "choice",
    ["brats1999", 3, {"size": 1}, {"dilation": 1.5}, {"penalty_mm": float("nan")}],
)
def test_bad_rules_are_refused(choice):
    with pytest.raises(InputError):
        choose_lesion_rules(choice)
