"""The rules of response, against histories that were worked out on paper."""

import datetime
from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import Basis, Category, ClinicalStatus, Disease, LesionKind, Steroids, Visit
from gliomap.core.metrics.response.judging import judge_history
from gliomap.core.metrics.response.sizes import ExamSizes, LesionSize
from gliomap.core.metrics.response.targets import propose_disease, propose_targets

START = datetime.date(2024, 1, 1)
GONE = LesionSize(LesionKind.ENHANCING)
GONE_IN_FLAIR = LesionSize(LesionKind.NON_ENHANCING)
NO_T1C = {LesionKind.ENHANCING: "T1c"}


def solid(long, short=None, ml=None, kind=LesionKind.ENHANCING):
    short = short or long
    return LesionSize(kind, ml or long * short * short / 2000, (long, short), short >= 10)


def flair(long, short=None, ml=None):
    return solid(long, short, ml, LesionKind.NON_ENHANCING)


def ring(outer, ml):
    return LesionSize(LesionKind.ENHANCING, ml, (12, 3), outer_mm=(outer, outer), is_wall=True)


def exam(*lesions, day=None, missing=None, flagged=(), doubts=(), **visit):
    """Lesions are numbered from 1, and None is one of unknown size."""
    date = None if day is None else START + datetime.timedelta(day)
    sizes = {number: size for number, size in enumerate(lesions, 1) if size}
    return ExamSizes(sizes, Visit(date, **visit), missing or {}, flagged, doubts)


def judge(*exams, disease=Disease.ENHANCING, targets=None, **options):
    exams = [one if isinstance(one, ExamSizes) else exam(*np.atleast_1d(one)) for one in exams]
    targets = propose_targets(exams[0], disease) if targets is None else targets
    return judge_history(exams, disease, targets, **options)


def categories(*exams, **options):
    return " ".join(response.category for response in judge(*exams, **options))


