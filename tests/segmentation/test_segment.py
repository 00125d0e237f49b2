"""How the methods behave, on the synthetic case. None of this says how accurate they are."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import (
    Cancelled,
    Case,
    Geometry,
    InputError,
    Modality,
    Progress,
    Region,
    Scan,
    Tissue,
)
from gliomap.core.errors import RolesNeeded
from gliomap.core.geometry.orientation import Reorientation
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import prepare_case, segment
from gliomap.segmentation.registry import METHODS

T1, T1C, T2, FLAIR = Modality


@pytest.fixture(scope="module")
def case():
    return synthetic_case(spacing=2.0)


@pytest.fixture(scope="module")
def result(case):
    return segment(case)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def overlap(found, case, region=Region.WHOLE):
    return dice(found.labels.mask(region), case.reference.mask(region))


def with_scan(case, **changes):
    return replace(case, scan=replace(case.scan, **changes))


def changed(case, change):
    return with_scan(case, images={m: change(image) for m, image in case.scan.images.items()})


def only(case, *modalities):
    return with_scan(case, images={m: case.scan.images[m] for m in modalities})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "kmeans"},
        {"similarity": "geo-conn", "quantizer": "neural-gas", "prototypes": 150},
        {"similarity": "geo-adj", "quantizer": "selective-sampling"},
    ],
)
def test_finds_each_region(case, settings):
    found = segment(case, **settings)
    assert all(overlap(found, case, region) > 0.8 for region in Region)
    assert not found.needs_check
    assert settings.items() <= found.provenance.items()


def test_the_reference_plays_no_part_and_the_images_are_untouched(case, result):
    def frozen(image):
        image = image.copy()
        image.flags.writeable = False
        return image

    blind = replace(changed(case, frozen), id="other", reference=None)
    assert np.array_equal(segment(blind).labels.tissues, result.labels.tissues)


def test_the_default_clusters_every_brain_voxel_on_a_geodesic_conn_graph(result):
    behind = result.clustering
    assert result.provenance["similarity"] == "geo-hybrid"
    assert behind.clustering.conn.sum() == 2 * behind.brain.sum()
    assert len(set(behind.clustering.labels)) == METHODS["asc"].settings({})["clusters"]


@pytest.mark.parametrize(
    "order",
    [Reorientation((2, 0, 1), (True, False, True)), Reorientation((0, 2, 1), (True, True, False))],
)
def test_axis_order_changes_nothing(case, result, order):
    reordered = with_scan(changed(case, order.apply), geometry=order.geometry(case.scan.geometry))
    found = segment(reordered)
    assert np.array_equal(order.undo(found.labels.tissues), result.labels.tissues)
    assert np.array_equal(order.undo(found.confidence), result.confidence)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image * 1e-4,
        lambda image: image + 1000.0,
        lambda image: (image - image.mean()) / image.std(),
        lambda image: np.where(image > 0, (image - image[image > 0].mean()) / 50, 0),
        lambda image: np.ceil(image / image.max() * 255).astype(np.uint8),
        lambda image: image * np.linspace(0.8, 1.2, len(image))[:, None, None],
        lambda image: image + np.random.default_rng(0).normal(0, image.max() / 100, image.shape),
    ],
    ids=["scaled", "offset", "z-scored", "z-scored brain", "8-bit", "shaded", "noisy background"],
)
def test_how_intensities_are_stored_hardly_matters(case, result, change):
    found = segment(changed(case, change))
    for region in Region:
        assert dice(found.labels.mask(region), result.labels.mask(region)) > 0.93


def test_a_healthy_brain_gives_nothing_and_says_what_that_means():
    found = segment(synthetic_case(spacing=2.0, tumor=False))
    assert not found.labels.tissues.any()
    assert found.check_reasons == ("nothing found; this does not exclude a tumor",)
    assert found.confidence.max() < 50


def test_tumor_in_both_hemispheres_is_found(case):
    truth = case.reference.mask(Region.WHOLE)
    half = len(truth) // 2
    side = np.s_[:half] if truth[:half].sum() > truth[half:].sum() else np.s_[: half - 1 : -1]

    def mirrored(volume):
        return np.concatenate([volume[side], volume[side][::-1]])

    geometry = Geometry(mirrored(truth).shape, case.scan.geometry.affine)
    found = segment(with_scan(changed(case, mirrored), geometry=geometry))
    assert dice(found.labels.mask(Region.WHOLE), mirrored(truth)) > 0.85


def test_no_enhancement_is_invented(case):
    images = case.scan.images
    brain = images[T1] > 0
    plain = images[T1] * (np.median(images[T1C][brain]) / np.median(images[T1][brain]))
    t1c = np.where(case.reference.mask(Region.WHOLE), plain, images[T1C])
    found = segment(with_scan(case, images={**images, T1C: t1c}))
    assert set(np.unique(found.labels.tissues)) == {0, Tissue.EDEMA, Tissue.NON_ENHANCING}
    assert overlap(found, case) > 0.85
    assert "rough estimate" in found.notes[0]


def test_a_core_that_is_dark_in_flair_is_found(case):
    flair, core = case.scan.images[FLAIR], case.reference.mask(Region.CORE)
    dark = np.where(core, flair * (np.median(flair[flair > 0]) / np.median(flair[core])), flair)
    found = segment(with_scan(case, images={**case.scan.images, FLAIR: dark}))
    assert overlap(found, case, Region.CORE) > 0.85


@pytest.mark.parametrize("missing", [(T1,), (T1C,), (T2,), (FLAIR,), (T1, T1C, T2)])
def test_missing_sequences_give_what_can_be_known(case, missing):
    found = segment(only(case, *(m for m in Modality if m not in missing)))
    assert overlap(found, case) > 0.7
    assert [note.split(",")[0] for note in found.notes] == [
        f"Without {m}" for m in (T1C, T1, T2, FLAIR) if m in missing
    ]
    assert found.labels.regions == ({Region.WHOLE} if T1C in missing else set(Region))
    assert found.labels.mask(Region.CORE).any() == (T1C not in missing)
    assert found.needs_check or FLAIR not in missing


@pytest.mark.parametrize("present", [(T1,), (T2,)])
def test_sequences_that_cannot_show_edema_are_refused(case, present):
    with pytest.raises(InputError, match="Add the FLAIR"):
        segment(only(case, *present))


def test_confidence_is_above_half_exactly_in_the_tumor_and_lowest_at_its_edge(result):
    tumor = result.labels.mask(Region.WHOLE)
    deep = ndimage.binary_erosion(tumor, iterations=2)
    assert np.array_equal(result.confidence > 50, tumor)
    assert result.confidence[tumor & ~deep].mean() + 5 < result.confidence[deep].mean() <= 100


def test_confidence_fades_to_nothing_away_from_the_tumor(result):
    away_mm = ndimage.distance_transform_edt(~result.labels.mask(Region.WHOLE), 2)
    assert result.confidence[away_mm > 12].max() == 0


def test_a_scan_from_after_surgery_is_flagged(case):
    assert "after surgery" in segment(with_scan(case, after_surgery=True)).check_reasons[0]


@pytest.mark.parametrize("air_noise", [0, 0.03])
@pytest.mark.parametrize("slices", [np.s_[:], np.s_[55:]], ids=["whole head", "top of the head"])
def test_a_skull_is_left_out(case, air_noise, slices):
    brain = np.pad(case.scan.images[FLAIR] > 0, 8)
    outside_mm = ndimage.distance_transform_edt(~brain, 2)
    layers = np.select([outside_mm > 12, outside_mm > 6, outside_mm > 0], [0, 1.5, 0.1])
    layers = np.abs(layers + np.random.default_rng(0).normal(0, air_noise, brain.shape))
    head = changed(case, lambda i: (np.pad(i, 8) + layers * np.median(i[i > 0]))[..., slices])
    geometry = Geometry(brain[..., slices].shape, case.scan.geometry.affine)
    found = segment(with_scan(head, geometry=geometry))
    assert not found.labels.tissues[outside_mm[..., slices] > 4].any()


@pytest.mark.parametrize("unit", [0.001, 1000])
def test_a_header_in_the_wrong_unit_is_refused(case, unit):
    geometry = Geometry(case.scan.geometry.shape, case.scan.geometry.affine * unit)
    with pytest.raises(InputError, match="voxel size in millimeters"):
        segment(with_scan(case, geometry=geometry))


def test_a_mask_in_place_of_an_image_is_refused(case):
    images = {**case.scan.images, T2: (case.scan.images[T2] > 0).astype(np.uint8)}
    with pytest.raises(InputError, match="T2 image shows no tissue contrast"):
        segment(prepare_case(with_scan(case, images=images), keep_roles=True))


@pytest.mark.parametrize("noise", [0, 3])
def test_a_plain_block_with_a_lesion_on_one_side(noise):
    brain, lesion = np.zeros((2, 60, 50, 30), bool)
    brain[4:-4, 4:-4, 3:-3] = True
    lesion[10:26, 12:22, 8:16] = lesion[10:18, 22:34, 8:16] = True
    rng = np.random.default_rng(0)
    gains = {T1: -20, T1C: -20, T2: 90, FLAIR: 80}
    images = {
        m: brain * (100 + gain * lesion + rng.normal(0, noise, brain.shape))
        for m, gain in gains.items()
    }
    block = Case("block", Scan(images, Geometry(brain.shape, np.diag([1.5, 2, 3, 1]))))
    with pytest.raises(InputError, match="no MRI of a brain"):
        segment(block)
    found = segment(prepare_case(block, keep_roles=True))
    assert "FLAIR shows no anatomy, only noise or flat shapes" in found.check_reasons
    assert dice(found.labels.mask(Region.WHOLE), lesion) > 0.85


def test_progress_rises_by_stage_and_cancel_acts_within_the_stage(case):
    heard = []

    def listen(stage, done):
        heard.append(done)
        if stage == "Clustering the brain":
            progress.cancel()

    progress = Progress(listen)
    with pytest.raises(Cancelled):
        segment(case, progress=progress)
    assert heard == [0, 0.25]


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"method": "magic"}, "no method"), ({"sigma": 1}, "no parameter"), ({"seed": -1}, "from 0")],
)
def test_bad_settings_are_refused(case, given, cause):
    with pytest.raises(InputError, match=cause):
        segment(case, **given)


def test_a_case_without_sequences_asks_for_their_roles(case):
    with pytest.raises(RolesNeeded, match=r"Say which sequence each image is\.$") as raised:
        segment(replace(case, scan=replace(case.scan, images={})))
    assert raised.value.roles == ("T1", "T1c", "T2", "FLAIR")


def test_the_log_tells_the_decisions_and_not_the_case(case, caplog):
    with caplog.at_level(logging.DEBUG, "gliomap"):
        segment(replace(case, id="Jane Roe"))
    assert "lesion candidates" in caplog.text
    assert "Roe" not in caplog.text
