"""A result knows the alignment that it was made on, so its case need not be prepared."""

import numpy as np
import pytest

from gliomap.core import (
    Modality,
    Region,
    import_labels,
    load_case,
    load_labels,
    save_image,
    save_labels,
    score,
)
from gliomap.core.label_record import Authorship
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import prepare_case, segment
from gliomap.segmentation.preparation.stored_preparation import restore_alignment


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    """A case whose reference is drawn on a FLAIR that lies 7 mm off, prepared, and its result."""
    folder, made = tmp_path_factory.mktemp("exam"), synthetic_case(spacing=4.0)
    grid = made.scan.geometry
    off = grid.moved(np.eye(4) + 7 * np.eye(4, k=3))
    for name, image in made.scan.images.items():
        save_image(image, off if name is Modality.FLAIR else grid, folder / f"{name}.nii")
    save_image(made.reference.tissues, off, folder / "seg.nii")
    case = load_case(folder, scheme="brats2021")
    return case, prepare_case(case), segment(case)


def test_the_labels_carry_what_the_result_says(exam):
    result = exam[2]
    record = result.labels.current_record()
    assert record.authorship is Authorship.AUTOMATIC
    assert {"method": record.method, **record.parameters} == result.provenance
    assert (record.check_reasons, record.notes) == (result.check_reasons, result.notes)


def test_the_reference_follows_its_sequence_without_preparing(exam):
    case, prepared, result = exam
    assert not np.array_equal(case.reference.tissues, prepared.reference.tissues)
    assert score(result.labels, case.reference) == score(result.labels, prepared.reference)


def test_labels_come_back_from_a_sequence_without_preparing(exam, tmp_path):
    case, prepared, result = exam
    for name, given in (("a.nii", case), ("b.nii", prepared)):
        save_labels(result.labels, tmp_path / name, given, on=Modality.FLAIR)
    on_flair = load_labels(tmp_path / "a.nii")
    assert np.array_equal(on_flair.tissues, load_labels(tmp_path / "b.nii").tissues)
    assert on_flair.current_record().authorship is Authorship.AUTOMATIC
    back = import_labels(tmp_path / "a.nii", case).labels
    assert score(back, result.labels)[Region.WHOLE].dice > 0.98


def test_stored_labels_give_a_case_their_alignment(exam, tmp_path):
    case, prepared, result = exam
    save_labels(result.labels, tmp_path / "a.nii", case)
    aligned = restore_alignment(case, import_labels(tmp_path / "a.nii", case).labels)
    assert aligned.scan.motions[Modality.FLAIR][0, 3] == pytest.approx(-7, abs=1)
    assert np.array_equal(aligned.scan.images[Modality.FLAIR], prepared.scan.images[Modality.FLAIR])


def test_a_motion_stays_with_its_image_when_roles_are_exchanged(exam):
    folder = exam[0].files[Modality.T2].parent
    roles = {"T2": folder / "FLAIR.nii", "FLAIR": folder / "T2.nii"}
    case = load_case(folder, roles=roles, with_reference=False)
    motions = restore_alignment(case, segment(case).labels).scan.motions
    assert motions[Modality.FLAIR][0, 3] == pytest.approx(-7, abs=1)
    assert motions[Modality.T2][0, 3] == pytest.approx(0, abs=1)
