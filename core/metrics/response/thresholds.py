"""RANO's thresholds, and comparing with them exactly."""

from gliomap.core.metrics.response.terms import Basis, Category

# The change of the targets' sum that gives each category: from the nadir for PD, else from the
# baseline.
CHANGES = {
    Basis.PRODUCTS: {
        Category.PROGRESSION: 0.25,
        Category.PARTIAL_RESPONSE: -0.50,
        Category.MINOR_RESPONSE: -0.25,
    },
    Basis.VOLUME: {
        Category.PROGRESSION: 0.40,
        Category.PARTIAL_RESPONSE: -0.65,
        Category.MINOR_RESPONSE: -0.40,
    },
}
LEAST_GROWTH_MM = 5.0  # in both diameters, for a lesion that is no target to be progression
CONFIRMATION_DAYS = 28
PSEUDOPROGRESSION_DAYS = 84  # after the end of radiotherapy


def at_least(value: float, threshold: float) -> bool:
    """Return whether a value reaches a threshold, whatever floating point has made of the two."""
    return round(value - threshold, 9) >= 0


def has_progressed(value: float, nadir: float, basis: Basis) -> bool:
    """Return whether a product or a volume has risen enough for PD."""
    return value > 0 and at_least(value, nadir * (1 + CHANGES[basis][Category.PROGRESSION]))
