"""How raters agree with one another, and predictions with each of them: `raters.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gliomap.app.reports.cohort.outcomes import MEASURES, Outcome, table_row
from gliomap.core import OutputKind, Region
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.spreadsheet import write_csv

RATERS_TABLE = "raters.csv"
CONSENSUS = "consensus"  # stands for a rater's name

_OWN_COLUMNS = ("case", "run", "reference", "kind")
_SHARED_COLUMNS = (
    "status",
    *(f"{region}_{measure}" for measure in MEASURES for region in Region),
    *("lesion_rules", "notes", "error"),
)


@dataclass(frozen=True)
class PairScores:
    """The scores of one folder's labels against another's, on one case.

    Attributes
    ----------
    outcome
        The scores. Its `run` names the folder that is scored: a rater's, or one of predictions.
    reference
        The rater that it is scored against, or ``"consensus"``.
    between_raters
        Whether both are raters.
    """

    outcome: Outcome
    reference: str
    between_raters: bool = False

    def as_run(self) -> Outcome:
        """Return the outcome with the pair for its run."""
        link = "and" if self.between_raters else "against"
        return replace(self.outcome, run=f"{self.outcome.run} {link} {self.reference}")


def pairs_as_runs(pairs: Sequence[PairScores]) -> list[Outcome]:
    """Make each pair a run: first the raters', then each prediction's, its consensus last."""
    places = {run: at for at, run in enumerate(dict.fromkeys(one.outcome.run for one in pairs))}

    def order(pair: PairScores) -> tuple[bool, int, bool]:
        return not pair.between_raters, places[pair.outcome.run], pair.reference == CONSENSUS

    return [pair.as_run() for pair in sorted(pairs, key=order)]


def write_raters_table(pairs: Sequence[PairScores], path: Path, *, overwrite: bool) -> None:
    """Write a row for each case and pair."""

    def cells(pair: PairScores) -> dict[str, str | float | None]:
        row = table_row(pair.outcome)
        row |= {
            "reference": pair.reference,
            "kind": "raters" if pair.between_raters else "prediction",
        }
        return {column: row.get(column) for column in columns}

    columns = [*_OWN_COLUMNS, *_SHARED_COLUMNS]
    write_csv(path, columns, map(cells, pairs), Output(OutputKind.RESULTS, overwrite))
