"""What an output may call each exam. A date identifies a patient; days since baseline do not."""

import datetime
from dataclasses import dataclass

from gliomap.core.io.discovery.exam_dates import DATE_IN_NAME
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
    """Name the exams. Unless `identify`, give no date, and no ID if one is private or has one."""
    exams = [followed.exam for followed in follow_up.exams]
    is_hidden = (exam.case.private or DATE_IN_NAME.search(exam.case.id) for exam in exams)
    shows_ids = identify or not any(is_hidden)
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
