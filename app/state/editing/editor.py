"""Corrections to the shown segmentation, or to the brain mask while that is shown."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from gliomap.app.state.case.layer import DRAWN_BY_HAND, Layer, LayerKind
from gliomap.app.state.editing.edit_message import describe_edit
from gliomap.app.state.editing.line_history import LineHistory
from gliomap.app.state.editing.reshaping_job import reshaping_job
from gliomap.app.state.jobs import CachedJob, Job, JobRunner, OnError
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.tools_model import Reshaping
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.errors import InputError
from gliomap.core.geometry.boxes import EMPTY_BOX, absolute_box, bounding_box, box_shape
from gliomap.core.geometry.volume import Voxel
from gliomap.core.geometry.voxels import lookup_table
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.editing.edit_summary import summarize_edit
from gliomap.segmentation.editing.fill import connected, lesion_at
from gliomap.segmentation.editing.interpolation import interpolate
from gliomap.segmentation.editing.paint_limits import in_range
from gliomap.segmentation.editing.selection import Edit, Selection, paint

if TYPE_CHECKING:
    from gliomap.segmentation.editing.assisted import Assistant

_EditJob = Callable[[LabelMap, Progress], Edit]
# For each layer: the latest ones guide interpolation and assisted strokes.
_MAX_STROKES = 50
_NO_CHANGE = "That changed nothing."
_PROTECTED = "Some voxels are protected: their tissue is hidden, or not among those to paint over."


class Editor:
    """Makes the corrections.

    Each method but `paint` is one undo step. Slow ones take turns on the runner.
    """

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._runner, self._on_error = state, runner, on_error
        self._strokes: WeakKeyDictionary[Layer, deque[tuple[Selection, Tissue]]] = (
            WeakKeyDictionary()
        )
        self._assistants: dict[object, CachedJob[Assistant]] = {}
        self._lines = LineHistory(state)
        self._reported_protection = False
        state.current.opened_changed.connect(self._forget_images)
        state.current.switched.connect(runner.cancel)

    @property
    def shown(self) -> Layer | None:
        """The layer that corrections apply to."""
        state = self._state
        return (
            state.current.brain
            if state.overlay.mode is Overlay.BRAIN
            else state.segmentations.shown
        )

    def paint(self, selection: Selection, tissue: Tissue) -> None:
        """Paint one dab of a stroke, which `end_stroke` completes."""
        state, layer, box = self._state, self._editable_layer(), selection.box
        if limit := state.tools.active_threshold:
            values = state.contrast.channels[limit.channel].values(lambda image: image[box])
            selection = selection.where(in_range(values, limit.low, limit.high))
        edit = paint(layer.labels.tissues, selection, self._value(tissue))
        allowed, now = self._unprotected(layer, edit), layer.labels.tissues[edit.box]
        if layer.apply(allowed):
            state.segmentations.painted.emit()
        elif not self._reported_protection and (edit.tissues != now).any():
            self._reported_protection = True
            state.message.emit(_PROTECTED)

    def end_stroke(self, selection: Selection, tissue: Tissue) -> None:
        """Complete a stroke, whose dabs together make up `selection`."""
        layer = self._editable_layer()
        self._strokes_of(layer).append((selection, tissue))
        self._end_step(layer)

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to undo, or a running correction to drop."""
        painted = self.shown is not None and self.shown.history.can_undo
        return self._runner.busy or self._lines.can_undo or painted

    @property
    def can_redo(self) -> bool:
        """Whether there is a step to redo."""
        return self._lines.can_redo or (self.shown is not None and self.shown.history.can_redo)

    def undo(self) -> None:
        """Undo the last step.

        A correction that is still running counts as the last step, and is canceled.
        """
        if self._runner.busy:
            self._runner.cancel_last()
        elif self._lines.can_undo:
            self._lines.undo()
        elif (layer := self.shown) and layer.history.can_undo:
            layer.history.undo()
            self._state.segmentations.painted.emit()
            self._end_step(layer)

    def redo(self) -> None:
        """Redo the last undone step."""
        if self._lines.can_redo:
            self._lines.redo()
        elif (layer := self.shown) and layer.history.can_redo:
            layer.history.redo()
            self._state.segmentations.painted.emit()
            self._end_step(layer)

    def fill(self, voxel: Voxel, flat_axis: int | None) -> None:
        """Give the chosen tissue to the connected piece at a voxel, in 3-D or in one slice."""
        tissue = self._value(self._state.tools.tissue)

        def job(labels: LabelMap, _: Progress) -> Edit:
            piece = connected(labels.tissues, voxel, flat_axis)
            sides = zip(box_shape(piece.box), labels.geometry.shape, strict=True)
            if not labels.tissues[voxel] and any(side == length for side, length in sides):
                raise InputError("No closed outline lies around this place, so nothing is filled.")
            return paint(labels.tissues, piece, tissue)

        self._start_edit(job)

    def delete_lesion(self, voxel: Voxel) -> None:
        """Erase the lesion at a voxel."""

        def job(labels: LabelMap, _: Progress) -> Edit:
            return paint(labels.tissues, lesion_at(labels, voxel), Tissue.BACKGROUND)

        if self.shown and self.shown.labels.tissues[voxel]:
            self._start_edit(job, protect=False)

    def interpolate(self, axis: int) -> None:
        """Fill the slices between those drawn on, or else between all that have the tissue."""
        tissue = self._value(self._state.tools.tissue)
        drawn = [
            stroke
            for stroke, value in self._shown_strokes()
            if self._value(value) is tissue and stroke.mask.size and stroke.mask.shape[axis] == 1
        ]

        def job(labels: LabelMap, _: Progress) -> Edit:
            between = _between_strokes(labels, Selection.union(drawn), tissue, axis)
            if tissue and not between.mask.any():
                between = interpolate(labels, tissue, axis)
            if not between.mask.any():
                raise InputError(
                    "There is no gap to fill. Draw the chosen tissue on two slices of this view, "
                    "with empty slices between them."
                )
            return paint(labels.tissues, between, tissue)

        self._start_edit(job)

    def reshape(self, how: Reshaping) -> None:
        """Grow, shrink or smooth the chosen target or the brain mask, or remove its islands."""
        if self.shown:
            self._start_edit(reshaping_job(self._state, how))

    def label_cluster(self, cluster: int, tissue: Tissue) -> None:
        """Give a tissue to every voxel of a cluster."""
        if clusters := self._state.clustering.clusters:
            self._start_edit(
                lambda labels, _: paint(
                    labels.tissues, Selection.of(clusters.voxels == cluster + 1), tissue
                ),
                protect=False,
            )

    def stroke(self, selection: Selection) -> None:
        """Redraw the boundary in 3-D so that a rough stroke gets the chosen tissue."""
        tissue = self._state.tools.tissue
        if (assistant := self._assistant()) is None:
            return
        previous = self._shown_strokes()

        def job(labels: LabelMap, progress: Progress) -> Edit:
            # Earlier strokes constrain this one, except where they were undone or painted over.
            remaining = [
                (
                    Selection.of(stroke.mask & (labels.tissues[stroke.box] == value), stroke.box),
                    value,
                )
                for stroke, value in previous
            ]
            remaining = [(stroke, value) for stroke, value in remaining if stroke.mask.size]
            return assistant(progress).stroke(labels, selection, tissue, remaining)

        self._strokes_of(self._start_edit(job)).append((selection, tissue))

    def toggle_piece(self, voxel: Voxel) -> None:
        """Add the piece as the chosen tissue, or remove it where it is that tissue already."""
        chosen = self._state.tools.tissue

        def job(labels: LabelMap, progress: Progress) -> Edit:
            assert assistant is not None
            tissue = Tissue.BACKGROUND if labels.tissues[voxel] == chosen else chosen
            return assistant(progress).piece(labels, voxel, tissue)

        if assistant := self._assistant():
            self._start_edit(job)

    def start_tumor(self, voxel: Voxel) -> None:
        """Outline a missed tumor from a voxel inside it."""
        if assistant := self._assistant():
            self._start_edit(
                lambda labels, progress: assistant(progress).start_tumor(labels, voxel)
            )

    def warm_up(self) -> Callable[[], object]:
        """Return work that makes the first assisted correction as quick as the rest."""
        assistant = self._assistant(quietly=True)
        return partial(assistant, Progress()) if assistant else lambda: None

    def _assistant(self, *, quietly: bool = False) -> Job[Assistant] | None:
        state = self._state
        current = state.current
        if current.opened is None or state.overlay.mode is Overlay.BRAIN:
            if not quietly:
                state.message.emit(
                    "Assisted tools correct tumors. Leave the brain mask to use them."
                )
            return None
        case, layer = state.timeline.open_exam.working_case(), state.segmentations.shown
        clustering = layer.clustering if layer else None

        def assistant(progress: Progress) -> Assistant:
            from gliomap.segmentation.editing.assisted import Assistant

            return Assistant(case(progress).scan, clustering, progress)

        key = clustering, current.brain.history.position if current.brain else 0
        if key not in self._assistants:
            self._assistants = {key: CachedJob(assistant)}
        return self._assistants[key]

    def _forget_images(self) -> None:
        self._assistants, self._state.tools.threshold = {}, None

    def _shown_strokes(self) -> list[tuple[Selection, Tissue]]:
        return list(self._strokes.get(self.shown, ())) if self.shown else []

    def _strokes_of(self, layer: Layer) -> deque[tuple[Selection, Tissue]]:
        return self._strokes.setdefault(layer, deque(maxlen=_MAX_STROKES))

    def _value(self, tissue: Tissue) -> Tissue:
        """Return the value to paint for a tissue: in the brain mask, every tissue is 1."""
        return Tissue(bool(tissue)) if self._state.overlay.mode is Overlay.BRAIN else tissue

    def _editable_layer(self) -> Layer:
        """Return the shown layer if it can be edited, else show a copy of it or a blank one."""
        state, overlay, layer = self._state, self._state.overlay, self.shown
        assert state.current.opened is not None
        if layer is None:
            grid = state.current.opened.geometry
            tissues = np.zeros(grid.shape, np.uint8, order="F")
            regions = frozenset(Region)
            if not state.current.opened.shows_edema:
                regions -= {Region.WHOLE}  # until edema is painted, which these images hardly show
            blank = LabelMap(tissues, grid, regions, LabelRecord(Authorship.MANUAL))
            layer = Layer("Drawn", LayerKind.EDIT, blank, EMPTY_BOX, DRAWN_BY_HAND)
            state.segmentations.add(layer)
        elif layer.kind is not LayerKind.EDIT:
            layer = layer.copy_to_edit(f"{layer.name}, corrected")
            state.segmentations.add(layer)
        # The user must see what the edit changes.
        overlay.visible = True
        if overlay.mode in (Overlay.CONFIDENCE, Overlay.ALIGNMENT):
            overlay.mode = Overlay.TISSUES
        return layer

    def _start_edit(self, job: _EditJob, *, protect: bool = True) -> Layer:
        """Queue an edit of the shown layer, and return the layer that will get it."""
        state, segmentations, source = self._state, self._state.segmentations, self.shown
        layer, plane = self._editable_layer(), state.tools.drawn_plane
        slicer = state.camera.slicer(plane)

        def start() -> None:
            before = layer.snapshot()
            work = partial(_cropped_edit, job, before)
            self._runner.start(work, partial(finish, before), fail)

        def drop_if_untouched() -> None:
            touched = layer.history.can_undo or layer.history.can_redo or self._runner.busy
            if layer is not source and not touched and layer is segmentations.shown:
                with state.transaction():
                    segmentations.shown = source
                    segmentations.remove(layer)

        def fail(error: Exception) -> None:
            drop_if_untouched()
            self._on_error(error)

        def finish(before: LabelMap, edit: Edit) -> None:
            if layer.snapshot() is not before:  # voxels painted in the meantime stay as painted
                now = layer.labels.tissues[edit.box]
                edit = Edit(edit.box, np.where(now == before.tissues[edit.box], edit.tissues, now))
            allowed = self._unprotected(layer, edit) if protect else edit
            summary = summarize_edit(layer.labels, allowed)
            if layer.apply(allowed):
                segmentations.painted.emit()
                state.message.emit(describe_edit(summary, plane, slicer))
            else:
                state.message.emit(_PROTECTED if edit.tissues.size else _NO_CHANGE)
            self._end_step(layer)
            drop_if_untouched()

        self._runner.when_idle(start)
        return layer

    def _unprotected(self, layer: Layer, edit: Edit) -> Edit:
        """Leave out of an edit the tissues that are hidden, or not to be painted over."""
        state, now = self._state, layer.labels.tissues[edit.box]
        free = state.tools.paint_over - state.overlay.hidden_tissues
        if len(free) == len(Tissue) or any(layer is exam.brain for exam in state.timeline.exams):
            return edit
        return Edit(
            edit.box, np.where(lookup_table(dict.fromkeys(free, 1))[now], edit.tissues, now)
        )

    def _end_step(self, layer: Layer) -> None:
        layer.history.end_step()
        self._state.edited.emit()


def _cropped_edit(job: _EditJob, labels: LabelMap, progress: Progress) -> Edit:
    """Run a job, and crop its edit to what changes, in the labels' memory order: quick to apply."""
    edit = job(labels, progress)
    part = bounding_box(edit.tissues != labels.tissues[edit.box])
    box = absolute_box(edit.box, part)
    tissues = np.empty_like(labels.tissues[box])
    tissues[...] = edit.tissues[part]
    return Edit(box, tissues)


def _between_strokes(labels: LabelMap, strokes: Selection, tissue: Tissue, axis: int) -> Selection:
    """Interpolate between what remains of the strokes, with the outlines that were filled."""
    from scipy import ndimage

    if not strokes.mask.size:
        return strokes
    in_plane = np.moveaxis(ndimage.generate_binary_structure(2, 1)[None], 0, axis)
    shapes = ndimage.binary_fill_holes(strokes.mask, in_plane) & (
        labels.tissues[strokes.box] == tissue
    )
    drawn = LabelMap(shapes * np.uint8(Tissue.EDEMA), labels.geometry.cropped(strokes.box))
    found = interpolate(drawn, Tissue.EDEMA, axis)
    return Selection(absolute_box(strokes.box, found.box), found.mask) if found.mask.size else found