ENHANCING = {
    "600 to 744 is +24 %": ("SD", [solid(30, 20), solid(31, 24)]),
    "600 to 750 is +25 %": ("PD", [solid(30, 20), solid(30, 25)]),
    "600 to 300 is -50 %": ("PR", [solid(30, 20), solid(20, 15)]),
    "600 to 301.5, and no MR": ("SD", [solid(30, 20), solid(20.1, 15)]),
    "PD is from the nadir": ("PR PD", [solid(40), solid(20), solid(25, 20)]),
    "PR is from the baseline": ("SD PR", [solid(40), solid(32), solid(28)]),
    "slow growth adds up": ("SD SD PD", [solid(20), solid(22, 20), solid(24, 20), solid(26, 20)]),
    "the sum counts": ("SD", [[solid(30), solid(10)], [solid(29), solid(18)]]),
    "a target too small to measure": ("PR", [solid(20), solid(6)]),
    "all gone": ("CR", [[solid(20), solid(6)], [GONE, GONE]]),
    "a small lesion is left": ("PR", [[solid(20), solid(6)], [GONE, solid(6)]]),
    "edema is left": ("CR", [[solid(20), flair(30)], [GONE, flair(30)]]),
    "edema grows": ("SD", [[solid(20), flair(30)], [solid(20), flair(60)]]),
    "a target comes back": ("CR PD", [solid(20), GONE, solid(5)]),
    "another comes back": ("CR PD", [[solid(20), solid(6)], [GONE, GONE], [GONE, solid(6)]]),
    "a small one comes back": ("SD SD", [[solid(20), x] for x in (solid(6), GONE, solid(6))]),
    "new and measurable": ("PD", [[solid(40), GONE], [solid(10), solid(10)]]),
    "new and small": ("SD", [[solid(20), GONE], [solid(20), solid(12, 9.9)]]),
    "new and small bars PR": ("SD", [[solid(20), GONE], [solid(10), solid(6)]]),
    "new, then measurable": ("SD PD", [[solid(20), x] for x in (GONE, solid(8), solid(10))]),
    "new in FLAIR": ("PD", [[solid(20), GONE_IN_FLAIR], [solid(20), flair(15)]]),
    "not known to be new": ("SD", [[solid(20), None], [solid(20), solid(15)]]),
    "grows by 5 x 5": ("PD", [[solid(20), solid(7, 5)], [solid(20), solid(12, 10)]]),
    "grows by 5 x 4": ("SD", [[solid(20), solid(7, 6)], [solid(20), solid(12, 10)]]),
    "5 x 5 but not measurable": ("SD", [[solid(20), solid(4)], [solid(20), solid(9)]]),
    "5 x 5 in steps": ("SD PD", [[solid(20), solid(d)] for d in (7, 10, 12)]),
    "the fourth lesion doubles": ("PD", [[*[solid(30)] * 3, solid(d)] for d in (12, 24)]),
    "no measurable disease, no PR": ("SD", [solid(9), solid(3)]),
    "nothing, and nothing": ("SD", [GONE, GONE]),
    "a ring grows": ("PD", [ring(20, 2), ring(30, 4.5)]),
    "a ring widens, with no more of it": ("SD", [ring(20, 2), ring(26, 2.2)]),
    "a target spreads into a ring": ("PD", [solid(20), ring(42, 14)]),
    "a target only hollows out": ("PR", [solid(20), ring(20, 2)]),
    "a nodule on a ring": ("PD", [ring(30, 7), solid(12, ml=7.9)]),
    "a ring seems solid, with no more of it": ("SD", [ring(30, 7), solid(12, ml=7.4)]),
    "a ring shrinks": ("SD", [ring(40, 8), ring(15, 1)]),
    "a wall doubles": ("PD", [solid(9, 3, ml=2), solid(17, 5, ml=4)]),
    "a wall does not quite": ("SD", [solid(9, 3, ml=2.1), solid(17, 5, ml=4.1)]),
    "a small wall doubles": ("SD", [solid(9, 3, ml=1), solid(17, 5, ml=2.9)]),
    "a large new wall": ("PD", [GONE, solid(17, 5, ml=2)]),
    "a new ring": ("PD", [GONE, ring(20, 2)]),
    "clinical decline": ("PD", [solid(40), exam(solid(10), clinical=ClinicalStatus.WORSE)]),
    "more steroids bar PR": ("SD", [solid(40), exam(solid(10), steroids=Steroids.INCREASED)]),
    "more steroids bar CR": ("SD", [solid(40), exam(GONE, steroids=Steroids.INCREASED)]),
    "more steroids are no PD": ("SD", [solid(40), exam(solid(40), steroids=Steroids.INCREASED)]),
    "no T1c is skipped": ("NE SD", [solid(20), exam(None, missing=NO_T1C), solid(20)]),
    "NE is no nadir": ("NE SD", [solid(20), exam(solid(10), missing=NO_T1C), solid(20)]),
    "no FLAIR is no matter": (
        "SD",
        [solid(20), exam(solid(20), missing={LesionKind.NON_ENHANCING: "FLAIR"})],
    ),
    "PD shows in part of the brain": ("PD", [solid(20), exam(solid(30), missing=NO_T1C)]),
    "decline without T1c": (
        "PD",
        [solid(20), exam(None, missing=NO_T1C, clinical=ClinicalStatus.WORSE)],
    ),
    "a baseline without T1c": ("NE", [exam(None, missing=NO_T1C), solid(20)]),
    "the reader's NE is no nadir": (
        "NE SD",
        [solid(20), exam(solid(10), confirmed=Category.NOT_EVALUABLE), solid(20)],
    ),
}
NON_ENHANCING = {
    "1600 to 1204": ("SD", [flair(40), flair(40, 30.1)]),
    "1600 to 1200 is -25 %": ("MR", [flair(40), flair(40, 30)]),
    "1600 to 800": ("PR", [flair(40), flair(40, 20)]),
    "1600 to 2000": ("PD", [flair(40), flair(50, 40)]),
    "gone": ("CR", [flair(40), GONE_IN_FLAIR]),
    "more steroids bar MR": ("SD", [flair(40), exam(flair(40, 30), steroids=Steroids.INCREASED)]),
    "gone, but a spot enhances": ("PR", [[flair(40), solid(6)], [GONE_IN_FLAIR, solid(6)]]),
    "a new nodule": ("PD", [[flair(40), GONE], [flair(40), solid(11)]]),
    "no T1c is no matter": ("SD", [flair(40), exam(flair(40), missing=NO_T1C)]),
}
MIXED = {
    "the nodule alone grows": ("PD", [[flair(60), solid(12)], [flair(60), solid(14)]]),
    "FLAIR alone grows": ("PD", [[flair(20), solid(40)], [flair(25), solid(40)]]),
    "both halve": ("PR", [[flair(40), solid(20)], [flair(40, 20), solid(20, 10)]]),
    "PR and SD": ("PR", [[flair(40), solid(20)], [flair(40), solid(20, 10)]]),
    "SD and MR": ("MR", [[flair(40), solid(20)], [flair(40, 28), solid(20)]]),
    "enhancement has no MR": ("SD", [[flair(40), solid(20)], [flair(40), solid(20, 14)]]),
    "CR and SD": ("SD", [[flair(40), solid(20)], [flair(40), GONE]]),
    "CR and PR": ("PR", [[flair(40), solid(20)], [flair(20), GONE]]),
    "CR and CR": ("CR", [[flair(40), solid(20)], [GONE_IN_FLAIR, GONE]]),
    "no T1c": ("NE", [[flair(40), solid(20)], exam(flair(40), None, missing=NO_T1C)]),
}
HISTORIES = [
    pytest.param(disease, *history, id=f"{disease}: {name}")
    for disease, table in zip(Disease, (ENHANCING, NON_ENHANCING, MIXED), strict=True)
    for name, history in table.items()
]


