"""Telling whether the rows that earlier batches have under a name are of a case's own exam."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gliomap.core import Case, Geometry, InputError, LabelMap
from gliomap.core.io.labels.exam_marks import exam_difference
from gliomap.core.io.labels.importing import file_difference
from gliomap.core.io.labels.record_text import decode_record, encode_record
from gliomap.core.io.labels.segment_files import open_labels


@dataclass(frozen=True)
class NameHolder:
    """The exam behind a name's earlier rows: its `mark`, if that is stored, and its label files."""

    mark: str
    labels: tuple[Path, ...]

    def differs_from(self, case: Case) -> bool:
        """Tell whether the case is known to be another exam."""
        if stored := decode_record(self.mark):
            return exam_difference(stored.record, case) is not None
        return any(is_of_another_exam(path, case) for path in self.labels)


def encode_mark(case: Case) -> str:
    """Encode what tells a case's exam from others, as the record of empty labels."""
    empty = LabelMap(np.zeros((1, 1, 1), np.uint8), Geometry((1, 1, 1), np.eye(4)))
    return encode_record(empty, case, on=None, scheme=None)


def is_of_another_exam(labels: Path, case: Case) -> bool:
    """Tell whether a label file shows that it was made on another exam than the case's."""
    try:
        return file_difference(open_labels(labels), case, False) is not None
    except InputError:
        return False  # no file is there, or an empty one
