from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Case, InputError, Modality, NoBrainMri, Region, Scan, score
from gliomap.core.case import Source
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data import synthetic_case
from gliomap.sample_data.raw import raw_exam
from gliomap.segmentation import (
    check_images,
    prepare_case,
    propose_roles,
    restore_preparation,
    segment,
    with_motion,
)

T1, T1C, T2, FLAIR = Modality


@pytest.fixture(scope="module")
def clean():
    return synthetic_case(spacing=3.0)


@pytest.fixture(scope="module")
def raw(clean):
    return raw_exam(clean)


def given(case, **images):
    """Give these roles other voxels, another role's image, or none."""
    old = case.scan.images
    new = dict(old)
    for role, image in images.items():
        new[Modality[role]] = old[image] if isinstance(image, Modality) else image
    new = {role: image for role, image in new.items() if image is not None}
    return replace(case, scan=replace(case.scan, images=new))


def reasons(case):
    return "; ".join(check_images(case).check_reasons)


def whole_dice(result, case):
    return score(result.labels, case.reference)[Region.WHOLE].dice


@pytest.mark.parametrize("tumor", [True, False])
@pytest.mark.parametrize(("seed", "spacing"), [(0, 2.0), (1, 3.0), (0, 4.0), (2, 4.0), (3, 4.0)])
def test_an_untouched_case_is_not_questioned(seed, spacing, tumor):
    case = synthetic_case(seed, spacing=spacing, tumor=tumor)
    assert prepare_case(case) is case
    assert reasons(case) == ""


def test_the_scale_and_offset_of_intensities_do_not_matter(clean):
    def z_scores(image):
        return np.where(image > 0, (image - image[image > 0].mean()) / image[image > 0].std(), 0)

    images = clean.scan.images
    assert reasons(given(clean, **{m.name: z_scores(v) for m, v in images.items()})) == ""
    assert reasons(given(clean, **{m.name: (v + 5e3) * (v > 0) for m, v in images.items()})) == ""


@pytest.mark.parametrize("pair", [(T1, T1C), (T2, FLAIR), (T1C, FLAIR), (T1, T2)])
def test_exchanged_sequences_give_the_result_of_the_right_ones(clean, pair):
    first, second = pair
    result, right = (
        segment(given(clean, **{first.name: second, second.name: first})),
        segment(clean),
    )
    assert np.array_equal(result.labels.tissues, right.labels.tissues)
    assert result.check_reasons == right.check_reasons
    assert f"given as {first}" in " ".join(result.notes)


def test_t1_and_flair_are_only_flagged_where_widespread_edema_could_be_the_cause(clean):
    # With no T1c to show bright white matter, this is how such a brain looks.
    case = given(clean, T1=FLAIR, FLAIR=T1, T1C=None)
    found = check_images(case)
    assert not found.roles
    assert any("FLAIR may be another sequence" in why for why in found.check_reasons)
    assert check_images(given(clean, T1=FLAIR, FLAIR=T1)).roles == {T1: FLAIR, FLAIR: T1}


def test_possible_edema_does_not_excuse_another_wrong_role(clean):
    case = given(clean, T1=FLAIR, FLAIR=T1, T1C=T2, T2=None)
    assert check_images(case).roles == {T1C: T2}


def test_all_that_is_filed_by_role_is_exchanged_with_the_images(clean):
    files = {role: Path(f"{role}.nii") for role in Modality}
    sources = {role: Source(clean.scan.geometry) for role in Modality}
    case = replace(given(clean, T1=T1C, T1C=T1), files=files, sources=sources)
    prepared = prepare_case(case)
    assert prepared.files == files | {T1: files[T1C], T1C: files[T1]}
    assert prepared.sources[T1C] is sources[T1]
    assert check_images(prepared).roles == {T1: T1C, T1C: T1}
    assert prepare_case(prepared) is prepared
    assert prepare_case(with_motion(prepared, T2, np.eye(4))).files == prepared.files


