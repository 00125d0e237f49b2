"""Showing an image's values in color, over another image."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gliomap.app.rendering.compositing import Pixels
from gliomap.core.geometry.volume import Array

_LEVELS = 255  # code 0 is transparent
# Evenly spaced colors, from low to high. The first two are Smith and van der Walt's (CC0).
COLOR_MAPS = {
    "Viridis": "440154 472c7a 3b518b 2c718e 21908c 27ad80 5cc862 aadc31 fde725",
    "Inferno": "000004 200c49 560f6d 89226a bb3654 e35932 f98c09 f9c932 fcffa4",
    "Rainbow": "000090 0040ff 00d0ff 30e060 ffff00 ff8000 e00000",
    "Blue to red": "2040d0 90b0ff f5f5f5 ff9878 c01020",
}


@cache
def map_colors(name: str) -> Pixels:
    """Return a color map's RGB colors, from low to high."""
    stops = np.array([list(bytes.fromhex(color)) for color in COLOR_MAPS[name].split()])
    places, known = np.linspace(0, 1, _LEVELS), np.linspace(0, 1, len(stops))
    return np.column_stack([np.interp(places, known, c) for c in stops.T]).round().astype(np.uint8)


@dataclass(frozen=True)
class ColorStyle:
    """How values become colors.

    The map spans `low` to `high`. Values under `hide_below` or over `hide_above` stay clear.
    """

    low: float
    high: float
    color_map: str = "Viridis"
    opacity: float = 0.6
    hide_below: float | None = None
    hide_above: float | None = None

    def codes(self, values: Array, background: float) -> Pixels:
        """Turn a slice into indices of `table`. NaN and the background stay clear."""
        shown = values != background
        shown &= values >= (-np.inf if self.hide_below is None else self.hide_below)
        if self.hide_above is not None:
            shown &= values <= self.hide_above
        scaled = np.subtract(values, self.low, dtype=np.float32, order="C")
        scaled *= (_LEVELS - 1) / (self.high - self.low)
        scaled += 1.5
        codes: Pixels = np.minimum(np.fmax(scaled, 1, out=scaled), _LEVELS).astype(np.uint8)
        codes *= shown
        return codes

    @property
    def table(self) -> Pixels:
        """The RGBA color of each code."""
        table = np.zeros((_LEVELS + 1, 4), np.uint8)
        table[1:, :3], table[1:, 3] = map_colors(self.color_map), round(255 * self.opacity)
        return table
