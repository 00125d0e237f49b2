"""A small logistic decision on named properties."""

from collections.abc import Mapping
from dataclasses import dataclass

from gliomap.core.geometry.volume import Array

Properties = Mapping[str, Array]


@dataclass(frozen=True)
class Decision:
    """The log odds that each property adds per unit, and those at which they start."""

    start: float
    weights: Mapping[str, float]

    def log_odds(self, properties: Properties) -> Array:
        """Weigh the properties, which are arrays that broadcast to one shape."""
        total: Array = self.start + sum(w * properties[name] for name, w in self.weights.items())  # type: ignore[assignment]
        return total
