"""The PDF report of a follow-up: responses, charts, lesions, and the same slices at each date."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportlab.lib.colors import HexColor
from reportlab.lib.units import mm
from reportlab.platypus import Flowable, KeepTogether, Spacer

from gliomap.app.privacy import Redactor
from gliomap.app.reports.case_tables import UNITS, ReportRow
from gliomap.app.reports.follow_up.chart_series import CATEGORY_COLORS
from gliomap.app.reports.follow_up.exam_names import ExamName, exam_names
from gliomap.app.reports.follow_up.follow_up_chart import follow_up_chart
from gliomap.app.reports.follow_up.follow_up_record import reported_doubts
from gliomap.app.reports.follow_up.follow_up_tables import (
    MARKS,
    course_line,
    exam_rows,
    lesion_histories,
    lesion_history_rows,
    lesion_title,
    proposal_lines,
    response_heading,
    response_text,
    visit_line,
    was_new,
)
from gliomap.app.reports.follow_up.serial_figures import (
    CaptionedSlice,
    change_figures,
    lesion_figures,
)
from gliomap.app.reports.pdf_page import (
    AUTHORSHIP,
    SECTION_GAP,
    SLICE_GAP,
    SMALL,
    WIDTH,
    as_lines,
    bare_method,
    build_pdf,
    method_of,
    page_header,
    patient_line,
    warning_box,
    without_names,
)
from gliomap.app.reports.pdf_tables import data_table, grid_table
from gliomap.app.reports.pdf_text import INK, paragraph, text_style
from gliomap.app.reports.slice_figure import SliceFigure
from gliomap.segmentation.follow_up.findings_over_time import FollowUp

_TITLE = "Brain tumor follow-up"
_FOOTER = "A category is what the measurements imply by rules after RANO 2.0. It is no diagnosis."
_OF_SLICES = (
    "One plane and window for all dates. Outlines are pink, diameters yellow, and a ring's outer "
    "diameters, which do not count, blue."
)
_OF_CHANGE = (
    "The slices in which the outlines differ most. In a subtraction, white has become brighter and "
    "black darker. In a map of the outlines, red has grown, blue has shrunk, and gray is in both."
)
_EXAM_COLUMNS_MM = (11, 18, 14, 14, 19, 17, 19, 20, 17, 12, 21)
_CHART_HEIGHT = 56 * mm
_LESION_TITLE_WIDTH = 32 * mm
_EXAMS_IN_A_TABLE = 5
_FEW_COLUMNS, _MANY_COLUMNS = 4, 6  # of pictures
_MAX_LESION_ROWS, _MAX_PICTURED_LESIONS = 25, 10
_MAX_LINES = 8  # of a paragraph
_BODY, _CAPTION = text_style(7.5), text_style(6.5)


def follow_up_pdf(follow_up: FollowUp, *, identify: bool = False) -> bytes:
    """Lay out the report on as many A4 pages as it needs. See `save_follow_up`."""
    names = exam_names(follow_up, identify=identify)
    columns = _FEW_COLUMNS if len(names) <= _FEW_COLUMNS else _MANY_COLUMNS
    widths = [width * mm for width in _EXAM_COLUMNS_MM]
    responses = [_exam(follow_up, name, identify) for name in names]
    changes = _figure_rows(list(change_figures(follow_up, names)), columns)
    patients = _patient_lines(follow_up) if identify else []
    story = [
        *(paragraph(f"Also tagged: {line}", _BODY, WIDTH, 1) for line in patients[1:]),
        data_table(exam_rows(follow_up, identify=identify), widths, left_aligned=2),
        Spacer(0, 1.3 * mm),
        paragraph(f"{MARKS}\n{UNITS}", SMALL, WIDTH, 3),
        Spacer(0, SECTION_GAP),
        follow_up_chart(follow_up, WIDTH, _CHART_HEIGHT),
        *_section("Response in each exam", "", responses),
        *_section(
            "Lesions",
            "Diameters in parentheses are not measurable.",
            list(_lesion_tables(follow_up, identify)),
        ),
        *_section(
            "Targets and new lesions", _OF_SLICES, list(_lesion_slices(follow_up, names, columns))
        ),
        *_section("Change between exams", _OF_CHANGE, [[row] for row in changes]),
    ]
    first, last = names[0].case, names[-1].case
    cases = f"Cases {first} to {last}" if first and last else "Identity withheld"
    header = page_header(_TITLE, [*patients[:1], cases], course_line(follow_up, identify=identify))
    return build_pdf(story, _TITLE, _FOOTER, header=header)


def _patient_lines(follow_up: FollowUp) -> list[str]:
    """List the patient's tags: several, if the reader took differing ones for one patient's."""
    tags = (replace(followed.exam.case.exam, date=None) for followed in follow_up.exams)
    return list(dict.fromkeys(filter(None, map(patient_line, tags))))


def _section(title: str, remark: str, blocks: Sequence[list[Flowable]]) -> list[Flowable]:
    """Head blocks that each stay on one page. Without any, there is no section."""
    if not blocks:
        return []
    heading = [
        Spacer(0, SECTION_GAP),
        paragraph(title, text_style(10, bold=True), WIDTH, 1),
        paragraph(remark, SMALL, WIDTH, 2),
        Spacer(0, 1.2 * mm),
    ]
    return list(map(KeepTogether, [heading + blocks[0], *blocks[1:]]))


def _exam(follow_up: FollowUp, name: ExamName, identify: bool) -> list[Flowable]:
    followed = follow_up.exams[name.number - 1]
    case, response, record = followed.exam.case, followed.response, followed.measurements.record
    method = method_of(record)
    doubts: Sequence[str] = reported_doubts(followed)
    if not identify:
        redactor = Redactor.for_case(case)
        method = redactor.redact_or_drop(method) or bare_method(method)
        doubts = without_names(redactor, doubts)
    state = response_heading(response) if response else response_text(follow_up, name.number - 1)
    color = HexColor(CATEGORY_COLORS[response.category]) if response else INK
    making = f"Method: {method}", AUTHORSHIP[record.authorship], visit_line(followed.exam.visit)
    details = " · ".join(filter(None, (", ".join(case.scan.images), *making)))
    rules = proposal_lines(response) if response else []
    return [
        paragraph(f"{name.title}: {state}", text_style(8, color, bold=True), WIDTH, 2),
        *(paragraph(rule, _BODY, WIDTH, _MAX_LINES) for rule in rules),
        paragraph(" · ".join(filter(None, (details, name.case))), SMALL, WIDTH, 2),
        Spacer(0, 0.8 * mm),
        *warning_box("Uncertain" if response else "Check this exam", as_lines(doubts), _MAX_LINES),
        Spacer(0, 1.2 * mm),
    ]


def _lesion_tables(follow_up: FollowUp, identify: bool) -> Iterator[list[Flowable]]:
    heading, *lesions = lesion_history_rows(follow_up, identify=identify)
    if not lesions:
        yield [paragraph("No lesion is outlined; this does not exclude one.", _BODY, WIDTH, 1)]
        return
    count = len(follow_up.exams)
    per_table = -(-count // -(-count // _EXAMS_IN_A_TABLE))  # so that the tables are alike
    width = (WIDTH - _LESION_TITLE_WIDTH) / max(per_table, _FEW_COLUMNS)
    for start in range(1, count + 1, per_table):
        rows = [
            ReportRow((row.cells[0].replace(", ", ",\n", 1), *cells))
            for row in (heading, *lesions[:_MAX_LESION_ROWS])
            if any(cells := row.cells[start : start + per_table])
        ]
        widths = [_LESION_TITLE_WIDTH, *[width] * (len(rows[0].cells) - 1)]
        yield [data_table(rows, widths, len(widths), multiline=True), Spacer(0, 2 * mm)]
    remarks = [
        f"Lesion {number}, exam {at}: {lesion.note}"
        for number, history in list(lesion_histories(follow_up).items())[:_MAX_LESION_ROWS]
        for at, lesion in enumerate(history, start=1)
        if lesion and lesion.note
    ]
    if (rest := len(lesions) - _MAX_LESION_ROWS) > 0:
        remarks.append(f"{rest} more lesions are listed in the CSV and JSON files.")
    for remark in remarks:
        yield [paragraph(remark, SMALL, WIDTH, 2)]


def _lesion_slices(
    follow_up: FollowUp, names: Sequence[ExamName], columns: int
) -> Iterator[list[Flowable]]:
    histories = lesion_histories(follow_up).items()
    chosen = [one for number, one in histories if number in follow_up.targets or was_new(one)]
    # A ring is no target, and still what the reader wants to see.
    chosen += [one for _, one in list(histories)[:1] if not follow_up.targets and not was_new(one)]
    for history in chosen[:_MAX_PICTURED_LESIONS]:
        same, elsewhere = lesion_figures(follow_up, history, names)
        groups = [same + elsewhere] if len(same + elsewhere) <= columns else [same, elsewhere]
        first, *rest = (row for group in groups for row in _figure_rows(group, columns))
        title = paragraph(lesion_title(follow_up, history), text_style(8, bold=True), WIDTH, 1)
        yield from [[title, Spacer(0, 0.6 * mm), first], *([row] for row in rest)]
    if (more := len(chosen) - _MAX_PICTURED_LESIONS) > 0:
        yield [paragraph(f"{more} more new lesions are not pictured.", SMALL, WIDTH, 1)]


def _figure_rows(figures: Sequence[CaptionedSlice], columns: int) -> list[Flowable]:
    side = (WIDTH - (columns - 1) * SLICE_GAP) / columns
    cells = [
        [
            SliceFigure(picture, side, lengths=False),
            Spacer(0, 0.5 * mm),
            paragraph(caption, _CAPTION, side, _MAX_LINES),
            Spacer(0, 2 * mm),
        ]
        for picture, caption in figures
    ]
    rows = (cells[start : start + columns] for start in range(0, len(cells), columns))
    return [grid_table([row], [side + SLICE_GAP] * (len(row) - 1) + [side]) for row in rows]
