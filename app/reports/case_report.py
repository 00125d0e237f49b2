"""The PDF report of a case: key slices, measurements, and how they came about."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path

from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.platypus import Flowable, Spacer

from gliomap.app.privacy import Redactor
from gliomap.app.reports.case_tables import UNITS, length_rows, lesion_rows, volume_rows
from gliomap.app.reports.key_slices import KeySliceRenderer, choose_slices
from gliomap.app.reports.pdf_page import (
    AUTHORSHIP,
    BODY_BOTTOM,
    SECTION_GAP,
    SLICE_GAP,
    SMALL,
    TOP,
    WIDTH,
    as_lines,
    bare_method,
    build_pdf,
    method_of,
    patient_line,
    title_bar,
    warning_box,
    without_names,
)
from gliomap.app.reports.pdf_tables import ROW_HEIGHT, data_table, grid_table
from gliomap.app.reports.pdf_text import MUTED, paragraph, text_style
from gliomap.app.reports.slice_figure import SliceFigure
from gliomap.core import Case, InputError, LabelMap, Measurements, measure_in_scan
from gliomap.core.geometry.alignment import check_same_place
from gliomap.core.io.export.destination import case_inputs
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.label_record import Authorship
from gliomap.core.label_resampling import resample_labels
from gliomap.core.metrics.diameters import Line

_TITLE = "Brain tumor measurements"
_LESION_COLUMN_EDGES_MM = (0, 15, 26, 40, 56, 70, 92, 111, 138, 158, 182)
# Longer text is cut short, so that the report keeps to one page.
_MAX_WARNING_LINES, _MAX_DIAMETER_LINES, _MAX_NOTE_LINES = 4, 1, 5


def check_report_path(path: Path, case: Case | None = None, *, overwrite: bool = False) -> None:
    """Raise `InputError` unless `write_case_report` can write here."""
    if path.suffix.lower() != ".pdf":
        raise InputError(f"Cannot write {path}: the report is a PDF file. End its name in .pdf.")
    Output(OutputKind.REPORT, overwrite, inputs=case_inputs(case)).check(path)


def write_case_report(
    path: str | PathLike[str],
    case: Case,
    labels: LabelMap,
    *,
    method: str | None = None,
    edited: bool | None = None,
    measurements: Measurements | None = None,
    rulers: Sequence[Line] = (),
    check_reasons: Sequence[str] = (),
    notes: Sequence[str] = (),
    diameter_warnings: Sequence[str] = (),
    identify: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a case's report as a PDF file of one A4 page.

    Parameters
    ----------
    path
        The file to write, whose name ends in ``.pdf``.
    case
        The images to show.
    labels
        The segmentation. Its record gives the method, authorship, check reasons and notes.
    method
        How the labels were made, to be printed in place of what their record says.
    edited
        Whether they were corrected by hand. False counts only if their record does not know.
    measurements
        Those of `labels`, with any diameters that were moved. By default they are made anew.
    rulers
        Further lines to list and draw.
    check_reasons
        Further reasons to check the outline, shown above the slices.
    notes
        Further remarks, shown below the tables.
    diameter_warnings
        Sentences on diameters that were placed by hand and leave their lesion.
    identify
        Unless true, the report gives no path, nothing of `case.exam` and no private case's ID.
    overwrite
        Also replace a file that is not gliomap's own unchanged report.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the file cannot be written, or the labels lie elsewhere than the images.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.reports.case_report import write_case_report
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> write_case_report("report.pdf", case, case.reference, method="reference", edited=False)
    >>> Path("report.pdf").read_bytes()[:4]
    b'%PDF'
    """
    path = Path(path)
    check_report_path(path, case, overwrite=overwrite)
    check_same_place("The segmentation", labels.geometry, case.scan.geometry)
    record = labels.current_record().by_a_person() if edited else labels.current_record()
    measurements = replace(measurements or measure_in_scan(labels, case.scan), record=record)
    method = method or method_of(record)
    is_unedited = edited is False and record.authorship is Authorship.UNKNOWN
    authorship = AUTHORSHIP[Authorship.AUTOMATIC if is_unedited else record.authorship]
    check_reasons, notes = (*record.check_reasons, *check_reasons), (*record.notes, *notes)
    if not identify:
        redactor = Redactor.for_case(case)
        method = redactor.redact_or_drop(method) or bare_method(method)
        check_reasons, notes = (without_names(redactor, texts) for texts in (check_reasons, notes))

    above = [
        *_header(case, identify),
        *warning_box("Check this outline", as_lines(check_reasons), _MAX_WARNING_LINES),
        *warning_box("Check the diameters", " ".join(diameter_warnings), _MAX_DIAMETER_LINES),
        _slices(case, labels, measurements, rulers),
        _totals(measurements, rulers),
        Spacer(0, SECTION_GAP),
    ]
    below = _notes(notes)
    room = TOP - BODY_BOTTOM - sum(part.wrap(WIDTH, TOP)[1] for part in (*above, *below))
    widths = [(right - left) * mm for left, right in pairwise(_LESION_COLUMN_EDGES_MM)]
    lesions = data_table(lesion_rows(measurements, int(room / ROW_HEIGHT)), widths, left_aligned=2)
    with Output(OutputKind.REPORT, overwrite, inputs=case_inputs(case)).write(path) as temporary:
        temporary.write_bytes(
            build_pdf([*above, lesions, *below], _TITLE, f"Method: {method}", authorship)
        )


