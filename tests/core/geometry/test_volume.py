import numpy as np
import pytest
from nibabel.affines import apply_affine

from gliomap.core import Geometry
from gliomap.core.geometry.orientation import Reorientation

# The axes run posterior (2 mm), superior (3 mm) and left (5 mm).
GRID = Geometry(
    (4, 6, 8), np.array([[0, 0, -5, 10], [-2, 0, 0, 20], [0, 3, 0, -30], [0, 0, 0, 1]], float)
)


@pytest.mark.parametrize(
    ("indices", "point"),
    [((0, 0, 0), (10, 20, -30)), ((1, 2, 3), (-5, 18, -24)), ((-0.5, 7, 0.2), (9, 21, -9))],
)
def test_indices_and_millimeters_worked_out_on_paper(indices, point):
    assert GRID.to_world(indices) == pytest.approx(point)
    assert GRID.to_indices(point) == pytest.approx(indices)


def test_oblique_and_sheared_grids_agree_with_nibabel():
    rng = np.random.default_rng(0)
    for _ in range(20):
        affine = np.vstack([rng.normal(size=(3, 4)), [0, 0, 0, 1]])
        grid, indices = Geometry((4, 6, 8), affine), rng.uniform(-10, 10, 3)
        point = apply_affine(affine, indices)
        assert grid.to_world(indices) == pytest.approx(point)
        assert grid.to_indices(point) == pytest.approx(indices)


@pytest.mark.parametrize(
    ("indices", "voxel"),
    [
        ((1.4, 2.6, 3), (1, 3, 3)),
        ((0.5, 1.5, 2.5), (1, 2, 3)),  # halves go up, not to the even number
        ((-0.6, -100, 7.5), (0, 0, 7)),
        ((100, 100, 100), (3, 5, 7)),
    ],
)
def test_the_nearest_voxel_lies_in_the_grid_and_can_index_an_array(indices, voxel):
    found = GRID.nearest_voxel(np.array(indices))
    assert found == voxel
    assert {type(index) for index in found} == {int}


@pytest.mark.parametrize("is_oriented", [True, False])
def test_reordering_the_axes_keeps_the_doubt_about_the_sides(is_oriented):
    grid = Geometry(GRID.shape, GRID.affine, is_oriented)
    assert Reorientation.to_ras(grid).geometry(grid).is_oriented is is_oriented
