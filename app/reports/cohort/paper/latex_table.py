"""The main table of a cohort as LaTeX, for the package booktabs."""

import re
import unicodedata

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.analysis.cohort_measures import LESION_COUNTS
from gliomap.app.reports.cohort.analysis.cohort_statistics import p_text
from gliomap.app.reports.cohort.analysis.distributions import Distribution
from gliomap.app.reports.cohort.analysis.score_metrics import ALL_METRICS, ScoreMetric
from gliomap.core import Region

_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
_NONE = "--"


def escape_latex(text: str) -> str:
    """Make a user's text print as it stands, on one line."""
    text = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text))
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))


def main_table(cohort: CohortAnalysis) -> str:
    """Set the main score, one more, the lesions and the tests; empty if nothing is scored."""
    main = cohort.main
    second = ALL_METRICS["dice" if main.is_distance else "hd95"]
    baselines = {baseline for _, baseline in cohort.pairs}
    # One column can hold the tests only if they all have one baseline.
    comparisons = cohort.comparisons(main) if len(baselines) == 1 else []
    tests = {
        (one.run, one.region): one.shared
        for one in comparisons
        if one.shared and one.shared.adjusted_p is not None
    }
    head = [
        ["", "", main.title, second.title, "Lesions", *[""] * bool(tests)],
        [
            "Run",
            "$n$",
            r"mean $\pm$ SD (95\,\% CI)",
            "median [quartiles]",
            "F/M/X",
            *["$p$"] * bool(tests),
        ],
    ]
    width, body = len(head[0]), []
    for region in (region for region in Region if cohort.scores(main, region)):
        body += [
            r"\midrule",
            rf"\multicolumn{{{width}}}{{l}}{{\emph{{{REGION_NAMES[region]}}}}} \\",
        ]
        for run in cohort.runs:
            test = tests.get((run, region))
            p = p_text(test.adjusted_p or 0).replace("< ", "$<$") if test else _NONE
            body.append(_row([*_cells(cohort, run, region, second), p][:width]))
    if not body:
        return ""
    caption = _caption(cohort, baselines.pop() if tests else None, len(tests))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        *(r"\begin{table*}", r"\centering", r"\footnotesize", r"\setlength{\tabcolsep}{4pt}"),
        *(rf"\caption{{{caption}}}", r"\label{tab:segmentation}", r"\smallskip"),
        *(rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}", r"\toprule", *map(_row, head), *body),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table*}"),
    ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cells(cohort: CohortAnalysis, run: str, region: Region, second: ScoreMetric) -> list[str]:
    # The space also keeps a name that begins with [ or * from being read as part of a line's end.
    name = rf"\enspace {escape_latex(run)}"
    if not (found := cohort.summary(run, region, cohort.main.name)):
        return [name, "0", _NONE, _NONE, _NONE]
    counts = [cohort.summary(run, region, count) for count in LESION_COUNTS]
    other = cohort.summary(run, region, second.name)
    return [
        name,
        f"{found.count} ({found.failed})" if found.failed else str(found.count),
        _mean(found, cohort.main.decimals),
        _median(other, second.decimals) if other else _NONE,
        "/".join(f"{one.total:.0f}" if one else _NONE for one in counts),
    ]


def _mean(found: Distribution, decimals: int) -> str:
    mean, low, high = (f"{value or 0:.{decimals}f}" for value in found.estimate)
    mean += "" if found.sd is None else rf" $\pm$ {found.sd:.{decimals}f}"
    return mean if found.estimate.low is None else f"{mean} ({low}--{high})"


def _median(found: Distribution, decimals: int) -> str:
    first, median, third = (f"{value:.{decimals}f}" for value in found.quartiles)
    return f"{median} [{first}, {third}]"


def _caption(cohort: CohortAnalysis, baseline: str | None, test_count: int) -> str:
    scores = [one for region in Region for one in cohort.scores(cohort.main, region)]
    sentences = [
        "Agreement with the reference.",
        "$n$: cases scored"
        + (" (and failed, which are left out)." if any(one.failed for one in scores) else "."),
        "CI: bootstrap over patients. F/M/X: found, missed and false lesions.",
    ]
    if any(one.empty_references for one in scores):
        sentences.append(
            "A region that the reference lacks has the best score if the result lacks it too, "
            "and otherwise the worst."
        )
    if any(outcome.in_training for outcome in cohort.outcomes):
        sentences.append("A model's training cases and patients are left out.")
    if baseline is not None:
        sentences.append(
            f"$p$: Wilcoxon signed-rank test of {cohort.main.title} against "
            f"{escape_latex(baseline)}, by patient"
            + (f", with Holm's correction for {test_count} tests." if test_count > 1 else ".")
        )
    return " ".join(sentences)