def test_an_exchanged_raw_exam_is_corrected_and_restored_alike(raw):
    volumes = raw.volumes
    exchanged = {T1: volumes[T1C], T1C: volumes[T1], T2: volumes[FLAIR], FLAIR: volumes[T2]}
    case = replace(raw, volumes=exchanged).case()
    prepared = prepare_case(case)
    restored = restore_preparation(case, prepared.scan.motions, prepared.scan.brain)
    assert check_images(restored) == check_images(prepared)
    assert check_images(prepared).check_reasons == ()
    for role in (T1C, T2, FLAIR):
        assert prepared.scan.originals[role] is volumes[role]
        assert np.array_equal(restored.scan.images[role], prepared.scan.images[role])
    assert restored.sources == prepared.sources


def test_roles_that_are_insisted_on_stay_and_are_flagged(clean):
    case = given(clean, T1=T1C, T1C=T1, T2=FLAIR, FLAIR=T2)
    for kept in (
        prepare_case(case, keep_roles=True),
        restore_preparation(case, {}, None, keep_roles=True),
    ):
        assert prepare_case(kept).scan.images[T1] is case.scan.images[T1]
        said = "; ".join(segment(kept).check_reasons)
        assert "T1 and T1c may be exchanged" in said
        assert "FLAIR may be another sequence: it looks T2-weighted" in said


def copies(case, role):
    image = case.scan.images[role]
    rescan = image + np.random.default_rng(0).normal(
        0, 0.03 * np.median(image[image > 0]), image.shape
    )
    resampled = ndimage.shift(image, 0.15, order=1)
    return image, 0.01 * image, resampled * (image > 0), rescan * (image > 0)


@pytest.mark.parametrize(("source", "role"), [(T1, T1C), (FLAIR, T1C), (T2, FLAIR)])
def test_a_copy_of_another_sequence_is_left_out(clean, source, role):
    for copy in copies(clean, source):
        prepared = prepare_case(given(clean, **{role.name: copy}))
        assert check_images(prepared).roles == {role: None}
        assert f"the image given as {role} was left out" in reasons(prepared)
        assert prepared.other_images[f"Given as {role}"] is copy


def test_a_double_stays_t1c_only_if_it_is_strongly_enhanced(clean):
    t1, t1c = clean.scan.images[T1], clean.scan.images[T1C]
    strong = t1c + 2 * (t1c - 1.3 * t1).clip(min=0)
    assert check_images(given(clean, T1=strong, T1C=strong)).roles == {T1: None}
    assert list(check_images(given(clean, T1=T1C)).roles.values()) == [None]


def test_enhancement_is_not_reported_from_two_unenhanced_images(clean):
    result = segment(given(clean, T1C=T1))
    assert result.labels.regions == {Region.WHOLE}
    assert result.needs_check


def test_a_double_that_is_insisted_on_is_flagged(clean):
    assert "T2 and FLAIR are the same" in reasons(
        prepare_case(given(clean, T2=FLAIR), keep_roles=True)
    )
    assert "hardly brighter" in reasons(prepare_case(given(clean, T1C=T1), keep_roles=True))


def test_a_lone_image_takes_the_free_role_that_it_fits(clean):
    assert check_images(given(clean, FLAIR=T2, T2=None)).roles == {FLAIR: T2}


def test_an_error_tells_why_a_sequence_is_missing(clean):
    with pytest.raises(InputError, match=r"given as FLAIR looks T2-weighted.*with only T2"):
        segment(given(clean, FLAIR=T2, T1=None, T1C=None, T2=None))


def test_a_lone_t1c_without_contrast_agent_is_flagged(clean):
    assert reasons(given(clean, T1=None)) == ""
    assert "T1c may have no contrast agent" in reasons(given(clean, T1C=T1, T1=None))


def ct(case):
    flair = case.scan.images[FLAIR]
    skull = ndimage.binary_dilation(flair > 0, iterations=2)
    return np.where(
        flair > 0, 30 * flair / np.median(flair[flair > 0]), np.where(skull, 900, -1000)
    )


def box(case):
    voxels = np.zeros(case.scan.geometry.shape)
    voxels[8:-8, 8:-8, 8:-8] = np.random.default_rng(0).normal(
        100, 5, np.subtract(voxels.shape, 16)
    )
    voxels[15:25, 15:25, 15:25] += 100
    return voxels


