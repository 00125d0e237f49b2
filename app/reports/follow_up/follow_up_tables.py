"""The tables of a follow-up, as text. Each begins with its heading."""

from gliomap.app.reports.case_tables import ReportRow, format_diameters, format_ml
from gliomap.app.reports.follow_up.exam_names import days_since_baseline, exam_names
from gliomap.app.reports.follow_up.follow_up_record import percent_change
from gliomap.core import Region
from gliomap.core.metrics.response.terms import Basis, Category, Trend
from gliomap.core.metrics.response.visits import Proposal, Response, Visit
from gliomap.segmentation.follow_up.findings_over_time import FollowedLesion, FollowUp

CATEGORY_NAMES = {
    Category.COMPLETE_RESPONSE: "complete response",
    Category.PARTIAL_RESPONSE: "partial response",
    Category.MINOR_RESPONSE: "minor response",
    Category.STABLE: "stable disease",
    Category.PROGRESSION: "progressive disease",
    Category.NOT_EVALUABLE: "not evaluable",
}
BASIS_UNITS = {Basis.PRODUCTS: "mm²", Basis.VOLUME: "mL"}
MARKS = "Products, target volume and changes are the targets'. * is preliminary, and ? uncertain."


def course_line(follow_up: FollowUp, *, identify: bool = False) -> str:
    """Say in one line how the patient is judged."""
    course, targets = follow_up.course, ", ".join(map(str, follow_up.targets))
    parts = [
        f"{follow_up.disease.capitalize()} disease, judged by {course.basis}",
        f"the baseline is exam {follow_up.baseline + 1}",
        f"target lesions: {targets or 'none'}",
    ]
    day = days_since_baseline(follow_up, course.radiotherapy_end)
    if identify and course.radiotherapy_end:
        parts.append(f"radiotherapy ended on {course.radiotherapy_end}")
    elif day is not None:
        parts.append(f"radiotherapy ended on day {day}")
    return "; ".join(parts) + "."


def visit_line(visit: Visit) -> str:
    """Give the steroids and the clinical status, as far as they are known."""
    known = {"Steroids": visit.steroids, "Clinical status": visit.clinical}
    return " · ".join(f"{name}: {value}" for name, value in known.items() if value)


def exam_rows(follow_up: FollowUp, *, identify: bool = False) -> list[ReportRow]:
    """Make the table with a row for each exam: its volumes, its targets' sums and its response."""
    heading = ("Exam", "Date" if identify else "Day", "Whole", "Core", "Enhancing", "Products")
    rows = [ReportRow((*heading, "Target vol.", "vs baseline", "vs nadir", "New", "Response"))]
    for name, exam in zip(exam_names(follow_up, identify=identify), follow_up.exams, strict=True):
        when = name.date if identify else name.days
        targets = exam.response.proposed.targets if exam.response else None
        references = (targets.baseline, targets.nadir) if targets else (0, 0)
        sums = (
            format_sum(exam.product_sum_mm2, Basis.PRODUCTS),
            format_sum(exam.target_volume_ml, Basis.VOLUME),
        )
        cells = (
            str(name.number),
            "" if when is None else str(when),
            *(format_ml(exam.measurements.regions_ml[region]) for region in Region),
            *(sums if follow_up.targets else ("", "")),
            *(format_change(targets.value, one) if targets else "" for one in references),
            str(exam.new_lesions) if name.number > 1 else "",
            response_text(follow_up, name.number - 1),
        )
        rows.append(ReportRow(cells))
    return rows


def response_text(follow_up: FollowUp, index: int) -> str:
    """Give an exam's category in short, with "?" if it is uncertain and "*" if preliminary."""
    exam = follow_up.exams[index]
    if (response := exam.response) is None:
        return "baseline" if index == follow_up.baseline else "earlier"
    if response.confirmed:
        return response.confirmed + "?" * bool(exam.superseded_proposal)
    return (
        response.category + "*" * bool(response.proposed.preliminary) + "?" * bool(response.doubts)
    )


