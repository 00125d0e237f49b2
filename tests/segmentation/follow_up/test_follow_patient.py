import datetime
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gliomap.core import (
    Cancelled,
    InputError,
    LabelMap,
    Modality,
    Progress,
    Region,
    Scan,
    measure,
    volumes,
)
from gliomap.core.case import Exam
from gliomap.core.label_resampling import following
from gliomap.core.metrics.response.visits import Visit
from gliomap.sample_data import synthetic_case, synthetic_series
from gliomap.segmentation import DifferentPatients, follow, with_motion
from gliomap.segmentation.follow_up.exam_joining import (
    OTHER_TAGS,
    POOR_MATCH,
    SAME_IMAGES,
    check_identity,
    join_exam,
)
from gliomap.segmentation.follow_up.timeline import TimelineExam, in_order


@pytest.fixture(scope="module")
def series():
    return synthetic_series(spacing=2.0)


def joined(first, second, **options):
    return join_exam([join_exam([], first, first.reference)], second, second.reference, **options)


def test_a_series_given_in_any_order_responds_and_then_progresses(series):
    shuffled = [replace(series[index], reference=None) for index in (2, 0, 3, 1)]
    exams = follow(shuffled).exams
    assert [one.exam.key for one in exams] == [1, 3, 0, 2]
    assert [one.response and one.response.category for one in exams] == [None, "PR", "PR", "PD"]
    assert [one.new_lesions for one in exams] == [0, 0, 0, 1]
    pieces = (ndimage.label(one.exam.labels.tissues, np.ones((3, 3, 3)))[0] for one in exams)
    sizes_ml = [np.bincount(one.ravel())[1:] * 0.008 for one in pieces]
    # Some processors' rounding leaves specks of edema, which are no lesions below 0.15 mL.
    assert [np.count_nonzero(one >= 0.15) for one in sizes_ml] == [1, 1, 1, 2]
    assert np.concatenate(sizes_ml).min() >= 0.05  # what noise leaves below this is cleared
    found = [one.measurements.regions_ml[Region.ENHANCING] for one in exams]
    true = [volumes(case.reference)[Region.ENHANCING] for case in series]
    assert np.divide(found, found[0]) == pytest.approx(np.divide(true, true[0]), abs=0.08)


def test_given_labels_are_measured_as_they_are_and_typed_dates_count(series):
    cases = series[:2]
    visits = [Visit(datetime.date(2030, 1, 1)), Visit()]
    exams = follow(cases, [case.reference for case in cases], visits=visits).exams
    assert [one.exam.key for one in exams] == [1, 0]
    assert [one.measurements.regions_ml for one in exams] == [
        volumes(case.reference) for case in cases[::-1]
    ]


@pytest.mark.parametrize(
    "theirs",
    [Exam("Roe^Jo", "1"), Exam("Doe^Jo", "2"), Exam(birth_date=datetime.date(1950, 1, 1))],
)
def test_other_tags_are_refused_unless_the_user_insists(series, theirs):
    first = replace(series[0], exam=Exam("Doe^Jo", "1", datetime.date(1960, 1, 1)))
    second = replace(series[1], exam=theirs)
    with pytest.raises(DifferentPatients, match="differ"):
        follow([first, second])
    assert joined(first, second, same_patient=True).doubts == (OTHER_TAGS,)


def test_a_name_spelled_otherwise_or_left_out_is_the_same_patient(series):
    cases = [replace(series[0], exam=Exam(name)) for name in ("DOE^JO", "Jo Doe", None)]
    assert check_identity(cases[0], cases[1:]) is None


def test_another_brain_is_refused_unless_no_sequence_is_shared(series):
    case, t1 = series[0], series[0].scan.images[Modality.T1]
    back_to_front = synthetic_case(1, spacing=2.0).scan.images[Modality.FLAIR][:, ::-1]
    stranger = replace(case, scan=Scan({Modality.FLAIR: back_to_front}, case.scan.geometry))
    with pytest.raises(DifferentPatients, match="brains do not match"):
        joined(case, stranger)
    only_t1 = replace(case, scan=Scan({Modality.T1: t1}, case.scan.geometry))
    assert joined(only_t1, stranger).doubts == (POOR_MATCH,)


