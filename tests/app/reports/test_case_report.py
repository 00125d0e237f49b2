"""The case report, read back by PDFium."""

import datetime
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pypdfium2
import pytest

from gliomap.app.rendering.key_images import Arrow, KeyImage
from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.reports.case_report import write_case_report
from gliomap.core import Case, Geometry, InputError, LabelMap, Modality, Region, Scan, Tissue
from gliomap.core.case import Exam
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.metrics.diameters import Diameters, Line
from gliomap.core.metrics.measurements import measure
from gliomap.core.version import VERSION

GRID = Geometry((60, 70, 30), np.diag([2.0, 2.0, 4.0, 1.0]))
PATIENT = Exam("Quarles^Zenobia", "MRN7741", datetime.date(1961, 3, 9), datetime.date(2020, 5, 17))
IN_LESION = (28, 64, 48)
FOLDER = Path("/scans/Zenobia Q 2020")


@pytest.fixture
def labels():
    """On the patient's left: 38.4 mL, of which 4.8 enhance."""
    tissues = np.zeros(GRID.shape, np.uint8)
    tissues[6:22, 20:45, 10:16] = Tissue.EDEMA
    tissues[9:19, 25:40, 12:14] = Tissue.ENHANCING
    return LabelMap(tissues, GRID)


@pytest.fixture
def case():
    x, y, z = np.indices(GRID.shape)
    head = np.hypot(np.hypot((x - 29.5) / 28, (y - 34.5) / 34), (z - 14.5) / 14) < 1
    return Case("study-12", Scan(dict.fromkeys(Modality, head * (100 + y)), GRID))


@pytest.fixture
def private(case):
    files = {Modality.T1: FOLDER / "ZQ brain.nii"}
    return replace(case, id=FOLDER.name, private=True, exam=PATIENT, files=files)


@pytest.fixture
def report(tmp_path):
    def write(case, labels, method="asc", edited=False, **options):
        path = tmp_path / "report.pdf"
        write_case_report(path, case, labels, method=method, edited=edited, **options)
        return pypdfium2.PdfDocument(path.read_bytes())[0]

    return write


def texts_of(page):
    """Of each page of its document."""
    return [" ".join(one.get_textpage().get_text_range().split()) for one in page.pdf]


def text_of(page):
    return " ".join(texts_of(page))


def pixels_of(page, row, column):
    """A picture of the first two rows, if nothing is above them."""
    top, left = 86 + 173 * row, 40 + 173 * column
    return (
        page.render(rev_byteorder=True).to_numpy().astype(int)[top : top + 170, left : left + 170]
    )


def assert_within_margins(page):
    for one in page.pdf:
        ink = one.render().to_numpy().min(axis=2) < 250
        assert ink[28:-18, 38:-38].sum() == ink.sum()
        footer = round(278 / 297 * len(ink))
        assert not ink[footer - 3 : footer - 1].any()


def test_it_states_the_measurements_and_their_origin(report, case, labels):
    text = text_of(report(case, labels, rulers=[Line((10, 10, 40), (40, 50, 40))]))
    for expected in ("study-12", "Whole tumor 38.4", "Enhancing tumor 4.8", "1 left 38.4 33.6"):
        assert expected in text
    for expected in ("Ruler 1: 50.0 mm", "Method: asc", "Not edited", VERSION, "For research use"):
        assert expected in text


def test_a_diameters_warning_outlasts_many_others(report, case, labels):
    warning = "A diameter of lesion 1 leaves the enhancing tumor."
    page = report(case, labels, check_reasons=["word " * 500], diameter_warnings=[warning])
    assert warning in text_of(page)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (LabelRecord(), "Method: not known Not known whether edited"),
        (LabelRecord(Authorship.MANUAL), "Method: none Drawn by hand"),
        (LabelRecord(Authorship.AUTOMATIC, "Net"), "Method: Net, by another program Not edited"),
        (
            LabelRecord(Authorship.EDITED, "asc", {"seed": 2}, "9.1"),
            "Method: asc of gliomap 9.1 (seed 2) Edited by hand",
        ),
    ],
)
def test_the_footer_says_what_the_record_knows(report, case, labels, record, expected):
    assert expected in text_of(report(case, labels.with_record(record), None, None))


def test_a_merged_label_is_not_shown_as_one_of_its_tissues(report, case, labels):
    values = np.where(labels.tissues == Tissue.ENHANCING, 1, labels.tissues)
    text = text_of(report(case, LabelMap.from_scheme(values, GRID, "brats2021")))
    assert "Necrosis or non-enhancing tumor 4.8" in text
    assert "1 left 38.4 33.6 4.8 n/a 0.0" in text


