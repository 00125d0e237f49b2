"""One patient's exam."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from gliomap.core.labels import LabelMap
from gliomap.core.volume import Array, Geometry


class Modality(StrEnum):
    T1 = "T1"
    T1C = "T1c"
    T2 = "T2"
    FLAIR = "FLAIR"


@dataclass(frozen=True, eq=False)
class Scan:
    """Images on one grid: all that a segmentation method is given.

    The images hold finite values, in the data type and memory order they were read in.
    """

    images: Mapping[Modality, Array]
    geometry: Geometry
    after_surgery: bool = False


@dataclass(frozen=True, eq=False)
class Case:
    """A scan with its name, its reference labels if it has any, and notes on how it was read."""

    id: str
    scan: Scan
    reference: LabelMap | None = None
    notes: tuple[str, ...] = ()
