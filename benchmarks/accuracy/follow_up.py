"""Following a patient: on copies whose change is known, and on real pairs of exams."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from cohort import DataFolder, count, markdown, table
from copies import reference_of
from nodules import with_nodules
from simulated_follow_up import rescanned, with_scaled_tumor

from accuracy.simulated_raw_exams import seed_of
from gliomap.core import Case, CaseEntry, LabelMap, Region, load_case, volumes
from gliomap.core.metrics.response.terms import Category
from gliomap.segmentation import follow, prepare_case, segment
from gliomap.segmentation.follow_up.assessment import assess
from gliomap.segmentation.follow_up.evidence.joint_outlines import outline_together
from gliomap.segmentation.follow_up.exam_joining import join_exam

_NODULE_RADIUS_MM = 7.0
_LEAST_ML = 1.0  # a smaller region's change is not scored
_SAME, _NODULE = "Unchanged", "With a new nodule"
# The factor on the tumor's volume, and the percentage points within which it is to be measured.
_SCALED = {_SAME: (1.0, 5), "Grown by half": (1.5, 10), "Shrunk by half": (0.5, 10)}
_SLOW_FACTOR, _SLOW_EXAMS = 1.07, 6
_REGIONS = (Region.ENHANCING, Region.WHOLE)


@dataclass(frozen=True)
class _Outcome:
    """One copy followed: its changes in percent, by region, and what was proposed."""

    separately: list[float]
    together: list[float]
    category: Category
    new_lesions: int
    is_doubted: bool


def _changes(before: LabelMap, after: LabelMap, scored: LabelMap) -> list[float]:
    """Return each region's change in percent; NaN if `scored` has too little of it."""
    first, second, basis = map(volumes, (before, after, scored))
    return [
        100 * ((second[region] or 0) / (first[region] or np.nan) - 1)
        if (basis[region] or 0) >= _LEAST_ML
        else np.nan
        for region in _REGIONS
    ]


def _follow_copies(entry: CaseEntry) -> dict[str, _Outcome]:
    case = load_case(entry)
    rng, prepared = np.random.default_rng(seed_of(case)), prepare_case(case)
    first = join_exam([], prepared, segment(prepared).labels)
    copies = {name: with_scaled_tumor(case, factor) for name, (factor, _) in _SCALED.items()}
    copies[_NODULE] = with_nodules(case, rng, 1, _NODULE_RADIUS_MM)[0]
    outcomes = {}
    for name, changed in copies.items():
        copy = prepare_case(rescanned(changed, rng))
        second = join_exam([first], copy, segment(copy).labels, same_patient=True)
        before, after = assess(outline_together([first, second])).exams
        assert after.response is not None
        outcomes[name] = _Outcome(
            _changes(first.labels, second.labels, first.labels),
            _changes(before.exam.labels, after.exam.labels, first.labels),
            after.response.category,
            after.new_lesions,
            bool(second.doubts),
        )
    return outcomes


def _follow_slow_growth(entry: CaseEntry) -> list[float]:
    case = load_case(entry)
    rng = np.random.default_rng(seed_of(case))
    later = (with_scaled_tumor(case, _SLOW_FACTOR**step) for step in range(1, _SLOW_EXAMS))
    exams = follow([case, *(rescanned(one, rng) for one in later)], same_patient=True).exams
    return _changes(exams[0].exam.labels, exams[-1].exam.labels, exams[0].exam.labels)


def _within(changes: list[list[float]], true: float, points: float) -> list[str]:
    """Count, for each region, the changes that were measured within so many points."""
    errors = np.abs(np.array(changes) - true).T
    return [count(row[~np.isnan(row)] <= points) for row in errors]


