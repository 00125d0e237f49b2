"""Recognizing surgery and finding the cavity: real exams, and resections cut into BraTS cases."""

import zlib
from dataclasses import replace

import numpy as np
from cohort import DataFolder, count, markdown, table
from copies import reference_of
from simulated_surgery import resected

from gliomap.core import Case, CaseEntry, Modality, Progress, Region, Tissue, load_case
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import prepare_case
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.preparation.intensity.normalization import normalize_scan
from gliomap.segmentation.tumor.features import Features
from gliomap.segmentation.tumor.surgery.resection import find_resection

_SEQUENCES = {
    "All sequences": tuple(Modality),
    "T1c alone": (Modality.T1C,),
    "FLAIR alone": (Modality.FLAIR,),
}
_REAL = {
    "postop": "After surgery",
    "brats": "BraTS",
    "lgg": "Lower-grade glioma",
    "tumor-free": "No tumor",
}
_SIMULATED_EVERY = 3  # of the BraTS cases; cutting a resection takes longer than finding it


@single_threaded_blas()
def _measure(case: Case) -> Array:
    """Return, for each set of sequences, the evidence and three figures once surgery is stated.

    Those are whether a cavity is found, its Dice with the reference's, and the share of the
    reference's tumor that it takes. A set that the case lacks has NaN.
    """
    case = prepare_case(case)
    present = [frozenset(case.scan.images.keys() & wanted) for wanted in _SEQUENCES.values()]
    rows = {sequences: np.full(4, np.nan) for sequences in present}
    for sequences, row in rows.items():
        if not sequences:
            continue
        scan = only_sequences(case.scan, sequences)
        normalized = normalize_scan(scan, Progress())
        mirror = Features.of(normalized).neighborhoods.mirror
        found = find_resection(replace(scan, after_surgery=True), normalized, mirror)
        cavity = found.cavity > 0.5
        row[:2] = found.evidence, cavity.any()
        if case.reference:
            masks = case.reference.tissues == Tissue.CAVITY, case.reference.mask(Region.WHOLE)
            true, tumor = (normalized.grid.coarsen_volume(mask) > 0.5 for mask in masks)
            row[2] = 2 * (cavity & true).sum() / max(cavity.sum() + true.sum(), 1)
            row[3] = (cavity & tumor).sum() / max(tumor.sum(), 1)
    return np.array([rows[sequences] for sequences in present])


def _real(entry: CaseEntry) -> Array:
    return _measure(load_case(entry))


def _simulated(entry: CaseEntry) -> Array:
    """Measure a case with a cavity of clear fluid, and with one of protein-rich fluid."""
    case = load_case(entry)
    rng = np.random.default_rng(zlib.crc32(reference_of(case).cropped().tissues.tobytes()))
    return np.array([_measure(resected(case, rng, protein=rich)) for rich in (False, True)])


def _recognized(results: Array) -> list[str]:
    known = (evidence[~np.isnan(evidence)] for evidence in results[..., 0].T)
    return [count(evidence >= 1) if len(evidence) else "" for evidence in known]


def resections(data: DataFolder) -> str:
    """Measure how often surgery is recognized, rightly and wrongly, and the cavity's Dice."""
    real = {name: np.array(data.cohort(name).map(_real)) for name in _REAL}
    cut = np.array(data.cohort("brats", _SIMULATED_EVERY).map(_simulated)).swapaxes(0, 1)
    simulated = dict(zip(("Clear fluid", "Protein-rich fluid and a clot"), cut, strict=True))
    operated = real["postop"][:, 0]
    return markdown(
        "How many exams are taken to be from after surgery, by their images alone. The rule was "
        "developed on these exams, and all the real ones after surgery are of one collection, so "
        "expect less elsewhere. Only the first row and the simulated resections, which are cut "
        f"into one BraTS case in {_SIMULATED_EVERY}, are known to be operated on.",
        table(
            ("Exams", *_SEQUENCES),
            [
                *((_REAL[name], *_recognized(results)) for name, results in real.items()),
                *((f"Simulated: {name.lower()}", *_recognized(r)) for name, r in simulated.items()),
            ],
        ),
        "**No real exam has a labeled cavity.** Told that they are from after surgery, gliomap "
        f"finds one in {count(operated[:, 1] > 0)} of them; it takes at most "
        f"{100 * operated[:, 3].max():.1f} % of the raters' enhancing tumor. Told the same of "
        "the simulated resections, whose fluid is more even than real fluid, its mean Dice is:",
        table(
            ("Cavity", *_SEQUENCES),
            [(name, *(f"{d:.2f}" for d in r[..., 2].mean(0))) for name, r in simulated.items()],
        ),
    )
