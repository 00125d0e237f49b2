"""A follow-up's files and pictures, for boxes whose sizes and places are known on paper."""

import csv
import json
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pypdfium2
import pytest

from gliomap.app.reports.follow_up.chart_series import region_series, target_series, time_axis
from gliomap.app.reports.follow_up.exam_names import exam_names
from gliomap.app.reports.follow_up.follow_up_files import save_follow_up
from gliomap.app.reports.follow_up.follow_up_record import follow_up_record
from gliomap.app.reports.follow_up.follow_up_tables import (
    exam_rows,
    lesion_histories,
    lesion_history_rows,
)
from gliomap.app.reports.follow_up.serial_figures import change_figures, lesion_figures
from gliomap.core import Case, Geometry, InputError, LabelMap, Modality, Region, Scan, Tissue
from gliomap.core.case import Exam
from gliomap.core.metrics.response.terms import Basis, Category
from gliomap.core.metrics.response.visits import Visit
from gliomap.segmentation.follow_up.assessment import assess
from gliomap.segmentation.follow_up.timeline import Course, TimelineExam

GRID = Geometry((60, 60, 30), np.diag([2.0, 2.0, 3.0, 1.0]))
DATES = date(2019, 5, 17), date(2019, 8, 25), date(2019, 12, 3)
# On the left, 9.6 mL shrink to 1.728 and regrow to 4.608. Then 2.352 are new on the right.
LEFT = np.s_[10:20, 25:35, 11:19], np.s_[12:18, 27:33, 13:17], np.s_[11:19, 26:34, 12:18]
RIGHT = np.s_[40:47, 26:33, 13:17]


def make_exam(key, boxes, pose=None):
    x, y, z = np.indices(GRID.shape)
    head = np.hypot(np.hypot((x - 29.5) / 28, (y - 29.5) / 28), (z - 14.5) / 14) < 1
    tissues = np.zeros(GRID.shape, np.uint8)
    for box in boxes:
        tissues[box] = Tissue.ENHANCING
    image = head * np.where(tissues, 250, 100 - 60 * ((abs(x - 29.5) < 2) & (abs(y - 30) < 12)))
    grid, pose = GRID, np.eye(4) if pose is None else pose
    if key % 2:  # stored from right to left
        image, tissues = image[::-1], tissues[::-1]
        grid = Geometry(GRID.shape, np.array([[-2, 0, 0, 118], *GRID.affine[1:]]))
    grid = grid.moved(pose)
    patient = Exam("Quarles^Zenobia", "MRN7741", date(1961, 3, 9), DATES[key % 3])
    scan = Scan(dict.fromkeys((Modality.T1C, Modality.FLAIR), image), grid)
    case = Case(f"Zenobia <b>&{key}", scan, exam=patient, private=True)
    return TimelineExam(
        key, case, LabelMap(tissues, grid), np.linalg.inv(pose), Visit(patient.date)
    )


@cache
def exams():
    shifted = np.eye(4)
    shifted[:3, 3] = 30, -20, 15
    return (
        make_exam(0, LEFT[:1]),
        make_exam(1, LEFT[1:2], shifted),
        make_exam(2, [LEFT[2], RIGHT], np.linalg.inv(shifted)),
    )


@pytest.fixture(scope="module")
def follow_up():
    return assess(exams(), Course(radiotherapy_end=date(2019, 4, 17)))


def text_of(path):
    if path.suffix != ".pdf":
        return path.read_text()
    with pypdfium2.PdfDocument(path) as pages:
        return " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in pages)


def test_the_record(follow_up):
    record = follow_up_record(follow_up)
    found = record["exams"]
    assert [one["response"] for one in found] == [None, "PR", "PD"]
    assert [(one["days"], one["new_lesions"]) for one in found] == [(0, 0), (100, 0), (200, 1)]
    assert [one["volumes_ml"]["enhancing"] for one in found] == [9.6, 1.728, 6.96]
    numbers = found[2]["proposals"]["volume"]["targets"]
    assert numbers["from_baseline_percent"] == pytest.approx(-52)
    assert numbers["from_nadir_percent"] == pytest.approx(166.67, abs=0.01)
    lesions = [(one["side"], one["trend"], one["is_target"]) for one in found[2]["lesions"]]
    assert lesions == [("left", "growing", True), ("right", "new", False)]
    assert record["radiotherapy_end_days"] == -30


def test_the_csv_and_the_json_agree(follow_up, tmp_path):
    for name in ("a.csv", "a.json"):
        save_follow_up(follow_up, tmp_path / name)
    saved = json.loads(text_of(tmp_path / "a.json"))
    assert saved.items() > follow_up_record(follow_up).items()
    rows = list(csv.DictReader(text_of(tmp_path / "a.csv").splitlines()))
    assert [(row["item"], row["exam"], row["response"], row["volume_ml"]) for row in rows] == [
        *(("exam", "1", "", ""), ("exam", "2", "PR", ""), ("exam", "3", "PD", "")),
        *(("lesion", "1", "", "9.6"), ("lesion", "2", "", "1.728")),
        *(("lesion", "3", "", "4.608"), ("lesion", "3", "", "2.352")),
    ]
    assert float(rows[1]["product_sum_mm2"]) == saved["exams"][1]["product_sum_mm2"]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".pdf"])
