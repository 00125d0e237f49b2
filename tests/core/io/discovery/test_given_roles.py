"""Roles for many cases at once, and the folders that give no case."""

import pickle

import numpy as np
import pytest

from gliomap.core import InputError, Modality, RolesNeeded, find_cases, load_case, save_labels
from gliomap.core.io.discovery.case_search import search_cases
from gliomap.core.io.loading.role_choice import unnamed_candidates
from gliomap.core.io.tables.case_table import read_case_table

NAMES = ["a.nii.gz", "b.nii.gz", "x.nii.gz", "y.nii.gz"]
PATTERNS = {"T1": "*a.nii*", "T1c": "*B", "T2": "*x.nii.gz", "FLAIR": "*y", "reference": "*z"}


def opens_whole(phantom, entry):
    case = load_case(pickle.loads(pickle.dumps(entry)), scheme="brats2021")
    again = load_case(case.origin.path, roles=case.origin.roles, scheme="brats2021")
    return all(
        phantom.is_in(each) and np.array_equal(each.reference.tissues, phantom.tissues)
        for each in (case, again)
    )


@pytest.mark.parametrize("separator", ["/", "_"])
def test_patterns_make_cases_of_unnamed_files(phantom, tmp_path, separator):
    for stem in ("p1", "p2"):
        names = [stem + separator + name for name in (*NAMES, "z.nii")]
        phantom.write_case(tmp_path, names[:4], names[4])
    assert find_cases(tmp_path) == []
    entries = find_cases(tmp_path, patterns=PATTERNS)
    assert [entry.id for entry in entries] == ["p1", "p2"]
    assert all(opens_whole(phantom, entry) for entry in entries)


def test_the_longer_pattern_wins_and_overrules_the_tags(phantom, scanner, tmp_path):
    for number, (modality, name) in enumerate(
        zip(Modality, ["T1", "T1 b", "T2", "FLAIR"], strict=True)
    ):
        scanner.series(tmp_path, name, number, phantom.images[modality])
    (entry,) = find_cases(tmp_path, patterns={"T1": "t1*", "T1c": "t1 b*", "T2": "absent"})
    case = load_case(entry)
    assert phantom.is_in(case)
    assert "No image fits the pattern for T2." in case.notes
    with pytest.raises(RolesNeeded, match="could be the T1c"):
        load_case(find_cases(tmp_path, patterns={"T1c": "T1*"})[0])
    with pytest.raises(InputError, match="no role 'T3'"):
        find_cases(tmp_path, patterns={"T3": "*"})


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_gives_roles_to_files_and_series(phantom, scanner, tmp_path, delimiter):
    for name in ("p1", "elsewhere"):
        phantom.write_case(tmp_path / name, NAMES, "z.nii")
    scanner.exam(tmp_path / "p3", tags={"SeriesDescription": None})
    phantom.write(tmp_path / "drawn.nii", phantom.values())
    rows = [
        ["Our cohort"],
        ["Case", "T1", "T1c", "T2", "FLAIR", "Reference", "Age"],
        ["p1", *NAMES, "z.nii", "50"],
        ["p2", *(f"elsewhere\\{name}" for name in (*NAMES, "z.nii"))],
        ["p3", "series-1", "series-2", "series-3", "series-4", "drawn.nii"],
        ["p4", "missing.nii"],
    ]
    (tmp_path / "cases.csv").write_text("\n".join(map(delimiter.join, rows)), "utf-8-sig")
    *good, bad = read_case_table(tmp_path / "cases.csv")
    assert [(each.id, each.private) for each in good] == [("p1", 0), ("p2", 0), ("p3", 1)]
    assert all(opens_whole(phantom, entry) for entry in good)
    with pytest.raises(InputError, match=r"line 6: missing\.nii is not in"):
        load_case(bad)


def test_an_empty_cell_is_no_image_and_a_missing_column_goes_by_name(folder):
    (table := folder.parent / "cases.csv").write_text("case,t1,t1c\np,,p_t1.nii.gz\n")
    files = load_case(read_case_table(table)[0], with_reference=False).files
    assert {role: file.name[2:-7] for role, file in files.items()} == {
        "T1c": "t1",
        "T2": "t2",
        "FLAIR": "flair",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p,a.nii", "no header"),
        ("case,t1\np,\nP,", "lines 2 and 3 list the same case"),
        ("case,t1\na,p/p_t1.nii.gz\nb,p/p_t1.nii.gz", "the same file"),
        ("case,t1,T1\np,a,b", "columns 2 and 3"),
        ("case,t1\n,a.nii", "names no case"),
    ],
)
def test_a_bad_table_is_refused(folder, text, cause):
    (table := folder.parent / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_case_table(table)


def test_every_folder_with_volumes_and_no_case_is_listed(phantom, scanner, tmp_path):
    case = load_case(phantom.write_case(tmp_path / "p1"))
    for name in ("p2/scan.nii.gz", "site/deep/p3/a.mha"):
        phantom.write(tmp_path / name, phantom.head)
    (tmp_path / "out").mkdir()
    save_labels(phantom.labels, tmp_path / "out/p1.nii.gz", case)
    scanner.exam(tmp_path / "p4/dicom")
    phantom.write(tmp_path / "p4/seg.nii", phantom.values())
    found = search_cases(tmp_path)
    assert len(found.cases) == 2
    assert found.left_out == [tmp_path / "p2", tmp_path / "site/deep/p3"]
    assert search_cases(tmp_path / "p2").left_out == [tmp_path / "p2"]


def test_folders_that_differ_only_in_letter_case_are_numbered(phantom, tmp_path):
    phantom.write_case(tmp_path / "Case")
    if (tmp_path / "case").exists():
        pytest.skip("this file system ignores letter case")
    phantom.write_case(tmp_path / "case")
    assert [entry.id for entry in find_cases(tmp_path)] == ["Case_1", "case_2"]


def test_only_volumes_that_tell_nothing_are_unnamed(phantom, tmp_path):
    phantom.write_case(tmp_path, ["a.nii", "b.nii", "adc.nii", "brain_mask.nii"], None)
    assert [each.key for each in unnamed_candidates(tmp_path)] == ["a.nii", "b.nii"]
    with pytest.raises(RolesNeeded) as raised:
        load_case(tmp_path)
    assert "a.nii" in raised.value.candidates


def test_sound_files_without_an_image_are_not_called_damaged(phantom, scanner, tmp_path):
    files = scanner.exam(tmp_path)
    contours, raw = scanner.series(tmp_path, "other", 9, phantom.images[Modality.T1][..., :2])
    storage = "1.2.840.10008.5.1.4.1.1."
    scanner.edit([contours], SOPClassUID=storage + "481.3", Columns=None, PixelData=None)
    scanner.edit([raw], SOPClassUID=storage + "66", PixelData=None)
    case = load_case(files[Modality.T1][0])
    assert phantom.is_in(case)
    assert "RTSTRUCT" in case.notes[-1]
    assert "damaged" not in str(case.notes)
    assert phantom.is_in(load_case(contours))


def test_unnamed_volumes_among_the_cases_of_a_folder_are_listed(phantom, tmp_path):
    names = "p1_POST_T1 p1_POST_FLAIR p1_extra p2_POST_T1 p2_POST_FLAIR p3_scan mean_adc"
    for name in names.split():
        phantom.write(tmp_path / f"{name}.nii", phantom.head)
    found = search_cases(tmp_path)
    assert [(case.id, len(case.files)) for case in found.cases] == [("p1", 2), ("p2", 2)]
    assert found.left_out == [tmp_path / "p3_scan.nii"]
