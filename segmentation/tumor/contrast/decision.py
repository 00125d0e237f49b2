"""A small logistic decision on named properties."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gliomap.core.geometry.volume import Array

Properties = Mapping[str, Array]


@dataclass(frozen=True)
class Decision:
    """The log odds that each property adds per unit, and those at which they start."""

    start: float
    weights: Mapping[str, float]

    def log_odds(self, properties: Properties) -> Array:
        """Weigh the properties, which are arrays of one shape."""
        terms = [weight * properties[name] for name, weight in self.weights.items()]
        total: Array = self.start + np.sum(terms, axis=0)
        return total
