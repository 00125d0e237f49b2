"""Starting Qt."""

import signal
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gliomap.app.viewer.theme import apply_theme
from gliomap.app.viewer.window import MainWindow


def run(path: Path | None, *, demo: bool) -> int:
    application = QApplication(["gliomap"])
    apply_theme(application)
    window = MainWindow()
    window.resize(window.screen().availableSize() * 0.9)
    window.show()
    if demo:
        window.cases.open_synthetic(then=window.segment)
    elif path is not None:
        window.cases.open_path(path)
    # Python's own handler never runs while Qt waits for events, so Ctrl+C would do nothing.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return application.exec()
