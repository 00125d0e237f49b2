"""A slab's projection is that of its slices, in any plane and axis order."""

import numpy as np
import pytest

from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.rendering.slabs import Projection, project, slab_around
from gliomap.app.state.case.shown_series import ShownSeries
from gliomap.core import Geometry, Progress, Series
from gliomap.core.geometry.volume import Volume


@pytest.mark.parametrize("seed", range(8))
def test_a_projection_is_the_extreme_of_the_slices_around(seed):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = np.diag(rng.choice([-2, 2], 3))[rng.permutation(3)]
    grid, voxels = Geometry((7, 8, 9), affine), rng.random((7, 8, 9))
    voxel = tuple(rng.integers(7, size=3).tolist())
    for plane in Plane:
        slicer = Slicer(grid, plane, neurological=bool(seed % 2))
        at = slicer.slice_index(voxel)
        near = [slicer.cut(voxels, slicer.on_slice(voxel, at + step)) for step in range(-2, 3)]
        slab = slab_around(slicer, voxel, 10)
        assert np.array_equal(project(voxels, slicer, slab, Projection.MAXIMUM), np.max(near, 0))
        assert np.array_equal(project(voxels, slicer, slab, Projection.MINIMUM), np.min(near, 0))


def test_a_thin_vein_between_an_exams_thick_slices_is_in_the_minip():
    exam, fine = Geometry((6, 6, 4), np.diag([1.0, 1, 5, 1])), Geometry((6, 6, 20), np.eye(4))
    swi = np.full(fine.shape, 100, np.float32)
    swi[2, 2, 7] = 5
    channel = ShownSeries.of(Series("SWI", Volume(swi, fine)), exam, Progress()).channel
    assert channel.values(np.min) == 100
    assert channel.to_project[Projection.MINIMUM][2, 2].tolist() == [100, 5, 100, 100]
