"""The viewer's modes. Workspaces store these values, so a value is never renamed."""

from enum import StrEnum


class Layout(StrEnum):
    """Which views the window shows."""

    PLANES = "planes"
    SEQUENCES = "sequences"
    LIGHTBOX = "lightbox"
    SIDE_BY_SIDE = "side by side"
    EXAMS = "exams"


class Overlay(StrEnum):
    """What is drawn over the images. While it is the brain mask, the tools edit that mask."""

    TISSUES = "tissues"
    CONFIDENCE = "confidence"
    DIFFERENCE = "difference"
    GROWTH = "growth"
    CLUSTERS = "clusters"
    BRAIN = "brain"
    ALIGNMENT = "alignment"


class Tool(StrEnum):
    """What the left mouse button does."""

    CROSSHAIR = "crosshair"
    CONTRAST = "contrast"
    RULER = "ruler"
    DIAMETERS = "diameters"
    ARROW = "arrow"
    BRUSH = "brush"
    ERASER = "eraser"
    POLYGON = "polygon"
    FILL = "fill"
    PICK = "pick"
    DELETE_LESION = "delete lesion"
    STROKE = "stroke"
    PIECE = "piece"
    SEED = "seed"
    CIRCLE_REGION = "circle region"
    POLYGON_REGION = "polygon region"


REGION_TOOLS = (Tool.CIRCLE_REGION, Tool.POLYGON_REGION)
VIEWING_TOOLS = (Tool.CROSSHAIR, Tool.CONTRAST)
MEASURING_TOOLS = (Tool.RULER, Tool.DIAMETERS, Tool.ARROW)
