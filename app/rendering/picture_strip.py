"""Slices side by side in one small picture, each with its title and its sides marked."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gliomap.app.rendering.planes import EdgeLetters
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.tissues import Color

_PANE = 240  # pixels a side
_LINE = 20  # pixels for a line of text
_AIR_LEVEL = 40  # gray levels below this, noise included, may be cropped
_TEXT: Color = (225, 225, 225)


class StripPane(NamedTuple):
    """A slice's gray or RGB pixels, with their width and height in millimeters."""

    title: str
    pixels: Array
    pixel_size: tuple[float, float]
    letters: EdgeLetters


def head_rectangle(gray: Array, tissues: Array) -> Box:
    """Find the rows and columns of a slice that hold the head and the labels."""
    head = (gray > _AIR_LEVEL) | (tissues > 0)
    return bounding_box(head if head.any() else ~head)


def draw_strip(panes: Sequence[StripPane]) -> str:
    """Draw the panes in a row, as a JPEG in Base64."""
    picture = Image.new("RGB", (len(panes) * _PANE, _PANE + _LINE))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for column, (title, pixels, pixel_size, letters) in enumerate(panes):
        size_mm = np.multiply(pixels.shape[1::-1], pixel_size)
        scaled = size_mm * (_PANE - 2 * _LINE) / size_mm.max()
        width, height = (max(1, round(side)) for side in scaled)
        anatomy = Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR)
        left, middle = column * _PANE, _LINE + _PANE / 2
        picture.paste(anatomy, (left + (_PANE - width) // 2, _LINE + (_PANE - height) // 2))
        pen.text((left + _PANE / 2, _LINE * 0.7), title, _TEXT, font, anchor="mm")
        # The letters keep close to their own slice, and a line parts it from the next.
        pen.text((left + _LINE * 0.6, middle), letters.left, _TEXT, font, anchor="mm")
        pen.text((left + _PANE - _LINE * 0.6, middle), letters.right, _TEXT, font, anchor="mm")
        if column:
            pen.line((left, 0, left, picture.height), "gray")
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()
