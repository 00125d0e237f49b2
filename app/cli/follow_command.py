"""`gliomap follow`: follow one patient over time."""

from __future__ import annotations

import datetime
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gliomap import core, segmentation
from gliomap.app.cli.arguments.case_options import KEEP_ROLES_FLAGS, add_keep_roles_option
from gliomap.app.cli.arguments.followed_exams import is_workspace, list_exams, open_exams
from gliomap.app.cli.arguments.label_file_options import (
    add_other_exam_option,
    add_scheme_option,
    add_take_grid_option,
    label_file_flags,
)
from gliomap.app.cli.arguments.label_source_options import OTHER_EXAM_FLAGS
from gliomap.app.cli.arguments.method_options import (
    add_method_options,
    add_surgery_option,
    given_settings,
    method_output,
)
from gliomap.app.cli.arguments.output_options import OVERWRITE_FLAGS, add_overwrite_option
from gliomap.app.cli.printing import print_notes, print_table
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError
from gliomap.core.metrics.response.terms import Basis, ClinicalStatus, Disease, Steroids

if TYPE_CHECKING:
    from gliomap.core import Case
    from gliomap.segmentation.follow_up.findings_over_time import FollowUp

SUMMARY = "follow one patient's lesions over a series of exams, and propose each RANO response"
KEYWORD_FLAGS = (
    {"same_patient": "--same-patient"}
    | KEEP_ROLES_FLAGS
    | OTHER_EXAM_FLAGS
    | OVERWRITE_FLAGS
    | label_file_flags("--labels")
)

_NOT_GIVEN = ("-", "", "auto")
_OF_VISITS = ("date", "steroids", "clinical")
_MAX_LESION_ROWS = 20


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "exams",
        nargs="+",
        type=Path,
        metavar="EXAM",
        help="each exam's folder, zip file or any one file, a folder of them all, or a workspace "
        "with its timeline; they are taken by date, and else in this order",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="also write a .pdf, .csv or .json file; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    parser.add_argument(
        "--save-labels",
        type=Path,
        metavar="FOLDER",
        help="write the labels that were measured, as exam-1.nii.gz and so on from the earliest",
    )
    parser.add_argument(
        "--identify",
        action="store_true",
        help="give dates, the patient's name and ID and DICOM folders' names, not only days",
    )
    add_overwrite_option(parser)
    parser.add_argument(
        "--same-patient", action="store_true", help="follow exams whose tags or brains differ"
    )
    _add_exam_options(parser)
    _add_course_options(parser)
    parser.add_argument(
        "--references",
        action="store_true",
        help="measure an exam's own reference labels, where it has any and no --segmentation",
    )
    add_scheme_option(parser, "--labels", "the segmentations' scheme, if the files do not tell")
    add_take_grid_option(parser, "each segmentation", "its images")
    add_other_exam_option(parser)
    add_keep_roles_option(parser)
    add_surgery_option(parser, "the exams are")
    add_method_options(parser)


def _add_exam_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "each exam",
        "Repeat an option once for each exam, in the order in which the exams are given, with - "
        "for one that it says nothing of. The exams of a folder or a workspace count "
        "from the earliest.",
    )
    for flag, metavar, parse, meaning in (
        ("--segmentation", "FILE", Path, "the labels to measure; without them it is segmented"),
        ("--date", "DATE", _date, "its day, as in 2021-03-04, in place of any that is found"),
        ("--steroids", "DOSE", _one_of(Steroids), f"against the baseline: {', '.join(Steroids)}"),
        ("--clinical", "STATUS", _one_of(ClinicalStatus), "stable, or worse through the tumor"),
    ):
        group.add_argument(
            flag, type=_or_none(parse), action="append", metavar=metavar, help=meaning
        )


