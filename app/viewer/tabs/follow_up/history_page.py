"""What the images do not tell: each exam's date and status, and the patient's course."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QFormLayout, QWidget

from gliomap.app.state.display.exam_titles import exam_name
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.tabs.follow_up.follow_up_page import FollowUpPage
from gliomap.app.viewer.widgets.controls import ChoiceBox, label
from gliomap.app.viewer.widgets.date_field import DateField
from gliomap.core.metrics.response.terms import Basis, ClinicalStatus, Disease, Steroids

_STEROIDS = {
    None: "Unknown",
    Steroids.NONE: "None",
    Steroids.STABLE: "As at baseline, or less",
    Steroids.INCREASED: "More than at baseline",
}
_CLINICAL = {
    None: "Unknown",
    ClinicalStatus.STABLE: "Stable or better",
    ClinicalStatus.WORSE: "Worse, from the tumor",
}
_BASES = {Basis.PRODUCTS: "Products of diameters", Basis.VOLUME: "Volume"}


class HistoryPage(FollowUpPage):
    """The fields of the open exam's visit, and those of the course."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(state)
        visit, course = self._change_visit, self._change_course
        self.date = DateField("Date", lambda value: visit(date=value))
        self._steroids = ChoiceBox("Steroids", lambda value: visit(steroids=value))
        self._clinical = ChoiceBox("Clinical status", lambda value: visit(clinical=value))
        self.radiotherapy = DateField("Radiotherapy", lambda end: course(radiotherapy_end=end))
        self._baseline = ChoiceBox("Baseline", lambda value: course(baseline=value))
        self._disease = ChoiceBox("Disease", lambda value: course(disease=value))
        self._basis = ChoiceBox("Judge by", lambda value: course(basis=value))
        groups: dict[str, dict[str, QWidget]] = {
            "This exam": {
                "Date": self.date,
                "Steroids": self._steroids.shrinkable(),
                "Clinical status": self._clinical.shrinkable(),
            },
            "All exams": {
                "Radiotherapy\nended": self.radiotherapy,
                "Baseline": self._baseline.shrinkable(),
                "Disease": self._disease.shrinkable(),
                "Judge by": self._basis.shrinkable(),
            },
        }
        form = QFormLayout(self)
        form.setContentsMargins(0, 4, 0, 0)
        for heading, fields in groups.items():
            form.addRow(label(heading.upper(), "heading"))
            for name, field in fields.items():
                form.addRow(label(name, "muted"), field)

    def refresh(self) -> None:
        """Show the visit and the course, with what gliomap has chosen where that is left to it."""
        timeline, follow_up = self._timeline, self._timeline.follow_up
        if not timeline.keys:
            return
        visit, course = timeline.open_exam.visit, timeline.course
        self.date.show_date(visit.date, (timeline.generation, timeline.open_key))
        self._steroids.set_options(_STEROIDS, visit.steroids)
        self._clinical.set_options(_CLINICAL, visit.clinical)
        self.radiotherapy.show_date(course.radiotherapy_end, timeline.generation)
        for field in (self.date, self.radiotherapy):
            field.conceal(timeline.anonymous)
        names = {exam.key: exam_name(timeline, exam) for exam in timeline.exams}
        baseline = course.baseline if course.baseline in names else None
        found = names[timeline.keys[follow_up.baseline]] if follow_up else None
        self._baseline.set_options(_automatic(baseline, found) | names, baseline)
        automatic = _automatic(course.disease, follow_up.disease if follow_up else None)
        self._disease.set_options(automatic | {d: d.capitalize() for d in Disease}, course.disease)
        self._basis.set_options(_BASES, course.basis)

    def _change_visit(self, **changes: Any) -> None:
        if self._timeline.keys:
            exam = self._timeline.open_exam
            self._timeline.set_visit(exam.key, replace(exam.visit, **changes))

    def _change_course(self, **changes: Any) -> None:
        self._timeline.course = replace(self._timeline.course, **changes)


def _automatic(chosen: object, found: str | None) -> dict[Any, str]:
    return {None: f"Automatic: {found}" if found and chosen is None else "Automatic"}
