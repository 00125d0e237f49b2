"""From a scan to tissue labels, around any way of clustering feature vectors."""

import logging
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region
from gliomap.segmentation.clustering.cluster import Clustering
from gliomap.segmentation.parallel import meanwhile, single_threaded_blas
from gliomap.segmentation.preparation.exam import prepare_scan
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan, normalize_scan
from gliomap.segmentation.result import BrainClustering, Segmentation
from gliomap.segmentation.tumor import check_reasons
from gliomap.segmentation.tumor.contrast.core_search import TumorCore, find_core
from gliomap.segmentation.tumor.features import Features
from gliomap.segmentation.tumor.stages import Stage
from gliomap.segmentation.tumor.surgery.resection import find_resection
from gliomap.segmentation.tumor.tissue_maps import TissueMaps
from gliomap.segmentation.tumor.whole.whole_tumor import WholeTumor, find_whole_tumor

logger = logging.getLogger(__name__)

# Clusters the feature vectors of the brain's voxels, given a weight for each.
Clusterer = Callable[[Array, Array], Clustering]


@dataclass(frozen=True, eq=False)
class PipelineOutput:
    """A result with its intermediate steps, for a method that builds on them.

    `abnormality` is each working voxel's chance of being tumor by FLAIR alone. It and `whole` are
    None if no sequence shows edema, and `core` if T1c is missing or says nothing.
    """

    result: Segmentation
    normalized: NormalizedScan
    features: Features
    whole: WholeTumor | None
    abnormality: Array | None
    core: TumorCore | None


@single_threaded_blas()
def run_pipeline(
    scan: Scan, cluster: Clusterer, progress: Progress, without: Set[Stage] = frozenset()
) -> PipelineOutput:
    """Segment a scan with this clustering, leaving out the stages in `without`."""
    progress.stage("Preparing the images", 0.0)
    scan = prepare_scan(scan, progress)
    normalized = normalize_scan(scan, progress, correct_bias=Stage.BIAS_FIELD not in without)

    progress.stage("Clustering the brain", 0.25)
    features = Features.of(normalized)
    mirror = features.neighborhoods.mirror
    whole = core = abnormality = None
    with meanwhile(partial(find_resection, scan, normalized, mirror)) as search:
        clustering = cluster(features.vectors(), features.prototype_density())
        logger.info("Clustered the brain's voxels with %d prototypes", len(clustering.prototypes))
        progress.stage("Finding the tumor", 0.55)
        if Modality.FLAIR in normalized.channels:
            whole = find_whole_tumor(normalized, features, clustering, progress, without)
    resection = search.result()
    cavity = resection.cavity * (Stage.CAVITY not in without)
    if whole:
        abnormality = whole.chance * (1 - cavity)

    notes = [*check_reasons.notes_on_sequences(scan), *resection.notes]
    if Modality.T1C in normalized.channels:
        progress.stage("Finding the core", 0.7)
        rings, solid = (stage not in without for stage in (Stage.RING_CLOSING, Stage.SOLID_CORE))
        core = find_core(normalized, mirror, abnormality, progress, fill_rings=rings, solid=solid)
        if whole and (
            why := check_reasons.why_core_is_unknown(scan, normalized, core, whole.chance > 0.5)
        ):
            core, notes = None, [*notes, why]
    if whole and core and Stage.JOINING not in without:
        # A lesion that only its enhancement saves is too faint to show a solid core.
        whole = whole.confirmed_by(core.mask & (core.evidence > 0.5))

    progress.stage("Drawing the boundary", 0.85)
    maps = TissueMaps(normalized)
    if whole:
        maps.add_edema(whole.chance, detail=Stage.FINE_BOUNDARY not in without)
    if core:
        maps.add_core(core, beyond_edema=not whole or Stage.JOINING not in without)
    maps.add_cavity(cavity)

    reasons = list(check_reasons.reasons_from_scan(scan, resection.after_surgery))
    regions: set[Region] = set()
    if not maps.confidence.max() > 50:
        reasons.insert(0, check_reasons.NOTHING_FOUND)
    if whole:
        regions.add(Region.WHOLE)
        reasons += whole.reasons_to_check()
    if core:
        regions |= {Region.CORE, Region.ENHANCING}
        reasons += core.reasons
        notes += core.notes
    result = Segmentation(
        LabelMap(maps.tissues, scan.geometry, frozenset(regions)),
        maps.confidence,
        check_reasons=tuple(reasons),
        notes=tuple(notes),
        clustering=BrainClustering(normalized.grid, normalized.brain, clustering),
    )
    return PipelineOutput(result, normalized, features, whole, abnormality, core)
