"""What a notebook shows has its sides right, names nobody, and keeps text as text."""

import base64
import datetime
import io
import re
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from gliomap.app.reports.notebook.notebook_pictures import label_panes, scan_panes
from gliomap.core import Case, Geometry, LabelMap, LabelRecord, Scan, Tissue, measure
from gliomap.core.case import Exam
from gliomap.core.key_slice import key_slice
from gliomap.sample_data import synthetic_case, synthetic_series
from gliomap.segmentation import Segmentation, follow, segment


def edema_in_last_pane(shown, panes):
    """Return the mean place of the blue pixels, from 0 at the pane's left to 1 at its right."""
    encoded = re.search(r'base64,(.*?)"', shown._repr_html_())[1]
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))), int)
    pane = np.split(pixels, panes, axis=1)[-1]
    return np.nonzero(pane[..., 2] - pane[..., 0] > 60)[1].mean() / pane.shape[1]


@pytest.mark.parametrize("axes", ["RAS", "LPS", "SLA"])
def test_the_patients_left_is_on_the_side_marked_so(axes):
    head = np.pad(np.random.default_rng(0).uniform(100, 200, (16, 20, 10)), 2)
    mask = np.zeros(head.shape, np.uint8)
    mask[3:7, 5:10, 9] = 1  # toward -x: the patient's left, and in one slice
    turn = nib.orientations.ornt_transform(*map(nib.orientations.axcodes2ornt, ("RAS", axes)))
    flair, mask = (nib.Nifti1Image(one, np.eye(4)).as_reoriented(turn) for one in (head, mask))
    case = Case.from_images(flair=flair, reference=mask)
    labels = case.reference
    result = Segmentation(labels, labels.tissues, key_slice=key_slice(case.scan, labels.tissues))
    assert edema_in_last_pane(case, 2) > 0.6
    assert edema_in_last_pane(result, 2) > 0.6
    axial, coronal, _ = label_panes(labels)
    for pane in (axial, coronal, scan_panes(result.key_slice, labels, "")[-1]):
        assert (pane.letters.left, pane.letters.right) == ("R", "L")
        columns = np.nonzero(pane.pixels[..., 2] > pane.pixels[..., 0])[1]
        assert columns.min() > pane.pixels.shape[1] / 2


def test_a_result_is_shown_on_its_images_and_reprs_are_short():
    case = synthetic_case(spacing=4.0)
    result = segment(case)
    assert edema_in_last_pane(result, 5) < 0.45  # the lesion is on the patient's right
    for shown in (case, case.scan, result, result.labels, measure(result)):
        assert len(repr(shown)) < 120


def test_a_private_case_names_nobody():
    exam = Exam("Doe^Jane", "ID-4711", datetime.date(1960, 2, 3), datetime.date(2020, 5, 6))
    file = Path("/data/Doe Jane/mask.nii")
    notes = (f"{file} is read.", "Jane Doe, ID-4711, 2020-05-06.")
    cases = [
        replace(one, id="Doe Jane", private=True, exam=exam, notes=notes, reference_file=file)
        for one in synthetic_series(spacing=4.0, exams=1) * 2
    ]
    follow_up = follow(cases, [case.reference for case in cases])
    for shown in (cases[0], follow_up):
        html = shown._repr_html_()
        assert "<img" in html
        text = re.sub(r'base64,.*?"', "", html) + repr(shown)
        assert not re.search("Doe|Jane|4711|1960|2020|/data", text)


def test_text_stays_text():
    text = '<b onclick="x">'
    case = replace(synthetic_case(spacing=8.0), id=text)
    labels = case.reference.with_record(LabelRecord(check_reasons=(text,), notes=(text,)))
    result = Segmentation(labels, labels.tissues, (text,), (text,), {"method": text})
    for shown in (case, labels, result, measure(labels)):
        html = shown._repr_html_()
        assert "<b " not in html
        assert "&lt;b onclick" in html


def test_what_is_empty_or_unoriented_is_shown_too():
    grid = Geometry((4, 5, 6), np.eye(4), is_oriented=False)
    blank = LabelMap(np.full(grid.shape, Tissue.BACKGROUND, np.uint8), grid)
    assert label_panes(blank)[0].letters.left == "?"
    for shown in (blank, blank.cropped(), Case("a", Scan({}, grid), blank), measure(blank)):
        assert "Whole tumor" in shown._repr_html_()
