"""The viewer's dialogs. None blocks: each hands its answer to a callback."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from gliomap.app.viewer.keys import MOUSE, Command
from gliomap.app.viewer.widgets import Paragraphs, Section, label
from gliomap.core import SCHEMES, InputError

DISCLAIMER = "Research software, not a medical device"
_Buttons = QDialogButtonBox.StandardButton

# Its options (value: text) and its default, or None to force a choice.
Question = tuple[Mapping[str, str], str | None]


def describe_schemes(names: Iterable[str]) -> dict[str, str]:
    return {name: f"{name}: {SCHEMES[name].legend}" for name in names}


def show_error(parent: QWidget, title: str, error: Exception) -> None:
    box = QMessageBox(QMessageBox.Icon.Warning, title, "", QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    if isinstance(error, InputError):
        box.setText(str(error))
    else:
        box.setText(f"{title}: gliomap met an error that it did not expect.\n\n{error!r}")
        box.setDetailedText("".join(traceback.format_exception(error)))
    _open(box)


def ask(
    parent: QWidget,
    title: str,
    text: str,
    questions: Mapping[str, Question],
    on_answers: Callable[..., object],
) -> None:
    """`on_answers` gets the chosen values in the order of the questions."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    form = QFormLayout(dialog)
    form.setSpacing(10)
    explanation = Paragraphs()
    explanation.setMinimumWidth(480)
    form.addRow(explanation)
    explanation.show_lines([text])
    buttons = QDialogButtonBox(_Buttons.Ok | _Buttons.Cancel)
    choices: list[QComboBox] = []

    def allow_ok() -> None:
        buttons.button(_Buttons.Ok).setEnabled(all(c.currentIndex() >= 0 for c in choices))

    for name, (options, default) in questions.items():
        choice = QComboBox()
        choice.setPlaceholderText("Choose…")
        for value, description in options.items():
            choice.addItem(description, value)
        choice.setCurrentIndex(choice.findData(default) if default else -1)
        choice.currentIndexChanged.connect(allow_ok)
        choices.append(choice)
        form.addRow(label(name), choice)
    form.addRow(buttons)
    allow_ok()
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.accepted.connect(lambda: on_answers(*(choice.currentData() for choice in choices)))
    # The text's height is known only once the dialog has its width.
    form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
    _open(dialog)


def choose_path(
    parent: QWidget,
    title: str,
    start: Path,
    mode: QFileDialog.FileMode,
    on_chosen: Callable[[Path], object],
    suffix: str = "",
) -> None:
    """With a suffix, asks where to save and proposes `start`. Else `start` is the first folder."""
    dialog = QFileDialog(parent, title, str(start.parent if suffix else start))
    dialog.setFileMode(mode)
    if suffix:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilter(f"*{suffix}")
        dialog.setDefaultSuffix(suffix)
        dialog.selectFile(start.name)
    dialog.accepted.connect(lambda: on_chosen(Path(dialog.selectedFiles()[0])))
    _open(dialog)


def show_help(parent: QWidget) -> None:
    groups: dict[str, dict[str, str]] = {"Mouse": MOUSE}
    for command in Command:
        if command.keys:
            native = QKeySequence.SequenceFormat.NativeText
            keys = " or ".join(QKeySequence(key).toString(native) for key in command.keys)
            groups.setdefault(command.menu, {})[command.text.rstrip("…")] = keys
    dialog = QDialog(parent)
    dialog.setWindowTitle(Command.HELP.text)
    row, sections = QHBoxLayout(), list(groups.items())
    for first in range(0, len(sections), 2):
        column = QVBoxLayout()
        for heading, entries in sections[first : first + 2]:
            section, form = Section(heading), QFormLayout()
            form.setHorizontalSpacing(18)
            for text, keys in entries.items():
                form.addRow(label(text, "muted"), label(keys))
            section.column.addLayout(form)
            column.addWidget(section)
        column.addStretch()
        row.addLayout(column)
    close = QDialogButtonBox(_Buttons.Close)
    close.rejected.connect(dialog.reject)
    page = QVBoxLayout(dialog)
    page.addLayout(row)
    page.addWidget(close)
    _open(dialog)


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
