"""Rows as a pandas table. gliomap does not need pandas for anything else."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any


def data_frame(rows: Iterable[Mapping[str, object]], columns: Sequence[str] | None = None) -> Any:
    """Make a table of the rows of a CSV file. An empty cell is NaN, as pandas would read it."""
    try:
        pandas = import_module("pandas")
    except ImportError as error:
        raise ModuleNotFoundError(
            "to_pandas needs pandas, which gliomap does not install. Run: pip install pandas",
            name="pandas",
        ) from error
    rows = list(rows)
    columns = columns or list(dict.fromkeys(name for row in rows for name in row))
    cells = [[_plain(row.get(name)) for name in columns] for row in rows]
    return pandas.DataFrame(cells, columns=list(columns))


def _plain(cell: object) -> object:
    if isinstance(cell, str):
        return str(cell) or float("nan")  # an enum becomes its text
    return float("nan") if cell is None else cell
