"""What the reader does to the timeline's open exam: date it, carry its outline on, remove it."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.display.exam_titles import exam_name
from gliomap.app.state.editing.gestures import Toolbox
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.dialogs.message_dialogs import (
    FormDialog,
    ask_action,
    show_dialog,
    show_error,
)
from gliomap.app.viewer.widgets.date_field import parse_date
from gliomap.app.viewer.worker import Worker
from gliomap.core import Progress


class ExamCommands:
    """Carries out the commands on the open exam."""

    def __init__(
        self, window: QWidget, state: ViewerState, toolbox: Toolbox, worker: Worker
    ) -> None:
        self._window, self._state, self._toolbox, self._worker = window, state, toolbox, worker

    def ask_date(self) -> None:
        """Ask for the exam's date, which puts it in its place."""
        timeline, exam = self._state.timeline, self._state.timeline.open_exam
        name = "this exam" if timeline.anonymous else exam.opened.case.id
        text = f"The day of {name}, as 2025-03-31. Leave it empty if it is unknown."
        dialog, field = FormDialog(self._window, "Date of the exam", text), QLineEdit()
        field.setAccessibleName("Date")
        field.setText(exam.visit.date.isoformat() if exam.visit.date else "")
        field.textChanged.connect(
            lambda t: dialog.ok.setEnabled(not t.strip() or bool(parse_date(t)))
        )

        def store() -> None:
            if exam.key in timeline.keys:
                visit = timeline.exam(exam.key).visit
                timeline.set_visit(exam.key, replace(visit, date=parse_date(field.text())))

        dialog.form.insertRow(1, "Date", field)
        dialog.accepted.connect(store)
        show_dialog(dialog)
        field.setFocus()
        field.selectAll()

    def remove(self) -> None:
        """Take the exam out of the timeline, after a question if it holds work done by hand."""
        exam, numbers = self._state.timeline.open_exam, self._state.timeline.course.numbers
        has_matches = any(one.by_reader and one.exam == exam.key for one in numbers)
        remove = partial(self._state.remove_exam, exam.key)
        if exam.holds_manual_work or exam.entered_visit or has_matches:
            name = exam_name(self._state.timeline, exam)
            text = f"The exam {name} holds work done by hand. Removing it cannot be undone."
            ask_action(self._window, "Remove an exam", text, {"Remove": remove})
        else:
            remove()

    def carry(self) -> None:
        """Start carrying the shown outline to the next exam, as a new layer there."""
        state, timeline = self._state, self._state.timeline
        here = timeline.open_exam.key
        there = timeline.keys[timeline.keys.index(here) + 1]
        source, target = timeline.exam_job(here), timeline.exam_job(there)

        def work(progress: Progress) -> Layer:
            from gliomap.segmentation.follow_up.evidence.label_transfer import carry_labels

            progress.stage("Carrying the outline", 0.1)
            labels = carry_labels(source(progress), target(progress), progress)
            return Layer.of("Carried over", LayerKind.EDIT, labels, "Carried from the exam before")

        def show(layer: Layer) -> None:
            if there not in timeline.keys:
                return
            layer.saved_position = None  # no setting makes it again
            exam = timeline.exam(there)
            # A stroke under way must stay on the layer where it began.
            drawing = self._toolbox.in_use or state.annotations.unfinished_path is not None
            carried = exam.with_layer(layer)
            if drawing and there == timeline.open_key:
                timeline.put(replace(carried, shown=exam.shown, compared=exam.compared))
                state.message.emit(f"“{layer.name}” is ready. Choose it under Shown.")
                return
            timeline.put(carried)
            if timeline.open_key == here and not drawing:
                state.go_to_exam(there)
            kept = f" “{exam.shown.name}” is kept beside it." if exam.shown else ""
            state.message.emit(f"The outline is carried to {exam_name(timeline, exam)}.{kept}")

        self._worker.start(work, show, partial(show_error, self._window, "Cannot carry it"))
