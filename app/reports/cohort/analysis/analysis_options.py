"""What a researcher chooses about the analysis of a cohort."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, TypeVar

from gliomap.core.errors import InputError
from gliomap.core.tissues import Region

if TYPE_CHECKING:
    from gliomap.app.reports.cohort.analysis.score_metrics import ScoreMetric

RunOrName = TypeVar("RunOrName")

_MAX_RUNS_ALL_COMPARED = 6  # the number of pairs grows with its square


@dataclass(frozen=True)
class AnalysisOptions:
    """How a cohort's runs are compared, and how its cases are grouped.

    Parameters
    ----------
    baseline
        The run that each other one is compared with. By default all pairs are compared, or, of
        more than six runs, each with the first.
    primary
        The score whose tests are corrected together: in all regions, as ``"dice"``, or in one, as
        ``"whole_dice"``. Other tests are then exploratory. By default each score has a family.
    covariates
        A CSV file with the column case, patient or both. Each other column gives subgroups.
    patient_pattern
        A regular expression. Cases in whose paths it matches the same text are one patient's.

    Raises
    ------
    InputError
        If `primary` is no score.

    Examples
    --------
    >>> from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
    >>> AnalysisOptions(baseline="asc", primary="whole_dice").pairs(["unet", "asc", "kmeans"])
    [('unet', 'asc'), ('kmeans', 'asc')]
    """

    baseline: str | None = None
    primary: str | None = None
    covariates: str | PathLike[str] | None = None
    patient_pattern: str | None = None

    def __post_init__(self) -> None:
        if self.primary is not None:
            self.main_measure()

    def main_measure(self) -> tuple[ScoreMetric, tuple[Region, ...]]:
        """Return the primary score and its regions, or else Dice and all regions."""
        from gliomap.app.reports.cohort.analysis.score_metrics import ALL_METRICS  # loads SciPy

        text = "dice" if self.primary is None else str(self.primary).lower().replace("-", "_")
        region, _, name = text.partition("_")
        if text in ALL_METRICS:
            return ALL_METRICS[text], tuple(Region)
        if region in list(Region) and name in ALL_METRICS:
            return ALL_METRICS[name], (Region(region),)
        raise InputError(
            f"The primary measure cannot be {self.primary!r}. Give one of "
            f"{', '.join(ALL_METRICS)}, alone or after a region, as in whole_dice."
        )

    def check_baseline(self, runs: Iterable[str]) -> None:
        """Raise `InputError` if the baseline is none of these runs."""
        names = dict.fromkeys(runs)
        if self.baseline is not None and self.baseline not in names:
            raise InputError(
                f"The baseline {self.baseline!r} is no run. Give one of: {', '.join(names)}."
            )

    def pairs(self, runs: Sequence[str]) -> list[tuple[str, str]]:
        """List each run that is compared, with the one that it is compared with."""
        self.check_baseline(runs)
        if self.baseline is not None:
            return [(run, self.baseline) for run in runs if run != self.baseline]
        return [(run, one) for at, one in enumerate(baselines_of(runs)) for run in runs[at + 1 :]]


def baselines_of(runs: Sequence[RunOrName]) -> tuple[RunOrName, ...]:
    """Return the runs that each later one is compared with: all, or of many only the first."""
    return tuple(runs if len(runs) <= _MAX_RUNS_ALL_COMPARED else runs[:1])