def noise(case):
    return np.random.default_rng(0).rayleigh(100, case.scan.geometry.shape)


@pytest.mark.parametrize("make", [ct, lambda case: ct(case) + 1024, box, noise])
def test_what_is_no_brain_mri_is_refused_or_left_out(clean, make):
    with pytest.raises(InputError, match="no MRI of a brain"):
        segment(Case("other", Scan({FLAIR: make(clean)}, clean.scan.geometry)))
    assert check_images(given(clean, FLAIR=make(clean))).roles == {FLAIR: None}


def ending_in_the_tumor(case, role):
    image = case.scan.images[role].copy()
    image[..., round(ndimage.center_of_mass(case.reference.tissues > 0)[2]) :] = 0
    return image


@pytest.mark.parametrize("role", Modality)
def test_the_others_fill_in_for_half_a_sequence(clean, role):
    result = segment(given(clean, **{role.name: ending_in_the_tumor(clean, role)}))
    assert f"{role} covers only" in "; ".join(result.check_reasons)
    assert whole_dice(result, clean) > whole_dice(segment(clean), clean) - 0.1


def test_no_core_is_reported_for_a_tumor_beyond_t1c(clean):
    t1c = clean.scan.images[T1C].copy()
    t1c[..., np.nonzero(clean.reference.tissues)[2].min() + 3 :] = 0
    result = segment(given(clean, T1C=t1c))
    assert result.labels.regions == {Region.WHOLE}
    assert "beyond the T1c image" in " ".join(result.notes)


def test_half_a_brain_in_every_sequence_is_flagged(clean):
    halves = {role.name: ending_in_the_tumor(clean, role) for role in Modality}
    assert "cover only part" in reasons(given(clean, **halves))


def test_tissue_of_another_size_than_a_brain_is_flagged(clean):
    small = clean.scan.geometry.moved(np.diag([0.7, 0.7, 0.7, 1]))
    assert "unusual for a whole adult brain" in reasons(
        Case("small", Scan(clean.scan.images, small))
    )


def test_a_windowed_ct_is_refused_or_flagged(clean):
    case = Case("ct", Scan({FLAIR: ct(clean).clip(0, 80)}, clean.scan.geometry))
    with pytest.raises(NoBrainMri):
        prepare_case(case)
    assert "as a CT is" in reasons(prepare_case(case, keep_roles=True))


def test_a_box_with_texture_is_refused(clean):
    texture = ndimage.gaussian_filter(noise(clean), 1.5) * (box(clean) > 0)
    with pytest.raises(InputError, match="shows a box"):
        prepare_case(Case("box", Scan({FLAIR: texture}, clean.scan.geometry)))


def test_a_sequence_shifted_within_a_common_mask_is_flagged(clean):
    t1 = clean.scan.images[T1]
    shifted = np.roll(t1, 3, axis=1).clip(min=1) * (t1 > 0)
    assert "T1 may not be aligned" in reasons(given(clean, T1=shifted))


def test_a_signed_t1_with_gray_air_is_still_t1(clean):
    t1 = np.pad(clean.scan.images[T1], 4).astype(float)
    signed = np.where(t1 > 0, t1 - 400, np.random.default_rng(0).normal(0, 5, t1.shape))
    volume = Volume(signed, replace(clean.scan.geometry, shape=t1.shape))
    assert propose_roles({"signed": volume})["signed"].role in (T1, T1C)


