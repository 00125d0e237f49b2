"""A further series, or a map of a method, made ready for the views."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gliomap.app.rendering.color_maps import ColorStyle
from gliomap.app.rendering.slabs import Projection
from gliomap.app.rendering.windowing import Window, subsample
from gliomap.app.state.case.channels import Channel
from gliomap.core.exam_series import Series
from gliomap.core.geometry.alignment import align, share_lattice
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.progress import Progress

# A series this many times finer than the exam's slices has vessels between their middles.
_FINER = 1.5
_MOST_SUBSLICES = 8
_PERCENT_STYLE = ColorStyle(0, 100, "Inferno", hide_below=5)


@dataclass(frozen=True, eq=False)
class ShownSeries:
    """A series with its channel on the exam's grid, and the `style` of its colors at first."""

    series: Series
    channel: Channel
    style: ColorStyle

    @property
    def voxel_count(self) -> int:
        """How many voxels it holds: on its own grid, and for the views."""
        arrays = self.series.volume.voxels, self.channel.values(np.asarray)
        sizes = {id(one): one.size for one in (*arrays, *self.channel.to_project.values())}
        return sum(sizes.values())

    @classmethod
    def of(cls, series: Series, grid: Geometry, progress: Progress) -> "ShownSeries":
        """Resample a series for display. Its values are always looked up on its own grid."""
        shown = _resampled(series, grid)
        known = subsample(series.volume.voxels)
        known = known[~np.isnan(known)]
        sample = known if known.size else np.array([np.nanmax(series.volume.voxels)])
        channel = replace(
            Channel.of(np.nan_to_num(series.volume.voxels)),
            values=lambda pick: pick(shown),
            sample=sample,
            background=math.nan,
            to_project=_extremes(series, grid, shown, progress),
        )
        if series.unit:  # its values mean the same at every date, so they get the same window
            channel = replace(channel, scale=(0, 1))
        return cls(series, channel, style_for(channel))

    @classmethod
    def of_percent(cls, series: Series) -> "ShownSeries":
        """Show a map in percent, which is on the exam's grid."""
        channel = replace(Channel.of(series.volume.voxels), automatic=Window(50, 100), scale=(0, 1))
        return cls(series, channel, _PERCENT_STYLE)


def style_for(channel: Channel) -> ColorStyle:
    """Span an image's values, less the extremes, between round numbers."""
    low, high = channel.usual_range
    if high <= low:
        low, high = channel.automatic.ends
    digits = 1 - math.floor(math.log10(high - low))
    return ColorStyle(round(low, digits), round(high, digits))


def _resampled(series: Series, grid: Geometry) -> Array:
    voxels, source = series.volume.voxels, series.placed_grid
    smooth = align(voxels, source, grid, fill=np.nan, smooth=True)
    if not share_lattice(source, grid) and np.isnan(voxels).any():
        # Interpolation spreads NaN, which would eat half a voxel from every edge.
        np.copyto(smooth, align(voxels, source, grid, fill=np.nan), where=np.isnan(smooth))
    return np.asfortranarray(smooth)


def _extremes(
    series: Series, grid: Geometry, shown: Array, progress: Progress
) -> dict[Projection, Array]:
    """Find the highest and lowest value through each of the exam's slices, if those are thick."""
    axis = int(grid.spacing.argmax())
    crossed = float(np.abs(grid.index_map(series.placed_grid)[:3, axis]).max())
    if crossed < _FINER or grid.spacing[axis] < _FINER * grid.spacing.min():
        return dict.fromkeys(Projection, shown)
    count = min(math.ceil(crossed - 0.01), _MOST_SUBSLICES)
    found = {projection: shown.copy("F") for projection in Projection}
    for offset in (np.arange(count) + 0.5) / count - 0.5:
        progress.check()
        shift = np.eye(4)
        shift[:3, 3] = grid.affine[:3, axis] * offset
        values = align(series.volume.voxels, series.placed_grid, grid.moved(shift), fill=np.nan)
        for projection, extreme in found.items():
            projection.choose(extreme, values, out=extreme)
    return found
