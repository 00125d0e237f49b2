"""Help: the sheet of all keys and mouse actions, and the version."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from gliomap.app.viewer.command_table import MOUSE, Command
from gliomap.app.viewer.dialogs.message_dialogs import DISCLAIMER, message_box, show_dialog
from gliomap.app.viewer.widgets.controls import column, label, row, scroll_area, section, widget_of
from gliomap.core.version import VERSION

_COLUMNS = (
    ("Mouse", "View", "Help"),
    ("Tools", "Edit"),
    ("Image", "Series", "Overlay"),
    ("File", "List", "Segment", "Dates"),
)


def show_shortcuts(parent: QWidget) -> None:
    """Show the sheet of all keys and mouse actions."""
    groups: dict[str, dict[str, str]] = {"Mouse": MOUSE}
    for command in Command:
        if command.keys:
            groups.setdefault(command.menu, {})[command.text.rstrip("…")] = command.key_text

    def listing(heading: str) -> QWidget:
        form = QFormLayout()
        form.setHorizontalSpacing(12)
        form.setVerticalSpacing(3)
        for text, keys in groups[heading].items():
            form.addRow(label(text, "muted"), label(keys))
        return section(heading, form)

    sheet = widget_of(row(*(column(*map(listing, headings), None) for headings in _COLUMNS)))
    dialog = QDialog(parent)
    dialog.setWindowTitle(Command.HELP.text)
    close = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    close.rejected.connect(dialog.reject)
    area = scroll_area(sheet)
    area.setHorizontalScrollBarPolicy(area.verticalScrollBarPolicy())
    dialog.setLayout(page := column(area, close))
    page.setContentsMargins(8, 8, 8, 8)
    wanted = sheet.sizeHint()
    dialog.resize(
        min(wanted.width() + 32, parent.width()), min(wanted.height() + 64, parent.height())
    )
    show_dialog(dialog)


def show_about(parent: QWidget) -> None:
    """Show the version and the disclaimer."""
    text = f"gliomap {VERSION}\n\nFinds brain tumors in multimodal MRI.\n{DISCLAIMER}."
    show_dialog(message_box(parent, Command.ABOUT.text, text))
