"""A further series of an exam, such as an ADC map: shown and measured, but never segmented."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.volume import Array, Geometry, Volume


@dataclass(frozen=True, eq=False)
class Series:
    """One volume of an exam on its own grid, and where it lies in the scan.

    Attributes
    ----------
    name
        What it is called. In a private case, that names no patient or file.
    volume
        Its values in their own unit, never resampled. They are NaN where it has none.
    unit
        The unit that its file states, if any.
    motion
        The rigid 4 x 4 transform from its own RAS+ millimeters to the scan's.
    notes
        Sentences on how it was read and placed.
    has_values
        False for a picture in color, whose brightness measures nothing.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, Series
    >>> from gliomap.core.geometry.volume import Volume
    >>> grid = Geometry((2, 2, 2), np.eye(4))
    >>> series = Series("ADC", Volume(np.full(grid.shape, 800.0), grid))
    >>> series.values_at(np.array([[0, 5], [0, 0], [0, 0]]), grid).tolist()
    [800.0, nan]
    """

    name: str
    volume: Volume
    unit: str = ""
    motion: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    notes: tuple[str, ...] = ()
    has_values: bool = True

    @property
    def placed_grid(self) -> Geometry:
        """Its grid as it lies in the scan's millimeters."""
        return self.volume.geometry.moved(self.motion)

    def values_at(self, voxels: Array, grid: Geometry) -> NDArray[np.float64]:
        """Look up the values at some voxels of the scan, without interpolating.

        Parameters
        ----------
        voxels
            Indices (3, n).
        grid
            The grid that they refer to.

        Returns
        -------
        values
            For each, that of the series' voxel in which its center lies, or NaN if there is none.
        """
        index_map = grid.index_map(self.placed_grid)
        own = np.floor(index_map[:3, :3] @ voxels + index_map[:3, 3:] + 0.5).astype(np.intp)
        inside = ((own.T >= 0) & (self.volume.geometry.shape > own.T)).all(axis=1)
        values = np.full(own.shape[1], np.nan)
        values[inside] = self.volume.voxels[tuple(own[:, inside])]
        return values
