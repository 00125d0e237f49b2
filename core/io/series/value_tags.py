"""The DICOM tags that say what a frame's values are: b-value, real-world mapping and unit."""

import re
import struct
from contextlib import suppress
from typing import Any, NamedTuple

from pydicom import Dataset

from gliomap.core.io.formats.dicom.frames import frame_value, suppress_warnings
from gliomap.core.io.formats.dicom.headers import text
from gliomap.core.io.formats.dicom.slices import first_number

# Where each manufacturer put it before the standard had a tag.
_PRIVATE_B_VALUES = {"SIEMENS": 0x0019100C, "GE": 0x00431039, "PHILIPS": 0x20011003}
_GE_OFFSET = 1e9  # which some versions add to the b-value
_UNIT = re.compile(r"[^\x00-\x1f]{1,24}")
_NO_UNIT = ("us", "1", "normalized", "no units", "unspecified")


class ValueTags(NamedTuple):
    """A frame's b-value, the slope and intercept from stored to real values, and their unit.

    `has_table` says that the real values are given by a lookup table, which is not applied.
    """

    b_value: float | None = None
    mapping: tuple[float, float] | None = None
    unit: str = ""
    is_color: bool = False
    has_table: bool = False


def value_tags(header: Dataset, frame: int) -> ValueTags:
    """Read them for one frame. Tags that cannot be decoded count as missing."""
    with suppress_warnings():
        photometry = text(header, "PhotometricInterpretation")
        found = ValueTags(is_color=bool(photometry) and not photometry.startswith("MONOCHROME"))
        with suppress(Exception):  # pydicom raises a dozen kinds
            found = found._replace(b_value=_b_value(header, frame))
        with suppress(Exception):
            found = found._replace(unit=_unit(frame_value(header, frame, "RescaleType")))
        with suppress(Exception):
            item = _grouped(header, frame, "RealWorldValueMappingSequence")
            if item is not None and (slope := first_number(item.get("RealWorldValueSlope"))):
                mapping = slope, first_number(item.get("RealWorldValueIntercept"))
                codes = item.get("MeasurementUnitsCodeSequence")
                unit = _unit(text(codes[0], "CodeValue")) if codes else ""
                return found._replace(mapping=mapping, unit=unit)
            return found._replace(has_table=item is not None)
    return found


def _grouped(header: Dataset, frame: int, keyword: str) -> Dataset | None:
    """Return the first item of a sequence: the frame's own, the shared one, or the file's."""
    own, shared = (header.get(f"{n}FunctionalGroupsSequence") for n in ("PerFrame", "Shared"))
    places = (*(own[frame : frame + 1] if own else ()), *(shared or ()), header)
    return next((place.get(keyword)[0] for place in places if place.get(keyword)), None)


def _b_value(header: Dataset, frame: int) -> float | None:
    diffusion = _grouped(header, frame, "MRDiffusionSequence") or header
    value = diffusion.get("DiffusionBValue")
    maker = text(header, "Manufacturer").upper()
    tag = next((tag for name, tag in _PRIVATE_B_VALUES.items() if maker.startswith(name)), None)
    if value is None and tag is not None and tag in header:
        value = header[tag].value
        if isinstance(value, bytes) and maker.startswith("PHILIPS"):  # stored without its type
            value = struct.unpack("<f", value)[0]
        elif isinstance(value, bytes):
            value = value.decode().replace("\\", " ")
    return None if value is None else round(first_number(value) % _GE_OFFSET)


def _unit(stated: Any) -> str:
    unit = str(stated or "").strip()
    return unit if _UNIT.fullmatch(unit) and unit.casefold() not in _NO_UNIT else ""
