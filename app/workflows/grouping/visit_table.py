"""Reading what a CSV table says of each case's patient, date and treatment."""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gliomap.core import ClinicalStatus, InputError, Steroids
from gliomap.core.io.tables.csv_rows import CsvRow, read_rows
from gliomap.core.io.tables.number_parsing import is_missing

# The spellings of each column, without separators. Of several, the earliest is taken.
_COLUMNS = {
    "case": ("case", "caseid", "casename", "examid", "examname", "exam", "id"),
    "patient": ("patient", "patientid", "subject", "subjectid", "participantid", "patientname"),
    "date": ("date", "examdate", "studydate", "scandate", "visitdate"),
    "steroids": ("steroids", "corticosteroids"),
    "clinical_status": ("clinicalstatus", "clinical"),
    "radiotherapy_end": ("radiotherapyend", "endofradiotherapy", "rtend"),
    "baseline": ("baseline", "isbaseline"),
}
# Year first, which is the one order that cannot be misread. A spreadsheet may add a time.
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[ T][\d:.]+)?")
_YES_OR_NO = dict.fromkeys(("yes", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "false", "0"), False
)


@dataclass(frozen=True)
class VisitRow:
    """A table's row on one case. `place` names its file and line; None is an empty cell."""

    place: str
    case: str
    patient: str | None = None
    date: datetime.date | None = None
    steroids: Steroids | None = None
    clinical_status: ClinicalStatus | None = None
    radiotherapy_end: datetime.date | None = None
    baseline: bool | None = None


def read_visits(
    path: Path, *, required: bool = True, patients_only: bool = False
) -> list[VisitRow]:
    """Read a table's rows. Unless `required`, it is a table of cases, and may have none.

    With `patients_only`, the other columns are not read. No message quotes a cell, which may name
    a patient or give a date.
    """
    try:
        for delimiter in ",;\t|":
            rows = read_rows(path, delimiter)[0]
            for at, header in enumerate(rows):
                columns = known_columns(header)
                if patients_only:
                    columns = {k: at for k, at in columns.items() if k in ("case", "patient")}
                if not required and "case" not in columns and "patient" in columns:
                    columns["case"] = columns.pop("patient")  # as a table of cases takes it
                if "case" in columns and len(columns) > 1:
                    return list(_visit_rows(path, header, columns, rows[at + 1 :]))
        if required:
            others = ", ".join(list(_COLUMNS)[1:])
            raise InputError(f"it has no header with the column case and one of {others}. Add it.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return []


def known_columns(header: CsvRow) -> dict[str, int]:
    """Find where a header has the case, the patient and the columns of a visit."""
    names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header.cells]
    found = {
        column: [names.index(one) for one in spellings if one in names]
        for column, spellings in _COLUMNS.items()
    }
    return {column: places[0] for column, places in found.items() if places}


def data_rows(header: CsvRow, rows: list[CsvRow]) -> Iterator[CsvRow]:
    """Yield the rows that are no comment or repeated header, with a cell for each column."""
    width = len(header.cells)
    for line, cells in rows:
        if cells == header.cells or cells[0].startswith("#"):
            continue
        if any(cells[width:]):
            raise InputError(
                f"line {line} has more cells than the header. Quote one with the delimiter."
            )
        yield CsvRow(line, cells + [""] * (width - len(cells)))


def _visit_rows(
    path: Path, header: CsvRow, columns: Mapping[str, int], rows: list[CsvRow]
) -> Iterator[VisitRow]:
    for row in data_rows(header, rows):
        values: dict[str, Any] = {}
        for column, at in columns.items():
            cell = row.cells[at]
            parse, expected = _PARSERS[column]
            try:
                values[column] = parse(cell)
            except (KeyError, ValueError):
                if not is_missing(cell):
                    raise InputError(
                        f"line {row.line} has no valid {column}. Give {expected}, or nothing."
                    ) from None
        if values.get("case"):
            yield VisitRow(f"{path.name}, line {row.line}", **values)
        elif any(values.values()):
            raise InputError(f"line {row.line} names no case. Fill it in.")


def _date(cell: str) -> datetime.date:
    if found := _DATE.fullmatch(cell):
        return datetime.date(*map(int, filter(None, found.groups())))
    raise ValueError(cell)


_A_DATE = (_date, "a date with the year first, as in 2021-03-04")
# For each column, what reads a cell, and what a valid one is.
_PARSERS: dict[str, tuple[Callable[[str], object], str]] = {
    "case": (str, ""),
    "patient": (lambda cell: None if is_missing(cell) else cell, ""),
    "date": _A_DATE,
    "steroids": (lambda cell: Steroids(cell.lower()), f"one of {', '.join(Steroids)}"),
    "clinical_status": (lambda cell: ClinicalStatus(cell.lower()), " or ".join(ClinicalStatus)),
    "radiotherapy_end": _A_DATE,
    "baseline": (lambda cell: _YES_OR_NO[cell.lower()], "yes or no"),
}
