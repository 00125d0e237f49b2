"""Shapes of known size, painted into a healthy synthetic brain, with the FLAIR outline given."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gliomap.core import Modality, Tissue
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.progress import Progress
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.preparation.intensity.normalization import normalize_scan
from gliomap.segmentation.tumor.contrast import doubts
from gliomap.segmentation.tumor.contrast.core_search import find_core
from gliomap.segmentation.tumor.features import find_mirror

T1, T1C, T2, FLAIR = Modality.T1, Modality.T1C, Modality.T2, Modality.FLAIR

# Multiples of the brain's median.
EDEMA = {T1: 0.85, T1C: 0.85, T2: 1.5, FLAIR: 1.6}
NECROSIS = {T1: 0.65, T1C: 0.65, T2: 2.1, FLAIR: 1.3}
SOLID = {T1: 0.7, T1C: 0.7, T2: 2.0, FLAIR: 1.5}
ENHANCING = {T1: 0.9, T1C: 1.9, T2: 1.4, FLAIR: 1.5}
BLOOD = {T1: 1.9, T1C: 1.9, T2: 1.0, FLAIR: 1.5}
VESSEL = {T1: 0.9, T1C: 1.9, T2: 0.7, FLAIR: 0.7}

TUMOR, OPPOSITE = np.array([30, -10, 10]), np.array([-28, 25, 12])


@cache
def healthy():
    return synthetic_case(spacing=2, tumor=False).scan


@cache
def positions():
    """Millimeters right, anterior and superior of the brain's center."""
    scan = healthy()
    world = np.moveaxis(np.indices(scan.geometry.shape), 0, -1) @ scan.geometry.affine[:3, :3].T
    return world - world[scan.images[T1] > 0].mean(axis=0)


def ball(radius, center=TUMOR):
    return np.linalg.norm(positions() - center, axis=-1) < radius


def tube(radius, length, center):
    offset = positions() - center
    return (np.hypot(offset[..., 0], offset[..., 2]) < radius) & (abs(offset[..., 1]) < length / 2)


def beyond(axis, mm):
    return positions()[..., axis] - TUMOR[axis] > mm


def search(*coats, abnormal=None, sequences=tuple(Modality), **options):
    """Paint (mask, look) pairs in turn; return the core and its tissues on the scan's grid."""
    scan, rng = healthy(), np.random.default_rng(0)
    brain, images = scan.images[T1] > 0, {}
    for m, image in scan.images.items():
        images[m], median = image.astype(np.float32), np.median(image[brain])
        for mask, look in coats:
            images[m][mask & brain] = median * rng.normal(look[m], 0.03, (mask & brain).sum())
    normalized = normalize_scan(only_sequences(replace(scan, images=images), sequences), Progress())
    grid, abnormality = normalized.grid, None
    if FLAIR in sequences:
        abnormality = grid.coarsen_volume(np.zeros_like(brain) if abnormal is None else abnormal)
    core, tissues = (
        find_core(normalized, find_mirror(normalized), abnormality, Progress(), **options),
        grid.blank(),
    )
    grid.window(tissues, core.box)[...] = core.tissues
    assert np.array_equal(core.mask, grid.coarsen_volume(tissues > 0) > 0.5)
    return core, tissues


def dice(ours, theirs):
    return 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())


def glioblastoma():
    return (ball(26), EDEMA), (ball(17), ENHANCING), (ball(12), NECROSIS)


@pytest.mark.parametrize("sequences", [tuple(Modality), (T1, T1C)])
def test_a_ring_is_enhancing_tumor_around_necrosis(sequences):
    core, tissues = search(*glioblastoma(), abnormal=ball(26), sequences=sequences)
    assert dice(tissues == Tissue.ENHANCING, ball(17) & ~ball(12)) > 0.9
    assert dice(tissues == Tissue.NECROSIS, ball(12)) > 0.9
    assert not (tissues == Tissue.NON_ENHANCING).any()
    assert core.reasons == ()
    assert core.notes == (() if FLAIR in sequences else (doubts.CONTRAST_ALONE,))


