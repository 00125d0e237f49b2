"""Errors, and questions with a few answers."""

import re
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QMessageBox,
    QSizePolicy,
    QWidget,
)

from gliomap.app.viewer.widgets.controls import ChoiceBox, Paragraphs, label
from gliomap.core import InputError

DISCLAIMER = "Research software, not a medical device"
_KEYWORD = r"`\w+(?:=[^`]*)?`"
# A label cuts off what it cannot break, such as a folder named by a UID or a Windows path.
_UNBROKEN = re.compile(r"[^\s/]{60}(?=\S)")
_Buttons = QDialogButtonBox.StandardButton

# Its options (value: text) and its default. One that is not an option forces a choice.
Question = tuple[Mapping[Any, str], object]
NO_DEFAULT = object()


def show_dialog(dialog: QDialog) -> None:
    """Open a modal dialog without waiting for it. It is deleted when it closes."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def message_of(error: Exception | str) -> str:
    """Return a message without the sentences that advise a keyword argument."""
    return re.sub(rf"(?<=\.) [^.`]*{_KEYWORD}[^.]*\.(?=\s|$)", "", str(error))


def message_with_remedy(error: Exception | str) -> str:
    """Return `message_of`, but keep a remedy that only has a keyword argument as an alternative.

    It is for where the viewer asks no question in that argument's place.
    """
    return message_of(re.sub(rf",? or\b(?:(?! or\b)[^.`])*{_KEYWORD}[^.]*", "", str(error)))


def show_error(parent: QWidget, title: str, error: Exception) -> None:
    """Show an error's message, with its traceback if it is not about the input."""
    is_expected = isinstance(error, InputError)
    surprise = f"{title}: gliomap met an error that it did not expect.\n\n{error!r}"
    box = message_box(parent, title, message_with_remedy(error) if is_expected else surprise)
    box.setIcon(QMessageBox.Icon.Warning)
    box.addButton(QMessageBox.StandardButton.Ok)
    if not is_expected:
        box.setDetailedText("".join(traceback.format_exception(error)))
    show_dialog(box)


def ask_action(
    parent: QWidget,
    title: str,
    text: str,
    answers: Mapping[str, Callable[[], object]],
    on_cancel: Callable[[], object] = lambda: None,
) -> None:
    """Ask what to do, with a button for each answer and Cancel.

    Enter takes the first answer, unless that is the only one.
    """
    box = message_box(parent, title, text)
    buttons = {box.addButton(name, box.ButtonRole.AcceptRole): do for name, do in answers.items()}
    cancel = box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(next(iter(buttons)) if len(buttons) > 1 else cancel)
    actions = {button.text(): do for button, do in buttons.items()}
    box.finished.connect(lambda: actions.get(_clicked(box), on_cancel)())
    show_dialog(box)


def ask_to_replace(
    parent: QWidget,
    path: Path,
    why: Exception | str,
    replace: Callable[[], object],
    on_cancel: Callable[[], object] = lambda: None,
) -> None:
    """Ask whether to replace a file, saying why it is worth keeping."""
    reason = why if isinstance(why, str) else message_of(why).removeprefix(f"Cannot write {path}: ")
    text = f"Replace {path}?\n\n{reason[0].upper()}{reason[1:]} Replacing it cannot be undone."
    ask_action(parent, "Replace a file", text, {"Replace it": replace}, on_cancel)


def _clicked(box: QMessageBox) -> str:
    button = box.clickedButton()
    return button.text() if button else ""


def message_box(parent: QWidget, title: str, text: str) -> QMessageBox:
    """Make a message box whose text is never read as markup."""
    box = QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(_UNBROKEN.sub("\\g<0>\N{ZERO WIDTH SPACE}", text))
    return box


class FormDialog(QDialog):
    """A dialog with an explanation, rows of fields, and OK and Cancel."""

    def __init__(self, parent: QWidget, title: str, text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.form = QFormLayout(self)
        self.form.setSpacing(10)
        # The text's height is known only once the dialog has its width.
        self.form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        explanation = Paragraphs(text=text)
        explanation.setMinimumWidth(480)
        # Else the dialog is only as wide as its fields, and cuts the text off.
        explanation.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        buttons = QDialogButtonBox(_Buttons.Ok | _Buttons.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.ok = buttons.button(_Buttons.Ok)
        self.form.addRow(explanation)
        self.form.addRow(buttons)

    def add(self, name: str, field: QWidget) -> None:
        """Add a row above the buttons, with a label unless `name` is empty."""
        if name:
            self.form.insertRow(self.form.rowCount() - 1, label(name, "muted"), field)
        else:
            self.form.insertRow(self.form.rowCount() - 1, field)


def ask_choices(
    parent: QWidget,
    title: str,
    text: str,
    questions: Mapping[str, Question],
    on_answers: Callable[..., object],
    on_cancel: Callable[[], object] = lambda: None,
) -> None:
    """Ask for one option of each question. `on_answers` gets the values in that order."""
    dialog, choices = FormDialog(parent, title, text), list[ChoiceBox]()

    def allow_ok(_: object = None) -> None:
        dialog.ok.setEnabled(all(choice.currentIndex() >= 0 for choice in choices))

    for name, (options, default) in questions.items():
        choices.append(choice := ChoiceBox(name, allow_ok))
        choice.setPlaceholderText("Choose…")
        choice.set_options(options, default)
        dialog.add(name, choice)
    allow_ok()
    dialog.accepted.connect(lambda: on_answers(*(choice.value for choice in choices)))
    dialog.rejected.connect(on_cancel)
    show_dialog(dialog)
