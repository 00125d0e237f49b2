"""Two exams of a patient laid on one another, with their intensities matched."""

from dataclasses import dataclass, field
from itertools import product
from weakref import WeakKeyDictionary, ref

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.alignment import align, covering_box, share_lattice
from gliomap.core.geometry.boxes import padded_box
from gliomap.core.geometry.volume import Array, Box, Geometry, Volume
from gliomap.core.metrics.lesion_diameters import SHOWN_IN
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.segmentation.follow_up.evidence.scaled_sequences import ScaledSequence
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.preparation.registration.motion import Motion

_NOISE_BLUR_MM = 0.7  # takes a voxel's noise to a quarter, and keeps a ring 2 mm thick
_SHADING_MM = 16.0  # coils shade over decimeters, and a lesion's change is outvoted at this scale
_SHADING_ROUNDS = 3
_UNCHANGED_SPREADS = 2.5  # tissue that differs by more has changed, and says nothing of shading
_LEAST_SPREAD = 0.01  # of the brain's median; no two scans agree better
_TISSUE = 0.4  # of the brain's median; a ratio of darker voxels is mostly noise
_MAD_TO_SD = 1.4826
_SURROUNDINGS_MM = 6.0  # the margin around a spot that it is compared with
_BRAIN_SHIFT_MM = 2.0  # how far a spot may lie from where rigid alignment puts it
_LEAST_CONTRAST = 0.12  # of the brain's median: about that of white and gray matter
_SAME_CONTRAST = 0.6  # a change of scanner or of dose leaves a spot this share of its contrast
_SAME_VOXELS = 0.7  # of a spot; if fewer were bright before, its volume rose as in progression
_MOST_SAMPLES = 4000  # voxels; more do not change a mean or a median


@dataclass(frozen=True, eq=False)
class ImagePair:
    """One sequence of two exams on one grid, equally sharp and with the target's shading.

    `known` masks where both were imaged. Fluid is 0, and healthy brain about 1.
    """

    source: Array
    target: Array
    known: Array

    @property
    def change(self) -> Array:
        """The target less the source; 0 where either is not known."""
        change: Array = (self.target - self.source) * self.known
        return change


