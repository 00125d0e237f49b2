"""RTSTRUCT as planning systems write it: made here tag by tag, with volumes known on paper."""

import numpy as np
import pydicom
import pytest
from pydicom.uid import RTStructureSetStorage, generate_uid

from gliomap.app.state.case.numbering_question import NumberingNeeded
from gliomap.core import (
    InputError,
    Modality,
    NotTumor,
    OtherExam,
    Region,
    SchemeNeeded,
    Tissue,
    import_labels,
    load_case,
    read_labels,
    save_labels,
)
from gliomap.core.io.formats.dicom.derived.derived_object import dataset

NAME = "Quixote^Alonso"


def box(x, y, slices):
    """Contours, in the phantom's indices, around the voxels from each first up to each second."""
    corners = np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]) - 0.5
    return [np.column_stack([corners, [at] * 4]) for at in slices]


SMALL, LARGE = box((3, 6), (5, 9), (4, 5)), box((2, 9), (4, 12), (3, 4, 5, 6))
APART, BODY = box((12, 14), (15, 17), (8, 9)), box((1, 19), (1, 23), range(14))


class Planner:
    """Writes structure sets on the phantom's T1c: implicit, and without a preamble."""

    def __init__(self, phantom, scanner, folder):
        self.phantom, self.folder = phantom, folder / "exam"
        files = scanner.exam(
            self.folder, nested=True, only=[Modality.T1C, Modality.FLAIR], patient_name=NAME
        )
        self.image = pydicom.dcmread(files[Modality.T1C][0])
        self.case, self.path = load_case(self.folder), folder / "RS"

    def contour(self, indices, kind="CLOSED_PLANAR"):
        affine = self.phantom.affine
        points = (np.array(indices) @ affine[:3, :3].T + affine[:3, 3]) * (-1, -1, 1)
        return dataset(
            ContourGeometricType=kind,
            NumberOfContourPoints=len(points),
            ContourData=[f"{number:.2f}" for number in points.ravel()],
        )

    def write(self, rois, path=None, *, other_series=0, frame=None, first=1, **tags):
        """`rois` maps a name, or a name and a type, to contours. Another series has its count."""
        image, frame = self.image, frame or self.image.FrameOfReferenceUID
        series = dataset(
            SeriesInstanceUID=generate_uid() if other_series else image.SeriesInstanceUID,
            ContourImageSequence=[dataset() for _ in range(other_series or 14)],
        )
        copied = ("PatientName", "PatientID", "StudyInstanceUID", "StudyDate")
        made = dataset(
            SOPClassUID=RTStructureSetStorage,
            Modality="RTSTRUCT",
            SeriesInstanceUID=generate_uid(),
            ReferencedFrameOfReferenceSequence=[
                dataset(
                    FrameOfReferenceUID=frame,
                    RTReferencedStudySequence=[dataset(RTReferencedSeriesSequence=[series])],
                )
            ],
            StructureSetROISequence=[],
            ROIContourSequence=[],
            RTROIObservationsSequence=[],
            **{tag: image.get(tag) for tag in copied} | tags,
        )
        for number, (key, contours) in enumerate(rois.items(), first):
            name, kind = key if isinstance(key, tuple) else (key, "")
            made.StructureSetROISequence.append(
                dataset(
                    ROINumber=number,
                    ROIName=name,
                    ReferencedFrameOfReferenceUID=frame,
                    ROIGenerationAlgorithm="MANUAL",
                )
            )
            items = [c if isinstance(c, pydicom.Dataset) else self.contour(c) for c in contours]
            made.ROIContourSequence.insert(
                0, dataset(ReferencedROINumber=number, ContourSequence=items)
            )
            made.RTROIObservationsSequence.append(
                dataset(ReferencedROINumber=number, RTROIInterpretedType=kind)
            )
        path = path or self.path
        path.parent.mkdir(exist_ok=True)
        made.save_as(path, implicit_vr=True, little_endian=True)
        return path

    def read(self, rois, scheme=None, **options):
        return import_labels(self.write(rois, **options), self.case, scheme=scheme)


@pytest.fixture
def planner(phantom, scanner, tmp_path):
    return Planner(phantom, scanner, tmp_path)


def counts(read):
    tissues = read.labels.tissues
    return {Tissue(value): (tissues == value).sum() for value in np.unique(tissues) if value}


