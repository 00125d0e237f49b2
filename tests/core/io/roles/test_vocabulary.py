"""The role that a name gives, as a series' description and as a converted file's name."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gliomap.core import InputError, Modality, find_cases, load_case
from gliomap.core.io.roles.file_names import assign_roles, role_of
from gliomap.core.io.roles.series_tags import Acquisition, propose_role

T1, T1C, T2, FLAIR = Modality
WITHOUT = """AX T1 W/O CONTRAST|AX T1 W/O GAD|T1 W/O|T1W/O GAD|AX T1 -C|AX T1 C-|T1 (-C)|T1 -GAD
|t1_se_tra ohne KM|t1 vor KM|T1 prä KM|t1 nativ|T1 sans gado|T1 avant injection|T1 sin contraste
|T1 senza mdc|T1 senza mezzo di contrasto|T1 sem contraste|T1 zonder contrast|T1 before contrast
|T1 NO IV CONTRAST|T1 NON-CON|T1 non-enhanced|T1 PRE-GAD|T1precontrast|T1 POST-OP PRE CONTRAST
|T1WI平扫|T1 造影前|T1非造影|T1 без контраста|T1 до контраста|BRAIN W & W/O CONTRAST T1 PRE
|T1 NO IV|T1 PRE CM|T1 W/O IV|T1 -K|T1 -CM"""
WITH = """AX T1 POST NO FS|T1 POST W/O FS|T1 W/ CONTRAST|AX T1 W/|T1 +C|T1+C|C+ T1|t1 nach KM
|t1_mprage mit KM|T1 avec gado|T1 après injection|T1 con contraste|T1 con mdc|T1 com contraste
|T1 met contrast|T1 after contrast|T1WI增强|T1 造影後|T1 с контрастом|T1 после КУ|AxT1FSPost
|Ax FSPGR BRAVO +C|sT1W_3D_TFE Gd|PRE-OP T1 +C|T1 FLAIR +C|T1c mprage|BRAIN W WO CONTRAST T1 POST
|T1 POST : Processed_CaPTk|3D T1 RSSG CE|T1 no flow comp GAD
|T1 PG|T1 IV|T1 +K|T1 CM|AX T1 FS PG|t1_se_tra+K|T1 post IV|T1 IV CONTRAST"""  # noqa: RUF001
UNSAID = """T1W3D|3DT1|t1_mprage_sag|T1 W & W/O CONTRAST|T1 WO/W GAD|T1 with and without contrast
|T1 ohne und mit KM|T1 PRE/POST GAD|T1 post-op|T1 POST RT|Post_Scan_T1|Pre_Scan_T1|T1 NO FS
|T1 FLAIR|T1 FOV 24 cm|mp2rage_UNI_Images|T1平扫+增强|PG T1|T1 grade IV|T1 FOV24 CM
|T1 W & W/O IV CONTRAST|T1 K"""
NO_ROLE = """3D COW|CE ANGIO|T1 TOF SPGR|T2_map|T1map|t2_swi_tra|T2* GRE|T1 POST SUB|SUB T1 POST
|T1 POST MIP|T1W_IR real|T1 imaginary|T1 phase|mp2rage_INV1|mp2rage_INV2|mp2rage_T1_Images"""


def listed(names):
    return [name.strip() for name in names.split("|")]


def as_series(description, agent="", kind="ORIGINAL PRIMARY M ND", times=(0, 0, 0)):
    return propose_role(Acquisition(description, "MR", kind, "GR", *times, agent))


def as_file(description):
    return role_of(re.sub(r"[ /]", "_", description).replace("*", "star") + "_7")


@pytest.mark.parametrize(
    ("names", "plain", "with_agent"),
    [
        (WITHOUT, T1, T1),
        (WITH, T1C, T1C),
        (UNSAID, T1, T1C),
        (NO_ROLE, None, None),
        ("t2_space_dark-fluid_sag|AX FLAIR T2|t2_tirm_tra|T2 FLAIR +C|3DFLAIR", FLAIR, FLAIR),
        ("eT2W_TSE|Ax T2 PROPELLER|T2WI|T2 POST GAD", T2, T2),
    ],
    ids=["without", "with", "unsaid", "none", "flair", "t2"],
)
def test_a_series_and_its_converted_file_get_the_same_role(names, plain, with_agent):
    found = {n: (as_file(n), as_series(n), as_series(n, "Gadovist")) for n in listed(names)}
    assert found == dict.fromkeys(found, (plain, plain, with_agent))


def test_the_agents_tag_may_deny_an_agent():
    denials = ["0.0", "0 ml", "0ml Dotarem", "nativ", "NONE", "N/A", "-", "ohne KM", "No"]
    assert {as_series("T1", agent) for agent in denials} == {T1}
    assert {as_series("T1", agent) for agent in ("0.1 mmol/kg", "10 ml", "Y", "Gd-DTPA")} == {T1C}


def test_by_products_get_no_role_by_their_timing():
    times = (20, 3, 0)
    assert as_series("3D", times=times) is T1
    assert {as_series(name, times=times) for name in ("3D COW", "CE ANGIO", "FLAIR_ROI")} == {None}
    for kind in ("ANGIO NONE", "R_IR R IR", "I_IR I IR", "P ND", "T1 MAP", "M SUB"):
        assert as_series("T1", kind=f"ORIGINAL PRIMARY {kind}", times=times) is None


def test_a_described_series_beats_one_known_only_by_its_timing(phantom, scanner, tmp_path):
    scanner.exam(tmp_path)
    tags = {"EchoTime": 100, "RepetitionTime": 4000}
    scanner.series(tmp_path, "extra", 9, phantom.images[T1], tags=tags)
    assert phantom.is_in(load_case(tmp_path))


@pytest.mark.parametrize(
    "expected",
    [
        {"sub-1_ce-none_T1w": T1, "sub-1_ce-gad_T1w": T1C, "sub-1_ce-gad_FLAIR": FLAIR},
        {"sub-1_part-mag_T1w": T1, "sub-1_part-phase_T1w": None, "sub-1_part-phase_T2w": None},
        {"sub-1_mod-T1w_defacemask": None, "sub-1_inv-1_MP2RAGE": None, "sub-1_UNIT1": T1},
        {"sub-1_label-hippocampus_mask": None, "sub-1_space-T1w_dseg": None},
        {"sub-1_label-L_mask": "reference", "sub-1_label-lesion_roi": "reference"},
        {"p_ventricles_seg": None, "aseg": None, "wm_mask": None, "T1_POST_9_ROI1": None},
        {"brain_tumor_seg": "reference", "sub_01_seg": "reference", "sub_01_flair": FLAIR},
        {"t1_sub_01": T1, "t2_sub_01": T2},
        {"Swan_t1": T1, "Swan_t2": T2, "Swan_t2_swan": None},
        {"POST_GAD_T1": T1C, "POST_GAD_FLAIR": FLAIR, "T1": T1},
        {"T1-C": T1, "T1+C": T1C},
        {"p-t1": T1, "p-t1-c": T1C},
        {"flair_to_t1": FLAIR, "t2_to_t1": T2, "Pat1": None, "T12": None, "con_01_t1": T1},
    ],
)
def test_the_files_of_a_folder_are_read_together(expected):
    found = {file.name: file.role for file in assign_roles({Path(n): n for n in expected})}
    assert {name: found.get(name) for name in expected} == expected


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"_-+/ *cw1é平", "t1", "no", "sub-", "gd"]) | st.text(max_size=2)))
def test_no_text_before_it_hides_a_flair(parts):
    assert role_of("".join(parts) + " brain flair") in (FLAIR, None)
    assert as_series("".join(parts), "".join(parts)) in (*Modality, None)


def test_a_sites_terms_win_and_are_literal(user_home):
    (user_home / "settings.toml").write_text(
        'version = 1\n[sequences]\nT1c = ["nav spät", "T1+K", "a.*"]\nFLAIR = "dir"\n'
        'no_role = ["t2 orbit"]\ncontrast = ["late"]\nignore = ["post"]\n[later]\nkey = 1\n',
        encoding="utf-8-sig",
    )
    expected = {"NAV_Spät T1": T1C, "T1+K": T1C, "T1 K": T1, "abc": None, "3D DIR": FLAIR}
    expected |= {"T2-orbit": None, "T1 late": T1C, "T1 later": T1, "T1 post": T1}
    for read in (as_series, as_file):
        assert {name: read(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[sequences]", "no version"),
        ("version = 2", "Update gliomap"),
        ("version = 1\n[sequence]", r"Write \[sequences\]"),
        ("version = 1\nT1 = ['a']", "outside a section"),
        ("version = 1\n[sequences]\nT3 = ['a']", "no key T3"),
        ("version = 1\n[sequences]\nT1 = [1]", "no list of words"),
        ("version = 1\n[sequences]\nT1 = ['*']", "no letter"),
        ("version = 1\n[sequences]\nT1 = ['a']\nT2 = ['A']", "under both"),
        ("version = ", "not valid TOML"),
    ],
)
def test_bad_settings_are_named(user_home, folder, content, cause):
    (user_home / "settings.toml").write_text(content)
    with pytest.raises(InputError, match=rf"settings\.toml: .*{cause}"):
        find_cases(folder.parent)


@pytest.mark.parametrize(
    ("names", "role"),
    [
        ("T1 o. KM|T1 s/c|T1 S/GD|T1 utan kontrast|T1 bez kontrastu|t1_tirm_tra_dark-fluid", T1),
        ("T1 z kontrastem|T1 s kontrastem|T1 avec PDC|T1 조영증강|T1 c/c|T1 S +C", T1C),
        ("T1 post - pre|t2_ci3d_tra|T1 MOLLI|T1_biasfield", None),
    ],
)
def test_abbreviations_and_further_languages(names, role):
    assert {n: (as_file(n), as_series(n)) for n in listed(names)} == dict.fromkeys(
        listed(names), (role, role)
    )


@pytest.mark.parametrize(
    "expected",
    [
        {"POST_T1": T1C, "POST_FLAIR": FLAIR},
        {"PRE_T1": T1, "POST_T1": T1C, "POST_FLAIR": FLAIR, "T2": T2},
        {"post_t1": T1, "post_t2": T2, "post_flair": FLAIR},
        {"post_t1": T1, "post_t1ce": T1C, "post_flair": FLAIR},
        {"post_t1": T1, "post_t1_gd": T1C, "post_flair": FLAIR},
        {"pre_t1": T1, "pre_flair": FLAIR, "post_t1": T1, "post_flair": FLAIR},
    ],
)
def test_post_is_the_agent_unless_it_names_a_date(expected):
    assert {f.name: f.role for f in assign_roles({Path(n): n for n in expected})} == expected


def has_role(mask):
    names = ("Bones_t1", "Bones_flair", mask)
    return len(assign_roles({Path("site/Miller", name): name for name in names})) == 3


def test_only_a_mask_of_a_tumor_or_without_a_name_is_a_reference():
    taken = """Bones_seg|Miller_mask|seg_manual_rater1|seg_JD|TCGA-02-0006_seg|meningioma_seg
    |whole_tumor_mask|GTV_mask|Bones_automated_approx_segm|tumor_and_edema_mask|flair_seg_v2
    |pituitary_tumor_mask|tumor_seg_Smith|lesion|seg_1mm|WT_mask|finalseg"""
    left = """pituitary_mask|Bones_claustrum_seg|mandible1_mask|stroke_lesion_mask|edema_mask
    |ET_mask|tumor_core_seg|brain_parenchyma_segmentation|non_tumor_mask|wm_seg|PTV_mask"""
    assert [name for name in listed(taken) if not has_role(name)] == []
    assert [name for name in listed(left) if has_role(name)] == []


def test_a_mask_that_is_not_taken_gets_a_note(phantom, tmp_path):
    phantom.write(tmp_path / "flair.nii", phantom.images[FLAIR])
    phantom.write(tmp_path / "claustrum_mask.nii", phantom.values())
    case = load_case(tmp_path)
    assert case.reference is None
    assert "claustrum_mask.nii is not named as a whole tumor" in case.notes[-1]


@pytest.mark.parametrize(("name", "is_taken"), [("Quixby_seg", True), ("claustrum_seg", False)])
def test_a_mask_beside_dicom_may_bear_the_patients_name(phantom, scanner, tmp_path, name, is_taken):
    scanner.exam(tmp_path, patient_name="Quixby^Zorbal")
    phantom.write(tmp_path / f"{name}.nii", phantom.values())
    case = load_case(tmp_path, scheme="brats2021")
    assert (case.reference is not None) == is_taken
    assert any(note.startswith("A mask is not named") for note in case.notes) != is_taken
