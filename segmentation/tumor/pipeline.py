"""From a scan to tissue labels, around any way of clustering feature vectors."""

import logging
from collections.abc import Callable, Set
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.imaging.masks import components_touching
from gliomap.segmentation.imaging.working_grid import VOXEL_ML
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.exam import findings_of, prepare_scan
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan, normalize_scan
from gliomap.segmentation.result import BrainClustering, Segmentation
from gliomap.segmentation.tumor import check_reasons
from gliomap.segmentation.tumor.confidence import add_tumor_confidence, rejected_confidence
from gliomap.segmentation.tumor.contrast.core_search import TumorCore, find_core
from gliomap.segmentation.tumor.detection import LesionCandidates, add_local_tissue, detect_lesions
from gliomap.segmentation.tumor.extent import Extent, relabel
from gliomap.segmentation.tumor.features import Features
from gliomap.segmentation.tumor.outline import boundary_margin

logger = logging.getLogger(__name__)

_LEAST_TRUE_ENHANCEMENT = 0.05  # of the tumor; two images without contrast agent differ by less
_CORE_PERCENT = 90  # the least confidence of a voxel of the core


class Stage(StrEnum):
    """The stages that an ablation can leave out."""

    BIAS_FIELD = "bias field removal"
    PROTOTYPE_DENSITY = "denser prototypes in bright tissue"
    LOCAL_TISSUE = "local prototypes"
    RELABELING = "relabeling"
    DARK_RING = "rings beyond the FLAIR lesion"
    FINE_BOUNDARY = "fine boundary"
    RING_CLOSING = "ring closing"
    SOLID_CORE = "non-enhancing core"


@dataclass(frozen=True)
class Clusterers:
    """The clustering that the pipeline asks for: `brain` takes vectors and their weights."""

    brain: Callable[[Array, Array | None], Clustering]


@dataclass(frozen=True, eq=False)
class PipelineOutput:
    """A result with its intermediate steps, for a method that builds on them.

    `abnormality` is each working voxel's chance of being abnormal in FLAIR.
    """

    result: Segmentation
    normalized: NormalizedScan
    features: Features
    lesions: LesionCandidates
    abnormality: Array


@single_threaded_blas()
def find_tumor(
    scan: Scan, clusterers: Clusterers, progress: Progress, without: Set[Stage] = frozenset()
) -> Segmentation:
    """Segment a scan with these clusterings, leaving out the stages in `without`."""
    scan, normalized = _prepared(scan, progress, without)
    if Modality.FLAIR in normalized.channels:
        return _with_flair(scan, normalized, clusterers, progress, without).result
    return _from_contrast_alone(scan, normalized, progress, without)


@single_threaded_blas()
def run_pipeline(
    scan: Scan, clusterers: Clusterers, progress: Progress, without: Set[Stage] = frozenset()
) -> PipelineOutput:
    """Segment a scan that shows edema as `find_tumor` does, and keep the intermediate steps."""
    scan, normalized = _prepared(scan, progress, without)
    if Modality.FLAIR not in normalized.channels:
        raise InputError(
            f"Edema cannot be told from healthy tissue with only {' and '.join(scan.images)}. Add "
            "the FLAIR or the T2 image."
        )
    return _with_flair(scan, normalized, clusterers, progress, without)


def _prepared(scan: Scan, progress: Progress, without: Set[Stage]) -> tuple[Scan, NormalizedScan]:
    progress.stage("Preparing the images", 0.0)
    scan = prepare_scan(scan, progress)
    return scan, normalize_scan(scan, progress, correct_bias=Stage.BIAS_FIELD not in without)


def _from_contrast_alone(
    scan: Scan, normalized: NormalizedScan, progress: Progress, without: Set[Stage]
) -> Segmentation:
    """Segment the enhancing tumor and what it surrounds, where no sequence shows edema."""
    core = _core(normalized, None, progress, without)
    tissues, found = normalized.grid.blank(), findings_of(scan)
    normalized.grid.window(tissues, core.box)[...] = core.tissues
    reasons = [*found.reasons, *core.reasons]
    if scan.after_surgery:
        reasons.append(check_reasons.AFTER_SURGERY)
    if not core.tissues.any():
        reasons.insert(0, check_reasons.NOTHING_FOUND)
    return Segmentation(
        LabelMap(tissues, scan.geometry, frozenset((Region.CORE, Region.ENHANCING))),
        (tissues > 0) * np.uint8(_CORE_PERCENT),
        check_reasons=tuple(reasons),
        notes=(*found.notes, *core.notes),
    )