def _add_course_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("response")
    group.add_argument(
        "--baseline",
        type=int,
        metavar="N",
        help="the baseline's place among the exams as given, from 1 "
        "(default: the first after radiotherapy, or the earliest)",
    )
    group.add_argument(
        "--radiotherapy-end", type=_date, metavar="DATE", help="the last day of radiotherapy"
    )
    group.add_argument(
        "--target",
        type=int,
        action="append",
        metavar="N",
        help="a target lesion's number; may be repeated (default: the largest measurable ones)",
    )
    group.add_argument(
        "--disease",
        choices=list(map(str, Disease)),
        help="the kinds of lesion that count (default: the baseline decides)",
    )
    group.add_argument(
        "--basis",
        choices=list(map(str, Basis)),
        help="the measure that gives the response (default: products)",
    )


def _date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError as error:
        raise ArgumentTypeError(f"{text!r} is no date. Give one as in 2021-03-04.") from error


def _one_of(terms: type[StrEnum]) -> Callable[[str], StrEnum]:
    def parse(text: str) -> StrEnum:
        if text not in list(terms):
            raise ArgumentTypeError(f"{text!r} is not one of {', '.join(terms)} and -.")
        return terms(text)

    return parse


def _or_none(parse: Callable[[str], object]) -> Callable[[str], object]:
    return lambda text: None if text in _NOT_GIVEN else parse(text)


def run(arguments: Namespace) -> int:
    """Follow the exams, and print and write what was found."""
    import json

    with quick_imports():
        from gliomap.app.reports.follow_up.follow_up_files import save_follow_up
        from gliomap.app.reports.follow_up.follow_up_record import follow_up_record

    follow_up, identify = _follow(arguments), arguments.identify
    for path in arguments.output:
        save_follow_up(follow_up, path, identify=identify, overwrite=arguments.overwrite)
    if arguments.save_labels:
        _save_labels(arguments, follow_up)
    if arguments.json:
        print(json.dumps(follow_up_record(follow_up, identify=identify), indent=2))
    else:
        _print_tables(follow_up, identify)
    if not all(followed.exam.visit.date for followed in follow_up.exams):
        is_folder = len(arguments.exams) == 1 and not is_workspace(arguments.exams[0])
        order = "in the order of their names" if is_folder else "in the order given"
        print_notes(f"Exams without a date are taken {order}. Give dates with --date.")
    for number, followed in enumerate(follow_up.exams, start=1):
        notes = dict.fromkeys((*followed.exam.case.notes, *followed.measurements.record.notes))
        print_notes(*(f"Exam {number}: {note}" for note in notes))
    return 0


def _follow(arguments: Namespace) -> FollowUp:
    (exams, saved), baseline = (
        list_exams(arguments.exams, arguments.same_patient),
        arguments.baseline,
    )
    files = _for_each(arguments, "segmentation", len(exams))
    of_visits = {name: _for_each(arguments, name, len(exams)) for name in _OF_VISITS}
    if baseline is not None and not 1 <= baseline <= len(exams):
        raise InputError(f"There is no exam {baseline}. Give --baseline from 1 to {len(exams)}.")
    _check_outputs(arguments, len(exams), ())
    opened = open_exams(arguments, exams, files)
    _check_outputs(arguments, len(exams), [one.case for one in opened])
    for at, one in enumerate(opened):
        told = {name: values[at] for name, values in of_visits.items() if values[at]}
        opened[at] = replace(one, visit=replace(one.visit, **told))
    course = replace(
        saved,
        baseline=baseline - 1 if baseline else saved.baseline,
        radiotherapy_end=arguments.radiotherapy_end or saved.radiotherapy_end,
        disease=Disease(arguments.disease) if arguments.disease else saved.disease,
        targets=tuple(dict.fromkeys(arguments.target)) if arguments.target else saved.targets,
        basis=Basis(arguments.basis or saved.basis),
    )
    with method_output():
        follow_up = segmentation.follow(
            [one.to_follow() for one in opened],
            [one.labels for one in opened],
            visits=[one.visit for one in opened],
            course=course,
            method=arguments.method,
            label_scheme=None,
            same_patient=arguments.same_patient,
            progress=None,
            **given_settings(arguments),
        )
    if any(one.diameters and not one.given.keeps_timeline for one in opened):
        joined = (followed.exam for followed in follow_up.exams)
        placed = [replace(exam, diameters=opened[exam.key].diameters) for exam in joined]
        follow_up = segmentation.assess(placed, course)
    if unknown := [n for n in arguments.target or () if n not in follow_up.targets]:
        raise InputError(
            f"Lesion {unknown[0]} cannot be a target. Run without --target to see the lesions' "
            "numbers, and give one that the baseline has."
        )
    return follow_up


