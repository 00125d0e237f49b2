"""Best responses worked out on paper, and the plots as read back from the page."""

import re

import pytest

from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.cohort_report import save_cohort_report
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.paper.response_figures import spider_figure, waterfall_figure
from gliomap.app.reports.cohort.paper.vector_figure import Polygon, Polyline
from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.reports.cohort.response_plots import MAX_PATIENTS, cohort_responses
from gliomap.app.reports.follow_up.chart_series import CATEGORY_COLORS


def patient(name, history, *, dated=True):
    """Make one from words such as PD*+30: * is preliminary, and ! a new lesion. Exams are 50 days
    apart."""
    words = [re.fullmatch(r"([A-Z]*)(\*?)(!?)(.*)", one).groups() for one in ["", *history.split()]]
    exams = tuple(
        {
            "exam": at + 1,
            "days": 50 * at if dated else None,
            "response": category or None,
            "preliminary": star,
            "new_lesions": len(new),
            "products_from_baseline_percent": float(change) if change else None,
            "targets": int(any(word[3] for word in words)),
            **{"basis": "products", "disease": "enhancing", "doubts": "", "rule": ""},
        }
        for at, (category, star, new, change) in enumerate(words)
    )
    return PatientOutcome(name, "asc", ("case",) * len(exams), exams)


@pytest.fixture
def page(tmp_path):
    def write(*patients):
        path, outcomes = tmp_path / "report.html", [Outcome("case", "asc")]
        save_cohort_report(path, CohortAnalysis(outcomes), patients=patients)
        return path.read_text("utf-8")

    return write


@pytest.mark.parametrize(
    ("history", "best", "preliminary", "change", "day"),
    [
        ("SD-10 PR-60 PR-70 PD-20", "PR", False, -70, 200),
        ("PR*-60 PD+10", "PR", True, -60, 100),
        ("PD+30 PR-60", "PD", False, 30, 50),
        ("PD*+30 NE SD+5", "SD", False, 5, None),
        ("PD*+30", "PD", True, 30, 50),
        ("PD*+30 SD+0 PD+80", "SD", False, 0, 150),
        ("NE MR-30 CR*-100", "CR", True, -100, None),
        ("SD PD!", "SD", False, None, 100),
        ("NE", "NE", False, None, None),
        ("", None, False, None, None),
    ],
)
def test_the_best_response_counts_until_progression(history, best, preliminary, change, day):
    one = patient("p", history)
    assert (one.best_response, one.is_preliminary, one.best_change) == (best, preliminary, change)
    assert (one.progression and one.progression["days"]) == day


def change_at(svg):
    """Return what turns a height into a change, going by the zero line and that of PR."""
    zero = float(re.search(r'class="zero".*?y1="(.*?)"', svg)[1])
    half = float(re.search(r'y1="([\d.]+)"[^>]*/><text[^>]*>PR at', svg)[1])
    return lambda y: round(-50 * (float(y) - zero) / (half - zero))


def test_the_plots_show_each_measured_patient_and_count_the_rest(page):
    text = page(
        patient("<b>", "SD-10 PR-60"),
        patient("grown", "PD+900", dated=False),
        patient("new", "PD!-20"),
        patient("small", "SD"),
        patient("single", ""),
        PatientOutcome("failed", "asc", ("case",), error="<i>why"),
    )
    waterfall, by_days, by_exams = re.findall(r'<svg class="response".*?</svg>', text, re.DOTALL)
    change, found = change_at(waterfall), []
    for bar in re.findall(r'<g class="bar">.*?</g>', waterfall, re.DOTALL):
        color, top, height = re.search(r'fill="(.*?)".* y="(.*?)" height="(.*?)"', bar).groups()
        found.append((color, change(top), change(float(top) + float(height)), '"new"' in bar))
    pd, pr = CATEGORY_COLORS["PD"], CATEGORY_COLORS["PR"]
    assert found == [(pd, 100, 0, False), (pd, 0, -20, True), (pr, 0, -60, False)]

    line = re.findall(r'points="(.*?)"', by_days)[-1]
    xs, ys = zip(*(point.split(",") for point in line.split()), strict=True)
    assert list(map(change_at(by_days), ys)) == [0, -10, -60]
    assert re.search(rf'<text x="{xs[-1]}"[^>]*>100<', by_days)
    assert "grown" in by_exams
    assert "grown" not in by_days
    for why in ("had no measurable disease", "had no exam after", "could not be followed"):
        assert f"1 patient {why}" in text
    counts = re.search(r"Patients, by best response.*", text)[0]
    assert re.findall(r">(\d+)<", counts) == ["0", "1", "0", "1", "2", "0", "1", "1"]
    assert "&lt;b&gt;: " in text
    assert "<i>why" not in text


def test_the_page_does_not_grow_with_the_cohort(page):
    text = page(*(patient(f"p{n}", f"SD{n / 100 - 10:+}") for n in range(3 * MAX_PATIENTS)))
    assert text.count('class="bar"') == MAX_PATIENTS
    assert "<title>p0:" in text
    assert f"<title>p{3 * MAX_PATIENTS - 1}:" in text


def test_the_figures_have_the_changes_to_scale_and_no_names():
    histories = {"anna": "PR-60", "bert": "SD+20 PD!+400"}
    responses = cohort_responses([patient(*item) for item in histories.items()])
    waterfall, spider = waterfall_figure(responses), spider_figure(responses)
    grown, shrunk = [m.points for m in waterfall.marks if isinstance(m, Polygon)][:3:2]
    assert (grown[2][1] - grown[0][1]) / (shrunk[2][1] - shrunk[0][1]) == pytest.approx(20 / -60)
    rise, cut, fall = [m.points for m in spider.marks if isinstance(m, Polyline) and m.width > 0.6]
    # The line from +20 to +400 leaves the field at +200.
    assert (cut[1][0] - cut[0][0]) / (rise[1][0] - rise[0][0]) == pytest.approx(180 / 380)
    assert fall[0][1] > fall[1][1] > rise[1][1]
    assert b"anna" not in waterfall.svg() + spider.svg()
