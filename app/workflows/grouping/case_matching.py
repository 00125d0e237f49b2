"""Which case a table's row is on, and which cases are one patient's by tables, tags and names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gliomap.app.workflows.grouping.visit_table import VisitRow
from gliomap.core import CaseEntry, InputError, group_by_patient

_MAX_LISTED = 5
_WORD = re.compile(r"[^\W_]+")


def match_rows(
    rows: Iterable[VisitRow], entries: Sequence[CaseEntry], names: Sequence[str] = ()
) -> tuple[dict[int, list[VisitRow]], list[VisitRow]]:
    """Find each row's case: by its ID, by the ID's words, or by the end of its folder's path.

    Last come the `names` that the outputs give the cases. The rows that fit none are returned too.
    """
    found: dict[tuple[str, str], list[int]] = {}
    for index, entry in enumerate(entries):
        parts = entry.folder.parts
        ends = {words("/".join(parts[at:])) for at in range(len(parts))}
        keys = [("id", entry.id), ("words", words(entry.id)), *(("path", end) for end in ends)]
        for key in keys:
            found.setdefault(key, []).append(index)
    found |= {("name", name): [index] for index, name in enumerate(names)}
    rows_of: dict[int, list[VisitRow]] = {}
    unknown: list[VisitRow] = []
    for row in rows:
        keys = [("id", row.case), ("words", words(row.case)), ("path", words(row.case))]
        keys.append(("name", row.case))
        cases = next((found[key] for key in keys if key in found), [])
        (rows_of.setdefault(cases[0], []) if len(cases) == 1 else unknown).append(row)
    return rows_of, unknown


def words(text: str) -> str:
    """Reduce a name to its words in lower case."""
    return " ".join(_WORD.findall(text.casefold()))


def group_cases(
    entries: Sequence[CaseEntry], rows_of: Mapping[int, list[VisitRow]]
) -> list[list[int]]:
    """List each patient's cases. One that no table assigns stays with those that it is found with.

    A patient's exams keep the order of their names if those tell the patient, else the table's.
    """
    index_of = {id(entry): index for index, entry in enumerate(entries)}
    labels = {index: agreed(rows, "patient") for index, rows in rows_of.items()}
    parts: dict[str | int, list[list[int]]] = {}
    for number, found in enumerate(group_by_patient(entries)):
        indices = [index_of[id(entry)] for entry in found]
        given = {label.casefold() for index in indices if (label := labels.get(index))}
        default = next(iter(given)) if len(given) == 1 else number
        own: dict[str | int, list[int]] = {}
        for index in indices:
            own.setdefault((labels.get(index) or "").casefold() or default, []).append(index)
        for key, part in own.items():
            parts.setdefault(key, []).append(part)
    listed = {index: place for place, index in enumerate(rows_of)}
    groups = []
    for own_parts in parts.values():
        exams = [index for part in own_parts for index in part]
        if len(own_parts) > 1:
            exams.sort(key=lambda index: listed.get(index, len(listed)))
        groups.append(exams)
    return groups


def agreed(rows: Iterable[VisitRow], column: str) -> Any:
    """Return the one value that some rows have in a column, or None if they have none."""
    places = {value: row.place for row in rows if (value := getattr(row, column)) is not None}
    if len(places) > 1:
        first, second, *_ = places.values()
        raise InputError(f"{first} and {second} differ in the {column}. Correct one.")
    return next(iter(places), None)


def some_of(texts: Sequence[str]) -> str:
    """List the first few texts for a note."""
    return "; ".join(texts[:_MAX_LISTED]) + " and more" * (len(texts) > _MAX_LISTED)
