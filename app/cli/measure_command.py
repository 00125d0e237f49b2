"""`gliomap measure`: measure volumes and diameters."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core
from gliomap.app.cli.arguments.case_options import add_case_options, given_case, open_case
from gliomap.app.cli.arguments.label_source_options import (
    LABEL_SOURCE_FLAGS,
    LabeledCase,
    add_label_source_options,
    given_label_file,
    read_onto,
    read_or_segment,
)
from gliomap.app.cli.arguments.output_options import PlannedOutput, add_overwrite_option
from gliomap.app.cli.printing import print_notes, print_table
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError

if TYPE_CHECKING:
    from gliomap.core import Case, Measurements, SeriesStatistics
    from gliomap.segmentation.further_series import SeriesReader

SUMMARY = "measure volumes, each lesion's side, and RANO diameters"
KEYWORD_FLAGS = LABEL_SOURCE_FLAGS

_MAX_LESIONS = 20
_NO_SIDES = "Without the case's images, the lesions' sides are not known."


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    add_case_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="also write them to a .csv or .json file"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    parser.add_argument(
        "--series",
        action="append",
        default=[],
        metavar="NAME",
        help="also give the statistics of this series or file, such as an ADC map, in each tissue "
        "and lesion; may be repeated",
    )
    parser.add_argument(
        "--all-series", action="store_true", help="do so for every further series of the exam"
    )
    add_overwrite_option(parser)
    add_label_source_options(parser)


def run(arguments: Namespace) -> int:
    """Measure the given or newly made labels, and print the measurements."""
    import json

    with quick_imports():
        from gliomap.app.reports.case_tables import (
            ON_SPECKS,
            UNITS,
            length_rows,
            lesion_rows,
            volume_rows,
        )
        from gliomap.core.io.export.measurement_files import (
            check_measurements_path,
            measurements_record,
        )

    output, overwrite = arguments.output, arguments.overwrite
    check = partial(check_measurements_path, overwrite=overwrite)
    file = given_label_file(arguments, None)
    if file and (file == arguments.case or given_case(arguments)[0] is None):
        found = _find_series(arguments, None)
        if output:
            check(output, None)
        labeled = read_onto(arguments, file, arguments.labels, None)
    else:
        outputs = [PlannedOutput(output, check)] if output else []
        opened = open_case(arguments, outputs)
        found = _find_series(arguments, opened)
        labeled = read_or_segment(arguments, opened)
    measurements, case = _measure(labeled), labeled.case
    series = (
        _measure_series(*found, labeled, measurements, every=arguments.all_series) if found else []
    )
    if output:
        core.save_measurements(measurements, output, case, series=series, overwrite=overwrite)
    if arguments.json:
        print(json.dumps(measurements_record(measurements, case, series=series), indent=2))
    else:
        tables = volume_rows(measurements), length_rows(measurements)
        for rows in (*tables, lesion_rows(measurements, _MAX_LESIONS)):
            print_table([row.cells for row in rows])
            print()
        print(UNITS, *[ON_SPECKS] * bool(measurements.specks), sep="\n")
        _print_series(series)
    labeled.print_notes(*([] if case else [_NO_SIDES]))
    print_notes(*(line for one in series for line in (*one.notes, one.problem) if line))
    if found and not series:
        print_notes("The exam has no further series.")
    return 0


def _find_series(arguments: Namespace, case: Case | None) -> tuple[SeriesReader, list[str]] | None:
    """Look the series up before the case is segmented, so that a wrong name is refused at once."""
    if not (arguments.series or arguments.all_series):
        return None
    if case is None:
        raise InputError(
            "A series is measured within its exam. Give the case, and the labels with "
            "--segmentation."
        )
    from gliomap.segmentation.further_series import find_series

    return find_series(case, arguments.series)


def _measure_series(
    reader: SeriesReader,
    named: list[str],
    labeled: LabeledCase,
    measurements: Measurements,
    *,
    every: bool,
) -> list[SeriesStatistics]:
    from gliomap.core.metrics.series_statistics import labeled_parts

    assert labeled.case is not None
    parts = labeled_parts(labeled.labels, measurements)
    names = list(dict.fromkeys([*(reader.own_names if every else ()), *named]))
    found = list(reader.statistics(names, labeled.case, parts, core.Progress()))
    if problems := [one.problem for one in found if one.problem and one.name in named]:
        raise InputError(problems[0])
    return found


def _print_series(series: list[SeriesStatistics]) -> None:
    for statistics in series:
        from gliomap.app.reports.series_table import statistics_rows

        if rows := statistics_rows(statistics):
            print(f"\n{statistics.name}")
            print_table(rows)


def _measure(labeled: LabeledCase) -> Measurements:
    if labeled.case is None:
        return core.measure(labeled.labels)
    return core.measure_in_scan(labeled.with_image_check(), labeled.case.scan)