def response_heading(response: Response) -> str:
    """Spell out the category, and say whether it is the reader's or only proposed."""
    category, proposed = response.category, response.proposed.category
    if response.confirmed is None:
        states = ["preliminary"] * bool(response.proposed.preliminary)
        states += ["uncertain"] * bool(response.doubts)
        state = ", ".join(["proposed", *states, "not confirmed by a reader"])
    elif category is proposed:
        state = "confirmed by the reader"
    else:
        state = f"chosen by the reader; the measurements imply {proposed}"
    return f"{category}, {CATEGORY_NAMES[category]} ({state})"


def proposal_lines(response: Response) -> list[str]:
    """Give each measure's category and rule, the one that counts first."""
    bases = sorted(response.proposals, key=lambda basis: basis is not response.basis)
    return [f"By {basis}, {_proposal_text(response.proposals[basis])}" for basis in bases]


def _proposal_text(proposal: Proposal) -> str:
    return " ".join(filter(None, (f"{proposal.category}:", proposal.rule, proposal.preliminary)))


def lesion_histories(follow_up: FollowUp) -> dict[int, list[FollowedLesion | None]]:
    """Map each lesion's number to it in every exam. Targets come first, then those that are new."""
    histories: dict[int, list[FollowedLesion | None]] = {}
    for index, exam in enumerate(follow_up.exams):
        for lesion in exam.lesions:
            histories.setdefault(lesion.number, [None] * len(follow_up.exams))[index] = lesion

    def rank(number: int) -> tuple[bool, bool, int]:
        return number not in follow_up.targets, not was_new(histories[number]), number

    return {number: histories[number] for number in sorted(histories, key=rank)}


def was_new(history: list[FollowedLesion | None]) -> bool:
    """Check whether a lesion was new in any exam."""
    return any(lesion and lesion.trend is Trend.NEW for lesion in history)


def lesion_title(follow_up: FollowUp, history: list[FollowedLesion | None]) -> str:
    """Describe a lesion, as in "Lesion 1: target, enhancing, left"."""
    first = next(filter(None, history))
    side = "both sides" if first.side == "both" else first.side
    words = ("target" if first.number in follow_up.targets else "", first.kind, side)
    return f"Lesion {first.number}: {', '.join(filter(None, words))}"


def lesion_lines(lesion: FollowedLesion | None) -> list[str]:
    """Describe a lesion in one exam in a few short lines: its volume, diameters and trend."""
    if lesion is None:
        return []
    if not lesion.is_known:
        return ["unknown"]
    if not lesion.volume_ml:
        return [str(lesion.trend or "not outlined")]
    lines = [", ".join(filter(None, (f"{format_ml(lesion.volume_ml)} mL", lesion.trend)))]
    if solid := lesion.diameters:
        size = f"{format_diameters(solid)} mm"
        lines.append(size if solid.measurable else f"({size})")
    if lesion.fragments:
        lines.append(f"{1 + len(lesion.fragments)} pieces: {lesion.product_mm2:.0f} mm²")
    if outer := lesion.outer_diameters:
        lines.append(f"ring {format_diameters(outer)} mm")
    if lesion.merged_into is not None:
        lines.append(f"merged with {lesion.merged_into}")
    return lines


def lesion_history_rows(follow_up: FollowUp, *, identify: bool = False) -> list[ReportRow]:
    """Make the table with a row for each lesion and a column for each exam.

    A cell has the `lesion_lines`, in which diameters that are not measurable stand in parentheses.
    """
    names = exam_names(follow_up, identify=identify)
    rows = [ReportRow(("Lesion", *(name.title for name in names)))]
    for number, history in lesion_histories(follow_up).items():
        cells = ("\n".join(lesion_lines(lesion)) for lesion in history)
        title = lesion_title(follow_up, history).removeprefix("Lesion ")
        rows.append(ReportRow((title, *cells), bold=number in follow_up.targets))
    return rows


def format_sum(value: float | None, basis: Basis) -> str:
    """Format a sum of products or of volumes, without its unit."""
    return f"{value:.0f}" if value is not None and basis is Basis.PRODUCTS else format_ml(value)


def format_change(value: float, before: float) -> str:
    """Format a change in percent; n/a if there was nothing before."""
    change = percent_change(value, before)
    return "n/a" if change is None else f"{change:+z.0f}%"
