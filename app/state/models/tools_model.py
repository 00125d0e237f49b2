"""The chosen tool and its settings."""

import math
from dataclasses import dataclass
from enum import Enum

from gliomap.app.rendering.planes import Plane
from gliomap.app.state.case.channels import SUBTRACTION, Channel
from gliomap.app.state.events import EventedModel, Field
from gliomap.app.state.models.modes import Tool
from gliomap.app.state.models.value_range import ValueRange
from gliomap.core.geometry.volume import Voxel
from gliomap.core.tissues import Region, Tissue

BRUSH_LIMITS_MM = ValueRange(0.5, 50.0)
RESHAPE_LIMITS_MM = ValueRange(0.5, 30.0)
ISLAND_LIMITS_ML = ValueRange(0.01, 100.0)

_THRESHOLD_TOOLS = (Tool.BRUSH, Tool.ERASER, Tool.POLYGON)
_LIKE_BRAIN = 0.1  # of the brain's brightness: about the spread of healthy tissue


class Reshaping(Enum):
    """A change to a whole tissue or region."""

    GROW = "grow"
    SHRINK = "shrink"
    SMOOTH = "smooth"
    REMOVE_ISLANDS = "remove islands"


@dataclass(frozen=True)
class Threshold:
    """The intensities of one of the open exam's images that may be painted, with both ends."""

    channel: str
    low: float
    high: float

    @classmethod
    def around(cls, name: str, channel: Channel, voxel: Voxel) -> "Threshold":
        """Take what stands out from the brain as a voxel does, or else what looks like it.

        A blurred edge lies halfway between the two brightnesses.
        """
        value = channel.values(lambda image: image[*([index] for index in voxel)]).item()
        dark, usual = channel.scale
        spread, healthy = _LIKE_BRAIN * (usual - dark), 0 if name == SUBTRACTION else usual
        if abs(value - healthy) < 2 * spread:
            return cls(name, value - spread, value + spread)
        edge = (value + healthy) / 2
        return cls(name, edge, math.inf) if value > healthy else cls(name, -math.inf, edge)


class ToolsModel(EventedModel):
    """What the left mouse button does.

    Attributes
    ----------
    active
        The chosen tool.
    tissue
        What it draws.
    brush_mm
        The brush's diameter.
    in_3d
        Whether brush and fill reach beyond the slice.
    paint_over
        The tissues that may be changed.
    drawn_plane
        That of the view that was last drawn in, whose slices interpolation joins.
    threshold
        What limits the brush, the eraser and the polygon, if anything.
    target, one_lesion
        What is reshaped, and whether only in the lesion at the cursor.
    reshape_mm, island_ml
        How far it grows, shrinks or is smoothed, and the volume under which a piece is an island.
    """

    active = Field(Tool.CROSSHAIR)
    tissue = Field(Tissue.EDEMA)
    brush_mm = Field(6.0)
    in_3d = Field(False)
    paint_over = Field(frozenset(Tissue))
    drawn_plane = Field(Plane.AXIAL)
    threshold = Field[Threshold | None](None)
    target = Field[Tissue | Region](Region.WHOLE)
    one_lesion = Field(False)
    reshape_mm = Field(2.0)
    island_ml = Field(0.1)

    active_changed = active.signal()

    @property
    def active_threshold(self) -> Threshold | None:
        """The threshold, if the chosen tool heeds it."""
        return self.threshold if self.active in _THRESHOLD_TOOLS else None

    def set_threshold(self, threshold: Threshold) -> None:
        """Set the threshold, and take up the brush unless the tool heeds it already."""
        with self.transaction():
            self.threshold = threshold
            if self.active not in _THRESHOLD_TOOLS:
                self.active = Tool.BRUSH

    def set_brush(self, diameter_mm: float) -> None:
        """Set the brush's diameter, in tenths of a millimeter and within its limits."""
        self.brush_mm = BRUSH_LIMITS_MM.clip(round(diameter_mm, 1))
