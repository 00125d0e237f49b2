"""The key: the one file that tells which number stands for which case."""

from collections.abc import Iterable
from pathlib import Path

from gliomap.app.workflows.cohorts import is_left_out_number
from gliomap.app.workflows.plan import Plan
from gliomap.core import InputError, OutputKind, OverwriteNeeded
from gliomap.core.io.files.comments import CHECKSUM_KEY
from gliomap.core.io.files.outputs import Output, is_among
from gliomap.core.io.files.spreadsheet import write_csv
from gliomap.core.io.tables.csv_rows import read_rows

KeyRow = tuple[str, str, str]

_COLUMNS = ("case", "name", "folder")


class KeyFile:
    """A plan's key, and the rows that it has. Making one checks that it may be replaced."""

    def __init__(self, path: Path, plan: Plan, inputs: Iterable[Path]) -> None:
        self._path, self._overwrite = path, plan.overwrite
        others = plan.table, plan.report, plan.follow_up_table, plan.case_table, plan.visit_table
        if path.resolve() in (one.resolve() for one in others if one) or is_among(path, inputs):
            raise InputError(
                f"Cannot write {path}: it would replace a file that is no key. Choose another name."
            )
        header, *rows = _read_cells(path) or [[]]
        # A key of 0.2.0 has no checksum. All its rows are kept, so nothing can be lost.
        self._is_plain = tuple(header) == _COLUMNS and all(len(row) == len(header) for row in rows)
        is_key = self._is_plain or tuple(header) == (*_COLUMNS, CHECKSUM_KEY)
        self._rows = {
            row[0]: (row[0], row[1], row[2]) for row in rows if is_key and len(row) >= len(_COLUMNS)
        }
        if path.exists() or path.parent.absolute() != plan.output:  # which is yet to be made
            self._output().check(path)

    def write(self, cases: Iterable[KeyRow], left_out: Iterable[KeyRow]) -> None:
        """Add this batch's rows. What is left out is numbered anew by each batch."""
        rows = {case: row for case, row in self._rows.items() if not is_left_out_number(case)}
        for row in cases:
            earlier = rows.get(row[0], row)
            # A moved case keeps its name, and one whose ID was lengthened keeps its folder.
            is_same = earlier[1].lstrip("'") == row[1].lstrip("'").strip() or earlier[2] == row[2]
            if not is_same and not self._overwrite:
                raise OverwriteNeeded(
                    f"Cannot write {self._path}: it gives {row[0]} to another case, so it may be "
                    "the key of another output folder. Choose another name, or give "
                    "`overwrite=True` to replace it."
                )
            rows[row[0]] = row
        cells = (dict(zip(_COLUMNS, r, strict=True)) for r in (*sorted(rows.values()), *left_out))
        write_csv(self._path, _COLUMNS, cells, self._output())

    def _output(self) -> Output:
        return Output(OutputKind.KEY, self._overwrite or self._is_plain)


def _read_cells(path: Path) -> list[list[str]]:
    try:
        return [row.cells for row in read_rows(path, ",")[0]] if path.is_file() else []
    except InputError:
        return []
