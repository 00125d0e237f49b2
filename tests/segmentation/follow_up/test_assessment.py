"""Lesions and responses in drawn exams, whose truth is known from their geometry."""

import datetime
import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gliomap.core import (
    Cancelled,
    Case,
    Disease,
    Geometry,
    InputError,
    LabelMap,
    LabelRecord,
    Modality,
    Progress,
    Region,
    Scan,
    Tissue,
    Visit,
)
from gliomap.core.metrics.diameters import Diameters, Line
from gliomap.core.metrics.midline import Midline
from gliomap.segmentation import (
    Course,
    TimelineExam,
    assess,
    correct_match,
    toggle_target,
)
from gliomap.segmentation.follow_up import assessment
from gliomap.segmentation.follow_up.lesions import matching, pieces

SHAPE = (80, 72, 56)
GRID = Geometry(SHAPE, np.c_[np.eye(4, 3), [-39.5, -35.5, -27.5, 1]])
POINTS = np.moveaxis(np.indices(SHAPE, np.float32), 0, -1) + GRID.affine[:3, 3].astype(np.float32)
# The brightness of each tissue, from the background to the cavity.
BRIGHTNESS = {
    Modality.T1C: np.uint8([100, 50, 90, 90, 200, 20]),
    Modality.FLAIR: np.uint8([100, 150, 180, 180, 170, 20]),
}
RIGHT, LEFT, FRONT = (18, 0, 0), (-18, 0, 0), (0, 22, 0)


@pytest.fixture(autouse=True)
def known_midline(monkeypatch):
    monkeypatch.setattr(assessment, "find_midline", lambda scan: Midline((0, 0, 0), (1, 0, 0)))


def ball(center, size, tissue=Tissue.ENHANCING):
    """An ellipsoid with one diameter or three, in millimeters."""
    return lambda at: np.square(2 * (at - np.float32(center)) / size).sum(axis=-1) <= 1, tissue


def draw(shapes, at=POINTS):
    tissues = np.zeros(SHAPE, np.uint8)
    for is_inside, tissue in shapes:
        tissues[is_inside(at)] = tissue
    return tissues


def exam(*shapes, unlabeled=(), sequences=tuple(BRIGHTNESS), cut=None, motion=None, **fields):
    """An exam that shows the shapes. Its labels lack the unlabeled ones."""
    at = POINTS if motion is None else POINTS @ motion[:3, :3].T + motion[:3, 3]
    tissues = draw(shapes, at)
    shown = draw([*unlabeled, *shapes], at) if unlabeled else tissues
    images = {name: BRIGHTNESS[name][shown] for name in sequences}
    for image in images.values():
        image[20:60, 4:10, 16:40] = 20  # a ventricle
        image[[0, -1]] = image[:, [0, -1]] = image[..., [0, -1]] = 0
        if cut:
            image[cut] = tissues[cut] = 0
    regions = fields.pop("regions", Region)
    labels = LabelMap(tissues, GRID, frozenset(set(regions)))
    motion = np.eye(4) if motion is None else motion
    return TimelineExam(0, Case("drawn", Scan(images, GRID)), labels, motion, **fields)


def keyed(*exams):
    return [replace(one, key=key) for key, one in enumerate(exams)]


def followed(*exams, **course):
    return assess(keyed(*exams), Course(**course))


def again(follow_up, course):
    return assess([one.exam for one in follow_up.exams], course)


def trends(follow_up, index=-1):
    return {one.number: one.trend and str(one.trend) for one in follow_up.exams[index].lesions}


def categories(follow_up):
    return " ".join(one.response.category for one in follow_up.exams if one.response)


