import pytest

from gliomap.app.workflows.plan import plan_runs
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
