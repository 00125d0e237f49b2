"""From a cohort's outcomes to the figures of its tables and its report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.analysis.cohort_measures import CASE_MEASURES, REGION_MEASURES
from gliomap.app.reports.cohort.analysis.distributions import Distribution, Subgroup
from gliomap.app.reports.cohort.analysis.paired_tests import (
    Key,
    PairedTest,
    RunComparison,
    corrected,
)
from gliomap.app.reports.cohort.analysis.patient_bootstrap import PatientSums, estimate_means
from gliomap.app.reports.cohort.analysis.score_metrics import ALL_METRICS, METRICS, ScoreMetric
from gliomap.app.reports.cohort.outcomes import Outcome, by_run
from gliomap.core import InputError, Region
from gliomap.core.geometry.volume import Array

REFERENCE_LABEL = "(reference)"


class RunMeasure(NamedTuple):
    """A run's measure in a region, or one of the whole case."""

    run: str
    region: Region | None
    measure: str


class _TestKey(NamedTuple):
    metric: ScoreMetric
    run: str
    baseline: str
    region: Region


class CohortAnalysis:
    """The statistics of a cohort's outcomes. A case that a run's model learned from is in none.

    Attributes
    ----------
    runs, cases, pairs
        The outcomes by run, the cases' names, and each run with one that it is compared with.
    main, main_regions
        The primary score and its regions, or else Dice and all regions.
    metrics
        The scores that runs are compared by, the main one first.
    """

    def __init__(
        self,
        outcomes: Sequence[Outcome],
        options: AnalysisOptions | None = None,
        subgroups: Sequence[Subgroup] = (),
    ) -> None:
        if not outcomes or len({(o.run, o.case) for o in outcomes}) < len(outcomes):
            raise InputError("There must be outcomes, and only one for each case and run.")
        self.outcomes, self.subgroups = outcomes, subgroups
        self.options = options or AnalysisOptions()
        self.runs = by_run(outcomes)
        self.pairs = self.options.pairs(list(self.runs))
        self.main, self.main_regions = self.options.main_measure()
        self.metrics = tuple(dict.fromkeys((self.main, *METRICS)))
        self.cases = list(dict.fromkeys(outcome.case for outcome in outcomes))
        self._places = {case: place for place, case in enumerate(self.cases)}
        groups = {o.case: o.patient_group for o in outcomes if o.patient_group is not None}
        numbers: dict[int | str, int] = {}
        self._patients = np.array(
            [numbers.setdefault(groups.get(case, case), len(numbers)) for case in self.cases]
        )
        self.patient_count = len(numbers)
        self._failed = {run: self._column(run, lambda o: bool(o.error)) == 1 for run in self.runs}

    @cached_property
    def summaries(self) -> dict[RunMeasure, Distribution]:
        """The distribution of each measure that has a value, by run and region."""
        found = self._describe({key: (key.run, column) for key, column in self._columns.items()})
        for (run, region, name), one in found.items():
            if region and name in ALL_METRICS:
                every = self._with_failures(run, ALL_METRICS[name], region)
                is_empty = self._columns[RunMeasure(run, region, "reference_volume_ml")] == 0
                known = ~np.isnan(one.column)
                present = one.column[known & ~is_empty]
                found[RunMeasure(run, region, name)] = replace(
                    one,
                    failed=int((~np.isnan(every)).sum()) - one.count,
                    with_failures=float(np.nanmean(every)),
                    empty_references=int((known & is_empty).sum()),
                    with_reference=float(present.mean()) if present.size else None,
                )
        return found

    def summary(self, run: str, region: Region | None, measure: str) -> Distribution | None:
        """Return one of the `summaries`, or None if it has no value."""
        return self.summaries.get(RunMeasure(run, region, measure))

    def failure_count(self, key: RunMeasure) -> int:
        """Count a run's failures that left a measure without a value."""
        return int((self._failed[key.run] & np.isnan(self._columns[key])).sum())

    def scores(self, metric: ScoreMetric, region: Region) -> list[Distribution]:
        """Return each run's distribution of a metric in a region."""
        return [one for run in self.runs if (one := self.summary(run, region, metric.name))]

    def comparisons(self, metric: ScoreMetric) -> list[RunComparison]:
        """Return the tests of one of the `metrics`, for every pair of runs and every region."""
        shared, every = self._tests
        return [
            RunComparison(*key[1:], shared.get(key), test)
            for key, test in every.items()
            if key.metric == metric
        ]

    def volumes(self, region: Region) -> list[Distribution]:
        """Return the distribution of a region's volume for each run and the references."""
        found = [self.summary(run, region, "volume_ml") for run in self.runs]
        return list(filter(None, [*found, self._reference_volumes.get(region)]))

    def agreement(self, region: Region) -> list[Distribution]:
        """Return the distribution of the Dice between each pair of runs that has it."""
        return [one for (*_, own), one in self._agreements.items() if own == region]

    @cached_property
    def subgroup_summaries(self) -> dict[tuple[Subgroup, RunMeasure, str], Distribution]:
        """The `metrics` in each subgroup. The key ends in "", or in a baseline that is taken off.

        Differences are given for the main measure only.
        """
        names = [metric.name for metric in self.metrics]
        whole = {(key, ""): one for key, one in self._columns.items() if key.measure in names}
        for (run, baseline), region in product(self.pairs, self.main_regions):
            key = _TestKey(self.main, run, baseline, region)
            whole[RunMeasure(run, region, self.main.name), baseline] = self._differences(key, False)
        found: dict[tuple[Subgroup, RunMeasure, str], Distribution] = {}
        for group in self.subgroups:
            inside = np.array([case in group.cases for case in self.cases])
            found |= self._describe(
                {
                    (group, key, baseline): (key.run, np.where(inside, column, np.nan))
                    for (key, baseline), column in whole.items()
                }
            )
        return found

    def in_subgroups(self, covariate: str, region: Region) -> list[Distribution]:
        """Return the main score for each level of a covariate and each run."""
        return [
            replace(one, label=f"{group.level}: {key.run}" if len(self.runs) > 1 else group.level)
            for (group, key, baseline), one in self.subgroup_summaries.items()
            if (group.covariate, baseline) == (covariate, "")
            and (key.region, key.measure) == (region, self.main.name)
            and region in self.main_regions
        ]

    @property
    def covariates(self) -> list[str]:
        """The covariates that have a score in any subgroup."""
        return list(dict.fromkeys(group.covariate for group, *_ in self.subgroup_summaries))

    def worst(self, run: str) -> list[Outcome]:
        """List the scored cases by their mean Dice over the regions, the lowest first."""
        scored = [o for o in self.runs[run] if any(o.scores.values()) and not o.in_training]
        return sorted(scored, key=lambda o: fmean(s.dice for s in o.scores.values() if s))

    def to_review(self, run: str) -> list[tuple[Outcome, float | None]]:
        """List the cases with no reference: flagged ones first, then by least agreement or volume.

        Each comes with its lowest Dice against another run, in its `outer_region`.
        """
        lowest: dict[str, float] = {}
        for outcome in self.outcomes:
            for other, by_region in outcome.agreement.items():
                dice = by_region.get(outcome.outer_region)
                if dice is not None and run in (outcome.run, other):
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

    def _column(self, run: str, value_of: Callable[[Outcome], float | None]) -> Array:
        """Return a run's value for each case of the cohort, or NaN."""
        own = [outcome for outcome in self.runs[run] if not outcome.in_training]
        column = np.full(len(self.cases), np.nan)
        column[[self._places[o.case] for o in own]] = np.array(list(map(value_of, own)), float)
        return column

    @cached_property
    def _columns(self) -> dict[RunMeasure, Array]:
        def of_run(run: str) -> Iterator[tuple[RunMeasure, Array]]:
            for region, (name, read) in product(Region, REGION_MEASURES.items()):
                yield RunMeasure(run, region, name), self._column(run, _in_region(read, region))
            for name, of_case in CASE_MEASURES.items():
                yield RunMeasure(run, None, name), self._column(run, of_case)

        return {key: column for run in self.runs for key, column in of_run(run)}

    def _describe(self, columns: Mapping[Key, tuple[str, Array]]) -> dict[Key, Distribution]:
        """Summarize labeled columns, all at once for speed. Those without a value are left out."""
        sums = {key: PatientSums.of(column, self._patients) for key, (_, column) in columns.items()}
        sums = {key: one for key, one in sums.items() if one.sums.size}
        return {
            key: Distribution(columns[key][0], self.cases, columns[key][1], len(one.sums), estimate)
            for (key, one), estimate in zip(
                sums.items(), estimate_means(list(sums.values())), strict=True
            )
        }

    @cached_property
    def _reference_volumes(self) -> dict[Region, Distribution]:
        def merged(region: Region) -> Array:
            own = [self._columns[RunMeasure(r, region, "reference_volume_ml")] for r in self.runs]
            column: Array = np.fmax.reduce(own)
            return column

        return self._describe({region: (REFERENCE_LABEL, merged(region)) for region in Region})

    @cached_property
    def _agreements(self) -> dict[tuple[str, str, Region], Distribution]:
        columns = {}
        for run, own in self.runs.items():
            for other in filter(self.runs.get, dict.fromkeys(n for o in own for n in o.agreement)):
                is_learned = [self._places[o.case] for o in self.runs[other] if o.in_training]
                for region in Region:
                    column = self._column(run, _in_region(_dice_with(other), region))
                    column[is_learned] = np.nan
                    columns[run, other, region] = f"{run} and {other}", column
        return self._describe(columns)

    @cached_property
    def _scorable(self) -> dict[Region, Array]:
        """Mark the cases whose reference tells a region."""
        marks = {region: np.zeros(len(self.cases), bool) for region in Region}
        for outcome, region in product(self.outcomes, Region):
            if outcome.scores.get(region) or region in outcome.unscored:
                marks[region][self._places[outcome.case]] = True
        return marks

    def _with_failures(self, run: str, metric: ScoreMetric, region: Region) -> Array:
        column = self._columns[RunMeasure(run, region, metric.name)]
        is_unscored = np.isnan(self._columns[RunMeasure(run, region, "dice")])
        lost = self._failed[run] & is_unscored & self._scorable[region]
        return np.where(lost, metric.worst, column)

    @cached_property
    def _references(self) -> dict[str, Array]:
        """Number the references that each run scored; NaN where that is not known."""
        return self._numbered(lambda outcome: outcome.reference)

    @cached_property
    def _lesion_rules(self) -> dict[str, Array]:
        return self._numbered(lambda outcome: outcome.lesion_rules)

    def _numbered(self, text_of: Callable[[Outcome], str]) -> dict[str, Array]:
        texts = dict.fromkeys(filter(None, map(text_of, self.outcomes)))
        numbers = {text: number for number, text in enumerate(texts)}
        return {run: self._column(run, lambda o: numbers.get(text_of(o))) for run in self.runs}

    def _differences(self, key: _TestKey, with_failures: bool) -> Array:
        one, other = (
            self._with_failures(run, key.metric, key.region)
            if with_failures
            else self._columns[RunMeasure(run, key.region, key.metric.name)]
            for run in (key.run, key.baseline)
        )
        # A case may have changed between two batches, whose scores are then no pair.
        has_changed = np.abs(self._references[key.run] - self._references[key.baseline]) > 0
        if key.metric.name.startswith("lesion_"):  # and so may the rules
            rules = self._lesion_rules
            has_changed |= np.abs(rules[key.run] - rules[key.baseline]) > 0
        return np.where(has_changed, np.nan, one - other)

    @cached_property
    def _tests(self) -> tuple[dict[_TestKey, PairedTest], dict[_TestKey, PairedTest]]:
        """The tests without failures, and with them as the worst score."""
        shared = self._run_tests(with_failures=False)
        has_failures = any(failed.any() for failed in self._failed.values())
        return shared, self._run_tests(with_failures=True) if has_failures else shared

    def _run_tests(self, *, with_failures: bool) -> dict[_TestKey, PairedTest]:
        keys = (_TestKey(m, *pair, r) for m, pair, r in product(self.metrics, self.pairs, Region))
        found = self._describe({key: ("", self._differences(key, with_failures)) for key in keys})
        tests = {
            key: PairedTest.of(one.column, self._patients, one.estimate, key.metric)
            for key, one in found.items()
        }
        is_chosen = self.options.primary is not None
        for metric in [self.main] if is_chosen else self.metrics:
            own = (key for key in tests if key.metric == metric and key.region in self.main_regions)
            family = {key: tests[key] for key in own}
            tests |= corrected("primary" if is_chosen else metric.name, family)
        return tests


def _in_region(
    read: Callable[[Outcome, Region], float | None], region: Region
) -> Callable[[Outcome], float | None]:
    return lambda outcome: read(outcome, region)


def _dice_with(run: str) -> Callable[[Outcome, Region], float | None]:
    return lambda outcome, region: outcome.agreement.get(run, {}).get(region)