def test_moved_diameters_are_reported_and_drawn(report, case, labels):
    found = measure(labels)
    moved = Diameters(Line((20, 52, 48), (20, 75.4, 48)), Line((19, 60, 48), (27, 60, 48)), 4)
    found = replace(found, lesions=(replace(found.lesions[0], diameters=moved),))
    text = text_of(report(case, labels, edited=True, measurements=found))
    for expected in ("23.4 mm", "8.0 187 no", "axial 13/30", "Edited by hand"):
        assert expected in text


@pytest.mark.parametrize("order", [((0, 1, 2), (False,) * 3), ((2, 0, 1), (False, True, True))])
def test_the_patients_left_is_on_the_right(report, case, labels, order):
    turn = Reorientation(*order)
    grid = turn.geometry(GRID)
    images = {name: turn.apply(image) for name, image in case.scan.images.items()}
    page = report(replace(case, scan=Scan(images, grid)), labels)
    # The axial view is in the left third of the page.
    picture = page.render(rev_byteorder=True).to_numpy().astype(int)[100:240, 40:210]
    edema = np.nonzero(picture[..., 2] - picture[..., 0] > 80)[1]
    assert edema.size > 300
    assert edema.min() > picture.shape[1] / 2
    words = page.get_textpage()
    assert words.get_text_bounded(190, 600, 212, 720).strip() == "L"
    assert words.get_text_bounded(40, 600, 60, 720).strip() == "R"


def test_nothing_names_the_patient_unless_asked(report, private, labels, tmp_path):
    told = {
        "method": "forest with /models/Quarles own.bin",
        "notes": [f"{FOLDER / 'ZQ brain.nii'} is oblique.", r"Read C:\Old Zen\a b.nrrd too."],
        "check_reasons": ["QUARLES, MRN7741, 19610309 has a faint edge."],
    }
    page = report(private, labels, **told)
    everything = f"{text_of(page)} {page.pdf.get_metadata_dict()}".lower()
    for secret in ("quarles", "zen", "zq", "7741", "1961", "2020", "scans", "models", "report.pdf"):
        assert secret not in everything
    for kept in ("[file] is oblique", "has a faint edge", "method: forest", "are left out"):
        assert kept in everything
    text = text_of(report(private, labels, identify=True, **told))
    for expected in ("Quarles Zenobia", "ID MRN7741", "2020-05-17", FOLDER.name, "ZQ brain.nii"):
        assert expected in text


def test_crowded_pages_keep_to_their_margins(report, private, tmp_path):
    tissues = np.zeros(GRID.shape, np.uint8)
    for number in range(50):
        x, y, z = 5 + number % 5 * 10, 8 + number // 5 % 5 * 11, 10 + number // 25 * 8
        tissues[x : x + 7, y : y + 8, z : z + 2] = Tissue.ENHANCING
        tissues[x, y, z] = 1 + number % 6
    long = "Жанна 脑瘤 \udcff $x^{$ " + "W" * 300 + " word" * 10_000
    case = replace(private, id=long, exam=replace(PATIENT, patient_name=long))
    options = {
        "diameter_warnings": [long],
        "notes": [long, "b"],
        "check_reasons": [long, "a"],
        "identify": True,
    }
    rulers = [Line((10, 10, z), (40, 50, z)) for z in range(40)]
    with ThreadPoolExecutor(1) as thread:
        page = thread.submit(report, case, LabelMap(tissues, GRID), long, rulers=rulers, **options)
    page = page.result()
    text = text_of(page)
    for expected in ("Жанна", "$x^{$", "50 of 50", "Ruler 40:", "Only 30 of the lesions"):
        assert expected in text
    assert text.count("Lesion Side Whole") == 2  # the table's heading comes again
    assert_within_margins(page)


@pytest.mark.parametrize(
    "text", ['<b>a</b> &amp; <img src="x"/> <', "Zoë Nguyễn Ελένη Жанна", "שלום", "a & محمد"]
)
def test_anybodys_text_stays_as_it_is(report, case, labels, text):
    options = {"notes": [text], "check_reasons": [text], "identify": True}
    options |= {"impression": text, "reader": text}
    options["key_images"] = [KeyImage(Plane.AXIAL, IN_LESION, caption=text)]
    found = text_of(report(replace(case, id=text), labels, text, **options))
    # PDFium may turn right-to-left words around.
    assert all(found.count(word) + found.count(word[::-1]) >= 7 for word in text.split())


def test_a_character_with_no_font_is_spelled_as_its_code(report, case, labels):
    assert r"a\u0378b" in text_of(report(case, labels, notes=["a\u0378b"]))


