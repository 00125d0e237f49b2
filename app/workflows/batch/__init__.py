"""Segmenting and scoring every case of a cohort, and following its patients."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from gliomap.app.reports.cohort.cohort_files import check_summary_files
from gliomap.app.reports.cohort.outcomes import Outcome, Outcomes
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.workflows.batch.batch_inputs import check_models, list_cases, make_paths_absolute
from gliomap.app.workflows.batch.case_numbers import cases_to_number, name_cases, other_names
from gliomap.app.workflows.batch.case_task import CaseTask
from gliomap.app.workflows.batch.earlier_batches import EarlierBatches
from gliomap.app.workflows.batch.fingerprints import (
    code_fingerprint,
    run_parameters,
    settings_fingerprint,
)
from gliomap.app.workflows.batch.following.cohort_patients import (
    CohortPatient,
    find_patients,
    following_hint,
    planned_visits,
)
from gliomap.app.workflows.batch.following.follow_cohort import (
    OnPatient,
    check_follow_up_table,
    follow_patients,
    with_earlier_patients,
    write_follow_up_table,
)
from gliomap.app.workflows.batch.key_file import KeyFile
from gliomap.app.workflows.batch.output_folder import check_output_location, locked_output
from gliomap.app.workflows.batch.own_methods.portable_runs import with_portable_methods
from gliomap.app.workflows.batch.predictions.prediction_files import (
    Prediction,
    find_predictions,
    match_predictions,
)
from gliomap.app.workflows.batch.predictions.prediction_schemes import (
    cohort_scheme,
    settle_predictions,
)
from gliomap.app.workflows.batch.results_table import ResultsTable
from gliomap.app.workflows.batch.scheduling import run_tasks, write_report
from gliomap.app.workflows.batch.workers.dask_workers import DaskWorkers
from gliomap.app.workflows.batch.workers.local_workers import LocalWorkers
from gliomap.app.workflows.cohorts import is_left_out_number, left_out_names, left_out_note
from gliomap.app.workflows.grouping.cohort_grouping import CohortGrouping
from gliomap.app.workflows.plan import Plan
from gliomap.app.workflows.reference_schemes import settle_references
from gliomap.core import CaseEntry, CaseSearch, InputError, Progress

logger = logging.getLogger(__name__)

_CASES_SHARE = 0.7  # of the time, if the patients are followed afterward


def run_batch(
    cases: str | os.PathLike[str] | Sequence[CaseEntry] | CaseSearch,
    plan: Plan,
    *,
    jobs: int = 1,
    progress: Progress | None = None,
    on_case: Callable[[Sequence[Outcome], int, int], None] | None = None,
    scheduler: str | None = None,
    on_note: Callable[[str], None] | None = None,
    on_patient: OnPatient | None = None,
) -> Outcomes:
    """Do each run of a plan on each case, and write the labels, the tables and the report.

    A bad case stops nothing, and what an earlier batch made from the same inputs is reused. The
    rows of earlier batches stay in the table and the report. With `plan.follow`, each patient is
    then followed on those labels, which gives `follow_up.csv` and a section of the report.

    Parameters
    ----------
    cases
        A folder or zip file, which is searched at every depth, or what `find_cases` or
        `search_cases` returned.
    plan
        The runs, and where their results go.
    jobs
        The number of worker processes. The work is done in another process even with one.
    progress
        Follows the batch, and can cancel it.
    on_case
        Called with each case's outcomes, the number of cases done, and their total.
    scheduler
        The address of a Dask scheduler, whose workers then do the work.
    on_note
        Called with each note on the batch as a whole: what was left out, the scheme of each folder
        of predictions, and where the rows are. The report has the first two.
    on_patient
        Called with each patient's `PatientOutcome` for each run, the number of patients done, and
        their total. A single patient's error is in these outcomes.

    Returns
    -------
    outcomes
        One for each case and run of this batch, in the order of the cases and then of the runs.

    Raises
    ------
    OverwriteNeeded
        If a table, the report or the key was changed since a batch wrote it, or is another file.
    SchemeNeeded
        If the label scheme of a folder of predictions cannot be told.
    InputError
        If the batch as a whole cannot run. A single case's error is in its outcomes.
    Cancelled
        If `progress` is cancelled. The table then holds the finished rows.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.workflows.batch import run_batch
    >>> from gliomap.app.workflows.plan import Plan, plan_runs
    >>> plan = Plan(Path("results"), plan_runs(["asc", "kmeans"]))
    >>> outcomes = run_batch("cohort", plan, jobs=2)  # doctest: +SKIP
    """
    if jobs < 1:
        raise InputError(f"jobs cannot be {jobs}. Give 1 or more.")
    progress = progress or Progress()
    progress.stage("Finding the cases", 0.0)
    plan = with_portable_methods(make_paths_absolute(plan))
    search = list_cases(cases, plan, progress)
    tasks = _plan_tasks(search.cases, plan, progress)
    notes = [*filter(None, [left_out_note(search, plan.number_cases)]), *check_models(plan)]
    patients: list[CohortPatient] = []
    if plan.follow:
        patients, on_tables = find_patients(search.cases, plan)
        notes += on_tables
        check_follow_up_table(plan)
    check_output_location(search.cases, plan)
    _check_outputs(plan)
    root = cases if isinstance(cases, str | os.PathLike) else None
    grouping = CohortGrouping(plan.analysis, planned_visits(plan, patients_only=True), root)
    inputs = (file for entry in search.cases for file in entry.inputs)
    key = KeyFile(plan.key_file, plan, inputs) if plan.key_file else None
    logger.info("The batch has %d cases and %d runs.", len(tasks), len(plan.runs))
    tell = on_note or (lambda _: None)

    with ExitStack() as stack:
        cluster = stack.enter_context(closing(DaskWorkers(scheduler))) if scheduler else None
        stack.enter_context(locked_output(plan))
        names = name_cases(search.cases, plan, progress)
        tasks = [replace(task, name=name) for task, name in zip(tasks, names, strict=True)]
        if key:
            left_out = zip(left_out_names(search, plan.number_cases), search.left_out, strict=True)
            key.write(
                [(task.name, task.entry.id, str(task.entry.folder)) for task in tasks],
                [(name, at.name, str(at)) for name, at in left_out if is_left_out_number(name)],
            )
        earlier = EarlierBatches(plan)
        others = other_names(search.cases, names, plan) if earlier.outcomes else {}
        renamed = {name: tasks[at] for name, at in others.items()}
        table = ResultsTable(plan, tasks, earlier, renamed, grouping)
        notes += table.groups.notes
        tasks = [replace(task, earlier=table.name_holders(task.name)) for task in tasks]
        if withheld := table.withheld_count():
            notes.append(
                f"The rows of {withheld} earlier case(s) are not shown, as they have no number. "
                "They return with a batch that includes them, or that does not number all cases."
            )
        for note in (*notes, *_scheme_notes(tasks[0])):
            tell(note)

        local = stack.enter_context(closing(LocalWorkers(jobs)))
        total = len(tasks)
        progress.stage(f"0 of {total} cases done", 0.0)
        of_cases = progress.part(0, _CASES_SHARE) if patients else progress
        try:
            for done, outcomes in enumerate(run_tasks(tasks, cluster or local, of_cases), 1):
                table.add(outcomes)
                if on_case:
                    on_case(outcomes, done, total)
                of_cases.stage(f"{done} of {total} cases done", done / (total + 1))
        finally:
            table.finish()
            if table.path != plan.table:
                tell(
                    f"{plan.table} is open in another program, or was saved there during the "
                    f"batch, so it is as it was. All rows are in {table.path}."
                )
        followed: list[PatientOutcome] = []
        last = total / (total + 1)
        if patients:
            last = _CASES_SHARE + (1 - _CASES_SHARE) * last
            of_patients = progress.part(_CASES_SHARE, last)
            followed = follow_patients(
                patients, tasks, table.new_outcomes(), cluster or local, of_patients, on_patient
            )
        progress.stage("Writing the report", last)
        rows = table.rows()
        followed, on_earlier = with_earlier_patients(followed, rows, plan)
        for note in (*on_earlier, *([] if followed else following_hint(search.cases, plan))):
            tell(note)
        if patients:
            write_follow_up_table(followed, plan)
        earlier.back_up_report()
        may_replace = earlier.may_replace(plan.report)
        notes += on_earlier
        subgroups = table.groups.subgroups
        write_report(rows, followed, subgroups, plan, local, progress, notes, may_replace)
    tables = f"{table.path}, {plan.follow_up_table}" if patients else table.path
    tell(f"Wrote {tables} and {plan.report}. The summary and the figures are beside them.")
    return Outcomes(table.new_outcomes())


def _check_outputs(plan: Plan) -> None:
    """Refuse, before any folder is made, a file that is to be kept or a baseline that is no run."""
    shown = (o for o in EarlierBatches(plan).outcomes if o.is_numbered or not plan.number_cases)
    plan.analysis.check_baseline([*(run.name for run in plan.runs), *(o.run for o in shown)])
    has_covariates = bool(plan.analysis.covariates)
    check_summary_files(plan.output, overwrite=plan.overwrite, has_covariates=has_covariates)


def _plan_tasks(entries: Sequence[CaseEntry], plan: Plan, progress: Progress) -> list[CaseTask]:
    """Make each case's task, still under its ID, with its predictions and their schemes settled."""
    parameters = {run.name: run_parameters(run) for run in plan.runs}
    references = settle_references(entries, plan.reference_scheme, progress)
    hidden = set(cases_to_number(entries, plan))
    shown = ["" if index in hidden else entry.id for index, entry in enumerate(entries)]
    predictions: dict[str, list[Prediction]] = {}
    for run in plan.runs:
        if run.predictions:
            files = find_predictions(run.predictions, entries, progress)
            matches = match_predictions(files, run.predictions, entries, shown)
            matched = [match for match in matches if isinstance(match, Path)]
            found = settle_predictions(run, matched, plan, cohort_scheme(entries, references))
            predictions[run.name] = [Prediction.of(match, found) for match in matches]
    code, settings = code_fingerprint(), settings_fingerprint()
    return [
        CaseTask(
            entry,
            entry.id,
            plan,
            plan.runs,
            {run: own[index] for run, own in predictions.items()},
            references[index],
            parameters,
            code,
            settings,
        )
        for index, entry in enumerate(entries)
    ]


def _scheme_notes(task: CaseTask) -> list[str]:
    return [
        f"The predictions of {run} are read as {found.reason}."
        for run, found in task.predictions.items()
        if found.reason
    ]
