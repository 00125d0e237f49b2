"""An exam's report as the viewer would make it, and the key image of a view."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gliomap.app.rendering.key_images import MAX_KEY_IMAGES, KeyImage, LabelStyle
from gliomap.app.rendering.planes import Plane
from gliomap.app.state.case.channels import Channel
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.line_geometry import ends_of, lies_in_slice
from gliomap.app.state.display.panes import Pane, PaneContent
from gliomap.app.state.display.readout import describe_diameters
from gliomap.app.state.display.slab_view import slab_of
from gliomap.app.state.display.slice_scene import is_outlined
from gliomap.app.state.jobs import CachedJob, Job
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.metrics.measurements import Measurements
from gliomap.core.progress import Progress

if TYPE_CHECKING:
    from gliomap.app.reports.case_report import CaseReport

_MARGIN = 1.15  # widens a key image beyond its outermost ruler or arrow


def measured_layer(exam: ExamWork) -> tuple[Layer, Job[Measurements]]:
    """Copy the shown layer, and make a job that measures it: the screen may be an edit behind."""
    assert exam.shown is not None
    layer = exam.shown.frozen_copy()
    # Only a run's own record has what the check of the images found.
    record = replace(
        layer.record,
        check_reasons=tuple(dict.fromkeys((*layer.check_reasons, *exam.image_reasons))),
        notes=tuple(dict.fromkeys((*layer.record.notes, *exam.image_notes))),
    )
    layer.labels = replace(layer.labels, record=record)
    return layer, lambda progress: exam.opened.measure(layer.labels, progress).with_diameters(
        layer.diameters
    )


def report_job(
    exam: ExamWork, case: Job[Case], channel_of: Callable[[str, Progress], Channel]
) -> Job[CaseReport]:
    """Make a job that gathers, once, the report of an exam's shown segmentation as it is now.

    `channel_of` gives the subtraction and the further series that key images show.
    """
    layer, measure = measured_layer(exam)

    def gather(progress: Progress) -> CaseReport:
        from gliomap.app.reports.case_report import CaseReport  # slow to import

        own, measured, further = case(progress), measure(progress), {}
        wanted = {image.sequence for image in exam.report.key_images if image.sequence}
        for name in wanted - own.scan.images.keys() - own.other_images.keys():
            with suppress(InputError):  # the report names it, while its key image is kept
                further[name] = channel_of(name, progress)
        images = {name: channel.values(np.asarray) for name, channel in further.items()}
        return CaseReport(
            replace(own, other_images={**own.other_images, **images}),
            layer.labels,
            method=layer.method,
            edited=layer.edited,
            measurements=measured,
            rulers=exam.rulers,
            arrows=exam.arrows,
            diameter_warnings=describe_diameters(layer, measured)[1],
            draft=exam.report,
            to_project={name: channel.to_project for name, channel in further.items()},
        )

    return CachedJob(gather)


def add_key_image(state: ViewerState, pane: Pane, size_mm: tuple[float, float]) -> None:
    """Add a view of this width and height to its exam's report, or say why that cannot be."""
    drawn, exam = state.annotations, pane.exam(state)
    if pane.is_blank(state) or pane.content is not PaneContent.SHOWN_LAYER:
        state.message.emit("Point at a view of the shown segmentation's slices first.")
        return
    if len(exam.report.key_images) == MAX_KEY_IMAGES:
        state.message.emit(f"The report has {MAX_KEY_IMAGES} key images. Remove one first.")
        return
    state.go_to_exam(exam.key)
    image = _key_image_of(state, pane, size_mm)
    if image in drawn.report.key_images:
        state.message.emit("This view is in the report already.")
        return
    drawn.report = replace(drawn.report, key_images=(*drawn.report.key_images, image))
    state.edited.emit()
    maps = state.comparison.subtracting, state.series.choices.colored
    differs = state.overlay.mode is not Overlay.TISSUES or any(maps)
    state.message.emit(
        f"Key image {len(drawn.report.key_images)} is in the report: {image.title}."
        + " It shows the sequence and its tissues, not this map." * differs
    )


def _key_image_of(state: ViewerState, pane: Pane, size_mm: tuple[float, float]) -> KeyImage:
    """Take the square in a view's middle, widened to hold the rulers and arrows in sight."""
    exam, overlay, slicer = state.timeline.open_exam, state.overlay, pane.slicer(state)
    grid, through, name = exam.opened.geometry, pane.slice_voxel(state), pane.sequence(state)
    middle, span = slicer.position(pane.center(state)), min(size_mm)
    for line in (*exam.rulers, *(arrow.line for arrow in exam.arrows)):
        if lies_in_slice(ends := ends_of(line, grid), slicer.axis, through[slicer.axis]):
            spans = 2 * np.abs(np.subtract([*map(slicer.position, ends)], middle))
            span = max(span, _MARGIN * spans[(spans <= size_mm).all(axis=1)].max(initial=0))
    style = LabelStyle.OUTLINED if is_outlined(state, pane) else LabelStyle.FILLED
    slab = slab_of(state, pane)
    return KeyImage(
        pane.plane(state),
        grid.to_world(slicer.point_at(*middle, through)),
        max(float(span), 1.0) if state.camera.zoom > 1 else None,
        name,
        state.contrast.window_of(name),
        style if overlay.visible else LabelStyle.NONE,
        overlay.opacity,
        overlay.hidden_tissues,
        overlay.show_diameters and pane.plane(state) is Plane.AXIAL,
        projection=slab.projection if slab else None,
        slab_mm=state.series.choices.slab_mm,
    )
