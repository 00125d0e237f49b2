from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Modality, Region, Tissue
from gliomap.core.geometry.alignment import align
from gliomap.sample_data import Variant, synthetic_case
from gliomap.sample_data.raw import raw_exam

T1, T1C, T2, FLAIR = Modality
ML = 2.5**3 / 1000


@cache
def drawn(*variants, tumor=True):
    return synthetic_case(spacing=2.5, tumor=tumor, variants=variants)


def relative(case, modality):
    image = case.scan.images[modality]
    return image / np.median(image[image > 0])


def level(case, modality, tissue):
    return np.median(relative(case, modality)[case.reference.tissues == tissue])


def surface(case):
    brain = case.scan.images[T1] > 0
    return brain & ~ndimage.binary_erosion(brain, iterations=2)


def test_a_low_grade_tumor_is_faint_dark_in_t1_and_at_the_surface():
    case = drawn("low_grade")
    assert set(np.unique(case.reference.tissues)) == {0, Tissue.NON_ENHANCING}
    assert case.reference.regions == set(Region)
    assert 1.2 < level(case, FLAIR, Tissue.NON_ENHANCING) < 1.5
    assert level(case, T1C, Tissue.NON_ENHANCING) < 0.85
    assert case.reference.mask(Region.WHOLE)[surface(case)].sum() > 200


@pytest.mark.parametrize("variant", ["bright_cortex", "ventricle_caps", "white_matter_spots"])
def test_mimics_are_bright_in_flair_on_both_sides_and_have_no_label(variant):
    case, plain = drawn(variant, tumor=False), drawn(tumor=False)
    brighter = case.scan.images[FLAIR] > 1.2 * plain.scan.images[FLAIR]
    assert min(half.sum() for half in np.split(brighter, 2)) > brighter.sum() / 4 > 3
    assert not case.reference.tissues.any()


def test_surface_coils_darken_the_middle():
    plain, shaded = (drawn(*v, tumor=False).scan.images[T2] for v in ((), ("coil_shading",)))
    gain = shaded / np.maximum(plain, 1)
    assert np.quantile(gain[plain > 0], 0.995) > 1.6 * gain[28:36, 34:42, 28:36].mean()


def test_a_nodule_is_10_mm_and_changes_nothing_else():
    case, plain = drawn("nodule"), drawn()
    new = case.reference.tissues != plain.reference.tissues
    assert new.sum() * ML == pytest.approx(np.pi / 6, rel=0.2)
    assert (case.reference.tissues[new] == Tissue.ENHANCING).all()
    assert np.median(relative(case, T1C)[new]) > 1.5
    away = ~ndimage.binary_dilation(new, iterations=2)
    assert np.array_equal(case.scan.images[T1C][away], plain.scan.images[T1C][away])


def test_a_second_lesion_is_apart_and_smaller():
    pieces, _ = ndimage.label(drawn("second_lesion").reference.tissues)
    second, first = np.sort(np.bincount(pieces.ravel())[1:])[-2:] * ML
    assert 5 < second < first / 3


def test_vessels_enhance_beside_the_core_and_far_from_it_and_are_no_tumor():
    case, plain = drawn("vessels"), drawn()
    assert np.array_equal(case.reference.tissues, plain.reference.tissues)
    vessels = relative(case, T1C) > relative(plain, T1C) + 0.5
    away = ndimage.distance_transform_edt(~plain.reference.mask(Region.CORE), 2.5)[vessels]
    assert away.min() < 5 < 20 < away.max()


def test_the_glioblastoma_can_be_changed():
    case, plain = drawn("dark_ring", "faint_edema", "non_enhancing_core"), drawn()
    assert level(case, FLAIR, Tissue.ENHANCING) < 1.15
    assert level(case, FLAIR, Tissue.EDEMA) < 0.8 * level(plain, FLAIR, Tissue.EDEMA)
    assert (case.reference.tissues == Tissue.NON_ENHANCING).sum() * ML > 10
    assert level(case, T1C, Tissue.NON_ENHANCING) < 0.8


@pytest.mark.parametrize(("variant", "bright"), [("resection", False), ("bright_resection", True)])
def test_a_resection_has_a_cavity_a_clot_dura_and_a_remnant(variant, bright):
    case = drawn(variant)
    cavity = case.reference.tissues == Tissue.CAVITY
    assert 15 < cavity.sum() * ML < 50
    assert cavity[surface(case)].any()
    assert (level(case, FLAIR, Tissue.CAVITY) > 1) == bright
    assert (relative(case, T1)[cavity] > 1.4).sum() * ML > 0.5
    assert 1 < case.reference.mask(Region.ENHANCING).sum() * ML < 8
    dura = surface(case) & (relative(case, T1C) > relative(case, T1) + 0.5)
    assert dura[ndimage.binary_dilation(cavity, iterations=4)].sum() > 100


def test_the_raw_exam_has_a_flap_over_the_cavity():
    case = drawn("resection")
    unlabeled = type(case)(case.id, case.scan)
    flap, plain = (raw_exam(c, shift_mm=0, degrees=0).volumes[T1C] for c in (case, unlabeled))
    changed = np.abs(flap.voxels - plain.voxels) > 150
    cavity = align(case.reference.tissues == Tissue.CAVITY, case.scan.geometry, flap.geometry)
    away = ndimage.distance_transform_edt(~cavity, flap.geometry.spacing)[changed]
    assert away.size > 100
    assert away.max() < 40


def test_surface_coils_shade_the_scalp_of_a_raw_exam_too():
    plain, shaded = (raw_exam(drawn(), surface_coils=on).volumes[T1].voxels for on in (False, True))
    fat = plain > 600
    low, high = np.quantile(shaded[fat] / plain[fat], [0.02, 0.98])
    assert high > 2 * low


@pytest.mark.parametrize(
    "options",
    [
        {"variants": "abscess"},
        {"variants": [Variant.LOW_GRADE, Variant.DARK_RING]},
        {"variants": "resection", "tumor": False},
    ],
)
def test_what_cannot_be_drawn_is_refused(options):
    with pytest.raises(ValueError, match="ariant"):
        synthetic_case(spacing=4.0, **options)
