"""Adding an exam to a timeline: its patient, its alignment and its place in the order."""

from collections.abc import Iterable, Sequence

import numpy as np

from gliomap.core.case import Case, Exam, Scan
from gliomap.core.errors import InputError
from gliomap.core.label_map import LabelMap
from gliomap.core.label_resampling import resample_labels
from gliomap.core.metrics.response.visits import Visit
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.exam_alignment import align_exam
from gliomap.segmentation.follow_up.timeline import TimelineExam
from gliomap.segmentation.imaging.foreground import SPARSE

POOR_MATCH = "Its brain does not match the other exams' well, so it may be badly aligned."
SAME_IMAGES = "It holds the very same images as another exam."
OTHER_TAGS = "Its patient's name, ID or birth date differs from the other exams'."


class DifferentPatients(InputError):
    """Two exams seem to be of different patients. `same_patient=True` would follow them anyway.

    Examples
    --------
    >>> from gliomap.segmentation import DifferentPatients
    >>> DifferentPatients.keyword
    'same_patient'
    """

    keyword = "same_patient"


def check_identity(case: Case, others: Iterable[Case]) -> None:
    """Raise `DifferentPatients` if the DICOM tags of a case and any of the others disagree."""
    for other in others:
        if differing := _differing_tags(case.exam, other.exam):
            raise _refusal(other, case, f"their {' and '.join(differing)} differ")


def join_exam(
    exams: Sequence[TimelineExam],
    case: Case,
    labels: LabelMap,
    *,
    keep_labels: bool = False,
    same_patient: bool = False,
    progress: Progress | None = None,
) -> TimelineExam:
    """Align a prepared case to a timeline's exams, and give it a key that they do not have.

    Raises `DifferentPatients` by the tags or the anatomy. With `same_patient`, those are doubts.
    """
    labels = resample_labels(labels, case.scan.geometry)
    key, visit = max((exam.key for exam in exams), default=-1) + 1, Visit(case.exam.date)
    if not exams:
        return TimelineExam(key, case, labels, visit=visit, keep_labels=keep_labels)
    if not same_patient:
        check_identity(case, (exam.case for exam in exams))
    doubts = [OTHER_TAGS] * any(_differing_tags(case.exam, exam.case.exam) for exam in exams)
    doubts += [SAME_IMAGES] * any(_same_images(case.scan, exam.case.scan) for exam in exams)
    for partner in _partners(exams, case.scan):
        found = align_exam(case.scan, partner.case.scan, progress)
        if found.same_anatomy:
            break
    else:
        if not same_patient and case.scan.images.keys() & partner.case.scan.images.keys():
            raise _refusal(partner.case, case, "their brains do not match")
    doubts += [POOR_MATCH] * (not found.same_anatomy or POOR_MATCH in partner.doubts)
    motion = partner.motion @ found.motion
    return TimelineExam(key, case, labels, motion, visit, (), keep_labels, tuple(doubts))


def _partners(exams: Sequence[TimelineExam], scan: Scan) -> list[TimelineExam]:
    """Choose the exams to try to align to. One that is poorly aligned itself is the last resort."""
    # The last added of those that share most sequences: neighbors in time are most alike.
    ranked = sorted(exams, key=lambda exam: len(exam.case.scan.images.keys() & scan.images))[::-1]
    best_aligned = next((exam for exam in ranked if POOR_MATCH not in exam.doubts), ranked[0])
    return list(dict.fromkeys((best_aligned, ranked[0])))


def _same_images(ours: Scan, theirs: Scan) -> bool:
    shared = ours.images.keys() & theirs.images.keys()
    pairs = [(ours.images[modality], theirs.images[modality]) for modality in shared]
    # A sample settles it for any two real exams.
    pairs = [(one[SPARSE], other[SPARSE]) for one, other in pairs] + pairs
    return bool(pairs) and all(np.array_equal(*pair) for pair in pairs)


def _differing_tags(ours: Exam, theirs: Exam) -> list[str]:
    pairs = {
        "patient names": (_name_parts(ours.patient_name), _name_parts(theirs.patient_name)),
        "patient IDs": (ours.patient_id, theirs.patient_id),
        "birth dates": (ours.birth_date, theirs.birth_date),
    }
    return [name for name, (one, other) in pairs.items() if one and other and one != other]


def _name_parts(name: str | None) -> list[str]:
    return sorted((name or "").replace("^", " ").replace(",", " ").casefold().split())


def _refusal(first: Case, second: Case, cause: str) -> DifferentPatients:
    return DifferentPatients(
        f"{first.id} and {second.id} seem to be of different patients: {cause}. If they are one "
        "patient's, give `same_patient=True`."
    )
