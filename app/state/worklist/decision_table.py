"""`decisions.csv`: a row for each case that was decided or has a note."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gliomap.app.reports.cohort.outcomes import SEPARATOR
from gliomap.app.state.case.case_decision import CaseDecision, OutlineFigures, ReadingStatus
from gliomap.app.workflows.batch.earlier_batches import is_locked
from gliomap.core import InputError, OutputKind, OverwriteNeeded, Region
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.spreadsheet import Cell, write_csv

LABELS_FOLDER = "accepted"
_COLUMNS = (
    *("case", "status", "note"),
    *(f"{region}_volume_ml" for region in Region),
    *("check", "check_reasons", "method", "decided", "labels"),
)
# The first that a spreadsheet neither holds nor has saved takes the rows.
TABLE_NAMES = ("decisions.csv", *(f"decisions-{number}.csv" for number in range(2, 10)))
_OUTPUT = Output(OutputKind.DECISIONS)


def write_decisions(folder: Path, decisions: Mapping[str, CaseDecision]) -> Path:
    """Write the table, and return its path. gliomap's copies under other names are removed."""
    rows = [
        _row(name, one)
        for name, one in sorted(decisions.items())
        if one.note or one.status is not ReadingStatus.UNREAD
    ]
    paths = [folder / name for name in TABLE_NAMES]
    for path in paths:
        try:
            write_csv(path, _COLUMNS, rows, _OUTPUT)
        except InputError as error:
            if path is paths[-1] or not (
                isinstance(error, OverwriteNeeded) or is_locked(path, error)
            ):
                raise
        else:
            break
    for outdated in paths[paths.index(path) + 1 :]:
        if outdated.exists() and may_replace_table(outdated):
            with suppress(OSError):
                outdated.unlink()
    return path


def may_replace_table(path: Path) -> bool:
    """Tell whether a table is absent, or is gliomap's own and no other program holds it."""
    try:
        if path.exists():
            path.open("rb+").close()
        _OUTPUT.check(path)
    except (OSError, InputError):
        return False
    return True


def _row(name: str, decision: CaseDecision) -> dict[str, Cell]:
    figures, is_decided = (
        decision.figures or OutlineFigures(),
        decision.status is not ReadingStatus.UNREAD,
    )
    return {
        "case": name,
        "status": decision.status,
        "note": decision.note,
        **{f"{region}_volume_ml": ml for region, ml in figures.volumes_ml.items()},
        "check": ("yes" if figures.check_reasons else "no") if decision.figures else None,
        "check_reasons": SEPARATOR.join(figures.check_reasons),
        "method": decision.method,
        "decided": decision.time if is_decided else None,
        "labels": f"{LABELS_FOLDER}/{name}.nii.gz" if decision.status.has_labels else None,
    }