def test_each_lesion_keeps_its_number_and_has_its_trend():
    back = (0, -20, 0)
    result = followed(
        exam(ball(RIGHT, 20), ball(LEFT, 16), ball(FRONT, 12), ball(back, 8)),
        exam(ball(RIGHT, 14), ball(LEFT, 21), ball(FRONT, 12), ball((0, 0, 18), 7)),
    )
    assert trends(result, 0) == dict.fromkeys([1, 2, 3, 4])
    assert trends(result) == {1: "shrinking", 2: "growing", 3: "stable", 4: "gone", 5: "new"}
    later = result.exams[1]
    assert [one.side for one in later.lesions[:3]] == ["right", "left", "both"]
    assert later.lesions[3].center_mm == pytest.approx(back, abs=1)
    assert (result.targets, later.new_lesions, categories(result)) == ((1, 2, 3), 1, "SD")
    assert later.product_sum_mm2 == pytest.approx(14**2 + 21**2 + 12**2, rel=0.08)
    assert later.target_volume_ml == pytest.approx(np.pi / 6000 * (14**3 + 21**3 + 12**3), rel=0.03)


def test_a_target_that_spreads_into_a_thin_ring_is_no_response():
    result = followed(
        exam(ball(RIGHT, 18)), exam(ball(RIGHT, 38), ball(RIGHT, 32, Tissue.NECROSIS))
    )
    assert categories(result) == "PD"
    assert "a ring, has grown" in result.exams[1].response.proposed.rule


def test_a_new_nodule_on_a_thin_ring_is_progression():
    ring = ball(RIGHT, 32), ball(RIGHT, 26, Tissue.NECROSIS)
    result = followed(exam(*ring), exam(*ring, ball((18, 21, 0), 12)))
    assert categories(result) == "PD"
    assert "was a thin wall" in result.exams[1].response.proposed.rule


@pytest.mark.parametrize("seed", range(4))
def test_an_unchanged_patient_is_stable_however_the_head_lies(seed):
    rng, motion = np.random.default_rng(seed), np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec(rng.uniform(-0.15, 0.15, 3)).as_matrix()
    motion[:3, 3] = rng.uniform(-3, 3, 3)
    lobes = [ball(RIGHT + rng.uniform(-7, 7, 3), rng.uniform(9, 16, 3)) for _ in range(6)]
    shapes = [*lobes, ball(LEFT, 10.2)]
    result = followed(exam(*shapes), exam(*shapes, motion=motion))
    assert (categories(result), set(trends(result).values())) == ("SD", {"stable"})
    assert {one.side for one in result.exams[1].lesions} == {"right", "left"}


def test_brain_shift_makes_no_new_lesion():
    assert trends(followed(exam(ball(RIGHT, 6)), exam(ball((23, 0, 0), 6)))) == {1: "stable"}


@pytest.mark.parametrize(
    ("before", "added", "disease"),
    [
        ([ball(RIGHT, 18)], [ball(LEFT, 26, Tissue.EDEMA), ball(LEFT, 14)], "enhancing"),
        (
            [ball((0, 0, 0), (72, 40, 40), Tissue.EDEMA), ball(RIGHT, 18)],
            [ball(LEFT, 14)],
            "enhancing",
        ),
        ([ball(RIGHT, 18)], [ball((0, 0, 0), 14)], "enhancing"),
        ([ball(RIGHT, 36, Tissue.NON_ENHANCING)], [ball(RIGHT, 14)], "non-enhancing"),
        (
            [ball(RIGHT, 30, Tissue.EDEMA)],
            [ball(LEFT, 22, Tissue.EDEMA), ball(LEFT, 14)],
            "non-enhancing",
        ),
        (
            [ball(RIGHT, 40, Tissue.NON_ENHANCING), ball((18, 12, 0), 6)],
            [ball((18, -6, 0), 14)],
            "mixed",
        ),
    ],
    ids=["with edema", "in old edema", "2 mm away", "in a glioma", "beside one", "a second"],
)
def test_a_new_nodule_is_one_new_lesion(before, added, disease):
    result = followed(exam(*before), exam(*before, *added))
    [new] = [one for one in result.exams[1].lesions if one.trend == "new"]
    assert (new.kind, result.disease, categories(result)) == ("enhancing", disease, "PD")
    assert new.diameters.long.length_mm == pytest.approx(14, abs=1)


