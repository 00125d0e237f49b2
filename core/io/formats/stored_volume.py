"""A volume file whose header has been read and found usable."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gliomap.core.case import Exam
from gliomap.core.errors import InputError
from gliomap.core.geometry.shear import shear_mm
from gliomap.core.geometry.volume import Array, Geometry, NiftiForms
from gliomap.core.io.files.limits import MAX_PACKING_RATIO, MAX_VOXELS
from gliomap.core.io.files.paths import file_size


@dataclass(frozen=True, eq=False)
class StoredVolume:
    """A volume whose header has been checked, and whose voxels are read on demand.

    Attributes
    ----------
    path, geometry
        Its file, or the folder of a DICOM series, and its grid.
    read
        Decodes the voxels, shaped as `geometry`, with a fourth axis if `layers` > 1.
    layers
        The number of values in each voxel.
    metadata
        The text fields of a MetaImage or NRRD header.
    qform_geometry
        The grid of the qform, where that disagrees with `geometry`.
    title
        Stands for the path in notes, where that may name the patient.
    remarks
        Notes from its reader.
    dicom_files, exam
        The files of a DICOM series, and the patient and date that they state.
    record
        The text in which gliomap recorded what the labels mean; empty in any other file.
    in_memory
        Whether it is an image that a script gave. Its `path` then only names the argument.
    """

    path: Path
    geometry: Geometry
    read: Callable[[], Array]
    layers: int = 1
    metadata: Mapping[str, str] = field(default_factory=dict)
    qform_geometry: Geometry | None = None
    title: str = ""
    remarks: tuple[str, ...] = ()
    dicom_files: tuple[Path, ...] = field(default=(), repr=False)
    exam: Exam | None = None
    record: str = field(default="", repr=False)
    in_memory: bool = False

    @property
    def forms(self) -> NiftiForms | None:
        """The fields of a NIfTI header that place the grid."""
        return self.geometry.forms

    @property
    def file(self) -> Path | None:
        """Its `path`, unless it is in memory."""
        return None if self.in_memory else self.path

    @property
    def name(self) -> str:
        """What to call the volume in a note."""
        return self.title or self.path.name

    @property
    def where(self) -> str:
        """What to call the volume in an error, with its path."""
        return f"{self.title} in {self.path}" if self.dicom_files else str(self.path)

    @property
    def is_flat(self) -> bool:
        """Whether it is a single slice."""
        return min(self.geometry.shape) < 2

    @property
    def notes(self) -> list[str]:
        """What the user should know about how it is read."""
        name, notes = self.name, list(self.remarks)
        if not self.geometry.is_oriented:
            notes.append(f"{name} does not state its orientation: left and right may be swapped.")
        elif self.qform_geometry is not None:
            notes.append(f"The qform and sform of {name} disagree; the sform is used.")
        if shift := shear_mm(self.geometry):
            notes.append(
                f"The grid of {name} is sheared, and is read so. A program that ignores shear "
                f"places some of its voxels {shift:.1f} mm or more elsewhere."
            )
        return notes

    def require_one_layer(self) -> None:
        """Raise `InputError` for a 4-D or color image."""
        if self.layers > 1:
            raise InputError(
                f"{self.path} holds {self.layers} values per voxel (a 4-D or color image). "
                + (
                    "Give one 3-D volume."
                    if self.in_memory
                    else "Save each volume as a 3-D file of its own."
                )
            )


def damaged_error(path: Path | str, cause: object) -> InputError:
    """Make the error for a file that is damaged or cut off."""
    return InputError(f"{path} is damaged or cut off ({cause}). Copy or download it again.")


def check_file_size(data: Path, voxel_bytes: int, is_packed: bool) -> None:
    """Raise `OSError` if the file is too short for its header's claim, before memory is taken."""
    size = file_size(data)
    if size * (MAX_PACKING_RATIO if is_packed else 1) < voxel_bytes:
        raise OSError(f"its {size:,} bytes cannot hold {voxel_bytes:,} bytes of voxels")


def not_real_error(path: Path) -> InputError:
    """Make the error for a volume of complex numbers or colors."""
    return InputError(f"{path} is not a volume of real numbers. Give a grayscale image.")


def checked_geometry(path: Path | str, shape: Sequence[int], affine: Array) -> Geometry:
    """Return the grid of the first three axes, or refuse an empty, huge or singular one."""
    size = " x ".join(map(str, shape))
    if len(shape) < 2 or min(shape) < 1:
        raise InputError(f"{path} is not an image: it has {size} voxels. Give a whole scan.")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"{path} has {size} voxels, more than the limit of {MAX_VOXELS:,}. "
            "Crop it or resample it to larger voxels."
        )
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(
            f"{path} has an affine that is singular or not finite, so its voxels have no position. "
            "Convert it again from its source."
        )
    x, y, z = (*shape, 1)[:3]
    return Geometry((x, y, z), np.asarray(affine, np.float64))
