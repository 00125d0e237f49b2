"""Outlining a patient's exams together, so that what has not changed is outlined alike."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary, ref

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.core.tissues import Tissue
from gliomap.segmentation.follow_up.evidence.label_transfer import (
    Transfer,
    shared_kinds,
    transfer_labels,
    with_tissues,
)
from gliomap.segmentation.follow_up.timeline import TimelineExam

_NEW_CAVITY_ML = 5.0  # a cavity that grows by this much was operated on in between

# For an exam's own labels: the source's labels, the rest of what the transfer rested on, and it.
_made: WeakKeyDictionary[LabelMap, tuple[ref[LabelMap], bytes, Transfer]] = WeakKeyDictionary()


def outline_together(
    exams: Sequence[TimelineExam], progress: Progress | None = None
) -> list[TimelineExam]:
    """Redraw the automatic outlines of exams in order, with the other exams as evidence.

    Each outline starts from that of the exam before. Those before the first exam with
    `keep_labels` start from the one after. A lesion that is found late is also outlined wherever
    it looked the same.
    """
    progress = progress or Progress()
    outlined, count = list(exams), len(exams)
    first = next((index for index, exam in enumerate(exams) if exam.keep_labels), 0)
    sources: dict[int, int] = {}
    missed: dict[int, Array | None] = {}
    for index in (*range(first - 1, -1, -1), *range(first + 1, count)):
        progress.stage("Comparing the exams", len(sources) / count)
        nearest = range(index + 1, first + 1) if index < first else range(index - 1, first - 1, -1)
        if (source := _best_source(outlined, index, nearest)) is not None:
            transfer = _transfer(outlined[source], exams[index])
            outlined[index] = replace(exams[index], labels=transfer.labels)
            sources[index], missed[index] = source, transfer.missed
    for index, source in reversed(sources.items()):
        progress.check()
        if (tissues := missed[index]) is not None and not outlined[source].keep_labels:
            added = _in_retrospect(outlined[index], tissues, outlined[source])
            labels = outlined[source].labels
            joined = with_tissues(labels, _joined(labels.tissues, added))
            outlined[source] = replace(outlined[source], labels=joined)
            also = missed.get(source)
            missed[source] = added if also is None else _joined(also, added)
    return outlined


def _best_source(exams: Sequence[TimelineExam], index: int, nearest: range) -> int | None:
    """Choose the nearest of the exams that have most to say of this one, if any has."""
    target, shared = exams[index], {}
    if target.keep_labels or target.doubts:
        return None
    for other in nearest:
        earlier, later = (exams[one] for one in sorted((other, index)))
        if _cavity_ml(later) - _cavity_ml(earlier) > _NEW_CAVITY_ML:
            break
        if not exams[other].doubts and (kinds := shared_kinds(exams[other], target)):
            shared[other] = len(kinds)
            if len(kinds) == len(shared_kinds(target, target)):
                break
    return max(shared, key=shared.__getitem__, default=None)


def _cavity_ml(exam: TimelineExam) -> float:
    voxels = np.count_nonzero(exam.labels.tissues == Tissue.CAVITY.value)
    return float(voxels * exam.labels.geometry.voxel_volume / 1000)


def _transfer(source: TimelineExam, target: TimelineExam) -> Transfer:
    """Transfer the labels, unless that was done before: an added exam then costs only its own."""
    basis = source.motion_to(target).tobytes() + bytes([source.keep_labels])
    made = _made.get(target.labels)
    if made is None or made[0]() is not source.labels or made[1] != basis:
        transfer = transfer_labels(source, target, search=True)
        made = _made[target.labels] = ref(source.labels), basis, transfer
    return made[2]


def _in_retrospect(exam: TimelineExam, missed: Array, other: TimelineExam) -> Array:
    """Find tissues that were missed in another exam on that exam's grid."""
    only_missed = replace(exam, labels=replace(exam.labels, tissues=missed))
    blank = replace(other.labels, tissues=np.zeros_like(other.labels.tissues))
    return transfer_labels(only_missed, replace(other, labels=blank)).labels.tissues


def _joined(tissues: Array, added: Array) -> Array:
    """Add enhancing tumor anywhere, and edema where there was nothing."""
    return np.where((tissues == 0) | (added == Tissue.ENHANCING.value), added, tissues)
