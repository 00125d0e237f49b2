"""Which file is which."""

import shutil

import nibabel as nib
import numpy as np
import pytest

from gliomap.core import (
    InputError,
    Modality,
    Region,
    find_cases,
    load_case,
    save_confidence,
    save_labels,
    volumes,
)


def vsd(name, number):
    return f"VSD.Brain.XX.O.MR_{name}.{number}"


def in_folders(*names):
    return [f"{name}/{name}.mha" for name in names]


def modern(case_id):
    return [f"{case_id}-{role}.nii.gz" for role in ("t1n", "t1c", "t2w", "t2f", "seg")]


def older(case_id, suffix):
    return [f"{case_id}_{role}{suffix}" for role in ("t1", "t1ce", "t2", "flair", "seg")]


def first_edition(case_id):
    return [f"{case_id}_{role}.mha" for role in ("T1", "T1C", "T2", "FLAIR", "truth")]


VSD = [vsd("T1", 5), vsd("T1c", 6), vsd("T2", 7), vsd("Flair", 4), "VSD.Brain_3more.XX.O.OT.60"]
EDITIONS = [
    ("brats2012", first_edition("BRATS_HG0001"), (2, 1, 2)),
    ("brats2012", first_edition("SimBRATS_LG0007"), (2, 1, 2)),
    ("brats2015", in_folders(*VSD), (1, 2, 4)),
    ("brats2015", [f"{name}.mha" for name in VSD], (3, 2, 4)),
    ("brats2021", older("Brats18_CBICA_ALU_1", ".nii.gz"), (1, 2, 4)),
    ("brats2021", older("BraTS20_Training_001", ".nii"), (1, 2, 4)),
    ("brats2021", older("BraTS2021_00002", ".nii.gz"), (1, 2, 4)),
    ("brats2023", modern("BraTS-GLI-00000-001"), (1, 2, 3)),
    ("brats2024", modern("BraTS-GLI-00005-100"), (1, 2, 3)),
]


@pytest.mark.parametrize(("scheme", "names", "values"), EDITIONS)
def test_each_edition_opens_from_its_folder_and_from_each_file(
    phantom, tmp_path, scheme, names, values
):
    folder = phantom.write_case(tmp_path / "exam", names[:4], None)
    phantom.write(folder / names[4], phantom.values(*values))
    for path in (folder, *(folder / name for name in names)):
        case = load_case(path)
        assert (case.id, case.scheme) == ("exam", scheme)
        assert phantom.is_in(case)
        assert case.scan.after_surgery is (scheme == "brats2024" or None)
        assert (Region.ENHANCING in case.reference.regions) == (scheme != "brats2012")
        for region in case.reference.regions:
            assert np.array_equal(case.reference.mask(region), phantom.labels.mask(region))
        assert any(scheme in note for note in case.notes)
    assert load_case(folder, with_reference=False).scheme == scheme
    assert [entry.id for entry in find_cases(tmp_path)] == ["exam"]


def test_a_resection_cavity_is_in_no_region(phantom, tmp_path):
    *images, reference = modern("BraTS-GLI-00005-101")
    phantom.write_case(tmp_path, images, None)
    phantom.write(tmp_path / reference, phantom.values(necrosis=4, enhancing=3))
    lost = volumes(phantom.labels)["whole"] - volumes(load_case(tmp_path).reference)["whole"]
    assert lost == pytest.approx(3 * 3.75 / 1000)


@pytest.mark.parametrize(
    "names",
    [
        ("T1", "T1CE", "T2", "FLAIR"),
        ("a_t1", "a_t1gd", "a_T2W", "a_Flair"),
        ("t1_pre", "t1_post", "t2", "t2_flair"),
        ("AX T1", "AX T1 C+", "AX T2", "AX T2 FLAIR"),
        ("T1 FLAIR", "T1 FLAIR +C", "T2", "T2 FLAIR"),
        ("T1 no contrast", "post_T1", "T2", "FLAIR post"),
        ("a_t1 (1)", "Copy of a_t1ce", "a_t2 - Copy", "a_flair_final_v2"),
        ("a_post_t1", "a_post_t1ce", "a_post_t2", "a_post_flair"),
        ("t1_post_op", "t1c_post_op", "t2_post_op", "flair_post_op"),
        ("a_t2_t1", "a_t2_t1c", "a_t2_t2", "a_t2_flair"),
        ("tumor_roi_t1", "tumor_roi_t1c", "tumor_roi_t2", "tumor_roi_flair"),
        ("s_T1w", "s_ce-gad_T1w", "s_T2w", "s_FLAIR"),
        ("T1_AX_10_t1", "MR_T1_AX_POST_GAD_13_t1c", "MR_T2_AX_2_t2", "MR_FLAIR_tir2d1_21_fla"),
    ],
)
def test_sequences_are_told_by_whole_words(phantom, tmp_path, names):
    phantom.write_case(tmp_path, [f"{name}.nii.gz" for name in names], None)
    assert phantom.is_in(load_case(tmp_path))


def test_formats_and_letter_case_may_be_mixed(phantom, tmp_path):
    phantom.write_case(tmp_path, ["t1.mhd", "t1c.nii", "t2.nrrd", "flair.nii.gz"], "seg.nhdr")
    (tmp_path / "flair.nii.gz").rename(tmp_path / "FLAIR.NII.GZ")
    (tmp_path / "t2.nrrd").rename(tmp_path / "T2.NRRD")
    case = load_case(tmp_path / "t1.zraw", scheme="brats2021")
    assert phantom.is_in(case)
    assert np.array_equal(case.reference.tissues, phantom.tissues)


