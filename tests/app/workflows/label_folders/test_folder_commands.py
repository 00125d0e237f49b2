"""`gliomap score` on folders and `gliomap fuse`, on boxes whose overlaps are known on paper."""

import csv
import json
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest

from gliomap.app.cli import main
from gliomap.app.workflows.label_folders.fusing import fuse_files
from gliomap.app.workflows.label_folders.scoring import score_folders
from gliomap.core import InputError, SchemeNeeded, load_labels

SCHEMES = {"scheme": "brats2023", "reference_scheme": "brats2023"}
FLAGS = "--labels brats2023 --reference-labels brats2023"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, shift=0, values=(2, 1, 3), speck=False):
    """Write a cube of 10 voxels a side. Two that lie n apart have a Dice of 1 - n / 10."""
    labels = np.zeros((32, 20, 20), np.uint8)
    for inset, value in enumerate(values):
        labels[2 + inset : 12 - inset, 2 + inset : 12 - inset, 2 + inset : 12 - inset] = value
    labels[26:28, 14:16, 14:16] = values[0] * speck
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    affine = np.eye(4)
    affine[:3, 3] = 5
    nibabel.save(nibabel.Nifti1Image(np.roll(labels, shift, 0), affine), path)


def run(words):
    return main(words.split())


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def dice_of(found):
    return {o.case: None if o.error else round(o.scores["whole"].dice, 3) for o in found.outcomes}


@pytest.mark.parametrize(
    ("reference", "prediction", "case"),
    [
        ("p{}.nii.gz", "p{}.nii.gz", "p{}"),
        ("p{}_seg.nii.gz", "p{}_pred.nii", "p{}"),
        ("p{}_gt.nii.gz", "p{}_gt.nii.gz", "p{}"),
        ("p{}/seg.nii.gz", "p{}.nii.gz", "p{}"),
        ("p{0}/p{0}_seg.nii.gz", "p{}/mask.nii.gz", "p{}"),
        ("p{}/visit1/seg.nii.gz", "p{}_visit1.nii.gz", "p{}_visit1"),
        ("labelsTr/BRATS_00{}.nii.gz", "BRATS_00{}.nii.gz", "BRATS_00{}"),
        ("BraTS-GLI-0000{}-000-seg.nii.gz", "BraTS-GLI-0000{}-000.nii.gz", "BraTS-GLI-0000{}-000"),
        ("BraTS2021_0000{}_seg.nii.gz", "0000{}.nii.gz", "BraTS2021_0000{}"),
        ("site{}/p1_seg.nii.gz", "site{}/p1.nii.gz", "site{}_p1"),
    ],
)
def test_files_are_paired_by_name(reference, prediction, case):
    for number in (1, 2):
        write(f"truth/{reference.format(number)}")
        write(f"unet/{prediction.format(number)}", shift=number)
    found = score_folders("unet", "truth", **SCHEMES)
    assert dice_of(found) == {case.format(1): 0.9, case.format(2): 0.8}


def test_images_beside_the_references_are_no_cases():
    for name in ("seg", "t1", "flair", "adc"):
        write(f"truth/p1/p1_{name}.nii.gz", shift=0 if name == "seg" else 5)
    write("truth/imagesTr/p1_0000.nii.gz")
    write("unet/p1.nii.gz", 1)
    assert dice_of(score_folders("unet", "truth", **SCHEMES)) == {"p1": 0.9}


def test_a_reference_within_the_predictions_is_not_scored_against_itself():
    write("unet/truth/p1.nii.gz"), write("unet/truth/p2.nii.gz"), write("unet/p1.nii.gz", 1)
    assert dice_of(score_folders("unet", "unet/truth", **SCHEMES)) == {"p1": 0.9, "p2": None}


def test_missing_extra_ambiguous_and_damaged_files_are_said(capsys):
    for name in ("p1", "p2", "p3", "p4", "p5", "p5_seg"):
        write(f"truth/{name}.nii.gz")
    for name in ("p1", "p3", "p3_pred", "p5", "p9"):
        write(f"unet/{name}.nii.gz", 1)
    Path("unet/p4.nii.gz").write_bytes(Path("unet/p1.nii.gz").read_bytes()[:60])
    assert run(f"score unet truth -o out {FLAGS}") == 2
    errors = {row["case"]: row["error"] for row in rows("out/results.csv")}
    assert not errors["p1"]
    assert "No prediction" in errors["p2"]
    assert "2 files could be" in errors["p3"]
    assert "damaged" in errors["p4"]
    assert "truth has 2 files" in errors["p5"]
    assert "p9.nii.gz" in capsys.readouterr().err
    assert "p9.nii.gz" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_missing_prediction_can_count_as_the_worst_score():
    write("truth/p1.nii.gz"), write("truth/p2.nii.gz"), write("unet/p1.nii.gz")
    assert len(score_folders("unet", "truth", **SCHEMES).outcomes[1].unscored) == 3


