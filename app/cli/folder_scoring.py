"""`gliomap score` on folders."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from gliomap.app.cli.arguments.label_folder_options import (
    FUSION_NAMES,
    add_label_folder_options,
    given_schemes,
)
from gliomap.app.cli.arguments.lesion_options import given_lesions
from gliomap.app.cli.arguments.output_options import add_overwrite_option
from gliomap.app.cli.arguments.statistics_options import add_statistics_options, given_analysis
from gliomap.app.cli.printing import ProgressBar, print_notes, print_run_summaries
from gliomap.app.cli.remedies import error_with_flags
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError
from gliomap.core.progress import Progress

FOLDER_OPTIONS = (
    *("output", "rater", "between_raters", "consensus", "rano", "key_file", "overwrite", "jobs"),
    *("labels_of", "number_cases", "baseline", "primary", "covariates", "patient_pattern"),
)
_MAX_PRINTED_FAILURES = 20


def add_folder_arguments(parser: ArgumentParser) -> None:
    """Add the `FOLDER_OPTIONS`."""
    group = parser.add_argument_group("folders", "Their files are paired by name.")
    group.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="the folder for results.csv, summary.csv, report.html and the figures",
    )
    group.add_argument(
        "--rater",
        action="append",
        default=[],
        metavar="[NAME=]FOLDER",
        help="another rater's references, for raters.csv and a consensus; repeatable",
    )
    group.add_argument(
        "--between-raters", action="store_true", help="all folders are raters', none predictions"
    )
    group.add_argument(
        "--consensus", choices=FUSION_NAMES, help="how raters are fused (default: majority)"
    )
    group.add_argument(
        "--rano", action="store_true", help="also measure diameters; several times slower"
    )
    add_label_folder_options(group)
    add_overwrite_option(parser)
    add_statistics_options(parser)


def run_on_folders(arguments: Namespace, flags: dict[str, str]) -> int:
    """Score the folders, and print the failures and a summary."""
    if arguments.output is None:
        raise InputError("Scoring folders writes tables and a report. Give -o OUT for them.")
    with quick_imports():
        from gliomap.app.reports.cohort.rater_agreement import pairs_as_runs
        from gliomap.app.workflows.label_folders.scoring import score_folders

    predictions, raters = arguments.prediction, [arguments.reference, *arguments.rater]
    if arguments.between_raters:
        predictions, raters = [], [*predictions, *raters]
    same = ("rano", "take_grid", "other_exam", "number_cases", "key_file", "overwrite", "jobs")
    with closing(ProgressBar()) as bar:
        found = score_folders(
            predictions,
            raters,
            arguments.output,
            scheme=arguments.labels,
            reference_scheme=arguments.reference_labels
            or (None if predictions else arguments.labels),
            schemes=given_schemes(arguments),
            consensus=arguments.consensus or FUSION_NAMES[0],
            lesions=given_lesions(arguments),
            analysis=given_analysis(arguments),
            progress=Progress(bar.show_stage),
            on_note=bar.write,
            **{name: vars(arguments)[name] for name in same},
        )
    outcomes = pairs_as_runs(found.pairs) or found.outcomes
    failures = [(one, one.error) for one in outcomes if one.error]
    for one, error in failures[:_MAX_PRINTED_FAILURES]:
        print_notes(f"{one.case}, {one.run}: failed. {error_with_flags(error, flags)}")
    print_run_summaries(outcomes)
    print_notes(f"Wrote results.csv, summary.csv and report.html to {arguments.output}.")
    if not arguments.key_file and outcomes[0].is_numbered:
        print_notes("Cases are numbered. To learn which is which, give --key-file FILE.")
    if failed := {one.case for one, _ in failures}:
        raise InputError(
            f"{len(failed)} of {len({one.case for one in outcomes})} cases failed. "
            "The tables have the reasons, and the results of the rest."
        )
    return 0