def test_analyze_pairs_open_with_a_warning_about_sides(phantom, tmp_path):
    voxels = phantom.images[Modality.FLAIR]
    nib.save(nib.AnalyzeImage(voxels, phantom.affine), tmp_path / "flair.img")
    case = load_case(tmp_path / "flair.img")
    assert np.array_equal(case.scan.images[Modality.FLAIR], voxels)
    assert np.allclose(case.scan.geometry.spacing, (1, 1.5, 2.5))
    assert any("left and right" in note for note in case.notes)
    (tmp_path / "flair.img").unlink()
    with pytest.raises(InputError, match=r"flair\.img is missing"):
        load_case(tmp_path)


def test_folders_named_like_files_hold_the_real_ones(phantom, tmp_path):
    inner = {"t1n": "57_brain_t1", "t1c": "57_brain_t1ce", "t2w": "image", "t2f": "57_brain_flair"}
    names = [f"x-{role}.nii/{name}.nii" for role, name in inner.items()]
    phantom.write_case(tmp_path, names, None)
    for path in (tmp_path, tmp_path / "x-t1c.nii", tmp_path / names[2]):
        assert phantom.is_in(load_case(path))


def test_litter_is_ignored(phantom, folder):
    for name in ("._p_t1.nii.gz", "Thumbs.db", "License_t1.txt", "__MACOSX/p_t1.nii.gz"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"litter")
    assert phantom.is_in(load_case(folder))
    assert len(find_cases(folder)) == 1


@pytest.mark.parametrize("rival", ["p_t1_old.nii.gz", "old_p_t1.nii.gz", "p_t1 (1).nii.gz"])
def test_two_candidates_are_named_and_opening_one_decides(phantom, folder, rival):
    other = phantom.images[Modality.T2]
    phantom.write(folder / rival, other)
    with pytest.raises(InputError, match="could be the T1") as raised:
        load_case(folder)
    assert rival in str(raised.value)
    assert "p_t1.nii.gz" in str(raised.value)
    assert np.array_equal(load_case(folder / rival).scan.images[Modality.T1], other)
    assert phantom.is_in(load_case(folder / "p_t1.nii.gz"))


def test_an_unpacked_copy_is_no_rival(phantom, folder):
    for packed in list(folder.iterdir()):
        nib.save(nib.load(packed), packed.with_suffix(""))
    case = load_case(folder)
    assert phantom.is_in(case)
    assert np.array_equal(case.reference.tissues, phantom.tissues)


@pytest.mark.parametrize("name", ["W39_1998.09.19_Segm.nii", "p_flair_GT.nii.gz", "tumor.mha"])
def test_the_reference_is_found_under_another_name(phantom, tmp_path, name):
    phantom.write_case(tmp_path, reference=name)
    phantom.write(tmp_path / "p_brain_mask.nii.gz", phantom.head)
    phantom.write(tmp_path / "p_pred_seg.nii.gz", phantom.head)
    case = load_case(tmp_path)
    assert phantom.is_in(case)
    assert np.array_equal(case.reference.tissues, phantom.tissues)


@pytest.mark.parametrize("name", ["brainmask", "p_brain_mask", "p_t1_bet_mask", "p_mask"])
def test_a_brain_mask_is_not_a_reference(phantom, tmp_path, name):
    phantom.write_case(tmp_path, reference=None)
    phantom.write(tmp_path / f"{name}.nii.gz", phantom.head)
    assert load_case(tmp_path).reference is None


@pytest.mark.parametrize("suffix", [".nii.gz", ".nii", ".mha", ".nrrd"])
def test_own_results_take_no_role(phantom, tmp_path, suffix):
    case = load_case(phantom.write_case(tmp_path, reference=None))
    save_labels(phantom.labels, tmp_path / f"p_seg{suffix}", case)
    save_confidence(phantom.head, tmp_path / f"chance_t1{suffix}", case)
    for path in (tmp_path, tmp_path / f"chance_t1{suffix}"):
        reopened = load_case(path)
        assert reopened.reference is None
        assert phantom.is_in(reopened)


def test_labels_saved_as_a_reference_are_one(phantom, tmp_path):
    phantom.write_case(tmp_path, reference=None)
    save_labels(phantom.labels, tmp_path / "p_seg.mha", scheme="brats2023", as_reference=True)
    assert np.array_equal(load_case(tmp_path).reference.tissues, phantom.tissues)
    assert load_case(tmp_path, with_reference=False).scheme == "brats2023"


def test_missing_sequences_are_noted(phantom, tmp_path):
    case = load_case(phantom.write_case(tmp_path, [None, "t1ce.nii", None, "flair.nii"], None))
    assert list(case.scan.images) == [Modality.T1C, Modality.FLAIR]
    assert case.notes == ("The case has no T1 or T2 image.",)


def test_a_file_without_a_role_does_not_open_its_neighbors(phantom, folder):
    stranger = phantom.write(folder / "scan7.nii.gz", phantom.head)
    case = load_case(stranger)
    assert (case.id, case.scan.images, case.reference) == ("scan7", {}, None)
    assert np.array_equal(case.other_images["scan7.nii.gz"], phantom.head)


def test_links_are_read_by_their_own_names(phantom, folder, tmp_path):
    linked = tmp_path / "linked"
    linked.mkdir()
    for number, name in enumerate(phantom.names):
        (linked / name).symlink_to(shutil.copy(folder / name, tmp_path / f"{number}.nii.gz"))
    assert phantom.is_in(load_case(linked / phantom.names[0]))
