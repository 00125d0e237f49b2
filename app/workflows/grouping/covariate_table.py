"""Reading a CSV table of covariates, and finding each case's row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from gliomap.app.workflows.grouping.case_matching import match_rows, words
from gliomap.app.workflows.grouping.visit_table import VisitRow, data_rows, known_columns
from gliomap.core import CaseEntry, InputError
from gliomap.core.io.tables.csv_rows import CsvRow, read_rows
from gliomap.core.io.tables.number_parsing import is_missing

MAX_COVARIATES = 40  # each adds rows for every run, region and score

# What has a name and is no person, as in "site name".
_NAMED_THINGS = "site|cent(?:er|re)|hospital|institution|scanner|model|drug|treatment|cohort|group"
# Columns that identify people. Their values must not become the names of subgroups.
_IDENTIFIER = re.compile(
    rf"(?!.*\b(?:{_NAMED_THINGS})).*name(?:s|\b).*"
    r"|(?:(?:case|patient|subject|participant|exam|study|record) ?)?(?:id|number|no)?"
    r"|.*\b(?:patient|pt|subject|record) ?ids?"
    r"|.*\b(?:patient|pt|record|hospital|nhs) ?(?:number|no)"
    r"|.*\b(?:mrn|dob|uid|accession|birth\w*|\w*(?<!vali)(?<!candi)date|initials|address|phone)\b.*"
)


@dataclass(frozen=True)
class CovariateTable:
    """A table whose rows are on cases or, if it has no column case, on patients.

    Attributes
    ----------
    rows
        Each row's place, case and patient.
    columns
        By a covariate's name, its cell for the place of each row.
    identifiers
        The names of the columns that are left out since they may identify someone.
    """

    path: Path
    rows: Sequence[VisitRow]
    columns: Mapping[str, Mapping[str, str]]
    identifiers: Sequence[str]
    is_by_patient: bool

    def rows_of(self, entries: Sequence[CaseEntry], names: Sequence[str]) -> dict[int, VisitRow]:
        """Find the row of each case that has one. `names` are what the outputs call the cases."""
        if self.is_by_patient:
            by_words = {words(row.case): row for row in self.rows}
            keys = (filter(by_words.get, _patient_spellings(entry)) for entry in entries)
            return {at: by_words[key] for at, own in enumerate(keys) if (key := next(own, ""))}
        matched = match_rows(self.rows, entries, names)[0]
        for first, *others in matched.values():
            if others:
                raise InputError(f"{first.place} and {others[0].place} are of one case. Keep one.")
        return {index: rows[0] for index, rows in matched.items()}


def _patient_spellings(entry: CaseEntry) -> Iterator[str]:
    """Yield the beginnings of a case's ID, the longest first, and then its last folders' names."""
    parts = words(entry.id).split()
    yield from (" ".join(parts[:end]) for end in range(len(parts), 0, -1))
    yield from filter(None, map(words, reversed(entry.folder.parts[-2:])))


def read_covariates(table: str | PathLike[str]) -> CovariateTable:
    """Read a table of covariates, or raise `InputError`. No message quotes a cell."""
    path = Path(table)
    try:
        for delimiter in ",;\t|":
            rows = read_rows(path, delimiter)[0]
            for at, header in enumerate(rows):
                if len(header.cells) > 1 and {"case", "patient"} & set(known_columns(header)):
                    return _table(path, header, list(data_rows(header, rows[at + 1 :])))
        raise InputError("it has no header with the column case or patient, and another. Add it.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _is_identifier(column: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)  # as DICOM's AccessionNumber
    return bool(_IDENTIFIER.fullmatch(words(spaced)))


def _table(path: Path, header: CsvRow, rows: Sequence[CsvRow]) -> CovariateTable:
    keys = {name: at for name, at in known_columns(header).items() if name in ("case", "patient")}
    others = [
        (name, at) for at, name in enumerate(header.cells) if name and at not in keys.values()
    ]
    identifiers = [name for name, _ in others if _is_identifier(name)]
    places = {name: at for name, at in others if name not in identifiers}
    if len(places) + len(identifiers) < len(others):
        raise InputError("two columns have the same name. Rename one.")
    if len(places) > MAX_COVARIATES:
        raise InputError(f"it has over {MAX_COVARIATES} covariates. Keep those that you need.")
    named: dict[str, VisitRow] = {}
    columns: dict[str, dict[str, str]] = {name: {} for name in places}
    for line, cells in rows:
        own = {name: cells[at] for name, at in keys.items() if not is_missing(cells[at])}
        if not (key := own.get("case" if "case" in keys else "patient")):
            raise InputError(f"line {line} names no case or patient. Fill it in.")
        row = VisitRow(f"{path.name}, line {line}", key, own.get("patient"))
        if (first := named.setdefault(key if "case" in keys else words(key), row)) is not row:
            raise InputError(f"line {line} repeats {first.place}. Keep one.")
        for name, at in places.items():
            columns[name][row.place] = cells[at]
    return CovariateTable(path, list(named.values()), columns, identifiers, "case" not in keys)
