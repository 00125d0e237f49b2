"""`gliomap train`: train the method forest."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.app.cli.arguments.case_options import SEQUENCES
from gliomap.app.cli.arguments.cohort_options import (
    COHORT_FLAGS,
    add_cohort_options,
    given_patterns,
)
from gliomap.app.cli.arguments.label_file_options import (
    add_scheme_option,
    add_take_grid_option,
    label_file_flags,
)
from gliomap.app.cli.arguments.output_options import OVERWRITE_FLAGS, add_overwrite_option
from gliomap.app.cli.printing import format_number, print_notes, print_table
from gliomap.app.cli.remedies import error_with_flags, with_flags
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region

if TYPE_CHECKING:
    from gliomap.app.workflows.training.training_cases import Skipped
    from gliomap.app.workflows.training.training_report import Training

SUMMARY = "train the method forest on a folder of labeled cases"
KEYWORD_FLAGS = label_file_flags("--reference-labels") | COHORT_FLAGS | OVERWRITE_FLAGS

# How many are printed; `--json` has them all.
_TOP_FEATURES = 4
_WORST_CASES = 5


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    add_cohort_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="MODEL", required=True, help="the model's file"
    )
    parser.add_argument(
        "--sequences",
        nargs="+",
        metavar="SEQUENCE",
        type=str.lower,
        choices=SEQUENCES,
        help="those that the model uses, of %(choices)s (default: what most cases have)",
    )
    parser.add_argument(
        "--folds",
        type=int,
        default=5,
        metavar="N",
        help="of the cross-validation: 2 to 10, or 0 for none, which is quicker (default: 5)",
    )
    parser.add_argument(
        "--patient-pattern",
        metavar="REGEX",
        help="cases in whose paths below FOLDER it matches the same text are one patient's",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="fixes the random choices (default: 0)"
    )
    add_scheme_option(
        parser, "--reference-labels", "the references' scheme, if the files do not tell"
    )
    add_take_grid_option(parser, "each reference", "its images")
    add_overwrite_option(parser)
    parser.add_argument("--json", action="store_true", help="print the full report as JSON")


def run(arguments: Namespace) -> int:
    """Train and write the model, and print its errors and cross-validation."""
    from tqdm import tqdm

    from gliomap.app.workflows.training import train
    from gliomap.core import Modality

    stages: set[str] = set()

    def show_stage(stage: str, done: float) -> None:
        bar.set_description_str(stage, refresh=False)
        bar.update(done - bar.n)
        if bar.disable and stage not in stages:  # in a log
            stages.add(stage)
            print_notes(f"{stage}...")

    def show_skip(skipped: Skipped) -> None:
        reason = error_with_flags(skipped.error, KEYWORD_FLAGS)
        bar.write(f"Skipped {skipped.case}: {reason}", sys.stderr)

    with tqdm(total=1, disable=None, leave=False, bar_format="{l_bar}{bar}| {elapsed}") as bar:
        training = train(
            arguments.folder,
            arguments.output,
            sequences=[Modality(SEQUENCES[name]) for name in arguments.sequences or ()],
            folds=arguments.folds,
            seed=arguments.seed,
            patient_pattern=arguments.patient_pattern,
            reference_scheme=arguments.reference_labels,
            take_grid=arguments.take_grid,
            progress=Progress(show_stage),
            on_skip=show_skip,
            on_note=lambda note: bar.write(with_flags(note, KEYWORD_FLAGS), sys.stderr),
            patterns=given_patterns(arguments),
            case_table=arguments.cases,
            keep_roles=arguments.keep_roles,
            number_cases=arguments.number_cases,
            overwrite=arguments.overwrite,
        )
    for case, found in training.image_checks.items():
        print_notes(*(f"Check {case}: {text}" for text in found))
    if arguments.json:
        print(json.dumps(training.as_json(), indent=2))
    else:
        _print_forests(training)
        _print_cross_validation(training)
    if arguments.folds and not training.held_out:
        print_notes("There is no cross-validation: it takes tumors of at least two patients.")
    print_notes(f"Wrote {arguments.output}.")
    return 0


def _print_forests(training: Training) -> None:
    print(f"Cases: {len(training.cases)}. Patients: {training.patients}.", end=" ")
    print(f"Skipped: {len(training.skipped)}. Sequences: {', '.join(training.model.sequences)}.\n")
    names = [f"{forest.tissue.name.lower()}, {forest.stage}" for forest in training.forests]
    rows = [("Forest", "Cases", "Out-of-bag error (mean squared)")]
    for name, forest in zip(names, training.forests, strict=True):
        rows.append((name, str(forest.cases), format_number(forest.error, 3)))
    print_table(rows)
    print("\nFeature importances")
    for name, forest in zip(names, training.forests, strict=True):
        top = list(forest.importances.items())[:_TOP_FEATURES]
        print(f"{name}: {', '.join(f'{feature} ({share:.0%})' for feature, share in top)}")


def _print_cross_validation(training: Training) -> None:
    if not training.held_out:
        return
    print(f"\nCross-validation by patient, {training.folds} folds")
    forest, asc, counts = zip(*map(training.mean_dice, Region), strict=True)
    rows = [
        ["Dice", *Region],
        ["Mean of forest", *(format_number(mean, 3) for mean in forest)],
        ["Mean of asc", *(format_number(mean, 3) for mean in asc)],
        ["Cases", *map(str, counts)],
    ]
    dice = {
        case.case: [found.dice if found else None for found in case.forest.values()]
        for case in training.held_out
    }
    for name in sorted(dice, key=lambda name: dice[name][0] or 0)[:_WORST_CASES]:
        rows.append([f"Worst: {name}", *(format_number(value, 3) for value in dice[name])])
    print_table(rows)
