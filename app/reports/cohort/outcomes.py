"""What a batch found: the rows of `results.csv`, and their summary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from gliomap.app.reports.cohort.rano_summary import RanoSummary
from gliomap.core import InputError, OutputKind, Region, RegionScores
from gliomap.core.data_frames import data_frame
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.spreadsheet import Cell, write_csv
from gliomap.core.upward import ShownInNotebooks
from gliomap.core.version import VERSION
from gliomap.segmentation.parameters import Value

# What the user could give to resolve an error: see `Outcome`.
Remedy = Literal["roles", "prediction_scheme", "output"]

MEASURES = [measure.name for measure in fields(RegionScores)]
RANO_MEASURES = [measure.name for measure in fields(RanoSummary)]
COLUMNS = [
    *("case", "run", "status", "seconds"),
    *(f"{region}_{measure}" for measure in MEASURES for region in Region),
    *("check", "check_reasons", "notes", "error", "in_training", "method", "version", "seed"),
    *(f"{prefix}{measure}" for prefix in ("", "reference_") for measure in RANO_MEASURES),
    *("patient_group", "lesion_rules"),
]
SEPARATOR = " | "  # between the notes in one cell


@dataclass(frozen=True)
class Outcome:
    """The result of one run on one case.

    Attributes
    ----------
    case
        The case's ID, or its number.
    run
        The run's name.
    error
        Why the run failed, if it did. If only its label file could not be replaced, this is an
        `OverwriteNeeded`, and the volumes and scores are there.
    seconds
        The time of the method alone.
    volumes_ml
        Each region's volume, or None where the labels cannot tell the region.
    scores
        Each region's scores against the reference. Empty if the case has none.
    check_reasons
        Reasons to look at the result.
    notes
        How the case was read and written.
    method
        The method's name, or ``"predictions"``.
    parameters
        All of the method's. A file's digest stands for its path.
    agreement
        The Dice with earlier runs of the plan, by their names.
    unscored
        Of a failure, the regions that the case's reference could have scored.
    reused
        Whether the result is that of an earlier batch.
    is_numbered
        Whether `case` is a number that stands for a name.
    remedy
        What would resolve the error: ``"roles"``, naming which image is which,
        ``"prediction_scheme"``, setting that of the `Plan`, or ``"output"``, another output folder.
    in_training
        Whether the run's model learned from the case or its patient; None if there is no model, or
        it cannot tell. Such a case counts in no mean and no comparison of the run.
    scheme
        Of predictions, their folder's label scheme, and why it was taken.
    source
        Of predictions, a digest of their folder's path.
    reference
        A digest of the reference that the scores are against.
    version
        The version of gliomap that made the row.
    batch
        In a folder's table, which of its batches made the row, from 1.
    rano, reference_rano
        The RANO measures of the result, and of the reference.
    patient_group
        A number that the exams of one patient share. Without one, a case is a patient of its own.
    lesion_rules
        The settings of the lesion-wise scores, in words.
    exam_mark, other_exams
        For the table, which takes them out: the mark of the case's exam, and those of the case's
        names under which earlier batches have rows of another exam.
    """

    case: str
    run: str
    error: InputError | None = None
    seconds: float | None = None
    volumes_ml: Mapping[Region, float | None] = field(default_factory=dict)
    scores: Mapping[Region, RegionScores | None] = field(default_factory=dict)
    check_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    method: str = ""
    parameters: Mapping[str, Value] = field(default_factory=dict)
    agreement: Mapping[str, Mapping[Region, float | None]] = field(default_factory=dict)
    unscored: frozenset[Region] = frozenset()
    reused: bool = False
    is_numbered: bool = False
    remedy: Remedy | None = None
    in_training: bool | None = None
    scheme: str = ""
    source: str = field(default="", repr=False)
    reference: str = field(default="", repr=False)
    version: str = VERSION
    batch: int = field(default=0, repr=False)
    rano: RanoSummary = field(default_factory=RanoSummary)
    reference_rano: RanoSummary = field(default_factory=RanoSummary)
    patient_group: int | None = None
    lesion_rules: str = ""
    exam_mark: str = field(default="", repr=False, compare=False)
    other_exams: Sequence[str] = field(default=(), repr=False, compare=False)

    @property
    def outer_region(self) -> Region:
        """The largest region that was measured: the whole tumor or, from T1c alone, the core."""
        return next((r for r in Region if self.volumes_ml.get(r) is not None), Region.WHOLE)

    @property
    def has_labels(self) -> bool:
        """Whether the case has labels in this run: the result, or a file that was kept."""
        return not self.error or any(ml is not None for ml in self.volumes_ml.values())

    @property
    def settings_key(self) -> str:
        """A text that differs between two runs of one name with other settings."""
        return f"{self.method} {sorted(self.parameters.items())} {self.source}"

    def has_settings(self, key: str) -> bool:
        """Tell whether this is the run of a `settings_key`. A table does not hold the `source`."""
        return key == self.settings_key or (not self.source and key.startswith(self.settings_key))


class Outcomes(ShownInNotebooks, list[Outcome]):
    """A list of a batch's outcomes. `Outcomes(some)` makes one of any selection."""

    def __repr__(self) -> str:
        failed = sum(outcome.error is not None for outcome in self)
        return f"<Outcomes: {len(self)} of {len(by_run(self))} run(s), {failed} failed>"

    def to_pandas(self) -> Any:
        """Return the rows of `results.csv` as a table, with numbers that are not rounded.

        Returns
        -------
        pandas.DataFrame
            A row for each case and run. What is not known is NaN.
        """
        rows = (table_row(one) | _fractions(one) for one in self)
        return data_frame(rows, _columns(self))


