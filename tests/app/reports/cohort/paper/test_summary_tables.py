import statistics

import numpy as np
import pytest
from scipy import stats

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.analysis.distributions import Subgroup
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.paper.summary_tables import (
    comparison_rows,
    subgroup_rows,
    summary_rows,
)
from gliomap.core import InputError, Region


def only(rows, **cells):
    [row] = [row for row in rows if cells.items() <= row.items()]
    return row


def test_a_row_has_the_statistics_of_the_standard_library(scored):
    dice = np.random.default_rng(0).beta(5, 2, 14).tolist()
    outcomes = [scored(n, "a", one, patient_group=n // 2) for n, one in enumerate(dice)]
    rows = list(summary_rows(CohortAnalysis(outcomes)))
    row = only(rows, measure="dice")
    quartiles = statistics.quantiles(dice, method="inclusive")
    expected = [14, 7, 0, statistics.mean(dice), statistics.stdev(dice), *quartiles, min(dice)]
    names = ("n", "patients", "missing", "mean", "sd", "q1", "median", "q3", "min")
    assert [row[name] for name in names] == pytest.approx(expected)
    assert row["ci_low"] < row["mean"] < row["ci_high"]
    kinds = ("found", "missed", "false")
    assert [only(rows, measure=f"lesions_{kind}")["total"] for kind in kinds] == [28, 14, 42]
    assert only(rows, measure="volume_difference_ml")["mean"] == -2


def test_every_case_that_is_left_out_or_empty_is_counted(scored):
    outcomes = [
        scored(1, "a", 0.6),
        scored(2, "a", 1.0, ml=0.0, true_ml=0.0),
        scored(3, "a", 0.9, in_training=True),
        Outcome("4", "a", InputError("It crashed."), unscored=frozenset(Region)),
        Outcome("5", "a", InputError("It cannot be read.")),
        Outcome("6", "a", volumes_ml={Region.WHOLE: 5.0}),
        Outcome("1", "b", InputError("It crashed.")),
    ]
    rows = list(summary_rows(CohortAnalysis(outcomes)))
    expected = {"n": 2, "missing": 4, "failed": 2, "in_training": 1, "mean": 0.8}
    expected |= {"empty_references": 1, "mean_without_empty_references": 0.6}
    expected |= {"n_failures_as_worst": 3, "mean_failures_as_worst": 1.6 / 3}
    row = only(rows, run="a", measure="dice")
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert only(rows, run="a", measure="volume_ml")["n"] == 3
    assert only(rows, run="b", measure="dice", n=0)["failed"] == 1


@pytest.mark.parametrize(
    ("options", "families"),
    [
        ({}, dict.fromkeys(["dice", "hd95", "surface_dice", "lesion_dice", "lesion_hd95"], 45)),
        ({"baseline": "d", "primary": "lesion_dice"}, {"primary": 15}),
        ({"baseline": "d", "primary": "core_hd95"}, {"primary": 5}),
    ],
)
def test_the_baseline_and_the_primary_measure_define_the_family(scored, options, families):
    outcomes = [
        scored(case, run, case / 20 + place / 100, regions=tuple(Region))
        for place, run in enumerate("abcdef")
        for case in range(12)
    ]
    rows = list(comparison_rows(CohortAnalysis(outcomes, AnalysisOptions(**options))))
    family = [row for row in rows if row["family"]]
    assert {row["family"]: row["family_size"] for row in family} == families
    assert len(family) == sum(families.values())
    assert all(row["p_holm"] is None for row in rows if not row["family"])
    first = family[0]
    assert float(first["p"]) == pytest.approx(2 / 2**12, rel=1e-5)
    assert float(first["p_holm"]) == pytest.approx(first["family_size"] * 2 / 2**12, rel=1e-5)
    if options:
        assert [row["run"] for row in family if row["region"] == "core"] == list("abcef")


def test_a_test_takes_each_patients_mean_difference(scored):
    gains = np.random.default_rng(0).normal(0.03, 0.05, (9, 3))
    outcomes = [
        scored(f"{patient}-{exam}", run, 0.5 + gain * (run == "new"), patient_group=patient)
        for (patient, exam), gain in np.ndenumerate(gains)
        for run in ("old", "new")
    ]
    row = only(comparison_rows(CohortAnalysis(outcomes)), measure="dice")
    assert (row["run"], row["n"], row["patients"], row["better"]) == (
        "new",
        27,
        9,
        (gains > 0).sum(),
    )
    assert float(row["p"]) == pytest.approx(stats.wilcoxon(gains.mean(axis=1)).pvalue, rel=1e-5)
    assert row["mean_difference"] == pytest.approx(gains.mean())
    assert row["median_difference"] == pytest.approx(np.median(gains))


def test_failures_give_the_tests_again_and_another_reference_is_no_pair(scored):
    outcomes = [scored(case, "a", 0.5, reference="x") for case in range(3)]
    outcomes += [scored(0, "b", 0.7, reference="x"), scored(1, "b", 0.9, reference="y")]
    outcomes.append(Outcome("2", "b", InputError("It crashed.")))
    rows = [row for row in comparison_rows(CohortAnalysis(outcomes)) if row["measure"] == "dice"]
    assert [(row["failures"], row["n"]) for row in rows] == [("left out", 1), ("worst", 2)]
    assert [row["mean_difference"] for row in rows] == pytest.approx([0.2, -0.15])


def test_a_subgroup_has_its_own_means_and_differences(scored):
    outcomes = [scored(n, run, n / 10 * k) for n in range(5) for run, k in (("a", 1), ("b", 2))]
    cohort = CohortAnalysis(outcomes, subgroups=[Subgroup("site", "x", frozenset("14"))])
    rows = [row for row in subgroup_rows(cohort) if row["measure"] == "dice"]
    assert [(r["run"], r["baseline"], r["n"]) for r in rows] == [
        *(("a", "", 2), ("b", "", 2), ("b", "a", 2))
    ]
    assert [row["mean"] for row in rows] == pytest.approx([0.25, 0.5, 0.25])


@pytest.mark.parametrize("primary", ["", "whole", "volume_ml", "edema_dice"])
def test_a_primary_measure_that_is_no_score_is_refused(primary):
    with pytest.raises(InputError, match="as in whole_dice"):
        AnalysisOptions(primary=primary)
