"""The arguments that say how a cohort's runs are compared, and how its cases are grouped."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions


def add_statistics_options(parser: ArgumentParser) -> None:
    """Add the baseline, the primary measure, the covariates and the patient pattern."""
    group = parser.add_argument_group("statistics")
    group.add_argument(
        "--baseline", metavar="RUN", help="compare each other run with this one only"
    )
    group.add_argument(
        "--primary",
        metavar="MEASURE",
        help="correct only this score's tests, and call the others exploratory: in all regions, "
        "as dice or lesion_hd95, or in one, as whole_dice",
    )
    group.add_argument(
        "--covariates",
        type=Path,
        metavar="TABLE",
        help="a CSV file with the column case, patient or both; each other column gives subgroups",
    )
    group.add_argument(
        "--patient-pattern",
        metavar="REGEX",
        help="resample cases together if it matches the same text in their paths",
    )


def given_analysis(arguments: Namespace) -> AnalysisOptions:
    """Return the options that were given."""
    from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions

    return AnalysisOptions(
        arguments.baseline, arguments.primary, arguments.covariates, arguments.patient_pattern
    )
