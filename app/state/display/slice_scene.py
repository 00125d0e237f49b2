"""What lies over the image in one view: a fill and outlines, in the slice's own pixels."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from gliomap.app.rendering import compositing, palette
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.open_case import fixed_sequence
from gliomap.app.state.display.exam_slice import ExamSlice
from gliomap.app.state.display.panes import Pane, PaneContent
from gliomap.app.state.display.slab_view import slab_of
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.tools_model import Threshold
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.agreement import Agreement, difference
from gliomap.core.tissues import TISSUE_COLORS, Color, Region
from gliomap.segmentation.editing.paint_limits import in_range

# Of the edges' gradients. Weaker edges are left out of the alignment overlay.
_EDGE_PERCENTILE = 70
_PAINTABLE_OPACITY = 0.3  # faint enough to judge the image through it


@dataclass(frozen=True, eq=False)
class OverlayFill:
    """An overlay's bytes, the RGBA table that colors them, and their top left corner (x, y)."""

    values: Array
    table: Array
    corner: tuple[int, int]


@dataclass(eq=False)
class SliceScene:
    """The overlay of one slice. `lines` hold edges as `compositing.outlines` gives them.

    `paintable` shows a threshold, and lies under the fill.
    """

    fill: OverlayFill | None = None
    paintable: OverlayFill | None = None
    lines: list[tuple[Color, Array]] = field(default_factory=list)

    def set_fill(self, values: Array, table: Array, corner: tuple[int, int] = (0, 0)) -> None:
        """Set the fill to the part of `values` that is not zero."""
        rows, columns = bounding_box(values)
        if rows.stop:
            moved = corner[0] + columns.start, corner[1] + rows.start
            self.fill = OverlayFill(values[rows, columns], table, moved)


def scene_of(state: ViewerState, pane: Pane) -> SliceScene:
    """Work out the overlay of a pane's slice."""
    scene, cut = SliceScene(), pane.cut(state)
    reference = cut.exam.opened.reference
    if state.overlay.visible:
        _add_overlay(scene, state, pane, cut)
        if limit := _threshold_of(state, pane):
            inside = in_range(
                cut.image(cut.exam.opened.channels[limit.channel]), limit.low, limit.high
            )
            table = compositing.color_table({1: palette.PAINTABLE_COLOR}, _PAINTABLE_OPACITY)
            scene.paintable = OverlayFill(inside.view(np.uint8), table, (0, 0))
    if reference and outlines_reference(state, cut.exam):
        tissues, corner = _labeled_part(reference, cut)
        if (edges := compositing.outlines(tissues).get(reference_region(state))) is not None:
            # Where a tissue's line runs along it, that line shows between the dashes.
            scene.lines.insert(0, (palette.DASH_GAP_COLOR, edges + corner))
            scene.lines.append((palette.REFERENCE_COLOR, compositing.dashes(edges + corner)))
    return scene


def reference_regions(state: ViewerState) -> list[Region]:
    """List the regions that the references of the patient's exams mark."""
    references = [one for exam in state.timeline.exams if (one := exam.opened.reference)]
    return [region for region in Region if any(region in one.regions for one in references)]


def reference_region(state: ViewerState) -> Region:
    """Return the one region of the reference that is outlined: the chosen one, if it is marked."""
    marked, chosen = reference_regions(state), state.overlay.region
    return marked[0] if marked and chosen not in marked else chosen


def drawn_overlay(state: ViewerState) -> Overlay:
    """Return the chosen overlay, or the tissues while the open exam lacks what that needs.

    No view falls back by itself, since a color would then mean two things under one legend.
    """
    exam = state.timeline.open_exam
    is_possible = {
        Overlay.BRAIN: exam.brain,
        Overlay.CLUSTERS: state.clustering.clusters,
        Overlay.DIFFERENCE: exam.shown and exam.compared,
        Overlay.CONFIDENCE: exam.shown and exam.shown.confidence is not None,
    }
    return state.overlay.mode if is_possible.get(state.overlay.mode, True) else Overlay.TISSUES


