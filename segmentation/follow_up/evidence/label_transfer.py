"""Carrying an outline from one exam to another."""

from dataclasses import replace

from gliomap.core.label_map import LabelMap
from gliomap.core.label_resampling import resample_labels
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.timeline import TimelineExam


def carry_labels(
    source: TimelineExam, target: TimelineExam, progress: Progress | None = None
) -> LabelMap:
    """Put the source's outline on the target's grid."""
    moved = source.labels.geometry.moved(source.motion_to(target))
    return resample_labels(replace(source.labels, geometry=moved), target.labels.geometry)
