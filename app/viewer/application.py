"""Starting Qt."""

import signal
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gliomap.app.viewer.interface_scale import apply_scale
from gliomap.app.viewer.main_window import MainWindow
from gliomap.app.viewer.responsiveness import prioritize_gui_thread
from gliomap.app.viewer.theme import apply_theme


def start_application() -> QApplication:
    """Make the Qt application, with the viewer's theme."""
    apply_scale()
    prioritize_gui_thread()
    application = QApplication(["gliomap"])
    apply_theme(application)
    return application


def run(path: Path | None, roles: Mapping[str, str | Path], *, demo: bool) -> int:
    """Show the main window until it is closed, and return the exit status."""
    application = start_application()
    window = MainWindow()
    if demo:
        window.controllers.cases.open_synthetic(then=window.segment)
    elif path is not None:
        window.controllers.cases.open_path(path, roles)
    window.memory.restore_place()
    window.show()
    # Python's own handler never runs while Qt waits for events, so Ctrl+C would do nothing.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return application.exec()
