"""A cohort's patients: their exams in order, what the tables say of them, and their names."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gliomap.app.workflows.batch.following.visit_table import VisitRow, read_visits
from gliomap.app.workflows.plan import Plan
from gliomap.core import CaseEntry, InputError, Visit, exam_date, group_by_patient
from gliomap.core.io.discovery.patient_groups import shared_name

_MAX_LISTED_ROWS = 5  # of those that name no case
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class CohortPatient:
    """One patient's exams.

    Attributes
    ----------
    exams, visits
        Each exam's index among the cases, and its visit. Exams without a date go by this order.
    label
        What a table calls the patient, if one does.
    baseline
        The baseline's place in `exams`, if a table gives it.
    radiotherapy_end
        The last day of radiotherapy, if a table gives it.
    """

    exams: tuple[int, ...]
    visits: tuple[Visit, ...]
    label: str | None = None
    baseline: int | None = None
    radiotherapy_end: datetime.date | None = None


def find_patients(
    entries: Sequence[CaseEntry], plan: Plan
) -> tuple[list[CohortPatient], list[str]]:
    """Group the cases by the plan's tables, or else by their tags and names. Also return notes."""
    rows = read_visits(plan.case_table, required=False) if plan.case_table else []
    rows += read_visits(plan.visit_table) if plan.visit_table else []
    rows_of, unknown = _match_rows(rows, entries)
    if plan.visit_table and len(unknown) == len(rows):
        raise InputError(
            f"{plan.visit_table} names no case of this batch. In its column case, give the cases' "
            "IDs or the names of their folders."
        )
    patients = [_patient(exams, entries, rows_of) for exams in _groups(entries, rows_of)]
    if all(len(patient.exams) < 2 for patient in patients):
        raise InputError(
            "No patient has two exams to follow, going by the cases' tags and names. Say whose "
            "each case is in a table of visits, with the columns case and patient."
        )
    places = "; ".join(row.place for row in unknown[:_MAX_LISTED_ROWS])
    more = " and more" * (len(unknown) > _MAX_LISTED_ROWS)
    note = (
        f"{len(unknown)} row(s) name no one case of this batch, and are not used: {places}{more}."
    )
    return patients, [note] * bool(unknown)


def following_hint(entries: Sequence[CaseEntry], plan: Plan) -> list[str]:
    """Return a note that offers to follow the patients, if any has several exams."""
    with suppress(InputError):
        count = sum(len(patient.exams) > 1 for patient in find_patients(entries, plan)[0])
        return [
            f"{count} patient(s) have several exams here, and were not followed over time. "
            "To follow them, give `follow=True`."
        ]
    return []


def _match_rows(
    rows: Iterable[VisitRow], entries: Sequence[CaseEntry]
) -> tuple[dict[int, list[VisitRow]], list[VisitRow]]:
    """Find each row's case: by its ID, by the ID's words, or by the end of its folder's path."""
    found: dict[tuple[str, str], list[int]] = {}
    for index, entry in enumerate(entries):
        parts = entry.folder.parts
        ends = {_words("/".join(parts[at:])) for at in range(len(parts))}
        keys = [("id", entry.id), ("words", _words(entry.id)), *(("path", end) for end in ends)]
        for key in keys:
            found.setdefault(key, []).append(index)
    rows_of: dict[int, list[VisitRow]] = {}
    unknown: list[VisitRow] = []
    for row in rows:
        keys = [("id", row.case), ("words", _words(row.case)), ("path", _words(row.case))]
        cases = next((found[key] for key in keys if key in found), [])
        (rows_of.setdefault(cases[0], []) if len(cases) == 1 else unknown).append(row)
    return rows_of, unknown


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def _groups(entries: Sequence[CaseEntry], rows_of: Mapping[int, list[VisitRow]]) -> list[list[int]]:
    """List each patient's cases. One that no table assigns stays with those that it is found with.

    A patient's exams keep the order of their names if those tell the patient, else the table's.
    """
    index_of = {entry.id: index for index, entry in enumerate(entries)}
    labels = {index: _agreed(rows, "patient") for index, rows in rows_of.items()}
    parts: dict[str | int, list[list[int]]] = {}
    for number, found in enumerate(group_by_patient(entries)):
        indices = [index_of[entry.id] for entry in found]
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


def _patient(
    exams: Sequence[int], entries: Sequence[CaseEntry], rows_of: Mapping[int, list[VisitRow]]
) -> CohortPatient:
    own = [rows_of.get(index, []) for index in exams]
    visits = tuple(
        Visit(
            _agreed(rows, "date") or exam_date(entries[index]),
            _agreed(rows, "steroids"),
            _agreed(rows, "clinical_status"),
        )
        for index, rows in zip(exams, own, strict=True)
    )
    baselines = {at: rows[0].place for at, rows in enumerate(own) if _agreed(rows, "baseline")}
    if len(baselines) > 1:
        first, second, *_ = baselines.values()
        raise InputError(f"{first} and {second} give one patient two baselines. Keep one.")
    every = [row for rows in own for row in rows]
    label = next((row.patient for row in every if row.patient), None)
    return CohortPatient(
        tuple(exams),
        visits,
        label,
        min(baselines, default=None),
        _agreed(every, "radiotherapy_end"),
    )


def _agreed(rows: Iterable[VisitRow], column: str) -> Any:
    """Return the one value that some rows have in a column, or None if they have none."""
    places = {value: row.place for row in rows if (value := getattr(row, column)) is not None}
    if len(places) > 1:
        first, second, *_ = places.values()
        raise InputError(f"{first} and {second} differ in the {column}. Correct one.")
    return next(iter(places), None)


def name_patients(
    patients: Sequence[CohortPatient], entries: Sequence[CaseEntry], names: Sequence[str]
) -> list[str]:
    """Name each patient. `names` are what the batch calls the cases.

    A patient with a numbered case takes the lowest of those numbers, which stays as exams are
    added. The others have a table's name, or what their cases' IDs share, or else their first ID.
    """

    def name(patient: CohortPatient) -> str:
        if numbers := [names[at] for at in patient.exams if names[at] != entries[at].id]:
            return min(numbers, key=lambda one: (len(one), one)).replace("case", "patient")
        return patient.label or shared_name([entries[at] for at in patient.exams])

    wanted = list(map(name, patients))
    uses = Counter(wanted)
    return [
        one if one and uses[one] == 1 else names[patient.exams[0]]
        for one, patient in zip(wanted, patients, strict=True)
    ]