def test_each_folder_has_one_scheme_of_its_own():
    write("truth/p1.nii.gz"), write("truth/p2.nii.gz", values=(1,))
    write("a/p1.nii.gz", values=(1, 2, 3)), write("a/p2.nii.gz", values=(2,))
    with pytest.raises(SchemeNeeded) as raised:
        score_folders("a", "truth")
    assert raised.value.keyword == "reference_scheme"
    found = score_folders("a", "truth", reference_scheme="brats2023", schemes={"a": "decathlon"})
    assert [outcome.scores["core"].dice for outcome in found.outcomes] == [1, 1]


def test_several_folders_give_the_tables_of_a_batch_in_workers_too():
    for number in (1, 2, 3):
        write(f"truth/p{number}.nii.gz")
        write(f"a/test/p{number}.nii.gz", number)
        write(f"b/test/p{number}.nii.gz", 2 * number)
    assert run(f"score a/test b/test truth -o out --jobs 2 --baseline b_test {FLAGS}") == 0
    found = [(r["run"], float(r["whole_dice"])) for r in rows("out/results.csv")]
    assert found[::2] == [("a_test", 0.9), ("a_test", 0.8), ("a_test", 0.7)]
    means = [r for r in rows("out/summary.csv") if (r["region"], r["measure"]) == ("whole", "dice")]
    assert [float(row["mean"]) for row in means] == [0.8, 0.6]
    assert {row["baseline"] for row in rows("out/comparisons.csv")} == {"b_test"}


def three_raters():
    for number in (1, 2):
        for shift, rater in enumerate(("ann", "bob", "cy")):
            write(f"{rater}/p{number}_{rater}.nii.gz", 2 * shift)
        write(f"unet/p{number}.nii.gz", 3)


def test_raters_are_scored_in_pairs_and_predictions_against_each_and_all():
    three_raters()
    assert run(f"score unet ann --rater bob --rater cy -o out --rano {FLAGS}") == 0
    found = {(r["run"], r["reference"]): float(r["whole_dice"]) for r in rows("out/raters.csv")}
    assert found == {
        **{("bob", "ann"): 0.8, ("cy", "ann"): 0.6, ("cy", "bob"): 0.8},
        **{("unet", "ann"): 0.7, ("unet", "bob"): 0.9, ("unet", "cy"): 0.9},
        ("unet", "consensus"): 0.9,
    }
    first, _ = rows("out/results.csv")
    assert first["whole_dice"] == "0.9"
    assert first["reference_measurable_lesions"] == "0"
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "cy and ann" in page
    assert "unet against consensus" in page


def test_raters_need_no_predictions_and_may_lack_a_case():
    three_raters()
    Path("ann/p2_ann.nii.gz").unlink()
    found = score_folders([], ["ann", "bob", "cy"], reference_scheme="brats2023")
    assert [o.run for o in found.outcomes if o.case == "p2"] == ["cy and bob"]
    assert "ann has no file, or none that is certain, for 1 of 2 cases." in found.notes


@pytest.mark.parametrize(
    ("ann", "bob", "paired"),
    [
        ("p1/v1 p2/v1 p2/v2", "p1/v1 p2/v1 p1/v2", ["p1_v1", "p2_v1"]),
        ("p1/v1 p2/v2 p3/v3", "p2/v1 p1/v2 p3/v3", ["p3_v3"]),
        ("p1/v1 p2/v1", "p2/v1", ["p2_v1"]),
        ("first/p1 first/p2", "second/p1 second/p2", ["p1", "p2"]),
    ],
)
def test_raters_are_paired_on_the_same_patients_visit(ann, bob, paired):
    for rater, cases in (("ann", ann), ("bob", bob)):
        for case in cases.split():
            write(f"{rater}/{case}/seg.nii.gz")
    assert list(dice_of(score_folders([], ["ann", "bob"], **SCHEMES))) == paired


def test_a_case_that_only_two_raters_have_is_said_to_have_no_majority(capsys):
    three_raters()
    Path("cy/p2_cy.nii.gz").unlink()
    found = score_folders("unet", ["ann", "bob", "cy"], **SCHEMES)
    assert ["no majority" in " ".join(one.notes) for one in found.outcomes] == [False, True]
    assert run("fuse ann bob cy -o fused --labels brats2023") == 0
    assert "In 1 case(s): Two segmentations have no majority" in capsys.readouterr().err


