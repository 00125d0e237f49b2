"""From a batch's outcomes to the figures of its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from gliomap.app.reports.cohort.cohort_statistics import (
    MeanEstimate,
    has_positive_rank_sum,
    holm,
    mean_with_interval,
    signed_rank_p,
)
from gliomap.app.reports.cohort.outcomes import Outcome, by_run
from gliomap.core import Region
from gliomap.core.metrics.surface_distance import MISSING_REGION_MM

ByCase = Mapping[str, float]


@dataclass(frozen=True)
class ScoreMetric:
    """An attribute of `RegionScores`, and the `worst` value that it can take."""

    name: str
    title: str
    decimals: int = 3
    worst: float = 0.0

    @property
    def is_distance(self) -> bool:
        """Whether it is in millimeters, so that lower is better."""
        return self.worst > 0


METRICS = (
    ScoreMetric("dice", "Dice"),
    ScoreMetric("hd95", "HD95 (mm)", 1, MISSING_REGION_MM),
    ScoreMetric("surface_dice", "Surface Dice"),
    ScoreMetric("lesion_dice", "Lesion-wise Dice"),
    ScoreMetric("lesion_hd95", "Lesion-wise HD95 (mm)", 1, MISSING_REGION_MM),
)


@dataclass(frozen=True)
class Distribution:
    """One value for each case. `with_failures` is the mean if `failed` cases score worst."""

    label: str
    values: ByCase
    estimate: MeanEstimate
    median: float
    failed: int = 0
    with_failures: float | None = None

    @classmethod
    def of(cls, label: str, values: ByCase) -> "Distribution":
        """Summarize values by their mean and median."""
        array = np.fromiter(values.values(), float)
        return cls(label, values, mean_with_interval(array), float(np.median(array)))


@dataclass(frozen=True)
class PairedTest:
    """The differences between two runs, case by case.

    `ranks_better` is the direction of the signed-rank test. `p` is adjusted for the other tests.
    """

    count: int
    difference: MeanEstimate
    better: int
    worse: int
    ranks_better: bool
    p: float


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


class CohortAnalysis:
    """The figures of a cohort report, from a batch's outcomes.

    `baselines` name the runs that each later one is compared with.
    """

    def __init__(self, outcomes: Sequence[Outcome], baselines: Sequence[str]) -> None:
        self.runs = by_run(outcomes)
        names = list(self.runs)
        self.pairs = [
            (run, baseline)
            for baseline in baselines
            if baseline in self.runs
            for run in names[names.index(baseline) + 1 :]
        ]
        self._references = {(o.run, o.case): o.reference for o in outcomes}
        self._scorable = {
            (outcome.case, region)
            for outcome in outcomes
            for region in Region
            if outcome.scores.get(region) or region in outcome.unscored
        }

    def scores(self, metric: ScoreMetric, region: Region) -> list[Distribution]:
        """Return each run's distribution of a metric in a region."""
        distributions = []
        for run in self.runs:
            if values := self._values(run, metric, region):
                every = self._values(run, metric, region, with_failures=True)
                failed, mean = len(every) - len(values), fmean(every.values())
                distributions.append(
                    replace(Distribution.of(run, values), failed=failed, with_failures=mean)
                )
        return distributions

    def comparisons(self, metric: ScoreMetric) -> list[RunComparison]:
        """Compare every pair of runs in every region, as one family of tests."""
        keys = [(run, baseline, region) for run, baseline in self.pairs for region in Region]
        shared = self._tests(keys, metric, with_failures=False)
        has_failures = any(outcome.error for own in self.runs.values() for outcome in own)
        every = self._tests(keys, metric, with_failures=True) if has_failures else shared
        return [RunComparison(*key, shared.get(key), test) for key, test in every.items()]

    def volumes(self, region: Region) -> list[Distribution]:
        """Return the distribution of a region's volume for each run and the references."""
        references: dict[str, float] = {}
        found = {}
        for run, own in self.runs.items():
            found[run] = {o.case: ml for o in own if (ml := o.volumes_ml.get(region)) is not None}
            references |= {
                o.case: s.reference_volume_ml for o in own if (s := o.scores.get(region))
            }
        columns = [*found.items(), ("(reference)", references)]
        return [Distribution.of(label, values) for label, values in columns if values]

    def agreement(self, region: Region) -> list[Distribution]:
        """Return the distribution of the Dice between each pair of runs."""
        distributions = []
        for run, baseline in self.pairs:
            learned = {o.case for o in (*self.runs[run], *self.runs[baseline]) if o.in_training}
            dice = {
                o.case: o.agreement.get(baseline, {}).get(region)
                for o in self.runs[run]
                if o.case not in learned
            }
            if values := {case: value for case, value in dice.items() if value is not None}:
                distributions.append(Distribution.of(f"{run} and {baseline}", values))
        return distributions

    def worst(self, run: str) -> list[Outcome]:
        """List the scored cases by their mean Dice over the regions, the lowest first."""
        scored = [o for o in self.runs[run] if any(o.scores.values()) and not o.in_training]
        return sorted(scored, key=lambda o: fmean(s.dice for s in o.scores.values() if s))

    def to_review(self, run: str) -> list[tuple[Outcome, float | None]]:
        """List the cases with no reference: flagged ones first, then by least agreement or volume.

        Each comes with its lowest Dice against another run, in its `outer_region`.
        """
        lowest: dict[str, float] = {}
        for later, baseline in (pair for pair in self.pairs if run in pair):
            for outcome in self.runs[later]:
                dice = outcome.agreement.get(baseline, {}).get(outcome.outer_region)
                if dice is not None:
                    lowest[outcome.case] = min(dice, lowest.get(outcome.case, 1.0))
        unscored = [o for o in self.runs[run] if not o.error and not any(o.scores.values())]
        unscored.sort(
            key=lambda o: (
                not o.check_reasons,
                lowest.get(o.case, 1.0),
                o.volumes_ml.get(o.outer_region) or 0,
            )
        )
        return [(outcome, lowest.get(outcome.case)) for outcome in unscored]

    def _values(
        self, run: str, metric: ScoreMetric, region: Region, *, with_failures: bool = False
    ) -> dict[str, float]:
        values = {}
        for outcome in (outcome for outcome in self.runs[run] if not outcome.in_training):
            if (value := getattr(outcome.scores.get(region), metric.name, None)) is not None:
                values[outcome.case] = value
            elif with_failures and outcome.error and (outcome.case, region) in self._scorable:
                values[outcome.case] = metric.worst
        return values

    def _has_one_reference(self, case: str, *runs: str) -> bool:
        """Tell whether runs scored the same thing: a case may have changed between two batches."""
        return len({self._references[run, case] for run in runs} - {""}) < 2

    def _tests(
        self, keys: list[tuple[str, str, Region]], metric: ScoreMetric, *, with_failures: bool
    ) -> dict[tuple[str, str, Region], PairedTest]:
        tests = {}
        for run, baseline, region in keys:
            one, other = (
                self._values(name, metric, region, with_failures=with_failures)
                for name in (run, baseline)
            )
            shared = (c for c in one if c in other and self._has_one_reference(c, run, baseline))
            differences = np.array([one[case] - other[case] for case in shared])
            if differences.size:
                gains = -differences if metric.is_distance else differences
                tests[run, baseline, region] = PairedTest(
                    len(differences),
                    mean_with_interval(differences),
                    better=int((gains > 0).sum()),
                    worse=int((gains < 0).sum()),
                    ranks_better=has_positive_rank_sum(gains),
                    p=signed_rank_p(differences),
                )
        adjusted = holm([test.p for test in tests.values()]) if tests else []
        return {key: replace(tests[key], p=p) for key, p in zip(tests, adjusted, strict=True)}
