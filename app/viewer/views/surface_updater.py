"""Keeping the 3-D view up to date with the shown segmentation."""

from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject

from gliomap.app.state.jobs import CachedJob, Job, OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.surface.surface_scene import SurfaceScene, build_scene
from gliomap.app.viewer.surface.surface_view import SurfaceView
from gliomap.app.viewer.worker import Worker
from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.core.tissues import Tissue


class SurfaceUpdater(QObject):
    """Builds the 3-D view's scenes: one at a time, and none while the view is hidden.

    Each exam's is kept, so that changing date builds nothing.
    """

    def __init__(
        self, state: ViewerState, view: SurfaceView, worker: Worker, on_error: OnError
    ) -> None:
        super().__init__(view)
        self._state, self._view, self._worker, self._on_error = state, view, worker, on_error
        self._built: dict[int, tuple[object, SurfaceScene | None]] = {}
        self._heads: dict[int, Job[Array | None]] = {}
        view.installEventFilter(self)
        view.picked.connect(self._go_to)
        state.current.switched.connect(self._reset)
        state.timeline.open_key_changed.connect(self._show_open_exam)
        for signal in (
            state.timeline.exams_changed,
            state.segmentations.shown_changed,
            state.current.brain_changed,
            state.edited,
        ):
            signal.connect(self._build)
        state.camera.cursor_changed.connect(self._show_cursor)
        state.overlay.show_crosshair_changed.connect(self._show_cursor)
        state.overlay.hidden_tissues_changed.connect(self._show_tissues)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Catch up when the view is shown."""
        if event.type() == QEvent.Type.Show:
            self._build()
        return False

    def _reset(self) -> None:
        self._worker.cancel()
        self._built, self._heads = {}, {}
        self._view.show_scene(None)
        self._view.reset()
        self._show_cursor()
        self._build()

    def _show_open_exam(self) -> None:
        key = self._state.timeline.open_key
        self._view.show_scene(self._built[key][1] if key in self._built else None)
        self._show_cursor()

    def _build(self) -> None:
        timeline = self._state.timeline
        for key in self._heads.keys() - timeline.keys:
            del self._heads[key], self._built[key]
        if self._worker.busy or not self._view.isVisible():
            return
        for exam in sorted(timeline.exams, key=lambda exam: exam.key != timeline.open_key):
            layers, opened = (exam.shown, exam.brain), exam.opened
            version = [(one, one.history.position) for one in layers if one]
            built, scene = self._built.get(exam.key, (None, None))
            if version != built:
                self._built[exam.key] = version, scene
                head = CachedJob(partial(_stripped_brain, opened.prepared))
                head_job = self._heads.setdefault(exam.key, head)
                labels, mask = (one.snapshot() if one else None for one in layers)
                work = partial(_scene, labels, mask, head_job, opened.geometry)
                self._worker.start(work, partial(self._store, exam.key), self._on_error)
                return

    def _store(self, key: int, scene: SurfaceScene) -> None:
        if key in self._built:
            self._built[key] = self._built[key][0], scene
        if key == self._state.timeline.open_key:
            self._view.show_scene(scene)
        self._build()

    def _show_cursor(self) -> None:
        state, opened = self._state, self._state.current.opened
        grid = opened.geometry if opened and state.overlay.show_crosshair else None
        self._view.show_cursor(grid.to_world(state.camera.cursor) if grid else None)

    def _show_tissues(self) -> None:
        self._view.set_visible_tissues(set(Tissue) - self._state.overlay.hidden_tissues)

    def _go_to(self, ras_mm: Array) -> None:
        if opened := self._state.current.opened:
            point = opened.geometry.to_indices(ras_mm.tolist())
            self._state.camera.go_to(opened.geometry.nearest_voxel(point))


def _scene(
    labels: LabelMap | None,
    mask: LabelMap | None,
    head: Job[Array | None],
    geometry: Geometry,
    progress: Progress,
) -> SurfaceScene:
    brain = mask.tissues != 0 if mask else head(progress)
    return build_scene(labels, brain, geometry, progress)


def _stripped_brain(prepared: Job[Case], progress: Progress) -> Array | None:
    from gliomap.segmentation.imaging.foreground import find_brain

    try:
        scan = prepared(progress).scan
    except InputError:
        return None
    if scan.brain is not None or not scan.images:
        return scan.brain
    return np.asarray(find_brain(list(scan.images.values()), scan.geometry.spacing))
