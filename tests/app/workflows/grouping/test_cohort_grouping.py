import pytest

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.workflows.grouping.cohort_grouping import CohortGrouping, named_entry
from gliomap.core import InputError


@pytest.fixture
def group(tmp_path):
    def run(ids, table=None, earlier=(), names=None, **options):
        if table:
            options["covariates"] = tmp_path / "c.csv"
            options["covariates"].write_text(table.replace(" | ", "\n"), "utf-8")
        cases = dict(zip((names or ids).split(), map(named_entry, ids.split()), strict=True))
        return CohortGrouping(AnalysisOptions(**options)).group(cases, earlier)

    return run


def levels(found):
    return {f"{g.covariate} {g.level}": " ".join(sorted(g.cases)) for g in found.subgroups}


@pytest.mark.parametrize(
    ("ids", "options", "expected"),
    [
        ("BraTS-GLI-00007-000 x BraTS2021_00007 a-visit1 a-visit2", {}, [1, 2, 1, 3, 3]),
        ("k1a k2a k1b", {"patient_pattern": r"^k\d"}, [1, 2, 1]),
        ("a b c", {"table": "case,patient | a,Ann | c,ann"}, [1, 2, 1]),
        ("p1_x p10_x p1_y", {"table": "patient,age | P1,3 | p10,4"}, [1, 2, 1]),
        ("a-visit1 a-visit2", {"table": "case,patient | a-visit1,x | a-visit2,y"}, [1, 2]),
    ],
)
def test_patients_come_from_names_a_pattern_or_the_table(group, ids, options, expected):
    assert list(group(ids, **options).patients.values()) == expected


def test_absent_cases_keep_their_patients_and_present_ones_can_be_corrected(group):
    before = {"a": 1, "b": 1, "c": 2, "d": 2, "e-visit1": 3, "f": 4}
    earlier = [Outcome(case, "asc", patient_group=number) for case, number in before.items()]
    found = group("e-visit2 a c d", earlier=earlier).patients
    assert found == {"e-visit2": 1, "e-visit1": 1, "a": 2, "b": 2, "c": 3, "d": 4, "f": 5}


def test_categories_codes_and_numbers(group):
    table = (
        "Case;IDH;grade;age;steroids | a;+;2;30,5 y;none | b;+;2,0;41 y;None | c;-;4;52 y;high | "
        "d;-;4;63 y;high | e;NA;4;;low | z;+;2;1 y;low"
    )
    found = group("a b c d e f", table)
    assert levels(found) == {
        **{"IDH +": "a b", "IDH -": "c d", "IDH (missing)": "e f"},
        **{"grade 2": "a b", "grade 4": "c d e", "grade (missing)": "f"},
        **{"age <= 46.5": "a b", "age > 46.5": "c d", "age (missing)": "e f"},
        **{"steroids none": "a b", "steroids high": "c d"},
        **{"steroids (other)": "e", "steroids (missing)": "f"},
    }
    assert found.notes == [
        "1 case(s) have no row of covariates: f.",
        "1 row(s) of covariates fit no one case: c.csv, line 7.",
    ]


def test_a_stray_word_among_numbers_is_missing_and_said(group):
    found = group("a b c d e", "case,kps | a,70 | b,80 | c,90 | d,100 | e,>89")
    assert levels(found) == {"kps <= 85": "a b", "kps > 85": "c d", "kps (missing)": "e"}
    assert "1 value(s) of kps" in found.notes[0]


def test_hidden_names_are_matched_and_nothing_identifying_is_shown(group):
    table = (
        "case,who,MRN,seen,site | anna-visit1,Anna,7701,2020-01-02,x | "
        "anna-visit2,Anna,7701,2020-01-02,x | bert,Bert,7702,2021-03-04,x | "
        "case-0004,Cora,7703,2021-03-04,y | dora,Dora,7704,2021-03-04,y"
    )
    names = "case-0001 case-0002 case-0003 case-0004 case-0005"
    found = group("anna-visit1 anna-visit2 bert cora emil", table, names=names)
    assert list(found.patients.values()) == [1, 1, 2, 3, 4]
    assert levels(found)["site x"] == "case-0001 case-0002 case-0003"
    assert {group.covariate for group in found.subgroups} == {"site"}
    assert not [w for w in ("anna", "emil", "dora", "770", "202") if w in repr(found).lower()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "who,age | a,1"}, "no header with the column case"),
        ({"table": "case,age | x,1"}, "names no case of this cohort"),
        ({"table": "case,age | a,1 | a,2"}, "line 3 repeats"),
        ({"table": "case,age | a,1 | A,2"}, "are of one case"),
        ({"table": "case,age,age | a,1,2"}, "same name"),
        ({"table": "case,age | a,1,2"}, "more cells"),
        ({"table": "case," + ",".join(f"c{n}" for n in range(41))}, "over 40"),
        ({"covariates": "absent.csv"}, "cannot read it"),
        ({"patient_pattern": "a"}, "does not match b"),
    ],
)
def test_bad_input_is_refused(group, options, message):
    with pytest.raises(InputError, match=message):
        group("a b", **options)


def test_names_and_record_numbers_are_known_by_their_headings(group):
    hidden = "pt_name,Name of patient,PatientsName,AccessionNumber,hospital_number,OtherPatientIDs"
    kept = ["site_name", "ManufacturerModelName", "lesion number", "hospital"]
    rows = (f"{case}{f',{cell}' * 10}" for case, cell in zip("abcd", "xxyy", strict=True))
    found = group("a b c d", " | ".join([f"case,{hidden},{','.join(kept)}", *rows]))
    assert {one.covariate for one in found.subgroups} == {*kept}
