"""The default method on real exams: its accuracy, its flag, its confidence and its steadiness."""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from cohort import POOR_DICE, Cohort, DataFolder, count, dice, interval, markdown, table
from copies import reference_of

from gliomap.core import CaseEntry, LabelMap, Modality, Region, load_case, score, volumes
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import segment

_CONFIDENCE_EDGES = (5, 10, 30, 51, 70, 90, 101)  # percent; the outline lies between 50 and 51
_NOTABLE_ML = 1.0
_GOOD_DICE = 0.7
_STEADY_DICE = 0.95
_OTHER_KERNELS = "Sandybridge"  # OpenBLAS's for x86 without fused multiply-add: other rounding
_SUBSETS = {
    "All that it has": frozenset(Modality),
    "Without T2": frozenset(Modality) - {Modality.T2},
    "FLAIR alone": frozenset([Modality.FLAIR]),
}


@dataclass(frozen=True)
class LabeledResult:
    """One exam's scores, and its voxels by confidence: all, and those that are truly tumor.

    `worst` is the lowest Dice of the regions that have 1 mL in the result or in the reference.
    """

    dice: Array
    hd95: Array
    worst: float
    flagged: bool
    histograms: Array


def score_default(entry: CaseEntry) -> LabeledResult:
    """Segment a labeled case with the defaults, and score it."""
    case = load_case(entry)
    result, reference = segment(case), reference_of(case)
    scores, found = score(result.labels, reference), dice(result.labels, case)
    hd95 = np.array([scores[region].hd95 if scores[region] else np.nan for region in Region])
    milliliters = [volumes(labels) for labels in (result.labels, reference)]
    notable = [any((ml.get(r) or 0) >= _NOTABLE_ML for ml in milliliters) for r in Region]
    percents = (result.confidence, result.confidence[reference.mask(Region.WHOLE)])
    histograms = np.array([np.histogram(values, _CONFIDENCE_EDGES)[0] for values in percents])
    return LabeledResult(found, hd95, np.nanmin(found[notable]), result.needs_check, histograms)


def default_dice(cohort: Cohort) -> Array:
    """Return the default method's Dice, as (cases, regions)."""
    return np.array([result.dice for result in cohort.map(score_default)])


def brats(data: DataFolder) -> str:
    """Measure Dice and HD95 on the BraTS cases."""
    cohort = data.cohort("brats")
    hd95 = np.array([result.hd95 for result in cohort.map(score_default)])
    rows = [
        (
            region,
            np.isfinite(found).sum(),
            interval(found, ".3f"),
            f"{np.nanmedian(found):.3f}",
            f"{np.nanmedian(distances):.1f}",
            (found < POOR_DICE).sum(),
        )
        for region, found, distances in zip(Region, default_dice(cohort).T, hd95.T, strict=True)
    ]
    return markdown(
        f"`asc` at its defaults on {len(cohort)} BraTS cases. **Expect less on new patients:** "
        "these are the data that gliomap was developed with, not a test set.",
        table(
            ("Region", "Cases", "Mean Dice", "Median", "Median HD95, mm", f"Under {POOR_DICE}"),
            rows,
        ),
    )


def describe_flags(whole_dice: Array, flagged: Array) -> str:
    """Say how many of the poor results were flagged, and how many of the others."""
    poor = whole_dice < POOR_DICE
    return (
        f'"Check this one" flags {count(flagged[poor])} results whose whole-tumor Dice is under '
        f"{POOR_DICE}, and {count(flagged[~poor])} others."
    )


def _false_milliliters(entry: CaseEntry) -> list[float]:
    """Return the tumor found with each subset of the sequences; NaN where one repeats another."""
    case, seen, found = load_case(entry), set(), []
    for subset in _SUBSETS.values():
        kept = subset & case.scan.images.keys()
        images = {m: image for m, image in case.scan.images.items() if m in kept}
        originals = {m: volume for m, volume in case.scan.originals.items() if m in kept}
        narrowed = replace(case, scan=replace(case.scan, images=images, originals=originals))
        repeated = frozenset(kept) in seen
        found.append(np.nan if repeated else volumes(segment(narrowed).labels)[Region.WHOLE])
        seen.add(frozenset(kept))
    return found


