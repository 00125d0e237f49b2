"""The colors and names of tissues and regions, for every picture that gliomap draws."""

from gliomap.core.schemes import scheme
from gliomap.core.tissues import Color, Region, Tissue

TISSUE_NAMES: dict[Tissue, str] = {
    Tissue.BACKGROUND: "Unlabeled",
    **{tissue: name.capitalize() for tissue, name in scheme.TISSUE_NAMES.items()},
}

# Outlines are lighter than any fill, so that they show on top of one.
REGION_COLORS: dict[Region, Color] = {
    Region.WHOLE: (255, 255, 255),
    Region.CORE: (255, 160, 235),
    Region.ENHANCING: (90, 255, 200),
}
REGION_NAMES: dict[Region, str] = {
    Region.WHOLE: "Whole tumor",
    Region.CORE: "Tumor core",
    Region.ENHANCING: "Enhancing",
}

# The viewer's reference is dashed: that tells it from any tissue without color, on any gray.
REFERENCE_COLOR: Color = (255, 255, 255)
DASH_GAP_COLOR: Color = (0, 0, 0)
# The segmentation's edge, on top of the confidence map.
BOUNDARY_COLOR: Color = (0, 170, 255)
BRAIN_COLOR: Color = (0, 190, 140)
# What a threshold lets be painted: a hue that no tissue has.
PAINTABLE_COLOR: Color = (170, 60, 255)
# Another sequence's edges, on top of the one that is being aligned.
EDGE_COLOR: Color = (255, 190, 40)
# By the values of `Agreement`: agreed, missed and extra.
AGREEMENT_COLORS: dict[int, Color] = {1: (235, 235, 235), 2: (0, 130, 255), 3: (255, 120, 0)}
# By the values of `Agreement` between a later outline and an earlier: unchanged, shrank and grew.
GROWTH_COLORS: dict[int, Color] = {1: (190, 190, 190), 2: (0, 190, 255), 3: (255, 70, 50)}
# From a low chance of tumor to a high one, rising in lightness.
CONFIDENCE_COLORS: tuple[Color, ...] = (
    (70, 20, 140),
    (180, 50, 130),
    (245, 130, 60),
    (250, 245, 130),
)