def test_edema_is_no_lesion_unless_the_disease_is_mixed():
    edema = ball(RIGHT, 30, Tissue.EDEMA)
    exams = exam(edema, ball(RIGHT, 16)), exam(edema)
    plain, mixed = followed(*exams), followed(*exams, disease=Disease.MIXED)
    assert (trends(plain), categories(plain)) == ({1: "gone"}, "CR")
    assert (trends(mixed), categories(mixed)) == ({1: "gone", 2: "stable"}, "SD")


def test_labels_of_the_whole_tumor_alone_are_followed_in_flair():
    only = {"regions": [Region.WHOLE], "sequences": [Modality.FLAIR]}
    result = followed(*(exam(ball(RIGHT, size, Tissue.EDEMA), **only) for size in (30, 24, 30)))
    assert (result.disease, categories(result)) == ("non-enhancing", "MR PD")


def test_labels_of_the_core_alone_are_followed_in_t1c():
    only = {"regions": [Region.CORE, Region.ENHANCING], "sequences": [Modality.T1C]}
    assert categories(followed(*(exam(ball(RIGHT, size), **only) for size in (24, 14)))) == "PR"


@pytest.mark.parametrize("axis", [0, 2], ids=["in a slice", "above one another"])
@pytest.mark.parametrize("gap", [4, 10])
def test_merging_or_splitting_alone_is_stable(axis, gap):
    step = np.eye(3)[axis]
    pair = [ball(step * (8 + gap / 2), 16), ball(step * -(7 + gap / 2), 14)]
    apart, joined = exam(*pair), exam(*pair, ball((0, 0, 0), 6 + step * (gap + 6)))
    merging, splitting = followed(apart, joined, apart), followed(joined, apart)
    assert trends(merging, 1) == trends(merging) == {1: "stable", 2: "stable"}
    assert [[one.merged_into for one in e.lesions] for e in merging.exams[1:]] == [
        [None, 1],
        [None] * 2,
    ]
    assert trends(splitting) == {1: "stable"}
    assert "2 pieces" in splitting.exams[1].lesions[0].note
    for result in (merging, splitting):
        responses = (one.response for one in result.exams[1:])
        assert {p.category for one in responses for p in one.proposals.values()} == {"SD"}


def test_growth_that_swallows_a_satellite_is_progression():
    result = followed(exam(ball((0, 0, 0), 20), ball((16, 0, 0), 5)), exam(ball((3, 0, 0), 32)))
    assert (trends(result), categories(result)) == ({1: "growing", 2: "growing"}, "PD")
    assert sum(one.volume_ml for one in result.exams[1].lesions) == pytest.approx(17.16, rel=0.02)


def test_a_patchy_ring_is_one_lesion_and_its_growth_is_no_stable_disease():
    def ring(size):
        gap = (lambda at: np.abs(at[..., 0]) < 1), Tissue.BACKGROUND
        return ball((0, 0, 0), size), ball((0, 0, 0), size - 5, Tissue.BACKGROUND), gap

    result = followed(exam(*ring(20)), exam(*ring(40)))
    response = result.exams[1].response
    assert (trends(result), result.targets) == ({1: "growing"}, ())
    assert response.category == "PD"
    assert "thin wall" in response.doubts[0]


def test_a_lesion_that_comes_back_has_its_old_number():
    result = followed(exam(ball(RIGHT, 16)), exam(), exam(), exam(ball(RIGHT, 7)))
    assert [trends(result, index) for index in (1, 2, 3)] == [{1: "gone"}, {1: "gone"}, {1: "new"}]
    assert categories(result) == "CR CR PD"