def test_dates_and_names_are_given_only_on_request(follow_up, tmp_path, suffix):
    path = tmp_path / f"patient{suffix}"
    save_follow_up(follow_up, path)
    for secret in ("Zenobia", "MRN7741", "2019-", "1961-"):
        assert secret not in text_of(path)
    save_follow_up(follow_up, path, identify=True)
    assert "2019-08-25" in text_of(path)
    assert "Zenobia <b>&2" in text_of(path)


def test_each_page_names_the_patient_and_other_tags_are_given_once(tmp_path):
    *earlier, last = exams()
    renamed = replace(last.case, exam=replace(last.case.exam, patient_id="MRN9"))
    follow_up = assess([*earlier, replace(last, case=renamed)])
    save_follow_up(follow_up, tmp_path / "a.pdf", identify=True)
    with pypdfium2.PdfDocument(tmp_path / "a.pdf") as pages:
        first, *rest = (page.get_textpage().get_text_range() for page in pages)
    assert rest
    assert all("ID MRN7741" in text and "research use only" in text for text in (first, *rest))
    assert "ID MRN9" in first
    assert not any("ID MRN9" in text for text in rest)


def test_other_files_are_kept(follow_up, tmp_path):
    (path := tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        save_follow_up(follow_up, path)
    with pytest.raises(InputError, match=r"\.pdf, \.csv or \.json"):
        save_follow_up(follow_up, tmp_path / "a.txt")
    assert path.read_text() == "mine"


def test_the_report_tells_the_readers_category_from_the_proposed_one(tmp_path):
    first, second, third = exams()
    third = replace(third, visit=replace(third.visit, confirmed=Category.STABLE))
    follow_up = assess([first, replace(second, doubts=("it may be badly aligned",)), third])
    assert [row.cells[-1] for row in exam_rows(follow_up)[1:]] == ["baseline", "PR*?", "SD"]
    save_follow_up(follow_up, tmp_path / "a.pdf")
    text = text_of(tmp_path / "a.pdf")
    for expected in (
        "uncertain, not confirmed by a reader",
        "badly aligned",
        "SD, stable disease (chosen by the reader; the measurements imply PD)",
        " ".join(follow_up.exams[2].response.proposed.rule.split()),
        "Lesion 2: enhancing, right",
        "2.4 mL, new",
        "Exam 2 to 3 subtraction",
        "It is no diagnosis",
    ):
        assert expected in text


def test_a_report_of_many_undated_exams_without_a_lesion(tmp_path):
    empty = replace(make_exam(0, []), visit=Visit())
    follow_up = assess([replace(empty, key=key) for key in range(7)])
    assert time_axis(follow_up).positions == (1, 2, 3, 4, 5, 6, 7)
    save_follow_up(follow_up, tmp_path / "a.pdf")
    assert "No lesion is outlined" in text_of(tmp_path / "a.pdf")


def test_the_charts_numbers(follow_up):
    axis, series = time_axis(follow_up), target_series(follow_up, Basis.VOLUME)
    assert (axis.positions, axis.radiotherapy_end) == ((0, 100, 200), -30)
    assert series.values == pytest.approx((9.6, 1.728, 4.608))
    assert series.thresholds[Category.PROGRESSION] == pytest.approx((None, 13.44, 2.4192))
    assert series.thresholds[Category.PARTIAL_RESPONSE] == pytest.approx((None, 3.36, 3.36))
    assert region_series(follow_up)[Region.ENHANCING] == pytest.approx((9.6, 1.728, 6.96))


def place_of(mask, picture):
    """Return the middle of a mask as fractions of the picture, and its area in mm²."""
    return np.mean(np.nonzero(mask), axis=1)[::-1] / len(mask), mask.mean() * picture.span_mm**2


def test_each_date_shows_the_same_place_with_its_diameters(follow_up):
    history = lesion_histories(follow_up)[1]
    same, elsewhere = lesion_figures(follow_up, history, exam_names(follow_up))
    middles = []
    for picture, _ in same:
        assert (picture.letters.left, picture.letters.right) == ("R", "L")
    measured = [picture for picture, _ in (*same, *elsewhere) if picture.lines]
    assert len(measured) == 3
    for picture in measured:
        middle, area = place_of(np.asarray(picture.image).min(axis=2) > 190, picture)
        middles.append((*middle, area))
        assert picture.lines[0].ends.mean(axis=0) == pytest.approx(middle, abs=0.04)
    found = sorted(middles, key=lambda one: one[2])
    assert [area for *_, area in found] == pytest.approx([144, 256, 400], rel=0.2)
    assert np.ptp(found, axis=0)[:2].max() < 0.04


def test_shrinkage_is_dark_and_blue_and_growth_bright_and_red(follow_up):
    figures = list(change_figures(follow_up, exam_names(follow_up)))
    fell, shrank, rose, grew = (np.asarray(one.picture.image, int) for one in figures[:4])
    picture = figures[0].picture
    blue, red = shrank[..., 2] > shrank[..., 0] + 60, grew[..., 0] > grew[..., 2] + 60
    assert place_of(blue, picture)[0][0] > 0.6  # the patient's left
    assert place_of(blue, picture)[1] == pytest.approx(400, rel=0.1)
    assert np.median(fell[blue]) < 60 < 200 < np.median(rose[red])
    assert red[:, :180].any()
    assert not blue[:, :180].any()


def lesion_cells(exams, tmp_path):
    """Return the last exam's cells of the lesion table, and its lesions' rows of the CSV file."""
    follow_up = assess(exams)
    for name in ("a.csv", "a.pdf"):
        save_follow_up(follow_up, tmp_path / name)
    rows = csv.DictReader(text_of(tmp_path / "a.csv").splitlines())
    cells = [row.cells[-1] for row in lesion_history_rows(follow_up)[1:]]
    return cells, [row for row in rows if (row["item"], row["exam"]) == ("lesion", "2")]


TWO_BOXES = np.s_[10:18, 25:33, 11:19], np.s_[26:33, 25:32, 11:19]
ONE_BOX = (np.s_[10:33, 25:33, 11:19],)


def test_merged_lesions_keep_their_own_measures(tmp_path):
    cells, rows = lesion_cells([make_exam(0, TWO_BOXES), make_exam(1, ONE_BOX)], tmp_path)
    volumes = [float(row["volume_ml"]) for row in rows]
    assert sum(volumes) == pytest.approx(23 * 8 * 8 * 0.012)
    assert [cell.split()[0] for cell in cells] == [f"{volume:.1f}" for volume in volumes]
    assert cells[1].endswith("mm\nmerged with 1")


def test_a_split_lesions_product_is_that_of_its_pieces(tmp_path):
    split = make_exam(1, TWO_BOXES)
    (cell,), (row,) = lesion_cells([make_exam(0, ONE_BOX), split], tmp_path)
    alone = assess([split]).exams[0].product_sum_mm2
    assert float(row["product_mm2"]) == pytest.approx(alone, abs=0.01)
    assert f"2 pieces: {alone:.0f} mm²" in cell


def without_t1c(exam):
    scan = Scan({Modality.FLAIR: exam.case.scan.images[Modality.FLAIR]}, exam.labels.geometry)
    labels = replace(exam.labels, regions=frozenset({Region.WHOLE}))
    return replace(exam, case=replace(exam.case, scan=scan), labels=labels)


def test_change_is_pictured_across_an_exam_that_cannot_show_it():
    first, second, third = exams()
    follow_up = assess([first, without_t1c(second), third])
    captions = [one.caption for one in change_figures(follow_up, exam_names(follow_up))]
    assert "Exam 1 to 3\nenhancing tumor" in captions


def test_a_lesion_that_an_exam_cannot_show_is_unknown(tmp_path):
    cells, (row,) = lesion_cells([make_exam(0, ONE_BOX), without_t1c(make_exam(1, []))], tmp_path)
    assert (cells, row["volume_ml"], row["measurable"]) == (["unknown"], "", "")


def test_without_targets_the_table_has_no_sums():
    follow_up = assess(exams(), Course(targets=()))
    assert {row.cells[5:7] for row in exam_rows(follow_up)[1:]} == {("", "")}


def test_a_category_that_was_confirmed_on_other_numbers_is_marked(tmp_path):
    *earlier, last = exams()
    visit = replace(last.visit, confirmed=Category.STABLE, proposed_when_confirmed=Category.STABLE)
    follow_up = assess([*earlier, replace(last, visit=visit)])
    assert exam_rows(follow_up)[-1].cells[-1] == "SD?"
    for path in (tmp_path / "a.csv", tmp_path / "a.pdf"):
        save_follow_up(follow_up, path)
        assert "the proposal was SD. Now it is PD." in text_of(path)


def test_an_id_does_not_give_the_date_away():
    cases = (replace(one.case, id=f"ses-{one.visit.date:%Y%m%d}", private=False) for one in exams())
    follow_up = assess([replace(one, case=case) for one, case in zip(exams(), cases, strict=True)])
    assert "2019" not in json.dumps(follow_up_record(follow_up))
    assert follow_up_record(follow_up, identify=True)["exams"][0]["case"] == "ses-20190517"