def test_a_plan_gives_its_tumor_and_nothing_else(planner):
    point = planner.contour([(5, 5, 5)], "POINT")
    line = planner.contour([(1, 1, 1), (9, 1, 1), (9, 9, 1)], "OPEN_PLANAR")
    read = planner.read(
        {
            ("BODY", "EXTERNAL"): BODY,
            ("GTV Quixote", "GTV"): [*SMALL, line],
            ("Edema", "ORGAN"): LARGE,
            "Cavity": APART,
            ("CTV_6000", "CTV"): BODY[2:9],
            "Brainstem": BODY[:2],
            "Couch": BODY[:1],
            "GTV old": [],
            ("Iso", "ISOCENTER"): [point],
        }
    )
    expected = np.zeros(planner.phantom.shape, np.uint8)
    expected[2:9, 4:12, 3:7] = Tissue.EDEMA
    expected[3:6, 5:9, 4:6] = Tissue.CORE
    expected[12:14, 15:17, 8:10] = Tissue.CAVITY
    assert np.array_equal(read.labels.tissues, expected)
    assert read.labels.regions == {Region.WHOLE, Region.CORE}
    assert read.labels.record.authorship == "manual"
    notes = " ".join(read.notes)
    for part in ('"GTV" as core', '5 "CTV_6000"', 'no closed contour in 8 "GTV old"', "open cont"):
        assert part in notes
    assert "Quixote" not in notes


def test_margins_and_organs_are_never_taken_for_tumor(planner):
    names = ["CTV", "PTV_60", "zPTV_edema", "GTV+5mm", "GTV + 2", "Cavity margin", "Brain-GTV"]
    names += ["Brain minus GTV", "Ring_GTV", "GTV_exp", "HRCTV", ("Boost", "PTV"), "Optic_Nrv_L"]
    names += ["GTV + .5", "Planning tumor volume", ("Cavity_Oral", "ORGAN"), "Cavity_Nasal"]
    others = dict.fromkeys([*names, ("Tumor", "EXTERNAL")], LARGE)
    assert counts(planner.read({"GTV": SMALL, **others})) == {Tissue.EDEMA: 24}
    with pytest.raises(NotTumor, match='only of 1 "CTV"'):
        planner.read(others)
    assert counts(planner.read(others, "1=whole")) == {Tissue.EDEMA: 224}
    with pytest.raises(NotTumor):
        planner.read({"GTV": []})


@pytest.mark.parametrize(
    "rois",
    [
        {"GTV1": LARGE, "GTV2": SMALL},
        {"GTV": LARGE, "Enhancing": SMALL},
        {("Tumor", "CTV"): LARGE, "Edema": SMALL},
        {"ROI_1": LARGE, "GTV": SMALL},
        {"Brain_GTV": LARGE, "GTV": SMALL},
        {("PGTV", "GTV"): LARGE, "Edema": SMALL},
        {"GTV+cavity": LARGE, "GTV": SMALL},
        {"Ziel": LARGE, "Herd": SMALL},
    ],
)
def test_a_doubt_is_asked_about_by_roi_numbers(planner, rois):
    rois = {("BODY", "EXTERNAL"): BODY, **rois}
    for scheme in (None, "brats2021"):
        with pytest.raises(SchemeNeeded, match="as in 12=whole,13=core") as raised:
            planner.read(rois, scheme, first=11)
    question = NumberingNeeded.of([planner.path], raised.value)
    assert (question.values, question.schemes) == ([12, 13], [])
    read = planner.read(rois, "12=whole,13=core", first=11)
    assert counts(read) == {Tissue.EDEMA: 200, Tissue.CORE: 24}
    for scheme, cause in (("11=whole", "no tumor"), ("1=whole", "missing")):
        with pytest.raises(InputError, match=cause):
            import_labels(planner.path, planner.case, scheme=scheme)


def test_separate_lesions_are_one_tumor(planner):
    read = planner.read({"GTV1": SMALL, ("Left frontal", "GTV"): APART}, first=1000)
    assert counts(read) == {Tissue.EDEMA: 24 + 8}


def test_no_lesion_is_left_out_for_its_spelling(planner):
    assert counts(planner.read({"Met 1": SMALL, "Met2": APART})) == {Tissue.EDEMA: 24 + 8}
    read = planner.read({"Edema": LARGE, "Enhancing ring": SMALL})
    assert counts(read) == {Tissue.EDEMA: 200, Tissue.ENHANCING: 24}


def test_holes_in_each_notation(planner):
    [outer], [hole], [island] = (box((2 + n, 11 - n), (4 + n, 13 - n), [5]) for n in (0, 2, 4))
    keyhole = np.concatenate([outer, outer[:1], hole[:1], hole[::-1]])
    xor = [planner.contour(each, "CLOSEDPLANAR_XOR") for each in (outer, hole, island)]
    for contours in ([island, hole, outer], [outer[::-1], hole, island], [keyhole, island], xor):
        assert counts(planner.read({"GTV": contours})) == {Tissue.EDEMA: 81 - 25 + 1}


