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
from gliomap.app.cli.printing import print_table
from gliomap.app.cli.startup import quick_imports

if TYPE_CHECKING:
    from gliomap.core import Measurements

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
        if output:
            check(output, None)
        labeled = read_onto(arguments, file, arguments.labels, None)
    else:
        outputs = [PlannedOutput(output, check)] if output else []
        labeled = read_or_segment(arguments, open_case(arguments, outputs))
    measurements, case = _measure(labeled), labeled.case
    if output:
        core.save_measurements(measurements, output, case, overwrite=overwrite)
    if arguments.json:
        print(json.dumps(measurements_record(measurements, case), indent=2))
    else:
        tables = volume_rows(measurements), length_rows(measurements)
        for rows in (*tables, lesion_rows(measurements, _MAX_LESIONS)):
            print_table([row.cells for row in rows])
            print()
        print(UNITS, *[ON_SPECKS] * bool(measurements.specks), sep="\n")
    labeled.print_notes(*([] if case else [_NO_SIDES]))
    return 0


def _measure(labeled: LabeledCase) -> Measurements:
    if labeled.case is None:
        return core.measure(labeled.labels)
    return core.measure_in_scan(labeled.with_image_check(), labeled.case.scan)