def clinical(data: DataFolder) -> str:
    """Measure the default method on lower-grade gliomas, and on exams without a tumor."""
    lgg, healthy = data.cohort("lgg"), data.cohort("tumor-free")
    scores = default_dice(lgg)[:, 0]
    runs = [ml[~np.isnan(ml)] for ml in np.array(healthy.map(_false_milliliters)).T]
    return markdown(
        f"`asc` on {len(lgg)} lower-grade gliomas with the skull on, no T2, mostly thick slices, "
        "and an assumed voxel size. Mean Dice with the raters' FLAIR abnormality is "
        f"**{interval(scores, '.3f')}** and the median {np.median(scores):.3f}; "
        f"{count(scores < 0.5)} are under 0.5. An empty result counts as 0.",
        f"The {len(healthy)} exams without a tumor are of three people with multiple sclerosis, so "
        "any outline there is false. gliomap was developed with both sets.",
        table(
            ("Sequences", "Runs that outline over 1 mL", "Most, mL"),
            [
                (name, count(ml > _NOTABLE_ML), f"{ml.max(initial=0):.1f}")
                for name, ml in zip(_SUBSETS, runs, strict=True)
            ],
        ),
    )


def _regions(labels: LabelMap) -> list[Array]:
    return [np.flatnonzero(labels.mask(region)) for region in (Region.WHOLE, Region.CORE)]


def _by_two_seeds(entry: CaseEntry) -> list[list[Array]]:
    case = load_case(entry)
    return [_regions(segment(case, seed=seed).labels) for seed in (0, 1)]


def _by_default(entry: CaseEntry) -> list[Array]:
    return _regions(segment(load_case(entry)).labels)


def _agreement(first: list[Array], second: list[Array]) -> float:
    """Return the lowest Dice between the regions of two results."""
    return min(
        2 * len(np.intersect1d(a, b, assume_unique=True)) / total
        if (total := len(a) + len(b))
        else 1
        for a, b in zip(first, second, strict=True)
    )


def _steadiness(cohort: Cohort) -> str:
    default, reseeded = zip(*cohort.map(_by_two_seeds), strict=True)
    with (
        patch.dict(os.environ, OPENBLAS_CORETYPE=_OTHER_KERNELS),
        ProcessPoolExecutor(mp_context=get_context("spawn")) as pool,
    ):
        rounded = list(pool.map(_by_default, cohort.entries))
    seeds, kernels = (np.array([*map(_agreement, default, one)]) for one in (reseeded, rounded))
    return (
        f"Whole tumor or core agrees under {_STEADY_DICE} Dice between two seeds in "
        f"{count(seeds < _STEADY_DICE)} BraTS cases (lowest {seeds.min():.2f}), and with "
        f"OpenBLAS's {_OTHER_KERNELS} kernels in {count(kernels < _STEADY_DICE)} "
        f"(lowest {kernels.min():.2f})."
    )


def trust(data: DataFolder) -> str:
    """Measure the flag and the confidence map on the labeled exams, and how steady results are."""
    names = {"brats": "BraTS", "lgg": "Lower-grade"}
    flags, shares = [], []
    for folder, name in names.items():
        results = data.cohort(folder).map(score_default)
        worst, flagged = (np.array([getattr(r, a) for r in results]) for a in ("worst", "flagged"))
        grades = np.digitize(worst, [0.6, _GOOD_DICE])
        flags.append((name, *(count(flagged[grades == grade]) for grade in range(3))))
        voxels, tumor_voxels = sum(result.histograms for result in results)
        shares.append((name, *(f"{share:.0f}" for share in 100 * tumor_voxels / voxels)))
    return markdown(
        'The results that "check this one" flags, by the lowest Dice of any region that has 1 mL '
        "in the result or in the reference. Its thresholds were set on these exams.",
        table(("Exams", "Under 0.6", f"0.6 to {_GOOD_DICE}", f"{_GOOD_DICE} or more"), flags),
        "The percentage of voxels that are truly tumor, by their confidence:",
        table(("Exams", *(f"{a}-{b - 1}" for a, b in pairwise(_CONFIDENCE_EDGES))), shares),
        _steadiness(data.cohort("brats")),
    )
