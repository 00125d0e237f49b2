"""How the measurements changed from one exam to the next. It gives no response category."""

from typing import NamedTuple

from gliomap.core.metrics.measurements import REGIONS_NEEDED_FOR, Measurements
from gliomap.core.schemes.scheme import merged_name
from gliomap.core.tissues import Region, Tissue

_REGION_ROWS = {
    Region.WHOLE: "Whole tumor (mL)",
    Region.CORE: "Tumor core (mL)",
    Region.ENHANCING: "Enhancing (mL)",
}


class Change(NamedTuple):
    """The change of one quantity between two exams. None stands for unknown.

    Attributes
    ----------
    name
        The name of the quantity, ending in its unit.
    earlier, current
        Its two values.
    absolute, percent
        The difference. A change from 0 has no percentage.
    """

    name: str
    earlier: float | None
    current: float | None
    absolute: float | None
    percent: float | None


def changes(earlier: Measurements, current: Measurements) -> list[Change]:
    """Compare two exams' regions, the tissues that either has, and their diameters.

    The single diameters are those of each exam's lesion with the largest product, a measurable
    one first. Tissues that either exam merges are compared as their sum.
    """
    groups = _shared_groups(earlier, current)
    before, after = _quantities(earlier, groups), _quantities(current, groups)
    return [_change(name, before[name], after[name]) for name in before]


def _shared_groups(*exams: Measurements) -> list[set[Tissue]]:
    """List the smallest groups of tissues that every exam tells apart, and that one of them has."""
    groups = [{tissue} for tissue in REGIONS_NEEDED_FOR]
    for merged in (set(group) for exam in exams for group in exam.merged.values()):
        joined = merged.union(*(group for group in groups if group & merged))
        groups = [joined if group & merged else group for group in groups]
    return [group for group in groups if any(exam.group_ml(group) for exam in exams)]


def _quantities(exam: Measurements, groups: list[set[Tissue]]) -> dict[str, float | None]:
    quantities = {name: exam.regions_ml[region] for region, name in _REGION_ROWS.items()}
    for group in groups:
        needed = set(REGIONS_NEEDED_FOR[min(group)] if len(group) == 1 else [Region.ENHANCING])
        # With edema, a group is all that does not enhance, whether or not the core is known.
        if Tissue.EDEMA in group:
            needed.add(Region.WHOLE)
        volume = exam.group_ml(group) if needed <= exam.regions else None
        quantities[f"{merged_name(group).capitalize()} (mL)"] = volume
    found = (lesion.diameters for lesion in exam.lesions if lesion.diameters)
    largest = max(found, key=lambda diameters: diameters.rank, default=None)
    absent = None if exam.regions_ml[Region.ENHANCING] is None else 0.0
    return quantities | {
        "Long diameter (mm)": largest.long.length_mm if largest else absent,
        "Short diameter (mm)": largest.short.length_mm if largest else absent,
        "Product (mm²)": largest.product_mm2 if largest else absent,
        "Sum of measurable products (mm²)": exam.product_sum_mm2,
    }


def _change(name: str, earlier: float | None, current: float | None) -> Change:
    if earlier is None or current is None:
        return Change(name, earlier, current, None, None)
    absolute = current - earlier
    return Change(name, earlier, current, absolute, 100 * absolute / earlier if earlier else None)
