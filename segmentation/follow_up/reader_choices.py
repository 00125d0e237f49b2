"""The reader's changes to targets and matches. Each returns the course to assess anew."""

from dataclasses import replace

from gliomap.core.errors import InputError
from gliomap.segmentation.follow_up.findings_over_time import FollowedLesion, FollowUp
from gliomap.segmentation.follow_up.timeline import Course, LesionNumber


def toggle_target(follow_up: FollowUp, number: int) -> Course:
    """Make a lesion a target, or no longer one.

    Parameters
    ----------
    follow_up
        The present assessment.
    number
        The lesion.

    Returns
    -------
    Course
        The choices, with the new targets and with every lesion's number kept.

    Raises
    ------
    InputError
        If the baseline does not have the lesion.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import follow, toggle_target
    >>> case = synthetic_case(spacing=4.0)
    >>> follow_up = follow([case], [case.reference])
    >>> (1 in follow_up.targets) != (1 in toggle_target(follow_up, 1).targets)
    True
    """
    lesions = follow_up.exams[follow_up.baseline].lesions
    if not any(lesion.number == number and lesion.volume_ml for lesion in lesions):
        raise InputError(f"Lesion {number} is not in the baseline, so it cannot be a target.")
    targets = tuple(sorted({*follow_up.targets} ^ {number}))
    return replace(follow_up.course, targets=targets, numbers=follow_up.numbers)


def correct_match(follow_up: FollowUp, exam: int, number: int, same_as: int | None) -> Course:
    """Say which lesion a lesion of one exam really is. It holds for the later exams too.

    Parameters
    ----------
    follow_up
        The present assessment.
    exam
        The key of the exam.
    number
        The number that the lesion has there now.
    same_as
        The number that it should have, or None for a new lesion, whatever the images show. Of a
        lesion in several pieces, only the smallest becomes a new one.

    Returns
    -------
    Course
        The choices, with the correction and with every lesion's number kept.

    Raises
    ------
    InputError
        If the exam does not outline the lesion, or `same_as` is no lesion of its kind.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import assess, correct_match, follow
    >>> case = synthetic_case(spacing=4.0)
    >>> follow_up = follow([case, case], [case.reference, case.reference])
    >>> course = correct_match(follow_up, exam=1, number=1, same_as=None)
    >>> later = assess([one.exam for one in follow_up.exams], course).exams[1]
    >>> [(lesion.number, str(lesion.trend)) for lesion in later.lesions]
    [(1, 'gone'), (2, 'new')]
    """
    lesion = _outlined(follow_up, exam, number)
    points, kinds = lesion.pieces_mm, {one.number: one.kind for one in follow_up.numbers}
    if same_as is None:
        first = next(one for one in follow_up.exams if number in {x.number for x in one.lesions})
        keeps_number = first.exam.key == exam and len(points) == 1
        points, same_as = points[-1:], number if keeps_number else max(kinds) + 1
    elif kinds.get(same_as) is not lesion.kind:
        raise InputError(f"There is no {lesion.kind} lesion {same_as}. Choose one of that kind.")
    kept = (
        one
        for one in follow_up.numbers
        if (one.exam, one.kind) != (exam, lesion.kind) or one.point not in points
    )
    corrections = (LesionNumber(exam, point, lesion.kind, same_as) for point in points)
    return replace(follow_up.course, numbers=(*kept, *corrections))


def _outlined(follow_up: FollowUp, exam: int, number: int) -> FollowedLesion:
    lesions = (lesion for one in follow_up.exams if one.exam.key == exam for lesion in one.lesions)
    for lesion in lesions:
        if lesion.number == number and lesion.pieces_mm:
            return lesion
    raise InputError(
        f"Lesion {number} is not outlined in this exam. Correct it in one where it is."
    )
