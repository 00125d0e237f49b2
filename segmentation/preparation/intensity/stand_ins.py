"""Estimates of a sequence from the others, where it is missing or ends before the brain does."""

from collections.abc import Mapping

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.foreground import SPARSE

T1, T1C, T2, FLAIR = Modality.T1, Modality.T1C, Modality.T2, Modality.FLAIR

_LEAST_OVERLAP = 100  # sparse samples; fewer do not give the quartiles
_WHITE_MATTER = 1.3  # of typical tissue in T1; anything brighter is fat, blood or contrast agent
_FLUID_QUANTILE = 0.98  # of wetness; every brain has at least this much pure fluid
_SOLID = 0.7  # of the way from fluid to typical tissue in T1, from which FLAIR suppresses nothing
_SUPPRESSED = 0.2  # the share of fluid's signal that FLAIR leaves
_T1_POWER = 0.75  # FLAIR keeps some T1 weighting


def synthetic_flair(t2: Array, t1: Array, brain: Array) -> Array:
    """Dim T2 where T1 comes close to its level in fluid: as in FLAIR, edema stays bright.

    All images are 1 in typical tissue.
    """
    t1 = t1.clip(0, _WHITE_MATTER)
    sparse_t1, sparse_t2 = (image[SPARSE][brain[SPARSE]] for image in (t1, t2))
    wetness = sparse_t2 - 3 * sparse_t1
    fluid = min(float(np.median(sparse_t1[wetness >= np.quantile(wetness, _FLUID_QUANTILE)])), 0.9)
    solidity = ((t1 - fluid) / (_SOLID * (1 - fluid))).clip(_SUPPRESSED, 1)
    flair: Array = t2 * t1**_T1_POWER * solidity
    return flair


def has_stand_in(role: Modality, whole: set[Modality]) -> bool:
    """Tell whether the sequences that cover the whole brain can estimate this one."""
    if role == FLAIR:
        return T2 in whole and bool(whole & {T1, T1C})
    return {T1: T1C, T1C: T1, T2: FLAIR}[role] in whole


def filled_in(
    role: Modality, image: Array, known: Array, whole: Mapping[Modality, Array], brain: Array
) -> Array:
    """Continue an image beyond the mask `known` by an estimate from the `whole` sequences.

    All images are 1 in typical tissue. Nothing enhances in the estimate of T1c or of T1.
    """
    if role == FLAIR:
        estimate = synthetic_flair(whole[T2], whole[T1 if T1 in whole else T1C], brain)
    elif role == T2:
        estimate = whole[FLAIR]
    else:
        estimate = whole[T1] if role == T1C else whole[T1C].clip(max=1.1)
    overlap = (known & brain)[SPARSE]
    if np.count_nonzero(overlap) >= _LEAST_OVERLAP:
        ours, theirs = (
            np.quantile(a[SPARSE][overlap], [0.25, 0.5, 0.75]) for a in (image, estimate)
        )
        gain = float(np.ptp(ours) / (np.ptp(theirs) or 1))
        estimate = (estimate - float(theirs[1])) * gain + float(ours[1])
    return np.where(known, image, estimate).astype(np.float32)
