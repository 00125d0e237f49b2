"""A cohort's patients: their exams in order, what the tables say of them, and their names."""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gliomap.app.workflows.grouping.case_matching import agreed, group_cases, match_rows, some_of
from gliomap.app.workflows.grouping.visit_table import VisitRow, read_visits
from gliomap.app.workflows.plan import Plan
from gliomap.core import CaseEntry, InputError, Visit, exam_date
from gliomap.core.io.discovery.patient_groups import shared_name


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
    rows = planned_visits(plan)
    rows_of, unknown = match_rows(rows, entries)
    if plan.visit_table and len(unknown) == len(rows):
        raise InputError(
            f"{plan.visit_table} names no case of this batch. In its column case, give the cases' "
            "IDs or the names of their folders."
        )
    patients = [_patient(exams, entries, rows_of) for exams in group_cases(entries, rows_of)]
    if all(len(patient.exams) < 2 for patient in patients):
        raise InputError(
            "No patient has two exams to follow, going by the cases' tags and names. Say whose "
            "each case is in a table of visits, with the columns case and patient."
        )
    places = some_of([row.place for row in unknown])
    note = f"{len(unknown)} row(s) name no one case of this batch, and are not used: {places}."
    return patients, [note] * bool(unknown)


def planned_visits(plan: Plan, *, patients_only: bool = False) -> list[VisitRow]:
    """Read what the plan's tables of cases and of visits say of each case."""
    cases, visits = plan.case_table, plan.visit_table
    rows = read_visits(cases, required=False, patients_only=patients_only) if cases else []
    return rows + (read_visits(visits) if visits else [])


def following_hint(entries: Sequence[CaseEntry], plan: Plan) -> list[str]:
    """Return a note that offers to follow the patients, if any has several exams."""
    with suppress(InputError):
        count = sum(len(patient.exams) > 1 for patient in find_patients(entries, plan)[0])
        return [
            f"{count} patient(s) have several exams here, and were not followed over time. "
            "To follow them, give `follow=True`."
        ]
    return []


def _patient(
    exams: Sequence[int], entries: Sequence[CaseEntry], rows_of: Mapping[int, list[VisitRow]]
) -> CohortPatient:
    own = [rows_of.get(index, []) for index in exams]
    visits = tuple(
        Visit(
            agreed(rows, "date") or exam_date(entries[index]),
            agreed(rows, "steroids"),
            agreed(rows, "clinical_status"),
        )
        for index, rows in zip(exams, own, strict=True)
    )
    baselines = {at: rows[0].place for at, rows in enumerate(own) if agreed(rows, "baseline")}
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
        agreed(every, "radiotherapy_end"),
    )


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
