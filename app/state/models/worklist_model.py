"""The cases of a folder that the user works through."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.app.state.case.case_decision import CaseDecision, OutlineFigures, ReadingStatus
from gliomap.app.state.events import EventedModel, Field

if TYPE_CHECKING:
    from gliomap.core import CaseEntry

_UNDECIDED = CaseDecision()


class ListOrder(StrEnum):
    """What the list is sorted by. Volumes begin with the largest."""

    FLAG = "Flagged first"
    NAME = "By name"
    STATUS = "By status"
    WHOLE = "By whole tumor"
    CORE = "By core"
    ENHANCING = "By enhancing"
    NOTE = "By note"


class ListFilter(StrEnum):
    """Which cases the list shows."""

    ALL = "All"
    UNREAD = "Unread"
    FLAGGED = "Flagged"
    ACCEPTED = "Accepted"
    CORRECTED = "Corrected"
    REJECTED = "Rejected"
    NOTED = "With a note"


@dataclass(frozen=True)
class ListQuery:
    """The reader's choice of cases and of their order."""

    order: ListOrder = ListOrder.FLAG
    reverse: bool = False
    only: ListFilter = ListFilter.ALL
    search: str = ""


class WorklistModel(EventedModel):
    """The listed cases. Each is known by its index in `entries`.

    Attributes
    ----------
    entries
        Empty while a single case is open.
    rows
        The cases that the list shows, in order. Only the reader rearranges them.
    listed_exams
        The case that each of the timeline's exams is, by the exam's key, if it is listed.
    index
        The case that the open exam is.
    patients
        The patient and the date of each DICOM case, as far as they have been read.
    folder
        Where the decisions go, once it is chosen.
    names
        What each case is called in that folder.
    decisions
        What that folder holds.
    drafts
        The notes that have been typed, and that it does not hold yet.
    batch_labels, batch_figures
        What a batch has for each case.
    computed
        The figures of the outlines that this window has had.
    problems
        What is wrong with the folders, by subject.
    undo_stack
        The decisions made here, each as its case and its revision, the latest last.
    same_patient
        All listed exams of the open case's patient in order, while there are others to offer.
    left_out
        The folders with volumes that gave no case, each with its name within the one opened.
    automatic
        Whether a case with no outline is segmented as it opens.
    """

    entries = Field[tuple["CaseEntry", ...]](())
    query = Field(ListQuery())
    rows = Field[tuple[int, ...]](())
    listed_exams = Field[Mapping[int, int]]({})
    index = Field[int | None](None)
    patients = Field[Mapping[int, str]]({})
    folder = Field[Path | None](None)
    names = Field[tuple[str, ...]](())
    decisions = Field[Mapping[int, CaseDecision]]({})
    drafts = Field[Mapping[int, str]]({})
    batch_labels = Field[Mapping[int, Path]]({})
    batch_figures = Field[Mapping[int, OutlineFigures]]({})
    computed = Field[Mapping[int, OutlineFigures]]({})
    problems = Field[Mapping[str, str]]({})
    undo_stack = Field[tuple[tuple[int, str], ...]](())
    same_patient = Field[tuple["CaseEntry", ...]](())
    left_out = Field[Mapping[Path, str]]({})
    automatic = Field(True)

    entries_changed = entries.signal()
    rows_changed = rows.signal()
    index_changed = index.signal()
    decisions_changed = decisions.signal()
    batch_labels_changed = batch_labels.signal()
    computed_changed = computed.signal()
    automatic_changed = automatic.signal()

    def set_entries(
        self, entries: tuple["CaseEntry", ...], left_out: Mapping[Path, str] | None = None
    ) -> None:
        """Start a new list, of which nothing is known and no case is open."""
        with self.transaction():
            for name, field in vars(WorklistModel).items():
                if isinstance(field, Field) and name != "automatic":
                    setattr(self, name, field.default)
            self.entries, self.left_out = entries, left_out or {}
            self.rows = tuple(range(len(entries)))

    def place(self, listed_exams: Mapping[int, int], open_key: int | None) -> None:
        """Say which cases the timeline's exams are, and which exam is open."""
        with self.transaction():
            self.listed_exams = listed_exams
            self.index = None if open_key is None else listed_exams.get(open_key)

    def decision(self, index: int) -> CaseDecision:
        """Return what is stored of a case."""
        return self.decisions.get(index, _UNDECIDED)

    def is_unread(self, index: int) -> bool:
        """Tell whether a case is still to be decided."""
        return self.decision(index).status is ReadingStatus.UNREAD

    def note(self, index: int) -> str:
        """Return a case's note, stored or not."""
        return self.drafts.get(index, self.decision(index).note)

    def figures(self, index: int) -> OutlineFigures | None:
        """Return the figures that a case was decided on, or else those of its latest outline."""
        stored = self.decision(index)
        if stored.work and stored.figures:
            return stored.figures
        return self.computed.get(index) or self.batch_figures.get(index) or stored.figures

    def set_computed(self, index: int, figures: OutlineFigures) -> None:
        """Note the figures of a case's outline."""
        self.computed = {**self.computed, index: figures}

    def set_problem(self, subject: str, text: str = "") -> None:
        """Say what is wrong with something, or that nothing is."""
        self.problems = {name: one for name, one in {**self.problems, subject: text}.items() if one}