def _header(case: Case, identify: bool) -> list[Flowable]:
    names = [f"Case {case.id}" if identify or not case.private else "Identity withheld"]
    if identify and (patient := patient_line(case.exam)):
        names.insert(0, patient)
    sequences = ", ".join(case.scan.images) or "Sequence not known"
    voxel = " \N{MULTIPLICATION SIGN} ".join(f"{side:.3g}" for side in case.scan.geometry.spacing)
    return [
        title_bar(_TITLE),
        Spacer(0, 2.4 * mm),
        *(paragraph(name, text_style(9), WIDTH, 1) for name in names),
        Spacer(0, 0.4 * mm),
        paragraph(f"{sequences} · voxels of {voxel} mm", SMALL, WIDTH, 1),
        Spacer(0, 1.8 * mm),
    ]


def _slices(
    case: Case, labels: LabelMap, measurements: Measurements, rulers: Sequence[Line]
) -> Flowable:
    lesions, grid = list(enumerate(measurements.lesions, start=1)), case.scan.geometry
    renderer = KeySliceRenderer(case, resample_labels(labels, grid), lesions, rulers)
    side = (WIDTH - 2 * SLICE_GAP) / 3
    pitch = side + SLICE_GAP
    keys = choose_slices(grid, lesions, rulers)
    figures = [SliceFigure(renderer.render(key), side) for key in keys]
    rows = [figures[start : start + 3] for start in range(0, len(figures), 3)]
    return grid_table(rows, [pitch, pitch, side], pitch)


def _totals(measurements: Measurements, rulers: Sequence[Line]) -> Flowable:
    """Set the tables of volumes and of lengths side by side."""
    half = WIDTH / 2 - SECTION_GAP
    tables = [
        data_table(rows, [half / 2, half / 2])
        for rows in (volume_rows(measurements), length_rows(measurements, rulers))
    ]
    gap_above = ("TOPPADDING", (0, 0), (-1, 0), 2 * mm)
    return grid_table([tables], [WIDTH - half, half], style=[gap_above])


def _notes(notes: Sequence[str]) -> list[Flowable]:
    on_the_right = ParagraphStyle("", text_style(6, MUTED), alignment=TA_RIGHT)
    return [
        Spacer(0, 1.3 * mm),
        paragraph(UNITS, on_the_right, WIDTH, 1),
        paragraph(as_lines(notes), SMALL, WIDTH, _MAX_NOTE_LINES),
    ]
