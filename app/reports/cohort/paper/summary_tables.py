"""The rows of `summary.csv`, `comparisons.csv` and `subgroups.csv`."""

from collections.abc import Iterator
from itertools import product

from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis, RunMeasure
from gliomap.app.reports.cohort.analysis.cohort_measures import LESION_COUNTS
from gliomap.app.reports.cohort.analysis.distributions import Distribution
from gliomap.app.reports.cohort.analysis.paired_tests import PairedTest
from gliomap.core import Region
from gliomap.core.io.files.spreadsheet import Cell

_STATISTICS = ("mean", "sd", "ci_low", "ci_high", "median", "q1", "q3", "min", "max")
SUMMARY_COLUMNS = (
    *("run", "region", "measure", "n", "patients", "missing", "failed", "in_training"),
    *(*_STATISTICS, "total", "empty_references", "mean_without_empty_references"),
    *("n_failures_as_worst", "mean_failures_as_worst"),
)
COMPARISON_COLUMNS = (
    *("run", "baseline", "region", "measure", "failures", "n", "patients"),
    *("mean_difference", "ci_low", "ci_high", "median_difference", "better", "worse"),
    *("rank_biserial", "p", "p_holm", "family", "family_size"),
)
SUBGROUP_COLUMNS = (
    *("covariate", "level", "run", "baseline", "region", "measure", "n", "patients", "missing"),
    *_STATISTICS,
)


def summary_rows(cohort: CohortAnalysis) -> Iterator[dict[str, Cell]]:
    """Yield a row for each run and each measure that any run has. One without values has n = 0."""
    measured = dict.fromkeys((key.region, key.measure) for key in cohort.summaries)
    places = {region: place for place, region in enumerate((*Region, None))}
    for run, own in cohort.runs.items():
        in_training = sum(bool(outcome.in_training) for outcome in own)
        for region, measure in sorted(measured, key=lambda key: places[key[0]]):
            key = RunMeasure(run, region, measure)
            found = cohort.summaries.get(key)
            row: dict[str, Cell] = {
                **key._asdict(),
                **(_statistics(found) if found else {"n": 0, "patients": 0}),
                "missing": len(own) - (found.count if found else 0),
                "failed": cohort.failure_count(key),
                "in_training": in_training,
            }
            if found and measure in LESION_COUNTS:
                row["total"] = round(found.total)
            if found and found.with_failures is not None:
                row |= {
                    "empty_references": found.empty_references,
                    "mean_without_empty_references": found.with_reference,
                    "n_failures_as_worst": found.count + found.failed,
                    "mean_failures_as_worst": found.with_failures,
                }
            yield row


def comparison_rows(cohort: CohortAnalysis) -> Iterator[dict[str, Cell]]:
    """Yield a row for each test and, if failures change any, each again with them as the worst."""
    every = [(metric, one) for metric in cohort.metrics for one in cohort.comparisons(metric)]
    treatments = ["left out", *["worst"] * any(one.failed for _, one in every)]
    for failures, (metric, one) in product(treatments, every):
        if test := one.with_failures if failures == "worst" else one.shared:
            names = {"run": one.run, "baseline": one.baseline, "region": one.region}
            yield {**names, "measure": metric.name, "failures": failures, **_test_cells(test)}


def subgroup_rows(cohort: CohortAnalysis) -> Iterator[dict[str, Cell]]:
    """Yield a row for each subgroup, run, region and score, and for each difference."""
    for (group, key, baseline), found in cohort.subgroup_summaries.items():
        yield {
            "covariate": group.covariate,
            "level": group.level,
            "baseline": baseline,
            **key._asdict(),
            **_statistics(found),
            "missing": len(group.cases) - found.count,
        }


def _statistics(found: Distribution) -> dict[str, Cell]:
    (mean, low, high), (first, median, third) = found.estimate, found.quartiles
    extremes = float(found.known.min()), float(found.known.max())
    values = mean, found.sd, low, high, median, first, third, *extremes
    return dict(zip(_STATISTICS, values, strict=True), n=found.count, patients=found.patients)


def _test_cells(test: PairedTest) -> dict[str, Cell]:
    return {
        "n": test.count,
        "patients": test.patients,
        "mean_difference": test.difference.mean,
        "ci_low": test.difference.low,
        "ci_high": test.difference.high,
        "median_difference": test.median,
        "better": test.better,
        "worse": test.worse,
        "rank_biserial": test.rank_biserial,
        # As text, since a number is rounded to six decimals, which would make a small p zero.
        "p": f"{test.p:.6g}",
        "p_holm": None if test.adjusted_p is None else f"{test.adjusted_p:.6g}",
        "family": test.family,
        "family_size": test.family_size,
    }
