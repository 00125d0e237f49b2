"""Quadratic logistic regression, fitted to one scan's own voxels and then discarded."""

import numpy as np

from gliomap.core.geometry.volume import Array

_RIDGE = 1e-3  # keeps the coefficients finite where the classes are fully apart
_NEWTON_STEPS = 7  # a fixed number, so that no test of convergence makes results jump


def quadratic_terms(vectors: Array) -> Array:
    """Expand (d, n) vectors to (terms, n): a one, their entries, and all products of two."""
    first, second = np.triu_indices(len(vectors))
    ones = np.ones((1, vectors.shape[1]), np.float32)
    return np.concatenate([ones, vectors, vectors[first] * vectors[second] / 2])


def quadratic_log_odds(coefficients: Array, vectors: Array) -> Array:
    """Compute `coefficients @ quadratic_terms(vectors)` without storing the terms."""
    count = len(vectors)
    products = np.zeros((count, count), np.float32)
    products[np.triu_indices(count)] = coefficients[1 + count :] / 2
    slopes = products @ vectors + coefficients[1 : 1 + count, None]
    log_odds: Array = coefficients[0] + np.einsum("dn,dn->n", slopes, vectors)
    return log_odds


def fit_log_odds(terms: Array, positive: Array, weights: Array) -> Array:
    """Fit a ridge logistic regression to (terms, n) and return its coefficients.

    The first term is not penalized.
    """
    coefficients = np.zeros(len(terms), np.float32)
    weights = (weights / weights.sum()).astype(np.float32)
    penalty = np.diag([1e-7, *[_RIDGE] * (len(terms) - 1)])
    for _ in range(_NEWTON_STEPS):
        chance = sigmoid(coefficients @ terms)
        gradient = terms @ (weights * (positive - chance)) - penalty @ coefficients
        curvature = (terms * (weights * chance * (1 - chance))) @ terms.T + penalty
        coefficients += np.linalg.solve(curvature, gradient).astype(np.float32)
    return coefficients


def sigmoid(log_odds: Array) -> Array:
    """Convert log odds to probabilities."""
    chance: Array = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return chance


def sample_evenly(indices: Array, count: int) -> Array:
    """Pick `count` indices at even steps, with repeats if need be; none if there are none."""
    picked: Array = indices[np.linspace(0, len(indices) - 1, count * bool(len(indices)), dtype=int)]
    return picked


def draw(weights: Array, count: int) -> Array:
    """Pick indices in proportion to their weights, at even steps and so without chance."""
    total = np.cumsum(weights, dtype=np.float64)
    picked: Array = np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)
    return picked


def expected_dice(chance: Array, outline: Array) -> float:
    """Compute the Dice that the mask `outline` can expect, if each voxel's `chance` is right."""
    return float(2 * chance[outline].sum() / max(chance.sum() + np.count_nonzero(outline), 1))
