"""A volume of tissue labels."""

import warnings
import zlib
from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError
from gliomap.core.geometry.boxes import bounding_box, common_box
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.geometry.voxels import lookup_table
from gliomap.core.label_record import LabelRecord, Motions
from gliomap.core.schemes import find_scheme
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue
from gliomap.core.upward import ShownInNotebooks, Upward

# A `LabelMap`, a `Segmentation`, a path, a nibabel or SimpleITK image, or an array.
LabelsLike: TypeAlias = Any

# Compared by identity: a caller who states no regions may be passing a file's raw values.
_UNSTATED_REGIONS = frozenset(Region)
_LEAST_RIM_VOXELS = 26  # fewer cannot enclose even one necrotic voxel
_USE_A_SCHEME = (
    "Read a label file with read_labels, or give its values and their scheme to "
    "LabelMap.from_scheme."
)


class NotTissues(InputError, ValueError):
    """An array does not hold a `Tissue` for each voxel of its grid."""


def tissue_digest(tissues: NDArray[np.uint8]) -> str:
    """Compute a checksum of an array's labeled voxels and their indices."""
    box = bounding_box(tissues)
    place = str([(side.start, side.stop) for side in box]).encode()
    return f"{zlib.crc32(tissues[box].tobytes('F'), zlib.crc32(place)):08x}"


def in_region(tissues: NDArray[np.uint8], region: Region) -> NDArray[np.bool_]:
    """Return the mask of those `Tissue` values in an array that belong to the region."""
    # A few comparisons of bytes are several times quicker than one look-up in a table.
    mask = np.zeros_like(tissues, dtype=np.bool_)
    for tissue in REGION_TISSUES[region]:
        mask |= tissues == tissue.value
    return mask


