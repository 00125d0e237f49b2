"""Label volumes, Slicer's files, ITK-SNAP's descriptions, masks and surfaces, read by others."""

import gzip
import shlex
import zlib
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pydicom
import pytest
import slicerio
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gliomap.app.workflows.export import EXPORTS, export, kind_of
from gliomap.core import (
    SCHEME_NAMES,
    Geometry,
    InputError,
    LabelMap,
    Modality,
    Region,
    SchemeNeeded,
    Tissue,
    import_labels,
    load_case,
    load_labels,
    read_labels,
    save_label_description,
    save_labels,
    save_masks,
    save_surfaces,
)
from gliomap.core.geometry import meshes
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.label_resampling import resample_labels
from gliomap.core.tissues import TISSUE_COLORS

GRIDS = pytest.mark.parametrize("on", [None, Modality.T1C, Modality.FLAIR])
VALUES = {1: Tissue.NECROSIS, 2: Tissue.EDEMA, 4: Tissue.ENHANCING}


def places(voxels, affine):
    return sorted(
        map(tuple, nib.affines.apply_affine(affine, np.argwhere(voxels)).round(3).tolist())
    )


@GRIDS
@pytest.mark.parametrize("suffix", [".nii.gz", ".nii", ".mha", ".nrrd", ".seg.nrrd"])
def test_a_volume_lies_on_each_grid(phantom, exam, tmp_path, itk_places, true_places, on, suffix):
    path = tmp_path / f"out{suffix}"
    export(kind_of(path).name, phantom.labels, path, exam, on=on)
    for value, tissue in VALUES.items():
        assert other_places(path, value, itk_places) == true_places(phantom.tissues == tissue, on)
    assert np.array_equal(import_labels(path, exam).labels.tissues, phantom.tissues)


def other_places(path, value, itk_places):
    """SimpleITK writes `.nrrd` and `.mha`, so those are read without it."""
    affine = np.eye(4)
    if path.suffix == ".nrrd":
        voxels, header = nrrd.read(str(path))
        assert header["space"] == "left-posterior-superior"
        affine[:3] = np.vstack([header["space directions"], header["space origin"]]).T
    elif path.suffix == ".mha":
        text, data = path.read_bytes().split(b"ElementDataFile = LOCAL\n")
        fields = dict(line.split(" = ") for line in text.decode().splitlines())
        size, axes, spacing, origin = (
            np.array(fields[name].split(), float)
            for name in ("DimSize", "TransformMatrix", "ElementSpacing", "Offset")
        )
        voxels = np.frombuffer(zlib.decompress(data), np.uint8).reshape(size.astype(int), order="F")
        affine[:3] = np.column_stack([axes.reshape(3, 3).T * spacing, origin])
    else:
        return itk_places(path, value)
    return places(voxels == value, np.diag([-1, -1, 1, 1]) @ affine)


def test_slicer_finds_names_colors_and_codes(phantom, exam, tmp_path, true_places):
    save_labels(phantom.labels, tmp_path / "x.seg.nrrd", exam, scheme="brats2015")
    read = slicerio.read_segmentation(str(tmp_path / "x.seg.nrrd"))
    expected = {
        "Necrosis": (Tissue.NECROSIS, "6574001"),
        "Edema": (Tissue.EDEMA, "79654002"),
        "Non-enhancing tumor": (Tissue.NON_ENHANCING, "C81175"),
        "Enhancing tumor": (Tissue.ENHANCING, "C113842"),
    }
    assert slicerio.segment_names(read) == list(expected)
    for segment, (tissue, code) in zip(read["segments"], expected.values(), strict=True):
        assert np.multiply(segment["color"], 255) == pytest.approx(TISSUE_COLORS[tissue], abs=0.01)
        assert segment["terminology"]["type"][1] == code
        found = places(
            read["voxels"] == segment["labelValue"], np.diag([-1, -1, 1, 1]) @ read["ijkToLPS"]
        )
        assert found == true_places(phantom.tissues == tissue)


