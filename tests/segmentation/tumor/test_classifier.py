import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from gliomap.segmentation.tumor.classifier import (
    draw,
    fit_log_odds,
    quadratic_log_odds,
    quadratic_terms,
)


def test_the_classifier_matches_scikit_learn():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2, 2000)).astype(np.float32)
    positive = (vectors**2).sum(axis=0) + rng.logistic(size=2000) > 2
    weights = rng.uniform(0.5, 2, 2000)
    terms = quadratic_terms(vectors)
    peer = LogisticRegression(C=1000 / weights.sum(), tol=1e-8).fit(terms[1:].T, positive, weights)
    expected = [*peer.intercept_, *peer.coef_[0]]
    assert fit_log_odds(terms, positive, weights) == pytest.approx(expected, abs=0.01)


def test_the_quadratic_form_equals_the_sum_of_its_terms():
    rng = np.random.default_rng(0)
    vectors, coefficients = rng.normal(size=(4, 50)), rng.normal(size=15)
    expected = coefficients @ quadratic_terms(vectors)
    assert np.allclose(quadratic_log_odds(coefficients, vectors), expected, atol=1e-5)


def test_indices_are_drawn_in_proportion_to_their_weights():
    assert np.bincount(draw(np.array([1, 0, 3, 6]), 20)).tolist() == [2, 0, 6, 12]