@dataclass(frozen=True, eq=False)
class LabelMap(ShownInNotebooks):
    """A segmentation: a `Tissue` for each voxel of a grid.

    Attributes
    ----------
    tissues
        The `Tissue` values.
    geometry
        Their grid.
    regions
        The regions that these labels distinguish. A BRATS 2012 reference has no enhancing tumor,
        a segmentation made without T1c has only the whole tumor, and one made without FLAIR and T2
        has only the other two. By default they are all three, but without the enhancing tumor if
        the highest value is 3, which raw BraTS files use for it.
    record
        How the labels came about. `current_record` also takes later edits into account.
    merged
        For a tissue that was read from a label which stands for several, all of those.
    ignored
        The voxels that count for nothing in a score, if there are any.
    follow
        For labels that were drawn on a sequence which is not registered yet, a function that
        places them by an alignment, or returns None if that does not move the sequence.

    Raises
    ------
    InputError
        If the array has another shape than the grid, or its values are not those of `Tissue`.
        Necrosis and non-enhancing tumor without any enhancement are taken for the raw values of a
        BraTS 2023 file, and refused, unless `regions` is stated.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Tissue
    >>> tissues = np.zeros((8, 8, 8), np.uint8)
    >>> tissues[2:5, 2:6, 3] = Tissue.EDEMA
    >>> LabelMap(tissues, Geometry(tissues.shape, np.eye(4))).cropped().geometry.shape
    (3, 4, 1)
    """

    tissues: NDArray[np.uint8]
    geometry: Geometry
    regions: frozenset[Region] = _UNSTATED_REGIONS
    record: LabelRecord = field(default_factory=LabelRecord)
    merged: Mapping[Tissue, tuple[Tissue, ...]] = field(default_factory=dict)
    ignored: NDArray[np.bool_] | None = None
    follow: "Callable[[LabelMap, Motions], LabelMap | None] | None" = field(
        default=None, repr=False
    )
    # A box outside which the array is known to be blank. Its values are checked there alone.
    _within: InitVar[Box | None] = field(default=None, kw_only=True)

    def __post_init__(self, _within: Box | None) -> None:
        """Check the array, and store other integer types as bytes."""
        tissues = np.asarray(self.tissues)
        for array in (tissues, self.ignored):
            if array is not None and array.shape != tuple(self.geometry.shape):
                raise NotTissues(
                    f"An array of shape {array.shape} is not on a grid of {self.geometry.shape}."
                )
        if tissues.dtype.kind not in "iu":
            raise NotTissues(f"Tissues are integers, not {tissues.dtype}. {_USE_A_SCHEME}")
        values = tissues if _within is None else tissues[_within]
        highest = values.max(initial=0)
        if highest > max(Tissue) or (values.dtype.kind == "i" and values.min(initial=0) < 0):
            raise NotTissues(
                f"Tissues are numbered from 0 to {max(Tissue):d}, and these values run from "
                f"{tissues.min()} to {highest}. {_USE_A_SCHEME}"
            )
        if self.regions is _UNSTATED_REGIONS:
            regions = frozenset(Region)
            if highest == Tissue.NON_ENHANCING:
                _question_raw_values(tissues)
                regions -= {Region.ENHANCING}  # the other two are the same in either reading
            object.__setattr__(self, "regions", regions)
        object.__setattr__(self, "tissues", tissues.astype(np.uint8, copy=False))
        if self.ignored is not None:
            object.__setattr__(self, "ignored", self.ignored.astype(np.bool_, copy=False))

    def __repr__(self) -> str:
        return f"<LabelMap: {np.count_nonzero(self.tissues):,} labeled in {self.geometry.summary}>"

    @classmethod
    def from_scheme(cls, values: Array, geometry: Geometry, scheme: str) -> "LabelMap":
        """Make labels from an array that is numbered as a label file is.

        Parameters
        ----------
        values
            Whole numbers of any data type.
        geometry
            Their grid.
        scheme
            The label scheme that they are in.

        Returns
        -------
        LabelMap
            The tissue of each voxel.

        Raises
        ------
        InputError
            If a value is not one of the scheme's.

        Examples
        --------
        >>> import numpy as np
        >>> from gliomap.core import Geometry, LabelMap, Tissue
        >>> grid = Geometry((1, 1, 2), np.eye(4))
        >>> labels = LabelMap.from_scheme(np.array([[[2.0, 3.0]]]), grid, "brats2023")
        >>> Tissue(labels.tissues[0, 0, 1]).name
        'ENHANCING'
        """
        found = find_scheme(scheme)
        if not np.isin(values, [0, *found.meanings]).all():
            raise NotTissues(f"The array has other values than {found.name}: {found.legend}.")
        tissues = lookup_table(found.reading)[values.astype(np.uint8)]
        ignored = np.isin(values, list(found.ignored)) if found.ignored else None
        return cls(tissues, geometry, found.regions, merged=found.merged, ignored=ignored)

    def to_nibabel(
        self, scheme: str | None = None, case: Any = None, *, on: str | None = None
    ) -> Any:
        """Return the labels as a nibabel image, as `save_labels` would write them.

        It has the qform, sform and unit of the NIfTI image that gave the labels their grid, and
        none of its text. Its header records the scheme, so gliomap reads it back as it was.

        Parameters
        ----------
        scheme
            The numbering: an edition's name, or a text such as `1=enhancing,2=necrosis,3=edema`.
            By default it is that of `case`, else brats2021.
        case
            The case on whose grid the labels are to lie. By default they lie on their own.
        on
            A sequence of `case`, to lie on its original grid instead.

        Returns
        -------
        nibabel.Nifti1Image
            A new image of bytes.

        Examples
        --------
        >>> from gliomap.sample_data import synthetic_case
        >>> image = synthetic_case(spacing=4.0).reference.to_nibabel("brats2023")
        >>> image.shape, int(image.get_fdata().max())
        ((40, 48, 40), 3)
        """
        return Upward.TO_NIBABEL(self, scheme, case, on)

    def to_sitk(self, scheme: str | None = None, case: Any = None, *, on: str | None = None) -> Any:
        """Return the labels as a SimpleITK image, which records their scheme.

        Parameters
        ----------
        scheme, case, on
            As for `to_nibabel`.

        Returns
        -------
        SimpleITK.Image
            A new image of bytes, placed in LPS millimeters.

        Raises
        ------
        InputError
            If the grid is sheared.

        Examples
        --------
        >>> from gliomap.sample_data import synthetic_case
        >>> synthetic_case(spacing=4.0).reference.to_sitk("brats2023").GetSpacing()
        (4.0, 4.0, 4.0)
        """
        return Upward.TO_SITK(self, scheme, case, on)

    def current_record(self) -> LabelRecord:
        """Return the record that holds for the tissues as they are now.

        Returns
        -------
        LabelRecord
            `record` itself, or only what outlasts an edit if the tissues have changed since.

        Examples
        --------
        >>> from gliomap.core import Tissue
        >>> from gliomap.sample_data import synthetic_case
        >>> from gliomap.segmentation import segment
        >>> labels = segment(synthetic_case(spacing=4.0)).labels
        >>> labels.tissues[0, 0, 0] = Tissue.EDEMA
        >>> print(labels.current_record().authorship)
        edited
        """
        if self.record.digest is None or self.record.digest == tissue_digest(self.tissues):
            return self.record
        return self.record.after_edit()

    def with_record(self, record: LabelRecord) -> "LabelMap":
        """Return the same labels with a record that describes their present tissues."""
        can_lapse = record.after_edit() != record
        digest = tissue_digest(self.tissues) if can_lapse else None
        return replace(self, record=replace(record, digest=digest))

    def on_grid(
        self, tissues: NDArray[np.uint8], grid: Geometry, ignored: NDArray[np.bool_] | None
    ) -> "LabelMap":
        """Return these labels with their tissues on another grid, without counting an edit."""
        placed = LabelMap(tissues, grid, self.regions, merged=self.merged, ignored=ignored)
        return placed.with_record(self.current_record())

    def aligned_as(self, other: "LabelMap") -> "LabelMap":
        """Return these labels as they lie in the alignment that the other labels were made on."""
        return self.aligned_by(other.record.motions)

    def aligned_by(self, motions: Motions | None) -> "LabelMap":
        """Return these labels as they lie once the sequence that they were drawn on has moved."""
        return (self.follow(self, motions) if self.follow and motions else None) or self

    def mask(self, region: Region) -> NDArray[np.bool_]:
        """Return the binary mask of a region.

        Parameters
        ----------
        region
            The whole tumor, the core or the enhancing tumor.

        Returns
        -------
        mask
            True inside the region, shaped like `tissues`.

        Examples
        --------
        >>> import numpy as np
        >>> from gliomap.core import Geometry, LabelMap, Region, Tissue
        >>> tissues = np.array([[[0, Tissue.EDEMA, Tissue.NECROSIS]]], np.uint8)
        >>> LabelMap(tissues, Geometry((1, 1, 3), np.eye(4))).mask(Region.CORE).tolist()
        [[[False, False, True]]]
        """
        # Unlike `zeros_like`, this takes no memory for the empty slices.
        mask = np.zeros(self.tissues.shape, np.bool_, "F" if np.isfortran(self.tissues) else "C")
        box = bounding_box(self.tissues)
        mask[box] = in_region(self.tissues[box], region)
        return mask

    def copy_box(self, box: Box, regions: frozenset[Region], record: LabelRecord) -> "LabelMap":
        """Copy the tissues in a box onto a blank grid, with other regions and another record."""
        # Untouched pages of zeros cost neither time nor memory, however large the grid.
        tissues = np.zeros(self.tissues.shape, np.uint8, "F" if np.isfortran(self.tissues) else "C")
        tissues[box] = self.tissues[box]
        return LabelMap(
            tissues, self.geometry, regions, record, self.merged, self.ignored, _within=box
        )

    def cropped(self) -> "LabelMap":
        """Return the same labels on the smallest grid that holds them."""
        if self.ignored is None:
            box = bounding_box(self.tissues)
            return self.on_grid(self.tissues[box], self.geometry.cropped(box), None)
        box = common_box([self.tissues, self.ignored])
        return self.on_grid(self.tissues[box], self.geometry.cropped(box), self.ignored[box])


def labels_of(given: object) -> LabelMap | None:
    """Return labels, or those that a result such as a `Segmentation` holds; otherwise None."""
    labels = getattr(given, "labels", given)
    return labels if isinstance(labels, LabelMap) else None


def _question_raw_values(values: Array) -> None:
    """Refuse or warn of values up to 3, which is enhancing tumor in newer BraTS files."""
    message = (
        "These values look like those of a BraTS file, where 3 is enhancing tumor; as a Tissue, 3 "
        f"is non-enhancing tumor. {_USE_A_SCHEME} If they are tissues, state the regions too."
    )
    # A tumor that does not enhance is common, but hardly one that is necrotic as well.
    is_sizable = np.count_nonzero(values == Tissue.NON_ENHANCING.value) >= _LEAST_RIM_VOXELS
    if is_sizable and (values == Tissue.NECROSIS.value).any():
        raise NotTissues(message)
    warnings.warn(f"{message} Until then, the enhancing tumor is not known.", stacklevel=4)
