import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from nibabel.affines import from_matvec
from scipy import ndimage

from gliomap.core import Geometry, Modality, Progress, Region, Scan, Tissue
from gliomap.core.geometry.alignment import align
from gliomap.sample_data import synthetic_case
from gliomap.sample_data.raw import raw_exam
from gliomap.segmentation.imaging.mirror import mirror_indices
from gliomap.segmentation.preparation.exam import prepare_scan
from gliomap.segmentation.preparation.intensity.normalization import normalize_scan
from gliomap.segmentation.tumor.surgery.bone_flap import find_bone_flap
from gliomap.segmentation.tumor.surgery.resection import FLAP_EVIDENCE, find_resection

T1, T1C, T2, FLAIR = Modality
FLUID = {T1: 0.3, T1C: 0.33, T2: 3.0, FLAIR: 0.3}


@cache
def drawn(*variants, tumor=True, spacing=2.0):
    return synthetic_case(spacing=spacing, tumor=tumor, variants=variants)


def inputs(scan, *sequences):
    images = {m: image for m, image in scan.images.items() if m in (sequences or Modality)}
    scan = prepare_scan(replace(scan, images=images), Progress())
    normalized = normalize_scan(scan, Progress())
    return scan, normalized, mirror_indices(normalized.interior, normalized.brain)


def find(scan, *sequences, told=None):
    """Returns the finding, and its cavity on the scan's own grid."""
    scan, normalized, mirror = inputs(scan, *sequences)
    found = find_resection(replace(scan, after_surgery=told), normalized, mirror)
    grid, cavity = normalized.grid, normalized.grid.blank()
    grid.window(cavity, grid.full_box)[...] = grid.refine(found.cavity, grid.full_box) > 0.5
    return found, cavity > 0


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def distance_from(point, geometry):
    indices = np.moveaxis(np.indices(geometry.shape), 0, -1)
    return np.linalg.norm(
        indices @ geometry.affine[:3, :3].T + geometry.affine[:3, 3] - point, axis=-1
    )


def ball(center, radius):
    return distance_from(center, drawn(tumor=False).scan.geometry) < radius


def with_fluid(share):
    """A healthy brain, with this share of each voxel replaced by cerebrospinal fluid."""
    scan, images = drawn(tumor=False).scan, {}
    for modality, image in scan.images.items():
        white = np.median(image[ball((24, -10, 32), 5)])
        images[modality] = (image + share * (FLUID[modality] * white - image)) * (image > 0)
    return replace(scan, images=images)


@pytest.mark.parametrize(
    ("variant", "sequences"),
    [
        ("resection", ()),
        ("resection", (T1C,)),
        ("resection", (FLAIR,)),
        ("resection", (FLAIR, T2)),
        ("bright_resection", ()),
        ("bright_resection", (T1C, FLAIR)),
    ],
)
def test_a_cavity_is_recognized_and_outlined_without_the_tumor_beside_it(variant, sequences):
    case = drawn(variant)
    found, cavity = find(case.scan, *sequences)
    assert found.after_surgery
    assert "fluid reaches the surface" in found.notes[0]
    assert dice(cavity, case.reference.tissues == Tissue.CAVITY) > 0.85
    assert cavity[case.reference.mask(Region.WHOLE)].mean() < 0.05
    assert 0 <= found.cavity.min() < found.cavity.max() <= 1


def test_a_clot_belongs_to_the_cavity():
    case = drawn("resection")
    t1 = case.scan.images[T1]
    clot = (case.reference.tissues == Tissue.CAVITY) & (t1 > 1.4 * np.median(t1[t1 > 0]))
    assert find(case.scan)[1][clot].mean() > 0.8


@pytest.mark.parametrize("sequences", [(), (T1C,), (FLAIR,), (FLAIR, T2)])
@pytest.mark.parametrize("variant", ["dark_ring", "low_grade"])
def test_necrosis_edema_and_a_watery_tumor_are_no_cavity(variant, sequences):
    found, cavity = find(drawn(variant).scan, *sequences)
    assert (found.after_surgery, cavity.any(), found.notes) == (False, False, ())


