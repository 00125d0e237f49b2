"""The numbers of the charts over time, for any plotting library."""

from collections.abc import Mapping
from dataclasses import dataclass

from gliomap.app.reports.follow_up.exam_names import days_since_baseline
from gliomap.app.reports.follow_up.follow_up_tables import BASIS_UNITS
from gliomap.core import Region
from gliomap.core.metrics.response.terms import Basis, Category
from gliomap.segmentation.follow_up.findings_over_time import FollowUp

Values = tuple[float | None, ...]  # one for each exam; None where it is not known

CATEGORY_COLORS = {
    Category.COMPLETE_RESPONSE: "#1a7f4b",
    Category.PARTIAL_RESPONSE: "#2b7bba",
    Category.MINOR_RESPONSE: "#3a9ca6",
    Category.STABLE: "#6b7480",
    Category.PROGRESSION: "#c8401f",
    Category.NOT_EVALUABLE: "#8a6d1d",
}
_TITLES = {Basis.PRODUCTS: "Products of the targets", Basis.VOLUME: "Volume of the targets"}


@dataclass(frozen=True)
class TimeAxis:
    """Where the exams lie: at their days if all are dated and differ, else at their numbers.

    `radiotherapy_end` is that day's position, if the axis is in days.
    """

    positions: tuple[int, ...]
    label: str
    is_days: bool
    radiotherapy_end: int | None = None


@dataclass(frozen=True)
class TargetSeries:
    """The targets' sum in each exam by one measure.

    `thresholds` has the sum at which each exam would be PD, PR or MR, and `categories` what this
    measure implies. Both are None up to the baseline.
    """

    title: str
    unit: str
    values: Values
    thresholds: Mapping[Category, Values]
    categories: tuple[Category | None, ...]


def time_axis(follow_up: FollowUp) -> TimeAxis:
    """Place the exams along a chart's horizontal axis, which names no date."""
    days = [days_since_baseline(follow_up, one.exam.visit.date) for one in follow_up.exams]
    known = tuple(day for day in days if day is not None)
    if len(set(known)) < len(days):
        return TimeAxis(tuple(range(1, len(days) + 1)), "Exam", is_days=False)
    end = days_since_baseline(follow_up, follow_up.course.radiotherapy_end)
    return TimeAxis(known, "Days since the baseline", is_days=True, radiotherapy_end=end)


def target_series(follow_up: FollowUp, basis: Basis) -> TargetSeries:
    """Collect the targets' sums by one measure, with their thresholds."""
    exams = follow_up.exams
    proposals = [exam.response.proposals.get(basis) if exam.response else None for exam in exams]
    limits = [one.targets.thresholds if one and one.targets else {} for one in proposals]
    return TargetSeries(
        _TITLES[basis],
        BASIS_UNITS[basis],
        tuple(e.product_sum_mm2 if basis is Basis.PRODUCTS else e.target_volume_ml for e in exams),
        {
            category: tuple(one.get(category) for one in limits)
            for category in Category
            if any(category in one for one in limits)
        },
        tuple(one.category if one else None for one in proposals),
    )


def region_series(follow_up: FollowUp) -> dict[Region, Values]:
    """Collect each region's milliliters, leaving out a region that no exam's labels tell."""
    series = {
        region: tuple(exam.measurements.regions_ml[region] for exam in follow_up.exams)
        for region in Region
    }
    return {region: values for region, values in series.items() if set(values) != {None}}
