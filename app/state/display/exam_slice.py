"""One slice of any exam, along its own planes or along another exam's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gliomap.app.rendering.planes import Slicer
from gliomap.app.rendering.reslicing import Reslicer
from gliomap.app.state.case.channels import Channel
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.core.geometry.volume import Array, Box, Voxel

# Between voxels this close, interpolating shows little and takes four views past one frame.
_FINE_MM = 0.55


@dataclass(frozen=True, eq=False)
class ExamSlice:
    """Cuts an exam's arrays along the slice of `frame` that `slicer` has through `voxel`."""

    exam: ExamWork
    frame: ExamWork
    slicer: Slicer
    voxel: Voxel

    @property
    def key(self) -> object:
        """A value that tells this slice from all others of the exam's arrays."""
        motions = () if self.is_own else (self.exam.motion.tobytes(), self.frame.motion.tobytes())
        return self.slicer, self.voxel[self.slicer.axis], motions

    def image(self, channel: Channel) -> Array:
        """Cut one of its images."""
        if self.is_own:
            return channel.values(lambda v: np.ascontiguousarray(self.slicer.cut(v, self.voxel)))
        low, high = self.exam.opened.head_box
        head = tuple(slice(start, end + 1) for start, end in zip(low, high, strict=True))
        coarse = (self.exam.opened.geometry.spacing > _FINE_MM).tolist()
        return self._reslicer.image(channel.values, head, channel.background, coarse)

    def labels(self, voxels: Array, box: Box | None = None) -> Array:
        """Cut an array that must not be interpolated, and is zero outside any `box`."""
        if self.is_own:
            return self.slicer.cut(voxels, self.voxel)
        return self._reslicer.labels(voxels, box or self._whole)

    def labeled_part(self, voxels: Array, box: Box) -> tuple[Array, tuple[int, int]]:
        """Cut the part of such an array that lies in the box, and give its top left corner."""
        rows, columns = self.slicer.rectangle(box) if self.is_own else self._reslicer.around(box)
        part = np.ascontiguousarray(self.labels(voxels, box)[rows, columns])
        return part, (columns.start, rows.start)

    def imaged(self) -> Array | bool:
        """Tell for each pixel whether it lies on the exam's grid."""
        return self.is_own or self._reslicer.covered(self._whole)

    @property
    def is_own(self) -> bool:
        """Whether the slice is one of the exam's own."""
        return self.exam.key == self.frame.key

    @property
    def _whole(self) -> Box:
        return tuple(slice(0, length) for length in self.exam.opened.geometry.shape)

    @cached_property
    def _reslicer(self) -> Reslicer:
        index_map = self.frame.shared_grid.index_map(self.exam.shared_grid)
        return Reslicer(self.slicer, self.voxel, index_map)
