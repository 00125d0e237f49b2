"""Each header is parsed once, and files share only what they really have in common."""

import pydicom
import pytest
from pydicom import Dataset, filereader, uid
from pydicom.tag import Tag

from gliomap.core import Modality, load_case
from gliomap.core.io.formats.dicom import headers, slices
from gliomap.core.io.formats.dicom.frames import is_enhanced
from gliomap.core.io.formats.dicom.header_cache import HeaderCache
from gliomap.core.io.formats.dicom.kinds import kind_of


@pytest.mark.parametrize("way", ["flat", "nested", "file", "zip"])
def test_loading_parses_each_header_once(scanner, tmp_path, zipped, monkeypatch, way):
    folder = tmp_path / "exam"
    written = scanner.exam(folder, nested=way == "nested")
    path = zipped(folder) if way == "zip" else written[Modality.T2][3] if way == "file" else folder
    parsed, real = [], filereader.read_preamble
    monkeypatch.setattr(filereader, "read_preamble", lambda *a: parsed.append(a) or real(*a))
    assert len(load_case(path).scan.images) == 4
    assert len(parsed) == sum(map(len, written.values()))


@pytest.mark.parametrize(
    ("decode", "tags"),
    [
        (slices.settings_of, slices.SETTING_TAGS),
        *(
            (decode, headers.SERIES_TAGS)
            for decode in (kind_of, headers.identity_of, headers.exam_of, headers.description_of)
        ),
    ],
)
def test_no_tag_is_read_that_files_are_not_compared_by(decode, tags):
    asked = set()

    class Spy(Dataset):
        def get(self, key, default=None):
            asked.add(int(Tag(key)))
            return super().get(key, default)

    header = Spy()
    header.update({"Rows": 2, "Columns": 2, "ContrastBolusAgentSequence": [Dataset()]})
    header.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    assert not is_enhanced(header)
    decode(header)
    assert asked
    assert {pydicom.datadict.keyword_for_tag(tag) for tag in asked - tags} == set()


def test_the_same_bytes_in_another_character_set_are_another_name(scanner, tmp_path):
    first, second = scanner.series(tmp_path, patient_name="Müller")[:2]
    second.write_bytes(second.read_bytes().replace(b"ISO_IR 192", b"ISO_IR 100"))
    cache = HeaderCache()
    names = [cache.contents(file).frames[0].exam.patient_name for file in (first, second)]
    assert names == ["Müller", "MÃ¼ller"]


@pytest.mark.parametrize("is_undefined_length", [False, True])
def test_each_slice_has_its_own_modality_table(phantom, scanner, tmp_path, is_undefined_length):
    stored = phantom.images[Modality.FLAIR].astype("int16") % 2
    for at, file in enumerate(scanner.series(tmp_path, voxels=stored)):
        image, table = pydicom.dcmread(file), Dataset()
        table.add_new("LUTDescriptor", "US", [2, 0, 16])
        table.add_new("LUTData", "US", [at, 100 + at])
        image.ModalityLUTSequence = [table]
        image["ModalityLUTSequence"].is_undefined_length = is_undefined_length
        image.save_as(file)
    found = load_case(tmp_path).scan.images[Modality.FLAIR]
    assert (found == 100 * stored + range(stored.shape[2])).all()


def test_a_file_that_is_compressed_as_a_whole_is_read(phantom, scanner, tmp_path):
    for file in scanner.series(tmp_path):
        image = pydicom.dcmread(file)
        image.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
        image.save_as(file)
    assert (load_case(tmp_path).scan.images[Modality.FLAIR] == phantom.images[Modality.FLAIR]).all()


def test_files_that_changed_are_read_anew(scanner, tmp_path):
    scanner.series(tmp_path, "AX T1")
    assert list(load_case(tmp_path).scan.images) == [Modality.T1]
    scanner.series(tmp_path, "AX T2")
    assert list(load_case(tmp_path).scan.images) == [Modality.T2]


def test_a_damaged_tag_makes_no_second_study(scanner, tmp_path):
    first, *_ = scanner.series(tmp_path)
    patient_id = b"\x10\x00\x20\x00LO"
    first.write_bytes(first.read_bytes().replace(patient_id, b"\x10\x40" + patient_id[2:]))
    assert any("1 of the DICOM files" in note for note in load_case(tmp_path).notes)
