"""What earlier batches left in an output folder: their rows, their table and their report."""

import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.stored_outcomes import (
    TableRow,
    outcome_from_json,
    outcome_to_json,
    read_table,
)
from gliomap.app.workflows.batch.records import ResultRecord, digest_if_readable, records_folder
from gliomap.app.workflows.plan import Plan
from gliomap.core import InputError, OutputKind, OverwriteNeeded, atomic_path
from gliomap.core.io.files.atomic import report_write_errors
from gliomap.core.io.files.outputs import Output

_FORMAT = 1
# A report of 0.2.0 has this near its start, and no checksum.
_OLD_REPORT, _OLD_REPORT_BYTES = " · gliomap 0.2.0 · ".encode(), 2**14
_DAMAGE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


class EarlierBatches:
    """The rows of a folder's earlier batches. Making one checks that its files may be replaced.

    The rows are stored apart from the table, which a spreadsheet may round, lock or save again.

    Attributes
    ----------
    outcomes
        The earlier rows.
    marks
        By the name of a case, the mark of the exam that its rows are of.
    count
        How many batches have written here.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._path = records_folder(plan) / ".rows.json"  # no run's name begins with a dot
        self.outcomes: list[Outcome] = []
        self.marks: dict[str, str] = {}
        # The digests of files without a checksum that may be replaced for as long as they stay so.
        self._vouched: dict[str, str | None] = {}
        if not self._load():
            self._read_table()
        self.count = max((outcome.batch for outcome in self.outcomes), default=0)
        if plan.overwrite:
            self._vouched = {p.name: digest_if_readable(p) for p in (plan.table, plan.report)}
        self._check(plan.table, OutputKind.RESULTS)
        self._check(plan.report, OutputKind.REPORT)

    def may_replace(self, path: Path) -> bool:
        """Tell whether the table or the report may be replaced, whatever its checksum says."""
        vouched = self._vouched.get(path.name)
        return vouched is not None and vouched == digest_if_readable(path)

    def store(self, outcomes: Sequence[Outcome], marks: Mapping[str, str]) -> None:
        """Store all rows, and the marks of their exams, for the next batch."""
        vouched = {} if self._plan.overwrite else self._vouched
        content = {"format": _FORMAT, "vouched": vouched, "rows": [*map(outcome_to_json, outcomes)]}
        with atomic_path(self._path) as temporary:
            temporary.write_text(json.dumps(content | {"marks": marks}))

    def _load(self) -> bool:
        with suppress(*_DAMAGE_ERRORS):
            content = json.loads(self._path.read_bytes())
            if content["format"] == _FORMAT:
                self.outcomes = [outcome_from_json(row) for row in content["rows"]]
                self._vouched = dict(content["vouched"])
                self.marks = {name: str(mark) for name, mark in content.get("marks", {}).items()}
                return True
        return False

    def _read_table(self) -> None:
        """Take the rows from the table itself, as in a folder of 0.2.0."""
        plan = self._plan
        if not plan.table.exists():
            self._adopt_report()
            return
        try:
            rows = read_table(plan.table)
        except InputError as error:
            if is_locked(plan.table, error):
                raise InputError(
                    f"The earlier rows in {plan.table} cannot be read. Close it in other programs."
                ) from error
            return  # it is no table of a batch, which the check reports
        self.outcomes = [self._exact(row) for row in rows]
        if records_folder(plan).is_dir() and all(map(TableRow.shows, rows, self.outcomes)):
            self._vouched[plan.table.name] = digest_if_readable(plan.table)
        self._adopt_report()

    def _exact(self, row: TableRow) -> Outcome:
        """Return a row's outcome, with the figures of its record if it has one."""
        shown = row.outcome
        stored = None if shown.error else ResultRecord(self._plan, shown.run, shown.case).load()
        if stored is None:
            return shown
        kept = ("method", "parameters", "version", "is_numbered", "in_training", "patient_group")
        return replace(stored, **{name: getattr(shown, name) for name in kept})

    def _adopt_report(self) -> None:
        """Let a report of 0.2.0 be replaced. No record vouches for it, so a copy is kept."""
        report = self._plan.report
        with suppress(OSError), report.open("rb") as file:
            if not records_folder(self._plan).is_dir():
                return
            if _OLD_REPORT not in file.read(_OLD_REPORT_BYTES):
                return
            file.seek(-100, 2)
            if b"gliomap:" not in file.read():
                self._vouched[report.name] = digest_if_readable(report)

    def back_up_report(self) -> None:
        """Copy a report that is to be replaced though it may have been changed."""
        report = self._plan.report
        if not self._plan.overwrite and self.may_replace(report):
            copy = self._plan.state / "changed" / report.name
            with report_write_errors(copy):
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(report, copy)

    def _check(self, path: Path, kind: OutputKind) -> None:
        if not path.parent.is_dir():
            return
        try:
            Output(kind, self._plan.overwrite or self.may_replace(path)).check(path)
        except InputError as error:
            if kind is OutputKind.RESULTS and is_locked(path, error):
                return
            if not isinstance(error, OverwriteNeeded):
                raise
            stay = " The rows of earlier batches stay either way." if self._path.exists() else ""
            raise OverwriteNeeded(
                f"Cannot write {path}: {error.cause}. Rename it, choose another output folder, or "
                f"give `overwrite=True` to replace it.{stay}"
            ) from None


def is_locked(path: Path, error: InputError) -> bool:
    """Tell whether an error came from a file that another program holds, as Excel does."""
    if isinstance(error.__cause__, PermissionError) and path.exists():
        return True
    try:
        path.open("rb+").close()
    except OSError as refusal:
        return isinstance(refusal, PermissionError)
    return False
