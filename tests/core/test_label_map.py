"""What a label map takes in, and what it carries through cropping, resampling and scoring."""

from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import Geometry, InputError, LabelMap, Region, Tissue, majority_vote, score
from gliomap.core.label_record import Authorship, LabelRecord, OutlineDoubt
from gliomap.core.label_resampling import resample_labels
from gliomap.core.metrics.agreement import dice

GRID = Geometry((12, 12, 12), np.eye(4))
RECORD = LabelRecord(Authorship.AUTOMATIC, "asc", check_reasons=(OutlineDoubt.VAGUE,))


def block(start=2, stop=8):
    tissues = np.zeros(GRID.shape, np.uint8)
    tissues[start:stop, 2:8, 2:8] = Tissue.EDEMA
    return tissues


def raw_2023():
    values = block() // 2 * 3
    values[4:6, 4:6, 4:6] = 1
    return values


@pytest.mark.parametrize(
    "array", [block() * 1.0, block() > 0, block() * 4, -block().astype(int), raw_2023()]
)
def test_what_is_not_tissues_is_refused_with_a_way_out(array):
    with pytest.raises(InputError, match="from_scheme"):
        LabelMap(array, GRID)


def test_a_wrong_shape_is_refused():
    with pytest.raises(InputError, match="shape"):
        LabelMap(block()[1:], GRID)


def test_raw_values_are_taken_with_their_scheme_and_tissues_with_their_regions():
    assert LabelMap.from_scheme(raw_2023(), GRID, "brats2023").mask(Region.ENHANCING).sum() == 208
    assert not LabelMap(raw_2023(), GRID, frozenset(Region)).mask(Region.ENHANCING).any()


def test_another_grid_is_no_edit_and_hides_none():
    merged = {Tissue.NECROSIS: (Tissue.NECROSIS, Tissue.NON_ENHANCING)}
    labels = LabelMap(block(), GRID, merged=merged, ignored=block(9, 12) > 0).with_record(RECORD)
    coarse = Geometry((6, 6, 6), np.diag([2.0, 2, 2, 1]))
    for placed in (labels.cropped(), resample_labels(labels, coarse)):
        assert (placed.current_record(), placed.merged) == (RECORD, merged)
        assert placed.ignored.any()
    labels.tissues[0, 0, 0] = Tissue.EDEMA
    edited = LabelRecord(Authorship.EDITED, "asc")
    assert labels.cropped().current_record() == edited


def test_a_consensus_is_automatic_only_if_all_are():
    automatic, unknown = LabelMap(block(), GRID).with_record(RECORD), LabelMap(block(), GRID)
    assert majority_vote([automatic] * 2).current_record().authorship is Authorship.AUTOMATIC
    assert majority_vote([automatic, unknown]).current_record().authorship is Authorship.UNKNOWN


def test_ignored_voxels_count_for_nothing():
    reference = LabelMap(block(2, 6), GRID, ignored=np.indices(GRID.shape)[0] >= 6)
    prediction = LabelMap(block(1, 11), GRID)
    whole = score(prediction, reference)[Region.WHOLE]
    assert whole.dice == dice(prediction, reference, Region.WHOLE) == pytest.approx(8 / 9)
    assert whole.specificity == pytest.approx((864 - 180) / (864 - 144))
    assert whole == score(replace(prediction, tissues=block(1, 6)), reference)[Region.WHOLE]


def test_values_that_may_be_raw_give_no_score_of_the_enhancing_tumor():
    values = block()
    values[3:7, 3:7, 3:7] = 3
    with pytest.warns(UserWarning, match="from_scheme"):
        labels = LabelMap(values, GRID)
    scores = score(labels, labels)
    assert scores[Region.ENHANCING] is None
    assert scores[Region.CORE].dice == 1


def test_a_copied_box_is_checked_like_any_other_labels():
    labels, box = LabelMap(block(), GRID), np.s_[0:4, 0:12, 0:12]
    copied = labels.copy_box(box, frozenset({Region.WHOLE}), RECORD)
    assert np.array_equal(copied.tissues, block(2, 4))
    assert (copied.regions, copied.record) == ({Region.WHOLE}, RECORD)
    labels.tissues[0, 0, 0] = 99
    with pytest.raises(InputError, match="numbered"):
        labels.copy_box(box, labels.regions, RECORD)
    with pytest.raises(InputError, match="numbered"):
        replace(copied, tissues=np.roll(labels.tissues, 6, axis=0))
