"""Adding segmentations to the open case: by a method, from a file, or by fusing others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QWidget

from gliomap.app.rendering.landmarks import tumor_center
from gliomap.app.state.background.preparer import Preparer
from gliomap.app.state.case.imported_layer import ImportedLayer, import_layer
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.method_run import run_method
from gliomap.app.state.case.numbering_question import NumberingNeeded
from gliomap.app.state.editing.gestures import Toolbox
from gliomap.app.state.jobs import Job, OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.controllers.loader import LoadRequest, ask_how_to_read
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, show_error
from gliomap.app.viewer.worker import Worker
from gliomap.core import LabelMap, Misplaced, OtherExam, Progress
from gliomap.core.geometry.volume import Voxel
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.registry import DEFAULT_METHOD, METHODS

FusionRule = Callable[[Sequence[LabelMap]], LabelMap]


class Segmenter:
    """Adds and removes segmentations. A new one joins the others, and replaces none."""

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        toolbox: Toolbox,
        preparer: Preparer,
        worker: Worker,
    ) -> None:
        self._window, self._state, self._toolbox, self._worker = window, state, toolbox, worker
        self._preparer = preparer
        state.current.switched.connect(self._reset)

    def run(self, method: str, settings: Mapping[str, Value]) -> None:
        """Start a method on the open exam."""
        work = partial(run_method, self._state.timeline.open_exam.working_case(), method, settings)
        self._add(self._open_key, work, partial(show_error, self._window, "Cannot segment"))

    def run_where_missing(self, method: str, settings: Mapping[str, Value]) -> None:
        """Start a method on each exam that shows no segmentation, the open one first."""
        timeline = self._state.timeline
        for exam in sorted(timeline.exams, key=lambda exam: exam.key != timeline.open_key):
            if exam.shown is None:
                work = partial(run_method, exam.working_case(), method, settings)
                failed = partial(show_error, self._window, "Cannot segment")
                self._add(exam.key, work, failed, asked_for=False)

    def import_labels(self, path: Path) -> None:
        """Start reading a segmentation from a file."""
        self._import(self._open_key, path, LoadRequest(path))

    def import_numbered(self, path: Path) -> None:
        """Ask what a file's values stand for, whatever they suggest, and then read it."""
        ask = partial(self._ask_about_import, self._open_key, path, LoadRequest(path))
        self._worker.start(lambda _: NumberingNeeded.of([path]), ask, ask)

    def fuse(self, name: str, rule: FusionRule, layers: Sequence[Layer]) -> None:
        """Start fusing layers into a new one."""
        labels = [layer.snapshot() for layer in layers]
        # It goes into reports, where a file's name must not.
        unnamed = {LayerKind.FILE: "a file", LayerKind.EDIT: "a correction"}
        parts = (unnamed.get(layer.kind, layer.name) for layer in layers)
        method = f"{name} of {', '.join(parts)}"

        def work(progress: Progress) -> Layer:
            progress.stage("Fusing", 0.1)
            return Layer.of(name, LayerKind.FUSION, rule(labels), method)

        self._add(self._open_key, work, partial(show_error, self._window, "Cannot fuse"))

    def remove(self, layer: Layer) -> None:
        """Remove a layer, after a question if it holds work done by hand."""
        remove = partial(self._state.segmentations.remove, layer)
        if layer.edited or layer.diameters:
            text = f"“{layer.name}” holds work done by hand. Removing it cannot be undone."
            ask_action(self._window, "Remove a segmentation", text, {"Remove": remove})
        else:
            remove()

    @property
    def _open_key(self) -> int:
        return self._state.timeline.open_exam.key

    def _import(self, key: int, path: Path, request: LoadRequest) -> None:
        if key not in self._state.timeline.keys:
            return
        prepared = self._state.timeline.exam(key).opened.prepared_if_possible

        def work(progress: Progress) -> tuple[ImportedLayer, Voxel | None]:
            progress.stage("Reading the labels", 0.1)
            read = import_layer(
                path,
                prepared(progress),
                scheme=request.scheme,
                take_grid=request.take_grid,
                other_exam=request.other_exam,
            )
            return read, tumor_center(read.layer.labels)

        ask = partial(self._ask_about_import, key, path, request)
        self._worker.start(work, lambda made: self._show_import(key, *made), ask)

    def _show_import(self, key: int, read: ImportedLayer, center: Voxel | None) -> None:
        def show() -> None:
            self._show(key, read.layer, center)
            if read.motions:
                self._preparer.align_as(key, read.motions)
                self._state.message.emit(
                    "The sequences are aligned as when these labels were made."
                )

        # The present alignment may have been made by hand, also before a workspace was saved.
        if read.motions:
            text = (
                "These labels were made on another alignment of the sequences. It would replace "
                "the present one, with any moves made by hand."
            )
            ask_action(self._window, "Import a segmentation", text, {"Use their alignment": show})
        else:
            show()

    def _ask_about_import(
        self, key: int, path: Path, request: LoadRequest, error: Exception
    ) -> None:
        again = partial(self._import, key, path)
        if isinstance(error, OtherExam):
            text = (
                f"The labels in {path.name} belong to another exam: {error.cause}. They may be "
                "another patient's.\n\nIf you import them, they are measured and exported as this "
                "exam's."
            )
            answers = {"Import them anyway": partial(again, replace(request, other_exam=True))}
            ask_action(self._window, "Labels of another exam", text, answers)
        elif isinstance(error, NumberingNeeded | Misplaced):
            ask_how_to_read(self._window, "Labels", error, request, again, {})
        else:
            show_error(self._window, "Cannot import", error)

    def _add(
        self, key: int, make: Job[Layer], on_error: OnError, *, asked_for: bool = True
    ) -> None:
        def work(progress: Progress) -> tuple[Layer, Voxel | None]:
            layer = make(progress)
            return layer, tumor_center(layer.labels)

        def show(made: tuple[Layer, Voxel | None]) -> None:
            timeline = self._state.timeline
            # Labels that the reader has given the exam meanwhile stay the ones that count.
            if asked_for or (key in timeline.keys and timeline.exam(key).shown is None):
                self._show(key, *made)

        self._worker.start(work, show, on_error)

    def _show(self, key: int, layer: Layer, center: Voxel | None) -> None:
        state, segmentations = self._state, self._state.segmentations
        if key not in state.timeline.keys:
            return
        exam = state.timeline.exam(key)
        before = exam.shown
        same = next((one for one in exam.layers if _same_run(one, layer)), None)
        joint = (one for one in reversed(exam.layers) if one.kind is LayerKind.JOINT)
        same = same and next((one for one in joint if one.run == same.run), same)
        is_open = key == state.timeline.open_key
        # A stroke under way must stay on the layer where it began.
        if is_open and (self._toolbox.in_use or state.annotations.unfinished_path):
            if same is None:
                segmentations.add(layer, shown=False)
            state.message.emit(f"“{(same or layer).name}” is ready. Choose it under Shown.")
            return
        if not is_open:
            state.timeline.put(exam.with_layer(same or layer))
        elif same:
            segmentations.show(same)
        else:
            segmentations.add(layer)
        if is_open and center and before is None:
            state.camera.go_to(center)
        if before and before.kind is LayerKind.EDIT:
            state.message.emit(f"Your corrections are kept, as “{before.name}”.")

    def _reset(self) -> None:
        self._worker.cancel()
        if self._state.current.opened:
            # While the user looks at the case, so that the first run is as quick as the rest.
            self._worker.preload(partial(import_module, METHODS[DEFAULT_METHOD].module))


def _same_run(one: Layer, other: Layer) -> bool:
    alike = one.kind is other.kind is LayerKind.RUN and one.provenance == other.provenance
    first, second = (layer.labels.tissues[layer.box] for layer in (one, other))
    return alike and one.box == other.box and np.array_equal(first, second)
