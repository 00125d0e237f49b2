import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from gliomap.core import Cancelled, Progress, Region, Tissue
from gliomap.segmentation.forest.cascade import Cascade, remaining_share, trainable_tissues
from gliomap.segmentation.forest.fitting import ForestSettings, VoxelSample, fit_cascade, pack_trees
from gliomap.segmentation.forest.labeling import label_shares
from gliomap.segmentation.forest.trees import LEAF, MAX_DEPTH, Forest


def forest_of(trees, columns, values):
    return Forest(trees, np.array(columns, np.int16), np.array(values, np.float32))


def constant(share):
    return forest_of(1, [LEAF], [share])


def test_the_flat_forest_predicts_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 5)).astype(np.float32)
    shares = rng.uniform(0.1, 0.9, 600)
    trees = [
        DecisionTreeRegressor(max_depth=1 + 2 * n, max_features=2, random_state=n).fit(
            points, shares
        )
        for n in range(9)
    ]
    forest = pack_trees(trees)
    forest.check(5)
    new = rng.normal(size=(20_000, 5)).astype(np.float32)
    active = np.arange(1, 20_000, 2)
    each = np.array([tree.predict(new[active]) for tree in trees])
    assert forest.predict(new.T, active, Progress()) == pytest.approx(each.mean(axis=0), abs=1e-5)
    some = np.array([2, 7])
    assert forest.predict(new.T, active, Progress(), some) == pytest.approx(each[some].mean(axis=0))


def test_prediction_can_be_cancelled():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        constant(0.5).predict(np.zeros((1, 3), np.float32), np.arange(3), progress.silent())


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.lists(st.sampled_from([LEAF, LEAF, 0, 1]), max_size=9))
def test_exactly_the_arrays_that_are_trees_pass_the_check(trees, columns):
    open_ends = trees
    for column in columns:
        open_ends = open_ends + (-1 if column == LEAF else 1) if open_ends else -99
    forest = forest_of(trees, columns, [0.5] * len(columns))
    if open_ends:
        with pytest.raises(ValueError, match="trees"):
            forest.check(2)
    else:
        forest.check(2)
        table = np.array([[0, 1, np.nan], [1, 0, np.inf]], np.float32)
        assert forest.predict(table, np.arange(3), Progress()).tolist() == [0.5] * 3


def test_depth_is_limited():
    def vine(depth):
        return forest_of(1, [0, *[LEAF, 0] * (depth - 1), LEAF, LEAF], [0] * (2 * depth + 1))

    vine(MAX_DEPTH).check(1)
    with pytest.raises(ValueError, match="levels"):
        vine(MAX_DEPTH + 1).check(1)


def test_each_forest_takes_its_share_of_what_is_left():
    taken = {Tissue.BACKGROUND: 0.2, Tissue.EDEMA: 0.25, Tissue.ENHANCING: 0.5}
    cascade = Cascade(("a",), {tissue: constant(share) for tissue, share in taken.items()})
    shares = cascade.predict(np.zeros((1, 1), np.float32), Progress())
    assert {tissue: share[0] for tissue, share in shares.items()} == pytest.approx(
        {Tissue.EDEMA: 0.2, Tissue.ENHANCING: 0.3, Tissue.NECROSIS: 0.3}
    )


def test_labels_teach_only_what_their_edition_tells():
    first = [Tissue.BACKGROUND, Tissue.CAVITY, Tissue.EDEMA]
    assert trainable_tissues({Tissue.EDEMA, Tissue.CORE}, {Region.WHOLE, Region.CORE}) == first
    assert trainable_tissues({Tissue.NECROSIS}, set(Region)) == [*first, Tissue.ENHANCING]
    assert (
        trainable_tissues({Tissue.NECROSIS, Tissue.NON_ENHANCING}, set(Region))[-1]
        == Tissue.NECROSIS
    )
    truth = {Tissue.BACKGROUND: 0.4, Tissue.CAVITY: 0.1, Tissue.CORE: 0.3, Tissue.ENHANCING: 0.2}
    truth = {tissue: np.array([share]) for tissue, share in truth.items()}
    assert remaining_share(Tissue.EDEMA, truth) == pytest.approx(0.5)
    assert remaining_share(Tissue.ENHANCING, truth) == pytest.approx(0.2)


def test_out_of_bag_error_is_not_flattered_by_knowing_the_patient():
    """The one feature tells the patient, and neighbors have opposite labels."""
    samples = [
        (
            patient,
            VoxelSample(np.full((200, 1), patient % 6, np.float16), np.full(200, patient % 2.0)),
        )
        for patient in [*range(6), 0, 1]
    ]
    forest_settings = ForestSettings(
        trees=12, voxel_fraction=1, feature_fraction=1.0, leaf_voxels=1
    )
    fitted = fit_cascade({Tissue.BACKGROUND: samples}, ["a"], 6, forest_settings, 0, Progress())
    assert fitted.out_of_bag[Tissue.BACKGROUND].sum(axis=0).tolist() == [4] * 6
    assert fitted.out_of_bag_error(Tissue.BACKGROUND, samples) > 0.3


@pytest.mark.parametrize("seed", range(5))
def test_the_outline_has_the_highest_expected_dice_of_all_cuts(seed):
    share = np.random.default_rng(seed).beta(0.5, 0.5 + seed / 4, 2000)
    ranked = np.sort(share)[::-1]
    dice = 2 * ranked.cumsum() / (share.sum() + np.arange(1, 2001))
    assert np.count_nonzero(label_shares({Tissue.EDEMA: share}, 0.001)) == pytest.approx(
        dice.argmax() + 1, abs=2
    )


@pytest.mark.parametrize(
    ("voxels", "share", "tissue"),
    [(10, 0.9, Tissue.NECROSIS), (900, 0.5, Tissue.NECROSIS), (900, 0.9, Tissue.ENHANCING)],
)
def test_tiny_or_doubtful_enhancement_joins_the_rest_of_the_core(voxels, share, tissue):
    enhancing = share * (np.arange(2000) < voxels)
    shares = {Tissue.EDEMA: 0 * enhancing, Tissue.ENHANCING: enhancing}
    assert label_shares({**shares, Tissue.NECROSIS: 1 - enhancing}, 0.001)[0] == tissue


@pytest.mark.parametrize(("clear_voxels", "labeled"), [(100, 0), (1000, 10_000)])
def test_a_speck_does_not_make_a_large_faint_core_enhance(clear_voxels, labeled):
    enhancing = np.full(10_000, 0.35, np.float32)
    enhancing[:clear_voxels] = 0.9
    tissues = label_shares({Tissue.ENHANCING: enhancing, Tissue.NECROSIS: 1 - enhancing}, 0.001)
    assert np.count_nonzero(tissues == Tissue.ENHANCING) == labeled
