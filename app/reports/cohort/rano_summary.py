"""The RANO measures of one segmentation, as a batch's table has them."""

from dataclasses import dataclass

from gliomap.core import LabelMap, Region, Scan, measure
from gliomap.core.metrics.lesion_diameters import acquired_thickness_mm
from gliomap.core.metrics.response.terms import LesionKind


@dataclass(frozen=True)
class RanoSummary:
    """A segmentation's RANO measures. None is what its labels cannot tell.

    Attributes
    ----------
    measurable_lesions
        The number of lesions with measurable enhancement.
    product_sum_mm2, flair_product_sum_mm2
        As in `Measurements`.
    length_mm, perpendicular_mm
        The diameters of the measurable enhancing lesion with the largest product, if there is one.
    """

    measurable_lesions: int | None = None
    product_sum_mm2: float | None = None
    flair_product_sum_mm2: float | None = None
    length_mm: float | None = None
    perpendicular_mm: float | None = None


def summarize_rano(labels: LabelMap, scan: Scan | None = None) -> RanoSummary:
    """Measure as `measure_in_scan` does, less the sides, whose midline takes most of its time."""
    thickness = {kind: acquired_thickness_mm(scan, kind) if scan else 0.0 for kind in LesionKind}
    found = measure(
        labels,
        acquired_thickness_mm=thickness[LesionKind.ENHANCING],
        flair_thickness_mm=thickness[LesionKind.NON_ENHANCING],
    )
    pairs = [pair for one in found.lesions if (pair := one.diameters) and pair.measurable]
    largest = max(pairs, key=lambda pair: pair.product_mm2, default=None)
    return RanoSummary(
        len(pairs) if Region.ENHANCING in found.regions else None,
        found.product_sum_mm2,
        found.flair_product_sum_mm2,
        largest.long.length_mm if largest else None,
        largest.short.length_mm if largest else None,
    )
