"""What counts as a lesion in the lesion-wise scores, in each BraTS edition."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from gliomap.core.errors import InputError
from gliomap.core.tissues import Region

# The diagonal of the BraTS grid: the challenge's penalty for a missed or invented region.
MISSING_REGION_MM = 374.0
MAX_DILATION = 50  # voxels: more would join the two hemispheres
DEFAULT_EDITION = "brats2023"
NO_LESIONS = "none"  # in place of an edition, leaves the lesion-wise scores out


@dataclass(frozen=True)
class LesionRules:
    """The settings of the lesion-wise scores. The defaults are those of BraTS 2023 for gliomas.

    Attributes
    ----------
    dilation
        How often the reference is dilated, with 18 neighbors. Pieces that then meet are one lesion,
        and a predicted piece that touches the dilation belongs to it.
    min_volume_mm3
        Only a larger lesion counts.
    min_enhancing_volume_mm3
        The same for the enhancing tumor, if it differs.
    penalty_mm
        The HD95 of a missed or a false lesion.
    group_predictions
        Whether predicted pieces are joined, and left out if small, as those of the reference are.

    Examples
    --------
    >>> from gliomap.core import LesionRules
    >>> print(LesionRules.of("brats2023_met", dilation=2))
    dilation 2, lesions over 2 mm³, penalty 374 mm
    """

    dilation: int = 3
    min_volume_mm3: float = 50
    min_enhancing_volume_mm3: float | None = None
    penalty_mm: float = MISSING_REGION_MM
    group_predictions: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.dilation, Integral) or not 0 <= self.dilation <= MAX_DILATION:
            raise InputError(
                f"The dilation of lesions cannot be {self.dilation!r}. "
                f"Give a whole number of voxels from 0 to {MAX_DILATION}."
            )
        for value in (self.min_volume_mm3, self.min_enhancing_volume_mm3 or 0, self.penalty_mm):
            if not isinstance(value, Real) or not 0 <= value < math.inf:
                raise InputError(
                    f"A lesion's least volume or penalty cannot be {value!r}. Give 0 or more."
                )

    @classmethod
    def of(cls, edition: "str | LesionRules", **changes: Any) -> "LesionRules":
        """Return the rules of an edition, such as ``"brats2024"``, with some attributes changed.

        A new `min_volume_mm3` holds for the enhancing tumor too, unless that gets its own.
        """
        rules = LESION_RULES.get(edition) if isinstance(edition, str) else edition
        if not isinstance(rules, LesionRules):
            raise InputError(
                f"There are no lesion-wise rules called {edition!r}. "
                f"Choose from: {', '.join(LESION_RULES)}."
            )
        if unknown := changes.keys() - (known := [field.name for field in fields(cls)]):
            raise InputError(
                f"Lesion-wise rules have no {min(unknown)!r}. Choose from: {', '.join(known)}."
            )
        if "min_volume_mm3" in changes:
            rules = replace(rules, min_enhancing_volume_mm3=None)
        return replace(rules, **changes)

    def min_volume_of(self, region: Region) -> float:
        """Return the volume in mm³ that a region's lesions must exceed."""
        own = self.min_enhancing_volume_mm3 if region is Region.ENHANCING else None
        return self.min_volume_mm3 if own is None else own

    def __str__(self) -> str:
        """State all the settings, as outputs do."""
        own = self.min_enhancing_volume_mm3
        return (
            f"dilation {self.dilation}, lesions over {self.min_volume_mm3:g} mm³"
            f"{'' if own is None else f' ({own:g} if enhancing)'}, penalty {self.penalty_mm:g} mm"
            f"{', predictions grouped' * self.group_predictions}"
        )


# From github.com/rachitsaluja/BraTS-2023-Metrics and BraTS-2024-Metrics.
LESION_RULES = {
    "brats2023": LesionRules(),
    "brats2023_africa": LesionRules(),
    "brats2023_ped": LesionRules(),
    "brats2023_men": LesionRules(1, 50),
    "brats2023_met": LesionRules(1, 2),
    "brats2024": LesionRules(3, 20, 10, 337, group_predictions=True),
    "brats2024_africa": LesionRules(3, 50, group_predictions=True),
    "brats2024_ped": LesionRules(5, 10, group_predictions=True),
    "brats2024_met": LesionRules(1, 2, group_predictions=True),
}

# An edition, whole rules, or changes to the reference's own edition or to that under "edition".
LesionChoice = str | LesionRules | Mapping[str, Any] | None

# The first that a name fits counts. The last number of an ID is 100 or more since 2024.
_EDITION_OF_NAME = {
    r"brats-met-\d{5}-[1-9]": "brats2024_met",
    r"brats-met-\d": "brats2023_met",
    r"brats-men-\d": "brats2023_men",
    r"brats-gli-\d{5}-[1-9]": "brats2024",
}
_EDITION_OF_SCHEME = {"brats2025_met": "brats2024_met"}
# Other editions share these numberings, so a name tells more.
_SHARED_SCHEMES = (None, "brats2023", "brats2024")


def choose_lesion_rules(
    choice: LesionChoice, names: Iterable[str] = (), scheme: str | None = None
) -> LesionRules | None:
    """Settle the rules for a reference with these names and this label scheme; None for "none"."""
    changes = dict(choice) if isinstance(choice, Mapping) else {"edition": choice}
    edition = changes.pop("edition", None)
    if edition == NO_LESIONS:
        if changes:
            raise InputError(
                f"There are no lesion-wise scores with {NO_LESIONS!r}, so nothing of them can be "
                "set. Name an edition, or leave the settings out."
            )
        return None
    return LesionRules.of(_edition_of(names, scheme) if edition is None else edition, **changes)


def _edition_of(names: Iterable[str], scheme: str | None) -> str:
    own = _EDITION_OF_SCHEME.get(scheme or "", scheme or "")
    if scheme in _SHARED_SCHEMES or own not in LESION_RULES:
        text = "/".join(names).lower()
        named = (edition for name, edition in _EDITION_OF_NAME.items() if re.search(name, text))
        own = next(named, own)
    return own if own in LESION_RULES else DEFAULT_EDITION