def _with_flair(
    scan: Scan,
    normalized: NormalizedScan,
    clusterers: Clusterers,
    progress: Progress,
    without: Set[Stage],
) -> PipelineOutput:
    progress.stage("Clustering the brain", 0.25)
    grid, features = normalized.grid, Features.of(normalized)
    density = None if Stage.PROTOTYPE_DENSITY in without else features.prototype_density()
    clustering = clusterers.brain(features.vectors(), density)
    logger.info("Clustered the brain's voxels with %d prototypes", len(clustering.prototypes))

    progress.stage("Finding the tumor", 0.55)
    lesions = detect_lesions(normalized, features, clustering)
    tissues, confidence = grid.blank(), rejected_confidence(normalized, lesions.rejected)
    reasons = list(check_reasons.reasons_from_scan(scan))
    notes = check_reasons.notes_on_sequences(scan)
    abnormality = np.zeros(normalized.brain.shape, np.float32)
    if lesions.seeds.any():
        extent, margin, whole = _outline(
            normalized, features, clustering, lesions, progress, without
        )
        reasons += check_reasons.reasons_from_outline(normalized, lesions, extent)
        grid.window(tissues, extent.box)[...] = whole * np.uint8(Tissue.EDEMA)
        add_tumor_confidence(confidence, normalized, extent, margin, whole)
        abnormality[extent.box] = extent.tumor
    tells_core = Modality.T1C in scan.images
    if tells_core:
        core = _core(normalized, abnormality, progress, without)
        labels, percent = grid.window(tissues, core.box), grid.window(confidence, core.box)
        joined = core.tissues > 0
        if Stage.DARK_RING in without:
            joined &= labels > 0
        if why := _why_core_is_unknown(scan, normalized, core, labels > 0):
            tells_core, notes = False, (*notes, why)
        else:
            np.maximum(percent, np.uint8(_CORE_PERCENT), out=percent, where=joined & (labels == 0))
            np.copyto(labels, core.tissues, where=joined)
            reasons, notes = [*reasons, *core.reasons], (*notes, *core.notes)
    if not tissues.any():
        reasons.insert(0, check_reasons.NOTHING_FOUND)

    regions = Region if tells_core else (Region.WHOLE,)
    result = Segmentation(
        LabelMap(tissues, scan.geometry, frozenset(regions)),
        confidence,
        check_reasons=tuple(reasons),
        notes=notes,
        clustering=BrainClustering(grid, normalized.brain, clustering),
    )
    return PipelineOutput(result, normalized, features, lesions, abnormality)


def _core(
    scan: NormalizedScan, abnormality: Array | None, progress: Progress, without: Set[Stage]
) -> TumorCore:
    progress.stage("Finding the core", 0.8)
    fill_rings, solid = (stage not in without for stage in (Stage.RING_CLOSING, Stage.SOLID_CORE))
    return find_core(scan, abnormality, progress, fill_rings=fill_rings, solid=solid)


def _why_core_is_unknown(
    scan: Scan, normalized: NormalizedScan, core: TumorCore, tumor: Array
) -> str | None:
    """Return the note on why T1c says nothing of this tumor, or None if it does."""
    found, t1c = findings_of(scan), scan.images[Modality.T1C]
    if Modality.T1C in found.partial and tumor.any():
        beyond = normalized.grid.window(t1c, core.box)[tumor] == background_value(t1c)
        if beyond.mean() > 0.5:
            return check_reasons.BEYOND_T1C
    if found.contrast_in_doubt and tumor.any():
        enhancing = np.mean(core.tissues[tumor] == np.uint8(Tissue.ENHANCING))
        if enhancing < _LEAST_TRUE_ENHANCEMENT:
            return check_reasons.UNSURE_OF_CONTRAST
    return None


def delineate(
    scan: NormalizedScan,
    features: Features,
    clustering: Clustering,
    lesions: LesionCandidates,
    _clusterers: Clusterers,
    progress: Progress,
    without: Set[Stage] = frozenset(),
) -> tuple[Extent, Array, Array]:
    """Grow the lesions' seeds, which must not be empty, into a tumor with its tissues.

    Returns
    -------
    extent
        The tumor on the working grid.
    margin, labels
        The `boundary_margin` and the tissues, both in the extent's fine box.
    """
    extent, margin, whole = _outline(scan, features, clustering, lesions, progress, without)
    grid, tissues = scan.grid, whole * np.uint8(Tissue.EDEMA)
    if Modality.T1C in scan.channels:
        abnormality = np.zeros(scan.brain.shape, np.float32)
        abnormality[extent.box] = extent.tumor
        core, everywhere = _core(scan, abnormality, progress, without), grid.blank()
        grid.window(everywhere, core.box)[...] = core.tissues
        labels = grid.window(everywhere, extent.box)
        np.copyto(tissues, labels, where=components_touching(labels > 0, whole))
    return extent, margin, tissues


def _outline(
    scan: NormalizedScan,
    features: Features,
    clustering: Clustering,
    lesions: LesionCandidates,
    progress: Progress,
    without: Set[Stage],
) -> tuple[Extent, Array, Array]:
    """Grow the seeds into an extent, and give its `boundary_margin` and mask in its fine box."""
    tumor = lesions.seeds
    if Stage.LOCAL_TISSUE not in without:
        tumor = add_local_tissue(scan, features, clustering, tumor)
    extent = Extent.around(tumor)
    if Stage.RELABELING not in without:
        extent = relabel(scan, extent, lesions.seeds, progress)
    extent = extent.cropped()
    seeds_ml, tumor_ml = (np.count_nonzero(m) * VOXEL_ML for m in (lesions.seeds, extent.tumor))
    logger.info("Seeds of %.1f mL grew into a tumor of %.1f mL", seeds_ml, tumor_ml)

    progress.stage("Drawing the boundary", 0.7)
    margin = boundary_margin(scan, extent, redraw=Stage.FINE_BOUNDARY not in without)
    whole = (margin > 0) & scan.fine_brain[scan.grid.fine_box(extent.box)]
    return extent, margin, whole
