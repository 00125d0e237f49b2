"""Writing a table that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike

from gliomap.core.io.files.comments import CHECKSUM_KEY
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind

Cell = str | float | None

_FORMULA_STARTS = ("=", "+", "-", "@")
_TABLE = Output(OutputKind.TABLE)


def write_csv(
    path: str | PathLike[str],
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Cell]],
    output: Output = _TABLE,
    decimals: int = 6,
) -> None:
    """Write rows, each a mapping from column to cell. What is None or left out is an empty cell.

    A last column holds the file's checksum, in place of any that the rows were read with.
    """
    columns = [name for name in columns if name != CHECKSUM_KEY]
    with (
        output.write(path) as temporary,
        # A file name need not be valid Unicode.
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, columns)
        writer.writerow({name: _safe_cell(name, decimals) for name in columns})
        for row in rows:
            writer.writerow(
                {
                    name: _safe_cell(cell, decimals)
                    for name, cell in row.items()
                    if name != CHECKSUM_KEY
                }
            )


def _safe_cell(cell: Cell, decimals: int) -> Cell:
    if isinstance(cell, str):
        # File names reach these cells, and a spreadsheet would run one that looks like a formula.
        return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
    return None if cell is None else round(cell, decimals)
