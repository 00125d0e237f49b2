"""Named segments, as Slicer, ITK-SNAP and DICOM-SEG have them in place of a label scheme."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gliomap.core.io.formats.coded_terms import (
    LESION,
    TERMS,
    TISSUE_OF_CODE,
    TUMOR_CODES,
    CodedTerm,
)
from gliomap.core.schemes import Scheme
from gliomap.core.schemes.scheme import TISSUE_NAMES, TISSUE_OF_MEANING, stated_scheme
from gliomap.core.schemes.scheme_parsing import resolve_plain_tumor
from gliomap.core.schemes.tissue_words import TissueMeaning, meanings_of
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue

WHOLE_TUMOR = "Whole tumor"

_MEANING_OF_TISSUE = {
    tissue: meaning for meaning, tissue in TISSUE_OF_MEANING.items() if meaning.name == tissue.name
}


@dataclass(frozen=True)
class Segment:
    """A named part of a label file: the voxels of one layer that hold `value`.

    `tissue` is None where neither its name nor its code gives one, and the background for what is
    no tumor. `meanings` is all that they say.
    """

    name: str
    value: int
    tissue: Tissue | None
    layer: int = 0
    meanings: tuple[TissueMeaning, ...] = ()

    @property
    def term(self) -> CodedTerm:
        """The coded term that DICOM-SEG and Slicer files store for it."""
        assert self.tissue is not None
        return LESION if self.name == WHOLE_TUMOR else TERMS[self.tissue]


def assign_tissues(segments: Sequence[Segment], codes: Sequence[str | None]) -> list[Segment]:
    """Give segments the tissues that their names stand for, or else their coded types."""
    found = [_meanings(segment.name, code) for segment, code in zip(segments, codes, strict=True)]
    return [
        replace(segment, tissue=_tissue_of(meanings), meanings=meanings)
        for segment, meanings in zip(segments, resolve_plain_tumor(found), strict=True)
    ]


def _meanings(name: str, code: str | None) -> tuple[TissueMeaning, ...]:
    named = meanings_of(name)
    if named not in (
        (),
        (TissueMeaning.UNNAMED,),
        (TissueMeaning.TUMOR,),
        (TissueMeaning.UNCLEAR,),
    ):
        return named
    if code in TISSUE_OF_CODE:
        return (_MEANING_OF_TISSUE[TISSUE_OF_CODE[code]],)
    return (
        (TissueMeaning.TUMOR,)
        if code in TUMOR_CODES and named != (TissueMeaning.UNCLEAR,)
        else named
    )


def _tissue_of(meanings: tuple[TissueMeaning, ...]) -> Tissue | None:
    if meanings == (TissueMeaning.OTHER,):
        return Tissue.BACKGROUND
    if not meanings or meanings[0] not in TISSUE_OF_MEANING:
        return None
    return Tissue(stated_scheme({1: meanings}).reading[1])


def scheme_segments(
    scheme: Scheme, regions: Collection[Region], present: Collection[int]
) -> list[Segment]:
    """List a scheme's values as segments, for labels that distinguish these regions.

    The names claim no more than the labels do. A value that such labels have no use for is left
    out, unless one of its tissues is `present`.
    """
    segments = []
    for value, tissues in scheme.labels.items():
        tissue = tissues[0]
        name = scheme.label_name(value).replace(" or ", " and ")
        name = name[0].upper() + name[1:]
        if tissues == (Tissue.EDEMA,) and Region.WHOLE not in regions and tissue not in present:
            continue
        if tissue is Tissue.EDEMA and Region.CORE not in regions:
            name = name if Region.ENHANCING in regions else WHOLE_TUMOR
        elif tissue in REGION_TISSUES[Region.CORE] and Region.ENHANCING not in regions:
            if Tissue.CORE in tissues and Region.CORE in regions:
                tissue, name = Tissue.CORE, TISSUE_NAMES[Tissue.CORE].capitalize()
            elif not any(kind in present for kind in tissues):
                continue
        segments.append(Segment(name, value, tissue))
    return segments
