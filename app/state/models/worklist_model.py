"""The cases of a folder that the user works through."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.app.state.events import EventedModel, Field

if TYPE_CHECKING:
    from gliomap.core import CaseEntry


class WorklistModel(EventedModel):
    """The listed cases.

    Attributes
    ----------
    entries
        Empty while a single case is open.
    index
        Which of them is open.
    finished
        The indices of those that were saved or exported.
    same_patient
        All listed exams of the open case's patient in order, while there are others to offer.
    left_out
        The folders with volumes that gave no case, each with its name within the one opened.
    """

    entries = Field[tuple["CaseEntry", ...]](())
    index = Field[int | None](None)
    finished = Field[frozenset[int]](frozenset())
    same_patient = Field[tuple["CaseEntry", ...]](())
    left_out = Field[Mapping[Path, str]]({})

    entries_changed = entries.signal()

    def set_entries(
        self, entries: tuple["CaseEntry", ...], left_out: Mapping[Path, str] | None = None
    ) -> None:
        """Start a new list, with no case open or finished."""
        with self.transaction():
            self.entries, self.index, self.finished = entries, None, frozenset()
            self.left_out, self.same_patient = left_out or {}, ()

    def mark_finished(self) -> None:
        """Note that the open case is finished, if it is listed."""
        if self.index is not None:
            self.finished |= {self.index}
