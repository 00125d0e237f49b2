from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gliomap.core import Modality, Region
from gliomap.core.label_record import OutlineDoubt
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import segment
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.tumor.whole.detection import pool
from gliomap.segmentation.tumor.whole.extent import EXTENT
from gliomap.segmentation.tumor.whole.lesions import Candidates
from gliomap.segmentation.tumor.whole.whole_tumor import LEFT_OUT, WholeTumor

FIRST, SECOND = np.s_[4:14, 4:14, 4:14], np.s_[4:10, 4:10, 28:34]


def two_blocks(lesion_chances, chance=0.99, detected=0.5):
    volume = np.zeros((18, 18, 38), np.float32)
    volume[FIRST] = volume[SECOND] = chance
    return WholeTumor(detected * (volume > 0), Candidates.of(volume), np.array(lesion_chances))


@pytest.mark.parametrize(
    ("whole", "reasons"),
    [
        (two_blocks([0.99, 0.9]), []),
        (two_blocks([0.99, 0.05]), []),
        (two_blocks([0.6, 0.9]), [OutlineDoubt.MAY_BE_NO_TUMOR]),
        (two_blocks([0.99, 0.9], chance=0.6), [OutlineDoubt.VAGUE]),  # expects 1.2 / 1.6
        (two_blocks([0.99, 0.3]), [LEFT_OUT]),
        (two_blocks([0.99, 0.05], detected=0.9), [LEFT_OUT]),
        (two_blocks([0.3, 0.05]), [LEFT_OUT]),
    ],
)
def test_each_doubt_gives_its_reason(whole, reasons):
    assert list(whole.reasons_to_check()) == reasons


def test_a_rejected_piece_shows_by_its_chance_until_a_core_confirms_it():
    whole = two_blocks([0.7, 0.3])
    assert whole.chance[FIRST] == pytest.approx(0.99)
    assert whole.chance[SECOND] == pytest.approx(0.99 * 0.3)
    core = np.zeros(whole.chance.shape, bool)
    core[6, 6, 30] = True
    assert whole.confirmed_by(core).chance[SECOND] == pytest.approx(0.99)


def test_a_piece_includes_what_it_encloses():
    chance = np.pad(np.pad(np.zeros((3, 3, 3), np.float32), 2, constant_values=0.9), 2)
    found = Candidates.of(chance)
    assert found.sizes.tolist() == [7**3]
    assert (found.chance > 0.5).sum() == 7**3


@given(st.integers(0, 1000), st.booleans())
def test_pooling_is_the_mean_of_two_weighted_means_over_the_points(seed, spectral):
    rng = np.random.default_rng(seed)
    owners, clusters = np.r_[:6, rng.integers(6, size=30)], rng.integers(3, size=6)
    similarity = np.triu(rng.random((6, 6)), 1)
    similarity += similarity.T
    values = rng.random(len(owners))
    clustering = Clustering(
        np.zeros((6, 1)), similarity, clusters, owners, similarity=similarity if spectral else None
    )
    for own, pooled in enumerate(pool(clustering, values)):
        means = [values[clusters[owners] == clusters[own]].mean()]
        if spectral:
            weights = np.where(owners == own, similarity.max(), similarity[own, owners])
            means.append(np.average(values, weights=weights))
        assert pooled == pytest.approx(np.mean(means), rel=1e-5)


@pytest.fixture(scope="module")
def low_grade():
    return synthetic_case(spacing=2.5, variants=["low_grade"])


def changed(case, mask, gains):
    images = {
        m: np.where(mask, gains[m](image), image)
        for m, image in case.scan.images.items()
        if m in gains
    }
    return replace(case, scan=replace(case.scan, images=images))


def test_a_cyst_that_opens_to_the_surface_is_tumor(low_grade, monkeypatch):
    tumor, flair = low_grade.reference.mask(Region.WHOLE), low_grade.scan.images[Modality.FLAIR]
    cyst = tumor & (ndimage.distance_transform_edt(tumor | (flair == 0), 2.5) > 4)
    case = changed(
        low_grade, cyst, {Modality.FLAIR: lambda i: i * 0.25, Modality.T1: lambda i: i * 0.6}
    )
    case = case.with_after_surgery(False)
    found = segment(case).labels.mask(Region.WHOLE)[cyst].mean()
    monkeypatch.setitem(EXTENT.weights, "cyst", 0)
    without = segment(case).labels.mask(Region.WHOLE)[cyst].mean()
    assert found > max(0.8, without + 0.1), (found, without)


def test_bright_cortex_at_the_midline_is_not_passed_off_as_a_sure_tumor():
    found = segment(synthetic_case(spacing=2.5, tumor=False, variants=["bright_cortex"]))
    assert OutlineDoubt.MAY_BE_NO_TUMOR in found.check_reasons or not found.labels.tissues.any()


def test_two_seeds_agree(low_grade):
    first, second = (segment(low_grade, seed=s).labels.mask(Region.WHOLE) for s in (1, 2))
    assert 2 * (first & second).sum() / (first.sum() + second.sum()) > 0.97


def test_enhancing_tumor_doubles_the_odds_of_the_other_lesions():
    whole = two_blocks([0.9, 0.4])
    enhancing = np.zeros(whole.chance.shape, bool)
    assert whole.confirmed_by(enhancing).lesion_chances == pytest.approx([0.9, 0.4])
    enhancing[6, 6, 6] = True
    assert whole.confirmed_by(enhancing).lesion_chances == pytest.approx([1, 4 / 7])
