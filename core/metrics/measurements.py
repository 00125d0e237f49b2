"""Measurements of a segmentation: volumes, and each lesion's side and diameters."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gliomap.core.case import Case, Scan
from gliomap.core.data_frames import data_frame
from gliomap.core.errors import wrong_argument
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Box, Geometry, Point, Voxel
from gliomap.core.label_map import LabelMap, LabelsLike, labels_of
from gliomap.core.label_record import LabelRecord
from gliomap.core.metrics.components import Components
from gliomap.core.metrics.diameters import Diameters, Exclusion
from gliomap.core.metrics.grouped_arrays import as_tuples
from gliomap.core.metrics.lesion_diameters import (
    LesionDiameters,
    acquired_thickness_mm,
    measure_lesions,
)
from gliomap.core.metrics.lesion_separation import separate_lesions
from gliomap.core.metrics.lesion_voxels import LesionVoxels
from gliomap.core.metrics.midline import Midline, find_midline
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.schemes.scheme import Merged, merged_name
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue
from gliomap.core.upward import ShownInNotebooks, Upward

Side = Literal["left", "right", "both"]

# A lesion is on "both" sides if each holds this fraction of it. It is not 0, since swelling
# pushes a little of a one-sided lesion over the midline.
_MIN_SIDE_FRACTION = 0.1
# A smaller piece is a speck, and no lesion. These are balls of 4.6 and 6.6 mm.
SPECK_ML = {LesionKind.ENHANCING: 0.05, LesionKind.NON_ENHANCING: 0.15}
# Less edema is given no diameters.
_LEAST_IN_FLAIR_MM3 = 100.0
# The tissues that are reported beside the regions. A tissue's volume is known only if the labels
# distinguish the regions given here.
REGIONS_NEEDED_FOR: dict[Tissue, tuple[Region, ...]] = {
    Tissue.EDEMA: (Region.WHOLE, Region.CORE),
    Tissue.NECROSIS: (Region.ENHANCING,),
    Tissue.NON_ENHANCING: (Region.WHOLE, Region.ENHANCING),
    Tissue.CAVITY: (),
}


@dataclass(frozen=True, slots=True)
class Lesion:
    """A connected component of the whole tumor, or the part of one around a measurable core.

    Attributes
    ----------
    center
        The voxel of the lesion whose three slices show the most of it.
    box
        Its bounding box.
    volume_ml
        The volume of all its tissues: that of its core, if the labels do not tell the whole tumor.
    tissues_ml
        The volume of each tissue that it has.
    side
        The patient's side, or None if no midline was given.
    diameters
        The RANO diameters of its solid enhancing part, or None if nothing in it enhances.
    center_mm
        The place of `center` in RAS+ millimeters.
    outer_diameters
        Those across an enhancing ring and what it encloses, which never count; otherwise None.
    flair_diameters
        Those of all its tissues, as FLAIR shows them. None under 0.1 mL, and if it is a ring or its
        enhancement is measurable, since what lies around those is mostly edema.
    """

    center: Voxel
    box: Box
    volume_ml: float
    tissues_ml: Mapping[Tissue, float]
    side: Side | None
    diameters: Diameters | None
    center_mm: Point
    outer_diameters: Diameters | None = None
    flair_diameters: Diameters | None = None

    def diameters_of(self, kind: LesionKind) -> Diameters | None:
        """Return `diameters` or `flair_diameters`."""
        return self.diameters if kind is LesionKind.ENHANCING else self.flair_diameters

    @property
    def is_speck(self) -> bool:
        """Whether it is under 0.15 mL, less than 0.05 mL enhances, and nothing is measurable."""
        enhancing_ml = self.tissues_ml.get(Tissue.ENHANCING, 0.0)
        return (
            round(self.volume_ml, 9) < SPECK_ML[LesionKind.NON_ENHANCING]
            and round(enhancing_ml, 9) < SPECK_ML[LesionKind.ENHANCING]
            and not (self.diameters and self.diameters.measurable)
            and not (self.flair_diameters and self.flair_diameters.measurable)
        )

    @property
    def listed_diameters(self) -> tuple[Diameters, ...]:
        """All its diameters, the measurable first. A ring's stand for those of its thin wall."""
        found = [one for one in (self.diameters, self.outer_diameters, self.flair_diameters) if one]
        if self.outer_diameters:
            found = [one for one in found if one.exclusion is not Exclusion.THIN_WALL]
        return tuple(sorted(found, key=lambda one: not one.measurable))


