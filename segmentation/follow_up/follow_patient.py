"""Following a patient over time, from cases to the response in each exam."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np

from gliomap.core.case import Case, CaseLike
from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.geometry.alignment import check_same_place
from gliomap.core.io.case_arguments import as_case
from gliomap.core.io.labels.importing import as_labels
from gliomap.core.label_map import LabelMap, LabelsLike
from gliomap.core.label_resampling import resample_labels
from gliomap.core.metrics.response.visits import Visit
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.assessment import assess, check_exam_count
from gliomap.segmentation.follow_up.evidence.joint_outlines import outline_together
from gliomap.segmentation.follow_up.exam_joining import check_identity, join_exam
from gliomap.segmentation.follow_up.findings_over_time import FollowUp
from gliomap.segmentation.follow_up.timeline import Course, TimelineExam, in_order
from gliomap.segmentation.parallel import meanwhile
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.preparation.exam import prepare_case
from gliomap.segmentation.preparation.intensity.normalization import shows_tumor
from gliomap.segmentation.registry import DEFAULT_METHOD, MethodLike
from gliomap.segmentation.run_method import segment

_EACH_EXAM_SHARE = 0.7  # of the time; comparing the exams takes the rest


def follow(
    cases: Sequence[CaseLike | TimelineExam],
    segmentations: Sequence[LabelsLike | None] | None = None,
    *,
    visits: Sequence[Visit] | None = None,
    course: Course | None = None,
    method: MethodLike = DEFAULT_METHOD,
    label_scheme: str | None = None,
    same_patient: bool = False,
    progress: Progress | None = None,
    **settings: Value | PathLike[str],
) -> FollowUp:
    """Follow one patient's lesions through a series of exams, and propose each one's response.

    Parameters
    ----------
    cases
        The exams, in any form that `segment` takes. They are taken by date, and otherwise in this
        order. An exam's key is its index.
        Exams of one earlier timeline keep their labels, alignment, diameters and visit.
    segmentations
        For each case, labels to measure as they are, or None to outline it with the other exams as
        evidence. Labels are a `LabelMap`, a `Segmentation`, a path or an image.
    visits
        For each case, its date, steroids and clinical status. A date replaces the case's own.
    course
        The baseline, the end of radiotherapy, the targets and other choices of the reader.
    method, **settings
        As for `segment`.
    label_scheme
        The label scheme of those `segmentations` that are paths or images, if they leave a doubt.
    same_patient
        Follow the exams even if their tags or their brains differ.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    FollowUp
        Each exam's labels, lesions and response, from the earliest to the latest.

    Raises
    ------
    InputError
        If an exam cannot be segmented, its labels lie elsewhere, or there is not one segmentation
        and visit for each. It is `DifferentPatients` if the exams seem to be of several.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import follow
    >>> case = synthetic_case(spacing=4.0)
    >>> later = follow([case, case], [case.reference, case.reference]).exams[-1]
    >>> print(later.response.category, later.new_lesions)
    SD 0
    """
    progress = progress or Progress()
    for name, listed in (
        ("cases", cases),
        ("segmentations", () if segmentations is None else segmentations),
    ):
        if isinstance(listed, str) or not isinstance(listed, Sequence):
            raise wrong_argument(name, listed, "a list with one for each exam")
    check_exam_count(len(cases))
    for name, given in (("segmentations", segmentations), ("visits", visits)):
        if given is not None and len(given) != len(cases):
            raise InputError(
                f"There are {len(cases)} exams but {len(given)} {name}. Give one for each exam."
            )
    exams = [
        replace(one, key=at, keep_labels=True)
        for at, one in enumerate(cases)
        if isinstance(one, TimelineExam)
    ]
    added = {
        at: as_case(one, progress, name=f"cases[{at}]", with_reference=False)
        for at, one in enumerate(cases)
        if not isinstance(one, TimelineExam)
    }
    outlines = {
        at: as_labels(segmentations[at], case, name=f"segmentations[{at}]", scheme=label_scheme)
        for at, case in added.items()
        if segmentations and segmentations[at] is not None
    }
    known = [exam.case for exam in exams]
    for index, case in added.items():
        check_identity(case, () if same_patient else known)
        known.append(case)
        if (labels := outlines.get(index)) and labels.tissues.size:
            check_same_place(f"The segmentation of {case.id}", labels.geometry, case.scan.geometry)

    step = _EACH_EXAM_SHARE / len(cases)
    for index, case in added.items():
        part = progress.part(index * step, (index + 1) * step)
        case = prepare_case(case, part)
        join = partial(
            join_exam, exams, case, _blank(case), same_patient=same_patient, progress=part.silent()
        )
        with meanwhile(join) as joined:
            labels = outlines.get(index)
            # An exam with only T1 or T2 keeps labels that tell nothing, and is not evaluable.
            if labels is None and (shows_tumor(case.scan.images.keys()) or not case.scan.images):
                labels = segment(case, method, progress=part, **settings).labels
        exam = joined.result()
        if labels is not None:
            labels = labels.aligned_by({str(m): motion for m, motion in case.scan.motions.items()})
            labels = resample_labels(labels, case.scan.geometry)
            exam = replace(exam, labels=labels, keep_labels=index in outlines)
        if visits:
            date = visits[index].date or exam.visit.date
            exam = replace(exam, visit=replace(visits[index], date=date))
        exams.append(replace(exam, key=index))
    exams.sort(key=lambda exam: exam.key)
    rest = progress.part(_EACH_EXAM_SHARE, 1)
    return assess(outline_together(in_order(exams), rest), course, rest.silent())


def _blank(case: Case) -> LabelMap:
    grid = case.scan.geometry
    return LabelMap(np.zeros(grid.shape, np.uint8), grid, frozenset())
