"""The tables and texts of the Follow-up tab. The first row of a table is its heading."""

from gliomap.app.reports.follow_up.follow_up_tables import BASIS_UNITS, format_sum, lesion_lines
from gliomap.app.state.display.exam_titles import exam_name, exam_status, followed
from gliomap.app.state.display.table_rows import Rows
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.core.metrics.response.terms import Basis
from gliomap.core.metrics.response.visits import Response
from gliomap.segmentation.follow_up.findings_over_time import FollowedExam


def timeline_table(timeline: TimelineModel) -> Rows:
    """Tabulate each exam's date, its targets' sums and its category."""
    rows = [["Exam", *(BASIS_UNITS[basis] for basis in Basis), "Response"]]
    for exam in timeline.exams:
        sums = ["", ""]
        if timeline.follow_up and timeline.follow_up.targets and (one := followed(timeline, exam)):
            values = one.product_sum_mm2, one.target_volume_ml
            sums = list(map(format_sum, values, (Basis.PRODUCTS, Basis.VOLUME)))
        rows.append([exam_name(timeline, exam), *sums, exam_status(timeline, exam)])
    return rows


def target_table(response: Response) -> Rows:
    """Tabulate the sums that each measure's proposal rests on."""
    rows = [
        [
            f"{basis.capitalize()}, {BASIS_UNITS[basis]}",
            *(format_sum(value, basis) for value in (sums.baseline, sums.nadir, sums.value)),
        ]
        for basis, proposal in response.proposals.items()
        if (sums := proposal.targets)
    ]
    return [["Targets", "Baseline", "Nadir", "Now"], *rows] if rows else []


def followed_lesion_table(exam: FollowedExam) -> Rows:
    """Tabulate an exam's lesions. The first column is left for the targets' ticks."""
    rows = [
        [
            "",
            "\n".join(filter(None, (f"{one.number}, {one.kind}", one.side))),
            "\n".join(lesion_lines(one)),
        ]
        for one in exam.lesions
    ]
    return [["Target", "Lesion", "In this exam"], *rows] if rows else []


def why_no_follow_up(timeline: TimelineModel) -> str:
    """Say what a timeline of several exams waits for before it has an assessment."""
    if lacking := [exam_name(timeline, exam) for exam in timeline.exams if exam.shown is None]:
        return f"The response needs a segmentation of every exam. Without: {', '.join(lacking)}."
    return "Comparing the exams…" if timeline.assessing else "The exams could not be compared."
