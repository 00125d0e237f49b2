"""The reader's way through the list."""

from gliomap.app.state.models.worklist_model import WorklistModel
from gliomap.app.state.worklist.list_rows import next_row, next_to_read


class ListRoute:
    """Tells which case comes next, by the rows and by how the reader has moved so far.

    `requested` is the last that was asked for, so that the way leads past one that will not open.
    """

    def __init__(self, worklist: WorklistModel) -> None:
        self._worklist = worklist
        self.requested: int | None = None
        self._direction: int | None = None  # None after a decision
        self._was_decided = False
        worklist.index_changed.connect(self._note_arrival)

    def start(self) -> int:
        """Return the case that a newly opened list begins with."""
        self.requested, self._direction, self._was_decided = None, None, False
        first = next_to_read(self._worklist, None)
        return self._worklist.rows[0] if first is None else first

    def step(self, direction: int) -> int | None:
        """Return the case in the next (1) or previous (-1) row."""
        self._direction = direction
        return next_row(self._worklist, self.requested, direction)

    def go_on(self) -> int | None:
        """Return the case to read after a decision."""
        self._direction = None
        return self._after_decision()

    def expected(self) -> int | None:
        """Return the case that is likely to be asked for next, unless it is open already."""
        worklist, direction = self._worklist, self._direction
        index = next_row(worklist, self.requested, direction) if direction else None
        index = self._after_decision() if index is None else index
        return None if index in worklist.listed_exams.values() else index

    def _after_decision(self) -> int | None:
        """Return an unread exam of the open patient, or else the next unread case.

        A reader who goes over decided cases again gets the next row, whatever its status.
        """
        worklist = self._worklist
        others = (index for index in worklist.listed_exams.values() if index != worklist.index)
        choices = (
            next(filter(worklist.is_unread, others), None),
            next_row(worklist, self.requested, 1) if self._was_decided else None,
            next_to_read(worklist, self.requested),
        )
        return next((index for index in choices if index is not None), None)

    def _note_arrival(self) -> None:
        if (index := self._worklist.index) is not None:
            self.requested, self._was_decided = index, not self._worklist.is_unread(index)