@pytest.mark.parametrize("scheme", SCHEME_NAMES)
@pytest.mark.parametrize("told", [1, 2, 3])
def test_names_say_what_the_scheme_and_the_labels_tell(phantom, tmp_path, scheme, told):
    """Other programs drop gliomap's stamp. Then the names alone must give the same regions."""
    merged = [[0, 2, 2, 2, 2], [0, 6, 2, 6, 6], range(5)][told - 1]
    tissues = np.array(merged, np.uint8)[phantom.tissues]
    labels = LabelMap(tissues, phantom.geometry, frozenset(list(Region)[:told]))
    for name in ("a.seg.nrrd", "b.nrrd"):
        save_labels(labels, tmp_path / name, scheme=scheme)
        voxels, header = nrrd.read(str(tmp_path / name))
        header = {k: v for k, v in header.items() if not k.startswith(("Description", "gliomap"))}
        nrrd.write(str(tmp_path / name), voxels, header)
        save_label_description(labels, tmp_path / "b.txt", scheme=scheme)
        read = load_labels(tmp_path / name)
        assert read.regions == labels.regions - ({"enhancing"} if scheme == "brats2012" else set())
        assert all(np.array_equal(read.mask(part), labels.mask(part)) for part in read.regions)


@pytest.mark.parametrize("box", [np.s_[2:10, 4:17, 3:9], np.s_[2:10, 4:17, 6:7]])
def test_a_cropped_and_layered_file_from_slicerio_is_the_reference(phantom, tmp_path, box):
    folder = phantom.write_case(tmp_path / "p", reference=None)
    layers = np.stack([phantom.labels.mask(region)[box] for region in Region]).astype(np.uint8)
    enhancement = {"category": ["SCT", "1", "x"], "type": ["NCIt", "C113842", "Enhancing Lesion"]}
    segments = [
        {"name": name, "layer": layer, "labelValue": 1, "id": name}
        for layer, name in enumerate(["Whole Tumour", "tumor_core", "Segment_3"])
    ]
    segments[2]["terminology"] = {"contextName": "x", **enhancement}
    to_lps = np.diag([-1, -1, 1, 1]) @ phantom.geometry.cropped(box).affine
    content = {"voxels": layers, "ijkToLPS": to_lps, "segments": segments, "encoding": "gzip"}
    slicerio.write_segmentation(str(folder / "Segmentation.seg.nrrd"), content)
    reference = load_case(folder).reference
    for region, layer in zip(Region, layers, strict=True):
        assert np.array_equal(reference.mask(region)[box], layer)
        assert reference.mask(region).sum() == layer.sum()


def test_a_file_that_slicer_itself_saved_opens(tmp_path):
    sample = Path(slicerio.__file__).parent / "data/SegmentationOverlapping.seg.nrrd"
    voxels, header = nrrd.read(str(sample))
    names = [key for key in header if key.endswith("_Name")]
    header |= dict.fromkeys(names, "background") | {names[-1]: "edema"}
    nrrd.write(str(tmp_path / "x.seg.nrrd"), voxels, header)
    layer, value = (int(header[names[-1][:-4] + key]) for key in ("Layer", "LabelValue"))
    assert layer == 1
    assert np.array_equal(load_labels(tmp_path / "x.seg.nrrd").tissues > 0, voxels[layer] == value)


def test_itk_snaps_description_has_its_columns(phantom, tmp_path):
    export("itksnap", phantom.labels, tmp_path / "labels.txt", None, scheme="brats2024")
    lines = (tmp_path / "labels.txt").read_text().splitlines()
    rows = [row for line in lines if (row := shlex.split(line, comments=True))]
    assert rows[0] == ["0"] * 7 + ["Clear Label"]
    assert rows[2] == ["2", "0", "130", "255", "1", "1", "1", "Edema"]
    assert [row[-1] for row in rows[3:]] == ["Enhancing tumor", "Resection cavity"]


