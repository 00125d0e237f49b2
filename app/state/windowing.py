"""Window and level: which intensities span black to white."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gliomap.core.volume import Array
from gliomap.core.voxels import background_value

_SAMPLE_SIZE = 200_000


@dataclass(frozen=True)
class Window:
    level: float
    width: float

    @classmethod
    def automatic(cls, image: Array) -> "Window":
        """Spans the head's intensities, less the few extremes that would wash it out."""
        step = max(1, round((image.size / _SAMPLE_SIZE) ** (1 / 3)))
        sample = image[::step, ::step, ::step]
        head = sample[sample != background_value(image)]
        low, high = np.percentile(head if head.size else sample, (0.2, 99.9))
        if high == low:
            low, high = sample.min(), sample.max()
        return cls((float(low) + float(high)) / 2, (float(high) - float(low)) or 1.0)

    def apply(self, intensities: Array) -> NDArray[np.uint8]:
        """Gray levels from 0 to 255."""
        gray = (intensities.astype(np.float32) - self.level) * (255 / self.width) + 128
        return np.ascontiguousarray(gray.clip(0, 255), dtype=np.uint8)
