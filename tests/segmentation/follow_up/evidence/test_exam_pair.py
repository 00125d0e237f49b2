import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import Modality, Region, Scan
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair

OLD, NEW = ((-15, 5, 0), 10), ((22, 0, 5), 7)


def pair_of(source, target):
    return ExamPair.of(source.case.scan, target.case.scan, source.motion_to(target))


def outlined(exam):
    return np.array(np.nonzero(exam.labels.mask(Region.ENHANCING)))


def test_a_subtraction_shows_the_new_lesion_alone_whatever_the_shading(ball_exam):
    before, after = ball_exam(0, [OLD]), ball_exam(1, [OLD, NEW])
    change = pair_of(before, after).subtraction(Modality.T1C)

    def at(point):
        there = np.linalg.solve(after.motion, (*point, 1))[:3]
        return change.voxels[change.geometry.nearest_voxel(change.geometry.to_indices(there))]

    assert at(NEW[0]) == pytest.approx(0.6 / 0.9, abs=0.2)  # fluid, at 0.1, is the zero
    assert abs(at(OLD[0])) < 0.15
    assert np.quantile(np.abs(change.voxels[change.voxels != 0]), 0.75) < 0.04


@pytest.mark.parametrize("kind", LesionKind)
@pytest.mark.parametrize(
    ("before", "now", "verdict"),
    [([NEW], [NEW], True), ([], [NEW], False), ([(NEW[0], 1)], [NEW], False), ([], [], None)],
)
def test_a_spot_looks_the_same_only_if_it_was_there(ball_exam, kind, before, now, verdict):
    source, target = ball_exam(0, before, [], edema=1), ball_exam(1, now, [NEW], edema=1)
    assert pair_of(source, target).looks_the_same(outlined(target), kind) is verdict


def test_a_small_spot_is_known_again_though_the_brain_has_shifted(ball_exam):
    spot = (NEW[0], 2.2)
    source, target = ball_exam(0, [spot]), ball_exam(1, [spot], shift=2)
    assert pair_of(source, target).looks_the_same(outlined(target), LesionKind.ENHANCING)


def test_what_was_not_imaged_cannot_be_compared(ball_exam):
    source, target = ball_exam(0, [NEW]), ball_exam(1, [NEW])
    scan, voxels = source.case.scan, outlined(target)
    left = np.s_[0:36, 0:72, 0:72]
    half = Scan({m: image[left] for m, image in scan.images.items()}, scan.geometry.cropped(left))
    cut = replace(source, case=replace(source.case, scan=half))
    no_t1c = ball_exam(0, [NEW], sequences=[Modality.FLAIR])
    assert pair_of(source, target).imaged_share(voxels, LesionKind.ENHANCING) == 1
    for lacking in (cut, no_t1c):
        assert pair_of(lacking, target).imaged_share(voxels, LesionKind.ENHANCING) == 0
        assert pair_of(lacking, target).looks_the_same(voxels, LesionKind.ENHANCING) is None


def test_a_pair_is_made_once_and_keeps_no_scan_alive(ball_exam):
    source, target = ball_exam(0), ball_exam(1)
    assert pair_of(source, target) is pair_of(source, target)
    pair_of(source, target).subtraction(Modality.T1C)
    scans = [weakref.ref(exam.case.scan) for exam in (source, target)]
    del source, target
    gc.collect()
    assert [scan() for scan in scans] == [None, None]
