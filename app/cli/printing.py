"""Printing: results go to standard output, notes and the log to standard error."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from gliomap.core.tissues import Region

if TYPE_CHECKING:
    from tqdm import tqdm

    from gliomap.app.reports.cohort.outcomes import Outcome
    from gliomap.core import RegionScores
    from gliomap.segmentation.result import Segmentation

_BAR_FORMAT = "{desc} |{bar}| {elapsed} so far, {remaining} to go"


class ProgressBar:
    """A bar on standard error if that is a terminal, and lines above it."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self.on_terminal = sys.stderr.isatty()

    def show_stage(self, stage: str, fraction_done: float) -> None:
        """Move the bar on."""
        if not self.on_terminal:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=1, bar_format=_BAR_FORMAT, dynamic_ncols=True, leave=False)
        self._bar.update(fraction_done - self._bar.n)
        self._bar.set_description_str(stage)

    def write(self, line: str) -> None:
        """Print a line without breaking the bar."""
        if self._bar is None:
            print_notes(line)
        else:
            self._bar.write(line, sys.stderr)

    def close(self) -> None:
        """Take the bar away."""
        if self._bar is not None:
            self._bar.close()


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


def print_run_summaries(outcomes: Sequence[Outcome]) -> None:
    """Print a table with a row for each run of a cohort."""
    from gliomap.app.reports.cohort.outcomes import summarize

    rows = [["Run", "Done", "Failed", "To check", *(f"Mean Dice {region}" for region in Region)]]
    summaries = summarize(outcomes)
    for summary in summaries:
        counts = map(str, (summary.done, summary.failed, summary.to_check))
        means = (
            f"{format_number(mean, 3)} (n={count})" for mean, count in summary.mean_dice.values()
        )
        rows.append([summary.run, *counts, *means])
    print_table(rows)
    for summary in (summary for summary in summaries if summary.in_training):
        print(
            f"{summary.run} was trained on {summary.in_training} of these cases or their patients. "
            "They are left out of its means and comparisons."
        )
