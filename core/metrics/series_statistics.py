"""The statistics of a series' values in each tissue, region and lesion."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gliomap.core.exam_series import Series
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.measurements import REGIONS_NEEDED_FOR, Measurements
from gliomap.core.schemes.scheme import merged_name
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue

PERCENTILES = (5, 10, 25, 75, 90, 95)
MAX_LESIONS = 50  # the largest; a noisy outline may have hundreds


class MeasuredPart(NamedTuple):
    """Some voxels (3, n) of a grid, named as in `PartStatistics`."""

    name: str
    lesion: int | None
    voxels: Array
    grid: Geometry


@dataclass(frozen=True)
class PartStatistics:
    """A series' values in one part of a segmentation, or in a drawn region.

    Attributes
    ----------
    part
        A region such as "core", a tissue such as "edema", or the name of a drawn region.
    lesion
        The number of the lesion, from 1 as in the measurements; None for all together.
    voxels
        How many of the part's voxels, on the labels' grid, have a value.
    left_out
        How many have none, since the series does not cover them.
    volume_ml
        The volume of those that have a value.
    mean, sd, median, minimum, maximum
        In the series' unit, or None without values. `sd` divides by n - 1.
    percentiles
        The 5th, 10th, 25th, 75th, 90th and 95th, interpolated linearly; empty without values.

    See Also
    --------
    gliomap.segmentation.measure_series : Returns them, and has an example.
    """

    part: str
    lesion: int | None
    voxels: int
    left_out: int
    volume_ml: float
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    percentiles: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class SeriesStatistics:
    """The statistics of one series.

    Attributes
    ----------
    name, unit
        Those of the series.
    parts
        The drawn regions, the regions and tissues that are present, and then each lesion's.
    notes
        How the series was read and placed, and what it does not cover.
    problem
        Why it could not be measured, if so. That may name a file, so no export holds it.

    See Also
    --------
    gliomap.segmentation.measure_series : Returns them, and has an example.
    """

    name: str
    unit: str = ""
    parts: tuple[PartStatistics, ...] = ()
    notes: tuple[str, ...] = ()
    problem: str = field(default="", repr=False)

    def of(self, part: str, lesion: int | None = None) -> PartStatistics | None:
        """Find the statistics of a part.

        Parameters
        ----------
        part
            Its name, or a `Region`.
        lesion
            The number of the lesion. By default, all together.

        Returns
        -------
        statistics
            None if the labels have no such part.
        """
        return next((one for one in self.parts if (one.part, one.lesion) == (part, lesion)), None)


def labeled_parts(labels: LabelMap, measurements: Measurements) -> list[MeasuredPart]:
    """List the regions and tissues that the labels tell and hold: in all, then by lesion."""
    box = bounding_box(labels.tissues)
    voxels = np.array(np.nonzero(labels.tissues[box])) + [[side.start] for side in box]
    groups: list[tuple[int | None, Array]] = [(None, voxels)]
    if found := measurements.lesion_voxels:
        numbers = list(measurements.listed_lesions)[:MAX_LESIONS]
        groups += [(n, found.voxels[:, found.lesions == n - 1]) for n in numbers]
    parts, members = [], dict(_members(measurements))
    for lesion, own in groups:
        kinds = labels.tissues[tuple(own)]
        for name, tissues in members.items():
            if (chosen := np.isin(kinds, tissues)).any():
                parts.append(MeasuredPart(name, lesion, own[:, chosen], labels.geometry))
    return parts


def _members(measurements: Measurements) -> Iterator[tuple[str, Sequence[Tissue]]]:
    parts: tuple[Region | Tissue, ...] = (*Region, *REGIONS_NEEDED_FOR)
    for part in parts:
        if measurements.volume_ml(part) is not None:
            yield part.name.lower(), (part,) if isinstance(part, Tissue) else REGION_TISSUES[part]
    for tissue, group in measurements.merged.items():
        yield merged_name(group), (tissue,)


def statistics_of(series: Series, parts: Sequence[MeasuredPart]) -> SeriesStatistics:
    """Summarize a series in each part."""
    if not series.has_values:
        return SeriesStatistics(series.name, notes=series.notes)
    found, notes = tuple(_summary(series, part) for part in parts), list(series.notes)
    if left_out := sum(one.left_out > 0 for one in found):
        notes.append(
            f"{series.name} does not wholly cover {left_out} of the {len(found)} parts. Voxels "
            "without a value are left out."
        )
    if len({part.lesion for part in parts} - {None}) == MAX_LESIONS:
        notes.append(f"Only the {MAX_LESIONS} largest lesions are listed one by one.")
    return SeriesStatistics(series.name, series.unit, found, tuple(notes))


def _summary(series: Series, part: MeasuredPart) -> PartStatistics:
    looked_up = series.values_at(part.voxels, part.grid)
    values = looked_up[~np.isnan(looked_up)]
    count = len(values)
    size = part.name, part.lesion, count, len(looked_up) - count
    volume_ml = count * part.grid.voxel_volume / 1000
    if not count:
        return PartStatistics(*size, volume_ml)
    low, median, high, *ranks = np.percentile(values, (0, 50, 100, *PERCENTILES)).tolist()
    sd = float(values.std(ddof=1)) if count > 1 else None
    percentiles = dict(zip(PERCENTILES, ranks, strict=True))
    return PartStatistics(
        *size, volume_ml, float(values.mean()), sd, median, low, high, percentiles
    )