@dataclass(frozen=True)
class Measurements(ShownInNotebooks):
    """The volumes and lesions of one segmentation.

    Attributes
    ----------
    tissues_ml
        The volume of each value of the labels that occurs. One that is in `merged` holds several
        tissues; `volume_ml` and `merged_ml` tell them apart.
    regions_ml
        The volume of each region; None for one that the labels do not distinguish.
    lesions
        The lesions, the largest first. Specks are among them.
    record
        How the labels came about, and how far to trust them.
    merged
        For a value of the labels that stands for several tissues, all of those.
    lesion_voxels
        The voxels of each lesion, numbered by its index in `lesions`.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Region, Tissue, measure
    >>> tissues = np.full((20, 10, 10), Tissue.EDEMA, np.uint8)
    >>> tissues[:5] = Tissue.NECROSIS
    >>> found = measure(LabelMap(tissues, Geometry(tissues.shape, np.eye(4))))
    >>> found.volume_ml(Region.CORE), found.volume_ml(Tissue.EDEMA), len(found.lesions)
    (0.5, 1.5, 1)
    """

    tissues_ml: Mapping[Tissue, float]
    regions_ml: Mapping[Region, float | None]
    lesions: tuple[Lesion, ...]
    record: LabelRecord = field(default_factory=LabelRecord)
    merged: Merged = field(default_factory=dict)
    lesion_voxels: LesionVoxels | None = field(default=None, repr=False, compare=False)

    def __repr__(self) -> str:
        known = (f"{name} {ml:.1f} mL" for name, ml in self.regions_ml.items() if ml is not None)
        return f"<Measurements: {', '.join([*known, f'{len(self.listed_lesions)} lesion(s)'])}>"

    def to_pandas(self, case: Case | None = None) -> Any:
        """Return the rows of `save_measurements` as a table: the total, and then each lesion.

        Parameters
        ----------
        case
            The case that was measured. The rows name it, unless its ID may name the patient.

        Returns
        -------
        pandas.DataFrame
            The columns of the CSV file. What is not known is NaN.
        """
        columns, rows = Upward.MEASUREMENT_TABLE(self, case)
        return data_frame(rows, columns)

    @property
    def regions(self) -> frozenset[Region]:
        """The regions that the labels distinguish."""
        return frozenset(region for region, ml in self.regions_ml.items() if ml is not None)

    @cached_property
    def listed_lesions(self) -> Mapping[int, Lesion]:
        """The lesions that are no specks, by their numbers: their places in `lesions`, from 1."""
        return {n: one for n, one in enumerate(self.lesions, start=1) if not one.is_speck}

    @cached_property
    def specks(self) -> tuple[Lesion, ...]:
        """The other lesions. Tables sum them in one line, and the totals include them."""
        listed = self.listed_lesions
        return tuple(one for n, one in enumerate(self.lesions, start=1) if n not in listed)

    def volume_ml(self, part: Region | Tissue, lesion: Lesion | None = None) -> float | None:
        """Return the volume of a region or tissue.

        Parameters
        ----------
        part
            The region or tissue.
        lesion
            The lesion to count in. By default, the whole segmentation.

        Returns
        -------
        volume
            Milliliters, or None if the labels do not distinguish the part.
        """
        if isinstance(part, Region):
            is_known, members = part in self.regions, REGION_TISSUES[part]
        else:
            needed, members = REGIONS_NEEDED_FOR.get(part, ()), (part,)
            is_known = self.regions.issuperset(needed) and not self._is_merged(part)
        if not is_known:
            return None
        return sum((lesion or self).tissues_ml.get(tissue, 0.0) for tissue in members)

    def sum_ml(self, part: Region | Tissue, lesions: Iterable[Lesion]) -> float | None:
        """Return the volume of a region or tissue in several lesions, such as the `specks`.

        Parameters
        ----------
        part
            The region or tissue.
        lesions
            The lesions to count in.

        Returns
        -------
        volume
            Milliliters, or None if the labels do not distinguish the part.
        """
        if self.volume_ml(part) is None:
            return None
        members = REGION_TISSUES[part] if isinstance(part, Region) else (part,)
        volumes = (item for lesion in lesions for item in lesion.tissues_ml.items())
        return sum((ml for tissue, ml in volumes if tissue in members), 0.0)

    def merged_ml(self, lesion: Lesion | None = None) -> dict[str, float]:
        """Return the volume of each group of tissues that the labels do not tell apart.

        Parameters
        ----------
        lesion
            The lesion to count in. By default, the whole segmentation.

        Returns
        -------
        volumes
            Milliliters by a name such as "necrosis or non-enhancing tumor".
        """
        return {merged_name(group): self.group_ml(group, lesion) for group in self.merged.values()}

    def group_ml(self, group: Collection[Tissue], lesion: Lesion | None = None) -> float:
        """Add up the volumes of the values that stand only for tissues of a group."""
        found = (lesion or self).tissues_ml.items()
        return sum((ml for t, ml in found if {*self.merged.get(t, (t,))} <= {*group}), 0.0)

    def _is_merged(self, tissue: Tissue) -> bool:
        return any(tissue in group for group in self.merged.values())

    @property
    def product_sum_mm2(self) -> float | None:
        """The sum of the measurable enhancing products; None if enhancement is not known."""
        return self._sum(Region.ENHANCING, (lesion.diameters for lesion in self.lesions))

    @property
    def flair_product_sum_mm2(self) -> float | None:
        """The sum of the measurable products in FLAIR; None if the whole tumor is not known."""
        return self._sum(Region.WHOLE, (lesion.flair_diameters for lesion in self.lesions))

    def _sum(self, region: Region, found: Iterable[Diameters | None]) -> float | None:
        if self.regions_ml[region] is None:
            return None
        return sum((one.product_mm2 for one in found if one and one.measurable), 0.0)

    def with_diameters(self, placed: Iterable[Diameters]) -> "Measurements":
        """Return these measurements with diameters that were placed by hand.

        Parameters
        ----------
        placed
            Each replaces those of its kind in the lesion that it runs through, if there is one.

        Returns
        -------
        measurements
            A copy, if any were placed.
        """
        if not placed:  # each frame asks, and a copy would sort out the specks again
            return self
        lesions = list(self.lesions)
        for one in placed:
            owner = self.lesion_voxels.owner_of(one) if self.lesion_voxels else None
            if owner is not None and one.kind is LesionKind.ENHANCING:
                lesions[owner] = replace(lesions[owner], diameters=one)
            elif owner is not None:
                lesions[owner] = replace(lesions[owner], flair_diameters=one)
        return replace(self, lesions=tuple(lesions))


