"""The PDF report of a case: key images, measurements, the impression, and a line to sign."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from os import PathLike
from pathlib import Path

from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.platypus import CondPageBreak, Flowable, KeepTogether, Spacer, Table

from gliomap.app.privacy import Redactor
from gliomap.app.rendering.key_images import MAX_READER, Arrow, KeyImage, ReportDraft, check_length
from gliomap.app.reports.case_tables import ON_SPECKS, UNITS, length_rows, lesion_rows, volume_rows
from gliomap.app.reports.key_image_choice import MAX_LESION_IMAGES, choose_images, overview_images
from gliomap.app.reports.key_slices import KeySliceRenderer, SlabSources, SlicePicture
from gliomap.app.reports.pdf_page import (
    AUTHORSHIP,
    SECTION_GAP,
    SLICE_GAP,
    SMALL,
    TOP,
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
from gliomap.app.reports.pdf_text import MUTED, flowing_text, paragraph, text_style
from gliomap.app.reports.signature import signature_block
from gliomap.app.reports.slice_figure import SliceFigure
from gliomap.core import Case, InputError, LabelMap, Measurements, Progress, measure_in_scan
from gliomap.core.geometry.alignment import check_same_place
from gliomap.core.io.export.destination import case_inputs
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.label_record import Authorship
from gliomap.core.label_resampling import resample_labels
from gliomap.core.metrics.diameters import Line

_TITLE = "Brain tumor measurements"
_LESION_COLUMN_EDGES_MM = (0, 15, 26, 40, 56, 70, 89, 111, 138, 158, 182)
# Longer text is cut short, since a box cannot go on over pages.
_MAX_WARNING_LINES, _MAX_NOTE_LINES, _MAX_CAPTION_LINES = 12, 8, 12
_MAX_LESIONS = 100  # in the table; no glioma has more, so the rest are summed
_MOST_KEPT_TOGETHER = 70 * mm  # more would leave a gap at the foot of a page
_COLUMNS = 3  # of pictures
_SIDE = (WIDTH - (_COLUMNS - 1) * SLICE_GAP) / _COLUMNS
_HEADING = ParagraphStyle("", text_style(9, bold=True), spaceBefore=SECTION_GAP, spaceAfter=1 * mm)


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
    arrows: Sequence[Arrow] = (),
    key_images: Sequence[KeyImage] = (),
    automatic_images: bool = True,
    impression: str = "",
    reader: str = "",
    identify: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a case's report as a PDF file of numbered A4 pages, with a line to sign.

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
    arrows
        Arrows to list and draw.
    key_images
        Up to 60 views to show, in this order.
    automatic_images
        Whether to add one of each lesion, and of each ruler and arrow that no other shows.
    impression
        The reader's conclusion: plain text of up to 20,000 characters, printed as it is.
    reader
        The name of the one who is to sign.
    identify
        Unless true, the report gives no path, nothing of `case.exam` and no private case's ID.
    overwrite
        Also replace a file that is not gliomap's own unchanged report.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the file cannot be written, the labels or a key image lie elsewhere than the images, or
        a text is too long.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.reports.case_report import write_case_report
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> write_case_report("report.pdf", case, case.reference, impression="One ring, on the right.")
    >>> Path("report.pdf").read_bytes()[:4]
    b'%PDF'
    """
    report = CaseReport(
        case,
        labels,
        method=method,
        edited=edited,
        measurements=measurements,
        rulers=rulers,
        arrows=arrows,
        check_reasons=check_reasons,
        notes=notes,
        diameter_warnings=diameter_warnings,
        draft=ReportDraft(tuple(key_images), automatic_images, impression),
        reader=reader,
        identify=identify,
    )
    report.write(Path(path), Progress(), overwrite=overwrite)


