"""One picture of a segmentation: three planes through the tumor, plain and with the overlay."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gliomap.app.rendering.compositing import DEFAULT_OPACITY, composite, outlines, tissue_overlay
from gliomap.app.rendering.landmarks import tumor_center
from gliomap.app.rendering.palette import REGION_COLORS, REGION_NAMES
from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.rendering.windowing import Window
from gliomap.core import Case, InputError, LabelMap, Modality, Region
from gliomap.core.geometry.volume import Array
from gliomap.core.io.files.outputs import Output, write_output
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import TISSUE_COLORS, Color

# Each row's sequence, and the opacity of its overlay.
_ROWS = ((Modality.T1C, 0.0), (Modality.FLAIR, DEFAULT_OPACITY))
# In pixels: the side of a pane, a line of text, and the margin.
_PANE = 440
_LINE = 28
_MARGIN = 12
_TEXT: Color = (225, 225, 225)
_FONT = ImageFont.load_default(16)


def check_picture_path(path: Path, *, overwrite: bool = False) -> None:
    """Raise `InputError` unless `save_overview` can write here."""
    if path.suffix.lower() != ".png":
        raise InputError(f"Cannot write {path}: the picture is a PNG file. End its name in .png.")
    Output(OutputKind.PICTURE, overwrite).check(path)


def save_overview(case: Case, labels: LabelMap, path: Path, *, overwrite: bool = False) -> None:
    """Write the picture of `draw_overview` as a PNG file."""
    check_picture_path(path, overwrite=overwrite)
    with write_output(path, OutputKind.PICTURE, overwrite=overwrite) as temporary:
        draw_overview(case, labels).save(temporary, "PNG")


def draw_overview(case: Case, labels: LabelMap) -> Image.Image:
    """Draw three planes with `labels`, on the case's grid, filled and its reference outlined."""
    scan, reference = case.scan, case.reference
    i, j, k = (length // 2 for length in scan.geometry.shape)
    through = tumor_center(labels) or (i, j, k)
    slicers = [Slicer(scan.geometry, plane) for plane in Plane]
    pixels_per_mm = (_PANE - 2 * _LINE) / max(max(slicer.size) for slicer in slicers)
    outlined = [region for region in Region if reference and region in reference.regions]

    picture = Image.new("RGB", (len(slicers) * _PANE, len(_ROWS) * _PANE + 4 * _LINE))
    pen = ImageDraw.Draw(picture)
    pen.text((_MARGIN, _LINE / 2), case.id, _TEXT, _FONT, anchor="lm")
    for row, (preferred, opacity) in enumerate(_ROWS):
        modality = preferred if preferred in scan.images else next(iter(scan.images))
        image = scan.images[modality]
        window = Window.automatic(image)
        top = _LINE + row * _PANE
        for column, slicer in enumerate(slicers):
            gray = window.apply(slicer.cut(image, through))
            pixels = composite(gray, tissue_overlay(slicer.cut(labels.tissues, through), opacity))
            anatomy = _enlarged(pixels, slicer, pixels_per_mm)
            if opacity and reference:
                _draw_outlines(anatomy, slicer.cut(reference.tissues, through), outlined)
            picture.paste(_in_pane(anatomy, slicer), (column * _PANE, top))
        pen.text((_MARGIN, top + _LINE), modality, _TEXT, _FONT)

    found = [tissue for tissue in TISSUE_COLORS if (labels.tissues == tissue).any()]
    fills = [
        (tissue_title(tissue, labels.regions, labels.merged), TISSUE_COLORS[tissue])
        for tissue in found
    ]
    lines = [(REGION_NAMES[region], REGION_COLORS[region]) for region in outlined]
    _draw_legend(pen, picture.height - 2 * _LINE, "Segmentation, filled:", fills)
    _draw_legend(pen, picture.height - _LINE, "Reference, outlined:", lines)
    return picture


def _enlarged(pixels: Array, slicer: Slicer, pixels_per_mm: float) -> Image.Image:
    width, height = (max(1, round(length * pixels_per_mm)) for length in slicer.size)
    return Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR)


def _draw_outlines(anatomy: Image.Image, tissues: Array, regions: Sequence[Region]) -> None:
    pen = ImageDraw.Draw(anatomy)
    scale = np.divide(anatomy.size, tissues.shape[::-1])
    for region, edges in outlines(tissues).items():
        if region in regions:
            for edge in edges * scale:
                pen.line(edge.ravel().tolist(), REGION_COLORS[region])


def _in_pane(anatomy: Image.Image, slicer: Slicer) -> Image.Image:
    """Put the slice in the middle of a pane, with its orientation letters."""
    pane = Image.new("RGB", (_PANE, _PANE))
    left, top = (_PANE - anatomy.width) // 2, (_PANE - anatomy.height) // 2
    pane.paste(anatomy, (left, top))
    letters, middle = slicer.letters, _PANE // 2
    for place, letter in (
        ((left - _MARGIN, middle), letters.left),
        ((_PANE - left + _MARGIN, middle), letters.right),
        ((middle, top - _MARGIN), letters.top),
        ((middle, _PANE - top + _MARGIN), letters.bottom),
    ):
        ImageDraw.Draw(pane).text(place, letter, _TEXT, _FONT, anchor="mm")
    return pane


def _draw_legend(
    pen: ImageDraw.ImageDraw, y: int, title: str, entries: Sequence[tuple[str, Color]]
) -> None:
    column_width, swatch = 190, 7
    pen.text((_MARGIN, y), title, _TEXT, _FONT, anchor="lm")
    x = _MARGIN + column_width
    for name, color in entries or [("none", (0, 0, 0))]:
        pen.rectangle((x - swatch, y - swatch, x + swatch, y + swatch), color)
        pen.text((x + 2 * swatch, y), name, _TEXT, _FONT, anchor="lm")
        x += max(column_width, round(_FONT.getlength(name)) + 5 * swatch)
