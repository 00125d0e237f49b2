"""What an output may call each exam. A date identifies a patient; days since baseline do not."""

import datetime
from dataclasses import dataclass

from gliomap.segmentation.follow_up.findings_over_time import FollowUp


@dataclass(frozen=True)
class ExamName:
    """An exam's number from 1, its days since the baseline, and its date and case if not hidden."""

    number: int
    days: int | None
    date: datetime.date | None
    case: str | None

    @property
    def when(self) -> str:
        """The date, or else the day since the baseline; empty if neither is known."""
        return str(self.date) if self.date else "" if self.days is None else f"day {self.days}"

    @property
    def title(self) -> str:
        """The number and the time, as in "Exam 2, day 84"."""
        return ", ".join(filter(None, (f"Exam {self.number}", self.when)))


def exam_names(follow_up: FollowUp, *, identify: bool = False) -> list[ExamName]:
    """Name the exams. Unless `identify`, no date is given, nor any ID if one case is private."""
    exams = [followed.exam for followed in follow_up.exams]
    shows_ids = identify or not any(exam.case.private for exam in exams)
    return [
        ExamName(
            number,
            days_since_baseline(follow_up, exam.visit.date),
            exam.visit.date if identify else None,
            exam.case.id if shows_ids else None,
        )
        for number, exam in enumerate(exams, start=1)
    ]


def days_since_baseline(follow_up: FollowUp, date: datetime.date | None) -> int | None:
    """Count the days from the baseline to a date; None if either is not known."""
    start = follow_up.exams[follow_up.baseline].exam.visit.date
    return (date - start).days if date and start else None
