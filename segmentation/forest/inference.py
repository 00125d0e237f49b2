"""The method `forest`: segmenting a scan with a trained model."""

import logging
from dataclasses import replace

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import in_region
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.forest.cascade import Shares, region_share
from gliomap.segmentation.forest.fine_features import FineFeatures
from gliomap.segmentation.forest.labeling import label_shares
from gliomap.segmentation.forest.model_file import ForestModel, load_model
from gliomap.segmentation.forest.region_of_interest import RegionOfInterest
from gliomap.segmentation.forest.rough_features import RoughFeatures
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.parallel import in_threads, single_threaded_blas
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor import check_reasons
from gliomap.segmentation.tumor.classifier import expected_dice

logger = logging.getLogger(__name__)

_SMOOTHING_MM = 0.6  # sigma of the smoothing of the predicted shares
_ASC_SHARE_OF_WORK = 0.4  # of the progress bar
_LEAST_EXPECTED_DICE = 0.8  # a result with a lower `expected_dice` is flagged for a check
_LEAST_AGREEMENT = 0.75  # and so is one with a lower Dice against `asc`


def run(scan: Scan, progress: Progress, *, model: str) -> Segmentation:
    """Segment a prepared scan with the model in the file `model`."""
    trained = load_model(model)
    if missing := [modality for modality in trained.sequences if modality not in scan.images]:
        raise InputError(
            f"The model needs {' and '.join(missing)}, which this case lacks. Use the method asc, "
            f"or train a model for the sequences at hand: {', '.join(scan.images)}."
        )

    logger.info(
        "The model uses %s and was trained on %d cases", ", ".join(trained.sequences), trained.cases
    )
    rough_features = RoughFeatures.of(scan, trained.sequences, progress.part(0, _ASC_SHARE_OF_WORK))
    result = apply_model(trained, rough_features, scan, progress)
    return replace(result, provenance={"model_sha256": trained.digest})


@single_threaded_blas()
def apply_model(
    model: ForestModel, rough_features: RoughFeatures, scan: Scan, progress: Progress
) -> Segmentation:
    """Segment a scan by both stages; `rough_features` are its own, with the model's sequences."""
    grid, asc = rough_features.scan.grid, rough_features.asc_output.result
    progress.stage("Predicting the whole brain", _ASC_SHARE_OF_WORK)
    rough = model.rough.predict(rough_features.table(model.rough.features), progress)
    tissues, confidence = grid.blank(), grid.blank()
    probabilities = {tissue: grid.blank() for tissue in model.fine.tissues}
    used = only_sequences(scan, model.sequences)
    reasons = list(check_reasons.reasons_from_scan(used, bool(scan.after_surgery)))
    notes = _notes(model, scan, used)
    if Tissue.CAVITY in probabilities:
        reasons = [reason for reason in reasons if reason != check_reasons.AFTER_SURGERY]

    roi = RegionOfInterest.find(rough_features, rough)
    if roi and len((fine_features := FineFeatures(roi)).voxels):
        logger.info("The second stage classifies %d voxels", len(fine_features.voxels))
        progress.stage("Computing the fine features", 0.55)
        table = fine_features.table(model.fine.features, progress)
        progress.stage("Naming the tissues", 0.75)
        shares = _shares_on_scan(fine_features, model.fine.predict(table, progress))
        labels = label_shares(shares, scan.geometry.voxel_volume / 1000)
        share, tumor = region_share(Region.WHOLE, shares), in_region(labels, Region.WHOLE)
        grid.window(tissues, fine_features.box)[...] = labels
        # As for `asc`, confidence is above 50 exactly in the tumor.
        percent = _percent(share)
        percent = np.where(tumor, percent.clip(min=51), percent.clip(max=49))
        grid.window(confidence, fine_features.box)[...] = percent
        for tissue, volume in probabilities.items():
            grid.window(volume, fine_features.box)[...] = _percent(shares[tissue])
        has_core, enhances = (in_region(labels, r).any() for r in (Region.CORE, Region.ENHANCING))
        if has_core and not enhances and Tissue.ENHANCING in probabilities:
            notes += ("Nothing clearly enhances, so the core is a rough estimate.",)
        if tumor.any():
            reasons += _outline_reasons(
                share, tumor, grid.window(asc.labels.tissues, fine_features.box) != 0
            )
    if confidence.max() <= 50:
        reasons.insert(0, check_reasons.NOTHING_FOUND)
        if asc.labels.tissues.any():
            reasons.append(OutlineDoubt.ASC_FINDS_ONE.value)
    return Segmentation(
        replace(asc.labels, tissues=tissues, regions=model.fine.regions),
        confidence,
        check_reasons=tuple(reasons),
        notes=notes,
        clustering=asc.clustering,
        probabilities=probabilities,
    )


def _shares_on_scan(fine_features: FineFeatures, shares: Shares) -> Shares:
    """Smooth the shares lightly, and resample them to the scan's voxels in the features' box."""

    def smooth_to_scan(values: Array) -> Array:
        smooth = blur(
            scatter(values, fine_features.mask), _SMOOTHING_MM, fine_features.detail.spacing
        )
        shares: Array = fine_features.detail.to_scan(smooth) * scale
        return shares

    # Beyond the brain's surface there is no prediction, rather than one of healthy tissue.
    brain = fine_features.detail.from_scan(fine_features.brain) > 0.5
    weight = fine_features.detail.to_scan(blur(brain, _SMOOTHING_MM, fine_features.detail.spacing))
    scale = fine_features.brain / weight.clip(min=1e-3)
    return dict(zip(shares, in_threads(smooth_to_scan, shares.values()), strict=True))


def _percent(share: Array) -> Array:
    percent: Array = (100 * share + 0.5).astype(np.uint8)
    return percent


def _outline_reasons(share: Array, tumor: Array, by_asc: Array) -> list[str]:
    reasons = []
    if expected_dice(share, tumor) < _LEAST_EXPECTED_DICE:
        reasons.append(OutlineDoubt.TREES_DISAGREE.value)
    if not by_asc.any():
        reasons.append("only the trained model finds this lesion; asc finds none")
    elif expected_dice(by_asc, tumor) < _LEAST_AGREEMENT:
        reasons.append(OutlineDoubt.ASC_DISAGREES.value)
    return reasons


def _notes(model: ForestModel, scan: Scan, used: Scan) -> tuple[str, ...]:
    notes = list(check_reasons.notes_on_sequences(used))
    if unused := [modality for modality in scan.images if modality not in used.images]:
        notes.insert(0, f"The model was trained without {' and '.join(unused)}, so it uses none.")
    unlabeled = set(Region) - model.fine.regions if Modality.T1C in used.images else set()
    if Region.CORE in unlabeled:
        notes.append("The model's labels did not tell the core: all tumor is labeled as edema.")
    elif unlabeled:
        notes.append("The model's labels did not tell enhancing tumor from the rest of the core.")
    return tuple(notes)
