"""When a person should check a result, and what the sequences at hand cannot tell."""

from collections.abc import Iterator

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.tissues import Tissue
from gliomap.segmentation.imaging.working_grid import STEP_MM
from gliomap.segmentation.preparation.exam import findings_of
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.contrast.core_search import TumorCore

NOTHING_FOUND = OutlineDoubt.NOTHING_FOUND.value
AFTER_SURGERY = "the exam is from after surgery; treatment effects are not told from tumor"
BEYOND_T1C = (
    "Most of the tumor lies beyond the T1c image, so core and enhancing tumor cannot be told: the "
    "whole tumor is labeled as edema."
)
UNSURE_OF_CONTRAST = (
    "Next to nothing enhances, but T1c may have no contrast agent, so core and enhancing tumor "
    "cannot be told: the whole tumor is labeled as edema."
)

_LEAST_TRUE_ENHANCEMENT = 0.05  # of the tumor; two images without contrast agent differ by less

_MISSING = {
    Modality.T1C: "Without T1c, core and enhancing tumor cannot be told: the whole tumor is "
    "labeled as edema.",
    Modality.T1: "Without T1, blood cannot be told from enhancement.",
    Modality.T2: "Without T2, bright cortex and artifacts are harder to tell from edema.",
    Modality.FLAIR: "Without FLAIR, edema is estimated from T2 and T1, and its extent is rough.",
}


def notes_on_sequences(scan: Scan) -> tuple[str, ...]:
    """List the roles that were corrected, and what each missing sequence costs."""
    shows_edema = scan.images.keys() & {Modality.FLAIR, Modality.T2}
    missing = (
        note
        for modality, note in _MISSING.items()
        if modality not in scan.images and (shows_edema or modality is Modality.T1)
    )
    return (*findings_of(scan).notes, *missing)


def reasons_from_scan(scan: Scan, after_surgery: bool) -> Iterator[str]:
    """Yield the reasons to check any result of this scan."""
    yield from findings_of(scan).reasons
    if after_surgery:
        yield AFTER_SURGERY
    if Modality.FLAIR not in scan.images and Modality.T2 in scan.images:
        yield "there is no FLAIR, so fluid may be taken for edema"


def why_core_is_unknown(
    scan: Scan, normalized: NormalizedScan, core: TumorCore, tumor: Array
) -> str | None:
    """Return the note on why T1c says nothing of this mask of the working grid, or None."""
    found, t1c = findings_of(scan), scan.images[Modality.T1C]
    if Modality.T1C in found.partial and tumor.any():
        beyond = normalized.grid.coarsen_volume(t1c == background_value(t1c))
        if beyond[tumor].mean() > 0.5:
            return BEYOND_T1C
    if found.contrast_in_doubt and tumor.any():
        voxels = np.count_nonzero(core.tissues == np.uint8(Tissue.ENHANCING))
        enhancing = voxels * scan.geometry.voxel_volume / STEP_MM**3
        if enhancing < _LEAST_TRUE_ENHANCEMENT * np.count_nonzero(tumor):
            return UNSURE_OF_CONTRAST
    return None