def _copies(data: DataFolder) -> list[str]:
    found = data.cohort("brats").map(_follow_copies)
    rows = []
    for name, (factor, points) in _SCALED.items():
        true = 100 * (factor - 1)
        separately = _within([one[name].separately for one in found], true, points)
        together = _within([one[name].together for one in found], true, points)
        paired = (cell for pair in zip(separately, together, strict=True) for cell in pair)
        rows.append((name, points, *paired))
    stable, progressed = (
        count(np.array([(o[name].category, o[name].new_lesions) == wanted for o in found]))
        for name, wanted in ((_SAME, (Category.STABLE, 0)), (_NODULE, (Category.PROGRESSION, 1)))
    )
    doubted = count(np.array([copy.is_doubted for one in found for copy in one.values()]))
    slow = np.array(data.cohort("brats", every=9).map(_follow_slow_growth))
    low, high = np.nanmin(slow, axis=0), np.nanmax(slow, axis=0)
    return [
        f"Each of {len(found)} BraTS cases is followed by copies that are moved by up to 8 mm and "
        "8°, resampled, shaded by ±20 % and given noise of 10 %. The method's constants were "
        "chosen on every other case, and two rules were mended after seeing the rest. **Copies "
        "share their anatomy and their scanner, so real follow-ups repeat less well.**",
        f"An unchanged patient is SD with no new lesion in **{stable}**. With a nodule of 14 mm, "
        f"it is PD with that one new lesion in **{progressed}**. The patient's identity is doubted "
        f"in {doubted} copies. The table counts the changes of volume that are measured within so "
        "many percentage points, where the first outline has 1 mL: with each exam outlined "
        "separately, and with both together, as `follow` does. Tumors are scaled with the brain "
        "around them, which is the kind of growth that suits the method best.",
        table(
            (
                "Copy",
                "Points",
                "Enhancing: separately",
                "Together",
                "Whole: separately",
                "Together",
            ),
            rows,
        ),
        f"Over {_SLOW_EXAMS} exams of {len(slow)} cases that grow by {_SLOW_FACTOR - 1:.0%} each "
        f"time, {_SLOW_FACTOR ** (_SLOW_EXAMS - 1) - 1:.0%} in all, the enhancing tumor gains "
        f"{low[0]:.0f} to {high[0]:.0f}% and the whole tumor {low[1]:.0f} to {high[1]:.0f}%. "
        "The low figures are of faint enhancement.",
    ]


def _pairs(data: DataFolder, name: str) -> list[list[Case]]:
    """Load the exams that are named as two visits of one patient."""
    patients = groupby(data.cohort(name).entries, lambda entry: entry.id.split("-visit")[0])
    visits = (list(entries) for _, entries in patients)
    return [[load_case(entry) for entry in pair] for pair in visits if len(pair) == 2]


def _real_row(pair: list[Case]) -> tuple[object, ...]:
    exams = follow(pair).exams
    # The raters' one label is the enhancing tumor.
    rated = [reference_of(case).mask(Region.WHOLE) for case in pair]
    alone = [segment(case).labels.mask(Region.ENHANCING) for case in pair]
    together = [exam.exam.labels.mask(Region.ENHANCING) for exam in exams]
    sizes = [case.scan.geometry.voxel_volume for case in pair]
    changes = (
        f"{second.sum() * sizes[1] / (first.sum() * sizes[0]) - 1:+.0%}"
        for first, second in (rated, alone, together)
    )
    overlaps = (
        f"{2 * (one[1] & rated[1]).sum() / (one[1].sum() + rated[1].sum()):.2f}"
        for one in (alone, together)
    )
    assert exams[1].response is not None
    return pair[0].id.split("-")[0], *changes, *overlaps, exams[1].response.category


def follow_up(data: DataFolder) -> str:
    """Measure the change, the new lesions and the response that `follow` reports."""
    new = [follow(pair).exams[1].new_lesions for pair in _pairs(data, "tumor-free")]
    headings = "Patient", "Raters", "Separately", "Together", "Dice: separately", "Together", "RANO"
    return markdown(
        *_copies(data),
        "Real pairs after surgery, with T1c alone: the change of the enhancing volume, and Dice of "
        "the second exam with the raters. These pairs were in view as the method was made.",
        table(headings, map(_real_row, _pairs(data, "postop"))),
        f"The {len(new)} real pairs without a tumor show {sum(new)} new lesions.",
    )
