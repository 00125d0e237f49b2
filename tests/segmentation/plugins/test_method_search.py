import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest

from gliomap.core import InputError, Region, score
from gliomap.segmentation import MethodFailed, list_methods, segment
from gliomap.segmentation.registry import METHODS, known_methods, method_names

GOOD = "def run(scan):\n    return scan.images['FLAIR'] > 600\n"


@pytest.mark.parametrize("name", ["bright", "hotspots", "mixture"])
def test_the_examples_methods_find_the_tumor(example_package, case, name):
    assert name not in known_methods()
    result = segment(case, name)
    assert score(result.labels, case.reference)[Region.WHOLE].dice > 0.5
    assert result.provenance.items() >= {"method": name, "package": "gliomap-example 1.0"}.items()
    assert name in known_methods()


def test_the_built_in_methods_are_entry_points_too():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))
    points = project["project"]["entry-points"]["gliomap.methods"]
    assert {name: EntryPoint(name, text, "").load() for name, text in points.items()} == METHODS


def test_stale_entry_points_of_gliomap_do_no_harm(add_package):
    folder = add_package("stale", "", asc="gone", removed="gone").parent / "stale-2.0.dist-info"
    (folder / "METADATA").write_text("Name: gliomap\nVersion: 0.1\n")
    assert list_methods() == METHODS


def test_each_broken_method_fails_alone(add_package, add_program, case, bright):
    add_package("fine", GOOD + "NUMBER = 5", good="run", number="NUMBER", absent="nothing")
    add_package("needy", "import no_such_library", needy="run")
    add_package("quits", "raise SystemExit(1)", quits="run")
    add_package("rival", GOOD, asc="run", twice="run", **{"a/b": "run"})
    add_program("twice", "")
    assert "needy" in method_names()
    assert np.array_equal(segment(case, "good").labels.mask(Region.WHOLE), bright)
    assert "rival" not in sys.modules
    says = {
        "number": "of the package fine .* type int",
        "absent": "AttributeError",
        "needy": "No module named 'no_such_library'",
        "quits": "tried to exit",
        "asc.rival": "one of gliomap's own",
        "twice": "rival and your settings",
        "a/b": "its name must be",
    }
    methods = list_methods()
    assert {name for name, method in methods.items() if method.problem} == says.keys()
    assert methods["asc"] is METHODS["asc"]
    for name, cause in says.items():
        with pytest.raises(MethodFailed, match=f"The method {name} .*{cause}"):
            segment(case, name, level=1)
    with pytest.raises(InputError, match=r"no method 'god'.*forest.*good"):
        segment(case, "god")


def test_the_working_folder_brings_no_package(add_package, monkeypatch):
    folder = add_package("planted", GOOD, planted="run").parent
    assert "planted" in method_names()
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend("")
    assert "planted" not in method_names()