@dataclass(frozen=True)
class RunSummary:
    """One run over a cohort. `mean_dice` gives each mean with the number of cases in it.

    The cases `in_training` are in no mean.
    """

    run: str
    done: int
    failed: int
    to_check: int
    mean_dice: Mapping[Region, tuple[float | None, int]]
    in_training: int = 0


def by_run(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    """Group outcomes by the name of their run."""
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(outcome.run, []).append(outcome)
    return groups


def summarize(outcomes: Sequence[Outcome]) -> list[RunSummary]:
    """Count each run's results and failures, and average its Dice."""
    summaries = []
    for run, own in by_run(outcomes).items():
        failed = sum(outcome.error is not None for outcome in own)
        to_check = sum(bool(outcome.check_reasons) for outcome in own)
        tests = [outcome for outcome in own if not outcome.in_training]
        mean_dice = {region: _mean_dice(tests, region) for region in Region}
        summaries.append(
            RunSummary(run, len(own) - failed, failed, to_check, mean_dice, len(own) - len(tests))
        )
    return summaries


def _mean_dice(outcomes: Iterable[Outcome], region: Region) -> tuple[float | None, int]:
    dice = [scores.dice for outcome in outcomes if (scores := outcome.scores.get(region))]
    return fmean(dice) if dice else None, len(dice)


def write_table(outcomes: Sequence[Outcome], path: Path, *, overwrite: bool = False) -> None:
    """Write a CSV file with a column for each parameter. What is not known is an empty cell."""
    output = Output(OutputKind.RESULTS, overwrite)
    write_csv(path, _columns(outcomes), map(table_row, outcomes), output)


def _columns(outcomes: Iterable[Outcome]) -> list[str]:
    parameters = (name for outcome in outcomes for name in outcome.parameters)
    return list(dict.fromkeys([*COLUMNS, *parameters]))


def _fractions(outcome: Outcome) -> dict[str, Cell]:
    """Return as numbers the parameters that `table_row` gives as text."""
    own = outcome.parameters.items()
    return {name: value for name, value in own if isinstance(value, float) and name not in COLUMNS}


def table_row(outcome: Outcome) -> dict[str, Cell]:
    """Return an outcome's cells by their columns."""
    row: dict[str, Cell] = {
        **{name: _parameter_cell(value) for name, value in outcome.parameters.items()},
        "case": outcome.case,
        "run": outcome.run,
        "method": outcome.method,
        "version": outcome.version,
        "notes": SEPARATOR.join(outcome.notes),
        "status": "error" if outcome.error else "ok",
        "error": str(outcome.error or ""),
        "in_training": {True: "yes", False: "no", None: ""}[outcome.in_training],
        "patient_group": outcome.patient_group,
    }
    if not outcome.has_labels:
        return row
    for region in Region:
        if scores := outcome.scores.get(region):
            row |= {f"{region}_{measure}": getattr(scores, measure) for measure in MEASURES}
        row[f"{region}_volume_ml"] = outcome.volumes_ml.get(region)
    return row | {
        **vars(outcome.rano),
        **{f"reference_{name}": value for name, value in vars(outcome.reference_rano).items()},
        "seconds": outcome.seconds,
        "lesion_rules": outcome.lesion_rules,
        "check": "yes" if outcome.check_reasons else "no",
        "check_reasons": SEPARATOR.join(outcome.check_reasons),
    }


def _parameter_cell(value: Value) -> Cell:
    """Give a positive float as text, so that it is not rounded as scores are."""
    return str(value) if isinstance(value, float) and value > 0 else value
