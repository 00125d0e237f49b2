"""All that the viewer shows. Widgets change these fields and listen to `events`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import ClassVar

from psygnal import SignalGroupDescriptor

from gliomap.app.state.compositing import DEFAULT_OPACITY
from gliomap.app.state.open_case import Finding, OpenCase
from gliomap.app.state.planes import Plane, Voxel
from gliomap.app.state.windowing import Window
from gliomap.core import CaseEntry, Modality, Region, RegionScores

Scores = Mapping[Region, RegionScores | None]

_ZOOM_LIMITS = (0.5, 20.0)
_NARROWEST_WINDOW = 0.001  # of the automatic one
# For a case without the sequence that was last shown. FLAIR shows the most tumor.
_FIRST_SHOWN = (Modality.FLAIR, Modality.T2, Modality.T1C, Modality.T1)


@dataclass(eq=False)
class ViewerState:
    events: ClassVar[SignalGroupDescriptor] = SignalGroupDescriptor()

    cohort: tuple[CaseEntry, ...] = ()
    cohort_index: int = 0
    opened: OpenCase | None = None
    finding: Finding | None = None
    scores: Scores | None = None
    cursor: Voxel = (0, 0, 0)
    modality: Modality = Modality.FLAIR
    windows: Mapping[Modality, Window] = field(default_factory=dict)
    zoom: float = 1.0
    active_plane: Plane = Plane.AXIAL
    maximized: Plane | None = None
    opacity: float = DEFAULT_OPACITY
    show_segmentation: bool = True
    show_confidence: bool = False
    show_reference: bool = True
    show_crosshair: bool = True
    smooth: bool = True

    def open(self, opened: OpenCase | None) -> None:
        """Show another case, or none, and drop all that belonged to the last one."""
        # Paused, so that no listener sees one case's cursor or result on another's images.
        with self._fields_paused():
            self.opened, self.finding, self.scores, self.zoom = opened, None, None, 1.0
            self.windows = opened.automatic_windows if opened else {}
            if opened:
                self.cursor = opened.head_center
                preferred = (self.modality, *_FIRST_SHOWN)
                self.modality = next(m for m in preferred if m in self.windows)

    def show_finding(self, finding: Finding) -> None:
        """Show a result and move to its tumor. A result for another case is dropped."""
        if self.opened is None or finding.case is not self.opened.case:
            return
        with self._fields_paused():
            self.finding, self.scores, self.show_segmentation = finding, None, True
            self.go_to_tumor()

    def show_scores(self, finding: Finding, scores: Scores) -> None:
        if finding is self.finding:
            self.scores = scores

    def go_to_tumor(self) -> None:
        if self.finding and self.finding.center:
            self.cursor = self.finding.center

    def step_slice(self, plane: Plane, steps: int) -> None:
        if self.opened:
            slicer = self.opened.slicers[plane]
            self.cursor = slicer.on_slice(self.cursor, slicer.slice_index(self.cursor) + steps)

    def select(self, modality: Modality) -> None:
        """Show a sequence, if the case has it."""
        if modality in self.windows:
            self.modality = modality

    @property
    def window(self) -> Window:
        return self.windows[self.modality]

    def set_window(self, window: Window) -> None:
        self.windows = {**self.windows, self.modality: window}

    def shift_window(self, wider: float, higher: float) -> None:
        """Both are fractions of the automatic width, so a drag feels alike at any scale."""
        if self.opened:
            unit = self.opened.automatic_windows[self.modality].width
            width = max(self.window.width + wider * unit, _NARROWEST_WINDOW * unit)
            self.set_window(Window(self.window.level + higher * unit, width))

    def reset_window(self) -> None:
        if self.opened:
            self.set_window(self.opened.automatic_windows[self.modality])

    def zoom_by(self, factor: float) -> None:
        self.zoom = min(max(self.zoom * factor, _ZOOM_LIMITS[0]), _ZOOM_LIMITS[1])

    def toggle_maximized(self, plane: Plane) -> None:
        self.maximized = None if self.maximized else plane

    @contextmanager
    def _fields_paused(self) -> Iterator[None]:
        """Hold events back until every field is set."""
        with ExitStack() as stack:
            for signal in reversed(list(self.events.signals.values())):
                stack.enter_context(signal.paused())
            yield
