"""One exam's numbers beside those of the baseline and the exams between."""

from collections.abc import Sequence
from dataclasses import dataclass

from gliomap.core.metrics.response.sizes import ExamSizes, LesionSize
from gliomap.core.metrics.response.targets import MOST_TARGETS
from gliomap.core.metrics.response.terms import Basis, Category, Disease, LesionKind
from gliomap.core.metrics.response.thresholds import CHANGES
from gliomap.core.metrics.response.visits import TargetSum


@dataclass(frozen=True)
class Comparison:
    """An exam, and what it is judged against.

    Attributes
    ----------
    earlier
        The baseline, and the exams since that could be evaluated.
    """

    exam: ExamSizes
    earlier: Sequence[ExamSizes]
    disease: Disease
    targets: tuple[int, ...]
    basis: Basis

    @property
    def baseline(self) -> ExamSizes:
        """The exam that a response is measured from."""
        return self.earlier[0]

    @property
    def kinds(self) -> set[LesionKind]:
        """The kinds of lesion that the exam must show."""
        return {*MOST_TARGETS[self.disease], *(self.baseline.lesions[n].kind for n in self.targets)}

    @property
    def lack(self) -> str | None:
        """Why the exam cannot be evaluated, if it cannot."""
        for name, exam in (("The baseline", self.baseline), ("This exam", self.exam)):
            for kind in sorted(self.kinds & exam.missing.keys()):
                return f"{name} lacks {exam.missing[kind]}."
        unknown = [number for number in self.targets if number not in self.exam.lesions]
        return f"Lesion {unknown[0]}, a target, cannot be measured." if unknown else None

    def targets_of(self, kind: LesionKind) -> tuple[int, ...]:
        """Return the targets of one kind."""
        return tuple(n for n in self.targets if self.baseline.lesions[n].kind is kind)

    def counts(self, size: LesionSize) -> bool:
        """Return whether a lesion bears on the response. Enhancement does in any disease."""
        return size.kind is LesionKind.ENHANCING or size.kind in self.kinds

    def remaining(self, exam: ExamSizes) -> list[int]:
        """List the lesions of an exam that count."""
        return [n for n, size in exam.lesions.items() if size.present and self.counts(size)]

    def history(self, number: int) -> list[LesionSize]:
        """List a lesion's earlier sizes, as far as they are known."""
        return [exam.lesions[number] for exam in self.earlier if number in exam.lesions]

    def nadir_exam(self, numbers: tuple[int, ...]) -> ExamSizes:
        """Find the earlier exam in which some targets were smallest."""
        known = (exam for exam in self.earlier if exam.total(numbers, self.basis) is not None)
        return min(known, key=lambda exam: exam.total(numbers, self.basis) or 0.0)

    def sum_of(self, numbers: tuple[int, ...]) -> TargetSum | None:
        """Add up some targets, or return None if there are none or one cannot be measured."""
        value = self.exam.total(numbers, self.basis)
        if value is None or not numbers:
            return None
        baseline, nadir = (
            exam.total(numbers, self.basis) or 0.0
            for exam in (self.baseline, self.nadir_exam(numbers))
        )
        is_in_flair = numbers == self.targets_of(LesionKind.NON_ENHANCING)
        thresholds = {
            category: (nadir if category is Category.PROGRESSION else baseline) * (1 + change)
            for category, change in CHANGES[self.basis].items()
            if category is not Category.MINOR_RESPONSE or is_in_flair
        }
        return TargetSum(value, baseline, nadir, thresholds)

    def sum_text(self, value: float, kind: LesionKind) -> str:
        """Begin a sentence with the sum of the targets of one kind."""
        whose = f"{kind} " if len(self.kinds) > 1 else ""
        what = "volume" if self.basis is Basis.VOLUME else "sum of products"
        return f"The {whose}targets' {what} is {self._with_unit(value)}"

    def change_text(self, value: float, reference: float, name: str = "baseline") -> str:
        """Word the change of a sum from a reference."""
        if not reference:
            return f"after none at the {name}"
        # Cut, not rounded, so that 24.96 % is not shown as the 25 % that it does not reach.
        percent = int(round(1000 * abs(value / reference - 1), 6)) / 10
        way = f"{'up' if value > reference else 'down'} {percent:g} %" if percent else "unchanged"
        return f"{way} from the {name} of {self._with_unit(reference)}"

    def _with_unit(self, value: float) -> str:
        return f"{value:.2f} mL" if self.basis is Basis.VOLUME else f"{value:.0f} mm²"
