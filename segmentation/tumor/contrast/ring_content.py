"""The core of an enhancing tumor: the enhancement, and the necrosis that it surrounds."""

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.masks import near, scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.classifier import (
    fit_log_odds,
    quadratic_terms,
    sample_evenly,
    sigmoid,
)
from gliomap.segmentation.tumor.contrast.scales import CLOSE_MM
from gliomap.segmentation.tumor.contrast.tumor_site import TumorSite
from gliomap.segmentation.tumor.features import compress

_ENCLOSED = 0.8  # of all directions; a ring has gaps, and is open where it meets the surface
_OPEN = 0.3  # of all directions; tissue that sees less of the ring lies outside it
_SAMPLES = 1000  # voxels of each kind from which the look of the content is learned
_FEWEST_SAMPLES = 30  # twice the number of terms that are fitted to them


def fill_ring(
    scan: NormalizedScan, site: TumorSite, enhancing: Array, wall: Array, surrounded: Array
) -> Array:
    """Mask the enhancement and its content, in the site's fine box.

    `wall` is the enhancement on the working grid, and `surrounded` its `enclosure`.
    """
    box, grid = site.box, scan.grid
    inside = surrounded + _likeness_to_content(scan, site, surrounded, wall < 0.5)
    core = enhancing | (grid.refine(blur(inside, STEP_MM / 2, SPACING), box) > _ENCLOSED)
    core |= blur(core, STEP_MM / 2, grid.frame.spacing) > 0.5
    # Once the ring is filled, whatever is still thin is a vessel that touches it.
    bulk = near(blur(grid.coarsen(core, box), CLOSE_MM, SPACING) > 0.5)
    trimmed: Array = core & (grid.refine(bulk, box) > 0.5) & scan.fine_brain[grid.fine_box(box)]
    return trimmed


def _likeness_to_content(
    scan: NormalizedScan, site: TumorSite, surrounded: Array, non_enhancing: Array
) -> Array | float:
    """Score abnormal tissue as positive if it looks like the ring's content, else as negative.

    That decides in the mouth of an open ring, and between two rings.
    """
    region = non_enhancing & (site.abnormal | (surrounded > 0.5))
    groups = [np.flatnonzero(sure[region]) for sure in (surrounded > _ENCLOSED, surrounded < _OPEN)]
    if min(map(len, groups)) < _FEWEST_SAMPLES:
        return 0.0
    vectors = compress(np.stack([scan.in_spreads(m, site.box)[region] for m in scan.channels]))
    terms = quadratic_terms(vectors - vectors.mean(axis=1, keepdims=True))
    sample = np.concatenate([sample_evenly(group, _SAMPLES) for group in groups])
    inner = np.arange(len(sample)) < _SAMPLES
    chance = sigmoid(fit_log_odds(terms[:, sample], inner, np.where(inner, 1, 2)) @ terms)
    likeness = local_mean(scatter(chance - _OPEN, region), region, CLOSE_MM, SPACING, 0)
    # What is surrounded on all sides stays in, whatever it looks like.
    score: Array = np.maximum(likeness * site.abnormal, (surrounded - 1) / (1 - _ENCLOSED))
    return score
