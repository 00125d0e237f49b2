"""The brain mask on real heads: how much tumor it cuts off, and how like a given mask it is."""

from dataclasses import replace

import nibabel as nib
import numpy as np
from cohort import DataFolder, count, markdown, table

from gliomap.core import Case, CaseEntry, Geometry, Modality, Progress, load_case
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import prepare_case
from gliomap.segmentation.preparation.brain.extraction import extract_brain

_CUT = 0.1  # the share of a tumor from which the mask has cut it


def _masks(case: Case) -> list[Array]:
    """Return the mask from all sequences and, if there is a FLAIR, from that alone."""
    scan = case.scan
    assert scan.brain is not None
    if Modality.FLAIR not in scan.images:
        return [scan.brain]
    flair = replace(scan, images={Modality.FLAIR: scan.images[Modality.FLAIR]})
    return [scan.brain, extract_brain(flair, Progress())]


def _tumor_lost(entry: CaseEntry) -> list[float]:
    case = prepare_case(load_case(entry))
    assert case.reference is not None
    return [1 - float(mask[case.reference.tissues > 0].mean()) for mask in _masks(case)]


def _dice_with_given(entry: CaseEntry) -> list[float]:
    """Score the masks against the one that lies beside the FLAIR image; empty if none does."""
    case = load_case(entry, with_reference=False)
    path = case.files[Modality.FLAIR].with_name("brain_mask.nii.gz")
    if not path.exists():
        return []
    case, image = prepare_case(case), nib.Nifti1Image.from_filename(path)
    drawn = np.asarray(image.dataobj) > 0
    grid = Geometry(drawn.shape, image.affine).moved(case.scan.motions[Modality.FLAIR])
    given = align(drawn, grid, case.scan.geometry)
    return [2 * (mask & given).sum() / (mask.sum() + given.sum()) for mask in _masks(case)]


def brain_masks(data: DataFolder) -> str:
    """Measure the tumor that the brain mask leaves out, and its Dice with given masks."""
    lgg, postop = (np.array(data.cohort(name).map(_tumor_lost)).T for name in ("lgg", "postop"))
    shares = {
        "Lower-grade glioma": lgg[0],
        "The same, FLAIR alone": lgg[1],
        "After surgery, T1c alone": postop[0],
    }
    rows = [
        (name, f"{lost.mean():.1%}", f"{lost.max():.1%}", count(lost >= _CUT))
        for name, lost in shares.items()
    ]
    scores = [found for found in data.cohort("tumor-free").map(_dice_with_given) if found]
    together, alone = (", ".join(f"{found[k]:.3f}" for found in scores) or "n/a" for k in (0, 1))
    return markdown(
        "The share of the reference tumor that lies outside the brain mask, in exams with the "
        "skull on. The mask was developed with all of them in view.",
        table(("Exams", "Mean", "Worst", "A tenth or more"), rows),
        f"Dice with the brain masks that come with {len(scores)} exams without a tumor: "
        f"{together}; from FLAIR alone, {alone}.",
    )
