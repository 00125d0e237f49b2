"""Writing all that sums a cohort up: the report, the tables and the figures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.cohort_files import (
    COMPARISONS,
    FIGURES,
    LATEX,
    REPORT,
    SUBGROUPS,
    SUMMARY,
    summary_files,
)
from gliomap.app.reports.cohort.cohort_report import save_cohort_report
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.paper import score_figures, summary_tables
from gliomap.app.reports.cohort.paper.bland_altman import bland_altman_figure
from gliomap.app.reports.cohort.paper.latex_table import main_table
from gliomap.app.reports.cohort.paper.response_figures import spider_figure, waterfall_figure
from gliomap.app.reports.cohort.paper.vector_figure import VectorFigure
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.reports.cohort.response_plots import cohort_responses
from gliomap.core import InputError, Region
from gliomap.core.io.files.atomic import report_write_errors
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.spreadsheet import write_csv


def save_cohort_outputs(
    folder: Path,
    cohort: CohortAnalysis,
    *,
    notes: Sequence[str] = (),
    patients: Sequence[PatientOutcome] = (),
    picture_of: Callable[[Outcome], str] | None = None,
    raters: CohortAnalysis | None = None,
    overwrite: bool = False,
    overwrite_report: bool = False,
) -> None:
    """Write `report.html`, and those of the `summary_files` that have anything to say.

    Any other of them that is left from before is removed, unless someone has changed it.
    `overwrite` is for these files. See `save_cohort_report` for the rest.
    """
    save_cohort_report(
        folder / REPORT,
        cohort,
        notes=notes,
        patients=patients,
        picture_of=picture_of,
        raters=raters,
        overwrite=overwrite_report,
    )
    unwritten = summary_files()
    tables = (
        (SUMMARY, summary_tables.SUMMARY_COLUMNS, summary_tables.summary_rows),
        (COMPARISONS, summary_tables.COMPARISON_COLUMNS, summary_tables.comparison_rows),
        (SUBGROUPS, summary_tables.SUBGROUP_COLUMNS, summary_tables.subgroup_rows),
    )
    for name, columns, rows_of in tables:
        if (rows := list(rows_of(cohort))) or name == SUMMARY:
            write_csv(folder / name, columns, rows, Output(unwritten.pop(name), overwrite))
    for name, content in _documents(cohort, patients):
        with report_write_errors(path := folder / name):
            path.parent.mkdir(exist_ok=True)
        with Output(unwritten.pop(name), overwrite).write(path) as temporary:
            temporary.write_bytes(content)
    for name, kind in unwritten.items():
        with suppress(InputError, OSError):
            if (path := folder / name).exists():
                Output(kind).check(path)
                path.unlink()


def _documents(
    cohort: CohortAnalysis, patients: Sequence[PatientOutcome]
) -> Iterator[tuple[str, bytes]]:
    if table := main_table(cohort):
        yield LATEX, table.encode()
    for name, figure in _figures(cohort, patients):
        if figure:
            yield f"{FIGURES}/{name}.svg", figure.svg()
            yield f"{FIGURES}/{name}.pdf", figure.pdf()


def _figures(
    cohort: CohortAnalysis, patients: Sequence[PatientOutcome]
) -> Iterator[tuple[str, VectorFigure | None]]:
    for metric in cohort.metrics:
        yield metric.name, score_figures.score_figure(cohort, metric)
    volumes, dice = ({r: of(r) for r in Region} for of in (cohort.volumes, cohort.agreement))
    yield "volumes", score_figures.strip_figure("Volume (mL)", volumes, is_logarithmic=True)
    yield "agreement", score_figures.strip_figure("Dice between runs", dice, is_logarithmic=False)
    yield "differences", score_figures.difference_figure(cohort)
    yield "subgroups", score_figures.subgroup_figure(cohort)
    yield "bland_altman", bland_altman_figure(cohort)
    responses = cohort_responses(patients)
    yield "waterfall", waterfall_figure(responses)
    yield "spider", spider_figure(responses)
