"""`gliomap batch`: segment and score a folder of cases, and follow its patients."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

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
from gliomap.app.cli.arguments.lesion_options import add_lesion_options, given_lesions
from gliomap.app.cli.arguments.method_options import (
    add_method_options,
    add_surgery_option,
    given_settings,
)
from gliomap.app.cli.arguments.output_options import OVERWRITE_FLAGS, add_overwrite_option
from gliomap.app.cli.arguments.statistics_options import add_statistics_options, given_analysis
from gliomap.app.cli.printing import (
    ProgressBar,
    check_warnings,
    print_notes,
    print_run_summaries,
    print_table,
)
from gliomap.app.cli.remedies import error_with_flags, with_flags
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError
from gliomap.core.metrics.response.terms import Basis, Category
from gliomap.core.progress import Progress
from gliomap.core.schemes import find_scheme
from gliomap.segmentation.registry import DEFAULT_METHOD

if TYPE_CHECKING:
    from gliomap.app.reports.cohort.outcomes import Outcome
    from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
    from gliomap.app.workflows.plan import Run

SUMMARY = "segment and score every case in a folder, and follow its patients"
KEYWORD_FLAGS = {
    **label_file_flags("--reference-labels"),
    **COHORT_FLAGS,
    **OVERWRITE_FLAGS,
    "prediction_scheme": "--prediction-labels [RUN=]SCHEME",
    "follow": "--follow",
    "same_patient": "--same-patient",
}

# Each job holds a case in memory, and has threads of its own.
_MAX_DEFAULT_JOBS = 4


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    add_cohort_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        required=True,
        help="the folder for <run>/<case ID>.nii.gz, the tables, the figures and report.html",
    )
    add_scheme_option(parser, "--labels", "how to number the tissues (default: as each case does)")
    add_scheme_option(
        parser, "--reference-labels", "the references' scheme, if the files do not tell"
    )
    parser.add_argument(
        "--predictions",
        action="append",
        default=[],
        metavar="[NAME=]FOLDER",
        help="score another tool's label files too, or alone if no --method is given; repeatable",
    )
    parser.add_argument(
        "--prediction-labels",
        action="append",
        default=[],
        metavar="[RUN=]SCHEME",
        help="the scheme of the predictions that have no metadata or, with RUN, of that folder "
        "whatever it says, as in unet=brats2023 or unet=1=enhancing,2=edema; repeatable",
    )
    add_take_grid_option(parser, "references and predictions", "the images")
    add_surgery_option(parser, "all exams are")
    add_overwrite_option(parser)
    parser.add_argument(
        "--key-file", type=Path, metavar="FILE", help="write a CSV that tells which case is which"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help=f"cases to work on at once (default: one a core, at most {_MAX_DEFAULT_JOBS})",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")
    add_lesion_options(parser)
    add_statistics_options(parser)
    _add_following_options(parser)
    add_method_options(parser, repeatable=True)


def _add_following_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("patients over time", "Each of these implies --follow.")
    group.add_argument(
        "--follow",
        action="store_true",
        help="follow each patient on each run's labels, for follow_up.csv and the report",
    )
    group.add_argument(
        "--visits",
        type=Path,
        metavar="TABLE",
        help="a CSV file with the column case, and any of patient, date, steroids, "
        "clinical_status, radiotherapy_end and baseline",
    )
    group.add_argument(
        "--follow-references", action="store_true", help="follow the reference labels as well"
    )
    group.add_argument(
        "--same-patient", action="store_true", help="follow exams whose tags or brains differ"
    )
    group.add_argument(
        "--basis",
        choices=list(map(str, Basis)),
        help="the measure that gives the response (default: products)",
    )


def run(arguments: Namespace) -> int:
    """Run the batch, and print its progress and summary."""
    with quick_imports():
        from gliomap.app.workflows.batch import run_batch
        from gliomap.app.workflows.batch.workers.local_workers import core_count
        from gliomap.app.workflows.plan import Plan, plan_runs

    methods = arguments.method or ([] if arguments.predictions else [DEFAULT_METHOD])
    runs = plan_runs(methods, given_settings(arguments), arguments.predictions)
    runs, prediction_scheme = _with_schemes(runs, arguments.prediction_labels)
    options = arguments.visits, arguments.follow_references, arguments.same_patient, arguments.basis
    plan = Plan(
        arguments.output,
        runs,
        scheme=arguments.labels,
        reference_scheme=arguments.reference_labels,
        take_grid=arguments.take_grid,
        prediction_scheme=prediction_scheme,
        number_cases=arguments.number_cases,
        key_file=arguments.key_file,
        overwrite=arguments.overwrite,
        patterns=given_patterns(arguments),
        case_table=arguments.cases,
        keep_roles=arguments.keep_roles,
        after_surgery=arguments.after_surgery,
        follow=arguments.follow or any(options),
        visit_table=arguments.visits,
        follow_references=arguments.follow_references,
        same_patient=arguments.same_patient,
        basis=Basis(arguments.basis or Basis.PRODUCTS),
        analysis=given_analysis(arguments),
        lesions=given_lesions(arguments),
    )
    with closing(_BatchDisplay()) as display:
        progress = Progress(display.show_stage)
        outcomes = run_batch(
            arguments.folder,
            plan,
            jobs=min(core_count(), _MAX_DEFAULT_JOBS) if arguments.jobs is None else arguments.jobs,
            progress=progress,
            on_case=display.show_case,
            scheduler=arguments.scheduler,
            on_note=display.show_note,
            on_patient=display.show_patient,
        )
    print_run_summaries(outcomes)
    if display.patients:
        _print_responses(display.patients, plan.followed)
    is_numbered = any(outcome.is_numbered for outcome in outcomes)
    if reused := sum(outcome.reused for outcome in outcomes):
        print_notes(f"{reused} of {len(outcomes)} results were reused from an earlier batch.")
    if not plan.key_file and is_numbered:
        print_notes(
            "Cases are numbered. To learn which is which, run this again with --key-file FILE."
        )
    if failed := {outcome.case for outcome in outcomes if outcome.error}:
        raise InputError(
            f"{len(failed)} of {len({outcome.case for outcome in outcomes})} cases failed. "
            "The table has the reasons, and the results of the rest."
        )
    if failed := {one.patient for one in display.patients if one.error}:
        raise InputError(
            f"{len(failed)} of {len({one.patient for one in display.patients})} patients could not "
            f"be followed. {plan.follow_up_table.name} has the reasons, and the other results."
        )
    return 0


def _with_schemes(
    runs: tuple[Run, ...], texts: Sequence[str]
) -> tuple[tuple[Run, ...], str | None]:
    """Give each run the scheme that is named for it, and return the one that is named for all."""
    names = [run.name for run in runs if run.predictions]
    schemes: dict[str, str] = {}
    for text in texts:
        name, scheme = _split_scheme(text, names)
        if schemes.setdefault(name, scheme) != scheme:
            raise InputError(
                f"--prediction-labels gives two schemes for {name or 'all folders'}. "
                "Give each folder its own, as in RUN=SCHEME."
            )
    return tuple(replace(run, scheme=schemes.get(run.name)) for run in runs), schemes.get("")


def _split_scheme(text: str, runs: Sequence[str]) -> tuple[str, str]:
    """Split ``[RUN=]SCHEME``. A run may be named as a number, with which a stated scheme begins."""
    name, equals, rest = text.partition("=")
    if equals and not name.strip().isdigit():
        if name not in runs:
            raise InputError(
                f"--prediction-labels names {name}, which is no run of predictions. "
                f"There are: {', '.join(runs) or 'none'}."
            )
        return name, find_scheme(rest).name
    if equals and name in runs:
        with suppress(InputError):
            return name, find_scheme(rest).name
    return "", find_scheme(text).name


class _BatchDisplay(ProgressBar):
    """Shows progress: on a terminal a bar, with failures and warnings; in a log, each result."""

    def __init__(self) -> None:
        super().__init__()
        self.patients: list[PatientOutcome] = []

    def show_stage(self, stage: str, fraction_done: float) -> None:
        from gliomap.app.workflows.batch.scheduling import WAITING

        if stage == WAITING:
            self.write(f"{stage}...")
        super().show_stage(stage, fraction_done)

    def show_case(self, outcomes: Sequence[Outcome], done: int, total: int) -> None:
        for outcome in outcomes:
            is_notable = outcome.error or outcome.check_reasons or outcome.in_training
            if is_notable or not self.on_terminal:
                self.write(
                    f"[{done}/{total}] {outcome.case}, {outcome.run}: {_outcome_text(outcome)}"
                )

    def show_patient(self, outcomes: Sequence[PatientOutcome], done: int, total: int) -> None:
        self.patients += outcomes
        for one in outcomes:
            if one.error or not self.on_terminal:
                self.write(f"[{done}/{total}] {one.patient}, {one.run}: {_patient_text(one)}")

    def show_note(self, note: str) -> None:
        self.write(with_flags(note, KEYWORD_FLAGS))


def _outcome_text(outcome: Outcome) -> str:
    if outcome.error:
        return f"failed. {error_with_flags(outcome.error, KEYWORD_FLAGS, outcome.remedy)}"
    took = "done." if outcome.seconds is None else f"{outcome.seconds:.1f} s."
    learned = ["In training: no test of the model."] if outcome.in_training else []
    return " ".join(
        ["reused." if outcome.reused else took, *learned, *check_warnings(outcome.check_reasons)]
    )


def _patient_text(patient: PatientOutcome) -> str:
    if patient.error:
        return f"failed. {with_flags(patient.error, KEYWORD_FLAGS)}"
    found = ", ".join(exam["response"] for exam in patient.later) or "no exam after the baseline"
    return f"{found}{' (reused)' * patient.reused}."


def _print_responses(patients: Sequence[PatientOutcome], runs: Sequence[str]) -> None:
    rows = [["Best response", *Category, "No later exam", "Failed", "Uncertain"]]
    for name in runs:
        own = [one for one in patients if one.run == name]
        best = Counter(one.best_response for one in own if not one.error)
        others = len(own) - best.total(), sum(one.is_uncertain for one in own)
        rows.append([name, *map(str, (*(best[key] for key in (*Category, None)), *others))])
    print()
    print_table(rows)
