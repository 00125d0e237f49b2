"""What was worked out for an exam's labels, kept for as long as they are."""

from collections import ChainMap
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, ref

from gliomap.core.label_map import LabelMap, tissue_digest
from gliomap.segmentation.follow_up.timeline import TimelineExam

Result = TypeVar("Result")

# A result is dropped once this many assessments have not used it, or edits would fill the memory.
_KEPT_ROUNDS = 5

_results: WeakKeyDictionary[LabelMap, tuple[Hashable, ChainMap[Hashable, Any]]]
_results = WeakKeyDictionary()


class ExamMemo:
    """An exam, with the results that hold for its labels and images.

    No result may refer to labels or images, or they would never be freed.
    """

    def __init__(self, exam: TimelineExam) -> None:
        self.exam = exam
        state = tissue_digest(exam.labels.tissues), ref(exam.case.scan)
        known, results = _results.get(exam.labels, (None, ChainMap()))
        self._results = ChainMap({}, *results.maps[: _KEPT_ROUNDS if known == state else 0])
        _results[exam.labels] = state, self._results

    def get(self, key: Hashable, work_out: Callable[[], Result]) -> Result:
        """Return the result that is kept under a key, working it out the first time."""
        result: Result = self._results[key] if key in self._results else work_out()
        self._results[key] = result
        return result

    def seen_from(self, other: "ExamMemo") -> Hashable:
        """Return a key for another exam's images, as they lie on this one."""
        return ref(other.exam.case.scan), self.exam.motion.tobytes(), other.exam.motion.tobytes()
