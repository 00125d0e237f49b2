import csv
import time
from dataclasses import replace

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


def compared(given, folder, options=None):
    save_summary(given, folder, options)
    with (folder / "comparisons.csv").open(encoding="utf-8-sig") as file:
        return {row["measure"]: (row["n"], row["patients"]) for row in csv.DictReader(file)}


def test_a_pattern_joins_cases_that_a_batch_has_grouped(tmp_path):
    numbers = {"k1a": 1, "k1b": 2, "k2a": 3, "x": 3, "y": 4}
    scores = outcomes()[0].scores
    given = [
        Outcome(case, run, scores=scores, patient_group=number)
        for case, number in numbers.items()
        for run in "ab"
    ]
    assert compared(given, tmp_path, AnalysisOptions(patient_pattern=r"^k\d"))["dice"] == ("5", "3")


def test_lesion_wise_scores_by_other_rules_are_no_pair(tmp_path):
    scores = {Region.WHOLE: replace(outcomes()[0].scores[Region.WHOLE], lesion_dice=0.5)}
    rules = {"a": ["one", "one", "one"], "b": ["one", "other", ""]}
    given = [
        Outcome(case, run, scores=scores, lesion_rules=text)
        for run, own in rules.items()
        for case, text in zip("xyz", own, strict=True)
    ]
    found = compared(given, tmp_path)
    assert (found["dice"], found["lesion_dice"]) == (("3", "3"), ("2", "2"))
