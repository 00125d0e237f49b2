"""The dark look, which keeps the eye on the images."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

TEXT = "#dfe3e8"
MUTED = "#98a1ad"
DISABLED = "#59616c"
ACCENT = "#5aa7ff"
WARNING = "#f2b632"
CROSSHAIR = "#7ee0a3"
MEASURE = "#7ff0ff"
UNCOUNTED = "#d9c8ff"
FIELD = "#121418"
LINE = "#30353e"
_PANEL = "#1b1e23"
_BUTTON = "#2c313a"
_HOVER = "#373d48"
_CHOSEN = "#2563b8"
_TINT = "#22395c"

_STYLE_SHEET = f"""
QTextEdit {{ background: transparent; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QDialogButtonBox QPushButton {{ min-width: 64px; }}
QFileDialog QToolButton {{ background: {MUTED}; border-radius: 3px; padding: 2px; }}
QScrollArea {{ border: none; }}
QStatusBar::item {{ border: none; }}
QMenu {{ background: {_PANEL}; border: 1px solid {DISABLED}; padding: 3px 0; }}
QMenu::item {{ padding: 3px 16px 3px 6px; }}
QMenu::item:selected {{ background: {_CHOSEN}; }}
QMenu::item:disabled {{ background: none; color: {DISABLED}; }}
QMenu::indicator {{ margin-left: 6px; }}
QMenu::separator {{ background: {_HOVER}; height: 1px; margin: 3px 8px; }}
QToolTip {{ color: {TEXT}; background: {_BUTTON}; border: 1px solid {DISABLED}; padding: 3px; }}
QToolBar {{ background: {_PANEL}; border: none; padding: 3px; spacing: 2px; }}
QToolBar::separator {{ background: {LINE}; width: 1px; height: 1px; margin: 5px; }}
QToolButton {{ background: transparent; border: 1px solid transparent; border-radius: 5px;
               padding: 4px; }}
QToolButton:hover {{ background: {_HOVER}; }}
QToolButton:focus {{ border-color: {ACCENT}; }}
QToolButton:checked {{ background: {_TINT}; border-color: {_CHOSEN}; }}
QPushButton {{ background: {_BUTTON}; border: 1px solid transparent; border-radius: 5px;
               padding: 5px 9px; }}
QPushButton:hover {{ background: {_HOVER}; }}
QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton:checked {{ background: {_TINT}; border-color: {_CHOSEN}; }}
QPushButton:default, QPushButton#primary {{ background: {_CHOSEN}; color: white; }}
QPushButton#primary {{ font-weight: 600; padding: 6px 16px; }}
QPushButton:disabled, QPushButton#primary:disabled {{ background: #22262c; color: {DISABLED}; }}
QPushButton#choice {{ text-align: left; }}
QPushButton#fold {{ background: transparent; color: {MUTED}; text-align: left; padding: 2px 0; }}
QPushButton#fold:hover {{ color: {TEXT}; }}
QPushButton#large {{ text-align: left; padding: 12px 16px; font-size: 14px; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {LINE}; }}
QTabBar::tab {{ color: {MUTED}; background: transparent; padding: 7px 7px;
                border-bottom: 2px solid transparent; }}
QTabBar#narrow {{ font-size: 11px; }}
QTabBar#narrow::tab {{ padding: 7px 5px; }}
QTabBar::tab:hover {{ color: {TEXT}; }}
QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
QListView, QLineEdit#search {{ background: {FIELD}; border: 1px solid {LINE}; border-radius: 4px; }}
QTableView#worklist {{ background: {FIELD}; border: 1px solid {LINE}; border-radius: 4px;
                       selection-background-color: {_CHOSEN}; }}
#worklist QHeaderView::section {{ background: {FIELD}; color: {MUTED}; border: none;
                                  border-bottom: 1px solid {LINE}; padding: 2px; }}
QLineEdit#search {{ padding: 4px; }}
QListWidget::item {{ padding: 3px; }}
QListWidget::item:selected, QTableWidget::item:selected {{ background: {_TINT}; color: {TEXT}; }}
QTableWidget::item {{ padding: 0 2px; }}
QTableWidget {{ background: transparent; border: none; }}
QTableWidget QHeaderView::section {{ background: {_PANEL}; color: {MUTED}; border: none;
                                     border-bottom: 1px solid {LINE}; padding: 2px 5px; }}
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked {{
    border: 1px solid {DISABLED}; border-radius: 2px; }}
QProgressBar {{ background: {FIELD}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QSlider::groove:horizontal {{ background: {_HOVER}; height: 4px; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {MUTED}; width: 12px; margin: -4px 0;
                              border-radius: 6px; }}
QSlider::handle:horizontal:hover, QSlider::handle:horizontal:focus {{ background: {ACCENT}; }}
QSlider::handle:horizontal:disabled {{ background: {_BUTTON}; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {_HOVER}; border-radius: 3px; margin: 2px; min-height: 24px;
                      min-width: 6px; }}
QScrollBar::handle:hover {{ background: {MUTED}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QScrollBar#slices {{ background: black; }}
QSplitter::handle {{ background: {_PANEL}; }}
#heading {{ color: {MUTED}; font-size: 11px; font-weight: 600; }}
#title {{ font-size: 15px; font-weight: 600; }}
#strong {{ font-weight: 600; }}
#brand {{ font-size: 34px; font-weight: 600; }}
#muted {{ color: {MUTED}; }}
#warning {{ color: {WARNING}; }}
#ruled {{ border-top: 1px solid {LINE}; }}
#caution {{ background: #3d3110; border-left: 3px solid {WARNING}; }}
#offer {{ background: {_TINT}; border-left: 3px solid {ACCENT}; }}
#toast {{ background: {_BUTTON}; border: 1px solid {DISABLED}; border-radius: 6px; }}
"""


def apply_theme(application: QApplication) -> None:
    """Give the application its dark palette and style sheet."""
    role = QPalette.ColorRole
    palette = QPalette(QColor(_PANEL), QColor(_PANEL))
    palette.setColor(role.Base, QColor(FIELD))
    palette.setColor(role.Highlight, QColor(_CHOSEN))
    palette.setColor(role.HighlightedText, QColor("white"))
    palette.setColor(role.PlaceholderText, QColor(MUTED))
    for text in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(text, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, text, QColor(DISABLED))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE_SHEET)
