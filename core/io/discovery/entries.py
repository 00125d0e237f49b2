"""A case that has been found but not read."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path

from gliomap.core.case import Modality
from gliomap.core.io.files.paths import real_file
from gliomap.core.io.formats.suffixes import data_files
from gliomap.core.io.roles.file_names import NamedFile
from gliomap.core.io.roles.role_patterns import RolePatterns


@dataclass(frozen=True)
class DicomStudy:
    """The files of one DICOM study. `digest` tells it from others, and names nobody.

    `patient` is a digest that the patient's studies share, or empty if the tags name no one.
    """

    digest: str = field(repr=False)
    files: tuple[Path, ...] = field(repr=False)
    patient: str = field(default="", repr=False)
    date: datetime.date | None = field(default=None, repr=False)


@dataclass(frozen=True)
class CaseEntry:
    """A case that has been found but not read. `load_case` takes it in place of a path.

    Attributes
    ----------
    id
        The case's name.
    folder
        The folder or zip file that holds it.
    files
        The volumes whose names give them a role.
    stem
        The part of their names that sets the case apart from others in the same folder.
    chosen
        The file by which it was opened, which wins over other candidates for its role.
    problem
        Why it cannot be loaded, if the search could already tell.
    spare
        The volumes without a role.
    study
        Its DICOM files, if it has any.
    description
        The dataset.json that describes it.
    roles
        The roles that a table of cases gives it, as pairs of what `load_case` takes in `roles`.
    patterns
        The patterns of names that give roles to its files or series.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, find_cases, save_image
    >>> save_image(np.ones((4, 4, 4)), Geometry((4, 4, 4), np.eye(4)), "exam_flair.nii")
    >>> (entry,) = find_cases(".")
    >>> entry.path.name, entry.private
    ('exam_flair.nii', False)
    """

    id: str
    folder: Path
    files: tuple[NamedFile, ...]
    stem: str = ""
    chosen: Path | None = None
    problem: str | None = None
    spare: tuple[Path, ...] = ()
    study: DicomStudy | None = None
    description: Path | None = None
    roles: tuple[tuple[str, str | Path], ...] = ()
    patterns: RolePatterns = ()

    @property
    def private(self) -> bool:
        """Whether the ID and the paths may name the patient, as a DICOM folder's often do."""
        return self.study is not None

    @property
    def path(self) -> Path:
        """The path to open to find the case again."""
        if self.study:
            return self.folder
        images = (file.path for file in self.files if isinstance(file.role, Modality))
        unnamed = self.spare[0] if self.stem and self.spare else self.folder
        return next(images, self.chosen or unnamed)

    @property
    def volume_files(self) -> tuple[Path, ...]:
        """The files of the images and labels: for a case in a zip file, its members."""
        named = [file.path for file in self.files]
        voxels = [data for path in named for data in data_files(path)]
        return tuple(dict.fromkeys([*named, *voxels, *(self.study.files if self.study else ())]))

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files on disk that the case is read from: for a case in a zip file, that file."""
        paths = [*self.volume_files, *([self.description] if self.description else ())]
        return tuple(dict.fromkeys(map(real_file, paths)))
