"""The values that a label file holds, for asking what they stand for."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from gliomap.core.errors import InputError
from gliomap.core.schemes import SCHEMES


class NumberingNeeded(InputError):
    """The user must say what the `values` of a label file stand for. The `schemes` fit them."""

    def __init__(self, text: str, values: Sequence[int]) -> None:
        super().__init__(text)
        self.values = values
        self.schemes = [name for name in SCHEMES if {*values} <= {*SCHEMES[name].labels}]

    @classmethod
    def of(cls, files: Iterable[Path], cause: InputError | None = None) -> "NumberingNeeded":
        """Read the values of these files. `cause` is the error that asked for a scheme, if any."""
        from gliomap.core.io.labels.segment_files import open_labels

        opened = [open_labels(file) for file in files]
        if len(opened) == 1 and (structures := opened[0].structures):
            from gliomap.core.io.labels.roi_choice import list_rois, offered_rois

            rois = offered_rois(structures)
            why = _without_advice(cause) if cause else f"The ROIs are {list_rois(rois)}."
            question = cls(f"{why} Give each number a tissue.", [roi.number for roi in rois])
            question.schemes = []  # no edition numbers ROIs
            return question
        volumes = (each.volume.read() for each in opened)
        found = {v for voxels in volumes for v in np.rint(np.unique(voxels[voxels > 0])).tolist()}
        return cls(cls.text_for(cause), sorted(int(value) for value in found if 0 < value < np.inf))

    @staticmethod
    def text_for(cause: InputError | None) -> str:
        """Word the question, with the cause but not its advice, which the form replaces."""
        why = f"{_without_advice(cause)} " if cause else ""
        return f"{why}Choose a numbering, or give each value a tissue."


def _without_advice(cause: InputError) -> str:
    return str(cause).partition(" Name the scheme")[0]
