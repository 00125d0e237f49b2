"""Finishing a report beside a preview of its pages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from gliomap.app.rendering.key_images import MAX_IMPRESSION, MAX_READER, ReportDraft, check_length
from gliomap.app.state.jobs import Job
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.user_settings import reader_name, remember_reader
from gliomap.app.viewer.dialogs.key_image_list import KeyImageList
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, message_of, show_error
from gliomap.app.viewer.widgets.controls import (
    Paragraphs,
    button,
    column,
    label,
    row,
    scroll_area,
    widget_of,
)
from gliomap.app.viewer.widgets.page_view import PageView, render_pages
from gliomap.app.viewer.worker import Worker
from gliomap.core import InputError, Progress

if TYPE_CHECKING:
    from gliomap.app.reports.case_report import CaseReport

_FORM_WIDTH = 330
_SIZE = QSize(1180, 1100)  # at most: small print can be read, and the whole page seen
_SHARE_OF_WINDOW = 0.94
_PAUSE_MS = 300  # in the typing, after which the preview is made


class ReportDialog(QDialog):
    """Edits the open exam's draft, which is kept however the dialog is closed.

    `gathered` gives the report's other parts. `on_save` gets a job that gives the finished report.
    """

    def __init__(
        self,
        parent: QWidget,
        state: ViewerState,
        gathered: Job[CaseReport],
        worker: Worker,
        on_save: Callable[[Job[CaseReport]], object],
    ) -> None:
        super().__init__(parent)
        assert state.segmentations.shown is not None
        self.setWindowTitle("PDF report")
        self._state, self._gathered, self._worker = state, gathered, worker
        self._on_save, self._exam = on_save, (state.timeline.generation, state.timeline.open_key)
        self._draft = draft = state.annotations.report
        self._is_closed = False
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._update_preview)

        self.key_images = KeyImageList(draft.key_images)
        self.automatic = QCheckBox("Add one of each lesion, ruler and arrow")
        self.automatic.setChecked(draft.automatic_images)
        self.impression = QPlainTextEdit(draft.impression, tabChangesFocus=True)
        self.impression.setAccessibleName("Impression")
        self.reader = QLineEdit(reader_name(), maxLength=MAX_READER)
        self.reader.setAccessibleName("Reader")
        self.identify = QCheckBox("Include the patient's name, ID and dates")
        self.preview, self.status = PageView(), label(role="muted")
        self._problem = Paragraphs("warning")
        self._problem.hide()
        self._save = button("Save PDF…", self.accept, "primary")
        self._lay_out(state.segmentations.shown.name)
        self.resize(_SIZE.boundedTo(parent.size() * _SHARE_OF_WINDOW))
        self.impression.setFocus()

        for signal in (self.key_images.changed, self.impression.textChanged):
            signal.connect(self._take_draft)
        self.automatic.toggled.connect(self._take_draft)
        self.reader.textEdited.connect(self._schedule)
        self.identify.toggled.connect(self._schedule)
        state.changed.connect(self._close_if_left)

    def _lay_out(self, layer_name: str) -> None:
        subject = label(f"The report is of “{layer_name}”.", "muted")
        subject.setWordWrap(True)
        form = widget_of(
            fields := column(
                label("KEY IMAGES", "heading"),
                self.key_images,
                self.automatic,
                label("IMPRESSION", "heading"),
                self.impression,
                label("READ BY", "heading"),
                self.reader,
                self.identify,
                subject,
                self._problem,
                row(self.status, None, button("Close", self.reject), self._save),
                spacing=8,
            )
        )
        fields.setStretchFactor(self.impression, 1)
        form.setFixedWidth(_FORM_WIDTH)
        pages = scroll_area(self.preview)
        pages.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        pages.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        layout = QHBoxLayout(self)
        layout.setSpacing(14)
        layout.addWidget(form)
        layout.addWidget(pages, 1)

    def showEvent(self, _: object) -> None:
        """Begin the first preview, now that its width is known."""
        self._update_preview()

    def resizeEvent(self, _: object) -> None:
        """Draw the pages anew, so that they stay sharp."""
        if self.isVisible():
            self._schedule()

    def reject(self) -> None:
        """Close, asking first if the end of the impression would be lost."""
        close = partial(self.done, QDialog.DialogCode.Rejected)
        if self._is_closed or not self._is_too_long:
            close()
            return
        text = f"Only the first {MAX_IMPRESSION:,} characters of the impression can be kept."
        ask_action(self, "The impression is too long", text, {"Cut it and close": close})

    def done(self, result: int) -> None:
        """Keep the draft and the name, and go on to save if that was asked."""
        if self._is_closed:
            return
        self._is_closed = True
        self._pause.stop()
        self._worker.cancel()
        self._state.edited.emit()
        if (name := self.reader.text().strip()) != reader_name():
            remember_reader(name)
        super().done(result)
        if result == QDialog.DialogCode.Accepted:
            self._on_save(self._finished_report())

    def _close_if_left(self) -> None:
        """Close if another exam has come up, which this draft must not reach."""
        timeline = self._state.timeline
        if not self._is_closed and (timeline.generation, timeline.open_key) != self._exam:
            self.done(QDialog.DialogCode.Rejected)

    @property
    def _is_too_long(self) -> bool:
        return len(self.impression.toPlainText()) > MAX_IMPRESSION

    def _take_draft(self) -> None:
        images, text = self.key_images.images, self.impression.toPlainText()
        try:
            self._draft = ReportDraft(images, self.automatic.isChecked(), text[:MAX_IMPRESSION])
            self._state.annotations.report = self._draft
            check_length("The impression", text, MAX_IMPRESSION)
        except InputError as error:
            self._pause.stop()
            self._fail(error)
        else:
            self._schedule()

    def _finished_report(self) -> Job[CaseReport]:
        gathered, draft = self._gathered, self._draft
        reader, identify = self.reader.text().strip()[:MAX_READER], self.identify.isChecked()
        return lambda progress: replace(
            gathered(progress), draft=draft, reader=reader, identify=identify
        )

    def _schedule(self) -> None:
        if not self._is_too_long:
            self._worker.cancel()
            self.status.setText("Updating…")
            self._pause.start()

    def _update_preview(self) -> None:
        report = self._finished_report()
        width = round(self.preview.width() * self.devicePixelRatioF())

        def draw(progress: Progress) -> list[QImage]:
            return render_pages(report(progress).pdf(progress), width, progress)

        self._pause.stop()
        self._worker.cancel()
        self.status.setText("Updating…")
        self._worker.start(draw, self._show, self._fail)
        self._state.edited.emit()  # for the autosave

    def _show(self, pages: list[QImage]) -> None:
        self.preview.show_pages(pages)
        self.status.setText(f"{len(pages)} page{'s' * (len(pages) > 1)}")
        self._problem.show_lines([])
        self._save.setEnabled(True)

    def _fail(self, error: Exception) -> None:
        self._worker.cancel()
        self.status.clear()
        self._save.setEnabled(False)
        if isinstance(error, InputError):
            self._problem.show_lines([message_of(error)])
        else:
            show_error(self, "Cannot make the report", error)
