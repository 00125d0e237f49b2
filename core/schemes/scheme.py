"""A label scheme: what its values stand for, and what is lost in writing it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from gliomap.core.schemes.edition_table import DEFAULT_SCHEME, EDITIONS
from gliomap.core.schemes.tissue_words import TissueMeaning
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue

Merged = Mapping[Tissue, tuple[Tissue, ...]]

TISSUE_NAMES = {
    Tissue.NECROSIS: "necrosis",
    Tissue.EDEMA: "edema",
    Tissue.NON_ENHANCING: "non-enhancing tumor",
    Tissue.ENHANCING: "enhancing tumor",
    Tissue.CAVITY: "resection cavity",
    Tissue.CORE: "tumor core",
}
# A cyst is of the core, as BraTS-PED scores it, but neither necrosis nor solid tumor.
TISSUE_OF_MEANING = {
    TissueMeaning.NECROSIS: Tissue.NECROSIS,
    TissueMeaning.NON_ENHANCING: Tissue.NON_ENHANCING,
    TissueMeaning.ENHANCING: Tissue.ENHANCING,
    TissueMeaning.EDEMA: Tissue.EDEMA,
    TissueMeaning.CYST: Tissue.CORE,
    TissueMeaning.CAVITY: Tissue.CAVITY,
    TissueMeaning.CORE: Tissue.CORE,
    TissueMeaning.WHOLE: Tissue.EDEMA,
    TissueMeaning.BACKGROUND: Tissue.BACKGROUND,
    TissueMeaning.IGNORE: Tissue.BACKGROUND,
}
# Files hold these letters, so they never change.
LETTERS = {
    TissueMeaning.NECROSIS: "n",
    TissueMeaning.NON_ENHANCING: "u",
    TissueMeaning.ENHANCING: "e",
    TissueMeaning.EDEMA: "d",
    TissueMeaning.CYST: "y",
    TissueMeaning.CAVITY: "r",
    TissueMeaning.CORE: "c",
    TissueMeaning.WHOLE: "w",
    TissueMeaning.BACKGROUND: "b",
    TissueMeaning.IGNORE: "i",
}
_DARK_CORE = (Tissue.NECROSIS, Tissue.NON_ENHANCING)
_CYST = "cyst or other core"


@dataclass(frozen=True, eq=False)
class Scheme:
    """A numbering of the tissues in a label file.

    Attributes
    ----------
    name
        The text by which users choose it: an edition's name, or the numbering itself.
    labels
        The tissues that are written as each value. A value is read as the first of them.
    regions
        The regions that the numbering distinguishes.
    meanings
        What each value is stated to be, also those that are background or are ignored.
    merged
        For a tissue that is read from a value which stands for several, all of those.

    Examples
    --------
    >>> from gliomap.core import SCHEMES
    >>> SCHEMES["brats2023"].legend
    '1 necrosis or non-enhancing tumor, 2 edema, 3 enhancing tumor'
    """

    name: str
    labels: Mapping[int, tuple[Tissue, ...]]
    regions: frozenset[Region] = frozenset(Region)
    meanings: Mapping[int, tuple[TissueMeaning, ...]] = field(default_factory=dict)
    merged: Merged = field(default_factory=dict)

    @property
    def reading(self) -> dict[int, int]:
        """The mapping from a file's values to tissues."""
        return {v: self.labels.get(v, (Tissue.BACKGROUND,))[0] for v in self.meanings}

    @property
    def writing(self) -> dict[int, int]:
        """The mapping from tissues to a file's values; the lowest, where several would do."""
        labels = list(reversed([*self.labels.items()]))
        written: dict[int, int] = {t: value for value, tissues in labels for t in tissues}
        return written | {tissues[0]: value for value, tissues in labels}

    @property
    def ignored(self) -> frozenset[int]:
        """The values whose voxels count for nothing."""
        return frozenset(v for v, stated in self.meanings.items() if TissueMeaning.IGNORE in stated)

    @property
    def legend(self) -> str:
        """The values and their tissues, as one line of text."""
        return ", ".join(f"{value} {self.label_name(value)}" for value in self.meanings)

    @property
    def title(self) -> str:
        """The legend, after the name if the scheme is an edition."""
        return f"{self.name} ({self.legend})" if self.name in EDITIONS else self.legend

    @property
    def code(self) -> str:
        """The name as one short word for a header, such as 1e2n3d, which `find_scheme` takes."""
        if self.name in EDITIONS:
            return self.name
        letters = ("".join(map(LETTERS.__getitem__, label)) for label in self.meanings.values())
        return "".join(f"{value}{of}" for value, of in zip(self.meanings, letters, strict=True))

    def label_name(self, value: int) -> str:
        """Name all that a value stands for, as in "necrosis or non-enhancing tumor"."""
        whole = "FLAIR abnormality" if len(self.regions) > 1 else "whole tumor"
        own = {
            TissueMeaning.WHOLE: whole,
            TissueMeaning.CYST: "cyst",
            TissueMeaning.IGNORE: "ignored",
        }
        return " or ".join(
            own.get(one) or TISSUE_NAMES.get(TISSUE_OF_MEANING[one], one.value)
            for one in self.meanings[value]
        )

    def losses(
        self, present: Collection[int], regions: Collection[Region], merged: Merged | None = None
    ) -> list[str]:
        """Describe, in sentences, what is lost when these tissues and regions are written.

        `merged` is that of the labels which are written.
        """
        notes = []
        # Where enhancing tumor is told apart, what is left as plain core is a cyst or the like.
        has_cysts = Region.ENHANCING in regions
        for value, tissues in self.labels.items():
            written = [t for t in tissues if t in present and self.writing[t] == value]
            stated = {TISSUE_OF_MEANING[one] for one in self.meanings[value]}
            is_region = {TissueMeaning.CORE, TissueMeaning.WHOLE} & set(self.meanings[value])
            if len(written) > 1:
                names = " and ".join(
                    _CYST if has_cysts and tissue is Tissue.CORE else TISSUE_NAMES[tissue]
                    for tissue in written
                )
                notes.append(f"{self.name} merges {names} into label {value}.")
            elif written and not is_region:
                kinds = (merged or {}).get(written[0], written)
                name, is_lost = merged_name(kinds), not stated.issuperset(kinds)
                if list(kinds) == [Tissue.CORE]:
                    name = _CYST if has_cysts else name
                    is_lost = has_cysts != (TissueMeaning.CYST in self.meanings[value])
                if is_lost:
                    notes.append(
                        f"{self.name} has no label for {name}, which is written as "
                        f"label {value} ({self.label_name(value)})."
                    )
        for region, part, rest in (
            (Region.CORE, "the core", "tumor"),
            (Region.ENHANCING, "enhancing tumor", "core"),
        ):
            has_value = any(tissue in self.writing for tissue in _DARK_CORE)
            if region in regions and region not in self.regions and has_value:
                notes.append(
                    f"{self.name} merges {part} with the rest of the {rest}, so this file "
                    f"does not distinguish it. {DEFAULT_SCHEME} keeps it apart."
                )
        notes += [
            f"{self.name} has no label for the {name}, which is written as background. "
            "brats2024 keeps it."
            for tissue, name in TISSUE_NAMES.items()
            if tissue in present and tissue not in self.writing
        ]
        return notes