def test_a_lesion_that_was_missed_for_being_small_does_not_come_back():
    small = ball(RIGHT, 7)
    result = followed(exam(ball(RIGHT, 20)), exam(unlabeled=[small]), exam(small))
    assert (categories(result), trends(result)) == ("PR PR", {1: "stable"})


def test_a_speck_is_no_lesion_and_is_not_new_for_growing_a_little():
    main = ball(RIGHT, 16)
    result = followed(exam(main, ball(LEFT, 3)), exam(main, ball(LEFT, 6), ball(FRONT, 3)))
    assert (trends(result, 0), trends(result)) == ({1: None}, {1: "stable", 2: "stable"})
    assert categories(followed(exam(main, ball(LEFT, 3)), exam(main, ball(LEFT, 14)))) == "PD"


def test_a_lesion_that_shrinks_to_a_speck_is_not_gone():
    result = followed(exam(ball(RIGHT, 16)), exam(ball(RIGHT, 3)))
    assert (trends(result), categories(result)) == ({1: "shrinking"}, "PR")


def test_thousands_of_specks_are_no_lesions():
    specks = (lambda at: np.random.default_rng(0).random(SHAPE) < 0.01), Tissue.ENHANCING
    result = followed(exam(ball(RIGHT, 20)), exam(specks, ball(RIGHT, 20)))
    assert (trends(result), categories(result)) == ({1: "stable"}, "SD")


def test_only_the_largest_of_too_many_lesions_are_followed(monkeypatch):
    for module in (pieces, assessment):
        monkeypatch.setattr(module, "MOST_PIECES", 2)
    many = exam(ball(RIGHT, 16), ball(LEFT, 14), ball(FRONT, 12))
    later = followed(many, many).exams[1]
    assert len(later.lesions) == 2
    assert "Only the 2 largest" in later.response.doubts[0]


def test_a_spot_that_looked_the_same_is_not_new():
    main, spot = ball(RIGHT, 16), ball(LEFT, 14)
    missed, found = exam(main, unlabeled=[spot]), exam(main, spot)
    result = followed(missed, found)
    later = result.exams[1]
    assert (later.new_lesions, categories(result)) == (0, "SD")
    assert "looked the same" in later.lesions[1].note
    assert "looked the same" in later.response.doubts[0]
    # It is still new since a baseline that did not show it, and the reader can overrule the images.
    assert categories(followed(exam(main), missed, found)) == "SD PD"
    overruled = again(result, correct_match(result, 1, 2, None))
    assert (trends(overruled), categories(overruled)) == ({1: "stable", 2: "new"}, "PD")


def test_a_lesion_that_still_shows_is_not_gone():
    spot = ball(RIGHT, 16)
    result = followed(exam(spot), exam(unlabeled=[spot]), exam(spot))
    assert (trends(result, 1), trends(result)) == ({1: "stable"}, {1: "stable"})
    assert categories(result) == "SD SD"
    assert "not outlined" in result.exams[1].response.doubts[0]


@pytest.mark.parametrize(
    ("lacking", "words"),
    [
        ({"sequences": [Modality.FLAIR], "regions": [Region.WHOLE]}, "lacks T1c"),
        ({"cut": np.s_[50:]}, "place of lesion 1"),
        ({"cut": np.s_[58:]}, "place of lesion 1"),
        ({"cut": np.s_[:30]}, "% of the brain"),
    ],
)
def test_an_exam_that_lacks_something_is_not_evaluable_and_is_skipped(lacking, words):
    whole = exam(ball(RIGHT, 20))
    tissue = Tissue.EDEMA if "regions" in lacking else Tissue.ENHANCING
    result = followed(whole, exam(ball(RIGHT, 20, tissue), **lacking), whole)
    assert (categories(result), trends(result)) == ("NE SD", {1: "stable"})
    assert words in result.exams[1].response.proposed.rule
    assert (result.exams[1].product_sum_mm2, result.exams[1].new_lesions) == (None, 0)


