"""Which images a case report shows, besides those that the reader picked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gliomap.app.rendering.key_images import Arrow, KeyImage, LabelStyle, ReportDraft
from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.reports.case_tables import chief_lesions, format_diameters, format_ml
from gliomap.app.reports.key_slices import FOR_DIAMETERS, FOR_TISSUES, MIN_SPAN_MM, KeySliceRenderer
from gliomap.core import Geometry, InputError, Measurements, Region
from gliomap.core.geometry.boxes import box_shape
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.measurements import Lesion
from gliomap.core.metrics.response.terms import LesionKind

# Three pages of each. The tables list the others.
MAX_LESION_IMAGES = _MAX_ANNOTATION_IMAGES = 30
_FIRST_ROW = 3  # images, which further views of the largest lesion fill up
_OPACITY = 0.42  # of the tissues' colors
# A close-up's side, in lengths of its line and in sides of its lesion's box.
_AROUND_LINE, _AROUND_BOX = 2.2, 1.5

# An image, and the word or two in its corner.
TitledImage = tuple[KeyImage, str]


def overview_images(grid: Geometry, measured: Measurements) -> list[KeyImage]:
    """Choose three planes of the whole brain through the largest lesion."""
    middle = grid.to_world([(length - 1) / 2 for length in grid.shape])
    center = measured.lesions[0].center_mm if measured.lesions else middle
    return [
        KeyImage(plane, center, labels=LabelStyle.FILLED, opacity=_OPACITY, diameters=False)
        for plane in Plane
    ]


def choose_images(
    renderer: KeySliceRenderer,
    grid: Geometry,
    measured: Measurements,
    draft: ReportDraft,
    rulers: Sequence[Line],
    arrows: Sequence[Arrow],
) -> list[TitledImage]:
    """List the reader's images, one of each lesion, and those that rulers and arrows still need."""
    chosen = [(key, f"image {number}") for number, key in enumerate(draft.key_images, start=1)]
    for key, name in chosen:
        if not renderer.frame(key).is_in_scan:
            raise InputError(f"Key {name} lies outside the scan. Remove it, or move its center.")
    if not draft.automatic_images:
        return chosen
    views = [
        _lesion_views(renderer, grid, measured, number, lesion)
        for number, lesion in chief_lesions(measured, MAX_LESION_IMAGES).items()
    ]
    chosen += [first for first, *_ in views]
    frames, limit = [renderer.frame(key) for key, _ in chosen], len(chosen) + _MAX_ANNOTATION_IMAGES
    for kind, lines in (("ruler", rulers), ("arrow", [arrow.line for arrow in arrows])):
        for number, line in enumerate(lines, start=1):
            if len(chosen) == limit:
                break
            if all(frame.locate(line, line.start, line.end) is None for frame in frames) and (
                view := _view_of_line(renderer, grid, line)
            ):
                chosen.append((view, f"{kind} {number}"))
                frames.append(renderer.frame(view))
    further = views[0][1:] if views else []
    return chosen + further[: max(_FIRST_ROW - len(chosen), 0)]


def _lesion_views(
    renderer: KeySliceRenderer, grid: Geometry, measured: Measurements, number: int, lesion: Lesion
) -> list[TitledImage]:
    """List a lesion's close-ups: the slice of each pair of diameters, then the other planes."""
    listed, subject = lesion.listed_diameters, f"lesion {number}"
    enhances = bool(listed) and listed[0].kind is LesionKind.ENHANCING
    span = _AROUND_BOX * float((np.array(box_shape(lesion.box)) * grid.spacing).max())
    sequence = renderer.preferred(FOR_DIAMETERS if enhances else FOR_TISSUES)
    axial, *others = (
        KeyImage(plane, lesion.center_mm, max(span, MIN_SPAN_MM), sequence, diameters=False)
        for plane in Plane
    )
    views = []
    for found in listed:
        in_flair = found.kind is LesionKind.NON_ENHANCING
        what = "In FLAIR" if in_flair else (found.exclusion or "Enhancing").capitalize()
        verdict = "" if found.measurable else ", not measurable"
        views.append(
            KeyImage(
                Plane.AXIAL,
                found.long.middle,
                max(_AROUND_LINE * found.long.length_mm, MIN_SPAN_MM),
                renderer.preferred(FOR_TISSUES if in_flair else FOR_DIAMETERS),
                labels=LabelStyle.NONE,  # an outline would hide the edge that was measured
                caption=f"{what}: {format_diameters(found)} mm{verdict}",
            )
        )
    first, *views = views or [axial]
    size = "in all" if Region.WHOLE in measured.regions else "of core"
    side = {None: "", "both": ", both sides"}.get(lesion.side, f", {lesion.side}")
    summary = f"Lesion {number}{side}, {format_ml(lesion.volume_ml)} mL {size}"
    first = replace(first, caption=f"{summary}\n{first.caption}".strip())
    frame = renderer.frame(first)
    views = [key for key in views if renderer.frame(key).through != frame.through]
    return [(key, subject) for key in (first, *views, *others)]


def _view_of_line(renderer: KeySliceRenderer, grid: Geometry, line: Line) -> KeyImage | None:
    """Return a close-up in the plane that a line was drawn in, if a slice holds all of it."""
    steps = np.abs(np.subtract(grid.to_indices(line.end), grid.to_indices(line.start))).round(3)
    plane = min(Plane, key=lambda plane: steps[Slicer(grid, plane).axis])
    span = max(_AROUND_LINE * line.length_mm, MIN_SPAN_MM)
    sequence = renderer.preferred(FOR_DIAMETERS)
    key = KeyImage(plane, line.middle, span, sequence, labels=LabelStyle.NONE, diameters=False)
    return key if renderer.frame(key).locate(line) is not None else None
