"""Comparing two runs on the same cases, and correcting for the number of comparisons."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gliomap.app.reports.cohort.analysis.cohort_statistics import holm, rank_biserial, signed_rank_p
from gliomap.app.reports.cohort.analysis.patient_bootstrap import MeanEstimate, PatientSums
from gliomap.app.reports.cohort.analysis.score_metrics import ScoreMetric
from gliomap.core import Region
from gliomap.core.geometry.volume import Array

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class PairedTest:
    """The differences between two runs.

    Attributes
    ----------
    count, difference, median, better, worse
        Of the differences case by case.
    patients, rank_biserial, p
        Of the signed-rank test, which takes each patient's mean difference.
    ranks_better
        Whether the ranks favor the first run. A few outliers may turn the mean the other way.
    family, family_size, adjusted_p
        The tests that this is corrected with, and Holm's p. An exploratory test has none.
    """

    count: int
    difference: MeanEstimate
    median: float
    better: int
    worse: int
    patients: int
    rank_biserial: float
    p: float
    ranks_better: bool
    family: str = ""
    family_size: int | None = None
    adjusted_p: float | None = None

    @classmethod
    def of(
        cls, differences: Array, patients: Array, estimate: MeanEstimate, metric: ScoreMetric
    ) -> "PairedTest":
        """Test differences, which are NaN where a case has none."""
        sums, counts = PatientSums.of(differences, patients)
        known = differences[~np.isnan(differences)]
        sign, effect = -1 if metric.is_distance else 1, rank_biserial(sums / counts)
        return cls(
            len(known),
            estimate,
            float(np.median(known)),
            better=int((sign * known > 0).sum()),
            worse=int((sign * known < 0).sum()),
            patients=len(sums),
            rank_biserial=effect,
            p=signed_rank_p(sums / counts),
            ranks_better=sign * effect > 0,
        )


@dataclass(frozen=True)
class RunComparison:
    """`run` less `baseline`: on the cases both scored, and with a failure as the worst score."""

    run: str
    baseline: str
    region: Region
    shared: PairedTest | None
    with_failures: PairedTest

    @property
    def failed(self) -> int:
        """The number of cases that count only as failures."""
        return self.with_failures.count - (self.shared.count if self.shared else 0)


def corrected(family: str, tests: Mapping[Key, PairedTest]) -> dict[Key, PairedTest]:
    """Adjust the tests of one family by Holm's method."""
    adjusted = holm([test.p for test in tests.values()]) if tests else []
    return {
        key: replace(test, family=family, family_size=len(tests), adjusted_p=p)
        for (key, test), p in zip(tests.items(), adjusted, strict=True)
    }
