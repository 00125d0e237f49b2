"""The signed-rank test, its effect size, and the correction of p-values."""

import math
from collections.abc import Sequence

import numpy as np

from gliomap.core.geometry.volume import Array

MAX_EXACT_CASES = 200  # beyond this, the signed-rank test uses the normal approximation

# Differences that agree to this many decimals are ties, whatever floating point made of them.
_DECIMALS = 9


def signed_rank_p(differences: Array) -> float:
    """Compute the two-sided p-value of Wilcoxon's signed-rank test. Zeros are left out.

    Scores tie often (0, 1, a distance on a grid). Unlike SciPy's, this test stays exact with ties.
    """
    signed = _signed_ranks(differences)
    ranks = np.abs(signed)
    total = int(ranks.sum())
    smaller = (total - abs(int(signed.sum()))) // 2
    if len(ranks) > MAX_EXACT_CASES:
        spread = float(np.linalg.norm(ranks)) / 2
        return math.erfc((total / 2 - smaller) / spread / math.sqrt(2))
    chances = np.zeros(total + 1)
    chances[0] = 1
    for rank in ranks:  # each joins the sum or not, as a coin falls
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def rank_biserial(differences: Array) -> float:
    """Compute the test's effect size: the positive less the negative ranks' share of all ranks."""
    signed = _signed_ranks(differences)
    return float(signed.sum() / np.abs(signed).sum()) if signed.size else 0.0


def _signed_ranks(differences: Array) -> Array:
    """Rank the differences, doubled so that the mid-ranks of ties are whole."""
    differences = differences.round(_DECIMALS)
    differences = differences[differences != 0]
    _, groups, ties = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (2 * np.cumsum(ties) - ties + 1)[groups]
    return np.where(differences > 0, ranks, -ranks)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, which controls the chance of any false finding."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, adjusted))


def p_text(p: float) -> str:
    """Format a p-value as journals do."""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