def test_the_users_no_is_final():
    found, cavity = find(drawn("resection").scan, told=False)
    assert not found.after_surgery
    assert not cavity.any()


def test_the_users_yes_invents_no_cavity():
    found, cavity = find(drawn(tumor=False).scan, told=True)
    assert found.after_surgery
    assert not cavity.any()
    assert "No resection cavity" in found.notes[0]


def test_enclosed_fluid_is_a_cavity_only_if_surgery_is_known():
    cyst = ball((32, -20, 30), 14)
    assert not find(with_fluid(cyst))[0].after_surgery
    assert dice(find(with_fluid(cyst), told=True)[1], cyst) > 0.85


def test_fluid_on_both_sides_is_anatomy():
    one = ball((50, -20, 40), 18)
    assert find(with_fluid(one))[0].after_surgery
    assert not find(with_fluid(one | one[::-1]))[0].after_surgery


def test_fluid_that_fades_into_the_brain_is_no_cavity():
    away = distance_from((48, -20, 38), drawn(tumor=False).scan.geometry)
    assert not find(with_fluid(np.clip(1.3 - away / 35, 0, 1)))[0].after_surgery


def test_a_sheet_of_fluid_is_no_cavity():
    brain = drawn(tumor=False).scan.images[T1] > 0
    sheet = ball((50, -20, 45), 40) & (ndimage.distance_transform_edt(brain, 2) < 8)
    assert not find(with_fluid(sheet))[0].after_surgery


def test_a_ventricle_that_the_cavity_opens_is_left_out():
    ventricles = ball((14, -20, 22), 14) | ball((-14, -20, 22), 14)
    opened = ball((32, -20, 32), 14) | ball((50, -20, 42), 16)
    cavity = find(with_fluid(ventricles | opened))[1]
    assert cavity[opened & (drawn(tumor=False).scan.images[T1] > 0)].mean() > 0.8
    assert cavity[ventricles & ~opened].mean() < 0.15


def test_a_cavity_is_found_beside_purer_fluid_that_is_enclosed():
    opened, cyst = ball((52, -30, 38), 18), ball((-32, 15, 24), 13)
    cavity = find(with_fluid(0.8 * opened + cyst), T1C, told=True)[1]
    assert cavity[opened].any()
    assert not cavity[cyst].any()


def test_debris_that_is_more_like_the_fluid_than_the_wall_belongs_to_the_cavity():
    debris = ball((40, -30, 30), 6)
    scan = with_fluid(ball((42, -20, 34), 20) - 0.34 * debris)
    assert find(scan, T1, T1C)[1][debris].mean() > 0.9


def test_one_sequence_needs_purer_fluid_than_several():
    murky = with_fluid(0.58 * ball((50, -20, 40), 20))
    assert find(murky, T1, T1C)[0].after_surgery
    assert not find(murky, T1C)[0].after_surgery


def test_without_a_t1_only_suppression_in_flair_shows_fluid():
    scan = with_fluid(ball((50, -20, 40), 18))
    flair = drawn(tumor=False).scan.images[FLAIR] * (1 + ball((50, -20, 40), 18))
    assert not find(replace(scan, images={**scan.images, FLAIR: flair}), FLAIR, T2)[0].after_surgery


def test_the_users_yes_does_not_make_a_watery_tumor_a_cavity():
    assert not find(drawn("low_grade").scan, told=True)[1].any()


