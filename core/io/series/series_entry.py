"""A further series that has been found but not read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gliomap.core.errors import InputError
from gliomap.core.exam_series import Series
from gliomap.core.geometry.volume import Array, Geometry, Volume
from gliomap.core.geometry.voxels import background_value
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.progress import Progress


class OpenedSeries(NamedTuple):
    """A volume whose voxels are still to be read, with the `unit` and `has_values` of `Series`."""

    stored: StoredVolume
    unit: str = ""
    has_values: bool = True


@dataclass(frozen=True, eq=False)
class SeriesEntry:
    """One volume of an exam that is none of its four sequences.

    Attributes
    ----------
    family
        The name of its series or file. In a private case, that names no patient or file.
    volume
        What tells it from the family's other volumes, such as "b=1000" or "#3"; else empty.
    label
        Describes the family on the screen. It may hold a file's name.
    geometry
        Its grid, or None if its header cannot be used.
    open
        Checks its header, given its name and a `Progress`.
    timing
        Its repetition and echo times, if they are known.
    is_derived
        Whether it was computed from other images, as a map is.
    b_value
        Its diffusion weighting in s/mm², if that is known.
    added
        The path by which it was added, if it is not among the exam's own files.

    See Also
    --------
    list_series : Returns them, and has an example.
    """

    family: str
    volume: str
    label: str = field(repr=False)
    geometry: Geometry | None = field(repr=False)
    open: Callable[[str, Progress], OpenedSeries] = field(repr=False)
    timing: tuple[float, float] | None = None
    is_derived: bool = False
    b_value: float | None = None
    added: Path | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """Its name, which no other image of the exam has."""
        return f"{self.family} {self.volume}".strip()

    def read(self, progress: Progress | None = None) -> Series:
        """Read it, and leave it where its header puts it.

        Parameters
        ----------
        progress
            Can cancel the reading.

        Returns
        -------
        Series
            Not yet registered.
        """
        stored, unit, has_values = self.open(self.name, progress or Progress())
        voxels = without_blank(stored.read(), stored.geometry)
        if np.isnan(voxels).all():
            raise InputError(f"{stored.where} is blank. Export or compute it again.")
        notes = stored.notes
        if not has_values:
            notes.append(f"{self.name} is a picture in color. It is shown gray, and not measured.")
        volume = Volume(voxels, stored.geometry)
        return Series(self.name, volume, unit, notes=tuple(notes), has_values=has_values)


def refusal(error: InputError) -> Callable[[str, Progress], OpenedSeries]:
    """Make the `open` of a series that is listed, but cannot be read."""

    def refuse(_name: str, _progress: Progress) -> OpenedSeries:
        raise InputError(str(error))

    return refuse


def without_blank(stored: Array, geometry: Geometry) -> Array:
    """Put NaN where a map was masked or padded. A zero that tissue surrounds is a value."""
    from scipy import ndimage

    with np.errstate(over="ignore"):
        voxels = stored.astype(np.float32, order="F")
    voxels[np.isinf(voxels)] = np.nan
    padding = min(background_value(voxels), 0)
    # Slice by slice, since the first and last slices cut through the brain.
    across = 2 - int(geometry.spacing.round(2)[::-1].argmax())
    for plane in np.moveaxis(voxels, across, 0):
        imaged = ndimage.binary_fill_holes((plane != 0) & (plane != padding) & ~np.isnan(plane))
        plane[~imaged] = np.nan
    return voxels
