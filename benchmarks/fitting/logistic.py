"""What the fitting scripts share: the logistic regression, and the folds."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.tumor.classifier import sigmoid
from gliomap.segmentation.tumor.decision import Decision, Properties

FOLDS = 5


@dataclass(frozen=True)
class Rows:
    """Things to decide on, with each one's true share of tumor and its weight in the fit."""

    properties: Properties
    truth: Array
    weights: Array


def fit(parts: Sequence[Rows], names: Sequence[str], ridge: float) -> Decision:
    """Fit a logistic regression by Newton's method; `ridge` acts on standardized properties."""
    parts = [part for part in parts if len(part.truth)]
    values = np.array([np.concatenate([p.properties[name] for p in parts]) for name in names])
    truth = np.concatenate([part.truth for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    weights = weights / weights.sum()
    mean, scale = values.mean(axis=1), values.std(axis=1) + 1e-9
    terms = np.vstack([np.ones(len(truth)), (values - mean[:, None]) / scale[:, None]])
    penalty, found = np.diag([0, *[ridge] * len(names)]), np.zeros(len(terms))
    for _ in range(12):
        chance = sigmoid(found @ terms)
        curvature = (terms * (weights * chance * (1 - chance))) @ terms.T + penalty
        found += np.linalg.solve(curvature, terms @ (weights * (truth - chance)) - penalty @ found)
    slopes = found[1:] / scale
    return Decision(
        round(float(found[0] - slopes @ mean), 2),
        {name: round(float(slope), 2) for name, slope in zip(names, slopes, strict=True)},
    )


def fold_of(patient: str) -> int:
    """Assign a patient to one of the `FOLDS`, by name alone."""
    return zlib.crc32(patient.encode()) % FOLDS
