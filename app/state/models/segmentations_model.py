"""The open exam's segmentations."""

from gliomap.app.state.case.exam_work import free_name
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.events import ChangeNotifier, ChangeSignal, EventedModel, Field
from gliomap.app.state.models.current_exam_model import CurrentExamModel
from gliomap.app.state.models.overlay_model import OverlayModel


class SegmentationsModel(EventedModel):
    """The list of segmentations, with the two that are chosen.

    A layer changes in place, unseen by the fields' signals: listen to `painted` and `analyzed`.

    Attributes
    ----------
    layers
        All of them, the reference included.
    shown
        The one that is shown, measured, corrected and exported.
    compared
        The one that it is compared with.
    painted
        Emitted when voxels have changed, perhaps in the middle of a stroke.
    analyzed
        Emitted when a layer has new measurements or scores, or a new name.
    """

    layers = Field[tuple[Layer, ...]](())
    shown = Field[Layer | None](None)
    compared = Field[Layer | None](None)

    layers_changed = layers.signal()
    shown_changed = shown.signal()
    compared_changed = compared.signal()

    def __init__(
        self, notifier: ChangeNotifier, current: CurrentExamModel, overlay: OverlayModel
    ) -> None:
        super().__init__(notifier)
        self._current, self._overlay = current, overlay
        self.painted, self.analyzed = ChangeSignal(), ChangeSignal()

    def add(self, layer: Layer, *, shown: bool = True) -> None:
        """Add a layer, under a name that no other has."""
        layer.name = self.free_name(layer.name)
        with self.transaction():
            self.layers = (*self.layers, layer)
            if not shown:
                return
            # A correction takes its source's place in a comparison.
            if layer.kind is not LayerKind.EDIT or self.compared is None:
                self.compared = self._current.reference or self.shown
            self.shown, self._overlay.visible = layer, True
            if layer.kind is not LayerKind.EDIT:
                self._overlay.leave_preparation()

    def remove(self, layer: Layer) -> None:
        """Remove a layer. Where it was chosen, another takes its place."""
        with self.transaction():
            self.layers = tuple(kept for kept in self.layers if kept is not layer)
            if self.shown is layer:
                self.shown = self.layers[-1] if self.layers else None
            if self.compared is layer or self.compared is self.shown:
                self.compared = next((one for one in self.layers if one is not self.shown), None)

    def show(self, layer: Layer) -> None:
        """Show a layer. Choosing the compared one swaps the two."""
        with self.transaction():
            if layer is self.compared and self.shown:
                self.compared = self.shown
            self.shown, self._overlay.visible = layer, True
            self._overlay.leave_preparation()

    def free_name(self, name: str) -> str:
        """Return `name`, numbered if a layer has it already."""
        return free_name(name, self.layers)
