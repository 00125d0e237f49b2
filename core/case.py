"""One patient's exam."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from gliomap.core.labels import LabelMap
from gliomap.core.volume import Array, Geometry, NiftiForms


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
    """A scan with its name, its reference labels if it has any, and notes on how it was read.

    `scheme` names the case's own label scheme. `files` are the sources of the images, `inputs`
    every file that an export must not replace, and `forms` what a NIfTI export copies to lie
    exactly on its source.
    """

    id: str
    scan: Scan
    reference: LabelMap | None = None
    notes: tuple[str, ...] = ()
    scheme: str | None = None
    files: Mapping[Modality, Path] = field(default_factory=dict)
    reference_file: Path | None = None
    inputs: tuple[Path, ...] = ()
    forms: NiftiForms | None = None
