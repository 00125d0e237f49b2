import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Cancelled, InputError, Modality, Progress, Region, Tissue, score, volumes
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import Geometry
from gliomap.sample_data import synthetic_case
from gliomap.sample_data.raw import raw_exam
from gliomap.segmentation import segment
from gliomap.segmentation.forest.fine_features import FineFeatures
from gliomap.segmentation.forest.inference import BY_ASC, apply_model
from gliomap.segmentation.forest.model_file import load_model
from gliomap.segmentation.forest.region_of_interest import RegionOfInterest
from gliomap.segmentation.forest.rough_features import RoughFeatures
from gliomap.segmentation.forest.trees import LEAF, Forest
from gliomap.segmentation.tumor.check_reasons import (
    AFTER_SURGERY,
    BEYOND_T1C,
    NOTHING_FOUND,
    UNSURE_OF_CONTRAST,
)

T1, T1C, T2, FLAIR = Modality

# In standard deviations of the feature; all others keep to 0.05. These are by definition the
# opinion of `asc`, or fitted to the tissues that it outlines, and so move as `asc` improves. What
# counts for them is the stored model's Dice.
OPINION_TOLERANCE = 0.3
OPINIONS = ("asc ", "tumor clusters", "enhancing prototypes", "like this")
# Of the stored model on `case`, with release 0.2.0.
RELEASED_DICE = {Region.WHOLE: 0.9726, Region.CORE: 0.9671, Region.ENHANCING: 0.9558}


def with_images(case, images):
    return replace(case, scan=replace(case.scan, images=images))


def only(case, *sequences):
    return with_images(case, {m: case.scan.images[m] for m in sequences})


@pytest.fixture(scope="module")
def case():
    return synthetic_case(1, spacing=3.0)


@pytest.fixture(scope="module")
def result(case, model_file):
    return segment(case, "forest", model=model_file)


@pytest.fixture(scope="module")
def rough_features(case):
    return RoughFeatures.of(case.scan, list(Modality), Progress())


@pytest.fixture(scope="module")
def recorded(model_file):
    return json.loads(model_file.with_suffix(".json").read_text())


def test_a_version_1_model_segments_another_brain_as_well_as_it_did(case, result):
    for region, found in score(result.labels, case.reference).items():
        assert found.dice > RELEASED_DICE[region] - 0.01
    assert result.clustering.clustering.labels.size == result.clustering.brain.sum()
    assert result.notes == ()


def test_a_version_1_model_gives_the_result_that_it_gave_when_it_was_made(result, recorded):
    assert result.provenance == {"method": "forest", "model_sha256": recorded["digest"]}
    assert volumes(result.labels) == pytest.approx(recorded["volumes"], rel=0.02)
    sums = {tissue.name: int(percent.sum()) for tissue, percent in result.probabilities.items()}
    assert sums == pytest.approx(recorded["percent sums"], rel=0.02)


def test_the_features_of_version_1_keep_their_meaning(rough_features, model_file, recorded):
    """If this fails, restore the feature and give the new one a name of its own."""
    model = load_model(model_file)
    rough = rough_features.table(model.rough.features)
    fine_features = FineFeatures(
        RegionOfInterest.find(rough_features, model.rough.predict(rough, Progress()))
    )
    fine = fine_features.table(model.fine.features, Progress())
    for stage, cascade, table in (("rough", model.rough, rough), ("fine", model.fine, fine)):
        for name, values in zip(cascade.features, table, strict=True):
            mean, spread = recorded[stage][name]
            now = (values.mean(), values.std())
            tolerance = (OPINION_TOLERANCE if name.startswith(OPINIONS) else 0.05) * spread + 1e-4
            assert now == pytest.approx((mean, spread), abs=tolerance), name


def test_the_tumor_clusters_are_a_local_mean_of_what_asc_detects(rough_features):
    """Their recorded values have a wide tolerance; given the steps of `asc`, they are exact."""
    steps = rough_features.asc_output
    enhancing = steps.core.evidence > 0.5
    masks = {
        "tumor clusters 2 mm": (steps.whole.detected > 0.5) | enhancing,
        "enhancing prototypes 2 mm": enhancing,
    }
    for name, mask in masks.items():
        marked, brain = (
            ndimage.gaussian_filter(voxels.astype(float), 1, mode="constant", radius=3)
            for voxels in (mask & rough_features.brain, rough_features.brain)
        )
        assert np.allclose(rough_features[name], marked / (brain + 1e-3), atol=1e-4)


