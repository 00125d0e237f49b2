"""The patients and the subgroups of all cases in a cohort's table."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.analysis.distributions import Subgroup
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.workflows.grouping.case_matching import group_cases, match_rows, some_of
from gliomap.app.workflows.grouping.covariate_levels import split_by
from gliomap.app.workflows.grouping.covariate_table import CovariateTable, read_covariates
from gliomap.app.workflows.grouping.visit_table import VisitRow
from gliomap.app.workflows.patient_keys import compile_pattern, pattern_key
from gliomap.core import CaseEntry, InputError
from gliomap.core.io.discovery.patient_groups import patient_key


@dataclass(frozen=True)
class CohortGroups:
    """Each case's patient by a number from 1, the subgroups, and notes on both."""

    patients: Mapping[str, int]
    subgroups: Sequence[Subgroup] = ()
    notes: Sequence[str] = ()

    def assigned(self, outcome: Outcome) -> Outcome:
        """Give an outcome its patient's number."""
        number = self.patients.get(outcome.case)
        return (
            outcome if number == outcome.patient_group else replace(outcome, patient_group=number)
        )


def named_entry(name: str) -> CaseEntry:
    """Stand in for a case of which only the name is known."""
    return CaseEntry(name, Path(name), ())


@dataclass
class CohortGrouping:
    """Groups cases as some options ask. Making one reads and checks them, before any work.

    Attributes
    ----------
    visits
        Rows of other tables that say whose a case is.
    root
        The folder below which the patient pattern sees the paths.
    """

    options: AnalysisOptions
    visits: Sequence[VisitRow] = ()
    root: str | os.PathLike[str] | None = None
    _table: CovariateTable | None = field(init=False)

    def __post_init__(self) -> None:
        pattern, table = self.options.patient_pattern, self.options.covariates
        self._pattern = compile_pattern(pattern) if pattern else None
        self._table = None if table is None else read_covariates(table)

    def group_outcomes(self, outcomes: Sequence[Outcome]) -> CohortGroups:
        """Group the cases of some outcomes. Those that have a patient stay with that one's others.

        The pattern sees their names, and need not match these, as it may be meant for paths.
        """
        cases = {o.case: named_entry(o.case) for o in outcomes if o.patient_group is None}
        named = {o.case for o in outcomes if not o.is_numbered} - cases.keys()
        pattern = self._pattern
        links = {n: pattern_key(pattern, n, n) for n in named if pattern and pattern.search(n)}
        return self.group(cases, outcomes, links)

    def group(
        self,
        cases: Mapping[str, CaseEntry],
        earlier: Iterable[Outcome] = (),
        links: Mapping[str, str] | None = None,
    ) -> CohortGroups:
        """Group cases, by what the outputs call them, with any others that `earlier` rows have.

        Of those others only the name is known, and which cases were of their patient then.
        `links` gives some of them a key that they share with their patient's other cases.
        """
        former = {outcome.case: outcome.patient_group for outcome in earlier}
        every = {**cases, **{name: named_entry(name) for name in former if name not in cases}}
        names, entries = list(every), list(every.values())
        rows = self._table.rows_of(entries, names) if self._table else {}
        told = match_rows(self.visits, entries)[0]
        for index, row in rows.items():
            # A table of patients may spell one otherwise than a table of visits, which is kept.
            if not any(visit.patient for visit in told.get(index, ())):
                told[index] = [row]
        keys: list[set[Hashable]] = [set() for _ in names]
        for number, group in enumerate(group_cases(entries, told)):
            for index in group:
                keys[index].add(number)
        matched = {**(links or {}), **dict(zip(cases, self._pattern_keys(cases), strict=False))}
        for own, name in zip(keys, names, strict=True):
            own.update([matched[name]] if name in matched else [])
        # What was known before links the absent cases only, so that a mistake can be corrected.
        before = [{("was", former.get(n)), patient_key(named_entry(n))} for n in names]
        absent = set().union(*before[len(cases) :]) - {("was", None), None}
        numbers = _linked([own | (was & absent) for own, was in zip(keys, before, strict=True)])
        patients = dict(zip(names, numbers, strict=True))
        if not self._table:
            return CohortGroups(patients)
        return _with_subgroups(patients, self._table, {names[at]: row for at, row in rows.items()})

    def _pattern_keys(self, cases: Mapping[str, CaseEntry]) -> list[str]:
        if not (self._pattern and cases):
            return []
        root = self.root or os.path.commonpath([entry.folder.parent for entry in cases.values()])
        return [
            pattern_key(self._pattern, Path(os.path.relpath(e.path, root or ".")).as_posix(), name)
            for name, e in cases.items()
        ]


def _linked(keys: Sequence[set[Hashable]]) -> list[int]:
    """Give each case a number from 1; the same to cases that shared keys link."""
    first: dict[Hashable, int] = {}
    pairs = [(case, first.setdefault(key, case)) for case, own in enumerate(keys) for key in own]
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(keys), len(keys)))
    return list((connected_components(links, directed=False)[1] + 1).tolist())


def _with_subgroups(
    patients: Mapping[str, int], table: CovariateTable, rows: Mapping[str, VisitRow]
) -> CohortGroups:
    if not rows:
        raise InputError(
            f"{table.path} names no case of this cohort. In a column called case, give the cases' "
            "IDs or the names of their folders."
        )
    notes, subgroups, used = [], [], {row.place for row in rows.values()}
    if unmatched := [name for name in patients if name not in rows]:
        notes.append(f"{len(unmatched)} case(s) have no row of covariates: {some_of(unmatched)}.")
    if unused := [row.place for row in table.rows if row.place not in used]:
        notes.append(f"{len(unused)} row(s) of covariates fit no one case: {some_of(unused)}.")
    left_out = [f"{name} (it may identify someone)" for name in table.identifiers]
    for covariate, column in table.columns.items():
        cells = {name: column[rows[name].place] if name in rows else "" for name in patients}
        try:
            found, said = split_by(covariate, cells, patients)
        except InputError as why:
            left_out.append(f"{covariate} ({why})")
        else:
            subgroups += found
            notes += said
    if left_out:
        notes.append(f"These columns give no subgroups: {', '.join(left_out)}.")
    return CohortGroups(patients, subgroups, notes)
