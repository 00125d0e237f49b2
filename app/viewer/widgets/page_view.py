"""The pages of a PDF file, one below the other."""

import threading
from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gliomap.core.progress import Progress

_GAP = 10
_PDFIUM_LOCK = threading.Lock()  # it must never be called from two threads at once


def render_pages(pdf: bytes, width: int, progress: Progress) -> list[QImage]:
    """Draw a PDF's pages, `width` pixels wide. It is meant for a worker's thread."""
    import pypdfium2

    pages = []
    with _PDFIUM_LOCK, pypdfium2.PdfDocument(pdf) as document:
        for page in document:
            progress.check()
            bitmap = page.render(scale=width / page.get_width(), prefer_bgrx=True)
            size = bitmap.width, bitmap.height, bitmap.stride
            pages.append(QImage(bytes(bitmap.buffer), *size, QImage.Format.Format_RGB32).copy())
            bitmap.close()
    return pages


class PageView(QWidget):
    """Shows pages at its own width. It belongs in a scroll area."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: Sequence[QImage] = ()
        self.setAccessibleName("Preview")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)

    def show_pages(self, pages: Sequence[QImage]) -> None:
        """Show other pages, all of one size."""
        self.pages = pages
        self._fit()
        self.update()

    @property
    def _pitch(self) -> int:
        return _GAP + round(self.width() * self.pages[0].height() / self.pages[0].width())

    def resizeEvent(self, _: object) -> None:
        """Stay as tall as the pages."""
        self._fit()

    def _fit(self) -> None:
        self.setMinimumHeight(len(self.pages) * self._pitch - _GAP if self.pages else 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the pages that are in sight."""
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for number, page in enumerate(self.pages):
                place = QRectF(0, number * self._pitch, self.width(), self._pitch - _GAP)
                if place.intersects(event.rect()):
                    painter.drawImage(place, page)