def test_numbered_cases_leave_no_name_in_the_outputs(capsys):
    write("truth/Smith.nii.gz"), write("truth/Jones.nii.gz")
    write("unet/Smith.nii.gz"), write("unet/Miller.nii.gz")
    assert run(f"score unet truth -o out --number-cases --key-file key.csv {FLAGS}") == 2
    text = b"".join(file.read_bytes() for file in Path("out").glob("*.*")).decode()
    text += "".join(capsys.readouterr())
    assert not [name for name in ("Smith", "Jones", "Miller") if name in text]
    assert [row["name"] for row in rows("key.csv")] == ["Jones", "Smith"]


def test_another_programs_table_is_kept():
    write("truth/p1.nii.gz"), write("unet/p1.nii.gz"), Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    with pytest.raises(InputError, match="overwrite"):
        score_folders("unet", "truth", "out", **SCHEMES)
    assert [file.name for file in Path("out").iterdir()] == ["results.csv"]


@pytest.mark.parametrize(
    ("name", "options", "missed", "stated"),
    [
        ("BraTS-GLI-00001-000", "", 0, "dilation 3, lesions over 50"),
        ("BraTS-MET-00001-000", "", 1, "dilation 1, lesions over 2"),
        ("BraTS-MET-00001-000", "--lesion-min-volume 8", 0, "dilation 1, lesions over 8"),
        ("BraTS-GLI-00001-000", "--lesion-rules brats2023_met", 1, "dilation 1, lesions over 2"),
    ],
)
def test_lesion_rules_follow_the_edition_or_the_options(name, options, missed, stated, capsys):
    true, found = f"truth/{name}/{name}-seg.nii.gz", f"unet/{name}.nii.gz"
    write(true, speck=True), write(found)
    assert run(f"score {found} {true} --json --labels brats2023 {options}") == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["whole"]["lesions_missed"] == missed
    assert stated in printed.err
    commands = [f"score unet truth --labels brats2023 -o out {options}"]
    if "volume" in options:
        shutil.copy(true, true.replace("seg", "t2f"))
        commands += [f"batch truth --predictions unet --prediction-labels brats2023 -o b {options}"]
    for command in commands:
        assert run(command) == 0
        output = command.split("-o ")[1].split()[0]
        (row,) = rows(f"{output}/results.csv")
        assert int(row["whole_lesions_missed"]) == missed
        assert stated in row["lesion_rules"]
        assert stated in Path(output, "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", ["majority", "staple"])
def test_files_are_fused_in_their_own_scheme(method):
    for name, shift in (("a", 0), ("b", 3), ("c", 3)):
        write(f"{name}.nii.gz", shift)
    assert (
        run(f"fuse a.nii.gz b.nii.gz c.nii.gz -o f.nii.gz --labels brats2023 --method {method}")
        == 0
    )
    assert np.array_equal(*(nibabel.load(f"{name}.nii.gz").dataobj for name in "fb"))
    assert load_labels("f.nii.gz").record.method.lower().startswith(method)


def test_folders_are_fused_case_by_case(capsys):
    three_raters()
    write("cy/p3.nii.gz")
    assert run("fuse ann bob cy -o fused --labels brats2023") == 2
    assert "p3: failed. Only cy" in capsys.readouterr().err
    assert dice_of(score_folders("fused", "bob", **SCHEMES)) == {"p1": 1, "p2": 1}


def test_no_input_is_fused_twice_or_replaced():
    write("a.nii.gz"), write("b.nii.gz")
    with pytest.raises(InputError, match="twice"):
        fuse_files(["a.nii.gz", "./a.nii.gz"], "f.nii.gz")
    with pytest.raises(InputError, match="one of the inputs"):
        fuse_files(["a.nii.gz", "b.nii.gz"], "b.nii.gz", overwrite=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("score unet ann", "Give -o OUT"),
        ("score unet ann/p1_ann.nii.gz", "only folders, or only files"),
        ("score unet nowhere -o out", "nowhere"),
        ("score unet ann -o out --json", "--json is for two files"),
        ("score unet/p1.nii.gz unet/p2.nii.gz --rano", "--rano is for folders"),
        ("score unet ann -o out", "--reference-labels SCHEME"),
        ("score unet ann -o out --lesion-dilation -1", "whole number"),
        ("score unet ann -o out --labels-of x=brats2023", "No folder is called x"),
        ("fuse ann bob -o ann/fused", "among the inputs"),
        ("fuse ann bob -o f.nii.gz", "into a folder"),
    ],
)
def test_bad_input_names_its_remedy(words, message, capsys):
    three_raters()
    assert run(words) == 2
    assert message in capsys.readouterr().err