def outlines_reference(state: ViewerState, exam: ExamWork) -> bool:
    """Tell whether an exam's reference outline is drawn.

    It is not where the reference is shown in full, or its lines would hide a finer picture.
    """
    reference = exam.opened.reference
    if reference is None or reference_region(state) not in reference.regions:
        return False
    plain = drawn_overlay(state) in (Overlay.TISSUES, Overlay.CONFIDENCE, Overlay.CLUSTERS)
    itself = exam.shown is reference
    beside = state.layout.mode is Layout.SIDE_BY_SIDE
    return state.overlay.show_reference and plain and not itself and not beside


def scene_key(state: ViewerState, pane: Pane) -> Hashable:
    """Return a value that changes whenever the scene of a given slice may have."""
    overlay, exam = state.overlay, pane.exam(state)
    pair = state.comparison.pair_of(exam.key) if overlay.mode is Overlay.GROWTH else None
    layers = (exam.shown, exam.compared, exam.brain, *(one.shown for one in pair or ()))
    return (
        tuple(layer and (layer, layer.history.position) for layer in layers),
        (
            pane.content,
            exam.opened,
            exam.key == state.timeline.open_key and state.clustering.clusters,
        ),
        outlines_reference(state, exam) and reference_region(state),
        (drawn_overlay(state), overlay.visible, overlay.region, state.layout.mode),
        (overlay.opacity, is_outlined(state, pane), overlay.hidden_tissues),
        state.clustering.picked,
        _threshold_of(state, pane),
    )


def _threshold_of(state: ViewerState, pane: Pane) -> Threshold | None:
    is_open = pane.exam(state).key == state.timeline.open_key
    return (
        state.tools.active_threshold
        if is_open and pane.content is PaneContent.SHOWN_LAYER
        else None
    )


def _add_overlay(scene: SliceScene, state: ViewerState, pane: Pane, cut: ExamSlice) -> None:
    exam, layer, clusters = cut.exam, pane.layer(state), state.clustering.clusters
    opacity, overlay = state.overlay.opacity, drawn_overlay(state)
    if overlay is Overlay.CLUSTERS and pane.content is PaneContent.COMPARED_LAYER:
        overlay = Overlay.TISSUES  # to judge the clusters by; their own colors mean nothing
    if overlay is Overlay.BRAIN and exam.brain:
        _add_labels(scene, state, pane, exam.brain, {1: palette.BRAIN_COLOR}, cut)
    elif overlay is Overlay.ALIGNMENT:
        scan = exam.opened.case.scan
        fixed = cut.image(exam.opened.channels[fixed_sequence(scan)])
        edges = _strong_edges(fixed, None if scan.brain is None else cut.labels(scan.brain))
        scene.set_fill(edges, compositing.color_table({1: palette.EDGE_COLOR}, 0.8))
    elif overlay is Overlay.CLUSTERS and clusters and exam.key == state.timeline.open_key:
        table = clusters.color_table(opacity, state.clustering.picked)
        scene.set_fill(cut.labels(clusters.voxels), table)
    elif overlay is Overlay.DIFFERENCE:
        _add_differences(scene, state, pane, cut)
    elif overlay is Overlay.GROWTH:
        _add_growth(scene, state, pane, exam)
    elif overlay is Overlay.CONFIDENCE and layer:
        if layer.confidence is not None:
            scene.set_fill(cut.labels(layer.confidence), compositing.confidence_table(opacity))
        tissues, corner = _labeled_part(layer, cut)
        if (whole := compositing.outlines(tissues).get(Region.WHOLE)) is not None:
            scene.lines.append((palette.BOUNDARY_COLOR, whole + corner))
    elif overlay is Overlay.TISSUES and layer:
        colors = TISSUE_COLORS.items()
        shown = {int(t): color for t, color in colors if t not in state.overlay.hidden_tissues}
        _add_labels(scene, state, pane, layer, shown, cut)


