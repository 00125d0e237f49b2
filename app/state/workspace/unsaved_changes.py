"""Whether the user has done something by hand that no saved file holds."""

from collections.abc import Callable
from dataclasses import replace

from gliomap.app.state.case.layer import Layer
from gliomap.app.state.models.viewer_state import ViewerState


class UnsavedChanges:
    """Compares the state with what was last saved.

    A run counts only once there is a workspace, since the same settings make it again.
    """

    def __init__(self, state: ViewerState) -> None:
        self._state = state
        self._saved_manual_work: object = self._manual_work()
        self._saved_runs: object = None  # None until there is a workspace

    @property
    def unsaved(self) -> bool:
        """Whether leaving the case would lose work."""
        if self._state.current.opened is None:
            return False
        return (
            any(layer.unsaved for layer in self._layers())
            or self._manual_work() != self._saved_manual_work
            or (self._saved_runs is not None and self._saved_runs != self._runs())
        )

    def note_opened(self, *, recovered: bool, has_file: bool) -> None:
        """Take a newly opened case as saved, unless it was recovered from an autosave."""
        self._saved_runs = self._runs() if has_file else None
        self._saved_manual_work = None if recovered else self._manual_work()

    def begin_saving(self) -> Callable[[], None]:
        """Return what to call once the work as it is now is on disk."""
        manual_work, runs = self._manual_work(), self._runs()
        positions = {layer: layer.history.position for layer in self._layers()}

        def done() -> None:
            self._saved_manual_work, self._saved_runs = manual_work, runs
            for layer, position in positions.items():
                layer.saved_position = position

        return done

    def begin_saving_exam(self) -> Callable[[], None]:
        """Return what to call once the open exam's work as it is now is on disk, by itself."""
        timeline, had_file = self._state.timeline, self._saved_runs is not None
        exam, note_all = timeline.open_exam, self.begin_saving()
        positions = {one: one.history.position for one in (*exam.layers, exam.brain) if one}
        is_all = len(timeline.keys) == 1 and not timeline.missing

        def done() -> None:
            for layer, position in positions.items():
                layer.saved_position = position
            if is_all:
                note_all()
                self._saved_runs = self._saved_runs if had_file else None

        return done

    def _layers(self) -> tuple[Layer, ...]:
        exams = self._state.timeline.exams
        return tuple(layer for exam in exams for layer in (*exam.layers, exam.brain) if layer)

    def _runs(self) -> object:
        """Return the exams, their layers' names, and what the user has told the methods."""
        exams = self._state.timeline.exams
        runs = [(e.key, [layer.name for layer in e.layers], e.after_surgery) for e in exams]
        # The response is that of the shown layers.
        return runs, [exam.shown for exam in exams if len(exams) > 1]

    def _manual_work(self) -> object:
        """Return the work by hand that is no voxels: lines, moves, visits and the course."""
        timeline, by_exam = self._state.timeline, {}
        for exam in timeline.exams:
            placed = {one for layer in exam.layers for one in layer.diameters}
            if any(work := (*exam.annotations, placed, exam.manual_moves, exam.entered_visit)):
                by_exam[exam.key] = work
        matches = {one for one in timeline.course.numbers if one.by_reader}
        return by_exam, replace(timeline.course, numbers=()), matches, timeline.rearrangements
