"""Which categories await a later exam."""

import datetime
from collections.abc import Sequence

from gliomap.core.metrics.response.terms import Category, ClinicalStatus
from gliomap.core.metrics.response.thresholds import CONFIRMATION_DAYS, PSEUDOPROGRESSION_DAYS
from gliomap.core.metrics.response.visits import Visit

_RESPONSES = (Category.MINOR_RESPONSE, Category.PARTIAL_RESPONSE, Category.COMPLETE_RESPONSE)


def why_preliminary(
    category: Category,
    visit: Visit,
    others: Sequence[tuple[Category, Visit]],
    index: int,
    radiotherapy_end: datetime.date | None,
) -> str | None:
    """Say why a category is not yet confirmed, or return None if it is or need not be.

    `others` are the categories of all exams after the baseline, of which this one is at `index`.
    """
    if category in _RESPONSES:
        upheld_by = _RESPONSES[_RESPONSES.index(category) :]
        start = f"{category} needs confirming after four weeks"
    elif category is Category.PROGRESSION and may_be_pseudoprogression(visit, radiotherapy_end):
        upheld_by = (category,)
        when = "within" if visit.date else "that may lie within"
        start = f"PD {when} twelve weeks of radiotherapy may be pseudoprogression"
    else:
        return None
    # An exam confirms a later one as well, by having shown the same four weeks before.
    for is_later, side in ((False, others[:index][::-1]), (True, others[index + 1 :])):
        for found, other in side:
            if found is Category.NOT_EVALUABLE:
                continue
            if found not in upheld_by:
                if is_later:
                    return f"{start}, and a later exam did not confirm it: it is {found}."
                break
            if visit.date and other.date and abs(other.date - visit.date).days >= CONFIRMATION_DAYS:
                return None
    if visit.date is None or any(other.date is None for _, other in others[index + 1 :]):
        return f"{start}, and a date is unknown."
    return f"{start}, and no exam has confirmed it yet."


def may_be_pseudoprogression(visit: Visit, radiotherapy_end: datetime.date | None) -> bool:
    """Return whether PD at this visit may be an effect of radiotherapy."""
    if radiotherapy_end is None or visit.clinical is ClinicalStatus.WORSE:
        return False
    return visit.date is None or (visit.date - radiotherapy_end).days <= PSEUDOPROGRESSION_DAYS
