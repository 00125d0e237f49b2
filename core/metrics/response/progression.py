"""The signs of progression in an exam's measurements."""

from collections.abc import Iterator
from typing import NamedTuple

from gliomap.core.metrics.response.comparison import Comparison
from gliomap.core.metrics.response.sizes import LesionSize
from gliomap.core.metrics.response.terms import Basis, Category, LesionKind
from gliomap.core.metrics.response.thresholds import (
    CHANGES,
    LEAST_GROWTH_MM,
    at_least,
    has_progressed,
)

_LARGE_RING_MM = 10.0  # across, both ways: it would be measurable if it were solid
_NODULE_ML = 0.5  # a ball that is just measurable
_CLEAR_GROWTH_ML = 4 * _NODULE_ML
_NODULE_DOUBT = "A wall can seem a nodule where it is only a little thicker."
_THIN_DOUBT = "RANO does not measure a thin wall, and a cavity's wall may enhance after surgery."
_FLAIR_DOUBT = "The new lesion does not enhance, and treatment can cause such a change."
_SMALL_DOUBT = "The targets are too small to be measurable, so their change may be noise."


class Sign(NamedTuple):
    """A rule for PD that is met, as a sentence, and why it may mislead."""

    rule: str
    doubt: str | None = None


def signs_of_progression(case: Comparison) -> list[Sign]:
    """List the rules for PD that the measurements meet, the surest first."""
    others = (
        (_in_hollow_target if number in case.targets else _in_other_lesion)(case, number, size)
        for number, size in case.exam.lesions.items()
        if size.present
    )
    signs = [*_in_targets(case), *filter(None, others)]
    return sorted(signs, key=lambda sign: sign.doubt is not None)


def _in_targets(case: Comparison) -> Iterator[Sign]:
    """Judge each kind's targets alone, lest a large one in FLAIR hide the other."""
    least = CHANGES[case.basis][Category.PROGRESSION]
    for kind in LesionKind:
        found = case.sum_of(numbers := case.targets_of(kind))
        if found and has_progressed(found.value, found.nadir, case.basis):
            change = case.change_text(found.value, found.nadir, "nadir")
            rule = f"PD needs a rise of {100 * least:.0f} %" if found.nadir else "one has come back"
            is_sure = any(case.exam.lesions[number].measurable for number in numbers)
            text = f"{case.sum_text(found.value, kind)}, {change}: {rule}."
            yield Sign(text, None if is_sure else _SMALL_DOUBT)


def _in_hollow_target(case: Comparison, number: int, size: LesionSize) -> Sign | None:
    """Judge a target that is no longer measurable: a thin wall's product falls as it spreads."""
    least = min(case.history(number), key=lambda earlier: earlier.volume_ml)
    if size.measurable or case.basis is Basis.VOLUME or not least.present:
        return None
    return _in_unmeasurable(number, size, least)


def _in_other_lesion(case: Comparison, number: int, size: LesionSize) -> Sign | None:
    history = case.history(number)
    if not history:
        return None
    if not all(earlier.present for earlier in history):
        return _in_new_lesion(case, number, size, history)
    if not case.counts(size):
        return None
    least = min(history, key=lambda earlier: earlier.by(case.basis))
    if size.measurable and _is_wider(size.diameters_mm, least.diameters_mm):
        # One that was not measurable needs only the 5 x 5 mm, as RANO gives no other threshold.
        needs_no_more = case.basis is Basis.PRODUCTS and not least.measurable
        if needs_no_more or has_progressed(size.by(case.basis), least.by(case.basis), case.basis):
            what = "is no target" if least.measurable else "was not measurable"
            return Sign(
                f"Lesion {number}, which {what}, has grown by 5 x 5 mm or more, from "
                f"{_text(least.diameters_mm)} to {_text(size.diameters_mm)}."
            )
    if size.measurable:
        return _in_wall(number, size, least) if case.basis is Basis.PRODUCTS else None
    return _in_unmeasurable(number, size, min(history, key=lambda earlier: earlier.volume_ml))


def _in_wall(number: int, size: LesionSize, least: LesionSize) -> Sign | None:
    """Judge a nodule on what was a thin wall, by the wall's thickness: its length is arbitrary."""
    thickness = least.diameters_mm[1]
    has_more = at_least(size.volume_ml - least.volume_ml, _NODULE_ML)
    if least.is_wall and has_more and _is_wider(size.diameters_mm, (thickness, thickness)):
        rule = f"Lesion {number} was a thin wall, and has a nodule of {_text(size.diameters_mm)}."
        return Sign(rule, _NODULE_DOUBT)
    return None


def _in_unmeasurable(number: int, size: LesionSize, least: LesionSize) -> Sign | None:
    """Judge what RANO leaves to the eye: clear growth of a lesion that cannot be measured."""
    volumes = f"from {least.volume_ml:.2f} to {size.volume_ml:.2f} mL"
    before = least.outer_mm or least.diameters_mm
    has_more = has_progressed(size.volume_ml, least.volume_ml, Basis.VOLUME)
    if size.outer_mm and _is_large_ring(size) and has_more and _is_wider(size.outer_mm, before):
        sizes = f"from {_text(before)} to {_text(size.outer_mm)}"
        return Sign(f"Lesion {number}, a ring, has grown {sizes}, and {volumes}.", _THIN_DOUBT)
    if at_least(size.volume_ml - least.volume_ml, max(least.volume_ml, _CLEAR_GROWTH_ML)):
        rule = f"Lesion {number} is not measurable, but has at least doubled, {volumes}."
        return Sign(rule, _THIN_DOUBT)
    return None


def _in_new_lesion(
    case: Comparison, number: int, size: LesionSize, history: list[LesionSize]
) -> Sign | None:
    """Judge a lesion that was absent from the baseline, or from an exam since."""
    how = "has come back" if history[0].present else "is new since the baseline"
    if size.measurable:
        rule = f"Lesion {number} {how} and is measurable: {_text(size.diameters_mm)}."
        return Sign(rule, None if case.counts(size) else _FLAIR_DOUBT)
    if size.outer_mm and _is_large_ring(size):
        return Sign(f"Lesion {number} {how}: a ring of {_text(size.outer_mm)}.", _THIN_DOUBT)
    if size.kind is LesionKind.ENHANCING and at_least(size.volume_ml, _CLEAR_GROWTH_ML):
        return Sign(f"Lesion {number} {how}: {size.volume_ml:.2f} mL of thin tumor.", _THIN_DOUBT)
    was_complete = any(not case.remaining(exam) for exam in case.earlier[1:])
    if was_complete and history[0].present and case.counts(size):
        rule = f"Lesion {number} has come back after a complete response."
        return Sign(rule, "The lesion that has come back is too small to be measurable.")
    return None


def _is_large_ring(size: LesionSize) -> bool:
    return at_least(min(size.outer_mm or (0.0,)), _LARGE_RING_MM)


def _is_wider(now: tuple[float, float], before: tuple[float, float]) -> bool:
    return all(at_least(a - b, LEAST_GROWTH_MM) for a, b in zip(now, before, strict=True))


def _text(diameters_mm: tuple[float, float]) -> str:
    return "{:.1f} x {:.1f} mm".format(*diameters_mm)
