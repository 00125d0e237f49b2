"""Growing a rough stroke into the voxels that share its mistake."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.tissues import Tissue
from gliomap.segmentation.editing.assistance.appearance import Appearance
from gliomap.segmentation.editing.assistance.assistant_features import AssistantFeatures
from gliomap.segmentation.editing.assistance.distance_maps import distance_mm, geodesic_distance
from gliomap.segmentation.editing.assistance.islands import ISLAND_MM3, small_islands
from gliomap.segmentation.editing.assistance.relabel_rule import RelabelRule
from gliomap.segmentation.editing.assistance.stroke_decisions import STROKE_DECISIONS
from gliomap.segmentation.imaging.detail_grid import (
    DETAIL_SPACING,
    EVERY_OTHER,
    detail_box,
    downsample_2x,
    upsample_2x,
)
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import components_touching
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.tumor.decision import Decision
from gliomap.segmentation.tumor.enclosure import enclosure

REACH_MM = 50  # the farthest that a change goes from the stroke
_FADE_MM = 12  # the last part of the reach, over which a change fades out
_FADE_STEP_MM = 4  # the log odds fall by the square of these steps into that part
_NEARBY_MM = 12  # the distance beyond which examples count as far from the stroke
_SAME_ERROR_MM = 8  # within about this distance, the other tissue is no reliable example
_DEEPEST_MM = 30  # distances from the present boundary are clipped here
_SURROUNDINGS_MM = 5  # sigma of the cue "surroundings"
_CONTRAST_MM = 4  # sigma of the mean appearance nearby
_USUAL_STROKE_MM2 = 60  # a larger stroke tells of a larger mistake, ...
_STROKE_LIMITS_MM2 = (30, 130)  # ... within the sizes that the weights were fitted to
_ALIKE_SPREADS = 1.5  # up to this Mahalanobis distance, tissue is no obstacle
_OPPOSED_MM = 10  # over which the hold of an opposed stroke falls to a third
_THICK_MM = 5  # a stroke that adds tumor farther from it is learned twice
# So far from any tumor, a stroke's distance from it tells nothing of the mistake's size.
_ISOLATED_MM = 25
_ISOLATED_DEPTH_MM = 8  # the distance that is assumed in its place
_ENCLOSED = 0.8  # the `enclosure` from which tissue counts as a ring's content
_SMALL_LESION_MM = 22  # a lesion within this distance of the stroke can be erased whole, ...
_CENTRAL_SHARE = 0.7  # ... if the stroke reaches this fraction of its greatest depth
_ISLAND_SHARE = 0.25  # on a solid side, islands up to this fraction of the change go with it
_ISLAND_REACH_MM = 10  # how far around the change islands are looked for

Cues = Mapping[str, Array | float]
Examples = tuple[Array, Array, Array]


@dataclass(frozen=True, eq=False)
class StrokeGrower:
    """The growing of one stroke, in a box of the working grid.

    Attributes
    ----------
    case_features
        The scan's features.
    box
        Where the change may reach.
    rule
        Which labels may change.
    labels
        The present labels of the whole brain, at 1 mm.
    stroke, agreeing, opposed
        Masks that fill the box at 1 mm: the stroke's voxels that are wrong, those of earlier
        strokes that say the same, and those that say otherwise.
    """

    case_features: AssistantFeatures
    box: Box
    rule: RelabelRule
    labels: Array
    stroke: Array
    agreeing: Array
    opposed: Array

    def changes(self) -> Array:
        """Mask the 1 mm voxels to change in the box: one piece with the stroke, but for gaps."""
        changes = np.zeros_like(self.stroke)
        for _ in range(self.rounds):
            # The odds are not smoothed, which would wipe out a rim of one or two voxels.
            likely = (self.log_odds(*self.cues(changes)) > 0) & self.editable & ~self.opposed
            # A rim comes in patches. Those that lie on the boundary need not quite touch.
            patches = (downsample_2x(likely) > 0) | self._seeds
            linked = upsample_2x(components_touching(patches, self._seeds)) > 0.25
            changes = components_touching(
                likely & linked | self.stroke, self.stroke | (self._adjacent > 0.2)
            )
        largest = _ISLAND_SHARE * np.count_nonzero(changes) if self.rule.is_solid else 0
        inner = box_around(changes, _ISLAND_REACH_MM)
        rest = ~(self._target_side | changes)[inner]
        changes[inner] |= self.editable[inner] & small_islands(
            rest, changes[inner], self.opposed[inner], max(largest, ISLAND_MM3)
        )
        return changes

    def log_odds(self, coarse: Cues, fine: Cues) -> Array:
        """Weigh the `cues` into each 1 mm voxel's log odds of sharing the stroke's mistake."""
        decision = STROKE_DECISIONS[self.rule.move]
        fade = ((self._distance - (REACH_MM - _FADE_MM)).clip(min=0) / _FADE_STEP_MM) ** 2
        odds: Array = upsample_2x(_weighted(decision, coarse) + decision.start - fade)
        odds += _weighted(decision, fine)
        return odds

    def cues(self, changes: Array) -> tuple[Cues, Cues]:
        """Compute the cues of the working grid and those at 1 mm, given the `changes` so far."""
        examples = self._examples(changes)
        appearance = Appearance.learn(self._detail, self.stroke, *examples)
        odds = appearance.log_odds(self._detail)
        distance = appearance.mahalanobis_distance(self.case_features.coarse[:, *self.box])
        obstacles = (distance - _ALIKE_SPREADS).clip(0, 3) + 2 * ~self._brain
        # An outline follows local contrast, so a voxel is compared with both sides nearby.
        nearby = partial(
            local_mean, downsample_2x(odds), sigma=_CONTRAST_MM, spacing=SPACING, prior=0
        )
        coarse = {
            **self._position_cues,
            "prototypes": self._prototype_odds(examples),
            "geodesic_distance": np.log1p(geodesic_distance(obstacles, self._seeds)),
            "appearance_around": nearby(downsample_2x(self.editable)),
            "appearance_across": nearby(downsample_2x(self._target_side) * self._brain),
        }
        return coarse, {"adjacent": self._adjacent, "appearance": odds}

    def enclosed_content(self, changes: Array) -> Array:
        """Mask what the core surrounds once the `changes` have closed an enhancing ring."""
        core = downsample_2x(self._target_side | changes)
        surrounded = blur(enclosure((3 * core).clip(max=1)), 1.5, SPACING)
        content = (upsample_2x(surrounded) > _ENCLOSED) & self.editable & ~self.opposed
        new: Array = components_touching(content | changes, changes) & ~changes
        return new

    @cached_property
    def editable(self) -> Array:
        """The voxels that may change, in the box at 1 mm."""
        box = detail_box(self.box)
        allowed: Array = self.rule.editable[self.labels[box]] & self.case_features.detail_brain[box]
        return allowed

    @cached_property
    def boundary_distance_mm(self) -> float:
        """How far the stroke lies from the boundary that it moves."""
        return float(np.expm1(np.log1p(self._boundary_distance[self._seeds]).mean()))

    def erased_lesion(self) -> Array:
        """Mask a small lesion, however it looks, if "no tumor" is drawn through its center."""
        lesion = components_touching(~self._target_side, self.stroke)
        coarse = downsample_2x(lesion) > 0
        small = self._distance[coarse].max(initial=0) < _SMALL_LESION_MM
        depth = self._boundary_distance
        central = depth[self._seeds].max() >= _CENTRAL_SHARE * depth[coarse].max(initial=0)
        gone: Array = lesion & (small and central and not (lesion & self.opposed).any())
        return gone

    @property
    def rounds(self) -> int:
        """How often to learn: a second round has what the first found as an example.

        The rest of a mistake passes for an example of the other tissue, until it is found. At the
        tumor's outline that matters only for a thick mistake, and a second round of removing would
        eat into faint edema.
        """
        if self.rule.adds_tumor:
            return 2 if self.boundary_distance_mm > _THICK_MM else 1
        return 1 if self.rule.tissue is Tissue.BACKGROUND else 2

    @cached_property
    def _position_cues(self) -> Cues:
        brain, target_side = self._brain, downsample_2x(self._target_side)
        # A stroke far from the present boundary tells of a thick mistake, and one near it of a rim.
        depth = np.log1p(self.boundary_distance_mm)
        deeper = (np.log1p(self._boundary_distance) - depth).clip(min=0)
        if self.rule.adds_tumor and self.boundary_distance_mm > _ISOLATED_MM:
            depth = np.log1p(_ISOLATED_DEPTH_MM)
        distance = np.minimum(
            self._distance, distance_mm(downsample_2x(self.agreeing) > 0, REACH_MM)
        )
        # Seen flat, so that thick slices make a stroke no larger.
        area = max(np.count_nonzero(self.stroke.any(axis=axis)) for axis in range(3))
        from_opposed = distance_mm(downsample_2x(self.opposed) > 0, REACH_MM)
        return {
            "stroke_area": float(np.log(np.clip(area, *_STROKE_LIMITS_MM2) / _USUAL_STROKE_MM2)),
            "opposed": np.exp(-from_opposed / _OPPOSED_MM),
            "distance": np.log1p(distance / STEP_MM),
            "depth": float(depth),
            "deeper": deeper,
            "surroundings": local_mean(target_side, brain, _SURROUNDINGS_MM, SPACING, 0),
            "enclosed": enclosure(np.maximum(target_side * brain, self._seeds)),
        }

    @cached_property
    def _adjacent(self) -> Array:
        return blur(self._target_side, 1, DETAIL_SPACING)

    @cached_property
    def _detail(self) -> Array:
        return self.case_features.detail[:, *detail_box(self.box)]

    @cached_property
    def _target_side(self) -> Array:
        target_side: Array = self.rule.target_side[self.labels[detail_box(self.box)]]
        return target_side

    @cached_property
    def _brain(self) -> Array:
        brain: Array = self.case_features.scan.brain[self.box]
        return brain

    @cached_property
    def _boundary_distance(self) -> Array:
        return distance_mm(downsample_2x(self._target_side) >= 0.5, _DEEPEST_MM)

    @cached_property
    def _seeds(self) -> Array:
        return downsample_2x(self.stroke) > 0

    @cached_property
    def _distance(self) -> Array:
        return distance_mm(self._seeds, REACH_MM)

    def _examples(self, changes: Array) -> Examples:
        """Weight examples: the stroke's tissue nearby, and the mistaken one nearby and farther.

        Right beside the stroke, that is likely to be the same mistake, and is no example.
        """
        labels, distance = self.labels[EVERY_OTHER][self.box], self._distance
        nearby = self._brain / (1 + (distance / _NEARBY_MM) ** 2) ** 2
        changed = changes[EVERY_OTHER]
        other = self.rule.editable[labels] & self._brain & ~changed
        return (
            ((labels == self.rule.tissue) | changed) * nearby,
            other * nearby * (1 - np.exp(-((distance / _SAME_ERROR_MM) ** 2))),
            other & (distance > _NEARBY_MM),
        )

    def _prototype_odds(self, examples: Examples) -> Array:
        """Compute the log odds of each voxel's prototype. Healthy look-alikes count anywhere."""
        histogram = self.case_features.prototype_histogram
        all_ids = self.case_features.prototype_ids
        prototype_ids = all_ids[self.box]
        same, beside, _ = examples
        like = histogram(prototype_ids, downsample_2x(self.stroke) * self._brain)
        like += histogram(prototype_ids, same) if same.any() else like
        editable = self.rule.editable[self.labels[EVERY_OTHER]] & self.case_features.scan.brain
        unlike = histogram(prototype_ids, beside) + histogram(all_ids, editable)
        odds: Array = np.log(like / unlike).astype(np.float32)[prototype_ids]
        return odds


def _weighted(decision: Decision, cues: Cues) -> Array:
    return np.asarray(sum(decision.weights[name] * cue for name, cue in cues.items()), np.float32)
