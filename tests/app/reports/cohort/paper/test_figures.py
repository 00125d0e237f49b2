import statistics
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest

from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.paper.bland_altman import bland_altman_figure
from gliomap.app.reports.cohort.paper.score_figures import difference_figure, score_figure
from gliomap.app.reports.cohort.paper.vector_figure import RED, Caption, Dots, Polyline

VOLUMES = [(12.0, 10.0), (20.0, 26.0), (47.0, 40.0), (81.0, 70.0)]


def reader(figure, anchor, coordinate, offset=0.0):
    """Read positions off an axis by its numbers, as a person would."""
    numbers = [m for m in figure.marks if isinstance(m, Caption) and m.size == 6]
    ticks = [
        (m[coordinate] - offset, m.text.replace("\u2212", "-"))
        for m in numbers
        if m.anchor == anchor
    ]
    return np.poly1d(np.polyfit(*np.array(ticks, float).T, 1))


def dots(figure, *, red=False):
    marks = [m for m in figure.marks if isinstance(m, Dots) and (m.color == RED) == red]
    return np.concatenate([mark.points for mark in marks])


@pytest.fixture
def agreement(scored):
    outcomes = [scored(n, "<a&b>\x01", 0.5, *pair) for n, pair in enumerate(VOLUMES)]
    return bland_altman_figure(CohortAnalysis(outcomes))


def test_bland_altman_reads_as_worked_out_on_paper(agreement):
    across, upward = reader(agreement, "middle", 0), reader(agreement, "end", 1, 2.2)
    x, y = dots(agreement).T
    assert across(x) == pytest.approx([23, 11, 43.5, 75.5])
    assert upward(y) == pytest.approx([-6, 2, 7, 11])
    lines = [m.points[0][1] for m in agreement.marks if isinstance(m, Polyline) and m.color == RED]
    spread = 1.96 * statistics.stdev([-6, 2, 7, 11])
    assert upward(lines) == pytest.approx([3.5, 3.5 - spread, 3.5 + spread])


def test_scores_and_differences_lie_at_their_values(scored):
    outcomes = [
        scored(n, run, n / 10 + gain) for n in (2, 5) for run, gain in (("a", 0), ("b", 0.3))
    ]
    cohort = CohortAnalysis(outcomes)
    scores, differences = score_figure(cohort, cohort.main), difference_figure(cohort)
    assert reader(scores, "middle", 0)(dots(scores)[:, 0]) == pytest.approx([0.2, 0.5, 0.5, 0.8])
    assert reader(differences, "middle", 0)(dots(differences, red=True)[0, 0]) == pytest.approx(0.3)


def test_text_stays_text_and_both_formats_have_the_dots_in_one_place(agreement):
    svg, page = ElementTree.fromstring(agreement.svg()), pypdfium2.PdfDocument(agreement.pdf())[0]
    for text in ("".join(svg.itertext()), page.get_textpage().get_text_range()):
        assert "Whole tumor: <a&b>\\x01" in text.replace("\r\n", "")
        assert "n=4, bias 3.5, limits \u221210.9 to 17.9" in text
    pixels = page.render(4).to_numpy().astype(int)  # blue, green, red
    circles = svg.findall(".//{*}circle")
    assert len(circles) == 4
    for circle in circles:
        blue, _, red = pixels[tuple(round(4 * float(circle.get(c))) for c in ("cy", "cx"))][:3]
        assert blue - red > 50


def test_a_long_name_keeps_both_ends():
    shown = Caption(0, 0, "asc_" + "x" * 300 + "_seed-4", room=80).shown
    assert (shown[:4], shown[-6:], len(shown) < 25) == ("asc_", "seed-4", True)
