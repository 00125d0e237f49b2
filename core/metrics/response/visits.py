"""What the rules are told of each exam, and what they answer."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

from gliomap.core.metrics.response.terms import Basis, Category, ClinicalStatus, Steroids


@dataclass(frozen=True)
class Visit:
    """What is known of an exam besides its images. None stands for unknown.

    Attributes
    ----------
    date
        The day of the exam.
    steroids, clinical
        The dose of steroids and the patient's state on that day.
    confirmed
        The category that the reader chose.
    proposed_when_confirmed
        The category that was proposed then, by which a later change is noticed.

    Examples
    --------
    >>> import datetime
    >>> from gliomap.core import Steroids, Visit
    >>> print(Visit(datetime.date(2024, 5, 2), Steroids.STABLE).clinical)
    None
    """

    date: datetime.date | None = None
    steroids: Steroids | None = None
    clinical: ClinicalStatus | None = None
    confirmed: Category | None = None
    proposed_when_confirmed: Category | None = None


@dataclass(frozen=True)
class TargetSum:
    """The targets' sum in one exam, in square millimeters or in milliliters.

    Attributes
    ----------
    value, baseline, nadir
        The sum now, at the baseline, and the smallest from the baseline to the exam before.
    thresholds
        The sums at which this exam would be PD, PR or MR.
    """

    value: float
    baseline: float
    nadir: float
    thresholds: Mapping[Category, float]


@dataclass(frozen=True)
class Proposal:
    """The category that one measure implies.

    Attributes
    ----------
    category
        The category.
    rule
        The rule that gave it, with its numbers, as a sentence.
    targets
        The numbers, or None if there are no targets or they cannot be measured.
    preliminary
        Why it awaits confirming by a later exam, if it does.
    """

    category: Category
    rule: str
    targets: TargetSum | None = None
    preliminary: str | None = None


@dataclass(frozen=True)
class Response:
    """The response in one exam after the baseline.

    Attributes
    ----------
    proposals
        What the products imply, and what the volumes do.
    basis
        The measure that counts.
    doubts
        Why the proposal is uncertain.
    confirmed
        The category that the reader chose, if any.
    """

    proposals: Mapping[Basis, Proposal]
    basis: Basis = Basis.PRODUCTS
    doubts: tuple[str, ...] = ()
    confirmed: Category | None = None

    @property
    def proposed(self) -> Proposal:
        """The proposal by the measure that counts."""
        return self.proposals[self.basis]

    @property
    def category(self) -> Category:
        """The reader's category, or else the proposed one."""
        return self.confirmed or self.proposed.category
