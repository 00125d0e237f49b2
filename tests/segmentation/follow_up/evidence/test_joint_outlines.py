import math
from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import Authorship, InputError, LabelRecord, Modality, Region, Tissue, volumes
from gliomap.core.label_record import OutlineDoubt
from gliomap.segmentation.follow_up.evidence.joint_outlines import outline_together
from gliomap.segmentation.follow_up.evidence.label_transfer import CARRIED, carry_labels

HERE, THERE = (-15, 5, 0), (22, 0, 5)
TUMOR, NODULE = (HERE, 12), (THERE, 7)


def ml(*radii):
    return sum(4 / 3 * math.pi * radius**3 / 1000 for radius in radii)


def measured(exams, region=Region.ENHANCING):
    return [volumes(exam.labels)[region] for exam in outline_together(exams)]


@pytest.mark.parametrize("drawn", [10.5, 13.5])
def test_an_unchanged_tumor_keeps_its_volume_however_it_is_outlined_later(ball_exam, drawn):
    exams = [ball_exam(0, [TUMOR]), ball_exam(1, [TUMOR], [(HERE, drawn)])]
    assert measured(exams) == pytest.approx([ml(12)] * 2, rel=0.04)
    assert measured(exams, Region.WHOLE) == pytest.approx([ml(15)] * 2, rel=0.04)


@pytest.mark.parametrize("radius", [9.5, 12.5, 13.7, 20])
def test_a_change_is_measured_though_the_later_outline_is_too_wide(ball_exam, radius):
    exams = [ball_exam(0, [TUMOR]), ball_exam(1, [(HERE, radius)], [(HERE, radius + 1.5)])]
    assert measured(exams)[1] == pytest.approx(ml(radius), rel=0.1)


def test_an_outline_moves_with_its_tissue(ball_exam):
    first, moved = ball_exam(0, [TUMOR], [(HERE, 8)]), ball_exam(1, [TUMOR], [(HERE, 8)], shift=4)
    blank = replace(moved, labels=replace(moved.labels, tissues=0 * moved.labels.tissues))
    carried, true = (
        one.mask(Region.ENHANCING) for one in (carry_labels(first, blank), moved.labels)
    )
    # Left in place, it would hold 63 % of the ball.
    assert (carried & true).sum() / true.sum() > 0.85


def test_a_lesion_that_has_gone_leaves_nothing(ball_exam):
    exams = [ball_exam(0, [TUMOR, NODULE]), ball_exam(1, [TUMOR])]
    later = outline_together(exams)[1].labels
    assert not later.tissues[later.tissues.shape[0] * 5 // 8 :].any()


def test_a_lesion_that_is_found_late_is_outlined_wherever_it_showed(ball_exam):
    exams = [
        ball_exam(0, [TUMOR]),
        ball_exam(1, [TUMOR, NODULE], [TUMOR], gain=1.2),
        ball_exam(2, [TUMOR, NODULE], [TUMOR], gain=1.2),
        ball_exam(3, [TUMOR, NODULE], gain=1.2),
    ]
    right = [exam.labels.mask(Region.ENHANCING)[45:].sum() for exam in outline_together(exams)]
    assert np.multiply(right, 1.5**3 / 1000) == pytest.approx([0, *[ml(7)] * 3], rel=0.15)


def test_a_new_nodule_that_nobody_outlined_is_found_and_flagged(ball_exam):
    exams = [ball_exam(0, [TUMOR]), ball_exam(1, [TUMOR, NODULE], [TUMOR])]
    first, second = measured(exams)
    assert second - first == pytest.approx(ml(7), rel=0.2)
    assert OutlineDoubt.BY_SUBTRACTION in outline_together(exams)[1].labels.record.check_reasons


def test_a_new_spot_in_flair_is_flagged_but_not_outlined(ball_exam):
    first, later, same = (
        ball_exam(seed, shown, [TUMOR], sequences=[Modality.FLAIR])
        for seed, shown in enumerate(([TUMOR], [TUMOR, NODULE], [TUMOR]))
    )
    labels = outline_together([first, later])[1].labels
    assert labels.record.check_reasons == (OutlineDoubt.NEW_IN_FLAIR,)
    assert volumes(labels)[Region.WHOLE] == pytest.approx(ml(15), rel=0.04)
    assert outline_together([first, same])[1].labels.record.check_reasons == ()


def test_new_blood_is_no_nodule(ball_exam):
    later = ball_exam(1, [TUMOR, NODULE], [TUMOR])
    images = later.case.scan.images
    images[Modality.T1] = images[Modality.T1C]
    assert measured([ball_exam(0, [TUMOR]), later]) == pytest.approx([ml(12)] * 2, rel=0.04)


def test_a_persons_labels_stand_and_guide_the_exams_on_both_sides(ball_exam):
    exams = [ball_exam(seed, [TUMOR, NODULE]) for seed in (0, 2)]
    exams.insert(1, ball_exam(1, [TUMOR, NODULE], [TUMOR], keep_labels=True))
    assert outline_together(exams)[1].labels is exams[1].labels
    assert measured(exams) == pytest.approx([ml(12)] * 3, rel=0.04)


def test_an_exam_without_t1c_is_passed_over_as_a_source(ball_exam):
    exams = [
        ball_exam(0, [TUMOR]),
        ball_exam(1, [TUMOR], sequences=[Modality.FLAIR]),
        ball_exam(2, [TUMOR], [(HERE, 10)]),
    ]
    assert measured(exams)[2] == pytest.approx(ml(12), rel=0.04)


def test_nothing_is_carried_past_a_doubtful_alignment_or_an_operation(ball_exam):
    first, operated = ball_exam(0, [TUMOR]), ball_exam(1, [TUMOR])
    tissues = operated.labels.tissues
    tissues[tissues == Tissue.ENHANCING] = Tissue.CAVITY
    for later in (operated, ball_exam(1, [TUMOR], doubts=("badly aligned",))):
        assert outline_together([first, later])[1].labels is later.labels


def test_an_added_exam_leaves_the_earlier_outlines_as_they_were_made(ball_exam):
    exams = [ball_exam(seed, [TUMOR]) for seed in range(3)]
    assert outline_together(exams[:2])[1].labels is outline_together(exams)[1].labels


def test_a_correction_is_carried_with_its_necrosis_and_said_to_be_edited(ball_exam):
    first, second = ball_exam(0, [TUMOR, NODULE], [TUMOR]), ball_exam(1, [TUMOR, NODULE])
    center = ball_exam(0, [], [(HERE, 7)]).labels.mask(Region.ENHANCING)
    first.labels.tissues[center] = Tissue.NECROSIS
    first = replace(first, labels=first.labels.with_record(LabelRecord(Authorship.MANUAL)))
    carried = carry_labels(first, second)
    found = volumes(carried)
    assert found[Region.CORE] == pytest.approx(ml(12), rel=0.05)
    assert found[Region.ENHANCING] == pytest.approx(ml(12) - ml(7), rel=0.05)
    assert (carried.record.authorship, carried.record.notes) == (Authorship.EDITED, (CARRIED,))


def test_nothing_can_be_carried_without_a_shared_sequence(ball_exam):
    first, second = (
        ball_exam(seed, [TUMOR], sequences=[modality])
        for seed, modality in enumerate((Modality.T1C, Modality.FLAIR))
    )
    with pytest.raises(InputError, match="share no sequence"):
        carry_labels(first, second)