@dataclass(frozen=True, eq=False)
class ExamPair:
    """The images of a source exam, as seen from a target exam's grid.

    Attributes
    ----------
    motion
        The rigid transform from the source's millimeters to the target's.
    grid
        The target's grid.
    """

    motion: Motion
    grid: Geometry
    # Weak, since the pair is kept for as long as its scans are.
    _scans: tuple[ref[Scan], ref[Scan]]
    sequences: tuple[Modality, ...]
    _coarse_sources: dict[Modality, tuple[Array, Array, Array]] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Scan, target: Scan, motion: Motion) -> "ExamPair":
        """Pair two prepared scans, or return the pair made before. Keep both while using it."""
        made = _pairs.setdefault(target, WeakKeyDictionary())
        if source not in made or not np.allclose(made[source].motion, motion):
            shared = tuple(m for m in Modality if m in source.images and m in target.images)
            made[source] = cls(motion, target.geometry, (ref(source), ref(target)), shared)
        return made[source]

    def sequence_for(self, kind: LesionKind) -> Modality | None:
        """Return the sequence in which both exams show this kind of lesion, if there is one."""
        return next((one for one in SHOWN_IN[kind] if one in self.sequences), None)

    def images(self, modality: Modality, box: Box) -> ImagePair:
        """Match a shared sequence of both exams in a box of the target's grid."""
        source, target = self._scaled(modality)
        grid = self.grid.cropped(box)
        before, was_imaged = source.on_grid(
            grid.moved(np.linalg.inv(self.motion).astype(np.float64))
        )
        after, is_imaged = target.on_grid(grid)
        gain = self._coarse(modality)[2]
        before = before * align(gain, target.coarse_grid, grid, fill=1, smooth=True)
        known = was_imaged & is_imaged
        # Each is blurred to the sharpness of the other, or thick slices would seem a change.
        widths = [
            _variances(self.motion[:3, :3] @ source.acquired_axes, grid),
            _variances(target.acquired_axes, grid),
        ]
        if not share_lattice(moved := source.geometry.moved(self.motion), grid):
            widths[0] += 2 * _variances(moved.affine[:3, :3], grid)  # linear interpolation's own
        common = np.maximum(*widths) + _NOISE_BLUR_MM**2
        before, after = (
            blur(image, 1, grid.spacing / np.sqrt(common - width))
            for image, width in zip((before, after), widths, strict=True)
        )
        return ImagePair(before, after, known)

    def coarse_source(self, modality: Modality) -> tuple[Array, Array]:
        """Return the source on the target's 2 mm grid, shaded alike, and where both show brain."""
        before, both, gain = self._coarse(modality)
        return before * gain, both

    def subtraction(self, modality: Modality) -> Volume:
        """Subtract the source from the target, in a box around the target's brain.

        0.5 is a rise by half of healthy tissue's brightness.
        """
        box = covering_box(self._scaled(modality)[1].coarse_grid, self.grid)
        return Volume(self.images(modality, box).change, self.grid.cropped(box))

    def imaged_share(self, voxels: Array, kind: LesionKind) -> float:
        """Return how much of the target's voxels (3, n) the source shows for a kind of lesion."""
        scan = self._scan(0)
        modality = next((one for one in SHOWN_IN[kind] if one in scan.images), None)
        if modality is None or not voxels.size:
            return 0.0
        source, index_map = ScaledSequence.of(scan, modality), self._index_map()
        there = np.rint(index_map[:3, :3] @ _thinned(voxels) + index_map[:3, 3:]).astype(np.intp)
        inside = ((there.T >= 0) & (source.geometry.shape > there.T)).all(axis=1)
        imaged = source.voxels[tuple(there[:, inside])] != source.background
        return float(np.count_nonzero(imaged) / len(inside))

    def looks_the_same(
        self, voxels: Array, kind: LesionKind, *, strict: bool = False
    ) -> bool | None:
        """Tell whether the source has the bright spot that the target has at `voxels` (3, n).

        None means that it cannot be told: the source does not show the place, or nothing stands
        out there in the target. If `strict`, it must stand out from the brighter tissue around it
        too, as healthy white or gray matter does not.
        """
        modality = self.sequence_for(kind)
        if modality is None or not voxels.size:
            return None
        spacing = self.grid.spacing
        tight = tuple(map(slice, voxels.min(axis=1).tolist(), (voxels.max(axis=1) + 1).tolist()))
        box = padded_box(tight, _SURROUNDINGS_MM / spacing, self.grid.shape)
        pair = self.images(modality, box)
        spot = voxels - np.array([side.start for side in box])[:, None]
        around = pair.known.copy()
        around[tuple(spot)] = False
        spot = _thinned(spot)
        if pair.known[tuple(spot)].mean() < 0.5 or not around.any():
            return None
        now = pair.target[tuple(spot)]
        contrasts = now - np.median(pair.target[around])
        # The upper quartile, since a ring's center is dark.
        contrast = np.quantile(contrasts, 0.75)
        above_brighter = np.quantile(now, 0.75) - np.quantile(pair.target[around], 0.75)
        if (above_brighter if strict else contrast) < _LEAST_CONTRAST:
            return None
        bright = contrasts > min(np.median(contrasts), contrast / 2)
        least = now - (1 - _SAME_CONTRAST) * contrasts.clip(min=contrast)
        spot, least = spot[:, bright], least[bright]
        last = np.array(pair.known.shape)[:, None] - 1
        reach = np.rint(_BRAIN_SHIFT_MM / spacing).astype(np.intp)
        # Voxel by voxel, or a sinus beside a new nodule would speak for all of it.
        shares = (
            (pair.source[tuple((spot + (reach * shift)[:, None]).clip(0, last))] > least).mean()
            for shift in product((-1, 0, 1), repeat=3)
            if np.count_nonzero(shift) <= 1
        )
        return bool(max(shares) >= _SAME_VOXELS)

    def _scan(self, which: int) -> Scan:
        scan = self._scans[which]()
        assert scan is not None, "the scans are kept while their pair is used"
        return scan

    def _scaled(self, modality: Modality) -> tuple[ScaledSequence, ScaledSequence]:
        return ScaledSequence.of(self._scan(0), modality), ScaledSequence.of(
            self._scan(1), modality
        )

    def _index_map(self) -> Array:
        return self.grid.index_map(self._scan(0).geometry.moved(self.motion))

    def _coarse(self, modality: Modality) -> tuple[Array, Array, Array]:
        """Return, on the target's coarse grid, the source, where both show brain, and the gain."""
        if modality not in self._coarse_sources:
            source, target = self._scaled(modality)
            moved, grid = source.coarse_grid.moved(self.motion), target.coarse_grid
            before = align(source.coarse, moved, grid, smooth=True)
            both = align(source.coarse_brain, moved, grid) & target.coarse_brain
            self._coarse_sources[modality] = before, both, _shading(before, target.coarse, both)
        return self._coarse_sources[modality]


_pairs: WeakKeyDictionary[Scan, WeakKeyDictionary[Scan, ExamPair]] = WeakKeyDictionary()


def robust_spread(differences: Array) -> float:
    """Estimate the standard deviation of differences around 0, whatever their outliers."""
    sample = differences[:: 1 + differences.size // _MOST_SAMPLES]
    return _MAD_TO_SD * float(np.median(np.abs(sample))) if sample.size else 0.0


def _shading(source: Array, target: Array, brain: Array) -> Array:
    """Fit the smooth ratio of two images at 2 mm, leaving out what has changed between them."""
    usable = brain & (source > _TISSUE) & (target > _TISSUE)
    level = np.zeros(source.shape, np.float32)
    if not usable.any():
        return level + 1
    ratio = np.log(target.clip(min=_TISSUE) / source.clip(min=_TISSUE))
    level += np.median(ratio[usable])
    for _ in range(_SHADING_ROUNDS):
        rest = ratio - level
        spread = max(robust_spread(rest[usable]), _LEAST_SPREAD)
        weights = usable & (np.abs(rest) < _UNCHANGED_SPREADS * spread)
        level += local_mean(rest, weights, _SHADING_MM, SPACING, 0)
    gain: Array = np.exp(level)
    return gain


def _variances(voxel_axes: Array, grid: Geometry) -> Array:
    """Return the variance of a voxel's extent along each of a grid's axes, in mm²."""
    directions = grid.affine[:3, :3] / grid.spacing
    variances: Array = np.square(directions.T @ voxel_axes).sum(axis=1) / 12
    return variances


def _thinned(voxels: Array) -> Array:
    return voxels[:, :: 1 + voxels.shape[1] // _MOST_SAMPLES]
