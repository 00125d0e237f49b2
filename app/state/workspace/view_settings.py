"""The part of the display that a workspace keeps."""

from collections.abc import Mapping
from dataclasses import dataclass

from gliomap.app.rendering.planes import Indices, Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.case.channels import SEQUENCE_NAMES
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.series_model import SeriesChoices
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.volume import Voxel
from gliomap.core.tissues import Region, Tissue


@dataclass(frozen=True)
class ViewSettings:
    """Values of the camera, contrast, layout, overlay, comparison and series models.

    The convention for left and right is not here: a colleague's file must not turn it around.
    """

    cursor: Voxel
    center: Indices
    zoom: float
    channel: str
    windows: Mapping[str, Window]
    layout: Layout
    plane: Plane
    overlay: Overlay
    region: Region
    opacity: float
    hidden_tissues: frozenset[Tissue]
    outlined: bool
    side_by_side: frozenset[int]
    against: int | None
    subtracting: bool
    series: SeriesChoices

    @classmethod
    def of(cls, state: ViewerState) -> "ViewSettings":
        """Take the settings from the models."""
        return cls(
            cursor=state.camera.cursor,
            center=state.camera.center,
            zoom=state.camera.zoom,
            channel=state.contrast.channel,
            windows=state.contrast.windows,
            layout=state.layout.mode,
            plane=state.layout.plane,
            overlay=state.overlay.mode,
            region=state.overlay.region,
            opacity=state.overlay.opacity,
            hidden_tissues=state.overlay.hidden_tissues,
            outlined=state.overlay.outlined,
            side_by_side=state.comparison.chosen,
            against=state.comparison.against,
            subtracting=state.comparison.subtracting,
            series=state.series.choices,
        )

    def apply_to(self, state: ViewerState) -> None:
        """Put the settings into the models, except those that need what the open case lacks."""
        camera, contrast, overlay = state.camera, state.contrast, state.overlay
        opened = state.current.opened
        assert opened is not None
        camera.cursor, camera.center, camera.zoom = self.cursor, self.center, self.zoom
        contrast.select_channel(self.channel)
        contrast.windows = {
            n: one
            for n, one in self.windows.items()
            if n in contrast.channels or n not in SEQUENCE_NAMES
        }
        state.series.choices = self.series
        state.layout.plane = self.plane
        has_dates, comparison = len(state.timeline.keys) > 1, state.comparison
        if self.layout is not Layout.EXAMS or has_dates:
            state.layout.mode = self.layout
        comparison.chosen, comparison.against = self.side_by_side, self.against
        comparison.subtracting = self.subtracting and has_dates
        needs = {
            Overlay.BRAIN: state.current.brain,
            Overlay.ALIGNMENT: opened.case.scan.images,
            Overlay.GROWTH: has_dates,
        }
        if needs.get(self.overlay, True):
            overlay.mode = self.overlay
        overlay.region, overlay.opacity = self.region, self.opacity
        overlay.hidden_tissues, overlay.outlined = self.hidden_tissues, self.outlined