def measure_in_scan(
    labels: LabelsLike,
    scan: Scan | Case,
    midline: Midline | None = None,
    *,
    scheme: str | None = None,
    affine: ArrayLike | None = None,
) -> Measurements:
    """Measure a segmentation, with the midline and slice thickness taken from its scan.

    The thicknesses are those of T1c and FLAIR as acquired. Lesions have no side if the scan's file
    states no orientation. See `measure` for the rest.

    Parameters
    ----------
    labels
        The segmentation, in any form that `score` takes.
    scan
        The images that it belongs to, or their case.
    midline
        The midsagittal plane, if it is known already.
    scheme, affine
        As for `score`.

    Returns
    -------
    measurements
        The volumes, and each lesion with its side and diameters.

    Examples
    --------
    >>> from gliomap.core import measure_in_scan
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> measure_in_scan(case.reference, case.scan).lesions[0].side
    'right'
    """
    if not isinstance(scan, Scan | Case):
        raise wrong_argument("scan", scan, "the Case that the labels belong to, or its scan")
    case, scan = (scan, scan.scan) if isinstance(scan, Case) else (None, scan)
    labels = labels_of(labels) or Upward.AS_LABELS(labels, case, scheme=scheme, affine=affine)
    measured = partial(
        measure,
        acquired_thickness_mm=acquired_thickness_mm(scan, LesionKind.ENHANCING),
        flair_thickness_mm=acquired_thickness_mm(scan, LesionKind.NON_ENHANCING),
    )
    if not scan.geometry.is_oriented:
        found = measured(labels)
        note = "The images do not state their orientation, so no lesion is given a side."
        return replace(found, record=replace(found.record, notes=(*found.record.notes, note)))
    midline = midline or (find_midline(scan) if scan.images else None)
    return measured(labels, midline)