def test_an_ablation_leaves_the_ring_empty():
    _, tissues = search(*glioblastoma(), abnormal=ball(26), fill_rings=False, solid=False)
    assert set(np.unique(tissues)) == {0, Tissue.ENHANCING}


def test_a_ring_that_flair_does_not_show_is_found_with_its_content():
    plain = {FLAIR: 1.0}
    _, tissues = search((ball(17), ENHANCING | plain), (ball(12), NECROSIS | plain))
    assert dice(tissues > 0, ball(17)) > 0.9


@pytest.mark.parametrize("sequences", [tuple(Modality), (T1, T1C), (T1C,)])
def test_a_healthy_brain_with_its_sinuses_has_no_core(sequences):
    core, tissues = search(sequences=sequences)
    assert not tissues.any()
    assert core.reasons == ()


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.tuples(st.integers(-38, -22), st.integers(-35, 30), st.integers(8, 25)))
def test_a_nodule_without_edema_is_found_beside_a_large_tumor(center):
    nodule = ball(5, np.array(center))
    _, tissues = search(*glioblastoma(), (nodule, ENHANCING | {FLAIR: 1.0}), abnormal=ball(26))
    assert dice((tissues == Tissue.ENHANCING) & ~ball(26), nodule) > 0.7


def test_a_dim_lesion_is_outlined_by_its_own_uptake():
    bright, dim = ball(14), ball(8, OPPOSITE)
    halo = ball(17) | ball(12, OPPOSITE)
    _, tissues = search(
        (halo, EDEMA),
        (ball(17), EDEMA | {T1C: 1.25}),  # as bright as the dim lesion, but this one's blurred edge
        (bright, ENHANCING | {T1C: 4}),
        (dim, ENHANCING | {T1C: 1.35}),
        abnormal=halo,
    )
    enhancing = tissues == Tissue.ENHANCING
    assert dice(enhancing & ball(20), bright) > 0.9
    assert dice(enhancing & ~ball(20), dim) > 0.85


def test_a_tube_as_bright_and_thick_as_a_nodule_is_no_tumor():
    _, tissues = search((tube(5, 44, OPPOSITE), ENHANCING | {FLAIR: 1.0}))
    assert not tissues.any()


def test_blood_that_is_bright_before_contrast_does_not_enhance():
    coats = (ball(16), EDEMA), (ball(10), BLOOD)
    assert not (search(*coats, abnormal=ball(16))[1] == Tissue.ENHANCING).any()
    _, without_t1 = search(*coats, abnormal=ball(16), sequences=(T1C, T2, FLAIR))
    assert dice(without_t1 == Tissue.ENHANCING, ball(10)) > 0.9


def test_a_vessel_that_is_dark_in_flair_stays_out_of_the_ring_it_touches():
    vessel = tube(4, 44, TUMOR + np.array([0, 0, 19])) & ~ball(17)
    _, tissues = search(*glioblastoma(), (vessel, VESSEL | {T1C: 1.5}), abnormal=ball(26))
    assert (tissues == Tissue.ENHANCING)[vessel].mean() < 0.05


def test_a_thin_vessel_that_leaves_the_ring_is_cut_off():
    vessel = tube(1.6, 66, TUMOR) & ~ball(17)
    coats = (ball(34), EDEMA), *glioblastoma(), (vessel, ENHANCING)
    _, tissues = search(*coats, abnormal=ball(34))
    assert not tissues[~ball(23)].any()


def test_a_ring_is_followed_in_edema_where_it_is_no_brighter_than_healthy_tissue():
    ring = ball(17) & ~ball(13.5)
    faint = ring & beyond(1, -5)
    coats = (ball(26), SOLID | {T1C: 0.6}), (ring, ENHANCING), (faint, ENHANCING | {T1C: 1.1})
    _, tissues = search(*coats, abnormal=ball(26))
    assert (tissues == Tissue.ENHANCING)[faint & beyond(1, 8)].mean() > 0.8