@pytest.mark.parametrize(
    "text",
    ["ש" * 900, "שלםx" * 300, "x" * 120 + "ש" * 24, "脑瘤" * 300, "ש x " * 70],
    ids=range(5),
)
def test_long_text_with_no_spaces_keeps_to_the_margins(report, case, labels, text):
    keys = [KeyImage(Plane.AXIAL, IN_LESION, caption=text[:300])]
    told = {"notes": [text], "impression": text, "reader": text[:120], "key_images": keys}
    assert_within_margins(report(replace(case, id=text), labels, **told))


def test_right_to_left_text_begins_on_the_right(report, case, labels):
    def ink(name):
        page = report(replace(case, id=name), labels)
        return page.render(scale=4).to_numpy()[230:290, 260:500].min(axis=2) < 128

    # Of these two letters only the first, lamed, rises above the line.
    rows, columns = np.nonzero(ink("לםםם"))
    assert columns[rows < rows.min() + 3].min() > (columns.min() + columns.max()) / 2


def test_no_tumor_and_one_sequence(report, case, labels):
    case = replace(case, scan=Scan({Modality.T2: case.scan.images[Modality.T2]}, GRID))
    empty = LabelMap(0 * labels.tissues, GRID, frozenset({Region.WHOLE}))
    text = text_of(report(case, empty, edited=None))
    for expected in (
        "No tumor is labeled",
        "Tumor core n/a",
        "Enhancement is not",
        "Not known whether",
    ):
        assert expected in text