def test_a_nadir_that_is_lower_only_by_rounding_is_not_named():
    assert "nadir" not in judge(solid(20), solid(20 - 1e-13), solid(20))[1].proposed.rule


@pytest.mark.parametrize(("disease", "expected", "exams"), HISTORIES)
def test_histories_by_products(disease, expected, exams):
    assert categories(*exams, disease=disease) == expected


@pytest.mark.parametrize(
    ("ml", "expected"),
    [(13.99, "SD"), (14, "PD"), (6.01, "SD"), (6, "MR"), (3.51, "MR"), (3.5, "PR")],
)
def test_thresholds_by_volume(ml, expected):
    exams = flair(30, ml=10), flair(30, ml=ml)
    assert categories(*exams, disease=Disease.NON_ENHANCING, basis=Basis.VOLUME) == expected


def test_exact_thresholds_are_met_at_any_size():
    for size in np.random.default_rng(0).uniform(21, 70, 100).round(1).tolist():
        first = solid(size, 20.3, ml=size)
        up, down = solid(size * 1.25, 20.3, size * 1.4), solid(size / 2, 20.3, size * 0.35)
        for basis in Basis:
            assert categories(first, up, basis=basis) == "PD"
            assert categories(first, down, basis=basis) == "PR"


def test_the_rule_gives_its_numbers():
    _, stable, worse = judge(solid(40), solid(32), solid(34), solid(40, 32))
    assert stable.proposed.rule == (
        "The targets' sum of products is 1156 mm², down 27.7 % from the baseline of 1600 mm², and "
        "up 12.8 % from the nadir of 1024 mm²: neither a response nor PD."
    )
    numbers = worse.proposed.targets
    assert (numbers.value, numbers.baseline, numbers.nadir) == (1280, 1600, 1024)
    assert numbers.thresholds == {Category.PROGRESSION: 1280, Category.PARTIAL_RESPONSE: 800}
    assert "up 25 % from the nadir" in worse.proposed.rule
    assert "up 24.9 %" in judge(solid(100), solid(124.96, 100))[0].proposed.rule


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([(60, 20)], ["no exam has confirmed"]),
        ([(60, 20), (87, 20)], ["no exam has confirmed"] * 2),
        ([(60, 20), (88, 20)], [None, None]),
        ([(60, 20), (70, None), (90, 20)], [None, None, None]),
        ([(60, 20), (90, 30)], ["did not confirm it: it is PD", None]),
        ([(60, 20), (90, 0)], [None, "CR needs confirming"]),
        ([(None, 20), (None, 20)], ["date is unknown"] * 2),
    ],
)
def test_a_response_needs_confirming_after_four_weeks(later, expected):
    exams = [
        exam(None, day=day, missing=NO_T1C) if d is None else exam(solid(d) if d else GONE, day=day)
        for day, d in later
    ]
    assert_preliminary(judge(exam(solid(40), day=0), *exams), expected)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([(84, 30)], ["pseudoprogression"]),
        ([(85, 30)], [None]),
        ([(None, 30)], ["may lie within"]),
        ([(50, 30), (80, 36)], [None, None]),
        ([(50, 30), (60, 36)], ["no exam has confirmed"] * 2),
        ([(50, 30), (110, 21)], ["did not confirm it: it is SD", None]),
    ],
)
def test_early_progression_is_preliminary(later, expected):
    exams = [exam(solid(d), day=day) for day, d in [(20, 20), *later]]
    assert_preliminary(judge(*exams, radiotherapy_end=START), expected)


