"""Finding and checking what a batch reads, before any work is done."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gliomap.app.workflows.batch.output_folder import without_results
from gliomap.app.workflows.batch.training_overlap import UNKNOWN_TRAINING, training_marks
from gliomap.app.workflows.cohorts import find_cohort, no_case_error
from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import CaseEntry, CaseSearch, InputError, Progress


def make_paths_absolute(plan: Plan) -> Plan:
    """Make the plan's paths absolute: a cluster's workers have working folders of their own."""

    def absolute(run: Run) -> Run:
        if run.predictions:
            return replace(run, predictions=run.predictions.absolute())
        given = {name: Path(path).absolute() for name, path in run.files().items()}
        return replace(run, settings={**run.settings, **given})

    return replace(plan, output=plan.output.absolute(), runs=tuple(map(absolute, plan.runs)))


def check_models(plan: Plan) -> list[str]:
    """Return a note for each model that does not know its training cases.

    Raises `InputError` if a model cannot be loaded, since it would fail on every case.
    """
    paths = {run.model: run.name for run in plan.runs if run.model}
    return [f"{run}: {UNKNOWN_TRAINING}" for path, run in paths.items() if not training_marks(path)]


def list_cases(
    cases: str | os.PathLike[str] | Sequence[CaseEntry] | CaseSearch, plan: Plan, progress: Progress
) -> CaseSearch:
    """List the cases of a folder or a list. There must be some, and their IDs must differ."""
    if isinstance(cases, str | os.PathLike):
        source, search = cases, find_cohort(cases, plan.patterns, plan.case_table, progress)
    elif plan.patterns or plan.case_table:
        raise InputError("Patterns and a table of cases need a folder to search. Give the folder.")
    else:
        source = "The list"
        search = cases if isinstance(cases, CaseSearch) else CaseSearch(list(cases), [])
    search = without_results(search, plan)
    if not search.cases:
        raise no_case_error(source, search, plan.number_cases)
    if len({entry.id.casefold() for entry in search.cases}) < len(search.cases):
        raise InputError("Two cases have the same ID. Find them with one call of find_cases.")
    return search
