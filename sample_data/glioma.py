"""Tumors: a glioblastoma or a low-grade glioma, further lesions, and the vessels beside them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gliomap.core.geometry.volume import Point
from gliomap.core.tissues import Tissue
from gliomap.sample_data.anatomy import Anatomy
from gliomap.sample_data.distance_fields import (
    COARSE_GRID,
    Coordinates,
    VoxelGrid,
    distance,
    ellipsoid,
    intersection,
    random_field,
    tube,
    union,
)
from gliomap.sample_data.variants import FLOWING_BLOOD, PaintedShape, Signal, Variant

TUMOR_SIGNALS: dict[Tissue, Signal] = {
    Tissue.EDEMA: (0.74, 0.76, 2.1, 1.95),
    Tissue.NON_ENHANCING: (0.56, 0.6, 1.8, 1.62),
    Tissue.ENHANCING: (0.7, 1.75, 1.85, 1.85),
    Tissue.NECROSIS: (0.52, 0.6, 2.7, 1.6),
}
_CHANGED_SIGNALS: dict[Variant, dict[Tissue, Signal]] = {
    Variant.DARK_RING: {
        Tissue.ENHANCING: (0.7, 1.75, 1.25, 1.1),
        Tissue.NECROSIS: (0.52, 0.6, 2.7, 1.0),
    },
    Variant.FAINT_EDEMA: {Tissue.EDEMA: (0.87, 0.88, 1.55, 1.48)},
}
_LOW_GRADE: Signal = (0.56, 0.59, 2.0, 1.55)
_MASS_EFFECT_MM = 6.0  # how far the tissue next to the core is pushed


@dataclass(frozen=True)
class Glioma:
    """The ellipsoid of a tumor's core: its center and radii in atlas millimeters."""

    center: Point
    radii: Point

    @classmethod
    def at_random(cls, rng: np.random.Generator) -> "Glioma":
        """Place a tumor in the frontal or parietal white matter of either side."""
        side = int(rng.choice([-1, 1]))
        center = (side * rng.uniform(32, 36), rng.uniform(-36, 6), rng.uniform(26, 32))
        return cls(center, (rng.uniform(15, 18), rng.uniform(18, 22), rng.uniform(15, 19)))

    def mass_effect(self) -> Coordinates:
        """Find, for each point of the coarse grid, where its tissue lay before the tumor grew."""
        reach = distance(COARSE_GRID, self.center) / max(self.radii)
        push = _MASS_EFFECT_MM / max(self.radii) * 2 / (1 + reach**3)
        return [axis - push * (axis - c) for axis, c in zip(COARSE_GRID, self.center, strict=True)]

    @property
    def side(self) -> int:
        """1 for a tumor on the right, and -1 for one on the left."""
        return 1 if self.center[0] > 0 else -1

    def outward(self, millimeters: float) -> Point:
        """Find the point this far from the center, toward the nearest part of the skull."""
        x, y, z = self.center
        return (x + 0.85 * self.side * millimeters, y, z + 0.53 * millimeters)

    def glioblastoma(
        self,
        rng: np.random.Generator,
        grid: VoxelGrid,
        anatomy: Anatomy,
        variants: Collection[Variant] = (),
        edema_mm: float = 14,
    ) -> list[PaintedShape]:
        """Draw an enhancing ring around necrosis, in edema that follows the white matter."""
        mass = ellipsoid(COARSE_GRID, self.center, self.radii) + 1.5 * random_field(rng, 28)
        necrosis = mass - np.maximum(
            2, 4.5 + 1.4 * random_field(rng, 20) + 0.9 * random_field(rng, 9)
        )
        parenchyma = intersection(anatomy.brain - 3, -anatomy.ventricles)
        core = intersection(grid.sample(mass + 0.5 * random_field(rng, 11)), parenchyma)
        spread = grid.sample(mass + edema_mm + 3 * random_field(rng, 45) + random_field(rng, 16))
        infiltration = intersection(spread, anatomy.white_matter + 0.5, 1 - anatomy.deep_gray)
        depths = {Tissue.EDEMA: intersection(union(infiltration, core + 2), parenchyma)}
        if Variant.NON_ENHANCING_CORE in variants:
            x, y, z = self.center
            beside = (x, y + (24 if y < -15 else -24), z)
            lobe = grid.sample(ellipsoid(COARSE_GRID, beside, (15, 20, 16)))
            depths[Tissue.EDEMA] = union(depths[Tissue.EDEMA], intersection(lobe + 4, parenchyma))
            depths[Tissue.NON_ENHANCING] = intersection(lobe, parenchyma)
        depths[Tissue.ENHANCING] = core
        depths[Tissue.NECROSIS] = intersection(grid.sample(necrosis), core - 1.5)
        signals = dict(TUMOR_SIGNALS)
        for variant in variants:
            signals |= _CHANGED_SIGNALS.get(variant, {})
        return [PaintedShape(depth, signals[tissue], tissue) for tissue, depth in depths.items()]

    def low_grade(
        self, rng: np.random.Generator, grid: VoxelGrid, anatomy: Anatomy
    ) -> PaintedShape:
        """Draw a diffuse tumor that swells the cortex up to the skull."""
        a, b, c = (radius + 6 for radius in self.radii)
        mass = ellipsoid(COARSE_GRID, self.outward(13), (a, b, c)) + 1.5 * random_field(rng, 35)
        depth = intersection(grid.sample(mass), 3 * anatomy.brain, -3 * anatomy.ventricles)
        return PaintedShape(depth, _LOW_GRADE, Tissue.NON_ENHANCING, edge_mm=5)

    def second_lesion(
        self, rng: np.random.Generator, grid: VoxelGrid, anatomy: Anatomy
    ) -> list[PaintedShape]:
        """Draw a small glioblastoma at the back of the other hemisphere."""
        small = Glioma((-30 * self.side, -64, 26), (9, 10, 9))
        return small.glioblastoma(rng, grid, anatomy, edema_mm=6)

    def nodule(self, grid: VoxelGrid, radius_mm: float = 5) -> PaintedShape:
        """Draw an enhancing ball, without edema, at the front of the other hemisphere."""
        depth = radius_mm - distance(grid.points, (-22 * self.side, 32, 24))
        return PaintedShape(depth, TUMOR_SIGNALS[Tissue.ENHANCING], Tissue.ENHANCING)

    def vessels(self, grid: VoxelGrid) -> PaintedShape:
        """Draw three veins of 3 to 4 mm that pass the core's front, back and outer side."""
        (x, y, z), (a, b, _), side = self.center, self.radii, self.side
        courses = [
            [(4 * side, y + b + 14, 68), (x, y + b + 4, z), (x + 26 * side, y + b + 12, z - 28)],
            [(4 * side, y - b - 12, 70), (x, y - b - 4, z), (x + 28 * side, y - b - 8, z - 26)],
            [(x, y + 6, z + 36), (x + (a + 4) * side, y, z), (x + 24 * side, y - 8, z - 45)],
        ]
        veins = [
            tube(grid.points, list(zip(course, (2.0, 1.8, 1.5), strict=True))) for course in courses
        ]
        return PaintedShape(union(*veins), FLOWING_BLOOD)