def merged_name(tissues: Iterable[Tissue]) -> str:
    """Name tissues that are not told apart, as in "necrosis or non-enhancing tumor"."""
    return " or ".join(TISSUE_NAMES[tissue] for tissue in sorted(tissues))


def tissue_title(tissue: Tissue, regions: Collection[Region], merged: Merged) -> str:
    """Name a tissue for display, claiming no more than labels with these attributes tell."""
    if tissue is Tissue.EDEMA and Region.CORE not in regions:
        return "FLAIR abnormality" if Region.ENHANCING in regions else "Whole tumor"
    if tissue in merged:
        return merged_name(merged[tissue]).capitalize()
    if tissue is Tissue.CORE and Region.ENHANCING in regions:
        return _CYST.capitalize()
    return TISSUE_NAMES.get(tissue, "background").capitalize()


def stated_scheme(meanings: Mapping[int, tuple[TissueMeaning, ...]]) -> Scheme:
    """Work out a scheme from what its values stand for. Its name states it."""
    meanings = dict(sorted(meanings.items()))
    stated = {one for label in meanings.values() for one in label}
    covered = {
        value: tissues
        for value, label in meanings.items()
        if (tissues := _covered_tissues(label, stated))
    }
    regions = {Region.WHOLE}
    core = set(REGION_TISSUES[Region.CORE])
    if any(core.issuperset(tissues) for tissues in covered.values()):
        regions |= {
            region
            for region in (Region.CORE, Region.ENHANCING)
            if all(len({t in REGION_TISSUES[region] for t in ts}) == 1 for ts in covered.values())
        }
    if set(covered.values()) == {(Tissue.ENHANCING,)}:
        regions = {Region.ENHANCING}
    merged: dict[Tissue, tuple[Tissue, ...]] = {}
    for tissues in covered.values():
        kinds = tuple(tissue for tissue in tissues if tissue is not Tissue.CORE)
        # Where enhancing tumor is merged too, the regions say so.
        if len(tissues) > 1 and kinds and Tissue.ENHANCING not in kinds:
            members = kinds if len(kinds) > 1 or TissueMeaning.CORE in stated else tissues
            merged[tissues[0]] = tuple(dict.fromkeys((*merged.get(tissues[0], ()), *members)))
    # A part of the core that has no value is written as the nearest that has, to keep the regions.
    labels = dict(covered)
    for tissue in (*_DARK_CORE, Tissue.CORE):
        if not any(tissue in tissues for tissues in covered.values()):
            nearest = (Tissue.NON_ENHANCING, Tissue.NECROSIS, Tissue.CORE)
            for value in [v for near in nearest for v in covered if near in covered[v]][:1]:
                labels[value] += (tissue,)
    name = ",".join(f"{value}={'+'.join(label)}" for value, label in meanings.items())
    return Scheme(name, labels, frozenset(regions), meanings, merged)


def _covered_tissues(
    label: tuple[TissueMeaning, ...], stated: set[TissueMeaning]
) -> tuple[Tissue, ...]:
    """List the tissues that a label stands for, first the one that it is read as."""
    tissues = [TISSUE_OF_MEANING[one] for one in label]
    has_dark_core = stated & {
        TissueMeaning.NECROSIS,
        TissueMeaning.NON_ENHANCING,
        TissueMeaning.CYST,
        TissueMeaning.CORE,
    }
    if TissueMeaning.CORE in label or (TissueMeaning.WHOLE in label and not has_dark_core):
        named = {TISSUE_OF_MEANING[one] for one in stated}
        tissues += [t for t in (*_DARK_CORE, Tissue.ENHANCING) if t not in named]
    if Tissue.EDEMA in tissues:
        tissues.insert(0, Tissue.EDEMA)
    elif Tissue.ENHANCING in tissues and len(set(tissues)) > 1:
        tissues.insert(0, Tissue.CORE)
    return tuple(tissue for tissue in dict.fromkeys(tissues) if tissue)
