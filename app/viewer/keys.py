"""The one table of commands and their default keys. The menus and the help are made from it."""

from enum import Enum

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow


class Command(Enum):
    """Its menu, its text and its keys."""

    OPEN_FOLDER = "File", "Open folder…", "Ctrl+O"
    OPEN_FILE = "File", "Open file…", "Ctrl+Shift+O"
    OPEN_SYNTHETIC = "File", "Open the synthetic case"
    NEXT_CASE = "File", "Next case", "N"
    PREVIOUS_CASE = "File", "Previous case", "P"
    EXPORT_LABELS = "File", "Export labels…", "Ctrl+S"
    EXPORT_CONFIDENCE = "File", "Export confidence…", "Ctrl+Shift+S"
    QUIT = "File", "Quit", "Ctrl+Q"

    SEGMENT = "Segment", "Segment", "Ctrl+Return", "F5"
    CANCEL = "Segment", "Cancel", "Esc"
    DEFAULT_SETTINGS = "Segment", "Restore the method's defaults"

    T1 = "Image", "T1", "1"
    T1C = "Image", "T1c", "2"
    T2 = "Image", "T2", "3"
    FLAIR = "Image", "FLAIR", "4"
    AUTO_WINDOW = "Image", "Automatic window", "A"
    SMOOTH = "Image", "Smooth pixels", "I"
    SEGMENTATION = "Image", "Segmentation", "S"
    CONFIDENCE = "Image", "Confidence map", "C"
    REFERENCE = "Image", "Reference outline", "R"
    CROSSHAIR = "Image", "Crosshair", "X"

    NEXT_SLICE = "View", "Next slice", "Up"
    PREVIOUS_SLICE = "View", "Previous slice", "Down"
    TEN_SLICES_ON = "View", "Ten slices on", "PgUp"
    TEN_SLICES_BACK = "View", "Ten slices back", "PgDown"
    GO_TO_TUMOR = "View", "Go to tumor", "T"
    ZOOM_IN = "View", "Zoom in", "+", "="
    ZOOM_OUT = "View", "Zoom out", "-"
    RESET_VIEWS = "View", "Reset zoom and pan", "0"
    MAXIMIZE = "View", "Maximize or restore the view", "M"

    HELP = "Help", "Keys and mouse", "F1"

    def __init__(self, menu: str, text: str, *keys: str) -> None:
        self.menu, self.text = menu, text
        self.keys = keys


MOUSE = {
    "Move the crosshair": "Click or drag",
    "Change slice": "Wheel",
    "Window (across) and level (down)": "Right drag",
    "Zoom": "Ctrl+wheel",
    "Pan": "Middle drag, Shift+drag",
    "Maximize or restore the view": "Double click",
}
_STARTS_A_GROUP = {
    Command.NEXT_CASE,
    Command.EXPORT_LABELS,
    Command.QUIT,
    Command.AUTO_WINDOW,
    Command.SEGMENTATION,
    Command.ZOOM_IN,
}

Actions = dict[Command, QAction]


def build_menus(window: QMainWindow) -> Actions:
    titles = dict.fromkeys(command.menu for command in Command)
    menus = {title: window.menuBar().addMenu(f"&{title}") for title in titles}
    actions = {}
    for command in Command:
        if command in _STARTS_A_GROUP:
            menus[command.menu].addSeparator()
        actions[command] = action = QAction(command.text, window)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        menus[command.menu].addAction(action)
    return actions
