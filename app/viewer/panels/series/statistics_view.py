"""The table of one series' values, and the tools for regions."""

import numpy as np
from PySide6.QtWidgets import QSizePolicy

from gliomap.app.reports.series_table import statistics_rows
from gliomap.app.state.editing.region_editing import remove_region
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.widgets.controls import (
    Paragraphs,
    button,
    button_for,
    column,
    row,
)
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.widgets.table_widget import TableWidget

_NO_LIMIT = 2**24 - 1  # Qt's largest size
_NOTHING_TO_MEASURE = "Segment the exam or draw a region, to measure in it."


class StatisticsView(StatePanel):
    """The measured image's statistics, with notes on how it was placed."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__(
            state,
            state.series.changed,
            state.annotations.drawn_regions_changed,
            state.timeline.anonymous_changed,
        )
        self.table = TableWidget("Statistics", wide_column=None)
        self.table.cellClicked.connect(self._go_to_row)
        self._notes, self._problem = Paragraphs("muted"), Paragraphs("warning")
        self._remove = button("Remove region", self._remove_region)
        tools = row(
            button_for(actions[Command.CIRCLE_REGION_TOOL], "Circle"),
            button_for(actions[Command.POLYGON_REGION_TOOL], "Polygon"),
            self._remove,
            None,
            button_for(actions[Command.EXPORT_MEASUREMENTS], "CSV or JSON…"),
        )
        # The table scrolls within whatever height the panel is given.
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.setLayout(
            page := column(self.table, self._problem, self._notes, None, tools, spacing=2)
        )
        page.setStretch(0, 100)

    def refresh(self) -> None:
        """Fill the table."""
        state, series = self._state, self._state.series
        found, name = series.statistics, series.measured
        problem = series.problems.get((state.timeline.open_key or 0, name or ""))
        self.table.show_rows(statistics_rows(found) if found else [])
        self.table.setMinimumHeight(0)
        self.table.setMaximumHeight(_NO_LIMIT)
        if found:
            has_parts = state.segmentations.shown or state.annotations.drawn_regions
            notes = [*found.notes, *([] if has_parts else [_NOTHING_TO_MEASURE])]
        else:
            notes = [f"Measuring {name}…" if name else "Looking for series…"] * (not problem)
        self._notes.show_lines([" ".join(notes)] if state.current.opened else [])
        if problem and state.timeline.anonymous:  # it may hold the path of an added file
            problem = f"{name} cannot be shown. The reason is hidden with the names."
        self._problem.show_lines([problem] if problem else [])
        self._remove.setEnabled(bool(state.annotations.drawn_regions))

    def _region_in(self, at: int) -> int | None:
        """Return the number, from 0, of the region in a row."""
        rows, count = self.table.rows[1:], len(self._state.annotations.drawn_regions)
        names = [f"Region {number + 1}" for number in range(count)]
        return names.index(rows[at][0]) if 0 <= at < len(rows) and rows[at][0] in names else None

    def _go_to_row(self, at: int) -> None:
        opened = self._state.current.opened
        if opened and (number := self._region_in(at)) is not None:
            region, grid = self._state.annotations.drawn_regions[number], opened.geometry
            center = np.mean(region.points[:1] if region.is_circle else region.points, axis=0)
            self._state.camera.go_to(grid.nearest_voxel(grid.to_indices(center.tolist())))

    def _remove_region(self) -> None:
        """Remove the selected region, or else the last."""
        number = self._region_in(self.table.currentRow())
        last = len(self._state.annotations.drawn_regions) - 1
        remove_region(self._state, last if number is None else number)
