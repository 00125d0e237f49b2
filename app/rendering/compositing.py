"""From slices of images, labels and confidence to pixels."""

import colorsys
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from gliomap.app.rendering.palette import CONFIDENCE_COLORS
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import lookup_table
from gliomap.core.tissues import REGION_TISSUES, TISSUE_COLORS, Color, Region

Pixels = NDArray[np.uint8]

DEFAULT_OPACITY = 0.45  # of labels over the image, from 0 to 1
# Smaller chances stay clear, so that the map does not tint the whole brain.
LOWEST_SHOWN_PERCENT = 5
_DASH_PIXELS = 2  # of the slice; shorter dashes blur to gray in a small view
_REGION_LOOKUP = {
    region: lookup_table(dict.fromkeys(members, 1)) for region, members in REGION_TISSUES.items()
}


def color_table(colors: Mapping[int, Color], opacity: float) -> Pixels:
    """Build a lookup table from byte values to RGBA. Values without a color are transparent."""
    table = np.zeros((256, 4), np.uint8)
    for value, color in colors.items():
        table[value] = (*color, round(255 * opacity))
    return table


def tissue_overlay(tissues: Array, opacity: float = DEFAULT_OPACITY) -> Pixels:
    """Color a slice of `Tissue` values as RGBA pixels."""
    return color_table({int(t): c for t, c in TISSUE_COLORS.items()}, opacity).take(tissues, axis=0)


def cluster_color(cluster: int) -> Color:
    """Return a cluster's color.

    Hues lie a golden angle apart, at three lightnesses, so that neighbors in number differ.
    """
    levels = colorsys.hls_to_rgb(cluster * 0.381966 % 1, (0.55, 0.72, 0.4)[cluster % 3], 0.8)
    red, green, blue = (round(255 * level) for level in levels)
    return red, green, blue


def confidence_colors() -> Pixels:
    """Return the RGB color of each confidence from 0 to 100 percent."""
    stops = np.linspace(0, 100, len(CONFIDENCE_COLORS))
    channels = [np.interp(range(101), stops, values) for values in np.transpose(CONFIDENCE_COLORS)]
    return np.column_stack(channels).astype(np.uint8)


def confidence_table(opacity: float) -> Pixels:
    """Build a lookup table from confidence in percent to RGBA."""
    table = np.zeros((256, 4), np.uint8)
    table[:101, :3] = confidence_colors()
    table[LOWEST_SHOWN_PERCENT:101, 3] = round(255 * opacity)
    return table


def composite(gray: Pixels, overlay: Pixels) -> Pixels:
    """Blend an RGBA overlay onto gray levels, into RGB pixels."""
    alpha = overlay[..., 3:] / 255
    blended: Array = gray[..., None] * (1 - alpha) + overlay[..., :3] * alpha
    return blended.round().astype(np.uint8)


def outlines(tissues: Array) -> dict[Region, NDArray[np.intp]]:
    """Find the pixel edges around each region that a slice of `Tissue` values holds.

    They come as (edges, 2 ends, x and y), in pixels from the top left.
    """
    rows, columns = bounding_box(tissues)
    masks = {region: table[tissues[rows, columns]] for region, table in _REGION_LOOKUP.items()}
    corner = np.array([columns.start, rows.start])
    return {region: corner + edges_of(mask) for region, mask in masks.items() if mask.any()}


def dashes(edges: NDArray[np.intp]) -> NDArray[np.intp]:
    """Keep about half of the edges from `outlines`, so that they draw a dashed line."""
    starts, ends = edges[:, 0], edges[:, 1]
    along = (starts * (ends - starts)).sum(axis=1)
    kept: NDArray[np.intp] = edges[along // _DASH_PIXELS % 2 == 0]
    return kept


def edges_of(mask: Array) -> NDArray[np.intp]:
    """Find the pixel edges around a mask, in the form of `outlines`."""
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), mask.dtype)
    padded[1:-1, 1:-1] = mask
    vertical = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    horizontal = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    count = len(vertical[0])
    edges = np.empty((count + len(horizontal[0]), 2, 2), np.intp)
    for part, (rows, columns) in ((edges[:count], vertical), (edges[count:], horizontal)):
        part[..., 0], part[..., 1] = columns[:, None], rows[:, None]
    edges[:count, 1, 1] += 1
    edges[count:, 1, 0] += 1
    return edges
