"""Which dates are compared, and the subtractions between them."""

from collections.abc import Mapping

from gliomap.app.state.case.channels import Channel
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.events import ChangeNotifier, EventedModel, Field
from gliomap.app.state.models.timeline_model import TimelineModel

MAX_SIDE_BY_SIDE = 4


class ComparisonModel(EventedModel):
    """The reader's choice of dates. It may name exams that have since been removed.

    Attributes
    ----------
    chosen
        The keys of the exams to show side by side, or none to leave that to `side_by_side`.
    against
        The key of the exam that the subtraction and the map of growth compare with, or None for
        the one before each.
    subtracting
        Whether the views show the subtraction of the chosen sequence.
    subtractions
        Those that are ready, by the exam's key and the channel's name.
    """

    chosen = Field[frozenset[int]](frozenset())
    against = Field[int | None](None)
    subtracting = Field(False)
    subtractions = Field[Mapping[int, Mapping[str, Channel]]]({})

    against_changed = against.signal()
    subtracting_changed = subtracting.signal()

    def __init__(self, notifier: ChangeNotifier, timeline: TimelineModel) -> None:
        super().__init__(notifier)
        self._timeline = timeline

    def reset(self) -> None:
        """Drop the choices and the subtractions."""
        with self.transaction():
            self.chosen, self.against = frozenset(), None
            self.subtracting, self.subtractions = False, {}

    @property
    def side_by_side(self) -> tuple[int, ...]:
        """The keys of the exams in the layout of dates: by default the first and the latest three.

        The open exam is always among them. If need be it takes the place of the nearest.
        """
        keys, open_key = self._timeline.keys, self._timeline.open_key
        shown = [key for key in keys if key in self.chosen]
        if len(shown) < 2:
            shown = [*keys[:1], *keys[1:][1 - MAX_SIDE_BY_SIDE :]]
        if open_key is not None and open_key not in shown:
            place = keys.index(open_key)
            shown.remove(
                min(shown, key=lambda key: (abs(keys.index(key) - place), -keys.index(key)))
            )
            shown = sorted([*shown, open_key], key=keys.index)
        return tuple(shown)

    def other_of(self, key: int) -> ExamWork | None:
        """Return the exam that an exam is compared with, if there is one."""
        keys = self._timeline.keys
        if self.against is not None and self.against in keys and self.against != key:
            return self._timeline.exam(self.against)
        index = keys.index(key)
        return self._timeline.exam(keys[index - 1]) if index else None

    def pair_of(self, key: int) -> tuple[ExamWork, ExamWork] | None:
        """Return an exam and the one that it is compared with, the earlier first."""
        if (other := self.other_of(key)) is None:
            return None
        exam, keys = self._timeline.exam(key), self._timeline.keys
        return (other, exam) if keys.index(other.key) < keys.index(key) else (exam, other)