@dataclass(frozen=True, eq=False)
class CaseReport:
    """All that a report is made from. `write_case_report` explains all but `to_project`."""

    case: Case
    labels: LabelMap
    method: str | None = None
    edited: bool | None = None
    measurements: Measurements | None = None
    rulers: Sequence[Line] = ()
    arrows: Sequence[Arrow] = ()
    check_reasons: Sequence[str] = ()
    notes: Sequence[str] = ()
    diameter_warnings: Sequence[str] = ()
    draft: ReportDraft = field(default_factory=ReportDraft)
    reader: str = ""
    identify: bool = False
    to_project: SlabSources = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_length("The reader's name", self.reader, MAX_READER)

    def write(self, path: Path, progress: Progress, *, overwrite: bool = False) -> None:
        """Write the PDF file."""
        check_report_path(path, self.case, overwrite=overwrite)
        output = Output(OutputKind.REPORT, overwrite, inputs=case_inputs(self.case))
        with output.write(path) as temporary:
            temporary.write_bytes(self.pdf(progress))

    def pdf(self, progress: Progress) -> bytes:
        """Lay out the pages. All but the first key images follow the signature."""
        case, labels = self.case, self.labels
        check_same_place("The segmentation", labels.geometry, case.scan.geometry)
        record = labels.current_record().by_a_person() if self.edited else labels.current_record()
        measured = replace(self.measurements or measure_in_scan(labels, case.scan), record=record)
        method = self.method or method_of(record)
        is_unedited = self.edited is False and record.authorship is Authorship.UNKNOWN
        authorship = AUTHORSHIP[Authorship.AUTOMATIC if is_unedited else record.authorship]
        reasons: Sequence[str] = (*record.check_reasons, *self.check_reasons)
        notes: Sequence[str] = (*record.notes, *self.notes)
        redactor = None if self.identify else Redactor.for_case(case)
        if redactor:
            method = redactor.redact_or_drop(method) or bare_method(method)
            reasons, notes = (without_names(redactor, texts) for texts in (reasons, notes))
        if self.draft.automatic_images and len(measured.listed_lesions) > MAX_LESION_IMAGES:
            notes = (f"Only {MAX_LESION_IMAGES} of the lesions have an image.", *notes)

        pictures = self._picture_rows(measured, redactor, progress)
        widths = [(right - left) * mm for left, right in pairwise(_LESION_COLUMN_EDGES_MM)]
        story = [
            *warning_box("Check this outline", as_lines(reasons), _MAX_WARNING_LINES),
            *warning_box(
                "Check the diameters", " ".join(self.diameter_warnings), _MAX_WARNING_LINES
            ),
            *pictures[:2],
            _totals(measured),
            Spacer(0, SECTION_GAP),
            data_table(lesion_rows(measured, _MAX_LESIONS), widths, left_aligned=2),
            *_notes([*[ON_SPECKS] * bool(measured.specks), *notes]),
            *_section("Rulers and arrows", self._annotations()),
            *self._conclusion(),
            *_section("Further key images", pictures[2:]),
        ]
        progress.check()
        header = _header(case, self.identify)
        return build_pdf(story, _TITLE, f"Method: {method}", authorship, header)

    def _picture_rows(
        self, measured: Measurements, redactor: Redactor | None, progress: Progress
    ) -> list[Flowable]:
        """Set the three planes in one row, and the key images in further ones."""
        grid, lesions = self.case.scan.geometry, measured.listed_lesions.values()
        diameters = [one for lesion in lesions for one in lesion.listed_diameters]
        labels = resample_labels(self.labels, grid)
        renderer = KeySliceRenderer(
            self.case, labels, diameters, self.rulers, self.arrows, self.to_project
        )
        overview = overview_images(grid, measured)
        cells = [_captioned(renderer.render(key, annotated=False), "") for key in overview]
        chosen = choose_images(renderer, grid, measured, self.draft, self.rulers, self.arrows)
        for key, subject in chosen:
            progress.check()
            picture = renderer.render(key, subject)
            if redactor:  # another image is named after its file or series
                picture = replace(picture, sequence=redactor.redact_or_drop(picture.sequence) or "")
            cells.append(_captioned(picture, key.caption))
        widths = [*[_SIDE + SLICE_GAP] * (_COLUMNS - 1), _SIDE]
        rows = (cells[start : start + _COLUMNS] for start in range(0, len(cells), _COLUMNS))
        return [grid_table([row], widths[: len(row)]) for row in rows]

    def _annotations(self) -> list[Flowable]:
        rulers = [f"Ruler {n}: {one.length_mm:.1f} mm" for n, one in enumerate(self.rulers, 1)]
        arrows = [f"Arrow {n}: {one.text}" for n, one in enumerate(self.arrows, 1) if one.text]
        text = "\n".join(filter(None, (" · ".join(rulers), *arrows)))
        return flowing_text(text, text_style(8), WIDTH)

    def _conclusion(self) -> list[Flowable]:
        """Set the impression and the signature, which shares a page with the impression's end."""
        lines = flowing_text(self.draft.impression, text_style(9), WIDTH)
        parts = [*_section("Impression", lines), signature_block(self.reader)]
        heights = [*accumulate(line.wrap(WIDTH, TOP)[1] for line in reversed(lines))]
        kept = bisect_right(heights, _MOST_KEPT_TOGETHER)
        start = -kept - 1 - (0 < kept == len(lines))  # with the heading, if that is all of it
        return [*parts[:start], KeepTogether(parts[start:])]


