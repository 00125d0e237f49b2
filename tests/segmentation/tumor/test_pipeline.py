"""Each stage against the hard variant of the synthetic case that needs it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gliomap.core import Modality, Progress, Region, Tissue
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.asc import default_clusterer
from gliomap.segmentation.tumor.decision import Decision
from gliomap.segmentation.tumor.pipeline import run_pipeline
from gliomap.segmentation.tumor.stages import Stage


@cache
def phantom(*variants, tumor=True, spacing=2.5):
    return synthetic_case(spacing=spacing, tumor=tumor, variants=variants)


def output(case, *without):
    progress = Progress()
    return run_pipeline(case.scan, default_clusterer(progress), progress, {*without})


def labels(case, *without):
    return output(case, *without).result.labels


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def with_images(case, change):
    images = {m: change(m, image) for m, image in case.scan.images.items()}
    return replace(case, scan=replace(case.scan, images=images))


def shaded():
    case = phantom("faint_edema")
    ramp = np.linspace(1.35, 0.65, case.scan.geometry.shape[0])[:, None, None]
    return with_images(case, lambda _, image: image * ramp)


CASES = {
    Stage.BIAS_FIELD: (shaded, Region.WHOLE),
    Stage.EXTENT: (lambda: phantom("faint_edema"), Region.WHOLE),
    Stage.FINE_BOUNDARY: (lambda: phantom(spacing=1.5), Region.WHOLE),
    Stage.RING_CLOSING: (phantom, Region.CORE),
    Stage.SOLID_CORE: (lambda: phantom("low_grade"), Region.CORE),
}


@pytest.mark.parametrize("stage", CASES)
def test_a_stage_improves_the_case_that_needs_it(stage):
    make, region = CASES[stage]
    case = make()
    truth = case.reference.mask(region)
    with_it, without = (dice(labels(case, *s).mask(region), truth) for s in ([], [stage]))
    assert with_it > max(0.75, without + 0.015)


def test_pooling_detects_a_sheet_of_tumor_that_is_too_thin_to_be_suspicious():
    case = phantom()
    truth, images = case.reference.tissues, case.scan.images
    sheet = np.zeros(truth.shape, bool)
    sheet[..., int(np.nonzero(truth)[2].mean())] = True
    sheet &= (truth[::-1] > 0) & (truth == 0) & (images[Modality.FLAIR] > 0)
    case = with_images(case, lambda _, i: np.where(sheet, np.median(i[truth == Tissue.EDEMA]), i))
    pooled, alone = (output(case, *without) for without in ([], [Stage.POOLING]))
    at = pooled.normalized.grid.coarsen_volume(sheet) > 0.5
    assert pooled.whole.detected[at].mean() > 2 * alone.whole.detected[at].mean()


def test_look_alikes_are_rejected_lesion_by_lesion():
    case = phantom("ventricle_caps", "white_matter_spots", tumor=False)
    assert not labels(case).tissues.any()
    assert labels(case, Stage.LESION_DECISION).tissues.any()


def test_a_second_lesion_is_outlined_too():
    case = phantom("second_lesion")
    second = case.reference.tissues != phantom().reference.tissues
    assert labels(case).mask(Region.WHOLE)[second].mean() > 0.8


def test_a_rejected_lesion_is_kept_if_it_enhances(monkeypatch):
    doubting = Decision(-3.0, {"thickness": 0.0})
    monkeypatch.setattr("gliomap.segmentation.tumor.whole.whole_tumor.LESION", doubting)
    case = phantom()
    edema = case.reference.tissues == Tissue.EDEMA
    assert labels(case).mask(Region.WHOLE)[edema].mean() > 0.9
    assert labels(case, Stage.JOINING).mask(Region.WHOLE)[edema].mean() < 0.1


def test_a_nodule_without_edema_joins_the_tumor():
    case = phantom("nodule")
    nodule = case.reference.tissues != phantom().reference.tissues
    assert labels(case).mask(Region.ENHANCING)[nodule].mean() > 0.5
    assert not labels(case, Stage.JOINING).tissues[nodule].any()


@pytest.mark.parametrize("variant", ["resection", "bright_resection"])
@pytest.mark.parametrize("sequences", [set(Modality), {Modality.T1, Modality.T1C}])
def test_a_cavity_is_labeled_and_kept_out_of_the_tumor(variant, sequences):
    case = phantom(variant).with_after_surgery(True)
    images = {m: image for m, image in case.scan.images.items() if m in sequences}
    case = replace(case, scan=replace(case.scan, images=images))
    cavity, found = case.reference.tissues == Tissue.CAVITY, labels(case)
    assert dice(found.tissues == Tissue.CAVITY, cavity) > 0.8
    assert found.mask(Region.WHOLE)[cavity].mean() < 0.2
    assert Tissue.CAVITY not in labels(case, Stage.CAVITY).tissues


def test_a_ventricle_beside_the_tumor_stays_out():
    case = phantom(spacing=1.0)
    flair = case.scan.images[Modality.FLAIR]
    fluid = (flair < 0.5 * np.median(flair[flair > 0])) & (case.reference.tissues == 0)
    assert (
        labels(case).tissues[fluid].astype(bool).sum()
        < 0.02 * case.reference.tissues.astype(bool).sum()
    )


def t1c_alone(case, image=None):
    images = {Modality.T1C: case.scan.images[Modality.T1C] if image is None else image}
    return replace(case, scan=replace(case.scan, images=images))


def test_a_ring_across_the_midline_is_found_with_t1c_alone():
    case, healthy = phantom(spacing=2.0), phantom(tumor=False, spacing=2.0)
    core = np.argwhere(case.reference.mask(Region.CORE))
    image = healthy.scan.images[Modality.T1C].copy()
    moved = tuple((core + np.array([len(image) // 2 - int(core[:, 0].mean()), 0, 0])).T)
    image[moved] = case.scan.images[Modality.T1C][tuple(core.T)]
    assert labels(t1c_alone(healthy, image)).mask(Region.CORE)[moved].mean() > 0.8


def test_white_matter_beside_edema_does_not_enhance_with_t1c_alone():
    case = phantom(spacing=1.5)
    outside = labels(t1c_alone(case)).mask(Region.CORE) & (case.reference.tissues == 0)
    assert outside.sum() < 0.25 * case.reference.mask(Region.ENHANCING).sum()
