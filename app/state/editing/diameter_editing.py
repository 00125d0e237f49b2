"""Placing the shown segmentation's diameters by hand: dragged, drawn anew, or in another slice."""

from dataclasses import dataclass, replace

import numpy as np

from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.state.case.diameter_fitting import fit_across, kind_along, move_handle
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Scan
from gliomap.core.geometry.volume import Point, Voxel
from gliomap.core.label_map import in_region
from gliomap.core.metrics.diameters import Diameters, Exclusion, Line
from gliomap.core.metrics.lesion_diameters import acquired_thickness_mm, measure_lesions
from gliomap.core.metrics.lesion_voxels import LesionVoxels
from gliomap.core.metrics.measurements import Lesion
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region


@dataclass(frozen=True)
class DiameterEdit:
    """One step of placing diameters. Each call replaces what the step placed before.

    Attributes
    ----------
    lesions, voxels
        The layer's lesions, as they were measured automatically.
    before
        The diameters that had been placed when the step began.
    """

    state: ViewerState
    layer: Layer
    scan: Scan
    lesions: tuple[Lesion, ...]
    voxels: LesionVoxels
    before: tuple[Diameters, ...]

    @classmethod
    def begin(cls, state: ViewerState) -> "DiameterEdit | None":
        """Begin a step, or return None if no segmentation has been measured."""
        layer, opened = state.segmentations.shown, state.current.opened
        measured = layer and layer.analysis and layer.analysis.measurements
        if not (layer and opened and measured and measured.lesion_voxels):
            return None
        scan, voxels = opened.case.scan, measured.lesion_voxels
        return cls(state, layer, scan, measured.lesions, voxels, layer.diameters)

    def drag(self, found: Diameters, handle: int, to_mm: Point) -> None:
        """Move one of the four ends, unless the diameters would leave their lesion."""
        moved = move_handle(found, handle, to_mm, self.layer.labels)
        if moved and self.voxels.owner_of(moved) == self.voxels.owner_of(found):
            self._place(moved)

    def draw(self, long: Line) -> None:
        """Take a line in an axial slice as a lesion's long diameter, and fit the short one."""
        labels = self.layer.labels
        kind, axis = kind_along(long, labels), Slicer(labels.geometry, Plane.AXIAL).axis
        normal = np.linalg.inv(labels.geometry.affine)[axis, :3]
        short = fit_across(long, normal, labels, kind)
        drawn = short and Diameters(long, short, acquired_thickness_mm(self.scan, kind), kind)
        if not drawn or (owner := self.voxels.owner_of(drawn)) is None:
            self._show(self.before)
            return
        # What is solid is the reader's to say, but no line makes a second slice.
        automatic = self.lesions[owner].diameters_of(kind)
        if automatic and automatic.exclusion is Exclusion.ONE_SLICE:
            drawn = replace(drawn, exclusion=Exclusion.ONE_SLICE)
        self._place(drawn)

    def measure_in_slice(self, near: Voxel) -> bool:
        """Measure the lesion nearest a voxel in that voxel's axial slice; tell if there is one."""
        labels, voxels = self.layer.labels, self.voxels.voxels
        grid = labels.geometry
        axis = Slicer(grid, Plane.AXIAL).axis
        shown = np.flatnonzero(voxels[axis] == near[axis])
        if not shown.size:
            return False
        apart = np.linalg.norm((voxels[:, shown].T - near) * grid.spacing, axis=1)
        number = int(self.voxels.lesions[shown[apart.argmin()]])
        own = voxels[:, self.voxels.lesions == number]
        listed = self.lesions[number].listed_diameters
        kind = listed[0].kind if listed else LesionKind.NON_ENHANCING
        if kind is LesionKind.ENHANCING:
            own = own[:, in_region(labels.tissues[tuple(own)], Region.CORE)]
        one_lesion, thickness = np.zeros_like(own[0]), acquired_thickness_mm(self.scan, kind)
        found = measure_lesions(
            labels, own, one_lesion, kind, thickness, through=grid.to_world(near)
        )
        if not found or not found[0].solid:
            return False
        self._place(found[0].solid)
        return True

    def _place(self, diameters: Diameters) -> None:
        """Replace those of the same lesion and kind."""
        place = diameters.kind, self.voxels.owner_of(diameters)
        others = (one for one in self.before if (one.kind, self.voxels.owner_of(one)) != place)
        self._show((*others, diameters))

    def _show(self, placed: tuple[Diameters, ...]) -> None:
        self.layer.diameters = placed
        self.state.overlay.show_diameters = True
        self.state.segmentations.analyzed.emit()


def measure_in_slice(state: ViewerState, near: Voxel) -> None:
    """Move the diameters of the lesion nearest a voxel to its axial slice, as one undo step."""
    edit = DiameterEdit.begin(state)
    if edit and edit.measure_in_slice(near):
        state.edited.emit()
    else:
        state.message.emit("Nothing here can be measured. Go to an axial slice through the lesion.")