def test_clipping_is_flagged(clean):
    flair = clean.scan.images[FLAIR]
    clipped = flair.clip(max=np.quantile(flair[flair > 0], 0.95))
    assert reasons(given(clean, FLAIR=clipped)).startswith("FLAIR has clipped intensities")


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("part", [2, 4])
def test_ghosting_is_flagged(clean, axis, part):
    flair = clean.scan.images[FLAIR]
    ghosted = (flair + 0.3 * np.roll(flair, flair.shape[axis] // part, axis)) * (flair > 0)
    assert "FLAIR has strong ghosting" in reasons(given(clean, FLAIR=ghosted))


def test_bright_noise_in_the_air_of_one_sequence_does_no_harm(raw):
    t1 = raw.volumes[T1]
    speckle = np.random.default_rng(0).integers(0, 800, t1.voxels.shape, np.int16)
    noisy = Volume(np.where(t1.voxels < 45, speckle, t1.voxels), t1.geometry)
    prepared = prepare_case(replace(raw, volumes={**raw.volumes, T1: noisy}).case())
    usual = prepare_case(raw.case())
    assert check_images(usual).check_reasons == check_images(prepared).check_reasons == ()
    assert np.mean(prepared.scan.brain != usual.scan.brain) < 0.05 * usual.scan.brain.mean()
    assert np.allclose(prepared.scan.motions[T1], usual.scan.motions[T1], atol=1)


def test_roles_are_proposed_for_unnamed_raw_volumes(clean, raw):
    volumes = {
        "a": raw.volumes[FLAIR],
        "b": raw.volumes[T1C],
        "c": raw.volumes[T2],
        "d": raw.volumes[T1],
    }
    proposals = propose_roles(volumes | {"e": Volume(ct(clean), clean.scan.geometry)})
    assert [proposals[name].role for name in "abcde"] == [FLAIR, T1C, T2, T1, None]
    assert all(proposals[name].sure for name in "bcde")


def test_a_proposal_among_equals_is_not_sure(clean):
    t2 = Volume(clean.scan.images[T2], clean.scan.geometry)
    proposals = propose_roles({1: t2, 2: t2}).values()
    assert [(one.role, one.sure) for one in proposals] == [(T2, False), (None, False)]


def test_no_enhancement_is_reported_from_plain_images_of_two_dates(clean):
    t1, rng = clean.scan.images[T1], np.random.default_rng(0)
    dates = (t1 * rng.normal(1, 0.2, t1.shape).clip(0.4, 1.6) for _ in range(2))
    result = segment(given(clean, T1=next(dates), T1C=next(dates)))
    assert result.labels.regions == {Region.WHOLE}
    assert result.needs_check


def test_no_enhancement_is_reported_from_a_lone_plain_t1c(clean):
    result = segment(given(clean, T1C=T1, T1=None))
    assert result.labels.regions == {Region.WHOLE}
    assert "T1c may have no contrast agent" in " ".join(result.notes)
    assert segment(given(clean, T1=None)).labels.regions == set(Region)


def test_an_exchange_is_flagged_although_fat_is_bright_in_the_plain_image(clean):
    t1, t1c = (clean.scan.images[role].astype(float) for role in (T1, T1C))
    rim = (t1 > 0) & ~ndimage.binary_erosion(t1 > 0)
    fat = rim & (np.random.default_rng(0).random(t1.shape) < 0.1) & (t1c < np.median(t1c[t1c > 0]))
    t1[fat] = 0.9 * np.quantile(t1c[t1c > 0], 0.9975) * np.median(t1[t1 > 0] / t1c[t1 > 0])
    assert "deep in the brain are brighter in T1" in reasons(given(clean, T1=t1c, T1C=t1))


def stripped_ct(case):
    return np.where(case.scan.images[FLAIR] > 0, ct(case), 0)


def ellipsoid(case):
    axes = np.meshgrid(
        *(np.linspace(-1.1, 1.1, n) for n in case.scan.geometry.shape), indexing="ij"
    )
    return 3 * ndimage.gaussian_filter(noise(case), 1.5) * (np.square(axes).sum(axis=0) < 1)


@pytest.mark.parametrize("make", [stripped_ct, ellipsoid])
def test_a_lone_image_that_may_be_no_brain_mri_is_refused_unless_insisted_on(clean, make):
    case = Case("other", Scan({FLAIR: make(clean)}, clean.scan.geometry))
    with pytest.raises(NoBrainMri):
        segment(case)
    assert "FLAIR may be no MRI of a brain" in reasons(prepare_case(case, keep_roles=True))


def test_among_others_such_an_image_is_only_flagged(clean):
    found = check_images(given(clean, FLAIR=stripped_ct(clean)))
    assert not found.roles
    assert "values of a CT" in found.check_reasons[0]
    assert reasons(given(clean, FLAIR=stripped_ct(clean).astype(np.uint8))) == ""
