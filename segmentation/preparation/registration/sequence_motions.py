"""Registering the sequences of one exam to one another."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.alignment import share_lattice
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.coarse_image import BY_DETAIL, coarsened
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.checks.artifacts import without_air_noise
from gliomap.segmentation.preparation.field_of_view import NARROWEST_VIEW_MM
from gliomap.segmentation.preparation.registration.motion import Motion, largest_move
from gliomap.segmentation.preparation.registration.rigid import centering_motion, register

logger = logging.getLogger(__name__)

_NEGLIGIBLE_MM = 0.5  # about the error of registration


@single_threaded_blas()
def register_sequences(scan: Scan, progress: Progress) -> dict[Modality, Motion]:
    """Find motions for the sequences without one. The one that gave the scan its grid stays put."""
    present = [m for m in BY_DETAIL if m in scan.images]
    volumes = {m: without_air_noise(scan.as_acquired(m)) for m in present}
    coarse_images = coarsened(volumes, progress)
    target = present[0]

    def onto_target(modality: Modality) -> Motion:
        grid = scan.as_acquired(modality).geometry
        # A few slices fit anywhere, so their header is the better guess.
        if modality == target or (grid.spacing * grid.shape).min() < NARROWEST_VIEW_MM:
            return np.eye(4)
        moving, fixed = coarse_images[modality], coarse_images[target]
        return register(
            moving, fixed, [np.eye(4), centering_motion(moving, fixed, (0, 0, 0))], progress
        )

    # A thread for each, so that three searches share two cores evenly.
    with ThreadPoolExecutor(len(present)) as pool:
        found = dict(zip(present, pool.map(onto_target, present), strict=True))
    on_grid = [m for m in present if share_lattice(scan.as_acquired(m).geometry, scan.geometry)]
    anchor = next(iter(on_grid), target)
    logger.debug("Registered to %s; %s stays in place", target, anchor)
    anchor_motion = scan.motions.get(anchor, np.eye(4))
    motions = {m: anchor_motion @ np.linalg.inv(found[anchor]) @ found[m] for m in present}
    # Sequences that lie together already are not blurred for the sake of the estimate's noise.
    for modality in on_grid:
        change = np.linalg.inv(anchor_motion) @ motions[modality]
        if largest_move(change, coarse_images[modality].center) < _NEGLIGIBLE_MM:
            motions[modality] = anchor_motion
    return {m: motion for m, motion in motions.items() if m not in scan.motions}
