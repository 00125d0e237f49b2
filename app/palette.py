"""The colors and names of tissues and regions, for every picture that gliomap draws.

The hues are Okabe and Ito's, which stay apart under the common kinds of color blindness.
"""

from gliomap.core.labels import Region, Tissue

Color = tuple[int, int, int]

TISSUE_COLORS: dict[Tissue, Color] = {
    Tissue.EDEMA: (86, 180, 233),
    Tissue.ENHANCING: (230, 159, 0),
    Tissue.NECROSIS: (213, 60, 0),
    Tissue.NON_ENHANCING: (0, 158, 115),
    Tissue.CORE: (204, 121, 167),
    Tissue.CAVITY: (0, 84, 178),
}
TISSUE_NAMES: dict[Tissue, str] = {
    Tissue.BACKGROUND: "No tumor",
    Tissue.EDEMA: "Edema",
    Tissue.ENHANCING: "Enhancing tumor",
    Tissue.NECROSIS: "Necrosis",
    Tissue.NON_ENHANCING: "Non-enhancing tumor",
    Tissue.CORE: "Tumor core",
    Tissue.CAVITY: "Resection cavity",
}

# Outlines are lighter than any fill, so that they show on top of one.
REGION_COLORS: dict[Region, Color] = {
    Region.WHOLE: (255, 255, 255),
    Region.CORE: (255, 160, 235),
    Region.ENHANCING: (250, 240, 70),
}
REGION_NAMES: dict[Region, str] = {
    Region.WHOLE: "Whole tumor",
    Region.CORE: "Tumor core",
    Region.ENHANCING: "Enhancing",
}

# From a low chance of tumor to a high one, rising in lightness.
CONFIDENCE_COLORS: tuple[Color, ...] = (
    (70, 20, 140),
    (180, 50, 130),
    (245, 130, 60),
    (250, 245, 130),
)
