"""Whether an exam is from after surgery, and where its resection cavity is."""

import logging
from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.working_grid import VOXEL_ML
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.surgery.bone_flap import find_bone_flap
from gliomap.segmentation.tumor.surgery.fluid_pocket import find_fluid_pocket

logger = logging.getLogger(__name__)

# The evidence that shows surgery by itself. Both lie above what unoperated exams reach, since a
# false cavity takes tumor out of the outline.
FLAP_EVIDENCE = 0.2  # a weighted log ratio, as in `BoneFlap`
POCKET_EVIDENCE = 0.3  # the product of a `FluidPocket`'s ratings
_INTACT_SKULL = 0.5  # of `FLAP_EVIDENCE`; under a skull with less, a pocket is likelier a cyst
_ONE_SEQUENCE = 0.7  # the weight of a pocket that no second sequence tells from watery tumor
# Once surgery is known, a pocket need only be this one-sided and sharp; it may have closed.
_DISTINCT = 0.2


@dataclass(frozen=True, eq=False)
class Resection:
    """What an exam shows of surgery.

    Attributes
    ----------
    after_surgery
        Whether the exam is from after surgery, as the user says or else as the images look.
    cavity
        The cavity's share, from 0 to 1, of each voxel of the working grid. It is all 0 without
        surgery, and where the cavity has collapsed or filled with tumor.
    evidence
        The skull's and the fluid's evidence together; from 1 on, it shows surgery. It is 0 if
        the user says that there was none.
    notes
        Sentences for the user on what was decided.
    """

    after_surgery: bool
    cavity: Array
    evidence: float = 0.0
    notes: tuple[str, ...] = ()


def find_resection(scan: Scan, normalized: NormalizedScan, mirror: Array) -> Resection:
    """Decide whether a prepared scan is from after surgery and, if so, find its cavity.

    `mirror` holds the flat index of each brain voxel's mirror image, as from `mirror_indices`.
    """
    cavity = np.zeros(normalized.brain.shape, np.float32)
    if scan.after_surgery is not None and not scan.after_surgery:
        return Resection(False, cavity)
    flap = find_bone_flap(scan, normalized, mirror)
    by_skull = flap.evidence / FLAP_EVIDENCE if flap else 0.0
    pocket = find_fluid_pocket(normalized, mirror, flap.place if flap and by_skull >= 1 else None)
    distinct = pocket.one_sided * pocket.sharp if pocket else 0.0
    by_fluid = distinct * pocket.thick * pocket.open / POCKET_EVIDENCE if pocket else 0.0
    if len(normalized.channels) == 1:
        by_fluid *= _ONE_SEQUENCE
    if flap:
        by_fluid *= min(by_skull / _INTACT_SKULL, 1)
    logger.info("Evidence of surgery: %.2f in the skull, %.2f in the brain", by_skull, by_fluid)
    evidence = float(np.hypot(by_skull, by_fluid))
    if not scan.after_surgery and evidence < 1:
        return Resection(False, cavity, evidence)

    notes = []
    if not scan.after_surgery:
        sign = (
            "the skull looks opened"
            if by_skull > by_fluid
            else "a pocket of fluid reaches the surface"
        )
        notes.append(f"The exam is taken to be from after surgery, since {sign}.")
    if pocket and distinct >= _DISTINCT:
        cavity = pocket.share(normalized)
        milliliters = np.count_nonzero(cavity > 0.5) * VOXEL_ML
        notes.append(f"A resection cavity of about {milliliters:.0f} mL is not counted as tumor.")
    else:
        notes.append("No resection cavity was found. It may have collapsed, or pass for necrosis.")
    return Resection(True, cavity, evidence, tuple(notes))
