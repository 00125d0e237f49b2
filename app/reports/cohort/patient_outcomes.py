"""What a batch found for each patient: the rows of `follow_up.csv`, and the best response."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gliomap.app.reports.follow_up.follow_up_record import flat_exam_rows, follow_up_record
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.spreadsheet import Cell, write_csv
from gliomap.core.metrics.response.terms import Basis, Category
from gliomap.segmentation.follow_up.findings_over_time import FollowUp

ExamCells = Mapping[str, Any]

# A batch has no reader to confirm a category, gives no date, and names the cases itself.
_LEFT_OUT = ("case", "date", "proposed", "confirmed")
_FIRST_COLUMNS = ("patient", "case", "run", "status")
_PATIENT_COLUMNS = (
    *("best_response", "best_response_preliminary", "best_change_percent"),
    *("progressed", "days_to_progression", "days_followed", "error"),
)


@dataclass(frozen=True)
class PatientOutcome:
    """One patient, followed on the labels of one run.

    Attributes
    ----------
    patient
        The patient's name or number.
    run
        The run's name, or ``"reference"``.
    cases
        The IDs or numbers of the exams, from the earliest on.
    exams
        For each of them, its cells of `follow_up.csv` by their columns. Empty after an error.
    error
        Why the patient could not be followed, or an empty string.
    reused
        Whether this is the result of an earlier batch.

    Examples
    --------
    >>> from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
    >>> days = {84: "SD", 168: "PR", 252: "PD"}
    >>> exams = [{"days": day, "response": days[day], "preliminary": None} for day in days]
    >>> patient = PatientOutcome("p1", "asc", ("a", "b", "c"), tuple(exams))
    >>> print(patient.best_response, patient.progression["days"])
    PR 252
    """

    patient: str
    run: str
    cases: tuple[str, ...]
    exams: tuple[ExamCells, ...] = field(default=(), repr=False)
    error: str = ""
    reused: bool = field(default=False, compare=False)

    @cached_property
    def later(self) -> list[ExamCells]:
        """The exams after the baseline."""
        return [exam for exam in self.exams if exam["response"]]

    @cached_property
    def evaluable(self) -> list[ExamCells]:
        """The exams after the baseline whose category is not NE."""
        return [exam for exam in self.later if exam["response"] != Category.NOT_EVALUABLE]

    @cached_property
    def progression(self) -> ExamCells | None:
        """The first exam with PD, passing over a preliminary one that a later exam refutes."""
        for at, exam in enumerate(self.evaluable):
            is_refuted = exam["preliminary"] and not all(map(_is_pd, self.evaluable[at:]))
            if _is_pd(exam) and not is_refuted:
                return exam
        return None

    @cached_property
    def until_progression(self) -> list[ExamCells]:
        """The evaluable exams up to and with that of the progression."""
        ends = (at + 1 for at, exam in enumerate(self.evaluable) if exam is self.progression)
        return self.evaluable[: next(ends, None)]

    @property
    def best_response(self) -> Category | None:
        """The best category until the progression; None without an exam after the baseline."""
        found = {exam["response"] for exam in self.until_progression or self.later}
        return next((category for category in Category if category in found), None)

    @property
    def is_preliminary(self) -> bool:
        """Whether each exam that has the best response still awaits confirming."""
        best = [exam for exam in self.until_progression if exam["response"] == self.best_response]
        return bool(best) and all(exam["preliminary"] for exam in best)

    @property
    def is_uncertain(self) -> bool:
        """Whether there are doubts about any exam until the progression."""
        return any(exam["doubts"] for exam in self.until_progression)

    @property
    def has_new_lesion(self) -> bool:
        """Whether a lesion was new in any exam until the progression."""
        return any(exam["new_lesions"] for exam in self.until_progression)

    @property
    def lacks_targets(self) -> bool:
        """Whether the patient could be evaluated, but had no measurable disease at the baseline."""
        return bool(self.evaluable) and not self.exams[0]["targets"]

    @property
    def basis(self) -> Basis | None:
        """The measure by which the patient was judged."""
        return Basis(self.exams[0]["basis"]) if self.exams else None

    @property
    def best_change(self) -> float | None:
        """The targets' lowest change from the baseline until the progression, in percent."""
        changes = map(change_of, self.until_progression)
        return min((change for change in changes if change is not None), default=None)


def _is_pd(exam: ExamCells) -> bool:
    return bool(exam["response"] == Category.PROGRESSION)


def change_of(exam: ExamCells) -> float | None:
    """Return the targets' change from the baseline in percent, by the measure that counts."""
    change: float | None = exam[f"{exam['basis']}_from_baseline_percent"]
    return change


def exam_cells(follow_up: FollowUp) -> tuple[ExamCells, ...]:
    """Make each exam's cells. They hold no name and no date."""
    record = follow_up_record(follow_up)
    is_dated = all(one.exam.visit.date for one in follow_up.exams) or len(follow_up.exams) == 1
    shared = {name: record[name] for name in ("basis", "disease", "radiotherapy_end_days")} | {
        "targets": len(record["targets"]),
        "ordered_by": "date" if is_dated else "name or row",
    }
    return tuple(
        {name: cell for name, cell in row.items() if name not in _LEFT_OUT} | shared
        for row in flat_exam_rows(record)
    )


def write_patients(patients: Sequence[PatientOutcome], path: Path, output: Output) -> None:
    """Write a CSV file with a row for each exam and run, with what holds for its patient."""
    of_exams = (name for patient in patients for exam in patient.exams[:1] for name in exam)
    columns = list(dict.fromkeys([*_FIRST_COLUMNS, *of_exams, *_PATIENT_COLUMNS]))
    write_csv(path, columns, (row for patient in patients for row in _rows(patient)), output)


def _rows(patient: PatientOutcome) -> Iterator[dict[str, Cell]]:
    shared: dict[str, Cell] = {
        "patient": patient.patient,
        "run": patient.run,
        "status": "error" if patient.error else "ok",
        "error": patient.error,
        "best_response": patient.best_response,
    }
    if patient.evaluable:
        shared |= {
            "best_response_preliminary": "yes" if patient.is_preliminary else "no",
            "best_change_percent": patient.best_change,
            "progressed": "yes" if patient.progression else "no",
            "days_to_progression": patient.progression["days"] if patient.progression else None,
            "days_followed": patient.evaluable[-1]["days"],
        }
    for at, case in enumerate(patient.cases):
        yield {**(patient.exams[at] if patient.exams else {}), **shared, "case": case}
