"""The connected pieces of the extent, and how likely each is a tumor and no look-alike."""

from dataclasses import dataclass

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components, fill_holes
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.decision import Decision, Properties
from gliomap.segmentation.tumor.features import THICK_MM, WIDE_MM, Features
from gliomap.segmentation.tumor.whole.detection import suspicion
from gliomap.segmentation.tumor.whole.extent import REACH_MM

_ENCLOSED_CHANCE = 0.75  # that tissue which a lesion encloses is part of it, as measured
_FRINGE = np.float32(0.01)  # a piece's blurred share about 8 mm beyond it

# Fitted by benchmarks/fitting/whole_tumor.py.
LESION = Decision(-17.75, {"thickness": 15.09, "suspicion": 3.98, "interior": 9.63, "depth": -2.48})


@dataclass(frozen=True, eq=False)
class Candidates:
    """The pieces of tissue that may be tumor, on the working grid.

    Attributes
    ----------
    numbered
        Each voxel's piece, from 1. A piece includes what it encloses.
    chance
        Each voxel's chance of being tumor, if its piece is one.
    """

    numbered: Array
    chance: Array

    @classmethod
    def of(cls, chance: Array) -> "Candidates":
        """Find the pieces in which the chance is over a half."""
        likely = chance > 0.5
        filled = fill_holes(likely)
        return cls(components(filled), np.where(filled & ~likely, _ENCLOSED_CHANCE, chance))

    @property
    def sizes(self) -> Array:
        """The number of voxels in each piece."""
        return np.bincount(self.numbered[self.numbered > 0])[1:]

    def properties(self, scan: NormalizedScan, features: Features) -> Properties:
        """Describe each piece for `LESION`, the first at index 0.

        Bright cortex is a sheet, and fat or dura lie at the very surface. Plaques are small, and
        lie deep in the white matter, whereas a glioma of their size reaches the cortex.
        """
        voxels = np.flatnonzero(self.numbered)
        pieces = self.numbered.take(voxels) - 1

        def mean(volume: Array) -> Array:
            return np.bincount(pieces, volume.take(voxels)) / np.bincount(pieces)

        thickness = mean(blur(self.chance, THICK_MM, SPACING))
        peak = np.zeros_like(thickness)
        np.maximum.at(peak, pieces, blur(suspicion(scan, features), REACH_MM, SPACING).take(voxels))
        return {
            "thickness": thickness,
            "suspicion": peak,
            "interior": mean(scan.interior),
            "depth": mean(features.neighborhoods.coverage(WIDE_MM)),
        }

    def holding(self, mask: Array) -> Array:
        """Tell for each piece whether it has a voxel of the mask."""
        return np.bincount(self.numbered[mask], minlength=self.numbered.max() + 1)[1:] > 0

    def weighed(self, chances: Array) -> Array:
        """Compute each voxel's chance of being tumor from the `chances` of the pieces.

        A piece that is more likely tumor than not is kept whole. The others fade by their chance.
        """
        weights = np.concatenate([[0], np.where(chances > 0.5, 1, chances)], dtype=np.float32)
        own = weights[self.numbered]
        # The fringe of a piece takes its weight, and fades out a few millimeters away.
        nearest = blur(own, THICK_MM, SPACING) / (
            blur(self.numbered > 0, THICK_MM, SPACING) + _FRINGE
        )
        weighed: Array = self.chance * np.where(self.numbered > 0, own, nearest)
        return weighed
