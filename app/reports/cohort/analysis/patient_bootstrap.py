"""Intervals of means, by a bootstrap that resamples whole patients.

A resample is a weight for each patient, so one product of matrices serves hundreds of means.
`scipy.stats.bootstrap` would draw anew for each.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, pdtr, stdtrit

from gliomap.core.geometry.volume import Array

RESAMPLES = 10_000

# With more patients, weights are Poisson's, the limit of the multinomial. Those do not depend on
# the number of patients, so means that miss different cases share them.
_MAX_MULTINOMIAL = 200
# These limit the memory to about 100 MB.
_PATIENTS_AT_ONCE, _MEANS_AT_ONCE = 256, 384
# The quantiles of Poisson's distribution with mean 1. Looking them up is quicker than drawing.
_POISSON = np.searchsorted(pdtr(np.arange(12), 1), (np.arange(2**16) + 0.5) / 2**16).astype(float)


class MeanEstimate(NamedTuple):
    """A mean with its 95 % interval, which one patient cannot give."""

    mean: float
    low: float | None
    high: float | None


class PatientSums(NamedTuple):
    """For each patient that has values, their sum and their number."""

    sums: Array
    counts: Array

    @classmethod
    def of(cls, values: Array, patients: Array) -> "PatientSums":
        """Add values up by their patients' numbers, from 0. NaN is no value."""
        known = ~np.isnan(values)
        counts = np.bincount(patients[known])
        return cls(np.bincount(patients[known], values[known])[counts > 0], counts[counts > 0])

    @property
    def mean(self) -> float:
        """The mean over all values, in which a patient counts once for each."""
        return float(self.sums.sum() / self.counts.sum())


def estimate_means(samples: Sequence[PatientSums]) -> list[MeanEstimate]:
    """Estimate each mean and its interval by the expanded percentile bootstrap [1]_.

    The seed is fixed, and no interval depends on the other samples.

    References
    ----------
    .. [1] T. C. Hesterberg, "What teachers should know about the bootstrap: resampling in the
       undergraduate statistics curriculum", The American Statistician 69(4), 371-386, 2015.
    """
    estimates = [MeanEstimate(sample.mean, None, None) for sample in samples]
    sharing: dict[int, list[int]] = {}
    for index in sorted(range(len(samples)), key=lambda index: len(samples[index].sums)):
        if (size := len(samples[index].sums)) > 1:
            sharing.setdefault(min(size, _MAX_MULTINOMIAL + 1), []).append(index)
    for indices in sharing.values():
        for start in range(0, len(indices), _MEANS_AT_ONCE):
            part = indices[start : start + _MEANS_AT_ONCE]
            for index, means in zip(part, _resampled([samples[i] for i in part]), strict=True):
                tail = expanded_tail(len(samples[index].sums))
                low, high = np.quantile(means, [tail, 1 - tail]).tolist()
                estimates[index] = estimates[index]._replace(low=low, high=high)
    return estimates


def expanded_tail(patients: int) -> float:
    """Return the share to cut from each end. Plain 2.5 % is too narrow for few patients."""
    return float(ndtr(math.sqrt(patients / (patients - 1)) * stdtrit(patients - 1, 0.025)))


def _resampled(samples: Sequence[PatientSums]) -> Iterator[Array]:
    """Yield each sample's resampled means."""
    # Most samples have the same counts, which are then weighted once.
    distinct = {sample.counts.tobytes(): sample.counts for sample in samples}
    row_of_counts = {key: row for row, key in enumerate(distinct, len(samples))}
    rows = [*(sample.sums for sample in samples), *distinct.values()]
    table = np.zeros((len(rows), max(map(len, rows))))
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    totals = np.zeros((len(rows), RESAMPLES))
    for start, weights in _weights(table.shape[1]):
        totals += table[:, start : start + len(weights)] @ weights
    for sample, sums in zip(samples, totals, strict=False):
        yield sums / totals[row_of_counts[sample.counts.tobytes()]]


def _weights(patients: int) -> Iterator[tuple[int, Array]]:
    """Yield how often each resample draws each patient, by blocks, with each block's first."""
    random = np.random.default_rng(0)
    if patients <= _MAX_MULTINOMIAL:
        drawn = random.integers(patients, size=(patients, RESAMPLES))
        places = (drawn * RESAMPLES + np.arange(RESAMPLES)).ravel()
        yield 0, np.bincount(places, minlength=drawn.size).reshape(drawn.shape).astype(float)
        return
    for start in range(0, patients, _PATIENTS_AT_ONCE):
        drawn = random.integers(2**16, size=(_PATIENTS_AT_ONCE, RESAMPLES), dtype=np.uint16)
        yield start, _POISSON.take(drawn[: patients - start])
