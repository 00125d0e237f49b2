"""The report's charts: the targets' sums with their thresholds, and the regions' volumes."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from reportlab.lib.units import inch
from reportlab.platypus import Flowable, Image

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.reports.follow_up.chart_series import (
    CATEGORY_COLORS,
    TargetSeries,
    TimeAxis,
    Values,
    region_series,
    target_series,
    time_axis,
)
from gliomap.app.reports.pdf_text import INK, MUTED, RULE
from gliomap.core import Region
from gliomap.core.metrics.response.terms import Basis
from gliomap.segmentation.follow_up.findings_over_time import FollowUp

_DPI = 250
_SIZE = 6.5  # of text, in points
_HEADROOM = 1.18  # leaves room for the categories
_MAX_TICKS = 6  # more exams than this would have their days overlap
_MAX_LABELED = 8  # of more exams, only a change of category is labeled
# The markers differ, so that the lines can be told apart in gray.
_REGION_STYLES = {
    Region.WHOLE: ("#4c9a5b", "o"),
    Region.CORE: ("#9b4f96", "s"),
    Region.ENHANCING: ("#d99a00", "^"),
}


def follow_up_chart(follow_up: FollowUp, width: float, height: float) -> Flowable:
    """Draw the three charts side by side, in a picture of this size in points."""
    figure = Figure((width / inch, height / inch), _DPI, layout="constrained")
    axis = time_axis(follow_up)
    *of_targets, of_regions = figure.subplots(1, 3)
    for axes, basis in zip(of_targets, Basis, strict=True):
        series = target_series(follow_up, basis)
        _plot_targets(axes, axis.positions, series)
        _label_categories(axes, axis.positions, series)
        _finish(axes, axis, f"{series.title}, {series.unit}")
    for region, values in region_series(follow_up).items():
        color, marker = _REGION_STYLES[region]
        _plot_line(of_regions, axis.positions, values, color, marker, REGION_NAMES[region])
    _finish(of_regions, axis, "Volume of all lesions, mL")
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return Image(file, width, height)


def _plot_line(
    axes: Axes, places: Sequence[int], values: Values, color: object, marker: str, label: str = ""
) -> None:
    known = np.array(values, float)
    axes.plot(places, known, color=color, marker=marker, ms=3, lw=1, label=label, clip_on=False)


def _plot_targets(axes: Axes, places: Sequence[int], series: TargetSeries) -> None:
    if not any(series.values):
        axes.set_ylim(0, 1)
        axes.set_yticks([])
        axes.text(0.5, 0.5, "No measurable target", ha="center", transform=axes.transAxes, size=7)
        return
    for category, limits in series.thresholds.items():
        # A threshold holds from the exam before to the one that it judges.
        heights, color = np.array(limits[1:], float), CATEGORY_COLORS[category]
        label = f"{category} threshold"
        axes.stairs(heights, places, baseline=None, color=color, ls="--", lw=0.8, label=label)
    _plot_line(axes, places, series.values, INK.rgb(), "o")


def _label_categories(axes: Axes, places: Sequence[int], series: TargetSeries) -> None:
    """Write the categories along the top, where no line crosses them."""
    style = {"ha": "center", "va": "top", "size": _SIZE, "weight": "bold"}
    before = None
    for place, found in zip(places, series.categories, strict=True):
        if found and (found != before or len(places) <= _MAX_LABELED):
            color = CATEGORY_COLORS[found]
            axes.text(place, 1, found, style, color=color, transform=axes.get_xaxis_transform())
        before = found


def _finish(axes: Axes, axis: TimeAxis, title: str) -> None:
    if axis.radiotherapy_end is not None:
        axes.axvline(axis.radiotherapy_end, color=MUTED.rgb(), ls=":", lw=0.8, label="End of RT")
    first, last = axis.positions[0], axis.positions[-1]
    axes.update_datalim([(first, 0), (last, 0)])
    axes.margins(x=0.08)
    axes.autoscale_view()
    axes.set_ylim(0, _HEADROOM * axes.dataLim.ymax if axes.dataLim.ymax > 0 else 1)
    if np.diff(axis.positions).min(initial=last - first) * _MAX_TICKS >= last - first:
        axes.set_xticks(axis.positions)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(_MAX_TICKS - 1, integer=True))
    axes.set_title(title, size=7.5, color=INK.rgb(), loc="left")
    axes.set_xlabel(axis.label, size=_SIZE, color=MUTED.rgb())
    axes.tick_params(labelsize=_SIZE, length=2, colors=MUTED.rgb())
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE.rgb())
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.24),
            ncols=2,
            fontsize=_SIZE,
            frameon=False,
            columnspacing=1,
        )
