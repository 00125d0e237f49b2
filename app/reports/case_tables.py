"""The tables of a case report, as text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.core import Measurements, Region, Tissue
from gliomap.core.label_record import Authorship
from gliomap.core.metrics.diameters import Diameters, Line, least_measurable_mm
from gliomap.core.metrics.measurements import Lesion
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import TISSUE_COLORS, Color

UNITS = "Volumes in mL, diameters in mm, products in mm². Sides are the patient's."
_UNKNOWN = "n/a"
_MAX_RULERS = 4  # rows, so that the lesions keep their room on the page
_LESION_PARTS: dict[Region | Tissue, str] = {
    Region.WHOLE: "Whole",
    Tissue.EDEMA: "Edema",
    Region.CORE: "Core",
    Region.ENHANCING: "Enhancing",
    Tissue.NECROSIS: "Necrosis",
}


class ReportRow(NamedTuple):
    """A table's row. A `swatch` of a tissue's color stands before its first cell."""

    cells: Sequence[str]
    swatch: Color | None = None
    bold: bool = False


def volume_rows(measurements: Measurements) -> list[ReportRow]:
    """Make the table of volumes, whose rows of tissues are the legend of the pictures too."""
    whole, core, enhancing = (
        ReportRow((REGION_NAMES[region], format_ml(measurements.regions_ml[region])), bold=True)
        for region in Region
    )
    rows = [ReportRow(("Volume", "mL")), whole, core, enhancing]
    for tissue, color in TISSUE_COLORS.items():
        if tissue in measurements.tissues_ml:
            name = _tissue_heading(tissue, measurements)
            rows.append(ReportRow((name, format_ml(measurements.tissues_ml[tissue])), color))
    if Tissue.ENHANCING in measurements.tissues_ml.keys() - measurements.merged.keys():
        rows.remove(enhancing)
    return rows


def _tissue_heading(tissue: Tissue, measurements: Measurements) -> str:
    """Name a tissue, so that it differs from a region's row even where it fills that region."""
    regions = measurements.regions
    if Region.ENHANCING not in regions:
        if tissue is Tissue.EDEMA and Region.CORE not in regions:
            return "Tumor, not subdivided"
        if tissue is Tissue.CORE:
            return "Core, not subdivided"
    return tissue_title(tissue, regions, measurements.merged)


def length_rows(measurements: Measurements, rulers: Sequence[Line]) -> list[ReportRow]:
    """Make the table of the RANO diameters and the rulers."""
    lesions = measurements.lesions
    rows = [ReportRow(("Axial diameters (RANO)", ""))]
    found = [lesion.diameters for lesion in lesions if lesion.diameters]
    if measurements.product_sum_mm2 is None:
        rows.append(ReportRow(("Enhancement is not labeled", "")))
    elif not found:
        rows.append(ReportRow(("No enhancing lesion", "")))
    else:
        minimum_mm = least_measurable_mm(found[0].slice_thickness_mm)
        measurable = f"{sum(one.measurable for one in found)} of {len(found)}"
        rows += [
            *_largest("Largest enhancing", (one for one in found if not one.exclusion)),
            *_largest("Largest ring, not counted", (one.outer_diameters for one in lesions)),
            ReportRow((f"Measurable (solid, at least {minimum_mm:.3g} mm)", measurable)),
            ReportRow(("Sum of measurable products", f"{measurements.product_sum_mm2:.0f} mm²")),
        ]
    if flair_sum := measurements.flair_product_sum_mm2:
        rows += [
            *_largest("Largest in FLAIR", (one.flair_diameters for one in lesions)),
            ReportRow(("Sum of products in FLAIR", f"{flair_sum:.0f} mm²")),
        ]
    listed = rulers if len(rulers) <= _MAX_RULERS else rulers[: _MAX_RULERS - 1]
    for number, ruler in enumerate(listed, start=1):
        rows.append(ReportRow((f"Ruler {number}", f"{ruler.length_mm:.1f} mm")))
    if len(listed) < len(rulers):
        rows.append(ReportRow((f"{len(rulers) - len(listed)} more rulers are not listed", "")))
    return rows


def _largest(name: str, found: Iterable[Diameters | None]) -> list[ReportRow]:
    largest = max(filter(None, found), key=lambda one: one.rank, default=None)
    if largest is None:
        return []
    return [ReportRow((name, f"{format_diameters(largest)} mm"), bold=not largest.exclusion)]


def lesion_rows(measurements: Measurements, max_rows: int) -> list[ReportRow]:
    """Make the table of lesions, in at most `max_rows` rows with its heading.

    If not all fit, it has the largest, the measurable ones, others by size, and the rest's sum.
    A lesion's further diameters get rows below it.
    """
    lesions = measurements.lesions
    names = _LESION_PARTS.values()
    heading = ReportRow(("Lesion", "Side", *names, "Diameters", "Product", "Measurable"))
    ranked = sorted(range(len(lesions)), key=lambda n: (n > 0, -_measurable_product(lesions[n])))
    heights = list(accumulate(len(lesions[n].listed_diameters) or 1 for n in ranked))
    all_fit = not heights or heights[-1] < max_rows
    count = len(lesions) if all_fit else bisect_right(heights, max_rows - 2)

    def volumes(numbers: Sequence[int]) -> list[str]:
        return [
            _UNKNOWN
            if measurements.volume_ml(part) is None
            else format_ml(sum(measurements.volume_ml(part, lesions[n]) or 0 for n in numbers))
            for part in _LESION_PARTS
        ]

    rows = [heading]
    for n in sorted(ranked[:count]):
        first, *others = [*map(_diameter_cells, lesions[n].listed_diameters)] or [("", "", "")]
        rows.append(ReportRow((str(n + 1), lesions[n].side or _UNKNOWN, *volumes([n]), *first)))
        rows += [ReportRow((*[""] * (2 + len(names)), *cells)) for cells in others]
    if rest := ranked[count:]:
        measurable = sum(_measurable_product(lesions[n]) > 0 for n in rest)
        rows.append(ReportRow((f"{len(rest)} more", "", *volumes(rest), "", "", str(measurable))))
    if not lesions:
        is_result = measurements.record.authorship is Authorship.AUTOMATIC
        text = (
            "Nothing found; this does not exclude a tumor." if is_result else "No tumor is labeled."
        )
        rows.append(ReportRow((text, *[""] * (len(heading.cells) - 1))))
    return rows


def _measurable_product(lesion: Lesion) -> float:
    return next((one.product_mm2 for one in lesion.listed_diameters if one.measurable), 0)


def _diameter_cells(found: Diameters) -> tuple[str, str, str]:
    verdict = ("yes" if found.measurable else "no", found.remark)
    return format_diameters(found), f"{found.product_mm2:.0f}", ", ".join(filter(None, verdict))


def format_diameters(diameters: Diameters) -> str:
    """Format two diameters without their unit."""
    return f"{diameters.long.length_mm:.1f} \N{MULTIPLICATION SIGN} {diameters.short.length_mm:.1f}"


def format_ml(volume: float | None) -> str:
    """Format a volume without its unit."""
    return _UNKNOWN if volume is None else "<0.1" if 0 < volume < 0.05 else f"{volume:.1f}"
