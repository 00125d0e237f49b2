"""`report.html`: one page on a batch, which needs no other file and runs no script."""

import base64
import datetime
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from jinja2 import Environment, PackageLoader, StrictUndefined

from gliomap.app.rendering.palette import AGREEMENT_COLORS, REGION_NAMES, TISSUE_NAMES
from gliomap.app.reports.cohort import response_plots
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.analysis.cohort_measures import LESION_COUNTS
from gliomap.app.reports.cohort.analysis.cohort_statistics import MAX_EXACT_CASES, p_text
from gliomap.app.reports.cohort.analysis.distributions import Distribution
from gliomap.app.reports.cohort.analysis.patient_bootstrap import RESAMPLES
from gliomap.app.reports.cohort.analysis.score_metrics import ScoreMetric
from gliomap.app.reports.cohort.cohort_plots import MAX_DOTS, PlotAxis
from gliomap.app.reports.cohort.outcomes import Outcome, summarize
from gliomap.app.reports.cohort.paper.bland_altman import bland_altman_figure
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.reports.follow_up.chart_series import CATEGORY_COLORS
from gliomap.app.reports.follow_up.follow_up_tables import CATEGORY_NAMES
from gliomap.core import OutputKind, Region
from gliomap.core.io.files.outputs import write_output
from gliomap.core.metrics.agreement import Agreement
from gliomap.core.metrics.lesion_rules import MISSING_REGION_MM
from gliomap.core.tissues import TISSUE_COLORS
from gliomap.core.version import VERSION

# These limit the size of the page. Each run gets at least one picture.
_MAX_PICTURES_PER_RUN = 5
_MAX_PICTURES = 40
_MAX_COVARIATES = 6


def save_cohort_report(
    path: Path,
    cohort: CohortAnalysis,
    *,
    picture_of: Callable[[Outcome], str] | None = None,
    notes: Sequence[str] = (),
    patients: Sequence[PatientOutcome] = (),
    raters: CohortAnalysis | None = None,
    overwrite: bool = False,
) -> None:
    """Write the report of a batch as one HTML file.

    `picture_of` gives a result's JPEG in Base64, or an empty string; it is asked only for the few
    that are shown. `notes` are about the batch as a whole, and `patients` are those that were
    followed. The runs of `raters` are pairs: of raters, and of a prediction and a rater.
    """
    environment = Environment(
        loader=PackageLoader("gliomap.app.reports.cohort", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    outcomes, agreement = cohort.outcomes, bland_altman_figure(cohort, MAX_DOTS)
    page = environment.get_template("cohort_report.html").generate(
        version=VERSION,
        date=datetime.date.today(),
        cohort=cohort,
        case_count=len({outcome.case for outcome in outcomes}),
        scored_count=len({o.case for o in outcomes if any(o.scores.values())}),
        failed_count=len({outcome.case for outcome in outcomes if outcome.error}),
        unscored_count=sum(not o.error and not any(o.scores.values()) for o in outcomes),
        has_agreement=any(outcome.agreement for outcome in outcomes),
        flags=_listing(outcomes, lambda outcome: "; ".join(outcome.check_reasons)),
        failures=_listing(outcomes, lambda outcome: str(outcome.error or "")),
        notes=notes,
        raters=raters,
        lesion_rules=Counter(
            rules for _, rules in sorted({(o.case, o.lesion_rules) for o in outcomes}) if rules
        ),
        rater_failures=_listing(raters.outcomes if raters else (), lambda o: str(o.error or "")),
        learned=_listing(outcomes, lambda outcome: "In training" if outcome.in_training else ""),
        by_region=_by_region,
        summaries=summarize(outcomes),
        bland_altman=agreement and base64.b64encode(agreement.svg()).decode(),
        lesion_counts=LESION_COUNTS,
        p_text=p_text,
        worst_mm=MISSING_REGION_MM,
        picture_count=max(1, min(_MAX_PICTURES_PER_RUN, _MAX_PICTURES // len(cohort.runs))),
        picture=picture_of,
        median=median,
        PlotAxis=PlotAxis,
        measures=cohort.metrics,
        regions={region: REGION_NAMES[region] for region in Region},
        tissue_colors={TISSUE_NAMES[tissue]: color for tissue, color in TISSUE_COLORS.items()},
        difference_colors={
            Agreement(n).name.title(): color for n, color in AGREEMENT_COLORS.items()
        },
        responses=response_plots.cohort_responses(patients),
        unfollowed_count=len({patient.patient for patient in patients if patient.error}),
        plot=response_plots,
        category_names=CATEGORY_NAMES,
        category_colors=CATEGORY_COLORS,
        resamples=RESAMPLES,
        most_covariates=_MAX_COVARIATES,
        most_dots=MAX_DOTS,
        most_cases_exact=MAX_EXACT_CASES,
    )
    with (
        write_output(path, OutputKind.REPORT, overwrite=overwrite) as temporary,
        # A file name need not be valid Unicode.
        temporary.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(page)
        file.write("\n")


def _by_region(
    distributions: Callable[..., list[Distribution]], *first: ScoreMetric | str
) -> list[tuple[str, list[Distribution]]]:
    return [(REGION_NAMES[region], distributions(*first, region)) for region in Region]


def _listing(
    outcomes: Sequence[Outcome], text_of: Callable[[Outcome], str]
) -> dict[tuple[str, str], list[str]]:
    """Group the runs that have the same to say of a case, so that it is said once."""
    rows: dict[tuple[str, str], list[str]] = {}
    for outcome in outcomes:
        if text := text_of(outcome):
            rows.setdefault((outcome.case, text), []).append(outcome.run)
    return rows
