import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.analysis.score_metrics import METRICS
from gliomap.app.reports.cohort.cohort_picture import draw_picture
from gliomap.app.reports.cohort.cohort_report import save_cohort_report
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.core import Case, Geometry, InputError, LabelMap, Modality, Region, RegionScores, Scan

DICE, HD95 = METRICS[:2]
WHOLE = Region.WHOLE


def scored(case, run, dice, regions=(WHOLE,), **more):
    found = RegionScores(dice, 0.5, 0.5, 0.5, None, 100 * (1 - dice), 10.0, 12.0, dice, dice, 3.0)
    scores = dict.fromkeys(regions, found)
    return Outcome(str(case), run, volumes_ml={WHOLE: 10.0}, scores=scores, **more)


class Page(HTMLParser):
    def __init__(self, outcomes, folder):
        super().__init__()
        path = folder / "report.html"
        save_cohort_report(path, CohortAnalysis(outcomes))
        self.tags, self.links, self.ids, self.text = [], [], set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.links = [link for link in self.links if not link.startswith("data:")]
        self.ids |= {f"#{value}" for name, value in attrs if name == "id"}

    def handle_data(self, data):
        self.text += data


def test_pairs_go_by_case_and_the_correction_covers_the_regions():
    first = [scored(case, "a", case / 20, tuple(Region)) for case in range(10)]
    second = [scored(case, "b", case / 20 + 0.1, tuple(Region)) for case in range(11, 1, -1)]
    cohort = CohortAnalysis(first + second)
    for measure, difference in ((DICE, 0.1), (HD95, -10)):
        test = cohort.comparisons(measure)[0].shared
        assert (test.count, test.better, test.worse, test.ranks_better) == (8, 8, 0, True)
        assert test.difference.mean == pytest.approx(difference)
        assert test.adjusted_p == pytest.approx(3 * 2 / 2**8)


def test_a_run_gains_nothing_by_failing_on_the_hard_cases():
    outcomes = [
        *(scored(1, "a", 0.8), scored(2, "a", 0.4), Outcome("3", "a", InputError("damaged"))),
        *(scored(1, "b", 0.9), *(Outcome(case, "b", InputError("none")) for case in "23")),
    ]
    cohort = CohortAnalysis(outcomes)
    _, b = cohort.scores(DICE, WHOLE)
    assert (b.estimate.mean, b.failed, b.with_failures) == (0.9, 1, 0.45)
    assert cohort.scores(HD95, WHOLE)[1].with_failures == pytest.approx((10 + 374) / 2)
    (comparison,) = cohort.comparisons(DICE)
    assert comparison.shared.difference.mean == pytest.approx(0.1)
    assert comparison.with_failures.difference.mean == pytest.approx((0.1 - 0.4) / 2)


def test_the_worst_cases_come_first():
    cohort = CohortAnalysis([scored(case, "a", dice) for case, dice in enumerate([0.8, 0.1, 0.5])])
    assert [outcome.case for outcome in cohort.worst("a")] == ["1", "2", "0"]


def test_names_stay_text_and_the_page_needs_nothing_else(tmp_path):
    name = '"><script>alert(1)</script>{{ 7 * 7 }}&脑'
    outcomes = [
        scored(name, "a&b", 0.5, check_reasons=(name,), parameters={name: name}),
        Outcome(name, "c", InputError(f"<b>{name}\udcff")),
    ]
    page = Page(outcomes, tmp_path)
    assert f"<b>{name}" in page.text
    assert not {"script", "link", "iframe"} & set(page.tags)
    assert set(page.links) <= page.ids


def test_with_no_references_it_shows_volumes_flags_and_agreement(tmp_path):
    outcomes = [
        Outcome("x", "a", volumes_ml={WHOLE: 41.5}, check_reasons=("It is faint.",)),
        Outcome("x", "b", volumes_ml={WHOLE: 0.0}, agreement={"a": {WHOLE: 0.625}}),
    ]
    page = Page(outcomes, tmp_path)
    assert all(text in page.text for text in ("41.5", "It is faint.", "b and a", "0.625"))
    assert "#scores" not in page.ids
    assert set(page.links) <= page.ids


def test_a_batch_of_failures_alone_has_a_report(tmp_path):
    assert "It is empty." in Page([Outcome("x", "a", InputError("It is empty."))], tmp_path).text


def test_the_plots_do_not_grow_with_the_cohort(tmp_path):
    outcomes = [Outcome(str(n), "a", volumes_ml={WHOLE: n / 10}) for n in range(1000)]
    page = Page(outcomes, tmp_path)
    assert page.tags.count("circle") == 201
    assert "999: 99.9" in page.text


@pytest.mark.parametrize("x_step", [2.0, -2.0])
def test_a_lesion_missed_on_the_patients_left_is_blue_on_the_pictures_right(x_step):
    geometry = Geometry((30, 40, 20), np.diag([x_step, 2.0, 3.0, 1.0]))
    image = np.zeros(geometry.shape, np.float32)
    image[2:-2, 2:-2] = np.random.default_rng(0).uniform(1, 2, (26, 36, 20))
    true = np.zeros(geometry.shape, np.uint8)
    true[slice(4, 10) if x_step > 0 else slice(20, 26), 15:25, 3:5] = 2
    case = Case("a", Scan({Modality.T2: image}, geometry), LabelMap(true, geometry))
    jpeg = base64.b64decode(draw_picture(case, LabelMap(0 * true, geometry), WHOLE))
    last_pane = np.asarray(Image.open(io.BytesIO(jpeg)), int)[:, -240:]
    _, columns = np.nonzero(last_pane[..., 2] - last_pane[..., 0] > 100)
    assert columns.size > 1000
    assert columns.min() > 120