def test_the_maps_agree_with_the_labels_and_the_confidence(result):
    maps = result.probabilities
    assert set(maps) == {Tissue.EDEMA, Tissue.ENHANCING, Tissue.NECROSIS}
    total = sum(percent.astype(int) for percent in maps.values())
    assert total.max() <= 102
    assert np.array_equal(result.confidence > 50, result.labels.mask(Region.WHOLE))
    assert np.abs(total - result.confidence)[total > 55].max() <= 2
    for tissue, percent in maps.items():
        assert (result.labels.tissues[percent > 70] == tissue).all()
        assert ((percent > 20) & (percent < 80)).any()


def test_the_axis_order_does_not_matter(case, result, model_file):
    order = Reorientation((2, 0, 1), (True, False, True))
    images = {modality: order.apply(image) for modality, image in case.scan.images.items()}
    scan = replace(case.scan, images=images, geometry=order.geometry(case.scan.geometry))
    turned = segment(replace(case, scan=scan), "forest", model=model_file)
    assert np.array_equal(turned.labels.tissues, order.apply(result.labels.tissues))


def test_unequal_and_very_fine_voxels(case, result, model_file):
    to_thick = np.diag([0.25, 1, 1, 1])
    to_thick[0, 3] = -0.375
    images = {m: image.repeat(4, axis=0) for m, image in case.scan.images.items()}
    geometry = Geometry(images[Modality.T1].shape, case.scan.geometry.affine @ to_thick)
    scan = replace(case.scan, images=images, geometry=geometry)
    fine = segment(replace(case, scan=scan), "forest", model=model_file)
    assert score(fine.labels, result.labels)[Region.WHOLE].dice > 0.93


def test_a_raw_exam_is_prepared_first(model_file):
    clean = synthetic_case(1, spacing=3.0)
    result = segment(raw_exam(clean).case(), "forest", model=model_file)
    whole = volumes(result.labels)[Region.WHOLE]
    assert whole == pytest.approx(volumes(clean.reference)[Region.WHOLE], rel=0.25)


def test_a_tumor_free_brain_gives_nothing(model_file):
    result = segment(synthetic_case(2, spacing=3.0, tumor=False), "forest", model=model_file)
    assert not result.labels.tissues.any()
    assert not any(percent.any() for percent in result.probabilities.values())
    assert result.check_reasons == (NOTHING_FOUND,)


def test_a_speck_of_asc_does_not_lower_the_bar_for_a_lesion(rough_features):
    found, grid = rough_features.asc_output.result, rough_features.scan.grid
    tissues = grid.blank()
    tissues[tuple(np.median(np.nonzero(found.labels.tissues), axis=1).astype(int))] = Tissue.EDEMA
    speck = replace(found, labels=replace(found.labels, tissues=tissues))
    features = RoughFeatures(replace(rough_features.asc_output, result=speck), list(Modality))
    center = np.array(features.brain.shape) // 2

    def find(half_width):
        cube = np.zeros(features.brain.shape, np.float32)
        cube[tuple(slice(c - half_width, c + half_width) for c in center)] = 1
        return RegionOfInterest.find(features, {Tissue.EDEMA: cube[features.brain]})

    assert find(3) is None  # 1.7 mL
    assert find(5) is not None  # 8 mL


def test_a_tumor_that_asc_misses_is_found_and_flagged(case, rough_features, model_file):
    found = rough_features.asc_output.result
    blank = replace(found.labels, tissues=0 * found.labels.tissues)
    missed = replace(rough_features.asc_output, result=replace(found, labels=blank))
    alone = RoughFeatures(missed, list(Modality))
    result = apply_model(load_model(model_file), alone, case.scan, Progress())
    assert score(result.labels, case.reference)[Region.WHOLE].dice > 0.8
    assert any("asc finds none" in reason for reason in result.check_reasons)


@pytest.mark.parametrize(
    "sequences",
    [(T1C, T2, FLAIR), (T1, T2, FLAIR), (T1, T1C, FLAIR), (T1, T1C, T2), (T2, FLAIR)],
    ids="+".join,
)
def test_it_works_without_a_sequence_and_says_so(case, model_file, sequences):
    result = segment(only(case, *sequences), "forest", model=model_file)
    missing = " and ".join(m for m in Modality if m not in sequences)
    assert f"trained with {missing}, which this case lacks" in result.notes[0]
    assert result.labels.regions == (set(Region) if T1C in sequences else {Region.WHOLE})
    found = score(result.labels, case.reference)
    assert min(found[region].dice for region in result.labels.regions) > 0.8
    assert set(np.unique(result.labels.tissues)) == {Tissue.BACKGROUND, *result.probabilities}


