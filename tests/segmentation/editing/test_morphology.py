"""Growing, shrinking, smoothing and removing islands, against brute force and geometry."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import euler_number

from gliomap.core import Cancelled, Geometry, InputError, LabelMap, Progress, Region, Tissue
from gliomap.segmentation.editing.edit_summary import summarize_edit
from gliomap.segmentation.editing.morphology import grow, remove_islands, shrink, smooth
from gliomap.segmentation.editing.paint_limits import thresholded
from gliomap.segmentation.editing.selection import Edit, Selection

EDEMA, ENHANCING, NECROSIS = Tissue.EDEMA, Tissue.ENHANCING, Tissue.NECROSIS
CUBE = np.ones((3, 3, 3))


def labeled(tissues, spacing=(1, 1, 1), regions=Region):
    grid = Geometry(tissues.shape, np.diag([*spacing, 1.0]))
    return LabelMap(tissues.astype(np.uint8), grid, frozenset(regions))


def after(tool, labels, *args, **options):
    before = labels.tissues.copy()
    edit = tool(labels, *args, **options)
    assert (labels.tissues == before).all()
    before[edit.box] = edit.tissues
    return before


def radii(spacing=(1, 1, 1), width=44):
    axes = np.ix_(*(np.arange(-width / 2, width / 2, step) + 0.3 for step in spacing))
    return np.sqrt(sum(axis**2 for axis in axes))


def shells(radius, *layers):
    return np.select([radius < outer for outer, _ in layers], [int(t) for _, t in layers])


def blobs(seed, shape=(14, 12, 8)):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2)
    return shells(-field / field.std(), (-2, NECROSIS), (-1.5, ENHANCING), (-0.7, EDEMA))


def distances(mask, grid):
    points = np.argwhere(np.ones(mask.shape)) @ grid.affine[:3, :3].T
    return cdist(points, points[mask.ravel()]).min(axis=1).reshape(mask.shape)


def faces(mask):
    return sum(np.count_nonzero(np.diff(mask, axis=axis)) for axis in range(3))


@pytest.mark.parametrize("seed", range(6))
def test_the_whole_tumor_moves_by_true_distances(seed):
    rng = np.random.default_rng(seed)
    labels, mm = labeled(blobs(seed), rng.uniform(0.5, 4, 3)), rng.uniform(1, 6)
    old, brain = labels.tissues, rng.random(labels.tissues.shape) < 0.8
    rim = (distances(old > 0, labels.geometry) <= mm) & (old == 0) & brain
    assert (after(grow, labels, Region.WHOLE, mm, brain=brain) == np.where(rim, EDEMA, old)).all()
    kept = distances(old == 0, labels.geometry) > mm
    assert (after(shrink, labels, Region.WHOLE, mm) == old * kept).all()


def test_a_tilted_stack_is_not_overgrown():
    tissues, affine = np.zeros((15, 15, 9), np.uint8), np.eye(4)
    tissues[7, 7, 4], affine[1:3, 2] = EDEMA, (1, 2)
    labels = LabelMap(tissues, Geometry(tissues.shape, affine))
    expected = distances(tissues > 0, labels.geometry) <= 5
    assert ((after(grow, labels, EDEMA, 5) > 0) == expected).all()


@pytest.mark.parametrize(
    ("tool", "target", "expected"),
    [
        (grow, Region.WHOLE, "0222444114445"),
        (grow, EDEMA, "0222444114445"),
        (grow, Region.CORE, "0024444114445"),
        (grow, ENHANCING, "0024444114445"),
        (grow, NECROSIS, "0022441111445"),
        (shrink, Region.WHOLE, "0002444114445"),
        (shrink, EDEMA, "0002444114445"),
        (shrink, Region.CORE, "0022244114445"),
        (shrink, ENHANCING, "0022244114445"),
        (shrink, NECROSIS, "0022444444445"),
    ],
)
def test_only_the_outer_boundary_moves(tool, target, expected):
    labels = labeled(np.array([[[*map(int, "0022444114445")]]]))
    assert "".join(map(str, after(tool, labels, target, 1).ravel())) == expected


def test_labels_without_the_whole_tumor_get_no_edema():
    labels = labeled(np.array([[[0, 4, 0]]]), regions={Region.CORE, Region.ENHANCING})
    assert after(grow, labels, Region.WHOLE, 1).tolist() == [[[4, 4, 4]]]


def test_one_lesion_changes_and_its_neighbor_stays():
    labels = labeled(np.array([[[0, 4, 2, 0, 2, 2, 4, 0]]]))
    assert after(grow, labels, Region.CORE, 3, at=(0, 0, 2)).tolist() == [[[4] * 4 + [2, 2, 4, 0]]]
    assert after(remove_islands, labels, Region.WHOLE, 1, at=(0, 0, 5)).sum() == 6


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.8, 0.8, 3)])
def test_a_rough_ball_gets_round_and_keeps_its_volume(spacing):
    radius = radii(spacing)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=radius.shape), 1)
    rough = ndimage.binary_fill_holes(radius + noise / noise.std() < 13)
    new = after(smooth, labeled(rough * EDEMA, spacing), Region.WHOLE, 2) > 0
    assert new.sum() == pytest.approx(rough.sum(), rel=0.002)
    assert (new != (radius < 13)).sum() < 0.6 * (rough != (radius < 13)).sum()
    assert faces(new) < 0.9 * faces(rough)


@pytest.mark.parametrize("content", [NECROSIS, EDEMA, Tissue.BACKGROUND])
@pytest.mark.parametrize("target", [ENHANCING, Region.CORE, NECROSIS])
def test_a_thin_ring_stays_closed(content, target):
    radius = radii(width=32)
    old = shells(radius, (9, content), (10.2, ENHANCING), (13, EDEMA))
    new = after(smooth, labeled(old), target, 3)
    assert (new == ENHANCING).sum() == pytest.approx((old == ENHANCING).sum(), rel=0.01)
    sides = ndimage.label(new != ENHANCING)[0]
    assert sides[16, 16, 16] not in (0, sides[0, 0, 0])


def test_an_open_ring_stays_where_it_is():
    radius = radii(width=32)
    old = shells(radius, (9, EDEMA), (10.5, ENHANCING), (13, EDEMA))
    old[20:][old[20:] == ENHANCING] = EDEMA
    ring = after(smooth, labeled(old), ENHANCING, 2) == ENHANCING
    assert (ring == (old == ENHANCING)).all()


def test_a_spike_goes_but_a_bridge_holds():
    ball = radii(width=24) < 8
    old = np.concatenate([ball, ball])
    old[12:36, 12, 12] = old[12, 12, 12:23] = True
    new = after(smooth, labeled(old * EDEMA), EDEMA, 2) > 0
    assert not new[12, 12, 21:].any()
    assert euler_number(new, 3) == ndimage.label(new, CUBE)[1] == 1


@pytest.mark.parametrize("seed", range(5))
def test_smoothing_the_whole_tumor_keeps_its_core_and_lesions_and_stays_in_the_brain(seed):
    old = blobs(seed, (20, 20, 14))
    brain = np.indices(old.shape)[0] < 14
    new = after(smooth, labeled(old, (1, 1, 2)), Region.WHOLE, 1.5, brain=brain)
    assert faces(new > 0) < faces(old > 0)
    assert (new > 0).sum() == pytest.approx((old > 0).sum(), rel=0.02)
    assert (new == old)[(old > 0) & (old != EDEMA) | (old == 0) & ~brain].all()
    lesions, count = ndimage.label(old, CUBE)
    assert set(lesions[new > 0]) >= set(range(1, count + 1))


def test_islands_go_by_volume_and_become_what_surrounds_them():
    old = np.zeros((12, 12, 30), int)
    old[1:11, 1:11, 1:20] = EDEMA
    old[3:9, 3:9, 3:9] = NECROSIS
    old[3:5, 3:5, 15:17] = ENHANCING  # 8 voxels of 0.01 mL
    expected = old.copy()
    old[5, 5, 5] = old[7, 7, 11:18] = old[5, 5, 25] = ENHANCING
    assert (after(remove_islands, labeled(old, (1, 2, 5)), ENHANCING, 0.075) == expected).all()


@pytest.mark.parametrize("tool", [grow, shrink, smooth, remove_islands])
def test_nothing_to_do_bad_input_and_canceling(tool):
    labels = labeled(shells(radii(width=12), (4, EDEMA)))
    assert (after(tool, labels, Region.CORE, 2) == labels.tissues).all()
    assert not after(tool, labeled(0 * labels.tissues), EDEMA, 2).any()
    assert after(tool, labeled(0 * labels.tissues + EDEMA), EDEMA, 1e-4).all()
    for amount in (0, -1, np.nan):
        with pytest.raises(InputError, match="over 0"):
            tool(labels, EDEMA, amount)
    for voxel in ((0, 0, 0), (-6, 6, 6), (6, 6, 99)):
        with pytest.raises(InputError, match="No lesion"):
            tool(labels, EDEMA, 1, at=voxel)
    with pytest.raises(InputError, match="other than background"):
        tool(labels, Tissue.BACKGROUND, 1)
    (progress := Progress()).cancel()
    with pytest.raises(Cancelled):
        tool(labels, EDEMA, 1, progress=progress)


def test_a_summary_counts_each_kind_of_change_and_its_slices():
    labels = labeled(np.array([[[2, 0, 0, 2, 2, 2, 4, 4]]]), (10, 10, 5))
    edit = Edit(np.s_[0:1, 0:1, 1:8], np.uint8([[[2, 4, 2, 0, 4, 2, 2]]]))
    found = summarize_edit(labels, edit)
    assert (found.added_ml, found.removed_ml, found.relabeled_ml) == pytest.approx((1, 0.5, 1.5))
    assert found.slices == ((0,), (0,), (1, 2, 4, 5, 6, 7))


def test_a_threshold_keeps_both_of_its_ends():
    image = np.arange(27).reshape(3, 3, 3)
    found = thresholded(Selection.of(image % 2 == 0), image, 10, 14)
    assert image[found.box][found.mask].tolist() == [10, 12, 14]
    with pytest.raises(InputError, match="lower end first"):
        thresholded(found, image, 2, 1)
