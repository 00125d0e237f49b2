import numpy as np
import pytest
from scipy import stats

from gliomap.app.reports.cohort.analysis.cohort_statistics import (
    holm,
    rank_biserial,
    signed_rank_p,
)


@pytest.mark.parametrize("count", [1, 2, 6, 37, 50])
def test_the_signed_rank_test_is_scipys_exact_one(count):
    for seed in range(5):
        differences = np.random.default_rng(seed).normal(0.3, 1, count)
        expected = stats.wilcoxon(differences, method="exact").pvalue
        assert signed_rank_p(differences) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_with_ties_and_zeros_it_is_scipys_permutation_test(seed):
    differences = np.random.default_rng(seed).integers(-2, 4, 9) / 10
    expected = stats.wilcoxon(differences[differences != 0], method=stats.PermutationMethod())
    assert signed_rank_p(differences) == pytest.approx(expected.pvalue)


def test_for_many_cases_it_is_scipys_normal_approximation():
    differences = np.random.default_rng(0).normal(0.1, 1, 600).round(1)
    expected = stats.wilcoxon(differences, method="approx", correction=False).pvalue
    assert signed_rank_p(differences) == pytest.approx(expected)


def test_equal_runs_do_not_differ():
    assert signed_rank_p(np.array([0.0, 0.1 + 0.2 - 0.3])) == 1


def test_the_effect_size_is_that_of_the_ranks_and_not_of_an_outlier():
    # Ranks 1, 2.5, 2.5 and 4 against 5; the zero has none.
    assert rank_biserial(np.array([0.01, 0.02, 0.02, 0.03, -1, 0])) == pytest.approx((10 - 5) / 15)


def test_holm_as_worked_out_on_paper():
    assert holm([0.04, 0.01, 0.6, 0.03, 0.7]) == pytest.approx([0.12, 0.05, 1, 0.12, 1])


@pytest.mark.parametrize("seed", range(3))
def test_holm_rejects_what_its_steps_reject(seed):
    p = np.random.default_rng(seed).uniform(0, 0.4, 12) ** 3
    passes = np.sort(p) <= 0.05 / np.arange(12, 0, -1)
    assert np.sum(np.array(holm(p)) <= 0.05) == np.cumprod(passes).sum()
