"""A newcomer can find a thing by its name, and by opening folders."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("app", "core", "examples", "sample_data", "segmentation")
MODULES = [path for name in PACKAGES for path in (ROOT / name).rglob("[!_]*.py")]
MODULES = [path for path in MODULES if "build" not in path.relative_to(ROOT).parts]  # left by pip
MAX_MODULES_IN_FOLDER = 18


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_modules_share_a_name():
    assert not repeated(path.name for path in MODULES)


def test_no_two_classes_share_a_name():
    nodes = (node for path in MODULES for node in ast.parse(path.read_bytes()).body)
    assert not repeated(node.name for node in nodes if isinstance(node, ast.ClassDef))


def test_folders_stay_small():
    [(folder, count)] = Counter(path.parent for path in MODULES).most_common(1)
    assert count <= MAX_MODULES_IN_FOLDER, folder


def test_the_tests_mirror_the_source():
    tests = ROOT / "tests"
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    mirrored = {place for path in MODULES for place in (path.with_suffix(""), *path.parents)}
    assert not [folder for folder in folders if ROOT / folder not in mirrored]
