"""Outlining a patient's exams together."""

from collections.abc import Sequence

from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.timeline import TimelineExam


def outline_together(
    exams: Sequence[TimelineExam], progress: Progress | None = None
) -> list[TimelineExam]:
    """Return the exams with their outlines."""
    return list(exams)
