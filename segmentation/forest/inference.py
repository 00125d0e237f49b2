"""The method `forest`: segmenting a scan with a trained model."""

import logging
from dataclasses import replace

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import values_present
from gliomap.core.label_map import in_region
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.asc import default_clusterer
from gliomap.segmentation.forest.cascade import Shares, region_share
from gliomap.segmentation.forest.fine_features import FineFeatures
from gliomap.segmentation.forest.labeling import label_shares
from gliomap.segmentation.forest.model_channels import shows_edema
from gliomap.segmentation.forest.model_file import ForestModel, load_model
from gliomap.segmentation.forest.region_of_interest import RegionOfInterest
from gliomap.segmentation.forest.rough_features import RoughFeatures, sequences_to_use
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.parallel import in_threads, single_threaded_blas
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.result import Segmentation
from gliomap.segmentation.tumor import check_reasons
from gliomap.segmentation.tumor.classifier import expected_dice
from gliomap.segmentation.tumor.pipeline import PipelineOutput, run_pipeline

logger = logging.getLogger(__name__)

BY_ASC = (
    "Too few of the model's sequences are at hand, so this is the result of the method asc. Its "
    "confidence stands in for the probability of each voxel's tissue."
)

_SMOOTHING_MM = 0.6  # sigma of the smoothing of the predicted shares
_ASC_SHARE_OF_WORK = 0.4  # of the progress bar
_LEAST_EXPECTED_DICE = 0.8  # a result with a lower `expected_dice` is flagged for a check
_LEAST_AGREEMENT = 0.75  # and so is one with a lower Dice against `asc`


def run(scan: Scan, progress: Progress, *, model: str) -> Segmentation:
    """Segment a prepared scan with the model in the file `model`."""
    trained = load_model(model)
    logger.info(
        "The model uses %s and was trained on %d cases", ", ".join(trained.sequences), trained.cases
    )
    if _can_apply(trained, scan):
        first_part = progress.part(0, _ASC_SHARE_OF_WORK)
        rough_features = RoughFeatures.of(scan, trained.sequences, first_part)
        result = apply_model(trained, rough_features, scan, progress)
    else:
        result = _by_asc(scan, progress)
    return replace(result, provenance={"model_sha256": trained.digest})


def _can_apply(model: ForestModel, scan: Scan) -> bool:
    """Tell whether the trees add to `asc`; with all but one sequence estimated, they do worse."""
    used = sequences_to_use(scan, model.sequences)
    return shows_edema(used) and (len(used) > 1 or tuple(used) == model.sequences)


def _by_asc(scan: Scan, progress: Progress) -> Segmentation:
    result = run_pipeline(scan, default_clusterer(progress), progress).result
    tissues = result.labels.tissues
    found = [Tissue(value) for value in values_present(tissues) if value]
    kinds = [tissue for tissue in found if tissue is not Tissue.CAVITY] or [Tissue.EDEMA]
    maps: dict[Tissue, Array] = {
        tissue: result.confidence * (tissues == tissue.value) for tissue in kinds
    }
    return replace(result, notes=(BY_ASC, *result.notes), probabilities=maps)


