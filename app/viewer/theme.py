"""The dark look, which keeps the eye on the images."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

TEXT = "#dfe3e8"
MUTED = "#98a1ad"
ACCENT = "#4c9ffe"
CROSSHAIR = "#7ee0a3"
_PANEL = "#1b1e23"
_FIELD = "#111317"
_BUTTON = "#2c313a"
_DISABLED = "#5f6772"
_CHOSEN = "#2563b8"

_STYLE_SHEET = f"""
QTextEdit {{ background: transparent; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QDialogButtonBox QPushButton {{ min-width: 64px; }}
QFileDialog QToolButton {{ background: {MUTED}; border-radius: 3px; padding: 2px; }}
QScrollArea {{ border: none; }}
QStatusBar::item {{ border: none; }}
QToolTip {{ color: {TEXT}; background: {_BUTTON}; border: 1px solid {_DISABLED}; }}
#heading {{ color: {MUTED}; font-size: 11px; font-weight: 600; }}
#title {{ font-size: 16px; font-weight: 600; }}
#muted {{ color: {MUTED}; }}
#figure {{ font-size: 15px; }}
#banner {{ background: #f2b632; border-radius: 4px; }}
#banner QLabel, #banner QTextEdit {{ color: #1c1500; }}
QPushButton {{ background: {_BUTTON}; border: 1px solid transparent; border-radius: 4px;
               padding: 5px 10px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton:default, QPushButton#primary {{ background: {_CHOSEN};
                                                                 color: white; }}
QPushButton#primary {{ font-weight: 600; padding: 8px 16px; }}
QPushButton:disabled, QPushButton#primary:disabled {{ background: #22262c; color: {_DISABLED}; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {_DISABLED}; border-radius: 2px; }}
QProgressBar {{ background: {_FIELD}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QSlider::groove:horizontal {{ background: {_BUTTON}; height: 4px; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {MUTED}; width: 12px; margin: -4px 0;
                              border-radius: 6px; }}
QSlider::handle:horizontal:hover, QSlider::handle:horizontal:focus {{ background: {ACCENT}; }}
QSlider::handle:horizontal:disabled {{ background: {_BUTTON}; }}
"""


def apply_theme(application: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(_BUTTON), QColor(_PANEL))
    palette.setColor(role.Base, QColor(_FIELD))
    palette.setColor(role.Highlight, QColor(_CHOSEN))
    palette.setColor(role.HighlightedText, QColor("white"))
    palette.setColor(role.PlaceholderText, QColor(MUTED))
    for text in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(text, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, text, QColor(_DISABLED))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE_SHEET)
