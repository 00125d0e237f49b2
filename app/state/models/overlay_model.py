"""What is drawn over the images, and how."""

from gliomap.app.rendering.compositing import DEFAULT_OPACITY
from gliomap.app.state.events import EventedModel, Field
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.value_range import ValueRange
from gliomap.core.tissues import Region, Tissue

OPACITY_LIMITS = ValueRange(0.05, 1.0)


class OverlayModel(EventedModel):
    """The overlay's settings.

    Attributes
    ----------
    mode
        What the overlay shows.
    visible
        Whether it is drawn.
    region
        That of the map of differences, and of the Compare tab.
    opacity, outlined
        How it is drawn: filled with this opacity, or as outlines.
    hidden_tissues
        They are neither drawn nor painted over.
    show_reference, show_diameters, show_crosshair
        Whether each is drawn on top.
    """

    mode = Field(Overlay.TISSUES)
    visible = Field(True)
    region = Field(Region.WHOLE)
    opacity = Field[float](DEFAULT_OPACITY)
    outlined = Field(False)
    hidden_tissues = Field[frozenset[Tissue]](frozenset())
    show_reference = Field(True)
    show_diameters = Field(True)
    show_crosshair = Field(True)

    mode_changed = mode.signal()
    region_changed = region.signal()
    outlined_changed = outlined.signal()
    hidden_tissues_changed = hidden_tissues.signal()
    show_reference_changed = show_reference.signal()
    show_crosshair_changed = show_crosshair.signal()

    def show(self, mode: Overlay) -> None:
        """Switch to an overlay, and make it visible."""
        with self.transaction():
            self.mode, self.visible = mode, True

    def toggle(self, mode: Overlay) -> None:
        """Show an overlay, or the tissues if that overlay is the chosen one already."""
        self.show(Overlay.TISSUES if self.mode is mode else mode)

    def leave_preparation(self) -> None:
        """Go back to the tissues from the brain mask or the alignment, which hide them."""
        if self.mode in (Overlay.BRAIN, Overlay.ALIGNMENT):
            self.mode = Overlay.TISSUES

    def set_opacity(self, opacity: float) -> None:
        """Set the opacity, in whole percent and within its limits."""
        self.opacity = OPACITY_LIMITS.clip(round(opacity, 2))
