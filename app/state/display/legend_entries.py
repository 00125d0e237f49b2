"""What the colors in the views mean."""

from dataclasses import dataclass

from gliomap.app.rendering import palette
from gliomap.app.rendering.compositing import confidence_colors
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.open_case import fixed_sequence
from gliomap.app.state.display.slice_scene import (
    drawn_overlay,
    outlines_reference,
    reference_region,
    reference_regions,
)
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.tissues import TISSUE_COLORS, Color, Region, Tissue

_USUAL_TISSUES = {Tissue.EDEMA, Tissue.ENHANCING, Tissue.NECROSIS}
_SIDES = ("In both", "Only in the second view", "Only in the first view")


@dataclass(frozen=True)
class LegendEntry:
    """A color and its meaning. One with a `tissue` can be hidden."""

    text: str
    color: Color
    is_line: bool = False
    tissue: Tissue | None = None
    is_dashed: bool = False


_REFERENCE = LegendEntry("Reference", palette.REFERENCE_COLOR, is_line=True, is_dashed=True)
_SUBTRACTION = (
    LegendEntry("Brighter later", (255, 255, 255)),
    LegendEntry("The same", (128, 128, 128)),
    LegendEntry("Darker later", (0, 0, 0)),
)


def legend_of(state: ViewerState) -> list[LegendEntry]:
    """List the colors that the views show now."""
    if state.current.opened is None:
        return []
    entries = [*_fills(state), *(_SUBTRACTION if state.comparison.subtracting else ())]
    if state.tools.active_threshold:
        entries.append(LegendEntry("Paintable", palette.PAINTABLE_COLOR))
    return [*entries, *[_REFERENCE] * _shows_reference(state)]


def legend_regions(state: ViewerState) -> tuple[list[Region], Region]:
    """List the regions to choose from, if the views show one at a time, and give the shown one."""
    if state.current.opened and drawn_overlay(state) in (Overlay.DIFFERENCE, Overlay.GROWTH):
        return list(Region), state.overlay.region
    if state.current.opened and _shows_reference(state):
        return reference_regions(state), reference_region(state)
    return [], state.overlay.region


def _shows_reference(state: ViewerState) -> bool:
    return any(outlines_reference(state, exam) for exam in _exams_in_sight(state))


def _exams_in_sight(state: ViewerState) -> list[ExamWork]:
    timeline = state.timeline
    if state.layout.mode is Layout.EXAMS:
        return [timeline.exam(key) for key in state.comparison.side_by_side]
    return [timeline.open_exam]


def _fills(state: ViewerState) -> list[LegendEntry]:
    assert state.current.opened is not None
    layer = state.segmentations.shown
    match drawn_overlay(state):
        case Overlay.BRAIN:
            return [LegendEntry("Brain mask", palette.BRAIN_COLOR)]
        case Overlay.ALIGNMENT:
            return [
                LegendEntry(
                    f"Edges of {fixed_sequence(state.current.opened.case.scan)}",
                    palette.EDGE_COLOR,
                    True,
                )
            ]
        case Overlay.DIFFERENCE:
            beside_it = state.layout.mode is Layout.SIDE_BY_SIDE
            names = _SIDES if beside_it else ("Agreed", "Missed", "Extra")
            return [*map(LegendEntry, names, palette.AGREEMENT_COLORS.values())]
        case Overlay.GROWTH:
            names = ("Tumor at both dates", "Shrank", "Grew")
            return [*map(LegendEntry, names, palette.GROWTH_COLORS.values())]
        case Overlay.CONFIDENCE:
            colors = confidence_colors().tolist()
            steps = [LegendEntry(f"Chance {n} %", tuple(colors[n])) for n in (10, 50, 100)]
            return [*steps, LegendEntry("Segmentation", palette.BOUNDARY_COLOR, True)]
        case Overlay.CLUSTERS:
            return []
    others = [exam.shown for exam in _exams_in_sight(state) if exam.shown]
    if (layer := layer or next(iter(others), None)) is None:
        return []
    compared = state.segmentations.compared
    beside = compared if state.layout.mode is Layout.SIDE_BY_SIDE else None
    found = (one.analysis for one in (*others, beside) if one)
    present = {tissue for one in found if one for tissue in one.measurements.tissues_ml}
    usual = _USUAL_TISSUES if Region.ENHANCING in layer.regions else {Tissue.EDEMA}
    if Region.WHOLE not in layer.regions:
        usual = usual - {Tissue.EDEMA}
    return [
        LegendEntry(_title(tissue, layer, beside), color, tissue=tissue)
        for tissue, color in TISSUE_COLORS.items()
        if tissue in present | usual | state.overlay.hidden_tissues
    ]


def _title(tissue: Tissue, layer: Layer, beside: Layer | None) -> str:
    """Name a color. Where two layers are painted with it, the one that merges tissues names it."""
    merges = beside is not None and tissue in beside.labels.merged
    return (beside if beside and merges else layer).title_of(tissue)
