"""Measurements as CSV and JSON."""

import json
import logging
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.io.export.destination import case_inputs
from gliomap.core.io.export.series_records import SERIES_COLUMNS, series_record, series_rows
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.files.spreadsheet import Cell, write_csv
from gliomap.core.io.labels.exam_marks import exam_difference, refusal_of_exam
from gliomap.core.metrics.diameters import Diameters, Line
from gliomap.core.metrics.measurements import REGIONS_NEEDED_FOR, Lesion, Measurements
from gliomap.core.metrics.series_statistics import SeriesStatistics
from gliomap.core.tissues import Region, Tissue

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_PARTS: tuple[Region | Tissue, ...] = (*Region, *REGIONS_NEEDED_FOR)
_MAKING = ("method", "version", "authorship")
_DECIMALS = 12  # in the CSV, whose numbers are rounded already; an ADC in m²/s needs these
_COLUMNS = (
    *("case", "item", "number", "side"),
    *(f"{part.name.lower()}_ml" for part in _PARTS),
    *("length_mm", "perpendicular_mm", "product_mm2", "measurable", "x_mm", "y_mm", "z_mm"),
    *("merged_tissues", "merged_ml", "diameter_warnings", "check_reasons", "notes", *_MAKING),
    *("exclusion", "outer_length_mm", "outer_perpendicular_mm", "outer_product_mm2"),
    *("flair_length_mm", "flair_perpendicular_mm", "flair_product_mm2", "flair_measurable"),
    "speck",
)


def check_measurements_path(
    path: Path, case: Case | None = None, *, overwrite: bool = False
) -> None:
    """Raise `InputError` unless `save_measurements` can write here."""
    if path.suffix.lower() not in (".csv", ".json"):
        raise InputError(
            f"Cannot write {path}: measurements are CSV or JSON. End its name in .csv or .json."
        )
    Output(OutputKind.MEASUREMENTS, overwrite, inputs=case_inputs(case)).check(path)


def save_measurements(
    measurements: Measurements,
    path: str | PathLike[str],
    case: Case | None = None,
    *,
    rulers: Sequence[Line] = (),
    diameter_warnings: Sequence[str] = (),
    series: Sequence[SeriesStatistics] = (),
    overwrite: bool = False,
) -> None:
    """Write measurements as CSV or JSON.

    Parameters
    ----------
    measurements
        The result of `measure` or `measure_in_scan`.
    path
        The file to write, ending in `.csv` or `.json`.
    case
        The case that was measured. The file names it, unless its ID may name the patient.
    rulers
        Lines that were measured by hand.
    diameter_warnings
        Sentences on diameters that were placed by hand and leave their lesion.
    series
        The result of `measure_series`. It adds a key to the JSON, and rows and columns to the CSV.
    overwrite
        Also replace a file that is not gliomap's own unchanged output of this kind.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    OtherExam
        If the labels that were measured were made on another exam than the case's.
    InputError
        If the suffix is another, or the file cannot be written or is one of the case's own.

    Examples
    --------
    >>> import json
    >>> from pathlib import Path
    >>> from gliomap.core import measure, save_measurements
    >>> from gliomap.sample_data import synthetic_case
    >>> save_measurements(measure(synthetic_case(spacing=4.0).reference), "tumor.json")
    >>> list(json.loads(Path("tumor.json").read_text()))[:6]
    ['format_version', 'case', 'volumes_ml', 'product_sum_mm2', 'lesions', 'rulers']
    """
    path = Path(path)
    check_measurements_path(path, case, overwrite=overwrite)
    if case and (cause := exam_difference(measurements.record, case)):
        raise refusal_of_exam(
            f"Cannot write {path}: the measured labels belong to another exam, since {cause}. "
            "Give the case that they were made on."
        )
    output = Output(OutputKind.MEASUREMENTS, overwrite, inputs=case_inputs(case))
    content = (measurements, case, rulers, diameter_warnings, series)
    if path.suffix.lower() == ".csv":
        write_csv(path, *measurement_table(*content), output, _DECIMALS)
    else:
        with output.write(path) as temporary, temporary.open("w", encoding="utf-8") as file:
            json.dump(measurements_record(*content), file, indent=2)
    logger.info("Wrote the measurements as %s", path.suffix.lower())


def measurement_table(
    measurements: Measurements,
    case: Case | None = None,
    rulers: Sequence[Line] = (),
    diameter_warnings: Sequence[str] = (),
    series: Sequence[SeriesStatistics] = (),
) -> tuple[Sequence[str], list[dict[str, Cell]]]:
    """Return the columns and the rows of the CSV file of these measurements."""
    record = measurements_record(measurements, case, rulers, diameter_warnings, series)
    shared = {name: record[name] for name in ("case", *_MAKING)}
    shared["check_reasons"] = "; ".join(record["check_reasons"])
    shared |= {name: " ".join(record[name]) for name in ("notes", "diameter_warnings")}
    columns = (*_COLUMNS, *SERIES_COLUMNS) if series else _COLUMNS
    return columns, [shared | row for row in _rows(record)]