def head(case, *, holes_over=None, markers_over=None, vessels_over=None):
    """The T1c of a case in even layers of bone, marrow, bone and fat, with a true brain mask."""
    image = np.pad(case.scan.images[T1C], 8)
    geometry = Geometry(image.shape, case.scan.geometry.affine @ from_matvec(np.eye(3), [-8] * 3))
    brain = image > 0
    height = ndimage.gaussian_filter(ndimage.distance_transform_edt(~brain, 2), 0.7)
    layers = np.interp(height, [1, 3, 5, 7, 9, 15, 17], [100, 100, 600, 100, 1400, 1400, 0])
    y, z = np.indices(image.shape)[1:]
    spots = (y % 8 < 3) & (z % 8 < 3)

    def over(mask):
        return spots & (ndimage.distance_transform_edt(~np.pad(mask, 8), 2) < 25)

    if holes_over is not None:
        layers[over(holes_over) & (height < 9)] = 1000
    if vessels_over is not None:
        layers[over(vessels_over) & (height > 9) & (height < 13)] = 3000
    if markers_over is not None:
        layers[over(markers_over) & (height > 15) & (height < 21)] = 1400
    image = np.where(brain, image, layers) + np.random.default_rng(0).rayleigh(15, image.shape)
    return Scan({T1C: image.astype(np.float32)}, geometry, brain=brain)


def test_a_broken_skull_shows_surgery_where_tumor_has_filled_the_cavity():
    case = drawn()
    assert not find(head(case))[0].after_surgery
    found, _ = find(head(case, holes_over=case.reference.mask(Region.CORE)))
    assert found.after_surgery
    assert "skull looks opened" in found.notes[0]


def test_a_skull_that_is_as_uneven_on_the_other_side_is_intact():
    core = drawn().reference.mask(Region.CORE)
    assert not find(head(drawn(), holes_over=core | core[::-1]))[0].after_surgery


def test_a_broken_skull_counts_far_less_away_from_the_lesion():
    core = drawn().reference.mask(Region.CORE)
    over, away = (find_bone_flap(*inputs(head(drawn(), holes_over=m))) for m in (core, core[::-1]))
    assert away.evidence < FLAP_EVIDENCE < over.evidence / 2


def test_the_uneven_base_of_the_skull_is_not_judged():
    case = replace(drawn(tumor=False), scan=with_fluid(0.5 * ball((45, -20, -22), 16)))
    assert not find(head(case, holes_over=ball((55, -20, -35), 8)))[0].after_surgery


def test_markers_on_the_skin_are_no_flap():
    assert not find(head(drawn(), markers_over=ball((60, -20, 45), 15)))[0].after_surgery


def test_vessels_in_the_scalp_are_no_flap():
    core = drawn().reference.mask(Region.CORE)
    assert not find(head(drawn(), vessels_over=ndimage.binary_dilation(core, iterations=5)))[
        0
    ].after_surgery


def test_fluid_under_an_intact_skull_is_a_cyst():
    pocket = ball((50, -20, 40), 18)
    case = replace(drawn(tumor=False), scan=with_fluid(pocket))
    assert find(case.scan, T1C)[0].after_surgery
    assert not find(head(case))[0].after_surgery


def test_the_cavity_is_looked_for_beneath_the_flap():
    small, large = ball((52, -40, 36), 13), ball((40, 35, 20), 18)
    case = replace(drawn(tumor=False), scan=with_fluid(0.8 * small + large))
    cavity = find(head(case, holes_over=small))[1][8:-8, 8:-8, 8:-8]
    assert cavity[small].any()
    assert not cavity[large].any()


def test_the_raw_phantom_is_recognized_and_outlined():
    case = drawn("resection")
    exam = raw_exam(case, shift_mm=0, degrees=0)
    scan = exam.case(T1C).scan
    brain, true = (
        align(mask, case.scan.geometry, scan.geometry)
        for mask in (exam.brain, case.reference.tissues == Tissue.CAVITY)
    )
    assert dice(find(replace(scan, brain=brain))[1], true) > 0.75


def test_a_mask_on_a_stripped_brain_shows_no_skull():
    scan = drawn("resection").scan
    assert find(replace(scan, brain=scan.images[T1] > 0))[0].after_surgery


def test_a_t1c_that_ends_below_the_vault_shows_no_flap():
    scan, normalized, mirror = inputs(head(drawn()))
    low = scan.images[T1C] * (np.arange(scan.geometry.shape[2]) < 35)
    assert find_bone_flap(replace(scan, images={T1C: low}), normalized, mirror) is None


def test_it_loads_no_scipy():
    code = (
        "import sys, gliomap.segmentation.tumor.surgery.resection; sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