DESCRIPTION = """\ufeff################################################
# ITK-SnAP Label Description File
    0     0    0    0        0  0  0    "Clear Label"
    1   255    0    0        1  1  1    "Enhancing"
    2     0  255    0     0.50  1  1    "Necrotic core"
    3     0    0  255        1  1  1    "Peritumoral oedema"
"""


@pytest.mark.parametrize("name", ["p_seg.txt", "p_seg_labels.label", "my labels.txt"])
def test_a_description_beside_the_reference_names_its_values(phantom, tmp_path, name):
    folder = phantom.write_case(tmp_path / "p", reference=None)
    phantom.write(folder / "p_seg.nii.gz", phantom.values(2, 3, 1))
    (folder / name).write_text(DESCRIPTION, encoding="utf-8", newline="\r\n")
    case = load_case(folder)
    assert np.array_equal(case.reference.tissues, phantom.tissues)
    assert any(name in note for note in case.notes)
    assert read_labels(folder / "p_seg.nii.gz", scheme="brats2023").scheme == "brats2023"


def test_a_description_of_other_files_is_not_taken(phantom, tmp_path):
    (tmp_path / "labels.txt").write_text(DESCRIPTION, encoding="utf-8")
    with pytest.raises(SchemeNeeded):
        load_labels(phantom.write(tmp_path / "two.nii", phantom.values(2, 1, 2)))
    official = phantom.write(tmp_path / "BraTS-GLI-00001-000-seg.nii", phantom.values(1, 2, 3))
    assert np.array_equal(load_labels(official).tissues, phantom.tissues)


@GRIDS
def test_each_mask_lies_on_each_grid(phantom, exam, tmp_path, itk_places, true_places, on):
    save_masks(phantom.labels, tmp_path / "masks", exam, on=on)
    for given_path in ("masks", "masks/core.nii.gz"):
        read = import_labels(tmp_path / given_path, exam).labels
        for region in Region:
            mask = phantom.labels.mask(region)
            assert itk_places(tmp_path / f"masks/{region}.nii.gz", 1) == true_places(mask, on)
            assert np.array_equal(read.mask(region), mask)


def test_masks_of_an_earlier_export_do_not_linger(phantom, tmp_path):
    save_masks(phantom.labels, tmp_path)
    (tmp_path / "notes.txt").touch()
    save_masks(replace(phantom.labels, regions=frozenset({Region.WHOLE})), tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["notes.txt", "whole.nii.gz"]
    assert load_labels(tmp_path).regions == {Region.WHOLE}


def test_others_masks_are_read_and_never_replaced(phantom, tmp_path):
    for region in Region:
        phantom.write(tmp_path / f"{region}.nii.gz", phantom.labels.mask(region) * np.uint8(255))
    with pytest.raises(InputError, match="gliomap did not write"):
        save_masks(phantom.labels, tmp_path)
    read = load_labels(tmp_path)
    assert all(np.array_equal(read.mask(part), phantom.labels.mask(part)) for part in Region)
    phantom.write(tmp_path / "core.nii.gz", phantom.tissues)
    with pytest.raises(InputError, match="several values"):
        load_labels(tmp_path)


def test_a_mask_of_the_core_never_passes_for_the_whole_tumor(phantom, tmp_path):
    save_masks(phantom.labels, tmp_path)
    with pytest.raises(InputError, match="only the core region"):
        load_labels((tmp_path / "core.nii.gz").rename(tmp_path / "patient1.nii.gz"))


@GRIDS
def test_surfaces_are_closed_and_in_place(phantom, exam, tmp_path, true_places, on):
    save_surfaces(phantom.labels, tmp_path / "stl", exam, on=on)
    for region in Region:
        mesh = trimesh.load(tmp_path / f"stl/{region}.stl")
        mask = phantom.labels.mask(region)
        assert mesh.is_volume
        # Three voxels wide, these shapes lose much to their rounded edges.
        assert 0.6 < mesh.volume / (mask.sum() * 3.75) < 1
        ras = mesh.center_mass * (-1, -1, 1)
        assert ras == pytest.approx(np.mean(true_places(mask, on), axis=0), abs=0.3)


@pytest.mark.parametrize("flipped", [(0, 0, 0), (1, 0, 0)])
def test_a_balls_surface_holds_its_volume(tmp_path, flipped):
    grid = Geometry((70, 50, 40), np.diag([0.7, 1, 1.3, 1]))
    ball = np.linalg.norm(np.indices(grid.shape).T * grid.spacing - 24, axis=-1).T < 20
    turn = Reorientation((2, 0, 1), flipped)
    save_surfaces(LabelMap(turn.apply(ball * np.uint8(2)), turn.geometry(grid)), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["whole.stl"]
    mesh = trimesh.load(tmp_path / "whole.stl")
    assert mesh.is_volume
    assert mesh.volume == pytest.approx(4 / 3 * np.pi * 20**3, rel=0.01)
    assert mesh.center_mass == pytest.approx((-24, -24, 24), abs=0.05)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(bool, (6, 5, 4), elements=st.booleans(), fill=st.nothing()).filter(np.any))
def test_any_mask_has_a_closed_surface_across_the_seams_of_its_slabs(mask):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meshes, "_SLAB_VOXELS", 90)
        mesh = meshes.mask_surface(mask)
    edges = trimesh.Trimesh(mesh.points, mesh.faces, process=False).edges
    assert sorted(edges.tolist()) == sorted(edges[:, ::-1].tolist())


