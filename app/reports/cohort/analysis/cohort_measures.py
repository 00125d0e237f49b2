"""The measures that a cohort is summarized by, and how each is read from an outcome."""

from collections.abc import Callable

from gliomap.app.reports.cohort.outcomes import MEASURES, RANO_MEASURES, Outcome
from gliomap.core import Region

LESION_COUNTS = ("lesions_found", "lesions_missed", "lesions_false")


def _score(name: str) -> Callable[[Outcome, Region], float | None]:
    return lambda outcome, region: getattr(outcome.scores.get(region), name, None)


def _volume_difference(outcome: Outcome, region: Region) -> float | None:
    scores = outcome.scores.get(region)
    return scores.volume_ml - scores.reference_volume_ml if scores else None


def _absolute_volume_difference(outcome: Outcome, region: Region) -> float | None:
    difference = _volume_difference(outcome, region)
    return None if difference is None else abs(difference)


def _rano(source: str, name: str) -> Callable[[Outcome], float | None]:
    return lambda outcome: getattr(getattr(outcome, source), name)


REGION_MEASURES: dict[str, Callable[[Outcome, Region], float | None]] = {
    **{name: _score(name) for name in MEASURES},
    "volume_ml": lambda outcome, region: outcome.volumes_ml.get(region),  # needs no reference
    "volume_difference_ml": _volume_difference,
    "absolute_volume_difference_ml": _absolute_volume_difference,
}
CASE_MEASURES: dict[str, Callable[[Outcome], float | None]] = {
    **{name: _rano("rano", name) for name in RANO_MEASURES},
    **{f"reference_{name}": _rano("reference_rano", name) for name in RANO_MEASURES},
    "seconds": lambda outcome: outcome.seconds,
}
