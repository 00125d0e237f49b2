"""The statistics of further series, as the measurements' JSON and CSV hold them."""

from collections.abc import Iterator, Sequence
from typing import Any

from gliomap.core.io.files.spreadsheet import Cell
from gliomap.core.metrics.series_statistics import PERCENTILES, PartStatistics, SeriesStatistics

SERIES_COLUMNS = (
    *("series", "unit", "part", "voxels", "left_out_voxels", "measured_ml"),
    *("mean", "sd", "median", "min", "max", *(f"p{rank}" for rank in PERCENTILES), "series_notes"),
)


def series_record(statistics: SeriesStatistics) -> dict[str, Any]:
    """Return one series' statistics as JSON data."""
    return {
        "name": statistics.name,
        "unit": statistics.unit or None,
        "notes": list(statistics.notes),
        "parts": list(map(_part_record, statistics.parts)),
    }


def _part_record(found: PartStatistics) -> dict[str, Any]:
    values = {
        "measured_ml": found.volume_ml,
        "mean": found.mean,
        "sd": found.sd,
        "median": found.median,
        "min": found.minimum,
        "max": found.maximum,
        **{f"p{rank}": found.percentiles.get(rank) for rank in PERCENTILES},
    }
    return {
        "part": found.part,
        "lesion": found.lesion,
        "voxels": found.voxels,
        "left_out_voxels": found.left_out,
        # By significant digits: an ADC may be 812 or 0.000812.
        **{name: None if one is None else float(f"{one:.6g}") for name, one in values.items()},
    }


def series_rows(records: Sequence[dict[str, Any]]) -> Iterator[dict[str, Cell]]:
    """Yield a row for each part of each series; one without values for a series without parts."""
    for record in records:
        shared = {"item": "series", "series": record["name"], "unit": record["unit"]}
        shared["series_notes"] = " ".join(record["notes"])
        for part in record["parts"] or [{}]:
            yield shared | {"number" if n == "lesion" else n: cell for n, cell in part.items()}
