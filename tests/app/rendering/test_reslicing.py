import numpy as np
import pytest
from scipy import ndimage

from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.rendering.reslicing import Reslicer
from gliomap.core import Geometry
from gliomap.segmentation import nudged

SMOOTH = (True, True, True)


def random_grid(rng):
    """Of any axis order and direction, centered on the origin."""
    shape, affine = rng.integers(9, 16, 3), np.eye(4)
    affine[:3, :3] = np.diag(rng.uniform(1, 3, 3) * rng.choice([-1, 1], 3))[rng.permutation(3)]
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    return Geometry(tuple(shape.tolist()), affine)


@pytest.mark.parametrize("seed", range(12))
def test_a_slice_is_that_of_the_volume_resampled_by_scipy(seed):
    rng = np.random.default_rng(seed)
    frame, grid = random_grid(rng), random_grid(rng)
    motion = nudged(np.eye(4), (0, 0, 0), rng.uniform(-3, 3, 3), rng.uniform(-25, 25, 3))
    index_map = frame.index_map(grid.moved(motion))
    voxels = np.asarray(rng.integers(1, 250, grid.shape), np.uint8, order="CF"[seed % 2])
    box = tuple(slice(2, length - 1) for length in grid.shape)
    boxed = np.zeros_like(voxels)
    boxed[box] = voxels[box]
    slicer = Slicer(frame, list(Plane)[seed % 3], neurological=seed > 5)
    through = tuple(length // 2 for length in frame.shape)

    def expected(array, order):
        whole = ndimage.affine_transform(
            array.astype(float), index_map, output_shape=frame.shape, order=order, mode="nearest"
        )
        return slicer.cut(whole, through)

    reslicer, nearest = Reslicer(slicer, through, index_map), expected(boxed, 0)
    assert nearest.any()
    assert np.array_equal(reslicer.labels(boxed, box), nearest)
    assert np.array_equal(reslicer.covered(box), nearest > 0)
    image = reslicer.image(lambda pick: pick(voxels), box, -5, SMOOTH)
    assert image == pytest.approx(np.where(nearest > 0, expected(voxels, 1), -5), abs=0.01)


def test_a_slice_beyond_the_other_grid_is_blank():
    grid = Geometry((6, 5, 1), np.eye(4))
    above = np.eye(4)
    above[2, 3] = 2
    voxels, box = np.ones(grid.shape, np.uint8), np.s_[0:6, 0:5, 0:1]
    slicer = Slicer(grid, Plane.AXIAL)
    assert (
        not Reslicer(slicer, (0, 0, 0), above)
        .image(lambda pick: pick(voxels), box, 0, SMOOTH)
        .any()
    )
    assert (
        Reslicer(slicer, (0, 0, 0), np.eye(4))
        .image(lambda pick: pick(voxels), box, 0, SMOOTH)
        .all()
    )
