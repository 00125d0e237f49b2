"""A case with what it takes to show it. It is made off the GUI thread."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gliomap import segmentation
from gliomap.app.rendering.landmarks import head_box
from gliomap.app.rendering.planes import Indices, Plane, Slicer
from gliomap.app.rendering.windowing import subsample
from gliomap.app.state.case.channels import Channel, channels_of
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.jobs import CachedJob, Job
from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Geometry, Voxel
from gliomap.core.io.files.paths import folder_of
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.measurements import Measurements, measure, measure_in_scan
from gliomap.core.metrics.midline import Midline, find_midline
from gliomap.core.progress import Progress


@dataclass(frozen=True, eq=False)
class OpenCase:
    """A case with all that the views need of it.

    Attributes
    ----------
    slicers
        By plane, and by whether the convention is neurological.
    fingerprints
        Hashes that tell its images from any others, whatever their files are called.
    prepared
        Gives the case with its sequences aligned and its brain found.
    midline
        Gives the plane between the hemispheres, if there is one.
    keep_roles
        Whether the user insists on the roles, whatever the images look like.
    """

    case: Case
    channels: Mapping[str, Channel]
    slicers: Mapping[tuple[Plane, bool], Slicer]
    head_box: tuple[Voxel, Voxel]
    fingerprints: frozenset[str]
    reference: Layer | None
    prepared: Job[Case]
    midline: Job[Midline | None]
    keep_roles: bool = False

    @classmethod
    def from_case(cls, case: Case, *, keep_roles: bool = False) -> "OpenCase":
        """Make it from a case as it was read, not yet prepared."""
        scan = case.scan
        prepared = CachedJob(partial(segmentation.prepare_case, case, keep_roles=keep_roles))
        return cls(
            case,
            channels_of(case),
            {
                (plane, mirrored): Slicer(scan.geometry, plane, neurological=mirrored)
                for plane in Plane
                for mirrored in (False, True)
            },
            head_box([*scan.images.values(), *case.other_images.values()]),
            cls.fingerprints_of(case),
            _reference_layer(case),
            prepared,
            CachedJob(partial(_midline, prepared)),
            keep_roles,
        )

    @staticmethod
    def fingerprints_of(case: Case) -> frozenset[str]:
        """Hash a sample of each image's voxels."""
        # Resampled voxels may differ in their last digit from one library version to the next.
        scan = case.scan
        originals = {name: volume.voxels for name, volume in scan.originals.items()}
        stored = [*{**scan.images, **originals}.values(), *case.other_images.values()]
        samples = (subsample(image).astype("<f4").tobytes() for image in stored)
        return frozenset(hashlib.sha256(sample).hexdigest()[:16] for sample in samples)

    def with_prepared(self, case: Case) -> "OpenCase":
        """Return the same exam after its sequences were aligned or its brain was found."""
        if case is self.case:
            return self
        prepared = CachedJob(partial(segmentation.prepare_case, case))
        midline = CachedJob(partial(_midline, prepared))
        moved = case.reference is not self.case.reference
        return replace(
            self,
            reference=_reference_layer(case) if moved else self.reference,
            case=case,
            channels=channels_of(case),
            prepared=prepared,
            midline=midline,
        )

    def is_read_from_the_files_of(self, other: "OpenCase") -> bool:
        """Tell whether it is the very same exam, and no copy of it."""
        folders = {one.case.origin and folder_of(one.case.origin.path) for one in (self, other)}
        return len(folders) == 1 and self.fingerprints == other.fingerprints

    def is_same_exam_as(self, other: "OpenCase") -> bool:
        """Tell whether it has all the same images, or some of them and was opened at one path.

        One image is not enough: a sequence that an exam lacks may be filled in from another's.
        """
        paths = {one.case.origin and one.case.origin.path.resolve() for one in (self, other)}
        is_in_place = len(paths) == 1 and bool(self.fingerprints & other.fingerprints)
        return is_in_place or self.fingerprints == other.fingerprints

    def prepared_if_possible(self, progress: Progress) -> Case:
        """Return the prepared case, or the case as it is shown if it cannot be prepared."""
        try:
            return self.prepared(progress)
        except InputError:
            return self.case

    def measure(self, labels: LabelMap, progress: Progress) -> Measurements:
        """Measure a segmentation, with each lesion's side if there is a midline."""
        midline = self.midline(progress)
        return measure_in_scan(labels, self.case.scan, midline) if midline else measure(labels)

    @property
    def shows_edema(self) -> bool:
        """Whether it has a sequence in which the whole tumor can be seen."""
        return bool(self.case.scan.images.keys() & {Modality.FLAIR, Modality.T2})

    @property
    def geometry(self) -> Geometry:
        """The grid that all its images and layers lie on."""
        return self.case.scan.geometry

    @property
    def head_center(self) -> Indices:
        """The middle of the head's bounding box, in voxel indices."""
        return tuple((low + high) / 2 for low, high in zip(*self.head_box, strict=True))

    @cached_property
    def head_sizes(self) -> Mapping[Plane, tuple[float, float]]:
        """The head's width and height in each plane's picture, in millimeters."""
        return {plane: self._head_size(plane) for plane in Plane}

    def _head_size(self, plane: Plane) -> tuple[float, float]:
        slicer = self.slicers[plane, False]
        (left, top), (right, bottom) = map(slicer.position, self.head_box)
        return abs(right - left) + slicer.pixel_size[0], abs(bottom - top) + slicer.pixel_size[1]


def _reference_layer(case: Case) -> Layer | None:
    labels = case.reference
    return (
        Layer.of("Reference", LayerKind.REFERENCE, labels, "Reference labels") if labels else None
    )


def _midline(prepared: Job[Case], progress: Progress) -> Midline | None:
    """Find the midline, or None for images that are not known to be of a head."""
    try:
        scan = prepared(progress).scan
    except InputError:
        return None
    return find_midline(scan) if scan.images else None


def fixed_sequence(scan: Scan) -> Modality:
    """Return the sequence that stays where it is, while the others are aligned to it."""
    order = [name for name in (Modality.T1C, *Modality) if name in scan.images]

    def movement(name: Modality) -> tuple[bool, float]:
        motion = scan.motions.get(name, np.eye(4))
        return name in scan.originals, round(float(np.abs(motion - np.eye(4)).sum()), 6)

    return min(order, key=movement)
