"""What a segmentation method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Scan
from gliomap.core.label_map import LabelMap
from gliomap.core.tissues import Tissue
from gliomap.core.upward import ShownInNotebooks
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.imaging.working_grid import WorkingGrid


@dataclass(frozen=True, eq=False)
class BrainClustering:
    """The clustering behind a result.

    Attributes
    ----------
    grid
        The 2 mm working grid.
    brain
        A mask on that grid. Its voxels, in C order, are the clustered points.
    clustering
        The prototypes and clusters of those points.
    """

    grid: WorkingGrid
    brain: NDArray[np.bool_]
    clustering: Clustering


@dataclass(frozen=True, eq=False)
class Segmentation(ShownInNotebooks):
    """Labels on the scan's grid, and how far to trust them.

    Attributes
    ----------
    labels
        The tissue of each voxel.
    confidence
        For each voxel, the chance in percent (0 to 100) that it is tumor.
    check_reasons
        Why a person should check this result. Most results have none.
    notes
        What could not be told, and what was done to a raw exam.
    provenance
        The method's name and all of its parameters, as JSON values.
    clustering
        The clustering of the brain, if the method made one.
    probabilities
        Each tissue's share of each voxel in percent, if the method predicts them.
    key_slice
        The images' axial slice with the most tumor, on which a notebook shows the labels.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import segment
    >>> segment(synthetic_case(spacing=4.0))
    <Segmentation by asc: ... mL of tumor, 0 reason(s) to check>
    """

    labels: LabelMap
    confidence: NDArray[np.uint8]
    check_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    provenance: Mapping[str, str | int | float] = field(default_factory=dict)
    clustering: BrainClustering | None = None
    probabilities: Mapping[Tissue, NDArray[np.uint8]] = field(default_factory=dict)
    key_slice: Scan | None = None

    def __repr__(self) -> str:
        from gliomap.core.metrics.volumes import volumes

        ml = max(filter(None, volumes(self.labels).values()), default=0)
        return (
            f"<Segmentation by {self.provenance.get('method', 'an unknown method')}: "
            f"{ml:.1f} mL of tumor, {len(self.check_reasons)} reason(s) to check>"
        )

    @property
    def needs_check(self) -> bool:
        """Whether there is any reason for a person to check the result."""
        return bool(self.check_reasons)
