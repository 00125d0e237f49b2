from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from gliomap.core import Modality, Progress
from gliomap.core.case import Scan
from gliomap.core.geometry.volume import Geometry
from gliomap.segmentation import nudged
from gliomap.segmentation.imaging.point_sampling import interpolated
from gliomap.segmentation.preparation.brain import rays
from gliomap.segmentation.preparation.brain.extraction import extract_brain
from gliomap.segmentation.preparation.raw_detection import SparseScan

T1, T1C, T2, FLAIR = Modality

GRID = Geometry((90, 108, 90), nib.affines.from_matvec(2 * np.eye(3), [-89, -107, -89]))
X, Y, Z = nib.affines.apply_affine(GRID.affine, np.indices(GRID.shape).T).T
# About the millimeters outside an ellipsoid of 1,300 mL.
HEIGHT = 68 * (np.sqrt((X / 64) ** 2 + (Y / 78) ** 2 + (Z / 62) ** 2) - 1)
BRAIN = HEIGHT < 0


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())


def head(scalp=2.0, marrow=1.5):
    """Brain, inner table, marrow, outer table and scalp, in shells."""
    shells = [mm > HEIGHT for mm in (0, 3, 6, 9, 16)]
    return np.select(shells, [1.0, 0.1, marrow, 0.1, scalp])


def scan_of(images):
    rng = np.random.default_rng(0)
    noisy = {
        m: np.abs(ndimage.gaussian_filter(v, 0.5) + rng.normal(0, 0.02, v.shape)).astype("f4")
        for m, v in images.items()
    }
    return Scan(noisy, Geometry(next(iter(noisy.values())).shape, GRID.affine))


def mask_of(images):
    return extract_brain(scan_of(images), Progress())


def lesion_at_the_surface(radius):
    return BRAIN & (np.hypot(np.hypot(X - 42, Y), Z - 36) < radius)


@pytest.mark.parametrize("modality", Modality)
def test_the_mask_ends_at_the_inner_table(modality):
    mask = mask_of({modality: head()})
    assert mask[HEIGHT < -2].all()
    assert not mask[HEIGHT > 3].any()


@pytest.mark.parametrize(
    "signals",
    [{T1: 0.4, FLAIR: 1.2}, {T1C: 0.3}, {FLAIR: 2.0}, {T1C: 2.0}],
    ids=["dark in T1", "cavity", "bright in FLAIR", "enhancing"],
)
def test_a_lesion_against_the_skull_is_inside(signals):
    lesion = lesion_at_the_surface(26)
    mask = mask_of({m: np.where(lesion, signal, head()) for m, signal in signals.items()})
    assert mask[lesion].mean() > 0.85
    assert not mask[HEIGHT > 4].any()


@pytest.mark.parametrize("scalp", [0.35, 0.1], ids=["dark", "unseen"])
def test_the_cortex_is_kept_under_a_scalp_without_fat(scalp):
    assert dice(mask_of({FLAIR: head(scalp, marrow=0.1)}), BRAIN) > 0.97


def test_fat_that_touches_the_brain_stays_outside():
    # As thick slices show an orbit: no bone between, and a sharp edge beyond.
    orbit = ~BRAIN & (HEIGHT < 6) & (np.hypot(np.hypot(X - 20, Y - 45), Z + 47) < 30)
    mask = mask_of({T1: np.where(orbit, 2.2, head())})
    assert mask[orbit & (HEIGHT > 2)].mean() < 0.1


@pytest.mark.parametrize("slab", [np.s_[..., 40:62], np.s_[30:60]], ids=["axial", "sagittal"])
def test_a_slab_is_masked_up_to_its_cut_faces(slab):
    assert dice(mask_of({FLAIR: head()[slab]}), BRAIN[slab]) > 0.97


def test_a_coil_that_shades_one_side_does_not_move_the_mask():
    assert dice(mask_of({T1: head() * np.exp(Y / 110)}), BRAIN) > 0.97


def test_a_sequence_whose_air_is_bright_is_ignored():
    noise = np.random.default_rng(0).uniform(0, 2, GRID.shape)
    assert dice(mask_of({T1: np.where(BRAIN, 1, noise), FLAIR: head()}), BRAIN) > 0.97


def test_a_dark_scalp_shows_the_skull():
    assert SparseScan(scan_of({FLAIR: head(0.35, marrow=0.1)})).has_skull()


def test_the_ripple_of_a_spline_is_no_skull(stripped):
    scan = stripped.scan
    images = {m: ndimage.shift(np.pad(v, 30).astype("f4"), 0.4) for m, v in scan.images.items()}
    assert images[T1].min() < 0
    grid = Geometry(images[T1].shape, scan.geometry.affine)
    assert not SparseScan(replace(scan, images=images, geometry=grid)).has_skull()


def test_wide_sulci_are_no_skull():
    folds = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=GRID.shape), 1.5)
    atrophic = BRAIN * np.where((folds > folds.std() * 0.7) & (HEIGHT > -25), 0.1, 1.0)
    assert not SparseScan(Scan({T1: atrophic}, GRID)).has_skull()


def test_the_surface_ignores_a_few_rays_with_a_stronger_edge():
    scores = np.zeros((*rays.directions().shape[1:], len(rays.DISTANCES)), np.float32)
    scores[..., 30] = 1
    scores[20:22, :2, 45] = 2
    assert np.allclose(rays.best_surface(scores, 0.1), 30, atol=0.2)
    assert rays.best_surface(scores, 0.0).max() > 35


def test_the_hull_of_a_dented_ball_is_the_ball_cut_by_a_plane():
    up = rays.directions()[0]
    hull = rays.convex_hull(np.where(up > 0.8, 10, 40))
    # The nearest plane is tilted by 6°, which lifts it by 2.5 over the cut's radius of 24.
    assert np.allclose(hull, 32 / up.clip(min=0.8), atol=2.5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(1, 6)] * 3), st.integers(0, 99))
def test_interpolation_agrees_with_scipy(shape, seed):
    rng = np.random.default_rng(seed)
    volume, points = rng.normal(size=shape), rng.uniform(-2, 8, (3, 50))
    expected = ndimage.map_coordinates(volume, points, order=1, mode="nearest")
    assert np.allclose(interpolated(volume, points), expected, atol=1e-5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.tuples(*[st.floats(-200, 200)] * 3))
def test_a_nudge_turns_as_scipy_does(degrees):
    turn = nudged(np.eye(4), (0, 0, 0), (0, 0, 0), degrees)[:3, :3]
    assert np.allclose(turn, Rotation.from_rotvec(degrees, degrees=True).as_matrix())
