import zipfile

import numpy as np
import pydicom
import pypdfium2
import pytest
from PySide6.QtWidgets import QLineEdit

from gliomap.app.viewer.command_table import Command
from gliomap.core import Modality, Tissue
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data import synthetic_case
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.sample_data.raw import raw_exam

SECRETS = (b"Quixote", b"Alonso", b"ID-4711")


@pytest.fixture
def write_dicom(tmp_path):
    def write(folder, name="Quixote^Alonso", date="20240301", patient="ID-4711"):
        scan = synthetic_case(spacing=3).scan
        for number, modality in enumerate((Modality.T2, Modality.FLAIR), start=1):
            write_dicom_series(
                Volume(scan.images[modality], scan.geometry),
                tmp_path / folder,
                description=f"AX {modality}",
                number=number,
                patient_name=name,
                patient_id=patient,
                study=date,
                tags={"StudyDate": date},
            )
        return tmp_path / folder

    return write


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_only_dicom_seg_names_the_patient(viewer, write_dicom, tmp_path, user_home):
    viewer.open(write_dicom("scans/Quixote_Alonso"))
    viewer.window.method_form.fields["threshold"].setValue(480)
    viewer.segment()
    viewer.press("B")
    viewer.click(viewer.view(), (20, 20, 0))
    viewer.qtbot.waitUntil(lambda: not viewer.window.controllers.saver.busy)
    kept = [contents(path) for path in user_home.rglob("*") if path.is_file()]
    assert len(kept) >= 2
    out = viewer.window.chooser.output_folder = tmp_path / "out"
    out.mkdir()
    for command in (
        Command.SAVE,
        Command.EXPORT_LABELS,
        Command.EXPORT_MEASUREMENTS,
        Command.REPORT,
    ):
        viewer.choose(command)
        if command is not Command.SAVE:
            viewer.accept()
        viewer.give_path(viewer.dialog().findChild(QLineEdit).text())
    files = list(out.iterdir())
    assert len(files) == 4
    page = pypdfium2.PdfDocument(next(out.glob("*.pdf")))[0].get_textpage().get_text_range()
    texts = [page, viewer.window.windowTitle(), *map(str, files)]
    everything = b"".join([*kept, *map(contents, files), *map(str.encode, texts)])
    assert not [secret for secret in SECRETS if secret in everything]

    viewer.export(out / "seg", Format="DICOM-SEG")
    assert pydicom.dcmread(out / "seg.dcm").PatientID == "ID-4711"
    expected = viewer.tissues.copy()
    viewer.press("Ctrl+W")
    (tmp_path / "moved").mkdir()
    for name in ("scans", "out"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    viewer.open(next((tmp_path / "moved/out").glob("*.gliomap")))
    assert np.array_equal(viewer.tissues, expected)


def test_exams_go_by_their_dates_and_another_patients_takes_a_deliberate_yes(viewer, write_dicom):
    viewer.open(write_dicom("now"))
    add, dates = viewer.window.controllers.exam_adder.add, viewer.window.date_strip.dates
    add(write_dicom("same", "QUIXOTE ALONSO", "20230105"))
    viewer.settle()
    assert [dates.tabText(n)[:10] for n in range(dates.count())] == ["2023-01-05", "2024-03-01"]
    assert "QUIXOTE ALONSO" in dates.tabToolTip(0)
    with_dates = viewer.window.panes.grab().toImage()
    assert viewer.window.panes.screenshot() != with_dates

    add(write_dicom("other", "Panza^Sancho", "20250105", "ID-1"))
    assert "patient names and patient IDs differ" in viewer.dialog().text()
    assert dates.count() == 2
    viewer.push("It is the same patient", viewer.dialog())
    assert dates.count() == 3
    assert viewer.shows("2025-01-05: Its patient's name, ID or birth date differs")


def test_a_raw_exams_brain_and_alignment_are_corrected_and_saved(new_viewer, tmp_path):
    viewer = new_viewer()
    state = viewer.state
    viewer.open(raw_exam(synthetic_case(spacing=2)).write_nifti(tmp_path / "raw"))
    viewer.segment()
    found = viewer.tissues > 0
    assert found[state.camera.cursor]

    viewer.tab("Case")
    viewer.push("Brain mask")
    state.tools.brush_mm = 16
    viewer.press("E")
    viewer.click(viewer.view(), center := state.camera.cursor)
    assert np.array_equal(viewer.tissues > 0, found)
    mask = state.current.brain.labels.tissues.copy()
    assert not mask[center]
    viewer.segment()
    assert state.overlay.mode == "tissues"
    assert viewer.tissues.any()
    assert not viewer.tissues[mask == 0].any()

    viewer.tab("Case")
    viewer.press("4")
    viewer.push("Alignment")
    before = state.current.opened.case.scan.motions[Modality.FLAIR]
    viewer.push("Right")
    viewer.push("Right")
    after = state.current.opened.case.scan.motions[Modality.FLAIR]
    assert (after - before)[:3, 3] == pytest.approx((2, 0, 0))
    flair = state.current.opened.case.scan.images[Modality.FLAIR]
    viewer.save(tmp_path / "work")
    viewer.open(tmp_path / "work.gliomap")
    assert np.array_equal(state.current.opened.case.scan.images[Modality.FLAIR], flair)
    assert np.array_equal(state.current.brain.labels.tissues, mask)
    viewer.push("Register again")
    assert state.current.opened.case.scan.motions[Modality.FLAIR] == pytest.approx(before, abs=0.1)


def test_contours_are_exported_and_come_back_after_a_question(viewer, write_dicom, tmp_path):
    viewer.open(write_dicom("scans"))
    viewer.window.method_form.fields["threshold"].setValue(480)
    viewer.segment()
    whole = viewer.tissues > 0
    viewer.export(tmp_path / "tumor", Format="RTSTRUCT")
    written = pydicom.dcmread(path := tmp_path / "tumor.rtstruct.dcm")
    for roi, seen in zip(
        written.StructureSetROISequence, written.RTROIObservationsSequence, strict=True
    ):
        roi.ROIName = "ROI_1" if roi.ROINumber == 1 else "PTV"
        del seen.RTROIIdentificationCodeSequence
    written.save_as(path)
    viewer.choose(Command.IMPORT_LABELS)
    viewer.give_path(path)
    dialog = viewer.dialog()
    assert viewer.shows('1 "ROI_1"', dialog)
    assert dialog.width() >= dialog.form.minimumSize().width()  # or the names are cut off
    viewer.accept(Value="Resection cavity")
    assert whole.any()
    assert np.array_equal(viewer.tissues, whole * Tissue.CAVITY)
