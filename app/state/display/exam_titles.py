"""What the timeline's exams are called on the screen."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gliomap.app.privacy import Redactor
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.segmentation.follow_up.findings_over_time import FollowedExam


def exam_name(timeline: TimelineModel, exam: ExamWork, *, anonymous: bool = False) -> str:
    """Name an exam by its date, or else by its ID. An `anonymous` name is its place."""
    if anonymous or timeline.anonymous:
        return f"Exam {timeline.keys.index(exam.key) + 1}"
    return exam.visit.date.isoformat() if exam.visit.date else exam.opened.case.id


def on_screen(timeline: TimelineModel, texts: Iterable[str]) -> list[str]:
    """Return texts on the exams, without their names, dates and paths while those are hidden."""
    lines = list(texts)
    for exam in timeline.exams if lines and timeline.anonymous else ():
        lines = list(map(Redactor.for_case(replace(exam.opened.case, private=True)), lines))
    return lines


def followed(timeline: TimelineModel, exam: ExamWork) -> FollowedExam | None:
    """Return an exam's assessment, if there is one."""
    follow_up = timeline.follow_up
    return follow_up.exams[timeline.keys.index(exam.key)] if follow_up else None


def exam_status(timeline: TimelineModel, exam: ExamWork) -> str:
    """Give an exam's category, with a question mark if it is uncertain, or say why it has none."""
    if exam.shown is None:
        return "not segmented"
    follow_up, found = timeline.follow_up, followed(timeline, exam)
    if follow_up is None or found is None:
        return ""
    if (response := found.response) is None:
        return "baseline" if found is follow_up.exams[follow_up.baseline] else ""
    if found.superseded_proposal:
        return f"{response.confirmed}, check again"
    if response.confirmed:
        return f"{response.confirmed} confirmed"
    preliminary = " preliminary" if response.proposed.preliminary else ""
    return f"{response.category}{'?' if response.doubts else ''}{preliminary}"


def by_exam(timeline: TimelineModel, texts_of: Callable[[ExamWork], Iterable[str]]) -> list[str]:
    """List each text once, after the names of the exams that it holds of if there are several."""
    names: dict[str, list[str]] = {}
    for exam in timeline.exams:
        for text in on_screen(timeline, texts_of(exam)):
            names.setdefault(text, []).append(exam_name(timeline, exam))
    if len(timeline.keys) < 2:
        return list(names)
    return [f"{', '.join(these)}: {text}" for text, these in names.items()]
