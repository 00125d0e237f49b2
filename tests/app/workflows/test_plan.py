from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gliomap.app.workflows.plan import Plan, plan_runs
from gliomap.core import InputError


def test_a_setting_goes_to_the_methods_that_have_it():
    runs = plan_runs(["asc", "kmeans", "asc"], {"similarity": "conn"})
    assert [(run.name, run.settings) for run in runs] == [
        ("asc_similarity-conn", {"similarity": "conn"}),
        ("kmeans", {}),
    ]


def test_a_setting_that_no_method_has_is_refused():
    with pytest.raises(InputError, match="similarity"):
        plan_runs(["kmeans"], {"similarity": "conn"})


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (["asc:seed=0..2"], ["asc", "asc_seed-1", "asc_seed-2"]),
        (["asc", "asc:seed=0"], ["asc"]),
        (["asc:seed=1,clusters=16"], ["asc_clusters-16_seed-1"]),
        (
            ["asc:similarity=conn,geo-hybrid:seed=0, 7"],
            ["asc_similarity-conn", "asc_similarity-conn_seed-7", "asc", "asc_seed-7"],
        ),
        (["fcm:fuzziness=1.25"], ["fcm_fuzziness-1.25"]),
        (["mine=asc:clusters=16:seed=1,2", "k=kmeans"], ["mine_seed-1", "mine_seed-2", "k"]),
        (
            [r"forest:model=C:\a,b/old.model", "forest:model=new.model"],
            ["forest_old", "forest_new"],
        ),
    ],
)
def test_parameter_sets(texts, names):
    assert [run.name for run in plan_runs(texts)] == names


def test_a_methods_own_setting_wins():
    runs = plan_runs(["asc:seed=1", "kmeans"], {"seed": 2})
    assert [run.settings for run in runs] == [{"seed": 1}, {"seed": 2}]


def test_predictions_are_named_after_their_folder(tmp_path):
    (tmp_path / "lr=0.1").mkdir()
    runs = plan_runs([], {}, [tmp_path / "lr=0.1", f"unet={tmp_path}"])
    assert [(run.name, run.predictions) for run in runs] == [
        ("lr=0.1", tmp_path / "lr=0.1"),
        ("unet", tmp_path),
    ]


@pytest.mark.parametrize(
    ("texts", "folders", "message"),
    [
        (["magic"], [], "no method 'magic'"),
        (["asc:conn"], [], "sets no parameter"),
        (["asc:sead=1"], [], "no parameter sead"),
        (["asc:seed=x"], [], "seed cannot be 'x'"),
        (["asc:seed=3..1"], [], "seed cannot be '3..1'"),
        (["asc:seed=0..2000000000"], [], "2,000,000,001 runs"),
        (["asc:seed=1..400:clusters=8..64"], [], "22,800 runs"),
        (["forest"], [], "model is needed"),
        (["..=asc"], [], "cannot be called"),
        (["asc"], ["other/ASC"], "cannot be called"),
        ([], ["a/out", "b/out"], "NAME=FOLDER"),
    ],
)
def test_mistakes(tmp_path, texts, folders, message):
    with pytest.raises(InputError, match=message):
        Plan(tmp_path, plan_runs(texts, {}, folders))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(["asc", "forest", "seed", "model", "..", *"=:,1-/ \0²"])))
def test_any_text_gives_folders_in_the_output_or_a_message(pieces):
    with suppress(InputError):
        plan = Plan(Path("out"), plan_runs(["".join(pieces)]))
        assert all(plan.folder(run).resolve().parent == Path("out").resolve() for run in plan.runs)


def test_an_optional_file_counts_only_if_it_is_given():
    def mine(scan, weights: Path | None = None):
        return scan

    assert plan_runs([mine])[0].files() == {}
    assert plan_runs([mine], {"weights": "a.pt"})[0].files() == {"weights": "a.pt"}
