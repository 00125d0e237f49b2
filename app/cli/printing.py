"""Printing: results go to standard output, notes and the log to standard error."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gliomap.core import Region, RegionScores
    from gliomap.segmentation.result import Segmentation


@contextmanager
def printing_log(verbosity: int) -> Iterator[None]:
    """Print gliomap's log on standard error: nothing at 0, from INFO at 1, from DEBUG above."""
    logger = logging.getLogger("gliomap")
    level_before = logger.level
    # With no handler at all, Python would print the warnings.
    handler: logging.Handler = logging.NullHandler()
    if verbosity:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))
        logger.setLevel(logging.INFO if verbosity == 1 else logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level_before)


def print_notes(*lines: str) -> None:
    """Print lines on standard error."""
    for line in lines:
        print(line, file=sys.stderr)


def check_warnings(check_reasons: Iterable[str]) -> list[str]:
    """Return a line for each reason to check a segmentation."""
    return [f"Check this one: {reason}" for reason in check_reasons]


def print_result_notes(result: Segmentation) -> None:
    """Print a segmentation's notes, and then its reasons to be checked."""
    print_notes(*result.notes, *check_warnings(result.check_reasons))


def format_number(value: float | None, decimals: int) -> str:
    """Format a number, or None as n/a."""
    return "n/a" if value is None else f"{value:.{decimals}f}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows of cells, the first column aligned left and the others right."""
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for first, *cells in rows:
        print(first.ljust(first_width), *map(str.rjust, cells, widths), sep="  ")


def print_volumes(volumes_ml: Mapping[Region, float | None]) -> None:
    """Print a table of each region's volume."""
    rows = [(region, format_number(volume, 1)) for region, volume in volumes_ml.items()]
    print_table([("Region", "Volume (mL)"), *rows])


def print_scores(scores: Mapping[Region, RegionScores | None]) -> None:
    """Print a table with a row for each score and a column for each region."""
    from gliomap.core.metrics.region_scores import SCORE_HEADINGS

    rows = [["", *scores]]
    for name, heading, decimals in SCORE_HEADINGS:
        values = (getattr(region, name) if region else None for region in scores.values())
        rows.append([heading, *(format_number(value, decimals) for value in values)])
    print_table(rows)
