"""Deciding which scheme a label file is in: by its metadata, then names, then values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gliomap.core.errors import InputError, SchemeNeeded
from gliomap.core.io.discovery.datasets import holds_references
from gliomap.core.io.discovery.editions import PEDIATRIC_EDITIONS, editions_of, scheme_by_names
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.io.labels.pediatric_edition import pediatric_edition
from gliomap.core.io.roles.file_names import role_of
from gliomap.core.io.roles.name_reading import LabelRole
from gliomap.core.schemes import SCHEME_NAMES, SCHEMES, Scheme, find_scheme
from gliomap.core.schemes.edition_table import DEFAULT_SCHEME
from gliomap.core.schemes.scheme import Merged
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue

MASK_VALUES = frozenset({1, 255})
USUAL_VALUES = frozenset({1, 2, 4})  # of BraTS 2017 to 2021, and the many tools that follow it
# One edition for each numbering.
_NUMBERINGS = (
    *("brats2012", "brats2015", "brats2021", "brats2023", "brats2024", "decathlon"),
    "brats2024_ped",
)


class NotTumor(InputError):
    """A label file names only things that are no tumor, such as ventricles.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from gliomap.core import Geometry, NotTumor, load_labels, save_image
    >>> save_image(np.ones((4, 4, 4), np.uint8), Geometry((4, 4, 4), np.eye(4)), "a.nii")
    >>> _ = Path("dataset.json").write_text('{"labels": {"background": 0, "ventricles": 1}}')
    >>> try:
    ...     load_labels("a.nii")
    ... except NotTumor:
    ...     print("no tumor")
    no tumor
    """


@dataclass(frozen=True)
class LabelMapping:
    """The tissue of each value in a label file, and the regions that the file distinguishes.

    `scheme` is None where the values have no scheme. `reason` completes the sentence "The file is
    read as ...". `ignored` are the values that count for nothing, and `merged` is as in `LabelMap`.
    """

    scheme: str | None
    reason: str
    tissues: dict[int, int]
    regions: frozenset[Region]
    ignored: frozenset[int] = frozenset()
    merged: Merged = field(default_factory=dict)


def choose_mapping(
    path: Path,
    values: frozenset[int],
    *,
    named: str | None,
    stamp: Stamp | None,
    described: LabelMapping | None,
    names: Sequence[str],
    case_scheme: str | None = None,
    in_memory: bool = False,
) -> LabelMapping:
    """Decide what a label file's nonzero `values` mean.

    The first of these that applies counts: the scheme `named` by the user, the file's `stamp`, the
    mapping `described` by a dataset.json, the `names` (the file's own, then those of its case), the
    values. Raises `SchemeNeeded` if the values leave a doubt that matters. Labels that are
    `in_memory` have no name or folder to go by.
    """
    recorded = stamp.scheme if stamp else None
    holds = f"{path} holds the values {_format_values(values)}"
    if stated := named or recorded:
        scheme = find_scheme(stated)
        if not values <= scheme.meanings.keys():
            raise InputError(
                f"{holds}, but {scheme.name} has only {scheme.legend}. "
                "Name the scheme that it is in."
            )
        if stamp and recorded and find_scheme(recorded).name == scheme.name:
            return scheme_mapping(scheme, "as the file records", stamp.regions)
        overruled = f", though the file records {recorded}" if recorded else ""
        return scheme_mapping(scheme, f"as you named{overruled}")
    if described:
        if unknown := values - described.tissues.keys():
            raise scheme_needed_error(
                f"{holds}, but its dataset.json names no tissue for {_format_values(unknown)}."
            )
        if not any(described.tissues.values()):
            raise NotTumor(f"The dataset.json of {path} names no tumor. Give labels of a tumor.")
        return described

    # A tool's output keeps the patient's name, but not the numbering.
    is_reference = not in_memory and (
        role_of(names[0]) is LabelRole.REFERENCE or holds_references(path.parent)
    )
    # One label is a mask of the whole tumor, except in an edition's own reference file.
    is_official = is_reference and editions_of(names[:1]) and 255 not in values
    if len(values) == 1 and values <= MASK_VALUES and not is_official:
        whole = dict.fromkeys(values, int(Tissue.EDEMA))
        reason = "a mask of the whole tumor, since it has one label"
        return LabelMapping(None, reason, whole, frozenset({Region.WHOLE}))
    if (is_reference or len(names) > 1) and (by_names := _mapping_by_names(path, values, names)):
        return by_names
    scheme = scheme_by_values(str(path), values, case_scheme or scheme_by_names(names))
    return scheme_mapping(scheme, "going by its values")


def _mapping_by_names(
    path: Path, values: frozenset[int], names: Sequence[str]
) -> LabelMapping | None:
    """Return the mapping of the edition that a reference is named after, if its values fit."""
    editions = editions_of(names) or (scheme_by_names(names),)
    fitting = tuple(name for name in editions if name and values <= SCHEMES[name].labels.keys())
    if fitting == PEDIATRIC_EDITIONS and values:
        if found := pediatric_edition(path):
            return scheme_mapping(SCHEMES[found[0]], found[1])
        raise scheme_needed_error(
            f"{path} may be of BraTS-PED 2023 or 2024, which number the tissues differently.",
            fitting,
        )
    return scheme_mapping(SCHEMES[fitting[0]], "going by the file names") if fitting else None


def scheme_by_values(where: str, values: frozenset[int], case_scheme: str | None) -> Scheme:
    """Return the scheme that values leave, for labels of a case in `case_scheme`.

    Raises `SchemeNeeded`, about the file or folder `where`, if they leave a doubt that matters.
    """
    holds = f"{where} holds the values {_format_values(values)}"
    fitting = {name: SCHEMES[name] for name in _NUMBERINGS if values <= SCHEMES[name].labels.keys()}
    if not fitting:
        raise scheme_needed_error(f"{holds}, which fit no label scheme of BraTS.", ())
    case = SCHEMES.get(find_scheme(case_scheme).name) if case_scheme else None
    # Of an adult before surgery, a 4 is enhancing tumor, unless a 3 may be that.
    if (
        case
        and case.name not in PEDIATRIC_EDITIONS
        and Tissue.CAVITY not in case.writing
        and 4 in values
        and (3 not in values or case.name == "brats2015")
    ):
        del fitting["brats2024"], fitting["brats2024_ped"]
    if len({_values_by_region(scheme, values) for scheme in fitting.values()}) == 1:
        return fitting.get(DEFAULT_SCHEME) or next(iter(fitting.values()))
    if values == USUAL_VALUES:
        others = [name for name in fitting if name != DEFAULT_SCHEME]
        raise scheme_needed_error(
            f"{holds}. That is most often {DEFAULT_SCHEME}, with 4 for enhancing tumor, but a 4 is "
            "a resection cavity in brats2024 and edema in brats2024_ped.",
            (DEFAULT_SCHEME, *others),
        )
    raise scheme_needed_error(
        f"{holds}, which mean different tissues in {', '.join(fitting)}.", tuple(fitting)
    )


def scheme_needed_error(cause: str, choices: tuple[str, ...] = SCHEME_NAMES) -> SchemeNeeded:
    """Make the error that asks for a scheme, after a sentence on the cause."""
    error = SchemeNeeded(
        f"{cause} Name the scheme that it is in, or state it as in 1=enhancing,2=necrosis,3=edema."
    )
    error.choices = choices
    return error


def scheme_mapping(
    scheme: Scheme, why: str, regions: frozenset[Region] = frozenset(Region)
) -> LabelMapping:
    """Return a scheme's mapping, for labels that distinguish at most these regions."""
    regions &= scheme.regions
    # Labels that were only written in the scheme may have had no such tissues to merge.
    merged = scheme.merged if Region.ENHANCING in regions else {}
    reason = f"{scheme.title}, {why}"
    return LabelMapping(scheme.name, reason, scheme.reading, regions, scheme.ignored, merged)


def _values_by_region(scheme: Scheme, values: frozenset[int]) -> tuple[frozenset[int], ...]:
    """Return the values in each region: schemes that agree on these give the same scores."""
    return tuple(
        frozenset(value for value in values if scheme.reading[value] in tissues)
        for tissues in REGION_TISSUES.values()
    )


def _format_values(values: frozenset[int]) -> str:
    return ", ".join(map(str, sorted(values)[:8])) + (", ..." if len(values) > 8 else "")