def _section(title: str, parts: Sequence[Flowable]) -> list[Flowable]:
    """Put a heading above the parts, if there are any, on the page where they begin."""
    if not parts:
        return []
    # Text goes on over pages, but a row of pictures does not.
    start = parts[0].wrap(WIDTH, TOP)[1] if isinstance(parts[0], Table) else 3 * _HEADING.leading
    room = CondPageBreak(start + _HEADING.spaceBefore + _HEADING.leading + _HEADING.spaceAfter)
    return [room, paragraph(title, _HEADING, WIDTH, 1), *parts]


def _captioned(picture: SlicePicture, caption: str) -> list[Flowable]:
    figure = SliceFigure(picture, _SIDE)
    unplaced = f"No room to label: {'; '.join(figure.unplaced)}" if figure.unplaced else ""
    below = [
        paragraph(text, style, _SIDE - 1 * mm, _MAX_CAPTION_LINES)
        for text, style in ((caption, text_style(7)), (unplaced, SMALL))
        if text.strip()
    ]
    return [figure, Spacer(0, SLICE_GAP), *below, Spacer(0, SLICE_GAP * bool(below))]


def _header(case: Case, identify: bool) -> list[Flowable]:
    names = [f"Case {case.id}" if identify or not case.private else "Identity withheld"]
    if identify and (patient := patient_line(case.exam)):
        names.insert(0, patient)
    sequences = ", ".join(case.scan.images) or "Sequence not known"
    voxel = " \N{MULTIPLICATION SIGN} ".join(f"{side:.3g}" for side in case.scan.geometry.spacing)
    return page_header(_TITLE, names, f"{sequences} · voxels of {voxel} mm")


def _totals(measurements: Measurements) -> Flowable:
    """Set the tables of volumes and of lengths side by side."""
    half = WIDTH / 2 - SECTION_GAP
    tables = [
        data_table(rows, [half / 2, half / 2])
        for rows in (volume_rows(measurements), length_rows(measurements))
    ]
    gap_above = ("TOPPADDING", (0, 0), (-1, 0), 2 * mm)
    return grid_table([tables], [WIDTH - half, half], style=[gap_above])


def _notes(notes: Sequence[str]) -> list[Flowable]:
    on_the_right = ParagraphStyle("", text_style(6, MUTED), alignment=TA_RIGHT)
    return [
        Spacer(0, 1.3 * mm),
        paragraph(UNITS, on_the_right, WIDTH, 1),
        *(
            paragraph(as_lines([one]), SMALL, WIDTH, _MAX_NOTE_LINES)
            for one in dict.fromkeys(notes)
        ),
    ]
