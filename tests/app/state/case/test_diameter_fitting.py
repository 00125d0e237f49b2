"""Dragged diameters on discs, whose chords are known."""

from math import sqrt

import numpy as np
import pytest

from gliomap.app.state.case.diameter_fitting import kind_along, leaves_lesion, move_handle
from gliomap.core import Geometry, LabelMap, Tissue
from gliomap.core.metrics.diameters import Diameters, Line
from gliomap.core.metrics.response.terms import LesionKind

ENHANCING, NON_ENHANCING = LesionKind
CROSS = Diameters(Line((-20, 0, 0), (20, 0, 0)), Line((0, -20, 0), (0, 20, 0)), 1)


def disc(hole=0):
    """Enhancement of radius 20 mm, in edema of 40, around necrosis."""
    radii = np.hypot(*(np.indices((180, 180, 1))[:2] - 89.5)) / 2
    tissues = np.select(
        [radii < hole, radii < 20, radii < 40], [Tissue.NECROSIS, Tissue.ENHANCING, Tissue.EDEMA]
    )
    affine = np.c_[np.eye(4, 3) / 2, [-44.75, -44.75, 0, 1]]
    return LabelMap(tissues.astype(np.uint8), Geometry(tissues.shape, affine))


def test_a_line_may_cross_an_island_but_not_a_cyst_or_the_border():
    def leaves(start, end, hole, kind=ENHANCING):
        return leaves_lesion(Line((start, 0, 0), (end, 0, 0)), disc(hole), kind)

    assert [leaves(-15, 15, hole) for hole in (4, 10)] == [False, True]
    assert [leaves(12, end, 10) for end in (12, 20.3, 22, 900)] == [False, False, True, True]
    assert [leaves(-39, end, 10, NON_ENHANCING) for end in (39, 42)] == [False, True]


def test_a_line_across_a_ring_is_of_enhancement_and_one_across_its_edema_is_not():
    kinds = [kind_along(Line((-end, 0, 0), (end, 0, 0)), disc(17)) for end in (22, 40)]
    assert kinds == [ENHANCING, NON_ENHANCING]


def test_the_short_diameter_slides_with_its_other_end_on_the_border():
    moved = move_handle(CROSS, 3, (16, 11, 0), disc())
    assert moved.long == CROSS.long
    assert (*moved.short.start, *moved.short.end) == pytest.approx(
        (16, -sqrt(20**2 - 16**2), 0, 16, 11, 0), abs=0.7
    )
    assert move_handle(CROSS, 3, (0, -20, 0), disc()) is None


@pytest.mark.parametrize("hole", [0, 14])
def test_wherever_the_long_diameter_is_dragged_the_short_one_is_on_the_lesion(hole):
    labels, rng = disc(hole), np.random.default_rng(0)
    targets = [(*rng.uniform((-18, -40), 40), 0) for _ in range(25)]
    for to in targets:
        moved = move_handle(CROSS, 1, to, labels)
        assert moved.long == Line(CROSS.long.start, to)
        radii = np.linalg.norm(np.linspace(moved.short.start, moved.short.end), axis=1)
        assert radii.max() < 20.4
        assert min(radii[[0, -1]]) > hole - 0.4
        directions = [np.subtract(line.end, line.start) for line in moved.lines]
        assert np.dot(*directions) == pytest.approx(0, abs=1e-6)
    assert move_handle(CROSS, 1, (20, 0, 0), disc()).short.length_mm == pytest.approx(40, abs=0.5)
