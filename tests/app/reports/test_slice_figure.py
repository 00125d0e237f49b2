"""The labels of a figure, judged by where PDFium finds their letters."""

from itertools import combinations

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from gliomap.app.rendering.planes import EdgeLetters
from gliomap.app.reports.key_slices import MeasuredLine, PicturedArrow, SlicePicture
from gliomap.app.reports.pdf_page import build_pdf
from gliomap.app.reports.slice_figure import SliceFigure

SIDE = 170


def figure_of(lines=(), arrows=()):
    letters, image = EdgeLetters("RAS", "LPI", "ASR", "PIL"), Image.new("L", (8, 8))
    texts = "A series with a very long name", "sagittal 1024/1024", "lesion 100"
    return SliceFigure(SlicePicture(image, 80, letters, *texts, lines, arrows), SIDE)


def printed(figure):
    """Each line of text in the figure with its box, and the figure's own box."""
    page = pypdfium2.PdfDocument(build_pdf([figure], "", ""))[0]
    words, objects = page.get_textpage(), list(page.get_objects(max_depth=1))
    (frame,) = (one.get_bounds() for one in objects if isinstance(one, pypdfium2.PdfImage))
    boxes = [one.get_bounds() for one in objects if one.type == pypdfium2.raw.FPDF_PAGEOBJ_TEXT]
    return [(words.get_text_bounded(*box), box) for box in boxes if box[1] > 100], frame


@pytest.mark.parametrize("seed", [0, 1, 3, 5, 8, 11])
def test_no_label_is_printed_over_another_or_cut_off(seed):
    rng = np.random.default_rng(seed)
    # All in a heap, often on a side marker or in a corner.
    center, spread = rng.choice([0.03, 0.5, 0.97], 2), rng.choice([0.0, 0.05, 0.4])
    ends = (center + rng.normal(0, spread, (3 * seed + 6, 2, 2))).clip(0, 1)
    lines = [MeasuredLine(one, 100 + n, "#ffffff") for n, one in enumerate(ends[::2])]
    texts = [f"arrow{n:02}" + " and more" * rng.integers(5) for n in range(len(ends) // 2)]
    figure = figure_of(lines, [*map(PicturedArrow, ends[1::2], texts)])
    found, frame = printed(figure)
    for (text, one), (other_text, other) in combinations(found, 2):
        overlap = np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])
        assert overlap.min() <= 0, (text, other_text)
    boxes = np.array([box for _, box in found])
    assert (boxes[:, :2] >= frame[:2]).all()
    assert (boxes[:, 2:] <= frame[2:]).all()
    everything = " ".join([*(text for text, _ in found), *figure.unplaced])
    wanted = [*(f"{one.length_mm}.0 mm" for one in lines), *(text[:7] for text in texts)]
    assert all(everything.count(text) == 1 for text in (*wanted, "RAS", "LPI", "ASR"))
    assert seed > 1 or not figure.unplaced


def test_with_room_a_length_stands_just_beyond_the_upper_end():
    line = MeasuredLine(np.array([(0.5, 0.7), (0.5, 0.4)]), 24, "#ffffff")
    found, frame = printed(figure_of([line]))
    left, bottom, right, _ = next(box for text, box in found if text == "24.0 mm")
    assert (left + right) / 2 - frame[0] == pytest.approx(SIDE / 2, abs=1)
    assert 0 < bottom - frame[1] - 0.6 * SIDE < 7


def test_a_label_keeps_off_another_line():
    own, across = np.array([[(0.5, 0.7), (0.5, 0.4)], [(0.2, 0.36), (0.8, 0.36)]])
    lines = [MeasuredLine(own, 24, "#ffffff"), MeasuredLine(across, 48, "#ffffff")]
    found, frame = printed(figure_of(lines))
    _, bottom, _, top = next(box for text, box in found if text == "24.0 mm")
    assert not bottom <= frame[1] + 0.64 * SIDE <= top
