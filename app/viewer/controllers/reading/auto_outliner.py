"""Outlining a case as it opens."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import LayerKind
from gliomap.app.state.display.navigation import go_to_lesion
from gliomap.app.state.editing.gestures import Toolbox
from gliomap.app.state.jobs import Job, OnError
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.first_outline import (
    FirstOutline,
    OutlineSources,
    figures_of,
    first_outline,
)
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import InputError, Progress
from gliomap.segmentation.parameters import Value


class AutoOutliner:
    """Gives the open case its first outline while the images are already on the screen.

    It gives way to all that the reader does: a run or an import stops it, a drawing stays the one
    that is shown, and a cursor that was moved stays where it is.
    """

    def __init__(
        self,
        state: ViewerState,
        toolbox: Toolbox,
        workers: WorkerSet,
        chosen_method: Callable[[], tuple[str, Mapping[str, Value]]],
        on_error: OnError,
    ) -> None:
        self._state, self._toolbox, self._workers = state, toolbox, workers
        self._chosen_method, self._on_error = chosen_method, on_error
        state.current.switched.connect(workers.automatic.cancel)
        state.segmentations.analyzed.connect(self._note_figures)
        workers.running.busy_changed.connect(self._give_way)

    def sources(self, batch_labels: Path | None = None) -> OutlineSources:
        """Say where an outline is to come from, by the settings as they are."""
        run = self._chosen_method() if self._state.worklist.automatic else None
        return OutlineSources(batch_labels, run)

    def start(self, job: Job[FirstOutline] | None = None) -> None:
        """Outline the open exam if it has no outline, by this job or else by the chosen method."""
        state, sources = self._state, self.sources()
        opened = state.current.opened
        if not (opened and opened.case.scan.images and (job or sources.run)):
            return
        if state.segmentations.shown or self._workers.running.busy or self._workers.automatic.busy:
            return
        outline = job or partial(first_outline, opened, sources)
        exam, cursor = state.timeline.open_exam, state.camera.cursor

        def work(progress: Progress) -> FirstOutline:
            progress.stage("Outlining", 0.05)
            return outline(progress)

        def show(made: FirstOutline) -> None:
            if exam.key in state.timeline.keys and _is_prepared_alike(
                state.timeline.exam(exam.key), exam
            ):
                self.show(exam.key, made, move=state.camera.cursor == cursor)

        self._workers.automatic.start(work, show, self._report)

    def show(self, key: int, made: FirstOutline, *, move: bool = True) -> None:
        """Add an exam's first outline and, if it may `move`, go to its largest lesion."""
        state, exam, layer = self._state, self._state.timeline.exam(key), made.layer
        if made.refusal:
            state.message.emit(made.refusal)
        if layer is None:
            return
        if key != state.timeline.open_key:
            if exam.shown is None:
                state.timeline.put(exam.with_layer(layer))
        elif self._reader_has_begun:
            state.segmentations.add(layer, shown=False)
            state.message.emit(f"“{layer.name}” is ready. Choose it under Shown.")
        else:
            with state.transaction():
                state.segmentations.add(layer)
                if move:
                    go_to_lesion(state, 0)
            self._note_figures()

    @property
    def _reader_has_begun(self) -> bool:
        state = self._state
        return bool(
            state.segmentations.shown
            or self._toolbox.in_use
            or self._workers.editing.busy
            or state.annotations.unfinished_path
            or state.overlay.mode in (Overlay.BRAIN, Overlay.ALIGNMENT)
        )

    def _give_way(self) -> None:
        if self._workers.running.busy:
            self._workers.automatic.cancel()

    def _report(self, error: Exception) -> None:
        # Images that no method takes have a banner of their own.
        if not (isinstance(error, InputError) and self._state.current.image_faults):
            self._on_error(error)

    def _note_figures(self) -> None:
        """Put the figures of a listed case's outline into its row. Edits count once accepted."""
        index, layer = self._state.worklist.index, self._state.segmentations.shown
        if index is None or layer is None or layer.kind in (LayerKind.EDIT, LayerKind.REFERENCE):
            return
        if figures := figures_of(layer):
            self._state.worklist.set_computed(index, figures)


def _is_prepared_alike(now: ExamWork, before: ExamWork) -> bool:
    """Tell whether the reader has left alone all that a method's result depends on."""
    has_new_mask = now.brain is not None and now.brain.history.position
    alike = (now.manual_moves, now.after_surgery) == (before.manual_moves, before.after_surgery)
    return alike and not has_new_mask
