"""A picture and small tables as HTML, for each type that a notebook shows.

Notebooks are passed on with their outputs, so these have no patient's tags, no date, no path and no
private case's ID.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, singledispatch
from importlib.resources import files

import jinja2

from gliomap.app.privacy import Redactor
from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.rendering.picture_strip import StripPane, draw_strip
from gliomap.app.reports.case_tables import UNITS, ReportRow, lesion_rows, volume_rows
from gliomap.app.reports.cohort.outcomes import Outcomes, summarize
from gliomap.app.reports.follow_up.follow_up_record import reported_doubts
from gliomap.app.reports.follow_up.follow_up_tables import MARKS, course_line, exam_rows
from gliomap.app.reports.notebook.notebook_pictures import label_panes, scan_panes, serial_panes
from gliomap.core import Case, LabelMap, Measurements, Region, Scores, measure
from gliomap.core.io.discovery.exam_dates import DATE_IN_NAME
from gliomap.core.key_slice import key_slice
from gliomap.core.label_resampling import resample_labels
from gliomap.core.metrics.region_scores import SCORE_HEADINGS
from gliomap.segmentation import FollowUp, Segmentation

_MOST_LESIONS = 5  # the others are summed in a row
_NOT_SCORED = "A region is scored only if both sets of labels distinguish it."
_TIMES = " \N{MULTIPLICATION SIGN} "


@dataclass(frozen=True)
class NotebookView:
    """What is shown, from top to bottom. Each table begins with its heading."""

    title: str
    check_reasons: Sequence[str] = ()
    panes: Sequence[StripPane] = ()
    tables: Sequence[Sequence[ReportRow]] = ()
    notes: Sequence[str] = ()


def html_of(shown: object) -> str:
    """Return the HTML for a notebook's cell. All text in it is escaped."""
    view = _view(shown)
    return _template().render(view=view, picture=draw_strip(view.panes) if view.panes else None)


@cache
def _template() -> jinja2.Template:
    text = files(__package__).joinpath("notebook_view.html").read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(text)


@singledispatch
def _view(shown: object) -> NotebookView:
    return NotebookView(repr(shown))


@_view.register
def _case(case: Case) -> NotebookView:
    scan = case.scan
    reference = case.reference and resample_labels(case.reference, scan.geometry)
    rows = [ReportRow(("Sequence", "Voxels", "mm"))]
    for name in scan.images:
        grid = (case.sources.get(name) or scan.as_acquired(name)).geometry
        sizes = (_TIMES.join(f"{n:.4g}" for n in one) for one in (grid.shape, grid.spacing))
        rows.append(ReportRow((name, *sizes)))
    tables = [rows]
    if reference:
        tables.append([ReportRow(("Reference", "mL")), *_volumes(reference)[1:]])
    axial = key_slice(scan, reference.tissues if reference else None)
    return NotebookView(
        "Case (its name is hidden)"
        if case.private or DATE_IN_NAME.search(case.id)
        else f"Case {case.id}",
        panes=scan_panes(axial, reference, "Reference"),
        tables=tables,
        notes=[*filter(None, map(Redactor.for_case(case).redact_or_drop, case.notes))],
    )


@_view.register
def _labels(labels: LabelMap) -> NotebookView:
    record = labels.current_record()
    tables = [_volumes(labels)]
    return NotebookView("Labels", record.check_reasons, label_panes(labels), tables, record.notes)


@_view.register
def _result(result: Segmentation) -> NotebookView:
    method = result.provenance.get("method")
    panes = scan_panes(result.key_slice, result.labels, "Result") if result.key_slice else []
    return NotebookView(
        f"Segmentation by {method}" if method else "Segmentation",
        result.check_reasons,
        panes or label_panes(result.labels),
        [_volumes(result.labels)],
        result.notes,
    )


def _volumes(labels: LabelMap) -> list[ReportRow]:
    return volume_rows(measure(labels))


@_view.register
def _scores(scores: Scores) -> NotebookView:
    rows = [ReportRow(("", *(REGION_NAMES[region] for region in scores)))]
    for name, heading, decimals in SCORE_HEADINGS:
        values = (getattr(one, name) if one else None for one in scores.values())
        rows.append(ReportRow((heading, *(_number(value, decimals) for value in values))))
    # The scores' own notes may name files.
    notes = [] if all(scores.values()) else [_NOT_SCORED]
    return NotebookView("Scores", tables=[rows], notes=notes)


@_view.register
def _measurements(found: Measurements) -> NotebookView:
    tables = [volume_rows(found), lesion_rows(found, _MOST_LESIONS)]
    notes = [UNITS, *found.record.notes]
    return NotebookView("Measurements", found.record.check_reasons, tables=tables, notes=notes)


@_view.register
def _follow_up(follow_up: FollowUp) -> NotebookView:
    doubts = [
        f"Exam {number}: {doubt}"
        for number, one in enumerate(follow_up.exams, start=1)
        for doubt in map(Redactor.for_case(one.exam.case), reported_doubts(one))
    ]
    proposed = "A response is only proposed, unless a reader has confirmed it."
    return NotebookView(
        "Follow-up",
        panes=serial_panes(follow_up),
        tables=[exam_rows(follow_up)],
        notes=[course_line(follow_up), f"{UNITS} {MARKS} {proposed}", *doubts],
    )


@_view.register
def _outcomes(outcomes: Outcomes) -> NotebookView:
    rows = [ReportRow(("Run", "Done", "Failed", "To check", *REGION_NAMES.values()))]
    for one in summarize(outcomes):
        means = (one.mean_dice[region] for region in Region)
        dice = (f"{_number(mean, 3)} ({count})" for mean, count in means)
        rows.append(ReportRow((one.run, *map(str, (one.done, one.failed, one.to_check)), *dice)))
    note = "A region has the mean Dice, and the number of cases in it."
    return NotebookView("Outcomes", tables=[rows], notes=[note])


def _number(value: float | None, decimals: int) -> str:
    return "n/a" if value is None else f"{value:.{decimals}f}"
