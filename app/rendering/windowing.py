"""Window and level: which intensities span black to white."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value

_SAMPLE_SIZE = 200_000  # voxels, about, from which percentiles are taken
# The widest window, in spans up to the 99th percentile.
_MAX_RELATIVE_WIDTH = 1.4
# The usual brain's gray, from 0 for black to 1 for white. Fat in the scalp would push it below
# this range, and a stripped T1, in which nothing is brighter than white matter, above it.
_DARKEST_BRAIN, _LIGHTEST_BRAIN = 0.42, 0.6
# Of the range of intensities. What is closer to the background than this is noise in the air.
_NOISE_SHARE = 0.08
# In standard deviations of the head's voxels about its center. The skin lies at about 2.2, so this
# stays within the skull.
_INTERIOR_RADIUS = 1.5


def subsample(image: Array) -> Array:
    """Subsample an image evenly along each axis, as a view."""
    step = max(1, round((image.size / _SAMPLE_SIZE) ** (1 / 3)))
    return image[::step, ::step, ::step]


def head_sample(image: Array) -> Array:
    """Sample intensities from all over an image, without its background."""
    sample = subsample(image)
    head: Array = sample[sample != background_value(sample)]
    return head if head.size else sample.ravel()


def _interior_sample(image: Array, noise: float) -> Array:
    """Sample the middle of the head, which is mostly brain whether or not the skull is on."""
    sample = subsample(image)
    places = np.nonzero(np.abs(sample - np.float64(background_value(sample))) > noise)
    if not places[0].size:
        return sample.ravel()
    squares = sum((place - place.mean()) ** 2 / (place.var() or 1) for place in places)
    head: Array = sample[places]
    inside = squares <= _INTERIOR_RADIUS**2
    return head[inside] if np.any(inside) else head


def intensity_text(value: float, span: float | None = None) -> str:
    """Write an intensity without an exponent, to four digits of `span` or else of itself."""
    size = abs(value if span is None else span)
    decimals = max(0, 3 - math.floor(math.log10(size))) if 0 < size < math.inf else 0
    return np.format_float_positional(round(float(value), decimals) + 0.0, trim="-")


@dataclass(frozen=True)
class Window:
    """A display window: the intensity at its center, and its width from black to white."""

    level: float
    width: float

    @classmethod
    def automatic(cls, image: Array) -> "Window":
        """Span the head's intensities, less a few extremes, with the brain near middle gray.

        It needs no brain mask, so an exam looks the same before and after it is prepared.
        """
        black, dim, bright, white = np.percentile(head_sample(image), (0.2, 10, 99, 99.9)).tolist()
        if bright > black:  # enhancing vessels can be several times as bright as any tissue
            white = min(white, black + _MAX_RELATIVE_WIDTH * (bright - black))
        if white == black:
            black, white = float(subsample(image).min()), float(subsample(image).max())
            return cls((black + white) / 2, (white - black) or 1.0)
        noise = _NOISE_SHARE * (white - black)
        dark, brain, lesion = np.percentile(_interior_sample(image, noise), (1, 50, 99)).tolist()
        if brain > black:
            # Air and bone tell that the scalp is there. It may burn out, but a lesion may not.
            if dim - black < noise:
                white = min(white, max(lesion, black + (brain - black) / _DARKEST_BRAIN))
            # Raising black keeps the contrast, as far as it hides nothing. Then white gives way.
            black = max(black, min(dark, brain - _LIGHTEST_BRAIN * (white - black)))
            white = max(white, black + (brain - black) / _LIGHTEST_BRAIN)
        return cls((black + white) / 2, white - black)

    @property
    def ends(self) -> tuple[float, float]:
        """The intensities of black and of white."""
        return self.level - self.width / 2, self.level + self.width / 2

    def apply(self, intensities: Array) -> NDArray[np.uint8]:
        """Map intensities to gray levels from 0 to 255. NaN is black."""
        gray = np.subtract(intensities, self.level, dtype=np.float32, order="C")
        gray *= 255 / self.width
        gray += 128
        np.fmax(gray, 0, out=gray)
        levels: NDArray[np.uint8] = np.minimum(gray, 255, out=gray).astype(np.uint8)
        return levels
