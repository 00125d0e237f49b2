"""A ball of textured tissue with bright balls in it, whose volumes are known on paper."""

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Case, Geometry, LabelMap, Modality, Region, Scan, Tissue
from gliomap.segmentation import nudged
from gliomap.segmentation.follow_up.timeline import TimelineExam

STEP, SIDE = 1.5, 72
GRID = Geometry((SIDE,) * 3, np.diag([STEP, STEP, STEP, 1.0]))
GRID.affine[:3, 3] = -STEP * (SIDE - 1) / 2
POSE = nudged(np.eye(4), (0, 0, 0), (2, -3, 1), (5, -4, 6))
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=GRID.shape), 2)


def _exam(seed, shown=(), outlined=None, *, edema=3, gain=1.6, shift=0, sequences=None, **fields):
    """`shown` and `outlined` are pairs of center and radius. Seed 0 is not moved."""
    rng, motion = np.random.default_rng(seed), POSE if seed else np.eye(4)
    to_head = motion @ GRID.affine
    points = np.moveaxis(np.indices(GRID.shape), 0, -1) @ to_head[:3, :3].T + to_head[:3, 3]

    def depth(balls):
        inside = [
            r - np.linalg.norm(points - np.add(at, (shift, 0, 0)), axis=-1) for at, r in balls
        ]
        return np.max([np.full(GRID.shape, -99.0), *inside], axis=0)

    indices = np.moveaxis((points - GRID.affine[:3, 3]) / STEP, -1, 0)
    tissue = 1 + 0.04 * ndimage.map_coordinates(TEXTURE, indices, order=1) / TEXTURE.std()
    tissue *= np.where(np.linalg.norm(points - (0, -30, -25), axis=-1) < 12, 0.1, 1)  # fluid
    shading = 1 + points @ rng.uniform(-0.003, 0.003, 3)
    brain = np.linalg.norm(points, axis=-1) < 50
    images = {}
    for modality, rim in ((Modality.T1C, 0), (Modality.FLAIR, edema)):
        bright = 1 + (gain - 1) * (0.5 + (depth(shown) + rim) / STEP).clip(0, 1)
        signal = tissue * bright * shading + rng.normal(0, 0.03, GRID.shape)
        if modality in (sequences or Modality):
            images[modality] = (signal * brain * rng.uniform(100, 900)).astype(np.float32)
    drawn = depth(shown if outlined is None else outlined)
    tissues = np.select([drawn > 0, drawn > -edema], [Tissue.ENHANCING, Tissue.EDEMA])
    labels = LabelMap(tissues, GRID, frozenset(Region))
    return TimelineExam(seed, Case(f"exam{seed}", Scan(images, GRID)), labels, motion, **fields)


@pytest.fixture(scope="session")
def ball_exam():
    return _exam
