"""What following a patient yields: each exam's lesions and response."""

from dataclasses import dataclass, replace
from typing import Any

from gliomap.core.data_frames import data_frame
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Point
from gliomap.core.metrics.diameters import Diameters
from gliomap.core.metrics.measurements import Measurements, Side
from gliomap.core.metrics.response.terms import Category, Disease, LesionKind, Trend
from gliomap.core.metrics.response.visits import Response
from gliomap.core.upward import ShownInNotebooks, Upward
from gliomap.segmentation.follow_up.timeline import Course, LesionNumber, TimelineExam


@dataclass(frozen=True)
class FollowedLesion:
    """A lesion in one exam. It has the same number in all.

    Attributes
    ----------
    number
        From 1.
    kind
        Whether it is measured in T1c or in FLAIR.
    trend
        Its change since the exam before; None in the first exam, or if that cannot be told.
    volume_ml
        The volume of its enhancing tissue, or of all of it if it is non-enhancing.
    diameters
        Those of its solid part, which count if they are measurable.
    outer_diameters
        Those across a ring, which do not count.
    side
        The patient's side.
    center_mm
        A point in it, or where it was, in its exam's millimeters.
    is_target
        Whether it is a target.
    merged_into
        The lowest-numbered lesion that it has merged with. Each is measured in its own part of
        the whole, and has the trend of the whole.
    note
        Anything else to know, such as that it has split, or looked the same before.
    fragments
        If it has split, the diameters of the further pieces that add to its product.
    is_known
        False if the exam does not show it, so that its volume of 0 means nothing.
    pieces_mm
        A point in each piece that is outlined in this exam, the largest first.
    """

    number: int
    kind: LesionKind
    trend: Trend | None
    volume_ml: float
    diameters: Diameters | None
    outer_diameters: Diameters | None
    side: Side | None
    center_mm: Point
    is_target: bool = False
    merged_into: int | None = None
    note: str = ""
    fragments: tuple[Diameters, ...] = ()
    is_known: bool = True
    pieces_mm: tuple[Point, ...] = ()

    @property
    def product_mm2(self) -> float | None:
        """The product that it adds to the sum if it is a target; None without diameters."""
        if self.diameters is None:
            return None
        return sum(one.product_mm2 for one in (self.diameters, *self.fragments))


@dataclass(frozen=True, eq=False)
class FollowedExam:
    """One exam, as measured and judged.

    Attributes
    ----------
    exam
        The case, its labels and its date.
    measurements
        Its volumes, and the record of its labels.
    lesions
        By number, with those that have gone.
    response
        None for the baseline and the exams before it.
    product_sum_mm2, target_volume_ml
        The sums over the targets, or None if a needed sequence is missing.
    """

    exam: TimelineExam
    measurements: Measurements
    lesions: tuple[FollowedLesion, ...]
    response: Response | None
    product_sum_mm2: float | None
    target_volume_ml: float | None

    @property
    def new_lesions(self) -> int:
        """How many lesions are new since the exam before, measurable or not."""
        return sum(lesion.trend is Trend.NEW for lesion in self.lesions)

    @property
    def superseded_proposal(self) -> Category | None:
        """What was proposed when the reader chose a category, if the proposal is now neither."""
        response, then = self.response, self.exam.visit.proposed_when_confirmed
        if response is None or response.confirmed is None:
            return None
        return None if response.proposed.category in (then, response.confirmed) else then


@dataclass(frozen=True, eq=False)
class FollowUp(ShownInNotebooks):
    """A patient over time.

    Attributes
    ----------
    exams
        From the earliest to the latest.
    course
        The reader's choices, as given.
    baseline
        The index of the baseline in `exams`.
    disease
        The kinds of lesion that count.
    targets
        The numbers of the target lesions.
    numbers
        As `Course.numbers`, these keep the reader's matches and every lesion's present number.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import TimelineExam, assess
    >>> case = synthetic_case(spacing=4.0)
    >>> follow_up = assess([TimelineExam(key, case, case.reference) for key in (0, 1)])
    >>> print(follow_up.disease, follow_up.exams[1].lesions[0].trend)
    enhancing stable
    """

    exams: tuple[FollowedExam, ...]
    course: Course
    baseline: int
    disease: Disease
    targets: tuple[int, ...]
    numbers: tuple[LesionNumber, ...] = ()

    def __repr__(self) -> str:
        last = self.exams[-1].response
        return (
            f"<FollowUp: {len(self.exams)} exam(s){f', the last {last.category}' if last else ''}>"
        )

    def to_pandas(self, item: str | None = "exam", *, identify: bool = False) -> Any:
        """Return rows of the follow-up's CSV file as a table.

        Parameters
        ----------
        item
            "exam" for a row for each exam, or "lesion" for one for each lesion in each exam. None
            gives both, as in the file.
        identify
            Unless true, the table has no date and no private case's ID.

        Returns
        -------
        pandas.DataFrame
            The columns that those rows have. What is not known is NaN.
        """
        if item not in ("exam", "lesion", None):
            raise InputError(f'`item` cannot be {item!r}. Give "exam", "lesion" or None.')
        rows = Upward.FOLLOW_UP_ROWS(self, identify=identify)
        return data_frame(row for row in rows if item in (None, row["item"]))

    def with_doubts(self, doubts: tuple[str, ...]) -> "FollowUp":
        """Return it with further doubts about every response."""
        exams = (
            replace(one, response=replace(one.response, doubts=(*doubts, *one.response.doubts)))
            if one.response
            else one
            for one in self.exams
        )
        return replace(self, exams=tuple(exams))
