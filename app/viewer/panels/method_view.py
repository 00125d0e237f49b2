"""The plots behind the shown segmentation, and giving one of its clusters a tissue."""

from importlib import import_module
from typing import TYPE_CHECKING

from gliomap.app.rendering.palette import TISSUE_NAMES
from gliomap.app.state.background.cluster_inspector import ClusterInspector
from gliomap.app.state.case.cluster_labels import ClusterLabels
from gliomap.app.state.editing.editor import Editor
from gliomap.app.state.jobs import OnError
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import TISSUES
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    Paragraphs,
    button,
    column,
    row,
    widget_of,
)
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.worker import Worker
from gliomap.core.tissues import Tissue

if TYPE_CHECKING:
    from gliomap.app.viewer.plots import MethodPlots
    from gliomap.app.viewer.plots.base_plot import BasePlot

_PLOTS_MODULE = "gliomap.app.viewer.plots.method_plots"
_CONTROLS_WIDTH = 170
_DEFAULT_CLUSTERING_NOTE = (
    "These labels came without a clustering, so this is the default method's."
)


class MethodView(StatePanel):
    """The method's plots, and the controls for picking a cluster.

    The plots are made when it is first shown, so that the window starts without them. `worker`
    imports their library, and they are made one at a time, so that the window does not stall.
    """

    def __init__(
        self,
        state: ViewerState,
        inspector: ClusterInspector,
        editor: Editor,
        worker: Worker,
        on_error: OnError,
    ) -> None:
        super().__init__(state, state.clustering.changed)
        self._inspector, self._editor = inspector, editor
        self._worker, self._on_error, self._is_making = worker, on_error, False
        self.plots: MethodPlots | None = None
        self._shown: ClusterLabels | None = None
        self._cluster = ChoiceBox("Cluster", self._pick).shrinkable()
        self._tissue = ChoiceBox("Tissue").shrinkable()
        self._tissue.set_options(
            {t: TISSUE_NAMES[t] if t else "Not tumor" for t in TISSUES}, Tissue.EDEMA
        )
        self._give = button("Give it this tissue", self._label_picked)
        self._note = Paragraphs("muted")
        here = button("Pick at the crosshair", self._pick_at_cursor)
        self._controls = widget_of(
            column(self._cluster, here, self._tissue, self._give, self._note, None)
        )
        self._controls.setEnabled(False)
        self._controls.setFixedWidth(_CONTROLS_WIDTH)
        self._row = row(None, self._controls)
        self._row.setContentsMargins(0, 4, 8, 0)
        self.setLayout(self._row)
        state.layout.show_method_changed.connect(self._show_or_hide)
        self.hide()

    def refresh(self) -> None:
        """Show the clusters and the picked one."""
        clustering, layer = self._state.clustering, self._state.segmentations.shown
        clusters = clustering.clusters
        if self.plots is None:
            if self.isVisible() and not self._is_making:
                self._is_making = True
                # It waits for the frame in which the views shrink, which it would hold up.
                self._worker.preload(lambda: import_module(_PLOTS_MODULE))
                self._make_later([])
            return
        if clusters is not self._shown:
            before, self._shown = self._shown, clusters
            if not (before and clusters and before.inspection is clusters.inspection):
                self.plots.show_inspection(clusters.inspection if clusters else None)
            if clusters:
                self.plots.show_clusters(clusters.groups, clusters.colors)
        self.plots.show_picked(clustering.picked)
        numbers = range(len(clusters.colors) if clusters else 0)
        options = {n: "All clusters" if n is None else f"Cluster {n + 1}" for n in (None, *numbers)}
        self._cluster.set_options(options, clustering.picked)
        self._controls.setEnabled(clusters is not None)
        self._give.setEnabled(clustering.picked is not None)
        self._note.show_lines([_DEFAULT_CLUSTERING_NOTE] if layer and not layer.provenance else [])

    def _make_later(self, made: "list[BasePlot]") -> None:
        """Go on once the library is imported, and the window has had a turn."""
        self._worker.start(
            lambda _: import_module(_PLOTS_MODULE), lambda _: self._make_next(made), self._on_error
        )

    def _make_next(self, made: "list[BasePlot]") -> None:
        from gliomap.app.viewer.plots.method_plots import PLOT_KINDS, MethodPlots

        if len(made) < len(PLOT_KINDS):
            self._make_later([*made, PLOT_KINDS[len(made)]()])
            return
        self.plots = MethodPlots(made)
        self.plots.picked.connect(self._pick)
        self.plots.cut_moved.connect(self._cut)
        self._row.takeAt(0)
        self._row.insertWidget(0, self.plots, 1)
        self._schedule()

    def _show_or_hide(self) -> None:
        self.setVisible(self._state.layout.show_method)

    def _pick(self, cluster: int | None) -> None:
        with self._state.transaction():
            self._state.clustering.picked = cluster
            self._state.overlay.show(Overlay.CLUSTERS)

    def _pick_at_cursor(self) -> None:
        if clusters := self._state.clustering.clusters:
            value = int(clusters.voxels[self._state.camera.cursor])
            self._pick(value - 1 if value else None)

    def _cut(self, height: float) -> None:
        self._pick(None)
        self._inspector.cut(height)

    def _label_picked(self) -> None:
        if (cluster := self._state.clustering.picked) is not None:
            self._state.overlay.mode = Overlay.TISSUES
            self._editor.label_cluster(cluster, self._tissue.value)
