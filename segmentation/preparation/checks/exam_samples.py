"""The sequences of an exam side by side: what they cover, and how they differ."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Volume
from gliomap.segmentation.imaging.foreground import NEARLY_ALL, OUTLIERS, SPECK
from gliomap.segmentation.preparation.checks.image_evidence import ImageEvidence, correlation
from gliomap.segmentation.preparation.checks.sampled_image import (
    LEAST_SAMPLES,
    SampledImage,
    inner_part,
    quantiles,
    roughness_of,
    smoothed,
)

_SINUS_MM = 5  # the sigma of the blur that peels off the sinuses
_LEAST_SHARED = 0.7  # of the brain; a smaller part may hold no large vessel
_BETTER_SHIFTED = 1.15  # a ratio of correlations, which takes an offset of about 3 mm
_SAME = 0.85  # a correlation; T2 and FLAIR reach 0.7, and an image and its resampled copy 0.9


@dataclass(frozen=True)
class VesselContrast:
    """How bright an image's brightest voxels are, and how much of that another image lacks.

    The unit is the spread of the brain's tissue.
    """

    peak: float
    gain: float


@dataclass(frozen=True, eq=False)
class ExamSamples:
    """A scan's images, sampled once for all checks. Comparisons need them registered."""

    scan: Scan
    _known: dict[int, ImageEvidence] = field(default_factory=dict)
    _contrasts: dict[Modality, Array] = field(default_factory=dict, init=False)

    def of(self, scan: Scan) -> "ExamSamples":
        """Go on with a changed scan, and keep what is known of the images that it shares."""
        return self if scan is self.scan else ExamSamples(scan, self._known)

    def evidence(self, role: Modality) -> ImageEvidence:
        """Return the evidence in a sequence as it was acquired."""
        return self._judged(self.scan.as_acquired(role))

    def image(self, role: Modality) -> SampledImage:
        """Return the samples of a sequence on the scan's grid."""
        return self._judged(Volume(self.scan.images[role], self.scan.geometry)).image

    def _judged(self, volume: Volume) -> ImageEvidence:
        return self._known.setdefault(id(volume.voxels), ImageEvidence(volume))

    @cached_property
    def _first(self) -> SampledImage:
        return self.image(next(iter(self.scan.images)))

    @cached_property
    def brain(self) -> Array:
        """The scan's brain mask, or else all tissue that any sequence shows."""
        if self.scan.brain is not None:
            return np.ascontiguousarray(self._first.sample(self.scan.brain))
        images = map(self.image, self.scan.images)
        return np.asarray(np.any([image.outline & image.imaged for image in images], axis=0))

    @property
    def brain_ml(self) -> float:
        """The volume of `brain`."""
        return float(np.count_nonzero(self.brain) * self._first.spacing.prod() / 1000)

    @cached_property
    def _inner(self) -> Array:
        inner: Array = inner_part(self.brain, self._first.spacing)
        return inner

    def in_brain(self, role: Modality) -> Array:
        """Return a sequence's values in the brain, where it has data."""
        values: Array = self.image(role).values[self.brain & self.image(role).imaged]
        return values

    def coverage(self, role: Modality) -> float:
        """Measure the share of the brain that a sequence shows."""
        return float(self.image(role).outline[self._inner].mean()) if self._inner.any() else 1.0

    def widest_end(self) -> float:
        """Measure the brain's largest end face, as a share of the largest section along its axis.

        A whole brain tapers at all six ends.
        """
        if not self.brain.any():
            return 0.0
        shares = []
        for across in combinations(range(3), 2):
            areas = self.brain.sum(axis=across)
            ends = areas[areas > SPECK * areas.max()][[0, -1]]
            shares.append(ends.max() / areas.max())
        return float(max(shares))

    def uptake(
        self, role: Modality, other: Modality | None = None, *, deep: bool = False
    ) -> VesselContrast | None:
        """Measure the brightest voxels of a sequence against another; None if too few are known.

        `deep` leaves out the outer 6 mm: the sinuses, but also any fat and marrow in the mask.
        """
        roles = (role, other or role)
        region = (
            smoothed(self.brain, _SINUS_MM, self._first.spacing) > NEARLY_ALL
            if deep
            else self.brain
        )
        shared = self._shared(region, *roles)
        if shared is None or shared.sum() < _LEAST_SHARED * region.sum():
            return None
        ours, theirs = (self._contrast(one)[shared] for one in roles)
        # That share is about 7 mL, which vessels and sinuses fill at least.
        top = ours >= quantiles(ours, 1 - OUTLIERS)[0]
        peak = float(ours[top].mean())
        return VesselContrast(peak, peak - float(theirs[top].clip(min=0).mean()))

    def doubles(self) -> Iterator[tuple[Modality, Modality]]:
        """Yield the pairs that are one image. T1 and T1c are told apart by `uptake` instead."""
        for pair in combinations(self.scan.images, 2):
            first, second = map(self.evidence, pair)
            differ = min(first.fit(first.likeliest), -second.fit(first.likeliest)) > 1
            if differ or set(pair) == {Modality.T1, Modality.T1C}:
                continue
            if self.likeness(*pair) > _SAME:
                yield pair

    def likeness(self, first: Modality, second: Modality) -> float:
        """Correlate two sequences in the brain, with lesions counting no more than tissue."""
        shared = self._shared(self._inner, first, second)
        if shared is None:
            return 0.0
        return correlation(*(self._contrast(m)[shared].clip(-2, 2) for m in (first, second)))

    def misaligned(self) -> list[Modality]:
        """List the sequences whose edges meet those of each other one better after a shift."""
        roles = list(self.scan.images)
        middle = np.all([self.image(role).middle for role in roles], axis=0)
        if len(roles) < 2 or np.count_nonzero(middle) < LEAST_SAMPLES:
            return []
        box, edges = bounding_box(middle), {}
        inside = middle[box]
        for role in roles:
            rough = roughness_of(self.image(role).values[box])
            rough = rough.clip(max=quantiles(rough[inside], NEARLY_ALL)[0])
            edges[role] = (rough - rough[inside].mean()) * inside
        aligned: set[Modality] = set()
        for pair in combinations(roles, 2):
            if not aligned.issuperset(pair) and _meet(*map(edges.__getitem__, pair)):
                aligned.update(pair)
        return [role for role in (roles if aligned else roles[1:]) if role not in aligned]

    def _shared(self, region: Array, first: Modality, second: Modality) -> Array | None:
        shared: Array = region & self.brain & self.image(first).imaged & self.image(second).imaged
        return shared if np.count_nonzero(shared) >= LEAST_SAMPLES else None

    def _contrast(self, role: Modality) -> Array:
        if role not in self._contrasts:
            image = self.image(role)
            self._contrasts[role] = image.contrast(self.brain & image.imaged)
        return self._contrasts[role]


def _meet(first: Array, second: Array) -> bool:
    shifted = (np.roll(second, by, axis) for axis in range(3) for by in (-1, 1))
    best = max(np.vdot(first, other) for other in shifted)
    return bool(_BETTER_SHIFTED * np.vdot(first, second) >= best)
