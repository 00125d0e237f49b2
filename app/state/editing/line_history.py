"""Undo and redo of annotations and diameters, in their turn among the strokes."""

from dataclasses import replace
from typing import NamedTuple

from gliomap.app.rendering.key_images import Arrow, KeyImage
from gliomap.app.state.case.drawn_region import DrawnRegion
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.metrics.diameters import Diameters, Line


class _LinesSnapshot(NamedTuple):
    """The lines and key images as they were when the shown layer's history stood at `position`."""

    layer: Layer | None
    position: int
    rulers: tuple[Line, ...]
    diameters: tuple[Diameters, ...]
    arrows: tuple[Arrow, ...]
    key_images: tuple[KeyImage, ...]
    regions: tuple[DrawnRegion, ...]


class LineHistory:
    """The undo history of rulers, diameters, arrows, regions and key images, for each exam.

    A step is the next to undo while the shown labels are as they were when it was made.
    """

    def __init__(self, state: ViewerState) -> None:
        self._state = state
        self._reset()
        state.current.switched.connect(self._reset)
        state.timeline.open_key_changed.connect(self._follow_layer)
        state.segmentations.shown_changed.connect(self._follow_layer)
        state.edited.connect(self._record)

    @property
    def can_undo(self) -> bool:
        """Whether the last step was one of lines."""
        return self._is_next(self._done)

    @property
    def can_redo(self) -> bool:
        """Whether the last undone step was one of lines."""
        return self._is_next(self._undone)

    def undo(self) -> None:
        """Undo the last step."""
        self._move(self._done, self._undone)

    def redo(self) -> None:
        """Redo the last undone step."""
        self._move(self._undone, self._done)

    def _reset(self) -> None:
        self._by_exam: dict[int | None, tuple[list[_LinesSnapshot], list[_LinesSnapshot]]] = {}
        self._follow_layer()

    def _follow_layer(self) -> None:
        self._done, self._undone = self._by_exam.setdefault(self._state.timeline.open_key, ([], []))
        self._last = self._snapshot()

    def _snapshot(self) -> _LinesSnapshot:
        layer = self._state.segmentations.shown
        position, diameters = (layer.history.position, layer.diameters) if layer else (0, ())
        drawn = self._state.annotations
        return _LinesSnapshot(
            layer,
            position,
            drawn.rulers,
            diameters,
            drawn.arrows,
            drawn.report.key_images,
            drawn.drawn_regions,
        )

    def _is_next(self, steps: list[_LinesSnapshot]) -> bool:
        now = self._snapshot()
        return bool(steps) and steps[-1].layer is now.layer and steps[-1].position == now.position

    def _record(self) -> None:
        before, self._last = self._last, self._snapshot()
        if before._replace(layer=self._last.layer, position=self._last.position) != self._last:
            self._done.append(before._replace(position=self._last.position))
            self._undone.clear()

    def _move(self, source: list[_LinesSnapshot], target: list[_LinesSnapshot]) -> None:
        target.append(self._snapshot())
        self._last = step = source.pop()
        drawn = self._state.annotations
        drawn.rulers, drawn.arrows = step.rulers, step.arrows
        drawn.report = replace(drawn.report, key_images=step.key_images)
        drawn.drawn_regions = step.regions
        if step.layer:
            step.layer.diameters = step.diameters
        self._state.segmentations.analyzed.emit()
        self._state.edited.emit()
