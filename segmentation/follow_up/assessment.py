"""From a patient's outlined exams to each one's lesions and response."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.errors import InputError
from gliomap.core.metrics.measurements import Measurements, measure_in_scan
from gliomap.core.metrics.midline import Midline, find_midline
from gliomap.core.metrics.response.judging import judge_history
from gliomap.core.metrics.response.sizes import ExamSizes
from gliomap.core.metrics.response.targets import MOST_TARGETS, propose_targets
from gliomap.core.metrics.response.terms import Basis, Disease, LesionKind
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region
from gliomap.segmentation.follow_up.findings_over_time import FollowedExam, FollowUp
from gliomap.segmentation.follow_up.lesions.exam_memo import ExamMemo
from gliomap.segmentation.follow_up.lesions.histories import State
from gliomap.segmentation.follow_up.lesions.image_checks import (
    is_drawn_blind,
    missing_brain,
    missing_for,
)
from gliomap.segmentation.follow_up.lesions.lesion_list import LesionList, list_lesions
from gliomap.segmentation.follow_up.lesions.lesion_rows import lesion_rows
from gliomap.segmentation.follow_up.lesions.pieces import MOST_PIECES, in_mm
from gliomap.segmentation.follow_up.lesions.tracking import pieces_of
from gliomap.segmentation.follow_up.timeline import Course, TimelineExam
from gliomap.segmentation.parallel import each_meanwhile, single_threaded_blas

MOST_EXAMS = 100  # 25 years of quarterly exams
_DRAWN_BLIND = {
    LesionKind.ENHANCING: "Enhancing tumor is outlined, but there is no T1c.",
    LesionKind.NON_ENHANCING: "The outline is taken for non-enhancing tumor, but there is no FLAIR "
    "or T2. If it is of enhancing tumor, read it with the label scheme 1=enhancing.",
}

_midlines: WeakKeyDictionary[Scan, Midline] = WeakKeyDictionary()


@single_threaded_blas()
def assess(
    exams: Sequence[TimelineExam], course: Course | None = None, progress: Progress | None = None
) -> FollowUp:
    """Match the lesions of outlined exams, and propose the response in each.

    No labels are changed. What was measured is kept for as long as an exam's labels are, so that
    assessing again with another date, status or target is quick.

    Parameters
    ----------
    exams
        From the earliest to the latest; at most 100.
    course
        The reader's choices. A baseline or a target that no longer exists is passed over.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    FollowUp
        Each exam's lesions and response.

    Raises
    ------
    InputError
        If there is no exam or too many, or two have the same key.

    Examples
    --------
    >>> from gliomap.core import ClinicalStatus, Visit
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import TimelineExam, assess
    >>> case = synthetic_case(spacing=4.0)
    >>> first = TimelineExam(0, case, case.reference)
    >>> second = TimelineExam(1, case, case.reference, visit=Visit(clinical=ClinicalStatus.WORSE))
    >>> proposal = assess([first, second]).exams[1].response.proposed
    >>> print(proposal.category, proposal.rule)
    PD The clinical status is worse.
    """
    course, progress = course or Course(), progress or Progress()
    check_exam_count(len(exams))
    if len(keys := {exam.key for exam in exams}) < len(exams):
        raise InputError("Two exams have the same key. Give each its own.")
    progress.stage("Matching the lesions", 0)
    memos = [ExamMemo(exam) for exam in exams]
    baseline = _baseline(exams, course)
    with each_meanwhile(partial(_measure, exams=exams), memos) as measured:
        found = list_lesions(memos, baseline, course.disease, course.numbers, progress)
        midlines, measurements = [], []
        for _ in exams:
            progress.stage("Measuring the exams", 0.8)
            midline, measurement = next(measured)
            midlines.append(midline)
            measurements.append(measurement)
    sizes = [_sizes(found, memos, i, baseline, one) for i, one in enumerate(measurements)]
    targets = _targets(sizes[baseline], found.disease, course)
    judged = judge_history(
        sizes[baseline:], found.disease, targets, course.basis, course.radiotherapy_end
    )
    responses = [*[None] * (baseline + 1), *judged]
    followed = tuple(
        FollowedExam(
            exam,
            measurements[index],
            lesion_rows(found.lesions, index, targets, midlines[index]),
            responses[index],
            *(_total(sizes[index], found.disease, targets, basis) for basis in Basis),
        )
        for index, exam in enumerate(exams)
    )
    corrections = (one for one in course.numbers if one.by_reader and one.exam in keys)
    numbers = (*found.numbers(), *corrections)
    return FollowUp(followed, course, baseline, found.disease, targets, numbers)


def check_exam_count(count: int) -> None:
    """Refuse a timeline with no exam, or with more than can be followed."""
    if not count:
        raise InputError("There is no exam to follow.")
    if count > MOST_EXAMS:
        raise InputError(f"There are {count} exams. Follow at most {MOST_EXAMS} at a time.")


def _baseline(exams: Sequence[TimelineExam], course: Course) -> int:
    chosen = (index for index, exam in enumerate(exams) if exam.key == course.baseline)
    end, dates = course.radiotherapy_end, (exam.visit.date for exam in exams)
    after = (index for index, date in enumerate(dates) if end and date and date > end)
    return next(chosen, next(after, 0))


def _midline(exam: TimelineExam, exams: Sequence[TimelineExam]) -> Midline | None:
    """Carry the midline of the first exam that is surely aligned, since finding one is slow."""

    def has_one(one: TimelineExam) -> bool:
        return bool(one.case.scan.geometry.is_oriented and one.case.scan.images)

    if not has_one(exam):
        return None
    source = exam if exam.doubts else next(one for one in exams if has_one(one) and not one.doubts)
    scan, motion = source.case.scan, source.motion_to(exam)
    if scan not in _midlines:
        _midlines[scan] = find_midline(scan)
    point = in_mm(np.array([_midlines[scan].point]).T, motion)[0]
    return Midline(tuple(point.tolist()), tuple((motion[:3, :3] @ _midlines[scan].normal).tolist()))


def _measure(memo: ExamMemo, exams: Sequence[TimelineExam]) -> tuple[Midline | None, Measurements]:
    exam, midline = memo.exam, _midline(memo.exam, exams)
    found = memo.get(
        ("measurements", midline), lambda: measure_in_scan(exam.labels, exam.case.scan, midline)
    )
    return midline, found.with_diameters(exam.diameters) if exam.diameters else found


def _sizes(
    found: LesionList,
    memos: Sequence[ExamMemo],
    index: int,
    baseline: int,
    measurements: Measurements,
) -> ExamSizes:
    """Gather what the rules need to know of one exam."""
    memo, counted = memos[index], MOST_TARGETS[found.disease]
    missing = {kind: what for kind in LesionKind if (what := missing_for(memo, kind))}
    sizes, doubts = {}, list(memo.exam.doubts)
    for number, lesion in sorted(found.lesions.items()):
        sighting = lesion.history[index]
        if size := lesion.size(index):
            sizes[number] = size
        elif sighting.state is State.UNKNOWN and sighting.outline and index > baseline:
            missing.setdefault(lesion.kind, f"the place of lesion {number}")
        if sighting.doubt:
            doubts.append(f"Lesion {number}: {sighting.note}")
    for kind in counted.keys() - missing.keys():
        if index > baseline and (what := missing_brain(memo, memos[baseline], kind)):
            missing[kind] = what
        if is_drawn_blind(memo, kind):
            doubts.append(_DRAWN_BLIND[kind])
        if pieces_of(memo, kind).is_cut_short:
            doubts.append(f"Only the {MOST_PIECES} largest {kind} lesions are followed.")
    return ExamSizes(
        sizes,
        memo.exam.visit,
        missing,
        measurements.record.check_reasons,
        tuple(doubts),
        measurements.regions_ml[Region.WHOLE],
    )


def _targets(baseline: ExamSizes, disease: Disease, course: Course) -> tuple[int, ...]:
    """Take those of the reader's targets that the baseline has; if it has none, propose some."""
    present = {n: size.present for n, size in baseline.lesions.items()}
    chosen = tuple(sorted({number for number in course.targets or () if present.get(number)}))
    return chosen if chosen or course.targets == () else propose_targets(baseline, disease)


def _total(
    sizes: ExamSizes, disease: Disease, targets: tuple[int, ...], basis: Basis
) -> float | None:
    return None if sizes.missing.keys() & MOST_TARGETS[disease] else sizes.total(targets, basis)