def test_a_thick_slice_takes_the_tissue_that_fills_it():
    column = np.array([0, 0, 2, 0, 0, 2, 4, 0, 1, 0, 4, 4, 0, 1, 2], np.uint8)
    labels = LabelMap(np.tile(column, (2, 2, 1)), Geometry((2, 2, 15), np.eye(4)))
    thick = Geometry((2, 2, 3), nib.affines.from_matvec(np.diag([1, 1, 5]), (0, 0, 2)))
    assert resample_labels(labels, thick).tissues[0, 0].tolist() == [0, 2, 4]


def test_labels_beyond_a_sequence_are_reported(phantom, exam, series, tmp_path):
    slab = series(phantom.geometry.cropped(np.s_[0:20, 0:24, 0:6]), "t2")
    case = replace(exam, sources={Modality.T2: slab})
    notes = save_labels(phantom.labels, tmp_path / "x.nii", case, on=Modality.T2)
    assert any("50.0% of the labels lie outside the T2" in note for note in notes)


@pytest.mark.parametrize("kind", EXPORTS)
def test_identifiers_go_into_dicom_alone(phantom, exam, tmp_path, kind):
    image = pydicom.dcmread(exam.sources[Modality.T1C].dicom_files[0])
    tags = ("PatientID", "PatientBirthDate", "StudyDate", "StudyInstanceUID", "SeriesInstanceUID")
    secrets = ["Quixote", "Alonso", *(str(image[tag].value) for tag in tags)]
    # Into the patient's own folder, as users do.
    folder = tmp_path / exam.id
    name = f"labels{EXPORTS[kind].suffix}"
    notes = export(kind, phantom.labels, folder / name, exam, on=Modality.FLAIR)
    files = list((folder / name).iterdir()) if EXPORTS[kind].is_folder else [folder / name]
    assert files
    told = " ".join([name, *notes, *(file.name for file in files)])
    assert not [secret for secret in secrets if secret in told]
    for file in files:
        content = file.read_bytes()
        content += gzip.decompress(content) if file.suffix == ".gz" else b""
        assert any(secret.encode() in content for secret in secrets) == EXPORTS[kind].needs_dicom


@pytest.mark.parametrize("kind", EXPORTS)
def test_empty_labels(phantom, exam, tmp_path, kind):
    empty = replace(phantom.labels, tissues=0 * phantom.tissues)
    path = tmp_path / f"out{EXPORTS[kind].suffix}"
    if kind == "stl":
        with pytest.raises(InputError, match="no tumor"):
            export(kind, empty, path, exam)
        assert not path.exists()
    else:
        export(kind, empty, path, exam, on=Modality.FLAIR)
        assert kind == "itksnap" or not import_labels(path, exam).labels.tissues.any()
