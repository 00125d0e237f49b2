"""`gliomap batch`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.app.cli.options import (
    add_method_options,
    add_scheme_option,
    given_settings,
    with_remedy,
)
from gliomap.app.cli.printing import figure, note, print_table, warnings
from gliomap.core.errors import InputError
from gliomap.core.tissues import Region
from gliomap.segmentation.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from gliomap.app.workflows.results import Outcome

SUMMARY = "segment and score every case in a folder"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="searched at every depth")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        required=True,
        help="the folder for <run>/<case ID>.nii.gz and results.csv",
    )
    add_scheme_option(parser, "--labels", "how to number the tissues (default: as each case does)")
    add_scheme_option(
        parser, "--reference-labels", "the references' scheme, if the files do not tell"
    )
    parser.add_argument(
        "--take-grid",
        action="store_true",
        help="lay each reference on its images index for index, whatever its affine",
    )
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="cases to work on at once (default: 1)"
    )
    add_method_options(parser, repeatable=True)


def run(arguments: Namespace) -> int:
    from gliomap.app.workflows.batch import run_batch
    from gliomap.app.workflows.plan import Plan, plan_runs

    plan = Plan(
        arguments.output,
        plan_runs(arguments.method or [DEFAULT_METHOD], given_settings(arguments)),
        scheme=arguments.labels,
        reference_scheme=arguments.reference_labels,
        take_grid=arguments.take_grid,
    )
    outcomes = run_batch(arguments.folder, plan, jobs=arguments.jobs, on_case=_note_case)
    _print_summary(outcomes)
    if failed := {outcome.case for outcome in outcomes if outcome.error}:
        raise InputError(
            f"{len(failed)} of {len({outcome.case for outcome in outcomes})} cases failed. "
            f"{plan.table} has the reasons, and the results of the rest."
        )
    note(f"Wrote {plan.table}.")
    return 0


def _note_case(outcomes: Sequence[Outcome], done: int, total: int) -> None:
    for outcome in outcomes:
        if outcome.error:
            news = f"failed. {with_remedy(outcome.error, '--reference-labels')}"
        else:
            news = " ".join([f"{outcome.seconds:.1f} s.", *warnings(outcome.check_reasons)])
        note(f"[{done}/{total}] {outcome.case}, {outcome.run}: {news}")


def _print_summary(outcomes: Sequence[Outcome]) -> None:
    from gliomap.app.workflows.results import summarize

    rows = [["Run", "Done", "Failed", "To check", *(f"Mean Dice {region}" for region in Region)]]
    for summary in summarize(outcomes):
        counts = map(str, (summary.done, summary.failed, summary.to_check))
        means = (f"{figure(mean, 3)} (n={count})" for mean, count in summary.mean_dice.values())
        rows.append([summary.run, *counts, *means])
    print_table(rows)
