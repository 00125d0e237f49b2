"""An image in memory gives what its file gives, and labels go back on it."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gliomap.core import (
    Case,
    Geometry,
    InputError,
    LabelMap,
    Misplaced,
    Modality,
    Region,
    SchemeNeeded,
    Tissue,
    load_case,
    load_labels,
    measure,
    measure_in_scan,
    save_image,
    score,
)

FLAIR = Modality.FLAIR
FLIP = np.array([[0, -1], [1, 1], [2, 1]])  # reverses the first axis
FORMS = ("qform_code", "sform_code", "srow_x", "srow_z", "quatern_b", "qoffset_x", "xyzt_units")


def oblique(affine):
    turn = Rotation.from_euler("xyz", (10, -20, 35), degrees=True).as_matrix()
    return nib.affines.from_matvec(turn) @ affine @ np.diag([-1, 1, 1, 1])


def variant(name, voxels, affine):
    if name == "nan":
        voxels = np.where(voxels > 790, np.nan, voxels).astype(np.float32)
    else:
        voxels = {"4-d": voxels[..., None], "big-endian": voxels.astype(">i2")}.get(name, voxels)
    kinds = {"nifti-2": nib.Nifti2Image, "pair": nib.Nifti1Pair, "analyze": nib.AnalyzeImage}
    image = kinds.get(name, nib.Nifti1Image)(voxels, None if name == "unplaced" else affine)
    if name in ("qform", "both forms"):
        image.set_qform(affine + np.outer((5, 0, 0, 0), (0, 0, 0, 1)), 1)
    if name == "qform":
        image.set_sform(None, 0)
    if name == "microns":
        image.set_sform(np.diag([1000, 1000, 1000, 1]) @ affine)
        image.header.set_xyzt_units("micron")
    if name == "scaled":
        image.header.set_slope_inter(0.37, -3.1)
    if name == "moved":  # the header is then out of date
        image.affine[0, 3] += 7
    return image


def assert_same(case, other):
    grid, other_grid = case.scan.geometry, other.scan.geometry
    assert (grid.shape, grid.is_oriented) == (other_grid.shape, other_grid.is_oriented)
    np.testing.assert_array_equal(grid.affine, other_grid.affine)
    assert list(case.scan.images) == list(other.scan.images)
    assert list(case.scan.originals) == list(other.scan.originals)
    for name, image in case.scan.images.items():
        np.testing.assert_array_equal(image, other.scan.images[name], strict=True)
        assert image.strides == other.scan.images[name].strides
    assert len(case.notes) == len(other.notes)


@pytest.mark.parametrize(
    "name",
    [
        *("plain", "qform", "both forms", "unplaced", "microns", "scaled", "moved", "nan", "4-d"),
        *("big-endian", "nifti-2", "pair"),
    ],
)
def test_a_nibabel_image_is_read_as_its_file_and_gets_its_header_back(name, phantom, tmp_path):
    image = variant(name, phantom.images[FLAIR], oblique(phantom.affine))
    before = image.header.binaryblock, image.dataobj.tobytes()
    case = Case.from_images(flair=image)
    assert (image.header.binaryblock, image.dataobj.tobytes()) == before
    assert not np.shares_memory(case.scan.images[FLAIR], image.dataobj)

    path = tmp_path / ("flair.hdr" if name == "pair" else "flair.nii")
    nib.save(image, path)
    saved = nib.load(path)
    assert_same(case, load_case(path))
    assert_same(Case.from_images(flair=saved), case)

    back = LabelMap(phantom.tissues, case.scan.geometry).to_nibabel("brats2023")
    np.testing.assert_array_equal(back.dataobj, phantom.values(enhancing=3), strict=True)
    np.testing.assert_allclose(back.affine, saved.affine, rtol=1e-6)
    for field in FORMS:
        np.testing.assert_allclose(back.header[field], saved.header[field], rtol=1e-6)


def test_other_kinds_of_nibabel_images(phantom, tmp_path):
    voxels, affine = phantom.images[FLAIR], oblique(phantom.affine)
    nib.save(nib.MGHImage(voxels, affine), tmp_path / "flair.mgz")
    scan = Case.from_images(flair=nib.load(tmp_path / "flair.mgz")).scan
    np.testing.assert_array_equal(scan.images[FLAIR], voxels, strict=True)
    np.testing.assert_allclose(scan.geometry.affine, affine, atol=1e-4)
    assert scan.geometry.is_oriented
    nib.save(variant("analyze", voxels, phantom.affine), path := tmp_path / "flair.hdr")
    assert_same(Case.from_images(flair=nib.load(path)), load_case(path))


def test_a_simpleitk_image_is_read_as_its_file_and_gets_its_grid_back(phantom, tmp_path):
    path = phantom.write(tmp_path / "flair.mha", phantom.images[FLAIR], oblique(phantom.affine))
    image = sitk.ReadImage(path)
    case = Case.from_images(flair=image)
    assert_same(case, load_case(path))
    assert_same(Case.from_images(flair=sitk.JoinSeries(image)), case)
    back = LabelMap(phantom.tissues, case.scan.geometry).to_sitk("brats2021")
    inside = sitk.GetArrayFromImage(sitk.Mask(image, back))  # which refuses another grid
    np.testing.assert_array_equal(inside.T, phantom.images[FLAIR] * (phantom.tissues > 0))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.permutations(range(3)), st.tuples(*[st.sampled_from((-2.0, -1.0, 1.5))] * 3))
def test_both_libraries_put_a_voxel_in_the_same_place(order, steps):
    affine = oblique(nib.affines.from_matvec(np.diag(steps)[list(order)], (5, -7, 11)))
    tissues = np.zeros((4, 5, 6), np.uint8)
    tissues[1, 3, 4] = Tissue.ENHANCING
    labels = LabelMap(tissues, Geometry(tissues.shape, affine))
    x, y, z = nib.affines.apply_affine(labels.to_nibabel("brats2023").affine, (1, 3, 4))
    np.testing.assert_allclose((x, y, z), (affine @ (1, 3, 4, 1))[:3])
    image = labels.to_sitk("brats2023")
    assert image[image.TransformPhysicalPointToIndex((-x, -y, z))] == 3
    np.testing.assert_allclose(load_labels(image).geometry.affine, affine, atol=1e-9)


def test_images_of_different_kinds_and_grids(phantom, tmp_path):
    coarse = phantom.affine @ np.diag([1, 1, 2, 1])
    t1c = phantom.write(tmp_path / "t1c.nii", phantom.images[Modality.T1C])
    t2 = phantom.write(tmp_path / "t2.nrrd", phantom.images[Modality.T2][..., ::2], coarse)
    flipped = nib.Nifti1Image(phantom.images[FLAIR], phantom.affine).as_reoriented(FLIP)
    nib.save(flipped, tmp_path / "flair.nii")
    t1 = phantom.images[Modality.T1].copy()
    t1.flags.writeable = False
    phantom.write(tmp_path / "t1.nii", t1)
    case = Case.from_images(
        t1=t1, t1c=t1c, t2=sitk.ReadImage(t2), flair=flipped, affine=phantom.affine
    )
    assert_same(case, load_case(tmp_path))
    assert case.files == {Modality.T1C: t1c}

    case = Case.from_images(t1c=t1c, flair=flipped)
    for name, values in (("flair", phantom.values()[::-1]), ("T1c", phantom.values())):
        back = phantom.labels.to_nibabel("brats2021", case, on=name)
        np.testing.assert_array_equal(back.dataobj, values)


def test_a_numbering_is_not_guessed_nor_taken_from_files_nearby(phantom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dataset.json").write_text('{"labels": {"edema": 1, "necrosis": 2, "cavity": 4}}')
    images = {"flair": phantom.images[FLAIR], "affine": phantom.affine}
    with pytest.raises(SchemeNeeded):
        Case.from_images(**images, reference=phantom.values())
    case = Case.from_images(**images, reference=phantom.values(enhancing=3), scheme="brats2023")
    np.testing.assert_array_equal(case.reference.tissues, phantom.tissues)
    assert (case.scheme, case.reference_file) == ("brats2023", None)


def test_a_reference_is_placed_by_its_affine(phantom):
    flair = nib.Nifti1Image(phantom.images[FLAIR], phantom.affine)
    flipped = nib.Nifti1Image(phantom.values(), phantom.affine).as_reoriented(FLIP).slicer[..., 2:]
    for reference in (flipped, load_labels(flipped, scheme="brats2021")):
        case = Case.from_images(flair=flair, reference=reference, scheme="brats2021")
        np.testing.assert_array_equal(case.reference.tissues, phantom.tissues)
    bare = {"reference": nib.Nifti1Image(phantom.values(), np.eye(4)), "scheme": "brats2021"}
    with pytest.raises(Misplaced):
        Case.from_images(flair=flair, **bare)
    case = Case.from_images(flair=flair, **bare, take_grid=True)
    np.testing.assert_array_equal(case.reference.tissues, phantom.tissues)


@pytest.mark.parametrize("scheme", ["brats2021", "1=enhancing,2=necrosis,3=edema,4=non-enhancing"])
def test_an_image_records_its_scheme_even_once_its_library_saves_it(scheme, phantom, tmp_path):
    by_nibabel, by_itk = phantom.labels.to_nibabel(scheme), phantom.labels.to_sitk(scheme)
    nib.save(by_nibabel, tmp_path / "a.nii.gz")
    sitk.WriteImage(by_itk, tmp_path / "b.nrrd")
    sitk.WriteImage(by_itk, tmp_path / "c.mha")
    for source in (by_nibabel, by_itk, *tmp_path.iterdir()):
        np.testing.assert_array_equal(load_labels(source).tissues, phantom.tissues)


def test_no_text_of_the_callers_header_goes_back(phantom):
    image = nib.Nifti1Image(phantom.images[FLAIR], phantom.affine)
    image.header["descrip"] = image.header["db_name"] = "Doe^Jane"
    grid = Case.from_images(flair=image).scan.geometry
    assert b"Doe" not in LabelMap(phantom.tissues, grid).to_nibabel().to_bytes()


def test_a_sheared_grid_goes_to_nibabel_alone(phantom):
    affine = phantom.affine.copy()
    affine[1, 2] = 0.8
    labels = LabelMap(phantom.tissues, Geometry(phantom.shape, affine))
    np.testing.assert_allclose(labels.to_nibabel().affine, affine)
    with pytest.raises(InputError, match=r"sheared.*to_nibabel"):
        labels.to_sitk()


def test_score_and_measure_take_paths_images_and_arrays(phantom, tmp_path):
    moved = np.roll(phantom.values(enhancing=3), 1, axis=0)
    path = phantom.write(tmp_path / "moved.nii", moved)
    truth = phantom.write(tmp_path / "truth.mha", phantom.values())
    overlap = np.count_nonzero((moved > 0) & (phantom.tissues > 0)) / np.count_nonzero(moved)
    case = Case.from_images(flair=phantom.images[FLAIR], affine=phantom.affine)
    for one in (path, str(path), nib.load(path).as_reoriented(FLIP), sitk.ReadImage(path), moved):
        how = {"scheme": "brats2023", "affine": phantom.affine if one is moved else None}
        for reference in (phantom.labels, truth, sitk.ReadImage(truth)):
            scores = score(one, reference, reference_scheme="brats2021", **how)
            assert scores[Region.WHOLE].dice == pytest.approx(overlap)
            assert "read as brats2023" in scores.notes[0]
        enhancing_ml = np.count_nonzero(moved == 3) * 1.5 * 2.5 / 1000
        assert measure(one, **how).volume_ml(Region.ENHANCING) == pytest.approx(enhancing_ml)
        assert measure_in_scan(one, case, **how).lesions[0].side == "left"
    with pytest.raises(SchemeNeeded, match="`reference_scheme`"):
        score(phantom.labels, truth)


CUBE, EYE = np.arange(64.0).reshape(4, 4, 4), np.eye(4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "at least one of `t1`"),
        ({"t2": CUBE}, "`t2` is an array.*Give `affine`"),
        ({"t2": CUBE, "affine": np.eye(3)}, "4 x 4"),
        ({"t2": CUBE, "affine": "RAS"}, "4 x 4"),
        ({"t2": CUBE, "affine": np.diag([1, 0, 1, 1])}, "singular"),
        ({"t2": nib.Nifti1Image(CUBE, EYE), "affine": EYE}, "Leave it out"),
        ({"t2": [1, 2]}, "`t2` is of the type list. Give a path, a nibabel"),
        ({"t2": CUBE[0], "affine": EYE}, "not a 3-D volume"),
        ({"t2": CUBE.reshape(2, 2, 4, 4), "affine": EYE}, "4 values per voxel.*one 3-D volume"),
        ({"t2": sitk.Image([4, 4, 4], sitk.sitkVectorUInt8, 3)}, "3 values per voxel"),
        ({"t2": CUBE * 1j, "affine": EYE}, "real numbers"),
        ({"t2": CUBE * 0, "affine": EYE}, "`t2` is blank"),
        ({"t2": "."}, "load_case"),
        ({"t2": CUBE, "affine": EYE, "reference": CUBE / 7}, "`reference` holds fractions"),
        ({"t2": CUBE, "affine": EYE, "reference": 3}, "`reference` is of the type int"),
        ({"t2": CUBE, "affine": EYE, "scheme": {1: "edema"}}, "`scheme` is of the type dict"),
    ],
)
def test_a_wrong_argument_is_told_what_is_wanted(arguments, message):
    with pytest.raises(InputError, match=message):
        Case.from_images(**arguments)


def test_an_image_whose_file_is_gone(tmp_path):
    save_image(CUBE, Geometry(CUBE.shape, EYE), path := tmp_path / "t2.nii.gz")
    image = nib.load(path)
    path.unlink()
    with pytest.raises(InputError, match="Load it again"):
        Case.from_images(t2=image)
