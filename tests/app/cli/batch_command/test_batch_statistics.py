import pytest

pytestmark = pytest.mark.usefixtures("in_process")


def test_hidden_patients_and_subgroups_hold_over_two_batches(
    rows, gliomap, make_case, predict, cohort, out, tmp_path
):
    names = ("anna-visit1", "anna-visit2", "bert", "cora")
    for name in names:
        make_case(f"cohort/{name}")
        predict(name)
    table = tmp_path / "sites.csv"
    table.write_text("case,site\nanna-visit1,north\nbert,north\ncora,south\n")
    runs = [f"--predictions={run}={tmp_path / 'tool'}" for run in "ab"]
    options = ["-o", out, *runs, "--number-cases", "--baseline=b", "--primary=core_dice"]
    status, _, err = gliomap("batch", cohort, *options, "--covariates", table)
    assert status == 0
    assert "1 case(s) have no row of covariates: case-0002." in err
    [test] = [row for row in rows(out, "comparisons.csv") if row["p_holm"]]
    cells = [test[name] for name in ("run", "baseline", "region", "n", "patients")]
    assert cells == ["a", "b", "core", "4", "3"]
    levels = {row["level"]: row["n"] for row in rows(out, "subgroups.csv")}
    assert levels == {"north": "2", "(other)": "1", "(missing)": "1"}
    assert 'id="subgroups"' in (out / "report.html").read_text("utf-8")
    assert not [p for p in out.rglob("*.*") if p.is_file() and b"anna-" in p.read_bytes()]

    assert gliomap("batch", cohort / "cora", *options).status == 0
    assert [row["patient_group"] for row in rows(out)][::2] == ["2", "2", "3", "1"]
    assert rows(out, "summary.csv")[0]["patients"] == "3"
    assert not (out / "subgroups.csv").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--baseline=x", "one of: asc"),
        ("--primary=x", "whole_dice"),
        ("--covariates=x", "CSV file"),
    ],
)
def test_a_bad_option_is_refused_before_the_work(gliomap, case, out, option, message):
    status, _, err = gliomap("batch", case, "-o", out, option)
    assert (status, message in err, out.exists()) == (2, True, False)


def test_a_users_own_summary_is_kept(gliomap, case, out):
    out.mkdir(parents=True)
    (out / "summary.csv").write_text("mine")
    status, _, err = gliomap("batch", case, "-o", out)
    assert (status, "--overwrite" in err, [p.name for p in out.iterdir()]) == (
        2,
        True,
        ["summary.csv"],
    )
