"""When a person should check a result, and what the sequences at hand cannot tell."""

from collections.abc import Iterator

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.segmentation.preparation.grid import VOXEL_ML
from gliomap.segmentation.preparation.prepare import Prepared
from gliomap.segmentation.tumor.extent import Extent
from gliomap.segmentation.tumor.lesions import Lesions

NOTHING_FOUND = "nothing found; this does not exclude a tumor"

_MISSING = {
    Modality.T1C: "Without T1c, core and enhancing tumor cannot be told: the whole tumor is "
    "labeled as edema.",
    Modality.T1: "Without T1, blood cannot be told from enhancement.",
    Modality.T2: "Without T2, bright cortex and artifacts are harder to tell from edema.",
    Modality.FLAIR: "Without FLAIR, edema is estimated from T2 and T1, and its extent is rough.",
}


def notes_on_sequences(scan: Scan) -> tuple[str, ...]:
    return tuple(note for modality, note in _MISSING.items() if modality not in scan.images)


def doubts_about_scan(scan: Scan) -> Iterator[str]:
    if scan.after_surgery:
        yield "the scan is from after surgery; cavity and treatment effects are not told from tumor"
    if Modality.FLAIR not in scan.images:
        yield "there is no FLAIR, so fluid may be taken for edema"


def measures(scan: Prepared, lesions: Lesions, extent: Extent):
    box, tumor = extent.box, extent.tumor
    size = np.count_nonzero(tumor)
    seeds = lesions.seeds
    z = scan.channels[Modality.FLAIR][box] / scan.spread[Modality.FLAIR]
    d = extent.depth(scan)
    from gliomap.segmentation.masks import near

    shell = near(tumor, 4) & ~near(tumor, 1.5) & scan.brain[box]
    t2 = scan.channels.get(Modality.T2, scan.channels[Modality.FLAIR])[box]
    return dict(
        ml=size * VOXEL_ML,
        z=np.median(z[tumor]),
        agree=2 * (seeds[box] & tumor).sum() / (size + seeds.sum()),
        stray=(lesions.named.sum() - (lesions.named[box] & tumor).sum()) / size,
        depth=d[tumor].mean(),
        soft=extent.chance[tumor].sum() * 2 / (extent.chance.sum() + size),
        rej=lesions.rejected_evidence / lesions.evidence,
        ev=lesions.evidence,
        shell=z[shell].clip(0).mean() / np.median(z[tumor]),
        shellt2=t2[shell].clip(0).mean() / max(np.median(t2[tumor]), 0.01),
        share=size / scan.brain.sum(),
    )


def doubts_about_outline(scan: Prepared, lesions: Lesions, extent: Extent) -> Iterator[str]:
    global M
    M = measures(scan, lesions, extent)
    yield from ()