@pytest.mark.parametrize("sequences", [(T1C,), (T1, T1C), (FLAIR,)], ids="+".join)
def test_with_too_few_sequences_asc_takes_over(case, model_file, recorded, sequences):
    few = only(case, *sequences)
    result, by_asc = segment(few, "forest", model=model_file), segment(few)
    assert result.labels.tissues.any()
    assert np.array_equal(result.labels.tissues, by_asc.labels.tissues)
    assert result.labels.regions == by_asc.labels.regions
    assert np.array_equal(sum(result.probabilities.values()) > 50, result.labels.tissues > 0)
    assert result.notes == (BY_ASC, *by_asc.notes)
    assert result.provenance["model_sha256"] == recorded["digest"]


def test_sequences_that_show_nothing_are_refused(case, model_file):
    with pytest.raises(InputError, match="with only T1"):
        segment(only(case, T1), "forest", model=model_file)


@pytest.mark.parametrize("missing", [(), (T2,)])
def test_on_an_estimate_of_t2_the_trees_add_no_lesion(case, rough_features, model_file, missing):
    found = rough_features.asc_output.result
    blank = replace(found.labels, tissues=0 * found.labels.tissues)
    missed = replace(rough_features.asc_output, result=replace(found, labels=blank))
    alone = RoughFeatures(missed, list(Modality), missing)
    result = apply_model(load_model(model_file), alone, case.scan, Progress())
    assert result.labels.tissues.any() == (not missing)


@pytest.mark.parametrize("note", [BEYOND_T1C, UNSURE_OF_CONTRAST], ids=["partial", "plain"])
def test_no_core_is_told_by_a_t1c_that_says_nothing(case, model_file, note):
    images = dict(case.scan.images)
    if note == BEYOND_T1C:
        images[T1C] = images[T1C].copy()
        images[T1C][..., np.nonzero(case.reference.tissues)[2].min() + 3 :] = 0
    else:
        images[T1C] = images.pop(T1)
    result = segment(with_images(case, images), "forest", model=model_file)
    assert note in result.notes
    assert result.labels.regions == {Region.WHOLE}
    assert set(result.probabilities) == {Tissue.EDEMA}
    assert not result.labels.mask(Region.CORE).any()
    assert score(result.labels, case.reference)[Region.WHOLE].dice > 0.85


@pytest.mark.parametrize("told", [None, True, False])
def test_a_cavity_stays_out_of_the_tumor_unless_there_was_no_surgery(model_file, told):
    case = synthetic_case(spacing=3.0, variants="bright_resection")
    case = replace(case, scan=replace(case.scan, after_surgery=told))
    result = segment(case, "forest", model=model_file)
    cavity, true = (labels.tissues == Tissue.CAVITY for labels in (result.labels, case.reference))
    operated = told is not False
    assert (AFTER_SURGERY in result.check_reasons) == operated
    assert any("resection cavity of about" in note for note in result.notes) == operated
    assert (
        (cavity[true].mean() > 0.7)
        == (result.labels.mask(Region.WHOLE)[true].mean() < 0.3)
        == operated
    )
    for percent in (result.confidence, *result.probabilities.values()):
        assert not percent[cavity].any()


def test_a_model_that_learned_cavities_draws_them_itself(model_file):
    model, scan = load_model(model_file), synthetic_case(spacing=3.0, variants="resection").scan
    never = Forest(1, np.array([LEAF], np.int16), np.zeros(1, np.float32))
    forests = {Tissue.BACKGROUND: None, Tissue.CAVITY: never} | model.fine.forests
    model = replace(model, fine=replace(model.fine, forests=forests))
    features = RoughFeatures.of(scan, model.sequences, Progress())
    result = apply_model(model, features, scan, Progress())
    assert features.asc_cavity.any()
    assert Tissue.CAVITY not in result.labels.tissues
    assert "from after surgery" in result.notes[0]
    assert not any("cavity" in note for note in result.notes)


def test_progress_only_rises_and_can_be_cancelled(case, model_file):
    fractions = []

    def on_stage(stage, done):
        fractions.append(done)
        if stage == "Naming the tissues":
            progress.cancel()

    progress = Progress(on_stage)
    with pytest.raises(Cancelled):
        segment(case, "forest", model=model_file, progress=progress)
    assert fractions == sorted(fractions)