def test_a_poor_alignment_is_avoided_or_else_its_doubt_is_handed_on(series):
    first, second, third = series[:3]
    sound = join_exam([], first, first.reference)
    far_off = np.eye(4) + 30 * np.eye(4, k=3)
    poor = TimelineExam(1, second, second.reference, far_off, doubts=(POOR_MATCH,))
    added = join_exam([sound, poor], third, third.reference)
    assert added.doubts == ()
    assert added.motion == pytest.approx(joined(first, third).motion)
    assert join_exam([poor], third, third.reference).doubts == (POOR_MATCH,)


def test_exams_that_share_no_sequence_are_one_patients(series):
    first, second = (
        replace(case, scan=Scan({m: case.scan.images[m]}, case.scan.geometry))
        for case, m in zip(series, (Modality.T1C, Modality.FLAIR), strict=False)
    )
    assert joined(first, second).doubts == ()


def test_a_bare_mask_on_t1c_alone_is_doubted(series):
    cases = [
        replace(c, scan=Scan({Modality.T1C: c.scan.images[Modality.T1C]}, c.scan.geometry))
        for c in series[:2]
    ]
    masks = [
        LabelMap.from_scheme(c.reference.mask(Region.ENHANCING), c.scan.geometry, "1=whole")
        for c in cases
    ]
    assert "1=enhancing" in " ".join(follow(cases, masks).exams[1].response.doubts)


def test_healthy_white_matter_does_not_overrule_given_labels():
    case = synthetic_case(spacing=2.0, tumor=False)
    grid = case.scan.geometry
    points = np.moveaxis(np.indices(grid.shape), 0, -1) * 2.0 - np.subtract(grid.shape, 1)
    old, new = (np.linalg.norm(points - at, axis=-1) < 8 for at in ((32, -20, 15), (44, 20, 15)))
    masks = old, old | new, old & new
    labels = [LabelMap.from_scheme(mask, grid, "1=enhancing") for mask in masks]
    assert [one.response.category for one in follow([case] * 3, labels).exams[1:]] == ["PD", "CR"]


def test_labels_that_lie_elsewhere_are_refused(series):
    labels = series[1].reference
    far_off = replace(labels, geometry=labels.geometry.moved(np.eye(4) + 300 * np.eye(4, k=3)))
    with pytest.raises(InputError, match="not its position"):
        follow(series[:2], [None, far_off])
    blank = replace(labels, tissues=np.zeros_like(labels.tissues)).cropped()
    assert follow(series[1:2], [blank]).exams[0].lesions == ()


def test_given_labels_follow_the_registration_of_their_sequence():
    case = synthetic_case(spacing=4.0)
    labels = following(case.reference, Modality.FLAIR, case.reference)
    moved = with_motion(case, Modality.FLAIR, np.eye(4) + 8 * np.eye(4, k=3))
    (exam,) = follow([moved], [labels]).exams
    before, after = (measure(one).lesions[0].center_mm for one in (labels, exam.exam.labels))
    assert np.subtract(after, before) == pytest.approx((8, 0, 0))


def test_an_exam_that_shows_no_tumor_is_not_evaluable_and_stops_nothing(series):
    scan = series[1].scan
    only_t2 = replace(series[1], scan=Scan({Modality.T2: scan.images[Modality.T2]}, scan.geometry))
    exams = follow([series[0], only_t2, series[2]]).exams
    assert [one.response.category for one in exams[1:]] == ["NE", "PR"]


def test_the_same_exam_twice_is_doubted(series):
    assert joined(series[0], series[0]).doubts == (SAME_IMAGES,)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.dates(), max_size=8))
def test_dated_exams_are_sorted_and_the_others_keep_their_places(dates):
    exams = [TimelineExam(key, None, None, visit=Visit(date)) for key, date in enumerate(dates)]
    ordered = in_order(exams)
    assert [e.visit.date for e in ordered if e.visit.date] == sorted(filter(None, dates))
    assert all(e.key == place for place, e in enumerate(ordered) if not e.visit.date)


def test_bad_arguments_and_canceling_stop_the_work(series):
    with pytest.raises(InputError, match="no exam"):
        follow([])
    with pytest.raises(InputError, match="2 exams but 1 segmentations"):
        follow(series[:2], [None])
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        follow(series[:2], progress=progress)
