import numpy as np
import pytest
from scipy import stats

from gliomap.app.reports.cohort.analysis.patient_bootstrap import PatientSums, estimate_means


def clustered(random, count):
    """Patients with one to five exams, which differ little. The true mean is 0."""
    patients = np.repeat(np.arange(count), random.integers(1, 6, count))
    return random.normal(0, 1, count)[patients] + random.normal(0, 0.3, len(patients)), patients


@pytest.mark.parametrize("count", [12, 150, 300])
def test_the_interval_is_scipys_bootstrap_of_patients_at_hesterbergs_level(count):
    values, patients = clustered(np.random.default_rng(1), count)
    values = np.exp(values / 2)
    sums = [values[patients == one].sum() for one in range(count)]
    width = np.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1)
    expected = stats.bootstrap(
        [sums, np.bincount(patients)],
        lambda total, exams, axis: total.sum(axis) / exams.sum(axis),
        paired=True,
        method="percentile",
        confidence_level=2 * stats.norm.cdf(width) - 1,
        random_state=5,
    ).confidence_interval
    [(mean, *interval)] = estimate_means([PatientSums.of(values, patients)])
    assert mean == pytest.approx(values.mean())
    assert interval == pytest.approx(expected, abs=0.04 * (expected.high - expected.low))


def test_intervals_cover_the_truth_only_if_patients_are_resampled():
    random = np.random.default_rng(0)
    cohorts = [clustered(random, 20) for _ in range(400)]

    def coverage(samples):
        return np.mean([low < 0 < high for _, low, high in estimate_means(samples)])

    assert 0.91 < coverage([PatientSums.of(*cohort) for cohort in cohorts]) < 0.98
    assert coverage([PatientSums.of(v, np.arange(len(v))) for v, _ in cohorts[:100]]) < 0.85


def test_an_interval_does_not_depend_on_the_other_means():
    random = np.random.default_rng(0)
    samples = [PatientSums.of(*clustered(random, count)) for count in (520, 30, 210, 30)]
    alone = [estimate_means([sample])[0] for sample in samples]
    assert np.array(estimate_means(samples)) == pytest.approx(np.array(alone))


def test_one_patient_has_no_interval():
    sample = PatientSums.of(np.array([0.25, np.nan, 0.75]), np.array([3, 0, 3]))
    assert estimate_means([sample]) == [(0.5, None, None)]
