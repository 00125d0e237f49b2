"""The default method's enhancing tumor: with sequences missing, after surgery, and new nodules."""

import zlib
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from cohort import DataFolder, count, dice, interval, markdown, table
from copies import reference_of
from nodules import with_nodules

from gliomap.core import Case, CaseEntry, LabelMap, Modality, Region, Tissue, load_case
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import segment

_NODULES = 4  # in each copy, one of each kind
_KINDS = ("Typical", "Typical, with edema", "Like the tumor", "Like the tumor, with edema")
_SEQUENCES = {
    "All four": tuple(Modality),
    "T1c and T1": (Modality.T1C, Modality.T1),
    "T1c alone": (Modality.T1C,),
}


def _labels(case: Case, sequences: Collection[Modality]) -> LabelMap:
    images = {m: image for m, image in case.scan.images.items() if m in sequences}
    return segment(replace(case, scan=replace(case.scan, images=images))).labels


def _dice_by_sequences(entry: CaseEntry) -> Array:
    case = load_case(entry)
    return np.array([dice(_labels(case, sequences), case) for sequences in _SEQUENCES.values()])


def _nodules_found(entry: CaseEntry) -> Array:
    """Tell, as (sets of sequences, nodules), whether over half of a nodule is labeled enhancing."""
    case = load_case(entry)
    case, numbered = with_nodules(
        case, np.random.default_rng(zlib.crc32(case.id.encode())), _NODULES
    )
    at = np.nonzero(numbered)
    sizes, found = np.bincount(numbered[at])[1:], []
    for sequences in _SEQUENCES.values():
        enhancing = _labels(case, sequences).tissues[at] == Tissue.ENHANCING
        found.append(np.bincount(numbered[at], enhancing)[1:] > sizes / 2)
    return np.array(found)


def _dice_after_surgery(entry: CaseEntry) -> float:
    """Score the enhancing tumor against a reference whose one label stands for it."""
    case = load_case(entry)
    ours = segment(case).labels.mask(Region.ENHANCING)
    theirs = reference_of(case).mask(Region.WHOLE)
    return float(2 * np.count_nonzero(ours & theirs) / (ours.sum() + theirs.sum()))


def enhancement(data: DataFolder) -> str:
    """Measure core and enhancing tumor by the sequences given, after surgery, and for nodules."""
    brats, postop = data.cohort("brats"), data.cohort("postop")
    scores = np.array(brats.map(_dice_by_sequences)).transpose(1, 2, 0)
    found = np.array(brats.map(_nodules_found)).transpose(1, 2, 0)
    after_surgery = np.array(postop.map(_dice_after_surgery))
    return markdown(
        f"`asc` on {len(brats)} BraTS cases, given only some of their sequences. Without FLAIR and "
        "T2 a core that does not enhance cannot be seen, and counts as missed. The decisions on "
        "enhancement were fitted to the exams of this section; "
        "their cross-validation is [below](#cross-validation-of-enhancement).",
        table(
            ("Sequences", "Core, mean Dice", "Enhancing tumor, mean Dice"),
            [
                (name, interval(core, ".3f"), interval(enhancing, ".3f"))
                for name, (_, core, enhancing) in zip(_SEQUENCES, scores, strict=True)
            ],
        ),
        f"On {len(postop)} exams after surgery, with the skull on and T1c alone, mean Dice for the "
        f"enhancing tumor is **{interval(after_surgery, '.3f')}** and the median "
        f"{np.median(after_surgery):.3f}.",
        f"A copy of each BraTS case gets {_NODULES} simulated nodules of 10 mm, centered 6 mm or "
        "more deep in its parenchyma. These same copies are part of the fit. A typical one is 1.6 "
        "times as bright in T1c as the brain. One like the tumor has the median intensities of the "
        "case's enhancing tumor, which in a few cases is no brighter than healthy tissue; if that "
        "has under 1 mL, it is typical too. It is found if over half of it is labeled as "
        "enhancing.",
        table(
            ("Sequences", *_KINDS, "All"),
            [
                (name, *map(count, kinds), count(kinds))
                for name, kinds in zip(_SEQUENCES, found, strict=True)
            ],
        ),
    )
