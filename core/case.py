"""One patient's exam: its images, its labels and where they came from."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gliomap.core.geometry.volume import Array, Geometry, NiftiForms, Volume
from gliomap.core.label_map import LabelMap, LabelsLike
from gliomap.core.progress import Progress
from gliomap.core.upward import ShownInNotebooks, Upward

# A nibabel or SimpleITK image, an array, or a path.
ImageLike: TypeAlias = Any
# A `Case`, its path or `CaseEntry`, a `Scan`, or a mapping of roles to images.
CaseLike: TypeAlias = Any


class Modality(StrEnum):
    """An MRI sequence: T1, contrast-enhanced T1 (T1c), T2 or FLAIR.

    Examples
    --------
    >>> from gliomap.core import Modality
    >>> from gliomap.sample_data import synthetic_case
    >>> synthetic_case(spacing=4.0).scan.images[Modality.FLAIR].shape
    (40, 48, 40)
    """

    T1 = "T1"
    T1C = "T1c"
    T2 = "T2"
    FLAIR = "FLAIR"


@dataclass(frozen=True, eq=False)
class Scan:
    """The images of an exam on one grid: all that a segmentation method is given.

    Attributes
    ----------
    images
        Each sequence's finite voxels, in the data type and memory order they were read in.
    geometry
        The grid that the images share.
    after_surgery
        Whether the exam is from after surgery, as the user or the names of BraTS 2024 say. If it is
        None, a method judges by the images.
    originals
        The images that had to be resampled or moved, as they were acquired.
    motions
        In a prepared scan, the rigid 4 x 4 transform of each registered sequence, from its own RAS+
        millimeters to the scan's.
    brain
        The brain mask of a prepared scan that is not skull-stripped.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, Modality, Scan
    >>> flair = np.zeros((4, 4, 2), np.int16)
    >>> scan = Scan({Modality.FLAIR: flair}, Geometry((4, 4, 2), np.eye(4)))
    >>> Modality.T1C in scan.images
    False
    """

    images: Mapping[Modality, Array]
    geometry: Geometry
    after_surgery: bool | None = None
    originals: Mapping[Modality, Volume] = field(default_factory=dict)
    motions: Mapping[Modality, NDArray[np.float64]] = field(default_factory=dict)
    brain: NDArray[np.bool_] | None = None

    def __repr__(self) -> str:
        return f"<Scan: {', '.join(self.images) or 'no sequence'}; {self.geometry.summary}>"

    @property
    def motions_key(self) -> frozenset[tuple[Modality, bytes]]:
        """A value that changes whenever a sequence is moved."""
        return frozenset((name, motion.tobytes()) for name, motion in self.motions.items())

    def as_acquired(self, modality: Modality) -> Volume:
        """Return a sequence on its own grid, as it was before any resampling."""
        return self.originals.get(modality) or Volume(self.images[modality], self.geometry)


@dataclass(frozen=True, eq=False)
class Source:
    """How a sequence is stored, so that an export can lie exactly on it.

    Attributes
    ----------
    geometry
        The grid of the stored image.
    forms
        The qform and sform of a NIfTI file.
    dicom_files
        The files of a DICOM series.
    """

    geometry: Geometry
    forms: NiftiForms | None = None
    dicom_files: tuple[Path, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Exam:
    """The patient that DICOM tags name, and the date. They are shown, but saved on request only."""

    patient_name: str | None = field(default=None, repr=False)
    patient_id: str | None = field(default=None, repr=False)
    birth_date: datetime.date | None = field(default=None, repr=False)
    date: datetime.date | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Origin:
    """The arguments with which `load_case` opens a case again."""

    path: Path
    roles: Mapping[str, str | Path] = field(default_factory=dict)
    scheme: str | None = None
    with_reference: bool = True
    take_grid: bool = False


@dataclass(frozen=True, eq=False)
class Case(ShownInNotebooks):
    """A scan with its name, its reference labels, and a record of how it was read.

    Attributes
    ----------
    id
        The name of the case.
    scan
        The images.
    reference
        The reference labels, if there are any.
    notes
        Sentences for the user on how the case was read.
    scheme
        The name of the case's own label scheme.
    files
        The file that each image was read from.
    reference_file
        The file that the reference was read from.
    inputs
        Every file that an export must not replace.
    forms
        The qform and sform that a NIfTI export copies, to lie exactly on its source.
    sources
        How each sequence is stored.
    other_images
        Images on the scan's grid that were given but have no role. They are only viewed. The exam's
        further series are not read with it: see `list_series`.
    exam
        The patient from DICOM tags, and the date as `exam_date` finds it.
    private
        Whether the ID and the paths may name the patient, as a DICOM folder's often do.
    origin
        How to open the case again.
    reference_as_drawn
        The sequence on whose original grid the reference was drawn, and the labels on that grid.
        They move with that sequence when it is registered.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> print(case.id, *case.scan.images)
    synthetic-0 T1 T1c T2 FLAIR
    >>> case.reference.geometry.matches(case.scan.geometry)
    True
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
    sources: Mapping[Modality, Source] = field(default_factory=dict)
    other_images: Mapping[str, Array] = field(default_factory=dict)
    exam: Exam = Exam()
    private: bool = False
    origin: Origin | None = None
    reference_as_drawn: tuple[Modality, LabelMap] | None = None

    def __repr__(self) -> str:
        name = "(private)" if self.private else repr(self.id)
        images = ", ".join([*self.scan.images, *(["reference"] if self.reference else [])])
        return f"<Case {name}: {images or 'no sequence'}; {self.scan.geometry.summary}>"

    @staticmethod
    def from_images(
        *,
        t1: ImageLike = None,
        t1c: ImageLike = None,
        t2: ImageLike = None,
        flair: ImageLike = None,
        reference: LabelsLike = None,
        affine: ArrayLike | None = None,
        scheme: str | None = None,
        take_grid: bool = False,
        id: str = "images",
        progress: Progress | None = None,
    ) -> "Case":
        """Make a case of images in memory, as `load_case` does of their files.

        The images are copied and never changed. They may be of different kinds and grids.

        Parameters
        ----------
        t1, t1c, t2, flair
            Each a nibabel or SimpleITK image, an array, or the path of a volume. One is enough.
        reference
            The reference labels: any of those, or a `LabelMap`.
        affine
            For the arrays, the 4 x 4 transform from their indices to RAS+ millimeters.
        scheme
            The reference's label scheme. It is needed unless the image records it, or all schemes
            that fit its values give the same result.
        take_grid
            Place the reference on the images voxel for voxel, whatever its affine.
        id
            The case's name, which messages and outputs show.
        progress
            Can cancel the reading.

        Returns
        -------
        Case
            The scan, the reference, and notes on how they were read.

        Raises
        ------
        SchemeNeeded
            If the schemes that fit the reference give different results.
        InputError
            For any other bad input.

        Examples
        --------
        >>> import nibabel
        >>> from gliomap.core import Case, Modality
        >>> from gliomap.sample_data import synthetic_case
        >>> scan = synthetic_case(spacing=4.0).scan
        >>> flair = nibabel.Nifti1Image(scan.images[Modality.FLAIR], scan.geometry.affine)
        >>> case = Case.from_images(flair=flair, t2=scan.images[Modality.T2], affine=flair.affine)
        >>> print(*case.scan.images)
        T2 FLAIR
        """
        given = zip(Modality, (t1, t1c, t2, flair), strict=True)
        case: Case = Upward.CASE_FROM_IMAGES(
            {modality: image for modality, image in given if image is not None},
            reference,
            affine=affine,
            scheme=scheme,
            take_grid=take_grid,
            case_id=id,
            progress=progress,
        )
        return case

    def with_after_surgery(self, after_surgery: bool | None) -> "Case":
        """Say whether the exam is from after surgery, which decides if a cavity is looked for.

        Parameters
        ----------
        after_surgery
            True or False, or None to leave it to the images.

        Returns
        -------
        case
            The same case, with that in its `scan`.

        Examples
        --------
        >>> from gliomap.sample_data import synthetic_case
        >>> case = synthetic_case(spacing=4.0, variants="resection")
        >>> case.scan.after_surgery, case.with_after_surgery(True).scan.after_surgery
        (None, True)
        """
        if after_surgery is self.scan.after_surgery:
            return self
        return replace(self, scan=replace(self.scan, after_surgery=after_surgery))