def test_a_lesion_whose_place_was_not_imaged_is_not_known_to_be_new():
    shapes = ball(RIGHT, 16), ball(LEFT, 14)
    result = followed(exam(*shapes, cut=np.s_[:34]), exam(*shapes))
    assert (trends(result), categories(result)) == ({1: "stable", 2: None}, "SD")
    assert "not known to be new" in result.exams[1].response.doubts[0]


def test_a_jump_of_the_product_in_an_unchanged_outline_is_noise():
    cleft = (lambda at: (np.abs(at[..., 0] - 1) < 1) & (at[..., 1] > -12)), Tissue.EDEMA
    whole, cleft_one = exam(ball((0, 0, 0), 30)), exam(ball((0, 0, 0), 30), cleft)
    alone = followed(cleft_one).exams[0].product_sum_mm2
    result = followed(cleft_one, whole)
    assert followed(whole).exams[0].product_sum_mm2 > 1.25 * alone
    assert categories(result) == "SD"
    assert "diameters are kept" in result.exams[1].lesions[0].note
    assert "diameters are kept" in result.exams[1].response.doubts[0]


def test_slow_growth_and_growth_in_plane_are_not_taken_for_noise():
    slow = followed(*(exam(ball((0, 0, 0), size)) for size in (30, 31, 32, 33, 34.5)))
    assert categories(slow) == "SD SD SD PD"
    round_one = exam(ball((0, 0, 0), 30))
    assert categories(followed(round_one, exam(ball((0, 0, 0), (35, 35, 22))))) == "PD"
    finger = ball((16, 0, 0), (20, 7, 7))
    assert categories(followed(round_one, exam(ball((0, 0, 0), 30), finger))) == "PD"


def cross(long, short):
    ends = [
        ((-long / 2, 0.0, 0.5), (long / 2, 0.0, 0.5)),
        ((0.0, -short / 2, 0.5), (0.0, short / 2, 0.5)),
    ]
    return (Diameters(Line(*ends[0]), Line(*ends[1]), 1.0),)


def test_placed_diameters_count_as_placed_and_stay_with_an_unchanged_outline():
    plain = exam(ball((0, 0, 0), 20))
    result = followed(plain, replace(plain, diameters=cross(30, 20)))
    assert (result.exams[1].product_sum_mm2, categories(result)) == (600, "PD")
    result = followed(replace(plain, diameters=cross(15, 15)), plain)
    assert (result.exams[1].product_sum_mm2, categories(result)) == (pytest.approx(225), "SD")


def test_diameters_placed_across_merged_lesions_are_counted_once():
    pair = ball((-10, 0, 0), 16), ball((10, 0, 0), 16)
    joined = exam(*pair, ball((0, 0, 0), (16, 8, 8)), diameters=cross(36, 15))
    assert followed(exam(*pair), joined).exams[1].product_sum_mm2 == 540


def test_numbers_stay_when_exams_are_added_or_edited():
    first, second, third = keyed(
        exam(ball(FRONT, 18), ball(LEFT, 16)),
        exam(ball(RIGHT, 20), ball(LEFT, 12)),
        exam(ball(RIGHT, 20), ball(LEFT, 22)),
    )
    kept = Course(numbers=assess([second, third]).numbers)
    edited = replace(exam(ball((20, 2, 0), 11), ball(LEFT, 24)), key=1)
    for exams in ([first, second, third], [edited, third], [third]):
        lesions = assess(exams, kept).exams[-1].lesions
        assert [one.side for one in lesions][:2] == ["right", "left"]


def test_a_lesion_does_not_take_the_number_of_an_erased_neighbor():
    both = followed(exam(ball((0, 0, 0), 6), ball((10, 0, 0), 5)))
    assert trends(both) == {1: None, 2: None}
    assert trends(followed(exam(ball((10, 0, 0), 5)), numbers=both.numbers)) == {2: None}