def _for_each(arguments: Namespace, name: str, count: int) -> list[Any]:
    values: list[Any] = getattr(arguments, name) or [None] * count
    if len(values) != count:
        raise InputError(
            f"There are {count} exams but {len(values)} of --{name}. Give it once for each exam, "
            f"with --{name} - for one that has none."
        )
    return values


def _check_outputs(arguments: Namespace, count: int, cases: Sequence[Case]) -> None:
    from gliomap.app.reports.follow_up.follow_up_files import check_follow_up_path
    from gliomap.core.io.export.destination import case_inputs
    from gliomap.core.io.files.outputs import Output

    for path in arguments.output:
        check_follow_up_path(path, cases, overwrite=arguments.overwrite)
    if arguments.save_labels:
        inputs = [file for case in cases for file in case_inputs(case)]
        output = Output(core.OutputKind.LABELS, arguments.overwrite, inputs=inputs)
        output.check_folder(arguments.save_labels, _label_names(count))


def _label_names(count: int) -> list[str]:
    return [f"exam-{number}.nii.gz" for number in range(1, count + 1)]


def _save_labels(arguments: Namespace, follow_up: FollowUp) -> None:
    from gliomap.core.io.files.atomic import report_write_errors

    folder, exams = arguments.save_labels, [followed.exam for followed in follow_up.exams]
    with report_write_errors(folder):
        folder.mkdir(exist_ok=True)
    for exam, name in zip(exams, _label_names(len(exams)), strict=True):
        notes = core.save_labels(
            exam.labels,
            folder / name,
            exam.case,
            overwrite=arguments.overwrite,
            other_exam=arguments.other_exam and exam.keep_labels,
        )
        print_notes(*notes)


def _print_tables(follow_up: FollowUp, identify: bool) -> None:
    from gliomap.app.reports.case_tables import UNITS
    from gliomap.app.reports.follow_up import follow_up_tables as tables
    from gliomap.app.reports.follow_up.exam_names import exam_names
    from gliomap.app.reports.follow_up.follow_up_record import reported_doubts

    print(tables.course_line(follow_up, identify=identify), end="\n\n")
    print_table([row.cells for row in tables.exam_rows(follow_up, identify=identify)])
    print(f"\n{tables.MARKS}\n{UNITS}\n")
    names = exam_names(follow_up, identify=identify)
    for at, (name, followed) in enumerate(zip(names, follow_up.exams, strict=True)):
        response = followed.response
        state = (
            tables.response_heading(response) if response else tables.response_text(follow_up, at)
        )
        print(f"{name.title} ({name.case or f'given as {followed.exam.key + 1}'}): {state}")
        rules = tables.proposal_lines(response) if response else []
        for line in (*rules, *(f"Check this: {doubt}" for doubt in reported_doubts(followed))):
            print(f"  {line}")
    histories = list(tables.lesion_histories(follow_up).values())
    for history in histories[:_MAX_LESION_ROWS]:
        print(f"\n{tables.lesion_title(follow_up, history)}")
        for name, lesion in zip(names, history, strict=True):
            if lesion:
                words = filter(None, (*tables.lesion_lines(lesion), lesion.note))
                print(f"  {name.title}: {', '.join(words)}")
    if (rest := len(histories) - _MAX_LESION_ROWS) > 0:
        print(f"\n{rest} more lesions are listed with --json.")
