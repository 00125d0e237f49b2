"""The images that a view can show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gliomap.app.rendering.reslicing import Pick
from gliomap.app.rendering.slabs import Projection
from gliomap.app.rendering.windowing import Window, head_sample, subsample
from gliomap.core.case import Case, Modality
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value

SUBTRACTION = "T1c \N{MINUS SIGN} T1"
SEQUENCE_NAMES = frozenset({*map(str, Modality), SUBTRACTION})
# In percent of healthy brightness. Noise between two exams stays well within it.
_CHANGE_WINDOW = Window(0, 140)


@dataclass(frozen=True, eq=False)
class Channel:
    """An image that a view can show.

    `values` gives a part of it, such as a slice. `sample` holds intensities from all over the head,
    for windows and histograms. `automatic` is its default window. `scale` has the values of no
    signal and of the usual brain, by which a window is carried to another exam. `to_project` has
    the array from which each projection of a slab is taken, unless the values are computed.
    """

    values: Callable[[Pick], Array]
    sample: Array
    automatic: Window
    background: float = 0.0
    scale: tuple[float, float] = (0.0, 1.0)
    to_project: Mapping[Projection, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, image: Array, brain: Array | None = None) -> "Channel":
        """Make the channel of a stored image. `brain` is its mask, if the skull is on."""
        sample, scale = head_sample(image), _scale_of(image, brain)
        window, background = Window.automatic(image), background_value(subsample(image))
        return cls(
            lambda pick: pick(image),
            sample,
            window,
            background,
            scale,
            dict.fromkeys(Projection, image),
        )

    @classmethod
    def of_change(cls, percent: Array) -> "Channel":
        """Make the channel of a subtraction between dates, in percent of healthy brightness."""
        background = background_value(subsample(percent))
        return cls(lambda pick: pick(percent), head_sample(percent), _CHANGE_WINDOW, background)

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        """The 1st and 99th percentiles of its values."""
        low, high = np.percentile(self.sample, (1, 99)).tolist()
        return low, high

    def window_like(self, other: "Channel", window: Window) -> Window:
        """Return the window in which the brain looks as it does in another channel's `window`."""
        if other is self:
            return window
        (dark, usual), (other_dark, other_usual) = self.scale, other.scale
        gain = (usual - dark) / (other_usual - other_dark)
        return Window(dark + (window.level - other_dark) * gain, window.width * gain)

    @classmethod
    def subtraction(cls, after: Array, before: Array, brain: Array | None = None) -> "Channel":
        """Make the channel of the difference between two images.

        MR intensities have no unit, so `before` is first matched to `after`'s healthy tissue. The
        difference is worked out slice by slice, and takes no memory.
        """
        backgrounds = background_value(after), background_value(before)
        (dark, middle), (dark_before, middle_before) = (
            np.percentile(head_sample(image), (1, 50)).tolist() for image in (after, before)
        )
        gain = (middle - dark) / (middle_before - dark_before) if middle_before > dark_before else 1

        def values(pick: Pick) -> Array:
            first, second = pick(after), pick(before)
            imaged = (first != backgrounds[0]) & (second != backgrounds[1])
            expected = (second.astype(np.float32) - middle_before) * gain + middle
            difference: Array = (first - expected) * imaged
            return difference

        sample = values(subsample)
        sample = sample[sample != 0] if sample.any() else sample.ravel()
        brightest = float(np.percentile(np.abs(sample), 99.9)) or 1.0
        no_signal, usual = _scale_of(after, brain)
        return cls(values, sample, Window(brightest / 2, brightest), scale=(0, usual - no_signal))


def _scale_of(image: Array, brain: Array | None) -> tuple[float, float]:
    inside = None if brain is None else subsample(image)[subsample(brain)]
    sample = inside if inside is not None and inside.size else head_sample(image)
    darkest, usual = np.percentile(sample, (1, 50)).tolist()
    dark = min(darkest, 0)  # below zero only in images that were standardized
    return dark, usual if usual > dark else dark + 1


def channels_of(case: Case) -> dict[str, Channel]:
    """Return a case's channels by name: its sequences, their subtraction and other images."""
    images, brain = case.scan.images, case.scan.brain
    channels = {str(name): Channel.of(images[name], brain) for name in Modality if name in images}
    if Modality.T1C in images and Modality.T1 in images:
        channels[SUBTRACTION] = Channel.subtraction(
            images[Modality.T1C], images[Modality.T1], brain
        )
    return channels | {name: Channel.of(image) for name, image in case.other_images.items()}


def change_name(sequence: str) -> str:
    """Return the name of a sequence's subtraction between two dates."""
    return f"Change in {sequence}"
