"""The slices that a notebook shows. The patient's right is on the left, and each pane says so."""

import numpy as np

from gliomap.app.rendering.compositing import composite, tissue_overlay
from gliomap.app.rendering.picture_strip import StripPane, head_rectangle
from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.rendering.windowing import Window
from gliomap.app.reports.follow_up.exam_names import exam_names
from gliomap.app.reports.follow_up.follow_up_tables import lesion_histories
from gliomap.app.reports.follow_up.serial_figures import lesion_figures
from gliomap.app.reports.key_slices import FOR_DIAMETERS
from gliomap.core import LabelMap, Scan
from gliomap.core.geometry.alignment import align
from gliomap.core.key_slice import fullest_slice
from gliomap.segmentation.follow_up.findings_over_time import FollowUp

MOST_EXAMS_SHOWN = 5  # more would be too small to see
_FIELD_OF_VIEW_GRAY = 45  # behind labels that have no image


def scan_panes(axial: Scan, labels: LabelMap | None, title: str) -> list[StripPane]:
    """Show each sequence of a scan of one slice, and then the labels over T1c or the next best."""
    if not axial.images:
        return []
    slicer, first = Slicer(axial.geometry, Plane.AXIAL), (0, 0, 0)
    grays = {
        str(name): Window.automatic(image).apply(slicer.cut(image, first))
        for name, image in axial.images.items()
    }
    pictures, brightest = dict(grays), np.max([*grays.values()], axis=0)
    tissues = np.zeros_like(brightest)
    if labels:
        tissues = slicer.cut(align(labels.tissues, labels.geometry, axial.geometry), first)
        below = next(name for name in FOR_DIAMETERS if name in grays)
        pictures[f"{title} on {below}"] = composite(grays[below], tissue_overlay(tissues))
    box = head_rectangle(brightest, tissues)
    return [
        StripPane(name, pixels[box], slicer.pixel_size, slicer.letters)
        for name, pixels in pictures.items()
    ]


def label_panes(labels: LabelMap) -> list[StripPane]:
    """Show the slice with the most labels in each plane, within the whole field of view."""
    panes = []
    for plane in Plane if labels.tissues.size else ():
        slicer = Slicer(labels.geometry, plane)
        index = fullest_slice(labels.tissues, slicer.axis)
        tissues = slicer.cut(labels.tissues, (index, index, index))
        pixels = composite(np.full_like(tissues, _FIELD_OF_VIEW_GRAY), tissue_overlay(tissues, 1))
        panes.append(StripPane(plane.name.capitalize(), pixels, slicer.pixel_size, slicer.letters))
    return panes


def serial_panes(follow_up: FollowUp) -> list[StripPane]:
    """Show the foremost lesion in one plane: at the baseline, and in the latest exams."""
    history = next(iter(lesion_histories(follow_up).values()), None)
    if history is None or not all(one.exam.case.scan.images for one in follow_up.exams):
        return []
    number, names = next(filter(None, history)).number, exam_names(follow_up)
    shown = sorted({follow_up.baseline, *range(len(names))[1 - MOST_EXAMS_SHOWN :]})
    pictures = [one.picture for one in lesion_figures(follow_up, history, names)[0]]
    return [
        StripPane(
            f"{names[at].title}: lesion {number}, {pictures[at].sequence}",
            np.asarray(pictures[at].image),
            (1, 1),
            pictures[at].letters,
        )
        for at in shown
    ]
