"""The names of the files that sum a cohort up, and their check before the work."""

from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind

REPORT, LATEX, FIGURES = "report.html", "summary.tex", "figures"
SUMMARY, COMPARISONS, SUBGROUPS = "summary.csv", "comparisons.csv", "subgroups.csv"
TABLES = (SUMMARY, COMPARISONS, SUBGROUPS, LATEX)

_FIGURE_NAMES = (
    *("volumes", "agreement", "differences", "subgroups", "bland_altman", "waterfall", "spider"),
)


def summary_files() -> dict[str, OutputKind]:
    """Return the kind of each table and figure that may be written, by its path in the folder."""
    from gliomap.app.reports.cohort.analysis.score_metrics import ALL_METRICS  # loads SciPy

    names = (*ALL_METRICS, *_FIGURE_NAMES)
    figures = (f"{FIGURES}/{name}.{suffix}" for name in names for suffix in ("svg", "pdf"))
    return dict.fromkeys(TABLES, OutputKind.SUMMARY) | dict.fromkeys(figures, OutputKind.PICTURE)


def check_summary_files(folder: Path, *, overwrite: bool, has_covariates: bool) -> None:
    """Raise `InputError` if one of the `summary_files` is there and may not be replaced."""
    if (folder / FIGURES).is_file():
        raise InputError(f"Cannot write to {folder / FIGURES}: it is a file. Rename it.")
    for name, kind in summary_files().items():
        if (folder / name).exists() and (has_covariates or "subgroups" not in name):
            Output(kind, overwrite).check(folder / name)