def test_early_progression_that_goes_no_further_is_uncertain():
    for size, is_uncertain in ((31, True), (36, False)):
        exams = exam(solid(20), day=20), exam(solid(30), day=50), exam(solid(size), day=110)
        last = judge(*exams, radiotherapy_end=START)[-1]
        assert (last.category, bool(last.doubts)) == ("PD", is_uncertain)


def assert_preliminary(responses, expected):
    for response, words in zip(responses, expected, strict=True):
        why = response.proposed.preliminary
        assert words in why if words else why is None


def test_progression_with_decline_or_without_radiotherapy_is_not_preliminary():
    first, grown = exam(solid(20), day=20), exam(solid(30), day=50)
    ill = exam(solid(30), day=50, clinical=ClinicalStatus.WORSE)
    assert_preliminary([*judge(first, grown), *judge(first, ill, radiotherapy_end=START)], [0, 0])


def test_the_reader_overrules_and_the_proposal_stays():
    [response] = judge(solid(20), exam(solid(30), confirmed=Category.STABLE))
    assert (response.category, response.proposed.category) == ("SD", "PD")


def test_a_flagged_outline_matters_in_this_exam_the_baseline_and_the_nadir():
    sizes = [solid(40), solid(38), solid(36), solid(37)]
    for index, name in enumerate(["the baseline", None, "the nadir", "this exam"]):
        exams = [exam(size, flagged=("vague",) * (i == index)) for i, size in enumerate(sizes)]
        expected = (f"The outline of {name} is flagged: vague.",) if name else ()
        assert judge(*exams)[-1].doubts == expected


@pytest.mark.parametrize(
    ("exams", "words"),
    [
        ([solid(20, ml=4), solid(20, ml=6)], "products imply SD, but the volumes PD"),
        (
            [replace(exam(solid(20)), whole_ml=20), replace(exam(solid(11)), whole_ml=28)],
            "from 20 to 28 mL",
        ),
        ([solid(20), exam(solid(20), doubts=("Badly aligned.",))], "Badly aligned."),
        ([ring(20, 2), ring(30, 4.5)], "thin wall"),
        ([ring(20, 2), ring(22, 3)], "has grown from 2.00 to 3.00 mL"),
        ([solid(20), exam(GONE, steroids=Steroids.STABLE)], "replacement dose"),
        ([[solid(20), GONE], [solid(20), solid(6)]], "new since the baseline"),
    ],
)
def test_doubts(exams, words):
    assert words in " ".join(judge(*exams)[0].doubts)


def test_targets_are_the_largest_measurable():
    baseline = exam(*map(solid, (12, 30, 20, 15)), solid(90, 9), *map(flair, (20, 50, 40)))
    assert [propose_targets(baseline, one) for one in Disease] == [
        (2, 3, 4),
        (6, 7, 8),
        (2, 3, 7, 8),
    ]


@pytest.mark.parametrize(
    ("exams", "in_flair", "expected"),
    [
        ([solid(12)], True, "enhancing"),
        ([ring(30, 3)], True, "enhancing"),
        ([solid(30), GONE], True, "enhancing"),
        ([solid(6)], True, "mixed"),
        ([GONE], True, "non-enhancing"),
        ([GONE], False, "enhancing"),
    ],
)
def test_the_baseline_decides_the_disease(exams, in_flair, expected):
    assert propose_disease([exam(one) for one in exams], in_flair) == expected


def random_history(rng):
    sizes = rng.uniform(4, 40, 3) * rng.uniform(0.6, 1.2, (5, 3)).cumprod(axis=0)
    return [exam(*map(solid, row.tolist()), day=60 * i) for i, row in enumerate(sizes)]


@pytest.mark.parametrize("seed", range(20))
def test_properties(seed):
    exams = random_history(np.random.default_rng(seed))
    found = categories(*exams).split()
    # Later exams change no category, and one that cannot be evaluated changes none either.
    assert categories(*exams[:3]).split() == found[:2]
    skipped = categories(*exams[:2], exam(missing=NO_T1C), *exams[2:]).split()
    assert skipped == [found[0], "NE", *found[1:]]
    assert categories(exams[0], exams[0]) == "SD"
    # The lesions' numbers do not matter, and a larger tumor is never a better response.
    renamed = [replace(one, lesions={9 - n: s for n, s in one.lesions.items()}) for one in exams]
    assert categories(*renamed).split() == found
    larger = exam(*(solid(1.2 * size.diameters_mm[0]) for size in exams[-1].lesions.values()))
    order = ["CR", "PR", "SD", "PD"]
    assert order.index(judge(*exams[:-1], larger)[-1].category) >= order.index(found[-1])