def test_the_mouth_of_an_open_ring_is_filled_with_what_looks_like_its_content():
    mouth = ball(17) & ~ball(12) & beyond(1, 6)
    _, tissues = search(*glioblastoma(), (mouth, NECROSIS), abnormal=ball(26), solid=False)
    assert (tissues > 0)[ball(12) & beyond(1, 6)].mean() > 0.8
    assert (tissues > 0)[~ball(19)].sum() == 0


def test_without_flair_the_thick_side_of_a_ring_speaks_for_its_thin_side():
    content = ball(16.5, TUMOR + np.array([1, 0, 0]))
    coats = (ball(20), ENHANCING), (ball(20) & beyond(0, -8), ENHANCING | {T1C: 1.5})
    _, tissues = search(*coats, (content, NECROSIS), sequences=(T1, T1C))
    assert dice(tissues > 0, ball(20)) > 0.8


def test_the_two_halves_of_a_broken_ring_surround_one_core():
    gap = ball(18) & beyond(1, -3) & ~beyond(1, 3)
    _, tissues = search((ball(18), ENHANCING), (ball(12) | gap, NECROSIS), sequences=(T1, T1C))
    assert (tissues > 0)[ball(12) & ~gap].mean() > 0.6


def test_tissue_that_the_edema_spared_is_not_faint_enhancement():
    island = tube(3, 30, TUMOR + np.array([0, 0, 19]))
    coats = (ball(30), SOLID), (ball(9), ENHANCING), (island, EDEMA | {T1: 1.1, T1C: 1.15})
    _, tissues = search(*coats, abnormal=ball(30), fill_rings=False)
    assert np.array_equal(tissues == Tissue.ENHANCING, ball(9))


def test_a_core_that_does_not_enhance_lies_where_the_tumor_is_solid():
    front, back = (ball(17, TUMOR + np.array([0, mm, 0])) for mm in (16, -16))
    for solid, edema in ((front, back), (back, front)):
        core, tissues = search((edema, EDEMA), (solid, SOLID), abnormal=front | back)
        assert set(np.unique(tissues)) == {0, Tissue.NON_ENHANCING}
        assert core.notes == (doubts.ESTIMATED_CORE,)
        assert (tissues > 0)[solid].mean() > max(0.5, 1.5 * (tissues > 0)[edema].mean())


def test_a_thin_lesion_that_does_not_enhance_gets_no_core_and_a_note():
    sheet = ball(22) & beyond(2, -3) & ~beyond(2, 3)
    core, tissues = search((sheet, EDEMA), abnormal=sheet)
    assert not tissues.any()
    assert core.notes == (doubts.NO_CORE,)
    assert core.reasons == (OutlineDoubt.VAGUE_CORE,)


def test_faint_enhancement_is_a_reason_to_check():
    coats = (ball(22), EDEMA), (ball(15), ENHANCING | {T1C: 1.15})
    assert doubts.FAINT in search(*coats, abnormal=ball(22))[0].reasons


def test_enhancement_between_a_tube_and_a_nodule_is_a_reason_to_check():
    look = ENHANCING | {FLAIR: 1.0}
    reasons = [search((tube(6, mm, OPPOSITE), look))[0].reasons for mm in (10, 18, 22, 26)]
    assert reasons[0] == ()
    assert (doubts.UNDECIDED,) in reasons


def test_a_scan_in_which_nothing_is_bright_has_no_core():
    normalized = normalize_scan(healthy(), Progress())
    flat = replace(normalized, channels={T1C: np.zeros(normalized.brain.shape, np.float32)})
    core = find_core(flat, find_mirror(flat), None, Progress())
    assert not core.mask.any()
    assert not core.evidence.any()
    assert core.tissues.size == 0
