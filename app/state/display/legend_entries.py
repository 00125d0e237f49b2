"""What the colors in the views mean."""

from dataclasses import dataclass

from gliomap.app.rendering import palette
from gliomap.app.rendering.compositing import confidence_colors
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.open_case import fixed_sequence
from gliomap.app.state.display.slice_scene import outlines_reference
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.tissues import TISSUE_COLORS, Color, Region, Tissue

_USUAL_TISSUES = {Tissue.EDEMA, Tissue.ENHANCING, Tissue.NECROSIS}


@dataclass(frozen=True)
class LegendEntry:
    """A color and its meaning. One with a `tissue` can be hidden."""

    text: str
    color: Color
    is_line: bool = False
    tissue: Tissue | None = None


def legend_of(state: ViewerState) -> list[LegendEntry]:
    """List the colors that the views show now."""
    if state.current.opened is None:
        return []
    reference = state.current.opened.reference
    lines = [
        LegendEntry(f"Ref. {region}", color, is_line=True)
        for region, color in palette.REGION_COLORS.items()
        if reference and region in reference.regions and outlines_reference(state)
    ]
    return [*_fills(state), *lines]


def _fills(state: ViewerState) -> list[LegendEntry]:
    assert state.current.opened is not None
    layer = state.segmentations.shown
    match state.overlay.mode:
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
            names = ("Agreed", "Missed", "Extra")
            return [*map(LegendEntry, names, palette.AGREEMENT_COLORS.values())]
        case Overlay.CONFIDENCE if layer and layer.confidence is not None:
            colors = confidence_colors().tolist()
            steps = [LegendEntry(f"Chance {n} %", tuple(colors[n])) for n in (10, 50, 100)]
            return [*steps, LegendEntry("Segmentation", palette.BOUNDARY_COLOR, True)]
        case Overlay.CLUSTERS:
            return []
    if layer is None:
        return []
    compared = state.segmentations.compared
    beside = compared if state.layout.mode is Layout.SIDE_BY_SIDE else None
    found = (one.analysis for one in (layer, beside) if one)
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
