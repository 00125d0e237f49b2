"""Scoring folders of predictions against folders of references, and raters against one another."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.cohort_files import check_summary_files
from gliomap.app.reports.cohort.cohort_outputs import save_cohort_outputs
from gliomap.app.reports.cohort.outcomes import Outcome, Outcomes, write_table
from gliomap.app.reports.cohort.rater_agreement import (
    CONSENSUS,
    RATERS_TABLE,
    PairScores,
    pairs_as_runs,
    write_raters_table,
)
from gliomap.app.workflows.grouping.cohort_grouping import CohortGrouping
from gliomap.app.workflows.label_folders.case_jobs import check_jobs, run_jobs
from gliomap.app.workflows.label_folders.consensus import TWO_MAPS, find_fusion
from gliomap.app.workflows.label_folders.paired_folders import Folder, name_folders, pair_folders
from gliomap.app.workflows.label_folders.scoring_job import ScoringJob
from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import InputError, OutputKind, Progress
from gliomap.core.io.files.atomic import report_write_errors
from gliomap.core.io.files.outputs import Output
from gliomap.core.metrics.lesion_rules import LesionChoice


@dataclass(frozen=True, repr=False)
class FolderScores:
    """What `score_folders` found.

    Attributes
    ----------
    outcomes
        The rows of `results.csv`: one for each case and folder of predictions or, without any, for
        each case and pair of raters.
    pairs
        With several raters, the rows of `raters.csv`.
    notes
        How the folders were read, and which files were not used.
    """

    outcomes: Sequence[Outcome]
    pairs: Sequence[PairScores]
    notes: Sequence[str]

    def __repr__(self) -> str:
        failed = sum(outcome.error is not None for outcome in self.outcomes)
        return f"<FolderScores: {len(self.outcomes)} outcomes, {failed} failed>"

    def to_pandas(self) -> Any:
        """Return the `outcomes` as a `pandas.DataFrame`, with the columns of `results.csv`."""
        return Outcomes(self.outcomes).to_pandas()


def score_folders(
    predictions: Folder | Iterable[Folder],
    references: Folder | Iterable[Folder],
    output: str | os.PathLike[str] | None = None,
    *,
    scheme: str | None = None,
    reference_scheme: str | None = None,
    schemes: Mapping[str, str] | None = None,
    consensus: str = "majority",
    lesions: LesionChoice = None,
    rano: bool = False,
    analysis: AnalysisOptions | None = None,
    take_grid: bool = False,
    other_exam: bool = False,
    number_cases: bool | None = None,
    key_file: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    on_note: Callable[[str], None] | None = None,
) -> FolderScores:
    """Score folders of label files against their references. No images are needed.

    Files are paired by name. A case without a prediction is a failure, and stops nothing.

    Parameters
    ----------
    predictions
        One ``[NAME=]FOLDER`` or several, each a folder or zip file. It may be empty if there are
        several raters.
    references
        One folder, or one for each rater. Raters are scored against one another, and predictions
        against each of them and against their consensus, which then is the reference.
    output
        The folder for `results.csv`, `summary.csv`, `report.html` and the other files of a batch,
        and `raters.csv`. By default nothing is written.
    scheme, reference_scheme
        The label scheme of the predictions and the references that have no metadata. By default it
        is inferred for each folder as a whole.
    schemes
        The schemes of single folders, by their names. They outrank metadata.
    consensus
        How raters are fused: ``"majority"`` or ``"staple"``.
    lesions
        The rules of the lesion-wise scores, as in `score`.
    rano
        Also measure the RANO diameters, which takes several times as long as scoring.
    analysis
        The baseline, the primary measure, the covariates and the patients.
    take_grid, other_exam
        As in `score`.
    number_cases
        Whether numbers take the place of the cases' names. By default they do if any file is DICOM.
    key_file
        Where to write which number is which case.
    overwrite
        Also replace files that are not gliomap's own unchanged outputs.
    jobs
        The number of processes. By default there is one for each core, if the cases are many.
    progress
        Follows the work, and can cancel it.
    on_note
        Called with each of the notes, before the work.

    Returns
    -------
    FolderScores
        The outcomes, in the order of the cases and then of the folders.

    Raises
    ------
    SchemeNeeded
        If the label scheme of a folder cannot be told.
    InputError
        If nothing can be paired, or an output cannot be written.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.workflows.label_folders.scoring import score_folders
    >>> from gliomap.core import save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> for file in (Path("unet/p1.nii.gz"), Path("truth/p1_seg.nii.gz")):
    ...     file.parent.mkdir()
    ...     _ = save_labels(synthetic_case(spacing=4.0).reference, file)
    >>> (outcome,) = score_folders("unet", "truth").outcomes
    >>> outcome.case, outcome.run, outcome.scores["whole"].dice
    ('p1', 'unet', 1.0)
    """
    check_jobs(jobs)
    find_fusion(consensus)
    progress, tell = progress or Progress(), on_note or (lambda _: None)
    runs, raters = name_folders([predictions, references], schemes)
    _check_folders(runs, raters)
    plan = Plan(
        Path(output or "").absolute(),
        (*runs, *raters),
        reference_scheme=reference_scheme,
        prediction_scheme=scheme,
        take_grid=take_grid,
        overwrite=overwrite,
        analysis=analysis or AnalysisOptions(),
        lesions=lesions,
    )
    plan.analysis.check_baseline(run.name for run in runs)
    grouping = CohortGrouping(plan.analysis)
    if output is not None:
        _check_outputs(plan, has_raters=len(raters) > 1)

    progress.stage("Pairing the files", 0.0)
    paired = pair_folders(
        raters,
        runs,
        rater_scheme=reference_scheme,
        prediction_scheme=scheme,
        number_cases=number_cases,
        progress=progress,
    )
    cases = paired.cases
    groups = grouping.group({case.name: case.entry for case in cases})
    notes = [*paired.notes, *groups.notes, *(_rater_notes(raters, consensus) if runs else ())]
    for note in notes:
        tell(note)
    if output is not None:
        with report_write_errors(plan.output):
            plan.output.mkdir(parents=True, exist_ok=True)
    if key_file:
        paired.write_key(Path(key_file), plan)

    work = [ScoringJob(case, plan, consensus, rano, other_exam) for case in cases]
    done = {found[0].outcome.case: found for found in run_jobs(work, jobs, progress) if found}
    pairs = [
        replace(pair, outcome=groups.assigned(pair.outcome))
        for case in cases
        for pair in done.get(case.name, ())
    ]
    if not pairs:
        raise InputError("No two raters have a case in common. Name their files alike.")
    if len(raters) == 1:
        scores = FolderScores([pair.outcome for pair in pairs], [], notes)
    else:
        fused = [pair.outcome for pair in pairs if pair.reference == CONSENSUS]
        scores = FolderScores(fused or [pair.as_run() for pair in pairs], pairs, notes)
    if output is not None:
        progress.stage("Writing the report", len(cases) / (len(cases) + 1))
        cohort = CohortAnalysis(scores.outcomes, plan.analysis, groups.subgroups)
        _write_outputs(scores, cohort, plan, has_predictions=bool(runs))
    return scores


def _check_folders(runs: Sequence[Run], raters: Sequence[Run]) -> None:
    if not raters or len(runs) + len(raters) < 2:
        raise InputError(
            "There is nothing to compare. Give predictions and references, or several raters."
        )
    if len(raters) > 1 and any(run.name == CONSENSUS for run in (*runs, *raters)):
        raise InputError(
            f"With several raters no folder can be called {CONSENSUS}. Name it, as in NAME=FOLDER."
        )


def _rater_notes(raters: Sequence[Run], method: str) -> list[str]:
    if len(raters) == 1:
        return []
    names = ", ".join(run.name for run in raters)
    return [
        f"The reference is the consensus ({method}) of {names}.",
        *[TWO_MAPS] * (len(raters) == 2),
    ]


def _check_outputs(plan: Plan, *, has_raters: bool) -> None:
    """Refuse, before the work, a file that is to be kept."""
    if plan.state.exists():
        raise InputError(
            f"Cannot write to {plan.output}: it holds a batch's results. Choose another folder."
        )
    if plan.output.exists():
        tables = [plan.table.name, *[RATERS_TABLE] * has_raters]
        Output(OutputKind.RESULTS, plan.overwrite).check_folder(plan.output, tables)
        Output(OutputKind.REPORT, plan.overwrite).check(plan.report)
        has_covariates = bool(plan.analysis.covariates)
        check_summary_files(plan.output, overwrite=plan.overwrite, has_covariates=has_covariates)


def _write_outputs(
    scores: FolderScores, cohort: CohortAnalysis, plan: Plan, *, has_predictions: bool
) -> None:
    write_table(scores.outcomes, plan.table, overwrite=plan.overwrite)
    table = plan.output / RATERS_TABLE
    if scores.pairs:
        write_raters_table(scores.pairs, table, overwrite=plan.overwrite)
    else:
        with suppress(InputError, OSError):  # one from before goes, unless someone has changed it
            Output(OutputKind.RESULTS).check(table)
            table.unlink()
    # Without predictions, the pairs of raters are the report's runs already.
    beside = pairs_as_runs(scores.pairs) if has_predictions else []
    save_cohort_outputs(
        plan.output,
        cohort,
        notes=scores.notes,
        raters=CohortAnalysis(beside) if beside else None,
        overwrite=plan.overwrite,
        overwrite_report=plan.overwrite,
    )
