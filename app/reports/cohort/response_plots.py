"""A cohort's response in the report: the counts, and where the marks of its plots go."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from matplotlib.ticker import MaxNLocator

from gliomap.app.reports.cohort.cohort_plots import spread_evenly
from gliomap.app.reports.cohort.patient_outcomes import ExamCells, PatientOutcome, change_of
from gliomap.core.metrics.response.terms import Basis, Category, Disease
from gliomap.core.metrics.response.thresholds import CHANGES

MAX_PATIENTS = 400  # in one plot or list, so that the page does not grow with the cohort

# A plot's size, and the edges of its field, in the units of its SVG.
WIDTH, HEIGHT = 1100, 370
LEFT, RIGHT, TOP, BOTTOM = 62, 960, 24, 320
_WIDEST_BAR = 120
# In percent. Growth has no limit, and one patient's must not flatten all others.
_WATERFALL_TOP, _SPIDER_TOP = 100, 200


@dataclass(frozen=True)
class ChangeAxis:
    """The vertical axis: the change from the baseline, from -100 % up to `top`."""

    top: int

    @classmethod
    def holding(cls, changes: Iterable[float], limit: int) -> "ChangeAxis":
        """Make the shortest axis that holds all changes and the thresholds, up to a limit."""
        highest = max(changes, default=0)
        return cls(next((top for top in range(50, limit, 50) if top >= highest), limit))

    @property
    def ticks(self) -> range:
        """The changes that get a label."""
        return range(-100, self.top + 1, 50)

    def at(self, change: float) -> float:
        """Return a change's height, which may lie above the field."""
        return round(BOTTOM - (change + 100) / (self.top + 100) * (BOTTOM - TOP), 1)

    def within(self, change: float) -> float:
        """Return a change's height, or the top's if it lies above."""
        return self.at(min(change, self.top))


@dataclass(frozen=True)
class WaterfallPlot:
    """A bar for each patient's best change, from the greatest growth to the greatest shrinkage."""

    patients: Sequence[PatientOutcome]

    @cached_property
    def axis(self) -> ChangeAxis:
        """The vertical axis."""
        return ChangeAxis.holding((one.best_change or 0 for one in self.patients), _WATERFALL_TOP)

    @property
    def step(self) -> float:
        """The distance from one bar to the next."""
        return min((RIGHT - LEFT) / len(self.patients), _WIDEST_BAR)

    def center(self, rank: int) -> float:
        """Return the middle of a bar. A few bars stand in the middle of the field."""
        return round((LEFT + RIGHT) / 2 + (rank - (len(self.patients) - 1) / 2) * self.step, 2)


@dataclass(frozen=True)
class SpiderPoint:
    """An exam in a spider plot, at `time` days or exams after the baseline."""

    time: int
    change: float
    exam: ExamCells


@dataclass(frozen=True)
class SpiderPlot:
    """A line through each patient's changes: by days since the baseline, or else by exams."""

    patients: Sequence[PatientOutcome]
    by_days: bool

    def points(self, patient: PatientOutcome) -> list[SpiderPoint]:
        """List a patient's exams after the baseline in which the targets were measured."""
        return [
            SpiderPoint(exam["days"] if self.by_days else number, change, exam)
            for number, exam in enumerate(patient.later, 1)
            if (change := change_of(exam)) is not None
        ]

    @cached_property
    def _every_point(self) -> list[SpiderPoint]:
        return [point for patient in self.patients for point in self.points(patient)]

    @cached_property
    def axis(self) -> ChangeAxis:
        """The vertical axis."""
        return ChangeAxis.holding((point.change for point in self._every_point), _SPIDER_TOP)

    @cached_property
    def ticks(self) -> list[int]:
        """The times that get a label. The last one ends the axis."""
        last = max(1, *(point.time for point in self._every_point))
        locator = MaxNLocator(10, steps=[1, 2, 5, 10], integer=True)
        return [round(tick) for tick in locator.tick_values(0, last) if tick >= 0]

    def at(self, time: int) -> float:
        """Return a time's position."""
        return round(LEFT + time / self.ticks[-1] * (RIGHT - LEFT), 1)


@dataclass(frozen=True)
class CohortResponse:
    """The patients of one run that were judged by one measure."""

    run: str
    basis: Basis
    patients: Sequence[PatientOutcome]

    @cached_property
    def best_counts(self) -> Counter[Category | None]:
        """How many patients have each best response."""
        return Counter(one.best_response for one in self.patients)

    @cached_property
    def exam_counts(self) -> Counter[str]:
        """How many exams have each category."""
        return Counter(exam["response"] for one in self.patients for exam in one.later)

    @cached_property
    def measured(self) -> list[PatientOutcome]:
        """The patients that have a best change, from the highest to the lowest."""
        known = (one for one in self.patients if one.best_change is not None)
        return sorted(known, key=lambda one: -(one.best_change or 0))

    @property
    def not_drawn(self) -> Counter[str]:
        """Count the other patients, by why they have no change."""
        return Counter(_why_not_drawn(one) for one in self.patients if one.best_change is None)

    @property
    def thresholds(self) -> dict[Category, float]:
        """The changes in percent that give a category. Only non-enhancing disease has an MR."""
        has_mr = any(one.exams[0]["disease"] != Disease.ENHANCING for one in self.measured)
        return {
            category: 100 * change
            for category, change in CHANGES[self.basis].items()
            if has_mr or category is not Category.MINOR_RESPONSE
        }

    @cached_property
    def waterfall(self) -> WaterfallPlot:
        """The waterfall plot: of many patients, of those at evenly spaced ranks."""
        return WaterfallPlot(spread_evenly(self.measured, MAX_PATIENTS))

    @property
    def spiders(self) -> list[SpiderPlot]:
        """A spider plot of the waterfall's patients with dates, and one of those without."""
        groups: dict[bool, list[PatientOutcome]] = {True: [], False: []}
        for one in self.waterfall.patients:
            groups[all(exam["days"] is not None for exam in one.later)].append(one)
        return [SpiderPlot(group, by_days) for by_days, group in groups.items() if group]


def _why_not_drawn(patient: PatientOutcome) -> str:
    if patient.error:
        return "could not be followed"
    if not patient.later:
        return "had no exam after the baseline"
    if patient.lacks_targets:
        return "had no measurable disease at the baseline"
    return "could not be evaluated"


def cohort_responses(patients: Sequence[PatientOutcome]) -> list[CohortResponse]:
    """Group patients by run, and by measure if an earlier batch used another than the last."""
    latest = {one.run: one.basis for one in patients if one.basis}
    groups: dict[tuple[str, Basis], list[PatientOutcome]] = {}
    for one in patients:
        basis = one.basis or latest.get(one.run, Basis.PRODUCTS)
        groups.setdefault((one.run, basis), []).append(one)
    return [CohortResponse(run, basis, own) for (run, basis), own in groups.items()]
