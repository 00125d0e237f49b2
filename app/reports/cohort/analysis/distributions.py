"""The values of one measure over some cases, and what is said of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from gliomap.app.reports.cohort.analysis.patient_bootstrap import MeanEstimate
from gliomap.core.geometry.volume import Array

_LIMIT_IN_SD = 1.96  # of Bland and Altman's 95 % limits of agreement


@dataclass(frozen=True)
class Subgroup:
    """The cases that have one `level` of a covariate."""

    covariate: str
    level: str
    cases: frozenset[str]


@dataclass(frozen=True, eq=False)
class Distribution:
    """A measure's values.

    Attributes
    ----------
    label
        What has the values, such as a run.
    cases, column
        All cases of the cohort, and each one's value or NaN.
    patients, estimate
        How many patients have a value, and the mean with its interval.
    failed, with_failures
        How many failures had a reference, and the mean if those score worst.
    empty_references, with_reference
        In how many cases the reference lacks the region, and the mean of the others.
    """

    label: str
    cases: Sequence[str]
    column: Array
    patients: int
    estimate: MeanEstimate
    failed: int = 0
    with_failures: float | None = None
    empty_references: int | None = None
    with_reference: float | None = None

    @cached_property
    def known(self) -> Array:
        """The values that there are."""
        known: Array = self.column[~np.isnan(self.column)]
        return known

    @property
    def values(self) -> dict[str, float]:
        """The values by case."""
        names = compress(self.cases, (~np.isnan(self.column)).tolist())
        return dict(zip(names, self.known.tolist(), strict=True))

    @property
    def count(self) -> int:
        """The number of values."""
        return len(self.known)

    @cached_property
    def quartiles(self) -> list[float]:
        """The three quartiles, interpolated linearly."""
        return list(np.quantile(self.known, [0.25, 0.5, 0.75]).tolist())

    @property
    def median(self) -> float:
        """The second quartile."""
        return self.quartiles[1]

    @property
    def total(self) -> float:
        """The sum of the values."""
        return float(self.known.sum())

    @property
    def sd(self) -> float | None:
        """The sample's standard deviation, which one value cannot give."""
        return float(self.known.std(ddof=1)) if self.count > 1 else None

    @property
    def limits_of_agreement(self) -> tuple[float, ...]:
        """Of differences, the limits of Bland and Altman; none for one value."""
        mean, sd = self.estimate.mean, self.sd
        return () if sd is None else (mean - _LIMIT_IN_SD * sd, mean + _LIMIT_IN_SD * sd)
