"""The small picture that the cohort report can show of a result: one axial slice, four ways."""

import numpy as np

from gliomap.app.rendering.compositing import color_table, composite, tissue_overlay
from gliomap.app.rendering.palette import AGREEMENT_COLORS, REGION_NAMES
from gliomap.app.rendering.picture_strip import StripPane, draw_strip, head_rectangle
from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.rendering.windowing import Window
from gliomap.core import Case, LabelMap, Modality, Region
from gliomap.core.geometry.volume import Array, Voxel
from gliomap.core.key_slice import fullest_slice
from gliomap.core.metrics.agreement import dice_by_slice, difference

_OPACITY = 2 / 3  # of the difference's colors


def draw_picture(case: Case, labels: LabelMap, weakest: Region | None) -> str:
    """Draw a result as a JPEG in Base64, with no name in it.

    The slice is where the `weakest` region differs most from the reference, else where the tumor is
    largest.
    """
    slicer = Slicer(case.scan.geometry, Plane.AXIAL)
    through = _choose_slice(case, labels, weakest, slicer.axis)
    (flair_name, flair), (t1c_name, t1c) = (
        _gray(case, preferred, slicer, through) for preferred in (Modality.FLAIR, Modality.T1C)
    )
    found = slicer.cut(labels.tissues, through)
    panes = [
        (flair_name, flair),
        (t1c_name, t1c),
        ("Result", composite(t1c, tissue_overlay(found))),
    ]
    if case.reference and weakest:
        true = slicer.cut(case.reference.tissues, through)
        colors = color_table(AGREEMENT_COLORS, _OPACITY)
        compared = composite(flair, colors[difference(found, true, weakest)])
        panes.append(("Reference", composite(t1c, tissue_overlay(true))))
        panes.append((f"Difference: {REGION_NAMES[weakest].lower()}", compared))
    box = head_rectangle(flair, found)
    return draw_strip(
        [
            StripPane(title, pixels[box], slicer.pixel_size, slicer.letters)
            for title, pixels in panes
        ]
    )


def _choose_slice(case: Case, labels: LabelMap, weakest: Region | None, axis: int) -> Voxel:
    counts = np.zeros(labels.geometry.shape[axis], np.intp)
    if case.reference and weakest:
        counts = dice_by_slice(labels, case.reference, weakest, axis).differing
    index = int(counts.argmax()) if counts.any() else fullest_slice(labels.tissues, axis)
    return index, index, index


def _gray(case: Case, preferred: Modality, slicer: Slicer, through: Voxel) -> tuple[str, Array]:
    modality = preferred if preferred in case.scan.images else next(iter(case.scan.images))
    image = case.scan.images[modality]
    return modality, Window.automatic(image).apply(slicer.cut(image, through))
