"""Summing up a list of outcomes: the report, the tables and the figures, with no images."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.cohort_files import REPORT, check_summary_files
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.workflows.grouping.cohort_grouping import CohortGrouping
from gliomap.core import InputError, OutputKind
from gliomap.core.io.files.atomic import report_write_errors
from gliomap.core.io.files.outputs import Output


def check_summary(
    folder: str | PathLike[str], options: AnalysisOptions | None = None, *, overwrite: bool = False
) -> None:
    """Raise now, before long work, what `save_summary` would for a file or a bad table."""
    folder, options = Path(folder), options or AnalysisOptions()
    CohortGrouping(options)
    if folder.is_file():
        raise InputError(f"Cannot write to {folder}: it is a file. Give a folder.")
    if folder.is_dir():
        Output(OutputKind.REPORT, overwrite).check(folder / REPORT)
    check_summary_files(folder, overwrite=overwrite, has_covariates=bool(options.covariates))


def save_summary(
    outcomes: Sequence[Outcome],
    folder: str | PathLike[str],
    options: AnalysisOptions | None = None,
    *,
    notes: Sequence[str] = (),
    overwrite: bool = False,
) -> list[str]:
    """Write `summary.csv`, the other tables, the figures and `report.html` for some outcomes.

    Cases are one patient's if they have one `patient_group`, or if their names or `options` say so.

    Parameters
    ----------
    outcomes
        One for each case and run, as from `run_batch`.
    folder
        Where to write. It is made if need be.
    options
        The baseline, the primary measure and the covariates.
    notes
        Sentences for the top of the report.
    overwrite
        Also replace files that were changed, or that are not gliomap's.

    Returns
    -------
    notes
        What the report says of the covariates, such as which cases have no row.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If there are no outcomes, the baseline is no run, or the covariates cannot be read.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.reports.cohort.outcomes import Outcome
    >>> from gliomap.app.workflows.cohort_summary import save_summary
    >>> from gliomap.core import Region
    >>> outcomes = [Outcome(f"p{n}", "unet", volumes_ml={Region.WHOLE: 10.0 * n}) for n in (1, 2)]
    >>> save_summary(outcomes, "tables")
    []
    >>> Path("tables/summary.csv").read_text().splitlines()[1][:37]
    'unet,whole,volume_ml,2,2,0,0,0,15.0,7'
    """
    from gliomap.app.reports.cohort.cohort_outputs import save_cohort_outputs  # slow to import

    folder, options = Path(folder), options or AnalysisOptions()
    check_summary(folder, options, overwrite=overwrite)
    if not outcomes:
        raise InputError("There are no outcomes to sum up. Give at least one.")
    groups = CohortGrouping(options).group_outcomes(outcomes)
    cohort = CohortAnalysis(list(map(groups.assigned, outcomes)), options, groups.subgroups)
    with report_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    told = [*notes, *groups.notes]
    save_cohort_outputs(folder, cohort, notes=told, overwrite=overwrite, overwrite_report=overwrite)
    return list(groups.notes)
