"""Deciding which ROIs of an RTSTRUCT are tumor, among its margins, organs and aids to planning."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError, SchemeNeeded
from gliomap.core.io.formats.coded_terms import TERMS
from gliomap.core.io.formats.dicom.rtstruct.rtstruct_reading import Roi, StructureSet
from gliomap.core.io.formats.segments import Segment, assign_tissues
from gliomap.core.io.labels.scheme_choice import NotTumor
from gliomap.core.schemes import SCHEMES, Scheme, find_scheme
from gliomap.core.schemes.scheme import TISSUE_OF_MEANING
from gliomap.core.schemes.tissue_words import TissueMeaning, meanings_of
from gliomap.core.tissues import Tissue

_MARGIN_TYPES = {"CTV", "PTV", "ITV", "TREATED_VOLUME", "IRRAD_VOLUME", "DOSE_REGION"}
_NEVER_TUMOR_TYPES = {"EXTERNAL", "SUPPORT", "FIXATION", "BOLUS", "MARKER", "ISOCENTER"}
# Many programs give these to any new ROI, so they do not outweigh a tumor's name.
_DEFAULT_TYPES = {"ORGAN", "OAR", "AVOIDANCE", "CONTROL"}
_MARGIN_NAME = (
    r"[cpi]tv|(?:planning|clinical).?(?:target|tumou?r.?vol)|(?:\+|plus)[ _]*\.?\d"
    r"|margin|expan|\d ?c?gy(?![a-z]).*iso"
    r"|(?<![a-z])(?:exp|shell|(?<!enhancing.)ring(?!.?enh)|opti?|dose|isodose)(?![a-z])"
)
# Two ROIs of one meaning that share more of the smaller are rival outlines, not two lesions.
_MAX_SHARED = 0.1
_MAX_LISTED = 24  # names in a message


class _RoiRole(Enum):
    TUMOR = auto()  # or a part of one, though perhaps in doubt
    DOUBTFUL = auto()
    UNKNOWN = auto()
    MARGIN = auto()
    OTHER = auto()


@dataclass(frozen=True, eq=False)
class RoiChoice:
    """The ROIs to read, each with a segment of its own layer.

    `reason` completes the sentence "The file is read as ...". `is_stated` says that the user chose.
    """

    rois: Sequence[Roi]
    segments: Sequence[Segment]
    reason: str
    notes: Sequence[str]
    is_stated: bool = False


def choose_rois(file: StructureSet, scheme: str | None) -> RoiChoice:
    """Choose ROIs by a stated scheme of their numbers, else by their names, codes and types.

    An edition says nothing of ROI numbers, and is passed over. Raises `SchemeNeeded` for a doubt,
    and `NotTumor` if no ROI is one.
    """
    stated = find_scheme(scheme) if scheme else None
    if stated and stated.name not in SCHEMES:
        return _choice(file, *_by_scheme(file, stated), is_stated=True)
    offered = offered_rois(file)
    roles = {_role(roi) for roi in offered}
    if not offered and file.stamp:  # gliomap found no tumor
        return _choice(file, file.rois, _segments(file.rois))
    if roles <= {_RoiRole.MARGIN}:
        drawn = [roi for roi in file.rois if not roi.is_empty]
        raise NotTumor(
            f"{file.path} has no closed contours of a tumor or a part of one"
            f"{f', only of {list_rois(drawn)}' if drawn else ''}. Give one with a GTV or, to take "
            "a CTV or PTV for tumor on purpose, state a scheme of its number, as in 2=whole."
        )
    segments = _segments(offered)
    doubtful = [
        roi
        for roi, segment in zip(offered, segments, strict=True)
        if _role(roi) is not _RoiRole.TUMOR or not segment.tissue
    ]
    if doubtful:
        raise _question(file, f"does not tell the tissue of {list_rois(doubtful)}")
    return _choice(file, offered, segments)


def offered_rois(file: StructureSet) -> list[Roi]:
    """List the ROIs that may be tumor; failing those, the unknown ones, and then the margins."""
    roles = {roi: _role(roi) for roi in file.rois}
    for wanted in ({_RoiRole.TUMOR, _RoiRole.DOUBTFUL}, {_RoiRole.UNKNOWN}, {_RoiRole.MARGIN}):
        if found := [roi for roi, role in roles.items() if role in wanted and not roi.is_empty]:
            return found
    return []


def check_rivals(file: StructureSet, choice: RoiChoice, layers: NDArray[np.uint8]) -> None:
    """Raise `SchemeNeeded` if ROIs that are named alike overlap, as a boost's or two raters' do."""
    for one, other in () if choice.is_stated else combinations(choice.segments, 2):
        if one.meanings == other.meanings:
            first, second = (layers[..., each.layer] for each in (one, other))
            smaller = min(np.count_nonzero(first), np.count_nonzero(second))
            if np.count_nonzero(np.logical_and(first, second)) > _MAX_SHARED * smaller:
                rivals = list_rois(choice.rois[each.layer] for each in (one, other))
                raise _question(file, f"has {rivals}, which overlap and name the same tissue")


def list_rois(rois: Iterable[Roi]) -> str:
    """Name ROIs with their numbers, for a message."""
    names = [f'{roi.number} "{roi.shown_name}"' for roi in rois]
    return ", ".join(names[:_MAX_LISTED]) + " and more" * (len(names) > _MAX_LISTED)


def _role(roi: Roi) -> _RoiRole:
    if roi.kind in _NEVER_TUMOR_TYPES:
        return _RoiRole.OTHER
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", roi.name).lower()
    if re.search(_MARGIN_NAME, spaced):
        return _RoiRole.MARGIN
    meanings = _segments([roi])[0].meanings
    # "Brain-GTV" is the brain without the tumor, and "Brain_GTV" may be.
    before = re.split(r"\s*-|\bsub\b|(?=gtv)", spaced)[0]
    starts_as_organ = before != spaced and meanings_of(before) == (TissueMeaning.OTHER,)
    if meanings in ((TissueMeaning.OTHER,), (TissueMeaning.BACKGROUND,)) or starts_as_organ:
        is_subtracted = meanings == (TissueMeaning.OTHER,) or re.search(r"-|\bsub\b", spaced)
        return _RoiRole.OTHER if is_subtracted and roi.kind != "GTV" else _RoiRole.DOUBTFUL
    is_nameless = meanings in ((), (TissueMeaning.UNNAMED,))
    if roi.kind in _MARGIN_TYPES:
        return _RoiRole.MARGIN if is_nameless else _RoiRole.DOUBTFUL
    if not meanings:
        return _RoiRole.OTHER if roi.kind in _DEFAULT_TYPES else _RoiRole.UNKNOWN
    return _RoiRole.DOUBTFUL if is_nameless else _RoiRole.TUMOR


def _segments(rois: Sequence[Roi]) -> list[Segment]:
    neoplasm = TERMS[Tissue.CORE].value
    return assign_tissues(
        [Segment(roi.name, roi.number, None, layer) for layer, roi in enumerate(rois)],
        [roi.code or (neoplasm if roi.kind == "GTV" else None) for roi in rois],
    )


def _by_scheme(file: StructureSet, scheme: Scheme) -> tuple[list[Roi], list[Segment]]:
    by_number = {roi.number: roi for roi in file.rois}
    numbers = [n for n, of in scheme.meanings.items() if of != (TissueMeaning.BACKGROUND,)]
    for number in (number for number in numbers if number in scheme.labels):
        # A scheme that was meant for a label volume must not make the body a tumor.
        roi = by_number.get(number)
        is_anatomy = roi and _role(roi) is _RoiRole.OTHER and meanings_of(roi.name)
        if roi is None or is_anatomy or roi.kind in _NEVER_TUMOR_TYPES:
            raise InputError(
                f"The scheme {scheme.name} does not fit {file.path}, whose ROI {number} is "
                f"{'no tumor' if roi else 'missing'}. State the numbers of its ROIs: "
                f"{list_rois(file.rois)}."
            )
    rois = [by_number[number] for number in numbers if number in by_number]
    return rois, [
        Segment(roi.name, roi.number, Tissue(scheme.reading[roi.number]), layer, meanings)
        for layer, roi in enumerate(rois)
        for meanings in [scheme.meanings[roi.number]]
    ]


def _choice(
    file: StructureSet, rois: Sequence[Roi], segments: Sequence[Segment], *, is_stated: bool = False
) -> RoiChoice:
    read = ", ".join(
        f'"{roi.shown_name}" as {"+".join(m for m in segment.meanings if m in TISSUE_OF_MEANING)}'
        for roi, segment in zip(rois, segments, strict=True)
    )
    notes = []
    if left_out := [roi for roi in file.rois if roi not in rois]:
        notes.append(f"These ROIs are left out: {list_rois(left_out)}.")
    unclosed = (roi for roi in left_out if _role(roi) is _RoiRole.TUMOR and roi.is_empty)
    if empty := [*unclosed, *(roi for roi in rois if is_stated and roi.is_empty)]:
        notes.append(f"There is no closed contour in {list_rois(empty)}.")
    if partly := [roi for roi in rois if roi.unclosed_count]:
        notes.append(f"The points and open contours of {list_rois(partly)} are left out.")
    why = "as you named them" if is_stated else "by their names"
    return RoiChoice(rois, segments, f"contours, {why}: {read}", notes, is_stated)


def _question(file: StructureSet, cause: str) -> SchemeNeeded:
    offered = offered_rois(file)
    example = ",".join(
        f"{roi.number}={word}" for roi, word in zip(offered, ("whole", "core"), strict=False)
    )
    return SchemeNeeded(
        f"{file.path} {cause}. Its ROIs that may be tumor are {list_rois(offered)}. Name the "
        f"scheme of their numbers, as in {example}; ROIs that it omits are left out."
    )
