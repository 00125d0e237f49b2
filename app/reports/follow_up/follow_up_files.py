"""Saving a follow-up as JSON, CSV or PDF."""

import json
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from gliomap.app.reports.follow_up.follow_up_record import (
    follow_up_record,
    follow_up_rows,
)
from gliomap.core import Case, InputError
from gliomap.core.io.export.destination import case_inputs
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.files.spreadsheet import write_csv
from gliomap.segmentation.follow_up.findings_over_time import FollowUp

FOLLOW_UP_SUFFIXES = (".pdf", ".csv", ".json")


def check_follow_up_path(
    path: Path, cases: Sequence[Case] = (), *, overwrite: bool = False
) -> None:
    """Raise `InputError` unless `save_follow_up` can write here."""
    _output(path, cases, overwrite).check(path)


def _output(path: Path, cases: Iterable[Case], overwrite: bool) -> Output:
    if path.suffix.lower() not in FOLLOW_UP_SUFFIXES:
        raise InputError(
            f"Cannot write {path}: a follow-up is PDF, CSV or JSON. "
            "End its name in .pdf, .csv or .json."
        )
    inputs = [file for case in cases for file in case_inputs(case)]
    return Output(OutputKind.FOLLOW_UP, overwrite, inputs=inputs)


def save_follow_up(
    follow_up: FollowUp,
    path: str | PathLike[str],
    *,
    identify: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a follow-up as a PDF report, a CSV table or JSON.

    Parameters
    ----------
    follow_up
        The result of `follow`.
    path
        The file to write, ending in `.pdf`, `.csv` or `.json`.
    identify
        Unless true, the file has no date, nothing else of `case.exam` and no private case's ID.
        Time is then in days since the baseline.
    overwrite
        Also replace a file that is not gliomap's own unchanged follow-up.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the suffix is another, or the file cannot be written or is one of the exams' own.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.reports.follow_up.follow_up_files import save_follow_up
    >>> from gliomap.sample_data import synthetic_series
    >>> from gliomap.segmentation import follow
    >>> cases = synthetic_series(spacing=4.0, exams=2)
    >>> save_follow_up(follow(cases, [case.reference for case in cases]), "patient.csv")
    >>> Path("patient.csv").read_text()[:24]
    'item,exam,case,date,days'
    """
    path = Path(path)
    output = _output(path, (one.exam.case for one in follow_up.exams), overwrite)
    output.check(path)
    if path.suffix.lower() == ".csv":
        rows = follow_up_rows(follow_up, identify=identify)
        write_csv(path, list(dict.fromkeys(name for row in rows for name in row)), rows, output)
        return
    if path.suffix.lower() == ".pdf":
        # ReportLab and Matplotlib take long to import.
        from gliomap.app.reports.follow_up.follow_up_report import follow_up_pdf

        content = follow_up_pdf(follow_up, identify=identify)
    else:
        content = json.dumps(follow_up_record(follow_up, identify=identify), indent=2).encode()
    with output.write(path) as temporary:
        temporary.write_bytes(content)
