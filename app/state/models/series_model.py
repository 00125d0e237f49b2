"""The exams' further series: which there are, which are loaded, and how the views show them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gliomap.app.rendering.color_maps import ColorStyle
from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.case.channels import SEQUENCE_NAMES
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.method_maps import is_map_name, map_names
from gliomap.app.state.case.shown_series import ShownSeries, style_for
from gliomap.app.state.events import EventedModel, Field
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.value_range import ValueRange
from gliomap.core.metrics.series_statistics import SeriesStatistics

if TYPE_CHECKING:
    from gliomap.core.io.series.series_entry import SeriesEntry

SLAB_LIMITS_MM = ValueRange(2.0, 60.0)
# A pane's layout, row and column. The lightbox's tiles share one, and so do the dates.
PaneSlot = tuple[Layout, int, int]


@dataclass(frozen=True)
class SeriesChoices:
    """What the user has chosen. Images go by name, so that each date shows its own.

    Attributes
    ----------
    shown
        The series in every view that has no image of its own, in place of the chosen sequence.
    pane_images, projections
        The image and the projection of each view that was given one.
    slab_mm
        The thickness that is projected.
    colored
        The image that lies in color over the others.
    styles
        The colors of those images whose style was changed.
    """

    shown: str | None = None
    pane_images: Mapping[PaneSlot, str] = field(default_factory=dict)
    projections: Mapping[PaneSlot, Projection] = field(default_factory=dict)
    slab_mm: float = 15.0
    colored: str | None = None
    styles: Mapping[str, ColorStyle] = field(default_factory=dict)


class SeriesModel(EventedModel):
    """The further series. Nothing is listed or read until something asks for it.

    Attributes
    ----------
    choices
        The part that a workspace keeps.
    is_browsed
        Whether the user has looked for series, after which each exam's are listed.
    listed, loaded, problems
        By the exam's key and the name: those it has, those that are ready, and why one is not.
    show_panel, measured
        Whether the panel is shown, and the image in its table.
    statistics
        That image's in the open exam, or None while they are worked out.
    """

    choices = Field(SeriesChoices())
    is_browsed = Field(False)
    listed = Field[Mapping[int, Mapping[str, "SeriesEntry"]]]({})
    loaded = Field[Mapping[int, Mapping[str, ShownSeries]]]({})
    problems = Field[Mapping[tuple[int, str], str]]({})
    show_panel = Field(False)
    measured = Field[str | None](None)
    statistics = Field[SeriesStatistics | None](None)

    choices_changed = choices.signal()
    listed_changed = listed.signal()
    show_panel_changed = show_panel.signal()

    def reset(self) -> None:
        """Drop all that belonged to the last patient."""
        with self.transaction():
            self.choices = SeriesChoices(slab_mm=self.choices.slab_mm)
            self.listed, self.loaded, self.problems = {}, {}, {}
            self.is_browsed, self.measured, self.statistics = False, None, None

    def choose(self, **changes: Any) -> None:
        """Change some fields of `choices`."""
        self.choices = replace(self.choices, **changes)

    def set_pane_image(self, slot: PaneSlot, name: str | None) -> None:
        """Give a view an image of its own, or with None its usual one."""
        self.choose(pane_images=_with(self.choices.pane_images, slot, name))

    def set_projection(self, slot: PaneSlot, projection: Projection | None) -> None:
        """Let a view project a slab, or with None show one slice."""
        self.choose(projections=_with(self.choices.projections, slot, projection))

    def set_slab(self, thickness_mm: float) -> None:
        """Set the slab's thickness, within its limits."""
        self.choose(slab_mm=SLAB_LIMITS_MM.clip(thickness_mm))

    def set_style(self, name: str, style: ColorStyle | None) -> None:
        """Set an image's colors, or with None make them automatic."""
        self.choose(styles=_with(self.choices.styles, name, style))

    def style_of(self, name: str, exams: tuple[ExamWork, ...]) -> ColorStyle | None:
        """Return an image's colors, alike at all dates; None until one of them has it ready."""
        if name in self.choices.styles:
            return self.choices.styles[name]
        for exam in exams:
            if found := self.ready(exam, name):
                return found.style
            if channel := exam.opened.channels.get(name):
                return style_for(channel)
        return None

    def ready(self, exam: ExamWork, name: str | None) -> ShownSeries | None:
        """Return one of an exam's series, if it is loaded."""
        return self.loaded.get(exam.key, {}).get(name or "")

    def names_in(self, exam: ExamWork) -> list[str]:
        """List all that an exam is known to have: its images, series, and its method's maps."""
        return [*exam.opened.channels, *self.listed.get(exam.key, ()), *map_names(exam.shown)]

    def why_missing(self, exam: ExamWork, name: str) -> str:
        """Say why an image is not there to be shown."""
        if (exam.key, name) in self.problems:
            return f"{name} cannot be shown"
        may_come = exam.key not in self.listed and may_be_series(name)
        return f"Loading {name}…" if may_come or name in self.names_in(exam) else f"No {name} image"


def may_be_series(name: str) -> bool:
    """Tell whether only the exam's files can tell if it has an image of this name."""
    return name not in SEQUENCE_NAMES and not is_map_name(name)


def _with(mapping: Mapping[Any, Any], key: object, value: object) -> dict[Any, Any]:
    others = {name: one for name, one in mapping.items() if name != key}
    return others if value is None else {**others, key: value}
