"""The size of text and icons, for a dense screen that the desktop does not scale."""

import os

from PySide6.QtWidgets import QWidget

from gliomap.app.state.workspace.user_settings import update_window_settings, window_settings
from gliomap.app.viewer.dialogs.message_dialogs import ask_choices

_PERCENTS = (100, 125, 150, 200)


def apply_scale() -> None:
    """Tell Qt the stored size before it starts, unless the environment states one."""
    if (percent := _stored_percent()) != 100:
        os.environ.setdefault("QT_SCALE_FACTOR", str(percent / 100))


def ask_scale(parent: QWidget) -> None:
    """Ask for the size, and store it."""
    ask_choices(
        parent,
        "Size of text and icons",
        "The size takes effect when gliomap next starts.",
        {"Size": ({percent: f"{percent} %" for percent in _PERCENTS}, _stored_percent())},
        lambda percent: update_window_settings({"scale": percent}),
    )


def _stored_percent() -> int:
    stored = window_settings().get("scale")
    return next((percent for percent in _PERCENTS if percent == stored), 100)
