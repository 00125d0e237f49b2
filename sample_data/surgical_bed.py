"""What surgery leaves: a cavity with a clot, enhancing dura, residual tumor and edema."""

import numpy as np

from gliomap.core.tissues import Tissue
from gliomap.sample_data.anatomy import Anatomy
from gliomap.sample_data.distance_fields import (
    COARSE_GRID,
    VoxelGrid,
    distance,
    ellipsoid,
    intersection,
    random_field,
    tube,
    union,
)
from gliomap.sample_data.glioma import TUMOR_SIGNALS, Glioma
from gliomap.sample_data.variants import PaintedShape, Signal

_CLEAR_FLUID: Signal = (0.33, 0.36, 3.0, 0.36)
# Protein shortens T1, so that FLAIR no longer suppresses the fluid.
_PROTEIN_RICH_FLUID: Signal = (0.45, 0.48, 3.0, 1.9)
_CLOT: Signal = (1.65, 1.7, 1.3, 1.7)
_DURA: Signal = (0.7, 1.8, 0.9, 1.3)
_DURA_MM = 2.0


def draw_resection(
    rng: np.random.Generator, grid: VoxelGrid, anatomy: Anatomy, glioma: Glioma, *, bright: bool
) -> list[PaintedShape]:
    """Draw the bed of a resected glioma, with fluid that is `bright` or dark in FLAIR."""
    a, b, c = (0.85 * radius for radius in glioma.radii)
    corridor = tube(COARSE_GRID, [(glioma.center, 12), (glioma.outward(50), 15)])
    bed = union(ellipsoid(COARSE_GRID, glioma.center, (a, b, c)), corridor)
    bed = grid.sample(bed + random_field(rng, 30))
    parenchyma = intersection(anatomy.brain - 3, -anatomy.ventricles)
    cavity = intersection(bed, anatomy.brain, -anatomy.ventricles - 2)

    x, y, z = glioma.center
    remnant = ellipsoid(COARSE_GRID, (x - 4 * glioma.side, y + b, z - 3), (11, 10, 11))
    remnant = intersection(grid.sample(remnant + 0.7 * random_field(rng, 14)), parenchyma)
    spread = union(bed, remnant) + grid.sample(7 + 2 * random_field(rng, 40))
    infiltration = intersection(spread, anatomy.white_matter + 0.5, 1 - anatomy.deep_gray)
    edema = intersection(union(infiltration, remnant + 2), parenchyma)
    # Blood settles at the back, where the patient lies.
    clot = intersection(cavity, y - 0.55 * b - grid.points[1], anatomy.brain - 6)
    flap = 38 - distance(grid.points, glioma.outward(22))
    return [
        PaintedShape(edema, TUMOR_SIGNALS[Tissue.EDEMA], Tissue.EDEMA),
        PaintedShape(remnant, TUMOR_SIGNALS[Tissue.ENHANCING], Tissue.ENHANCING),
        PaintedShape(cavity, _PROTEIN_RICH_FLUID if bright else _CLEAR_FLUID, Tissue.CAVITY),
        PaintedShape(clot, _CLOT, Tissue.CAVITY),
        PaintedShape(intersection(flap, _DURA_MM - anatomy.brain), _DURA, Tissue.BACKGROUND),
    ]
