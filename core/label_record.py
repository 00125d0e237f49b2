"""The record of how labels were made, which is saved with them and read back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.signatures import ImageSignature

Motions = Mapping[str, NDArray[np.float64]]


class OutlineDoubt(StrEnum):
    """The check reasons that judge a method's outline, and so lapse when a person edits it.

    All others stay: an edit repairs no image, and may not have added a lesion that was left out.
    Saved labels and workspaces hold these sentences, so add to them, but reword none.
    """

    NOTHING_FOUND = "nothing found; this does not exclude a tumor"
    ASC_FINDS_ONE = "asc does find a tumor here"
    VAGUE = "much of the outline is thin or has no clear boundary"
    CLUSTERS_DISAGREE = "the tumor clusters and the final outline disagree"
    TREES_DISAGREE = "the trees disagree about much of the outline"
    ASC_DISAGREES = "the trained model and asc draw different outlines"
    MAY_BE_NO_TUMOR = "a lesion is small, thin or faint, and may be no tumor"
    VAGUE_CORE = "the core is hard to tell from edema"
    NEW_IN_FLAIR = "a new bright spot in FLAIR is not outlined; the subtraction shows it"
    BY_SUBTRACTION = "a nodule was found only by subtracting another exam"


class Authorship(StrEnum):
    """Who drew the labels, as far as gliomap knows.

    A method drew `AUTOMATIC` labels, a person changed `EDITED` ones, and a person drew `MANUAL`
    ones from the start. Labels from a file that does not say are `UNKNOWN`.

    Examples
    --------
    >>> from gliomap.core import Authorship
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import segment
    >>> labels = segment(synthetic_case(spacing=4.0)).labels
    >>> labels.current_record().authorship is Authorship.AUTOMATIC
    True
    """

    UNKNOWN = "unknown"
    AUTOMATIC = "automatic"
    EDITED = "edited"
    MANUAL = "manual"


@dataclass(frozen=True)
class ExamMark:
    """What tells an exam from others, without naming the patient.

    Attributes
    ----------
    images
        The signature of each sequence, as it was acquired.
    studies
        A one-way hash of each DICOM study that the sequences come from.
    """

    images: Mapping[str, ImageSignature] = field(default_factory=dict, repr=False)
    studies: frozenset[str] = frozenset()


@dataclass(frozen=True)
class LabelRecord:
    """How labels came about, and how far to trust them.

    Attributes
    ----------
    authorship
        Whether a method drew them, a person changed its result, or a person drew them all.
    method, parameters, version
        The method that drew them or that they started from, its parameters, and gliomap's version.
        Another program's method has no version.
    check_reasons
        Why a person should check them.
    notes
        What they cannot show. They are saved, so they name no patient and no file.
    exam
        The exam that they belong to.
    motions
        The alignment that they were made on: for each registered sequence, the rigid 4 x 4
        transform from its own RAS+ millimeters to the labels'.
    digest
        A checksum of the tissues that the record describes, by which an edit is noticed.

    Examples
    --------
    >>> from gliomap.core import Authorship, LabelRecord, load_labels, save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> record = LabelRecord(Authorship.MANUAL, notes=("Drawn on FLAIR only.",))
    >>> labels = synthetic_case(spacing=4.0).reference.with_record(record)
    >>> notes = save_labels(labels, "rater.nii.gz")
    >>> load_labels("rater.nii.gz").current_record().notes
    ('Drawn on FLAIR only.',)
    """

    authorship: Authorship = Authorship.UNKNOWN
    method: str | None = None
    parameters: Mapping[str, str | int | float] = field(default_factory=dict)
    version: str | None = None
    check_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    exam: ExamMark | None = field(default=None, repr=False)
    motions: Motions = field(default_factory=dict, repr=False, compare=False)
    digest: str | None = field(default=None, repr=False, compare=False)

    def after_edit(self) -> "LabelRecord":
        """Return what still holds once the voxels have changed."""
        was_automatic = self.authorship is Authorship.AUTOMATIC
        return replace(
            self,
            authorship=Authorship.EDITED if was_automatic else self.authorship,
            check_reasons=tuple(why for why in self.check_reasons if why not in set(OutlineDoubt)),
            digest=None,
        )

    def by_a_person(self) -> "LabelRecord":
        """Return the record of labels that a person is said to have changed."""
        if self.authorship is Authorship.MANUAL:
            return self
        return replace(self.after_edit(), authorship=Authorship.EDITED)

    def moved(self, motion: NDArray[np.float64]) -> "LabelRecord":
        """Return the record of the same labels after a 4 x 4 transform of their millimeters."""
        return replace(self, motions={name: motion @ one for name, one in self.motions.items()})
