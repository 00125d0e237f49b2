"""Which boundary a stroke moves."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import lookup_table
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue


def nesting_depth(tissue: Tissue) -> int:
    """Return 0 for a tissue outside the tumor, 1 in the edema, and 2 in the core."""
    return sum(tissue in REGION_TISSUES[region] for region in (Region.WHOLE, Region.CORE))


class Move(Enum):
    """The kinds of stroke. Renaming a tissue within the core counts as growing it."""

    ADD = auto()
    REMOVE = auto()
    GROW_CORE = auto()
    SHRINK_CORE = auto()


@dataclass(frozen=True)
class RelabelRule:
    """Which labels may change when a stroke says `tissue` where the labels say `source`.

    "This is edema" on background moves the tumor's outline and leaves the core alone, and on
    necrosis it does the opposite.
    """

    tissue: Tissue
    source: Tissue

    @classmethod
    def of(cls, tissue: Tissue, wrong: Array) -> "RelabelRule":
        """Make a stroke's rule; `wrong` are the labels under it that differ from its tissue."""
        return cls(tissue, Tissue(int(np.bincount(wrong).argmax())))

    @property
    def inward(self) -> int:
        """1 if the tumor or its core grows, -1 if it shrinks, 0 if only a name changes."""
        return int(np.sign(nesting_depth(self.tissue) - nesting_depth(self.source)))

    @property
    def adds_tumor(self) -> bool:
        """Whether the stroke lies on background."""
        return self.source is Tissue.BACKGROUND

    @property
    def move(self) -> Move:
        """The kind of stroke."""
        if self.adds_tumor:
            return Move.ADD
        if self.tissue is Tissue.BACKGROUND:
            return Move.REMOVE
        return Move.SHRINK_CORE if self.inward < 0 else Move.GROW_CORE

    @property
    def is_solid(self) -> bool:
        """Whether the stroke's side has no islands of the other in it, as enhancing tumor may."""
        grows = self.inward > 0 and self.tissue is not Tissue.ENHANCING
        return grows or self.tissue is Tissue.BACKGROUND

    @property
    def target_side(self) -> Array:
        """A table, indexed by labels, of the tissues on the stroke's side of the boundary."""
        if not self.inward:
            return _table([self.tissue])
        return _table([t for t in Tissue if self._steps_beyond(t, self.tissue) >= 0])

    @property
    def editable(self) -> Array:
        """A table, indexed by labels, of the tissues that may change."""
        between = [
            t
            for t in Tissue
            if self._steps_beyond(t, self.source) >= 0 > self._steps_beyond(t, self.tissue)
            and t is not Tissue.CAVITY
        ]
        return _table([self.source, *between])

    def _steps_beyond(self, tissue: Tissue, other: Tissue) -> int:
        return self.inward * (nesting_depth(tissue) - nesting_depth(other))


def _table(tissues: list[Tissue]) -> Array:
    return lookup_table(dict.fromkeys(tissues, 1)).astype(np.bool_)