@single_threaded_blas()
def apply_model(
    model: ForestModel, rough_features: RoughFeatures, scan: Scan, progress: Progress
) -> Segmentation:
    """Segment a scan by both stages; `rough_features` are its own, with the model's sequences."""
    grid, asc = rough_features.scan.grid, rough_features.asc_output.result
    progress.stage("Predicting the whole brain", _ASC_SHARE_OF_WORK)
    rough = model.rough.predict(rough_features.table(model.rough.features), progress)
    tells_core = rough_features.asc_output.core is not None
    knows_cavity = Tissue.CAVITY in model.fine.tissues
    cavity = grid.blank() > 0 if knows_cavity else rough_features.asc_cavity
    tissues, confidence = cavity * np.uint8(Tissue.CAVITY), grid.blank()
    probabilities = {_told(tissue, tells_core): grid.blank() for tissue in model.fine.tissues}
    used = only_sequences(scan, sequences_to_use(scan, model.sequences))
    after_surgery = check_reasons.AFTER_SURGERY in asc.check_reasons
    reasons = list(check_reasons.reasons_from_scan(used, after_surgery and not knows_cavity))
    notes = _notes(model, used, scan, rough_features.asc_output)
    by_asc = in_region(asc.labels.tissues, Region.WHOLE)

    roi = RegionOfInterest.find(rough_features, rough)
    if roi and len((fine_features := FineFeatures(roi)).voxels):
        logger.info("The second stage classifies %d voxels", len(fine_features.voxels))
        progress.stage("Computing the fine features", 0.55)
        table, box = fine_features.table(model.fine.features, progress), fine_features.box
        progress.stage("Naming the tissues", 0.75)
        shares = _as_told(model.fine.predict(table, progress), tells_core)
        shares = _shares_on_scan(fine_features, shares)
        if (in_cavity := grid.window(cavity, box)).any():
            shares = {tissue: share * ~in_cavity for tissue, share in shares.items()}
        labels = label_shares(shares, scan.geometry.voxel_volume / 1000)
        share, tumor = region_share(Region.WHOLE, shares), in_region(labels, Region.WHOLE)
        np.copyto(grid.window(tissues, box), labels, where=~in_cavity)
        # As for `asc`, confidence is above 50 exactly in the tumor.
        percent = _percent(share)
        percent = np.where(tumor, percent.clip(min=51), percent.clip(max=49))
        grid.window(confidence, box)[...] = percent
        for tissue, volume in probabilities.items():
            grid.window(volume, box)[...] = _percent(shares[tissue])
        has_core, enhances = (in_region(labels, r).any() for r in (Region.CORE, Region.ENHANCING))
        if has_core and not enhances and Tissue.ENHANCING in probabilities:
            notes += ("Nothing clearly enhances, so the core is a rough estimate.",)
        if tumor.any():
            reasons += _outline_reasons(share, tumor, grid.window(by_asc, box))
    if confidence.max() <= 50:
        reasons.insert(0, check_reasons.NOTHING_FOUND)
        if by_asc.any():
            reasons.append(OutlineDoubt.ASC_FINDS_ONE.value)
    return Segmentation(
        replace(asc.labels, tissues=tissues, regions=model.fine.regions & asc.labels.regions),
        confidence,
        check_reasons=tuple(reasons),
        notes=notes,
        clustering=asc.clustering,
        probabilities=probabilities,
    )


def _told(tissue: Tissue, tells_core: bool) -> Tissue:
    """Name a tissue as the result does: where T1c says nothing, all tumor is edema."""
    return tissue if tells_core or tissue is Tissue.CAVITY else Tissue.EDEMA


def _as_told(shares: Shares, tells_core: bool) -> Shares:
    merged: dict[Tissue, Array] = {}
    for tissue, share in shares.items():
        told = _told(tissue, tells_core)
        merged[told] = merged.get(told, 0) + share
    return merged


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


def _notes(
    model: ForestModel, used: Scan, scan: Scan, asc_output: PipelineOutput
) -> tuple[str, ...]:
    """List what the model lacked or left aside, and those notes of `asc` that hold here too."""
    notes = []
    if missing := [modality for modality in model.sequences if modality not in scan.images]:
        notes.append(
            f"The model was trained with {' and '.join(missing)}, which this case lacks, so it "
            "reads an estimate from the other sequences."
        )
    if unused := [modality for modality in scan.images if modality not in used.images]:
        notes.append(f"The model was trained without {' and '.join(unused)}, so it uses none.")
    # Leave out the notes of `asc` on what the model outlines itself: the core, and maybe cavities.
    core, knows_cavity = asc_output.core, Tissue.CAVITY in model.fine.tissues
    notes += [
        note
        for note in asc_output.result.notes
        if not (core and note in core.notes) and not (knows_cavity and "cavity" in note)
    ]
    unlabeled = asc_output.result.labels.regions - model.fine.regions
    if unlabeled and Modality.T1C not in model.sequences:
        notes.append("The model was trained without T1c: all tumor is labeled as edema.")
    elif Region.CORE in unlabeled:
        notes.append("The model's labels did not tell the core: all tumor is labeled as edema.")
    elif unlabeled:
        notes.append("The model's labels did not tell enhancing tumor from the rest of the core.")
    return tuple(notes)