@pytest.mark.parametrize(("name", "cause"), [("a.png", "End its name"), ("no/a.pdf", "not exist")])
def test_a_bad_path_is_refused(case, labels, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_case_report(tmp_path / name, case, labels, method="asc", edited=False)
    assert not list(tmp_path.iterdir())


def test_an_image_of_no_known_sequence(report, case, labels):
    images = {"Doe scout": case.scan.images[Modality.T1]}
    text = text_of(report(replace(case, scan=Scan({}, GRID), other_images=images), labels))
    assert "1 n/a 38.4" in text
    assert "T1" not in text
    assert "Doe" not in text


def test_a_short_report_is_one_page_to_sign(report, case, labels):
    (text,) = texts_of(report(case, labels, impression="Stable.\nNo new lesion.", reader="A. B."))
    assert "Impression Stable. No new lesion. A. B. Read by Date Signature" in text
    assert "Page 1 of 1" in text


@pytest.mark.parametrize("count", [12, 16])
def test_the_signature_is_not_parted_from_the_impression(report, case, labels, count):
    texts = texts_of(report(case, labels, impression="A line.\n" * count + "The end."))
    assert "The end. Read by" in texts[-1]
    assert all("A line." in text for text in texts if "Impression" in text)


@pytest.mark.parametrize("word", ["word", "מלה"])
def test_a_long_impression_flows_over_pages_that_each_say_whose_they_are(
    report, private, labels, word
):
    impression = " ".join(f"{word} {number:05}" for number in range(10_000, 10_300))
    page = report(private, labels, impression=impression, identify=True)
    texts = texts_of(page)
    assert len(texts) > 1
    for number, text in enumerate(texts, start=1):
        for expected in ("ID MRN7741", "Not a medical device", f"Page {number} of {len(texts)}"):
            assert expected in text
    assert sorted(map(int, re.findall(r"\b10\d{3}\b", " ".join(texts)))) == [*range(10_000, 10_300)]
    assert "Signature" in texts[-1]
    assert_within_margins(page)


def test_a_right_to_left_paragraph_ends_at_the_right_margin(report, case, labels):
    def ink(impression):
        return report(case, labels, impression=impression).render().to_numpy().min(axis=2) < 128

    _, columns = np.nonzero(ink("שלום עולם") != ink("עולם שלום"))
    assert columns.min() > 480


def test_key_images_come_in_order_and_as_they_were_seen(report, case, labels):
    images = {**case.scan.images, Modality.T2: np.full(GRID.shape, 50)}
    keys = [
        # A quarter of the way up its window.
        KeyImage(Plane.CORONAL, IN_LESION, 20, "T2", Window(75, 100), "none", caption="First"),
        KeyImage(Plane.AXIAL, IN_LESION, 80, "T2", Window(75, 100), "filled", 1, caption="Second"),
        KeyImage(Plane.AXIAL, IN_LESION, 80, "T2", Window(75, 100), "outlined", diameters=False),
    ]
    keys[1] = replace(keys[1], hidden_tissues={Tissue.ENHANCING}, diameters=False)
    page = report(replace(case, scan=Scan(images, GRID)), labels, key_images=keys)
    assert re.search("T2 S coronal 33/70 .* First .* Second .* Lesion 1, left", text_of(page))
    plain, filled, outlined = (pixels_of(page, 1, column) for column in range(3))
    assert np.abs(plain[40:130, 40:130] - 64).max() <= 2
    blue = [(one[..., 2] - one[..., 0] > 100).mean() * 80**2 for one in (filled, outlined)]
    assert blue[0] == pytest.approx(32 * 50 - 20 * 30, rel=0.08)  # mm² of edema
    assert 0 < blue[1] < blue[0] / 5
    assert np.abs(filled[85, 85] - 64).max() <= 2


def test_a_slab_is_projected_and_what_a_series_lacks_is_black(report, case, labels):
    image = np.zeros(GRID.shape)
    image[..., 13], image[..., 14], image[:9] = 30, 90, np.nan
    keys = [
        KeyImage(Plane.AXIAL, IN_LESION, 80, "ADC", Window(50, 100), "none", projection=projection)
        for projection in (None, "MIP")
    ]
    keys = [replace(key, diameters=False, slab_mm=12) for key in keys]
    page = report(replace(case, other_images={"ADC": image}), labels, key_images=keys)
    assert "ADC MIP 12 mm" in text_of(page)
    seen = [pixels_of(page, 1, column)[50, x, 0] for column in (0, 1) for x in (60, 140)]
    assert seen == pytest.approx([0, 0, 0.3 * 255, 0], abs=2)


def test_an_arrow_points_at_the_patients_left_and_only_in_its_slice(report, case, labels):
    arrow = Arrow((8, 64, 48), (28, 64, 48), "Here")
    keys = [KeyImage(Plane.AXIAL, (28, 64, z), 80, labels="none") for z in (48, 44)]
    keys = [replace(key, diameters=False) for key in keys]
    page = report(case, labels, arrows=[arrow], key_images=keys, automatic_images=False)
    pink = [one[..., 0] - one[..., 1] > 25 for one in (pixels_of(page, 1, n) for n in (0, 1))]
    # 20 mm to the left is a quarter of the picture to the right. The text is beyond the tail.
    assert np.nonzero(pink[0])[1].max() == pytest.approx(0.75 * 170, abs=2)
    assert pink[0][:, :80].any()
    assert not pink[1].any()
    assert text_of(page).count("Here") == 2  # in the picture, and in the list
    assert "lesion 1" not in text_of(page)


def test_each_lesion_ruler_and_arrow_is_shown_once_and_no_speck(report, case, labels):
    tissues = labels.tissues.copy()
    tissues[40:46, 20:26, 8:10] = tissues[40:43, 50:54, 20] = Tissue.EDEMA
    tissues[30, 10, 15] = tissues[30, 60, 15] = Tissue.EDEMA
    rulers = [Line((20, 60, 20), (20, 60, 50)), Line((20, 70, 22), (20, 70, 44))]
    arrows = [Arrow((60, 60, 100), (70, 70, 100))]
    text = text_of(report(case, LabelMap(tissues, GRID), rulers=rulers, arrows=arrows))
    subjects = re.findall(r"\d+/\d+ (\w+ \d) \d+ mm", text)
    assert subjects == ["lesion 1", "lesion 2", "lesion 3", "ruler 1", "ruler 2", "arrow 1"]
    assert "2 specks <0.1 <0.1 0.0" in text
    assert f"Whole tumor {np.count_nonzero(tissues) * 0.016:.1f}" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"impression": "x" * 20_001}, "Shorten it to 20,000"),
        ({"reader": "x" * 121}, "reader's name"),
        ({"key_images": [KeyImage(Plane.AXIAL, IN_LESION)] * 61}, "up to 60"),
        ({"key_images": [KeyImage(Plane.AXIAL, (0, 0, 500))]}, "image 1 lies outside"),
        ({"key_images": [KeyImage(Plane.AXIAL, IN_LESION, sequence="ADC")]}, "T1, T1c, T2, FLAIR"),
    ],
)
def test_what_cannot_be_printed_is_refused(report, case, labels, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        report(case, labels, **options)
    assert not list(tmp_path.iterdir())


def test_another_images_name_does_not_give_the_patient_away(report, private, labels):
    case = replace(private, other_images={"Quarles ADC": private.scan.images[Modality.T1]})
    keys = [KeyImage(Plane.AXIAL, IN_LESION, sequence="Quarles ADC")]
    text = text_of(report(case, labels, key_images=keys))
    assert ("ADC" in text, "Quarles" in text) == (True, False)
