import csv
import time

import pytest

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.workflows.cohort_summary import save_summary
from gliomap.core import InputError, OverwriteNeeded, Region, RegionScores


def outcomes(runs="ab"):
    return [
        Outcome(
            f"p{n // 2}-visit{n % 2}",
            run,
            scores={Region.WHOLE: RegionScores(n / 99 + place / 9, 0, 0, 0, 0, 3.0, 5.0, n)},
        )
        for n in range(60)
        for place, run in enumerate(runs)
    ]


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def test_outcomes_alone_give_the_same_bytes_at_any_time(tmp_path, monkeypatch):
    save_summary(outcomes(), tmp_path / "one")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 1e7)
    save_summary(outcomes(), tmp_path / "two")
    one, two = contents(tmp_path / "one"), contents(tmp_path / "two")
    assert {"report.html", "summary.tex", "figures/bland_altman.pdf", "figures/dice.svg"} < {*one}
    assert {name for name in one if one[name] != two[name]} <= {"report.html"}  # it has the date
    row = next(csv.DictReader(one["comparisons.csv"].decode().splitlines()))
    assert (row["n"], row["patients"]) == ("60", "30")
    assert float(row["p"]) == pytest.approx(2 / 2**30, rel=1e-5)


def test_outdated_files_go_and_changed_ones_stay(tmp_path):
    save_summary(outcomes(), tmp_path)
    edited = tmp_path / "figures" / "differences.svg"
    edited.write_text(edited.read_text().replace("Whole", "Entire"))
    with pytest.raises(OverwriteNeeded, match=r"differences\.svg"):
        save_summary(outcomes("a"), tmp_path)
    save_summary(outcomes("a"), tmp_path, overwrite=True)
    assert "Entire" in edited.read_text()
    assert not {"comparisons.csv", "figures/differences.pdf"} & {*contents(tmp_path)}


@pytest.mark.parametrize(
    ("given", "baseline", "message"),
    [
        ([], None, "no outcomes"),
        (outcomes("aa"), None, "only one"),
        (outcomes(), "c", "one of: a, b"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, given, baseline, message):
    with pytest.raises(InputError, match=message):
        save_summary(given, tmp_path / "out", AnalysisOptions(baseline))
    assert not (tmp_path / "out").exists()
