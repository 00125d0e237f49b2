"""A table holds what pandas reads from the CSV file."""

import sys

import pandas as pd
import pytest

from gliomap.app.reports.cohort.outcomes import Outcome, Outcomes, write_table
from gliomap.app.reports.follow_up.follow_up_files import save_follow_up
from gliomap.core import InputError, LabelMap, Region, measure, save_measurements, score, volumes
from gliomap.core.io.files.comments import CHECKSUM_KEY
from gliomap.sample_data import synthetic_series
from gliomap.segmentation import follow


def assert_as_file(table, path):
    read = pd.read_csv(path).drop(columns=CHECKSUM_KEY)
    pd.testing.assert_frame_equal(table, read, atol=1e-6)


def test_scores(phantom):
    whole = LabelMap(phantom.tissues, phantom.geometry, frozenset({Region.WHOLE}))
    scores = score(whole, phantom.labels)
    table = scores.to_pandas()
    assert table.region.tolist() == ["whole", "core", "enhancing"]
    assert table.iloc[0, 1:].to_dict() == vars(scores[Region.WHOLE])
    assert table.iloc[1:, 1:].isna().all(axis=None)
    assert scores == dict(scores)
    assert str(scores) == str(dict(scores))


def test_measurements(phantom, tmp_path):
    save_measurements(found := measure(phantom.labels), tmp_path / "a.csv")
    assert_as_file(found.to_pandas(), tmp_path / "a.csv")


def test_a_follow_up(tmp_path):
    cases = synthetic_series(spacing=4.0, exams=2)
    follow_up = follow(cases, [case.reference for case in cases])
    save_follow_up(follow_up, tmp_path / "a.csv")
    assert_as_file(follow_up.to_pandas(None), tmp_path / "a.csv")
    assert follow_up.to_pandas().days.tolist() == [0, 84]
    assert follow_up.to_pandas("lesion").date.isna().all()
    assert follow_up.to_pandas(identify=True).date[0] == str(cases[0].exam.date)
    with pytest.raises(InputError, match="lesion"):
        follow_up.to_pandas("lesions")


def test_outcomes(phantom, tmp_path):
    labels = phantom.labels
    done = Outcome(
        "a", "fcm", None, 1.5, volumes(labels), score(labels, labels), parameters={"m": 2.5}
    )
    outcomes = Outcomes([done, Outcome("b", "fcm", InputError("No FLAIR."))])
    write_table(outcomes, tmp_path / "results.csv")
    assert_as_file(outcomes.to_pandas(), tmp_path / "results.csv")
    assert "whole_dice" in Outcomes().to_pandas()
    assert "1.000 (1)" in outcomes._repr_html_()


def test_without_pandas(phantom, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        measure(phantom.labels).to_pandas()
