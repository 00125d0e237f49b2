"""A case and a result, each with what it takes to show it. Both are made off the GUI thread."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gliomap.app.state.landmarks import head_box, tumor_center
from gliomap.app.state.planes import Plane, Slicer, Voxel
from gliomap.app.state.windowing import Window
from gliomap.core import volumes
from gliomap.core.case import Case, Modality
from gliomap.core.labels import Region, Tissue
from gliomap.core.voxels import values_present
from gliomap.segmentation.methods import METHODS
from gliomap.segmentation.result import Segmentation

Volumes = Mapping[Region, float | None]


@dataclass(frozen=True, eq=False)
class OpenCase:
    case: Case
    slicers: Mapping[Plane, Slicer]
    automatic_windows: Mapping[Modality, Window]
    head_box: tuple[Voxel, Voxel]
    reference_volumes_ml: Volumes | None

    @classmethod
    def from_case(cls, case: Case) -> "OpenCase":
        scan = case.scan
        return cls(
            case,
            {plane: Slicer(scan.geometry, plane) for plane in Plane},
            {modality: Window.automatic(image) for modality, image in scan.images.items()},
            head_box(scan),
            volumes(case.reference) if case.reference else None,
        )

    @property
    def head_center(self) -> Voxel:
        i, j, k = ((low + high) // 2 for low, high in zip(*self.head_box, strict=True))
        return i, j, k

    def head_frame(self, plane: Plane) -> tuple[float, float, float, float]:
        """The head's middle (x, y), width and height in a plane's picture, in millimeters."""
        slicer = self.slicers[plane]
        corners = np.array([slicer.position(corner) for corner in self.head_box])
        return (*corners.mean(axis=0), *(np.ptp(corners, axis=0) + slicer.pixel_size))


@dataclass(frozen=True, eq=False)
class Finding:
    """A segmentation, tied to the case it was made from."""

    case: Case
    segmentation: Segmentation
    center: Voxel | None
    tissues: frozenset[Tissue]
    volumes_ml: Volumes

    @classmethod
    def from_segmentation(cls, case: Case, segmentation: Segmentation) -> "Finding":
        labels = segmentation.labels
        present = frozenset(map(Tissue, values_present(labels.cropped().tissues)))
        return cls(case, segmentation, tumor_center(labels), present, volumes(labels))

    @property
    def description(self) -> str:
        """The method and settings that made it, which the form may no longer show."""
        settings = self.segmentation.provenance
        method = METHODS[str(settings["method"])]
        values = (f"{p.label.lower()} {settings[p.name]}" for p in method.parameters)
        return ", ".join([method.label, *values])
