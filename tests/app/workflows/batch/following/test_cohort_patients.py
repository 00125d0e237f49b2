import datetime
import random
from pathlib import Path

import pytest

from gliomap.app.workflows.batch.following.cohort_patients import find_patients, name_patients
from gliomap.app.workflows.plan import Plan, plan_runs
from gliomap.core import CaseEntry, InputError


@pytest.fixture
def find(tmp_path):
    """Finds the patients of some cases' folders, and maps their names to their cases and selves."""

    def run(folders, visits="", cases=""):
        entries = [CaseEntry(f.replace("/", "_"), Path("/cohort", f), ()) for f in folders]
        tables = {}
        for name, text in (("visit_table", visits), ("case_table", cases)):
            if text:
                tables[name] = tmp_path / f"{name}.csv"
                tables[name].write_text(text.replace(" | ", "\n"))
        plan = Plan(tmp_path, plan_runs(["asc"]), follow=True, **tables)
        run.patients, run.notes = find_patients(entries, plan)
        names = name_patients(run.patients, entries, [entry.id for entry in entries])
        exams = ([folders[at] for at in patient.exams] for patient in run.patients)
        return dict(zip(names, exams, strict=True))

    return run


@pytest.mark.parametrize(
    ("name", "folders"),
    [
        ("p01", ["p01-visit2", "p01-visit10"]),
        ("sub-01", ["sub-01/ses-1", "sub-01/ses-2"]),
        ("sub-01", ["sub-01/ses-pre", "sub-01/ses-post"]),
        ("anna", ["anna/2021-03-04", "anna/2021-03-09"]),
        ("Patient-001", ["Patient-001/week-000", "Patient-001/week-013"]),
        ("BraTS-GLI-00005", ["BraTS-GLI-00005-100", "BraTS-GLI-00005-101"]),
        ("visit1", ["visit1", "visit2"]),
        ("Anna", ["Anna/Visit_2021-03-04", "Anna/Visit_2021-06-01"]),
        ("anna", ["anna-baseline-2021-03-04", "anna-followup-2021-06-01"]),
        ("anna", ["visit1/anna", "visit2/anna"]),
    ],
)
def test_a_patient_is_named_by_what_the_cases_share(find, name, folders):
    assert find(folders[::-1]) == {name: folders}


def test_tables_outrank_names_and_add_to_each_other(find):
    found = find(
        ["x", "y", "a-visit1", "a-visit2", "b-visit1", "b-visit2"],
        cases="case,flair,patient,date | y,f.nii,P,2020-01-01 | x,f.nii,p, | b-visit1,,B1,",
        visits="case,patient,date | x,,2020-02-01 | A visit2,Anna, | b-visit2,B2,",
    )
    assert found == {
        "P": ["y", "x"],
        "Anna": ["a-visit1", "a-visit2"],
        "B1": ["b-visit1"],
        "B2": ["b-visit2"],
    }
    dates = [visit.date for visit in find.patients[0].visits]
    assert dates == [datetime.date(2020, 1, 1), datetime.date(2020, 2, 1)]


def test_a_table_of_cases_may_call_them_subjects(find):
    find(["a-visit1", "a-visit2"], cases="subject,flair,date | a-visit2,f.nii,2020-02-01")
    assert find.patients[0].visits[1].date == datetime.date(2020, 2, 1)


def test_a_row_that_fits_two_cases_is_given_to_neither(find):
    find(["a/visit1", "a/visit2", "b/visit1"], "case,steroids | visit1,none | visit2,none")
    assert [visit.steroids for one in find.patients for visit in one.visits] == [None, "none", None]
    assert "line 2" in find.notes[0]


def test_any_assignment_by_a_table_is_followed(find):
    rng = random.Random(0)
    for _ in range(20):
        folders = [f"{name}-visit{number}" for name in "abc" for number in (1, 2, 3)]
        owner = {folder: rng.choice("PQRS") for folder in rng.sample(folders, len(folders))}
        found = find(folders, " | ".join(["case,patient", *map(",".join, owner.items())]))
        assert {folder: name for name in found for folder in found[name]} == owner


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,weight | a,1", "no header"),
        ("case,date | c,2020-01-01", "names no case of this batch"),
        ("case,date | a-visit1,2020-02-30", "line 2 has no valid date"),
        ("case,date | a-visit1,01.02.2020", "year first"),
        ("case,date | ,2020-02-03", "line 2 names no case"),
        ("case,steroids | a-visit1,4 mg", "none, stable, increased"),
        ("case,baseline | a-visit1,yes | a-visit2,x", "two baselines"),
        ("case,rt_end | a-visit1,2020-01-01 | a-visit2,2020-01-02", "differ in the radiotherapy"),
    ],
)
def test_a_bad_table_is_refused_without_quoting_it(find, table, message):
    with pytest.raises(InputError, match=message) as refusal:
        find(["a-visit1", "a-visit2"], table)
    assert "2020" not in str(refusal.value)