def measure(
    labels: LabelsLike,
    midline: Midline | None = None,
    *,
    acquired_thickness_mm: float = 0.0,
    flair_thickness_mm: float | None = None,
    scheme: str | None = None,
    affine: ArrayLike | None = None,
) -> Measurements:
    """Measure a segmentation's volumes, and find its lesions and their RANO diameters [1]_.

    Parameters
    ----------
    labels
        The segmentation, in any form that `score` takes.
    midline
        The midsagittal plane. Without one, lesions have no side.
    acquired_thickness_mm
        The slice thickness of an image that was resampled from slices thicker than its grid's.
    flair_thickness_mm
        That of FLAIR, if it is another.
    scheme, affine
        As for `score`.

    Returns
    -------
    measurements
        The volumes and the lesions.

    References
    ----------
    .. [1] P. Y. Wen et al., "Updated response assessment criteria for high-grade gliomas: Response
       Assessment in Neuro-Oncology working group", Journal of Clinical Oncology 28(11), 1963-1972,
       2010. doi:10.1200/JCO.2009.26.3541

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Tissue, measure
    >>> tissues = np.zeros((40, 40, 10), np.uint8)
    >>> tissues[5:25, 5:25, 2:7] = Tissue.ENHANCING
    >>> tissues[30:35, 30:35, 2:6] = Tissue.ENHANCING
    >>> found = measure(LabelMap(tissues, Geometry(tissues.shape, np.eye(4))))
    >>> [(round(one.volume_ml, 1), one.diameters.measurable) for one in found.lesions]
    [(2.0, True), (0.1, False)]
    """
    if not isinstance(midline, Midline | None):
        raise wrong_argument("midline", midline, "a Midline, or give the case to measure_in_scan")
    labels = labels_of(labels) or Upward.AS_LABELS(labels, scheme=scheme, affine=affine)
    box = bounding_box(labels.tissues)
    tissues, grid = labels.tissues[box], labels.geometry.cropped(box)
    cropped = LabelMap(tissues, grid, labels.regions)
    components, enhancing = separate_lesions(cropped, acquired_thickness_mm)
    if flair_thickness_mm is None:
        flair_thickness_mm = acquired_thickness_mm
    in_flair = _measure_in_flair(cropped, components, enhancing, flair_thickness_mm)
    kinds = tissues[tuple(components.voxels)]
    counts = np.bincount(
        components.labels * len(Tissue) + kinds, minlength=len(components.sizes) * len(Tissue)
    ).reshape(-1, len(Tissue))
    totals = counts.sum(axis=0)
    totals[Tissue.CAVITY] = np.count_nonzero(tissues == Tissue.CAVITY.value)

    voxel_ml = grid.voxel_volume / 1000
    order = np.argsort(-components.sizes, kind="stable")
    corner = np.array([side.start for side in box])[:, None]
    first = np.minimum.reduceat(components.voxels, components.starts, axis=1)[:, order]
    last = np.maximum.reduceat(components.voxels, components.starts, axis=1)[:, order]
    lows, highs = as_tuples(corner + first), as_tuples(corner + last + 1)
    centers = components.centers()[:, order]
    sides = _sides(components, grid, midline)
    # Thousands of specks share these, which spares memory and the garbage collector's pauses.
    shared_slice, shared_volumes = cache(slice), cache(partial(_volumes, voxel_ml=voxel_ml))
    nothing = LesionDiameters(None)
    lesions = map(
        Lesion,
        as_tuples(corner + centers),
        (tuple(map(shared_slice, low, high)) for low, high in zip(lows, highs, strict=True)),
        (components.sizes[order] * voxel_ml).tolist(),
        map(shared_volumes, as_tuples(counts[order].T)),
        (sides[number] for number in order.tolist()),
        (enhancing.get(number, nothing).solid for number in order.tolist()),
        as_tuples(grid.affine[:3, :3] @ centers + grid.affine[:3, 3:]),
        (enhancing.get(number, nothing).outer for number in order.tolist()),
        (in_flair.get(number, nothing).solid for number in order.tolist()),
    )
    regions_ml = {
        region: int(totals[list(members)].sum()) * voxel_ml if region in labels.regions else None
        for region, members in REGION_TISSUES.items()
    }
    tissues_ml = _volumes(totals.tolist(), voxel_ml)
    voxels = LesionVoxels(
        labels.geometry,
        (components.voxels + corner).astype(np.int32),
        np.argsort(order).astype(np.int32)[components.labels],
    )
    return Measurements(
        tissues_ml, regions_ml, tuple(lesions), labels.current_record(), labels.merged, voxels
    )


def _measure_in_flair(
    labels: LabelMap,
    lesions: Components,
    enhancing: Mapping[int, LesionDiameters],
    thickness_mm: float,
) -> dict[int, LesionDiameters]:
    """Measure the whole of each lesion that is no ring and has no measurable enhancement."""
    wanted = lesions.sizes * labels.geometry.voxel_volume >= _LEAST_IN_FLAIR_MM3
    wanted &= Region.WHOLE in labels.regions
    for lesion, found in enhancing.items():
        if found.outer or (found.solid and found.solid.measurable):
            wanted[lesion] = False
    own = wanted[lesions.labels]
    return measure_lesions(
        labels, lesions.voxels[:, own], lesions.labels[own], LesionKind.NON_ENHANCING, thickness_mm
    )


def _volumes(counts: Sequence[int], voxel_ml: float) -> dict[Tissue, float]:
    return {Tissue(n): count * voxel_ml for n, count in enumerate(counts) if count}


def _sides(components: Components, grid: Geometry, midline: Midline | None) -> list[Side | None]:
    """Name each component's side by the fraction of its voxels right of the midline."""
    if midline is None:
        return [None] * len(components.sizes)
    on_right = midline.rightward_mm(components.voxels, grid) > 0
    counts = np.add.reduceat(on_right, components.starts, dtype=np.intp)
    return [side_of(share) for share in (counts / components.sizes).tolist()]


def side_of(share_on_right: float) -> Side:
    """Name a lesion's side by the fraction of it that lies right of the midline."""
    least = _MIN_SIDE_FRACTION
    return "left" if share_on_right < least else "right" if share_on_right > 1 - least else "both"
