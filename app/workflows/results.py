"""What a batch found: the rows of `results.csv`, and their summary."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import fmean

from gliomap.core import InputError, Region, RegionScores, atomic_path

Cell = str | float | None

_MEASURES = [measure.name for measure in fields(RegionScores)]
_COLUMNS = [
    *("case", "run", "status", "seconds"),
    *(f"{region}_{measure}" for measure in _MEASURES for region in Region),
    *("check", "check_reasons", "notes", "error"),
]
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Outcome:
    """One run on one case. `seconds` is the time of the method alone."""

    case: str
    run: str
    error: InputError | None = None
    seconds: float | None = None
    volumes_ml: Mapping[Region, float | None] = field(default_factory=dict)
    scores: Mapping[Region, RegionScores | None] = field(default_factory=dict)
    check_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    """One run over a cohort. `mean_dice` gives each mean with the number of cases in it."""

    run: str
    done: int
    failed: int
    to_check: int
    mean_dice: Mapping[Region, tuple[float | None, int]]


def summarize(outcomes: Sequence[Outcome]) -> list[Summary]:
    summaries = []
    for run in dict.fromkeys(outcome.run for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.run == run]
        failed = sum(outcome.error is not None for outcome in own)
        to_check = sum(bool(outcome.check_reasons) for outcome in own)
        mean_dice = {region: _mean_dice(own, region) for region in Region}
        summaries.append(Summary(run, len(own) - failed, failed, to_check, mean_dice))
    return summaries


def _mean_dice(outcomes: Iterable[Outcome], region: Region) -> tuple[float | None, int]:
    dice = [scores.dice for outcome in outcomes if (scores := outcome.scores.get(region))]
    return fmean(dice) if dice else None, len(dice)


def write_table(outcomes: Iterable[Outcome], path: Path) -> None:
    """Write a CSV file. What is not known is an empty cell."""
    with (
        atomic_path(path) as temporary,
        # A file name need not be valid Unicode.
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, _COLUMNS)
        writer.writeheader()
        for outcome in outcomes:
            writer.writerow({name: _for_spreadsheets(cell) for name, cell in _row(outcome).items()})


def _row(outcome: Outcome) -> dict[str, Cell]:
    row: dict[str, Cell] = {"case": outcome.case, "run": outcome.run}
    if outcome.error:
        return row | {"status": "error", "error": str(outcome.error)}
    for region in Region:
        if scores := outcome.scores.get(region):
            row |= {f"{region}_{measure}": value for measure, value in asdict(scores).items()}
        row[f"{region}_volume_ml"] = outcome.volumes_ml.get(region)
    return row | {
        "status": "ok",
        "seconds": outcome.seconds,
        "check": "yes" if outcome.check_reasons else "no",
        "check_reasons": " | ".join(outcome.check_reasons),
        "notes": " | ".join(outcome.notes),
    }


def _for_spreadsheets(cell: Cell) -> Cell:
    if isinstance(cell, str):
        # File names reach these cells, and a spreadsheet would run one that looks like a formula.
        return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
    return None if cell is None else round(cell, 6)
