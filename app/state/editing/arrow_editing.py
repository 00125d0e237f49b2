"""Placing and moving arrows, in the millimeters of a slice's picture."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from gliomap.app.rendering.key_images import Arrow
from gliomap.core.geometry.volume import Array, Point

# On the screen a longer text is cut short.
MAX_TEXT_PIXELS = 220
_LINE_PIXELS, _GAP_PIXELS = 16, 4
_LETTER_PIXELS = 7  # about; the state knows no fonts


class ArrowPart(Enum):
    """What of an arrow the pointer holds."""

    TIP = auto()
    TAIL = auto()
    WHOLE = auto()


def text_center(tip: Array, tail: Array, width: float) -> Array:
    """Return the middle of an arrow's text: just beyond its tail. All are in screen pixels."""
    away = (tail - tip) / (np.abs(tail - tip).max() or 1)
    center: Array = tail + away * (np.array([width, _LINE_PIXELS]) / 2 + _GAP_PIXELS)
    return center


def part_at(at: Array, tip: Array, tail: Array, text: str, reach: float) -> ArrowPart | None:
    """Find the part of an arrow within `reach` of a point. Its text counts as its tail."""
    if np.linalg.norm(at - tip) <= reach:
        return ArrowPart.TIP
    width = min(len(text) * _LETTER_PIXELS, MAX_TEXT_PIXELS)
    on_text = (np.abs(at - text_center(tip, tail, width)) <= (width / 2, _LINE_PIXELS / 2)).all()
    if np.linalg.norm(at - tail) <= reach or (text and on_text):
        return ArrowPart.TAIL
    shaft = tail - tip
    along = np.clip((at - tip) @ shaft / (shaft @ shaft or 1), 0, 1)
    return ArrowPart.WHOLE if np.linalg.norm(at - tip - along * shaft) <= reach else None


def dragged(arrow: Arrow, part: ArrowPart, start: Point, to: Point) -> Arrow:
    """Return an arrow with a part moved as the pointer was."""

    def moved(point: Point) -> Point:
        x, y, z = (own + end - first for own, first, end in zip(point, start, to, strict=True))
        return x, y, z

    return replace(
        arrow,
        tip=arrow.tip if part is ArrowPart.TAIL else moved(arrow.tip),
        tail=arrow.tail if part is ArrowPart.TIP else moved(arrow.tail),
    )
