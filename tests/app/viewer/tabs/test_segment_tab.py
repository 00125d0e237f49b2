from PySide6.QtWidgets import QComboBox


def answer(viewer):
    boxes = viewer.tab("Segment").findChildren(QComboBox)
    return next(box for box in boxes if box.accessibleName() == "After surgery").currentText()


def test_the_method_hears_whether_the_exam_is_from_after_surgery(opened, fake_method):
    told, run = [], fake_method.run

    def listen(scan, progress, **settings):
        told.append(scan.after_surgery)
        return run(scan, progress, **settings)

    fake_method.run = listen
    assert answer(opened) == "Judge by the images"
    for text in ("Yes", "No", "Judge"):
        opened.select("After surgery", text)
        opened.segment()
    assert told == [True, False, None]


def test_the_answer_is_saved_and_belongs_to_one_exam(segmented, new_viewer, write_case, tmp_path):
    segmented.save(tmp_path / "work")
    segmented.tab("Segment")
    segmented.select("After surgery", "No")
    assert segmented.window.controllers.saver.unsaved
    segmented.press("Ctrl+S")
    again = new_viewer()
    again.open(tmp_path / "work.gliomap")
    assert answer(again) == "No"
    again.open(write_case("next"))
    assert answer(again) == "Judge by the images"


def test_leaving_it_to_the_images_is_saved_though_the_names_say_yes(
    viewer, new_viewer, write_case, tmp_path
):
    viewer.open(write_case("BraTS-GLI-02000-100"))
    assert answer(viewer) == "Yes"
    viewer.segment()
    viewer.select("After surgery", "Judge")
    viewer.save(tmp_path / "work")
    again = new_viewer()
    again.open(tmp_path / "work.gliomap")
    assert answer(again) == "Judge by the images"


def test_settings_are_folded_away_but_changed_ones_are_counted(opened):
    page = opened.tab("Segment")
    opened.select("Method", "Standard")
    assert not opened.shows("Prototypes", page)
    opened.push("Advanced settings")
    assert opened.shows("Prototypes", page)
    opened.select("Similarity", "conn")
    opened.push("Advanced settings (1 changed)")
    assert not opened.shows("Prototypes", page)
    assert opened.window.method_form.chosen()[1]["similarity"] == "conn"
    opened.select("Method", "Trained")
    assert opened.shows("Model", page)
