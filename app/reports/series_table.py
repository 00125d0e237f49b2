"""A series' statistics as rows of text, for the terminal and the viewer."""

import math

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.core.metrics.series_statistics import PartStatistics, SeriesStatistics

_SHOWN_PERCENTILES = (5, 25, 75, 95)
_DIGITS = 4  # significant, of the table's largest mean
_PART_NAMES = {str(region): name for region, name in REGION_NAMES.items()}


def decimals_for(value: float) -> int:
    """Return how many decimals show a value of this size well."""
    return max(0, _DIGITS - 1 - math.floor(math.log10(abs(value)))) if value else 0


def statistics_rows(statistics: SeriesStatistics) -> list[list[str]]:
    """Return a heading and a row for each part. A single lesion is not listed again.

    The count of voxels is followed by its share of the part, if some were left out.
    """
    parts = statistics.parts
    if len({one.lesion for one in parts} - {None}) < 2:
        parts = tuple(one for one in parts if one.lesion is None)
    decimals = decimals_for(max((abs(one.mean or 0) for one in parts), default=0))
    ranks = [f"P{rank}" for rank in _SHOWN_PERCENTILES]
    heading = [statistics.unit, "Mean", "SD", "Median", *ranks, "Voxels"]
    # A lesion's first part is all of it.
    firsts = {one.lesion: one for one in reversed(parts)}
    rows = (_row(one, decimals, is_first=one is firsts[one.lesion]) for one in parts)
    return [heading, *rows] if parts else []


def _row(found: PartStatistics, decimals: int, *, is_first: bool) -> list[str]:
    name = _PART_NAMES.get(found.part, found.part.replace("_", "-").capitalize())
    if found.lesion:
        name = f"Lesion {found.lesion}" if is_first else f"  {name}"
    values = (found.mean, found.sd, found.median, *map(found.percentiles.get, _SHOWN_PERCENTILES))
    cells = ["n/a" if value is None else f"{value:z.{decimals}f}" for value in values]
    covered = 100 * found.voxels // (found.voxels + found.left_out or 1)
    of_all = f" ({covered} %)" if found.left_out else ""
    return [name, *cells, f"{found.voxels}{of_all}"]
