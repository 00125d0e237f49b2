"""The charts of products and volumes over time."""

from importlib import import_module
from typing import TYPE_CHECKING

from gliomap.app.reports.follow_up.chart_series import region_series, target_series, time_axis
from gliomap.app.state.jobs import OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.tabs.follow_up.follow_up_page import FollowUpPage
from gliomap.app.viewer.widgets.controls import ChoiceBox, Paragraphs, column, label
from gliomap.app.viewer.worker import Worker
from gliomap.core.metrics.response.terms import Basis

if TYPE_CHECKING:
    from gliomap.app.viewer.plots.time_plot import TimePlot

_OF_REGIONS = {False: "Volume of the targets", True: "Volume of each region"}
_NO_TARGETS = "There is no target, so there are no products or thresholds."


class ChartPage(FollowUpPage):
    """The targets' products above, and their volume or each region's below.

    The plots are made when it is first shown, once `worker` has imported their library.
    """

    def __init__(self, state: ViewerState, worker: Worker, on_error: OnError) -> None:
        super().__init__(state)
        self._worker, self._on_error = worker, on_error
        self.plots: list[TimePlot] = []
        self._drawn: object = None
        self._is_importing = False
        self._title, self._note = label("Loading the charts…", "muted"), Paragraphs("muted")
        self._volumes = ChoiceBox("Volumes", lambda _: self.refresh())
        self._volumes.set_options(_OF_REGIONS, False)
        self._volumes.hide()
        self._note.hide()
        self._column = column(self._title, self._note, self._volumes, spacing=3)
        self.setLayout(self._column)

    def refresh(self) -> None:
        """Draw a new assessment. A change of date only moves the mark."""
        timeline, follow_up = self._timeline, self._timeline.follow_up
        if follow_up is None or not self.isVisible():
            self._drawn = None
            return
        if not self.plots:
            self._import_library()
            return
        products, volumes = self.plots
        if self._drawn != (drawn := (follow_up, self._volumes.value)):
            self._drawn, axis, has_targets = drawn, time_axis(follow_up), bool(follow_up.targets)
            series = target_series(follow_up, Basis.PRODUCTS)
            products.show_targets(axis, series)
            if self._volumes.value or not has_targets:
                volumes.show_regions(axis, region_series(follow_up))
            else:
                volumes.show_targets(axis, target_series(follow_up, Basis.VOLUME))
            self._title.setText(series.title if has_targets else _OF_REGIONS[True])
            self._note.show_lines([] if has_targets else [_NO_TARGETS])
            products.setVisible(has_targets)
            self._volumes.setVisible(has_targets)
        for plot in self.plots:
            plot.mark(timeline.keys.index(timeline.open_exam.key))

    def _import_library(self) -> None:
        if not self._is_importing:
            self._is_importing, name = True, "gliomap.app.viewer.plots.time_plot"
            self._worker.start(lambda _: import_module(name), self._make_plots, self._on_error)

    def _make_plots(self, _: object) -> None:
        from gliomap.app.viewer.plots.time_plot import TimePlot

        self.plots = [TimePlot("Products over time"), TimePlot("Volumes over time")]
        for place, plot in zip((1, -1), self.plots, strict=True):
            plot.exam_picked.connect(self._go_to)
            self._column.insertWidget(place, plot)
        self._schedule()

    def _go_to(self, index: int) -> None:
        self._state.go_to_exam(self._timeline.keys[index])
