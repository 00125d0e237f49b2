"""When a person should check the core or the enhancing tumor, and what could not be told."""

from collections.abc import Iterator

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.label_record import OutlineDoubt

FAINT = "the enhancement is faint"
UNDECIDED = "some enhancement could be either tumor or a normal structure"

CONTRAST_ALONE = (
    "Without FLAIR or T2, edema and non-enhancing tumor cannot be shown: only the enhancing tumor "
    "and what it surrounds are labeled."
)
ESTIMATED_CORE = (
    "Most of the core does not enhance, so it is a rough estimate: the part of the tumor that is "
    "thick, dark in T1c and bright in T2."
)
NO_CORE = (
    "Nothing enhances and no part of the tumor stands out as solid, so the core cannot be told: "
    "the whole tumor is labeled as edema."
)

_FAINT_SPREADS = 1.8  # of uptake above healthy tissue; under this, much of a ring sinks into noise
_SPECK_ML = 0.1  # less enhancement than this is not worth a doubt
_LEAST_LESION_DICE = 0.85  # expected from the candidates' chances; good results expect about 0.98
_LEAST_CORE_DICE = 0.65  # expected from the voxels' chances; good results expect about 0.9


def reasons_to_check(
    uptake: Array, lesion_chances: Array, lesion_ml: Array, core_chances: Array
) -> Iterator[str]:
    """Yield the reasons to check a core.

    `uptake` is that of the enhancing voxels, in spreads. The lesions' chances and volumes are
    those of all candidates, and `core_chances` has one for each voxel that may be core.
    """
    if len(uptake) and uptake.mean() < _FAINT_SPREADS:
        yield FAINT
    is_sizable = lesion_chances @ lesion_ml > _SPECK_ML
    if is_sizable and _expected_dice(lesion_chances, lesion_ml) < _LEAST_LESION_DICE:
        yield UNDECIDED
    if _expected_dice(core_chances, np.ones_like(core_chances)) < _LEAST_CORE_DICE:
        yield OutlineDoubt.VAGUE_CORE.value


def notes_on_core(
    has_flair: bool, enhancing_core: int, solid_core: int, tumors: int
) -> Iterator[str]:
    """Yield what could not be told, given the sizes of the core's parts and a count of tumors."""
    if not has_flair:
        yield CONTRAST_ALONE
    elif solid_core > enhancing_core:
        yield ESTIMATED_CORE
    elif tumors and not enhancing_core:
        yield NO_CORE


def _expected_dice(chances: Array, sizes: Array) -> float:
    """Estimate the Dice of the likely parts, if the chances are right; 1 if there are no parts."""
    expected, chosen = chances * sizes, chances > 0.5
    total = expected.sum() + sizes[chosen].sum()
    return float(2 * expected[chosen].sum() / total) if total else 1.0
