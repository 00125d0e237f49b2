"""Line icons, each one SVG path on a square of 24."""

from functools import cache

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from gliomap.app.viewer import theme
from gliomap.core.tissues import Color

_PIXELS = 60  # whole multiples of the sizes in use, up to a density of three


def _circle(x: float, y: float, radius: float) -> str:
    arc = f"a{radius} {radius} 0 1 0"
    return f"M{x - radius} {y}{arc} {2 * radius} 0{arc} {-2 * radius} 0"


_FRAME = "M3 4h18v16H3z"
_SPARK = "M19 2v6M16 5h6"
_BLOB = "M5 12c-2-4 2-7 5-5s7 1 7 6-4 8-8 7-2-5-4-8z"
_PAGE = "M6 3h8l5 5v13H6zM14 3v5h5"
_PATHS = {
    "logo": "M12 3C7 3 4.5 8 4.5 13s3 8 7.5 8 7.5-3 7.5-8S17 3 12 3zM12 3v18"
    + _circle(15.5, 11.5, 1.6),
    "folder": "M3 6h6l2 2h10v11H3z",
    "file": _PAGE,
    "report": _PAGE + "M9 13h7M9 17h7",
    "save": "M4 4h13l3 3v13H4zM8 4v5h7V4M8 20v-6h8v6",
    "export": "M12 15V3M8 7l4-4 4 4M4 13v7h16v-7",
    "import": "M12 3v12M8 11l4 4 4-4M4 13v7h16v-7",
    "camera": "M3 8h4l2-3h6l2 3h4v11H3z" + _circle(12, 13, 3),
    "play": "M8 5l11 7-11 7z",
    "previous": "M15 5l-7 7 7 7",
    "next": "M9 5l7 7-7 7",
    "down": "M5 9l7 7 7-7",
    "accepted": "M4 13l5 5L20 7",
    "corrected": "M3 11l4 4 9-10M12 21l1-4 7-7 3 3-7 7z",
    "flag": "M6 21V4h13l-3 4.5 3 4.5H6",
    "note": "M4 5h16v11h-9l-4 4v-4H4z",
    "close": "M6 6l12 12M18 6L6 18",
    "undo": "M8 4L3 9l5 5M3 9h11a5.5 5.5 0 0 1 0 11h-4",
    "redo": "M16 4l5 5-5 5M21 9H10a5.5 5.5 0 0 0 0 11h4",
    "planes": _FRAME + "M12 4v16M3 12h18" + _circle(16.5, 16, 1.2),
    "sequences": "".join(_circle(x, y, 3.5) for x in (7, 17) for y in (7, 17)),
    "lightbox": _FRAME + "M9 4v16M15 4v16M3 9.3h18M3 14.7h18",
    "side by side": _FRAME + "M12 4v16",
    "exams": "M3.5 12a8.5 8.5 0 1 0 2.5-6L3.5 8.5M3.5 4v4.5H8M12 8v4l3 2",
    "series": "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
    "plots": "M4 4v16h16M8 16l4-7 3 4 5-8",
    "histogram": "M3 20h18M6 20v-5M10 20V5M14 20V9M18 20v-4",
    "eye": "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12z" + _circle(12, 12, 3),
    "outline": "M5 10c-1-5 4-7 7-5s8 1 8 7-5 9-10 8-4-6-5-10z",
    "crosshair": "M12 3v6M12 15v6M3 12h6M15 12h6",
    "contrast": _circle(12, 12, 8.5) + "M12 3.5v17M12 7h6M12 10.3h8M12 13.7h8M12 17h6",
    "ruler": "M3 16L16 3l5 5L8 21zM7 12l2 2M10 9l2 2M13 6l2 2",
    "arrow": "M4 20L13 11M4 13v7h7M14 4h7M17.5 4v7",
    "diameters": _circle(12, 12, 8.5) + "M6 18L18 6M8.5 8.5l7 7",
    "brush": "M20 3.5L10 12l2.5 2.5L21 4.5zM9 13.5c-4 0-2 5-6 6 4 2 9 0 8-4z",
    "eraser": "M9 20l-6-6L13 4l8 8-8 8zM7.5 9.5l8 8M9 20h12",
    "polygon": "M5 8l8-4 7 6-3 10-11-2z" + _circle(5, 8, 1) + _circle(20, 10, 1),
    "fill": "M11 4l8 8-7 7-8-8 6-6M7 2l5 5M5 12h14M20.5 16c-3 5 3 5 0 0z",
    "pick": "M13 6l5 5M15.5 8.5L19 5M14.5 7.5L5 17l-1 3 3-1 9.5-9.5" + _circle(19, 5, 1.4),
    "delete lesion": "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
    "stroke": "M3 18c2-9 5-9 6-4s4 6 8-1" + _SPARK,
    "piece": _BLOB + "M10 7c2 4 0 7-4 7" + _SPARK,
    "seed": _circle(10.5, 13.5, 7) + _circle(10.5, 13.5, 1.2) + "M20 1.5v5M17.5 4h5",
}


@cache
def icon(name: str) -> QIcon:
    """Return an icon by name, with its disabled look."""
    made = QIcon(icon_pixmap(name, theme.TEXT))
    made.addPixmap(icon_pixmap(name, theme.DISABLED), QIcon.Mode.Disabled)
    return made


def icon_pixmap(name: str, color: str, pixels: int = _PIXELS) -> QPixmap:
    """Draw an icon in a color, on a square of `pixels`."""
    svg = (
        f'<svg viewBox="0 0 24 24"><path d="{_PATHS[name]}" fill="none" stroke="{color}" '
        'stroke-width="1.6" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    pixmap = QPixmap(pixels, pixels)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    return pixmap


def swatch(color: Color, *, line: bool = False, dashed: bool = False) -> QIcon:
    """Make a square or a line of one color, for a legend."""
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(*color))
        for left, width in ((0, 18), (30, 18)) if dashed else ((4, 40),):
            painter.drawRoundedRect(left, 21 if line else 4, width, 6 if line else 40, 6, 6)
    return QIcon(pixmap)
