"""The page shown while no case is open."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLayout, QPushButton, QSizePolicy, QWidget

from gliomap.app.state.workspace.user_settings import clear_recent, recent_paths
from gliomap.app.state.workspace.workspace_file import read_workspace
from gliomap.app.viewer import theme
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.controllers.autosaves import AbandonedAutosave, abandoned_autosaves
from gliomap.app.viewer.widgets.controls import (
    button,
    button_for,
    clear,
    column,
    label,
    row,
    widget_of,
)
from gliomap.app.viewer.widgets.icons import icon, icon_pixmap
from gliomap.app.viewer.worker import Worker
from gliomap.core import InputError, Progress
from gliomap.core.io.files.paths import folder_of

_COLUMN_WIDTH, _LIST_WIDTH = 320, 440
_MAX_AUTOSAVES = 5
_Found = tuple[list[Path], dict[AbandonedAutosave, str]]


class StartPage(QWidget):
    """Buttons that open a case, and lists of recent cases and unsaved edits."""

    def __init__(
        self,
        actions: Actions,
        worker: Worker,
        open_path: Callable[[Path], object],
        discard: Callable[[AbandonedAutosave, Callable[[], object]], object],
    ) -> None:
        super().__init__()
        self._worker, self._open, self._discard = worker, open_path, discard
        self._hiding = actions[Command.HIDE_PATIENT]
        self._hiding.toggled.connect(self._reload)
        logo = label()
        logo.setPixmap(pixmap := icon_pixmap("logo", theme.ACCENT, 168))
        logo.setFixedSize(pixmap.size() / 3)
        logo.setScaledContents(True)
        opens = [
            button_for(actions[command], f"  {command.text}", "large")
            for command in (Command.OPEN_FOLDER, Command.OPEN_FILE, Command.OPEN_SYNTHETIC)
        ]
        for one in opens:
            one.setIconSize(QSize(20, 20))
        hint = label(
            "Or drop a file or folder here: NIfTI, DICOM, MetaImage, NRRD or a zip.", "muted"
        )
        hint.setWordWrap(True)
        left = widget_of(column(*opens, hint, None, spacing=10))
        left.setFixedWidth(_COLUMN_WIDTH)
        self._lists = column(spacing=4)
        right = widget_of(column(self._lists, None))
        right.setFixedWidth(_LIST_WIDTH)
        brand = column(
            label("gliomap", "brand"),
            label("Find, correct and measure brain tumors in MRI", "muted"),
            spacing=0,
        )
        body = row(left, right)
        body.setSpacing(40)
        self.setLayout(
            column(None, row(None, column(row(logo, brand), body, spacing=28), None), None)
        )

    def showEvent(self, _: object) -> None:
        """Read the lists again."""
        self._reload()

    def _reload(self) -> None:
        """Read the lists in the worker, since a recent case may lie on a slow network drive."""
        self._worker.start(_find, self._show, lambda _: None)

    def _show(self, found: _Found) -> None:
        recent, autosaves = found
        clear(self._lists)
        if self._hiding.isChecked():
            autosaves = dict.fromkeys(autosaves, "A case")
        if autosaves:
            self._lists.addWidget(label("UNSAVED EDITS", "heading"))
        for autosave, name in autosaves.items():
            restore = _entry("undo", f"{name}, {autosave.when}", partial(self._open, autosave.path))
            self._add(
                row(restore, button("Discard", partial(self._discard, autosave, self._reload)))
            )
        forget = [button("Clear", self._clear_recent)] if recent else []
        self._add(row(label("RECENT", "heading"), None, *forget))
        for number, path in enumerate(recent[: 10 - len(autosaves)], 1):
            name = f"Recent {number}" if self._hiding.isChecked() else str(path)
            kind = "folder" if not path.suffix else "file"
            self._lists.addWidget(_entry(kind, name, partial(self._open, path)))
        if not recent:
            self._lists.addWidget(label("The cases that you open are listed here.", "muted"))

    def _add(self, line: QLayout) -> None:
        self._lists.addWidget(widget_of(line))

    def _clear_recent(self) -> None:
        clear_recent()
        self._reload()


def _entry(icon_name: str, text: str, on_click: Callable[[], object]) -> QPushButton:
    entry = button("", on_click, "choice")
    short = entry.fontMetrics().elidedText(text, Qt.TextElideMode.ElideLeft, _LIST_WIDTH - 120)
    entry.setText(" " + short.replace("&", "&&"))
    entry.setIcon(icon(icon_name))
    entry.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return entry


def _find(_: Progress) -> _Found:
    return recent_paths(), {
        autosave: _case_name(autosave) for autosave in abandoned_autosaves()[:_MAX_AUTOSAVES]
    }


def _case_name(autosave: AbandonedAutosave) -> str:
    with suppress(InputError):
        origins = read_workspace(autosave.path).open_exam.link.origins
        if origins is None:
            return "The sample"
        if origins:
            return folder_of(origins[0].path).name
    return "A case that has moved"