def measurements_record(
    measurements: Measurements,
    case: Case | None = None,
    rulers: Sequence[Line] = (),
    diameter_warnings: Sequence[str] = (),
    series: Sequence[SeriesStatistics] = (),
) -> dict[str, Any]:
    """Return what the JSON file of these measurements holds, besides its checksum."""
    making = measurements.record
    return {
        "format_version": FORMAT_VERSION,
        "case": case.id if case and not case.private else None,
        "volumes_ml": _volumes(measurements, None),
        "product_sum_mm2": rounded(measurements.product_sum_mm2),
        "lesions": [
            {
                "number": number,
                "side": lesion.side,
                "center_mm": list(map(rounded, lesion.center_mm)),
                "volumes_ml": _volumes(measurements, lesion),
                "diameters": lesion.diameters and diameters_record(lesion.diameters),
                "merged_ml": _merged(measurements, lesion),
                "outer_diameters": lesion.outer_diameters
                and diameters_record(lesion.outer_diameters),
                "flair_diameters": lesion.flair_diameters
                and diameters_record(lesion.flair_diameters),
                "speck": lesion.is_speck,
            }
            for number, lesion in enumerate(measurements.lesions, start=1)
        ],
        "rulers": list(map(_line, rulers)),
        "merged_ml": _merged(measurements, None),
        "flair_product_sum_mm2": rounded(measurements.flair_product_sum_mm2),
        "diameter_warnings": list(diameter_warnings),
        "check_reasons": list(making.check_reasons),
        "notes": list(making.notes),
        "method": making.method,
        "parameters": dict(making.parameters),
        "version": making.version,
        "authorship": str(making.authorship),
        **({"series": list(map(series_record, series))} if series else {}),
    }


def _volumes(measurements: Measurements, lesion: Lesion | None) -> dict[str, float | None]:
    return {part.name.lower(): rounded(measurements.volume_ml(part, lesion)) for part in _PARTS}


def _merged(measurements: Measurements, lesion: Lesion | None) -> dict[str, float | None]:
    return {name: rounded(ml) for name, ml in measurements.merged_ml(lesion).items()}


def diameters_record(diameters: Diameters) -> dict[str, Any]:
    """Return two diameters as the JSON files hold them."""
    return {
        "long": _line(diameters.long),
        "short": _line(diameters.short),
        "product_mm2": rounded(diameters.product_mm2),
        "slice_thickness_mm": rounded(diameters.slice_thickness_mm),
        "measurable": diameters.measurable,
        "exclusion": diameters.exclusion and diameters.exclusion.value,
    }


def _line(line: Line) -> dict[str, Any]:
    return {
        "length_mm": rounded(line.length_mm),
        "start_mm": list(map(rounded, line.start)),
        "end_mm": list(map(rounded, line.end)),
    }


def rounded(value: float | None) -> float | None:
    """Round a number for a file."""
    return None if value is None else round(float(value), 4)


def _rows(record: dict[str, Any]) -> Iterator[dict[str, Cell]]:
    def volumes(of: dict[str, Any]) -> dict[str, Cell]:
        cells = {f"{name}_ml": value for name, value in of["volumes_ml"].items()}
        if merged := of["merged_ml"]:
            cells |= {"merged_tissues": "; ".join(merged), "merged_ml": sum(merged.values())}
        return cells

    yield {
        "item": "total",
        **volumes(record),
        "product_mm2": record["product_sum_mm2"],
        "flair_product_mm2": record["flair_product_sum_mm2"],
    }
    for lesion in record["lesions"]:
        row = {"item": "lesion", "number": lesion["number"], "side": lesion["side"]}
        row |= {**volumes(lesion), "speck": "yes" if lesion["speck"] else "no"}
        row |= zip(("x_mm", "y_mm", "z_mm"), lesion["center_mm"], strict=True)
        for prefix in ("", "outer_", "flair_"):
            if diameters := lesion[f"{prefix}diameters"]:
                cells = {
                    "length_mm": diameters["long"]["length_mm"],
                    "perpendicular_mm": diameters["short"]["length_mm"],
                    "product_mm2": diameters["product_mm2"],
                    "measurable": "yes" if diameters["measurable"] else "no",
                    "exclusion": diameters["exclusion"],
                }
                row |= {prefix + n: cell for n, cell in cells.items() if prefix + n in _COLUMNS}
        yield row
    for number, ruler in enumerate(record["rulers"], start=1):
        yield {"item": "ruler", "number": number, "length_mm": ruler["length_mm"]}
    yield from series_rows(record.get("series", ()))