def test_skipped_slices_are_interpolated_but_lesions_are_not_joined(planner):
    read = planner.read({"GTV": box((3, 6), (5, 9), (3, 5, 7)) + box((12, 14), (15, 17), [9])})
    assert read.labels.tissues.any(axis=(0, 1)).nonzero()[0].tolist() == [3, 4, 5, 6, 7, 9]
    assert counts(read) == {Tissue.EDEMA: 5 * 12 + 4}
    assert "interpolated" in str(read.notes)
    read = planner.read({"GTV": box((3, 6), (5, 9), (3, 4, 6, 7))})
    assert counts(read) == {Tissue.EDEMA: 4 * 12}
    assert "stay empty" in str(read.notes)


@pytest.mark.parametrize(
    ("normal", "heights"),
    [
        ((0, 0, 1), np.arange(-8.7, 9, 1.0)),
        ((0, 0, 1), [-7.5, -5, -2.5, 0, 2.5, 5, 7.5]),
        ((0, 0, 1), [-8, -5, -2, 0, 1, 2, 3, 4, 5, 6, 7]),
        ((1, 0, 0), np.arange(-8.7, 9, 2.0)),
        ((0.3, -0.4, 0.866), np.arange(-8.7, 9, 1.5)),
    ],
)
def test_a_sphere_that_was_drawn_on_another_series(planner, phantom, normal, heights):
    center, normal = np.array([-1.2, -4.3, 0.0]), np.array(normal) / np.linalg.norm(normal)
    across, angles = np.linalg.svd([normal])[2][1:], np.linspace(0, 2 * np.pi, 60)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) @ across
    rings = [center + h * normal + np.sqrt(7.8**2 - h**2) * circle for h in heights if abs(h) < 7.8]
    contours = [(ring - phantom.affine[:3, 3]) / (1, 1.5, 2.5) for ring in rings]
    placed = planner.read({"GTV": contours}, other_series=99).labels
    for labels in (placed, read_labels(planner.path).labels):
        found, grid = np.argwhere(labels.tissues), labels.geometry
        assert len(found) * grid.voxel_volume == pytest.approx(4 / 3 * np.pi * 7.8**3, rel=0.07)
        assert grid.to_world(found.mean(axis=0)) == pytest.approx(center, abs=0.5)


def test_thick_slices_that_meet_the_images_planes_keep_their_thickness(planner):
    read = planner.read({"GTV": box((3, 6), (5, 9), (3, 6))}, other_series=5)
    assert read.labels.tissues.any(axis=(0, 1)).nonzero()[0].tolist() == [2, 3, 4, 5, 6, 7]


def test_other_exams_are_refused_before_any_question(planner):
    rois = {"ROI_1": SMALL}
    with pytest.raises(OtherExam, match="another frame of reference"):
        planner.read(rois, frame=generate_uid())
    with pytest.raises(OtherExam, match="another patient"):
        planner.read(rois, PatientID="other")
    with pytest.raises(OtherExam, match="another study"):
        planner.read(rois, StudyInstanceUID=generate_uid(), other_series=14)
    assert counts(planner.read(rois, "1=whole", StudyInstanceUID=generate_uid()))


def test_bad_files_are_refused(planner):
    content = planner.write({"GTV": LARGE}).read_bytes()
    for broken in (content[:-90], content[:330], content.replace(b"8.50", b"8,50")):
        planner.path.write_bytes(broken)
        with pytest.raises(InputError, match="damaged or cut off"):
            read_labels(planner.path)
    for contours, cause in (
        ([*SMALL, SMALL[0][:, ::-1]], "parallel planes"),
        (box((3, 40), (5, 9), (4, 5)), "lie outside"),
        (box((3, 60000), (5, 60000), (4, 5)), "more than the limit"),
    ):
        with pytest.raises(InputError, match=cause):
            planner.read({"GTV": contours})
    with pytest.raises(InputError, match="limit of 255 ROIs"):
        planner.read({f"GTV{number}": [] for number in range(256)})


def test_as_the_reference_of_a_study(planner, phantom):
    folder = planner.folder
    with pytest.raises(InputError, match="is an RT structure set"):
        load_case(planner.write({"GTV": SMALL}, folder.parent.parent / "alone" / "RS"))
    save_labels(phantom.labels, folder / "own.rtstruct.dcm", planner.case)
    assert load_case(folder).reference is None
    path = planner.write({"ROI_1": SMALL}, folder / "plan" / "RS")
    assert "has RTSTRUCT, which is not taken" in load_case(folder).notes[-1]
    case = load_case(folder, scheme="1=whole")
    assert (np.count_nonzero(case.reference.tissues), case.scheme) == (24, None)
    planner.write({"GTV": LARGE, "PTV": BODY}, path)
    assert np.count_nonzero(load_case(folder).reference.tissues) == 224
    save_labels(phantom.labels, folder / "seg.dcm", planner.case, as_reference=True)
    assert np.array_equal(load_case(folder).reference.tissues, phantom.tissues)
    assert np.count_nonzero(load_case(path).reference.tissues) == 224
