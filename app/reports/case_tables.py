"""The tables of a case report, as text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.core import Measurements, Region, Tissue
from gliomap.core.label_record import Authorship
from gliomap.core.metrics.diameters import Diameters, least_measurable_mm
from gliomap.core.metrics.measurements import SPECK_ML, Lesion
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import TISSUE_COLORS, Color

UNITS = "Volumes in mL, diameters in mm, products in mm². Sides are the patient's."
ON_SPECKS = (
    f"Specks are under {SPECK_ML[LesionKind.NON_ENHANCING]} mL, with under "
    f"{SPECK_ML[LesionKind.ENHANCING]} mL enhancing. The totals include them."
)
_UNKNOWN = "n/a"
_LESION_PARTS: dict[Region | Tissue, str] = {
    Region.WHOLE: "Whole",
    Tissue.EDEMA: "Edema",
    Region.CORE: "Core",
    Tissue.NECROSIS: "Necrosis",
    Region.ENHANCING: "Enhancing",  # last, beside the diameters that span it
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


def length_rows(measurements: Measurements) -> list[ReportRow]:
    """Make the table of the RANO diameters."""
    lesions = measurements.listed_lesions.values()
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
    return rows


def _largest(name: str, found: Iterable[Diameters | None]) -> list[ReportRow]:
    largest = max(filter(None, found), key=lambda one: one.rank, default=None)
    if largest is None:
        return []
    return [ReportRow((name, f"{format_diameters(largest)} mm"), bold=not largest.exclusion)]


def lesion_rows(measurements: Measurements, max_lesions: int) -> list[ReportRow]:
    """Make the table of lesions. A lesion's further diameters get rows below it.

    Those beyond `max_lesions` are summed in one row, and so are the specks.
    """
    names = _LESION_PARTS.values()
    rows = [ReportRow(("Lesion", "Side", *names, "Diameters", "Product", "Measurable"))]

    def volumes(lesions: Sequence[Lesion]) -> list[str]:
        return [format_ml(measurements.sum_ml(part, lesions)) for part in _LESION_PARTS]

    listed = chief_lesions(measurements, max_lesions)
    for number, one in listed.items():
        first, *others = [*map(_diameter_cells, one.listed_diameters)] or [("", "", "")]
        rows.append(ReportRow((str(number), one.side or _UNKNOWN, *volumes([one]), *first)))
        rows += [ReportRow((*[""] * (2 + len(names)), *cells)) for cells in others]
    if rest := [one for n, one in measurements.listed_lesions.items() if n not in listed]:
        measurable = sum(_measurable_product(one) > 0 for one in rest)
        rows.append(ReportRow((f"{len(rest)} more", "", *volumes(rest), "", "", str(measurable))))
    if specks := measurements.specks:
        rows.append(ReportRow((count_specks(measurements), "", *volumes(specks), "", "", "")))
    if not measurements.lesions:
        is_result = measurements.record.authorship is Authorship.AUTOMATIC
        text = (
            "Nothing found; this does not exclude a tumor." if is_result else "No tumor is labeled."
        )
        rows.append(ReportRow((text, *[""] * (len(rows[0].cells) - 1))))
    return rows


def chief_lesions(measurements: Measurements, count: int) -> dict[int, Lesion]:
    """Choose lesions by number: the largest, then the measurable ones, then others by size."""
    lesions = measurements.listed_lesions
    ranked = sorted(lesions, key=lambda n: (n > 1, -_measurable_product(lesions[n])))
    return {number: lesions[number] for number in sorted(ranked[:count])}


def count_specks(measurements: Measurements) -> str:
    """Say how many specks there are."""
    return "1 speck" if (count := len(measurements.specks)) == 1 else f"{count} specks"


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
