"""A patient's exams in order, and the reader's choices on them."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from gliomap.core.case import Case
from gliomap.core.geometry.volume import Point
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.diameters import Diameters
from gliomap.core.metrics.response.terms import Basis, Disease, LesionKind
from gliomap.core.metrics.response.visits import Visit
from gliomap.segmentation.preparation.registration.motion import Motion


class _Visited(Protocol):
    @property
    def visit(self) -> Visit: ...


_Exam = TypeVar("_Exam", bound=_Visited)


@dataclass(frozen=True, eq=False)
class TimelineExam:
    """One exam of a timeline, with its outline.

    Attributes
    ----------
    key
        Tells it from the timeline's other exams, and stays when exams are added or reordered.
    case
        The prepared case.
    labels
        Its segmentation, on its own grid.
    motion
        The rigid 4 x 4 transform from its RAS+ millimeters to those that the timeline shares.
    visit
        Its date, and what the reader says of it.
    diameters
        Those that were placed by hand.
    keep_labels
        Whether `labels` stand as they are. Otherwise the other exams may change them.
    doubts
        Why it may be badly aligned, or of another patient.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import TimelineExam
    >>> case = synthetic_case(spacing=4.0)
    >>> exam = TimelineExam(0, case, case.reference, keep_labels=True)
    >>> float(exam.motion_to(exam).trace())
    4.0
    """

    key: int
    case: Case
    labels: LabelMap
    motion: Motion = field(default_factory=lambda: np.eye(4))
    visit: Visit = field(default_factory=Visit)
    diameters: tuple[Diameters, ...] = ()
    keep_labels: bool = False
    doubts: tuple[str, ...] = ()

    def motion_to(self, other: "TimelineExam") -> Motion:
        """Return the transform from this exam's millimeters to another's."""
        return np.asarray(np.linalg.solve(other.motion, self.motion), np.float64)


@dataclass(frozen=True)
class LesionNumber:
    """A number for the lesion at a point, given by the reader or kept from before.

    Attributes
    ----------
    exam, point, kind
        The key of an exam, a point of the lesion in that exam's millimeters, and its kind.
    number
        The number that it has from that exam on.
    by_reader
        Whether it overrules the matching. Otherwise it only names the matched lesion.
    """

    exam: int
    point: Point
    kind: LesionKind
    number: int
    by_reader: bool = True


@dataclass(frozen=True)
class Course:
    """The reader's choices for a whole timeline. None leaves a choice to gliomap.

    Attributes
    ----------
    baseline
        The key of the baseline exam. By default it is the first after radiotherapy, or the first.
    radiotherapy_end
        The last day of radiotherapy.
    disease
        The kinds of lesion that count. By default the baseline decides.
    targets
        The numbers of the target lesions.
    basis
        The measure that gives the response.
    numbers
        Corrections of the lesions' matches, and the numbers to keep.

    Examples
    --------
    >>> import datetime
    >>> from gliomap.segmentation import Course
    >>> print(Course(radiotherapy_end=datetime.date(2024, 3, 1)).basis)
    products
    """

    baseline: int | None = None
    radiotherapy_end: datetime.date | None = None
    disease: Disease | None = None
    targets: tuple[int, ...] | None = None
    basis: Basis = Basis.PRODUCTS
    numbers: tuple[LesionNumber, ...] = ()


def in_order(exams: Sequence[_Exam]) -> list[_Exam]:
    """Sort exams by date. Those without one keep their places."""
    dates = sorted((date, place) for place, exam in enumerate(exams) if (date := exam.visit.date))
    dated = (exams[place] for _, place in dates)
    return [next(dated) if exam.visit.date else exam for exam in exams]
