"""`gliomap report`: write a case's report as PDF."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core
from gliomap.app.cli.arguments.case_options import add_case_options, given_case, open_case
from gliomap.app.cli.arguments.label_source_options import (
    LABEL_SOURCE_FLAGS,
    add_label_source_options,
    read_or_segment,
)
from gliomap.app.cli.arguments.method_options import given_settings
from gliomap.app.cli.arguments.output_options import PlannedOutput, add_overwrite_option
from gliomap.app.cli.arguments.report_options import (
    add_report_options,
    given_draft,
    given_key_images,
)
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError
from gliomap.segmentation.registry import DEFAULT_METHOD

if TYPE_CHECKING:
    from gliomap.app.cli.arguments.label_source_options import LabeledCase
    from gliomap.app.reports.case_report import CaseReport
    from gliomap.core import Case

SUMMARY = "write a PDF report to sign, with key images and measurements"
KEYWORD_FLAGS = LABEL_SOURCE_FLAGS


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    meaning = "the case's folder, its zip file, any one of its files, or a workspace"
    add_case_options(parser, meaning=meaning)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", required=True, help="the report: .pdf"
    )
    add_report_options(parser)
    add_overwrite_option(parser)
    add_label_source_options(parser)


def run(arguments: Namespace) -> int:
    """Write the report of a workspace, or of the given or newly made labels."""
    with quick_imports():
        from gliomap.app.reports.case_report import check_report_path

    given, labeled = given_draft(arguments), None
    check = partial(check_report_path, overwrite=arguments.overwrite)
    if arguments.case and arguments.case.suffix.lower() == ".gliomap":
        check(arguments.output, None)
        report = _of_workspace(arguments)
    else:
        case = open_case(arguments, [PlannedOutput(arguments.output, check)])
        labeled = read_or_segment(arguments, case)
        report = _of_labels(labeled, case)
    saved = report.draft
    draft = replace(
        given,
        key_images=(*saved.key_images, *given_key_images(arguments, report.case)),
        automatic_images=given.automatic_images and saved.automatic_images,
        impression=given.impression or saved.impression,
    )
    report = replace(report, draft=draft, reader=arguments.reader, identify=arguments.identify)
    report.write(arguments.output, core.Progress(), overwrite=arguments.overwrite)
    if labeled:
        labeled.print_notes()
    return 0


def _of_labels(labeled: LabeledCase, case: Case) -> CaseReport:
    from gliomap.app.reports.case_report import CaseReport

    record = labeled.labels.current_record()
    routine = labeled.routine_notes if record.version else ()  # a rater's scheme is worth showing
    file_notes = [note for note in labeled.file_notes if note not in routine]
    return CaseReport(
        labeled.case or case,
        labeled.labels,
        method=None if record.method else "labels read from a file",
        check_reasons=labeled.image_reasons,
        notes=(*labeled.image_notes, *case.notes, *file_notes),
    )


def _of_workspace(arguments: Namespace) -> CaseReport:
    from gliomap.app.state.background.preparer import prepare_exam
    from gliomap.app.state.background.series_loader import channel_of
    from gliomap.app.state.display.exam_report import report_job
    from gliomap.app.state.workspace.workspace_file import read_workspace

    path, roles = given_case(arguments)
    assert path is not None
    has_method = arguments.method != DEFAULT_METHOD or given_settings(arguments)
    if roles or arguments.segmentation or has_method:
        raise InputError(
            f"{path} holds its own images and labels. "
            "Leave out --segmentation, the roles and the method's options."
        )
    saved, progress = read_workspace(path).open_exam, core.Progress()
    if saved.shown is None:
        raise InputError(f"{path} shows no segmentation. Make one in the viewer, and save it.")
    exam = prepare_exam(saved.restore_on(saved.link.load(progress), progress), progress)
    channels = partial(channel_of, exam, exam.opened.channels)
    return report_job(exam, exam.working_case(to_segment=False), channels)(progress)