def test_the_reader_joins_and_parts_lesions():
    moved = exam(ball(FRONT, 16))
    result = followed(exam(ball(RIGHT, 16)), moved, moved)
    assert (trends(result), categories(result)) == ({1: "gone", 2: "stable"}, "PD PD")
    course = correct_match(result, 1, 2, 1)
    joined = again(result, course)
    assert (trends(joined), categories(joined)) == ({1: "stable"}, "SD SD")
    bare = Course(numbers=tuple(one for one in course.numbers if one.by_reader))
    assert trends(again(result, bare)) == {1: "stable"}
    parted = again(joined, correct_match(joined, 1, 1, None))
    assert (trends(parted, 1), categories(parted)) == ({1: "gone", 2: "new"}, "PD PD")
    for mistaken in [(1, 1, 2), (1, 2, 7), (9, 1, None)]:
        with pytest.raises(InputError):
            correct_match(result, *mistaken)


def test_the_reader_changes_the_targets():
    result = followed(
        exam(ball(RIGHT, 24), ball(LEFT, 20)), exam(ball(RIGHT, 14), ball(LEFT, 20), ball(FRONT, 3))
    )
    changed = again(result, toggle_target(result, 2))
    assert (categories(result), categories(changed)) == ("SD", "PR")
    assert [one.is_target for one in changed.exams[1].lesions] == [True, False]
    assert again(changed, toggle_target(changed, 2)).targets == (1, 2)
    with pytest.raises(InputError, match="not in the baseline"):
        toggle_target(result, 3)


def test_the_baseline_is_the_first_exam_after_radiotherapy_or_the_chosen_one():
    exams = [
        exam(ball(RIGHT, size), visit=Visit(datetime.date(2024, month, 1)))
        for month, size in ((1, 30), (4, 14), (5, 14))
    ]
    end = datetime.date(2024, 3, 1)
    assert categories(followed(*exams)) == "PR PR"
    assert categories(followed(*exams, radiotherapy_end=end)) == "SD"
    assert followed(*exams, radiotherapy_end=end, baseline=0).baseline == 0


def test_a_flagged_outline_makes_the_response_uncertain():
    plain = exam(ball(RIGHT, 16))
    labels = plain.labels.with_record(LabelRecord(check_reasons=("the head moved",)))
    assert followed(plain, plain).exams[1].response.doubts == ()
    [doubt] = followed(replace(plain, labels=labels), plain).exams[1].response.doubts
    assert doubt == "The outline of the baseline is flagged: the head moved."


def test_a_changed_visit_measures_nothing_anew_but_an_edit_does(monkeypatch):
    first, second = keyed(exam(ball(RIGHT, 16)), exam(ball(RIGHT, 16)))
    numbers = assess([first, second]).numbers
    with monkeypatch.context() as patch:
        for module, name in (
            (pieces, "measure_lesions"),
            (matching, "_link"),
            (assessment, "measure_in_scan"),
        ):
            patch.delattr(module, name)
        dated = replace(second, visit=Visit(datetime.date(2024, 1, 1)))
        assert categories(assess([first, dated], Course(numbers=numbers))) == "SD"
    second.labels.tissues[:] = draw([ball(RIGHT, 24)])
    assert categories(assess([first, second])) == "PD"


def test_nothing_keeps_an_exam_in_memory():
    exams = keyed(exam(ball(RIGHT, 16)), exam(ball(RIGHT, 16), ball(LEFT, 12)))
    assess(exams)
    held = [weakref.ref(part) for one in exams for part in (one.labels, one.case.scan)]
    del exams
    gc.collect()
    assert [one() for one in held] == [None] * 4


def test_bad_timelines_are_refused_and_work_can_be_cancelled():
    one, progress = exam(), Progress()
    for exams, words in (([], "no exam"), ([one, one], "same key"), (keyed(*[one] * 101), "100")):
        with pytest.raises(InputError, match=words):
            assess(exams)
    progress.cancel()
    with pytest.raises(Cancelled):
        assess([one], progress=progress)