def _add_differences(scene: SliceScene, state: ViewerState, pane: Pane, cut: ExamSlice) -> None:
    """Map where two segmentations differ. Side by side, each view keeps to its own one's voxels."""
    shown, compared, region = cut.exam.shown, cut.exam.compared, state.overlay.region
    if not (shown and compared and region in shown.regions & compared.regions):
        return
    ours, theirs = (cut.labels(one.labels.tissues, one.box) for one in (shown, compared))
    colors = dict(palette.AGREEMENT_COLORS)
    if state.layout.mode is Layout.SIDE_BY_SIDE:
        del colors[Agreement.MISSED if pane.content is PaneContent.SHOWN_LAYER else Agreement.EXTRA]
    table = compositing.color_table(colors, state.overlay.opacity)
    scene.set_fill(difference(ours, theirs, region), table)


def shows_growth(state: ViewerState, exam: ExamWork) -> bool:
    """Tell whether an exam and the one it is compared with both outline the chosen region."""
    pair, region = state.comparison.pair_of(exam.key), state.overlay.region
    return pair is not None and all(one.shown and region in one.shown.regions for one in pair)


def _add_growth(scene: SliceScene, state: ViewerState, pane: Pane, exam: ExamWork) -> None:
    """Map the change from the earlier outline to the later, where both exams were imaged."""
    pair = state.comparison.pair_of(exam.key)
    if pair is None or not shows_growth(state, exam):
        return
    cuts = [(pane.cut(state, one), one.shown) for one in pair]
    before, after = (cut.labels(layer.labels.tissues, layer.box) for cut, layer in cuts if layer)
    codes = difference(after, before, state.overlay.region)
    if codes.any():
        codes *= cuts[0][0].imaged() & cuts[1][0].imaged()
    scene.set_fill(codes, compositing.color_table(palette.GROWTH_COLORS, state.overlay.opacity))


def _add_labels(
    scene: SliceScene,
    state: ViewerState,
    pane: Pane,
    layer: Layer,
    colors: dict[int, Color],
    cut: ExamSlice,
) -> None:
    values, corner = _labeled_part(layer, cut)
    if not is_outlined(state, pane):
        scene.set_fill(values, compositing.color_table(colors, state.overlay.opacity), corner)
        return
    # Edema first: where two tissues meet, the inner one's line shows.
    for value, color in colors.items():
        if (mask := values == value).any():
            scene.lines.append((color, compositing.edges_of(mask) + corner))


def is_outlined(state: ViewerState, pane: Pane) -> bool:
    """Tell whether labels are lines: a fill would tint a colored image, and hide a slab."""
    return bool(state.overlay.outlined or state.series.choices.colored or slab_of(state, pane))


def _labeled_part(layer: Layer, cut: ExamSlice) -> tuple[Array, tuple[int, int]]:
    return cut.labeled_part(layer.labels.tissues, layer.box)


def _strong_edges(image: Array, brain: Array | None) -> Array:
    """Find edges one pixel wide, within the brain if known: the scalp's would outweigh all."""
    padded = np.pad(image.astype(np.float32), 1, mode="edge")
    down, across = (np.abs(slope) for slope in np.gradient(padded))
    steepness = np.hypot(down, across)
    here = steepness[1:-1, 1:-1]
    is_ridge = np.where(
        (down > across)[1:-1, 1:-1],
        (here >= steepness[:-2, 1:-1]) & (here > steepness[2:, 1:-1]),
        (here >= steepness[1:-1, :-2]) & (here > steepness[1:-1, 2:]),
    )
    if brain is not None:
        is_ridge &= brain
    limit = np.percentile(here[is_ridge], _EDGE_PERCENTILE) if is_ridge.any() else 0
    edges: Array = (is_ridge & (here >= limit)).view(np.uint8)
    return edges
