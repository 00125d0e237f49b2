"""The manual's examples work, what it imports exists, and its table of schemes is true."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

from gliomap.core import SCHEMES, Modality, Region, find_cases, load_case, save_image, save_labels
from gliomap.core.io.roles.file_names import role_of
from gliomap.sample_data import synthetic_case

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INPUTS = (ROOT / "docs/reference/inputs.md").read_text(encoding="utf-8")


def python_of(page):
    text = page.read_text(encoding="utf-8")
    return "".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


def test_the_researchers_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(python_of(ROOT / "docs/tutorials/researcher.md"), names)
    assert names["scores"][Region.WHOLE].dice > 0.8
    assert Path("labels.nii.gz").exists()
    cohort = [load_case(entry) for entry in find_cases("cohort")]
    assert [case.id for case in cohort] == ["p0", "p1", "p2"]
    assert all(case.reference and len(case.scan.images) == 4 for case in cohort)


def test_the_page_on_memory_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = synthetic_case(spacing=4.0)
    for name, image in case.scan.images.items():
        save_image(image, case.scan.geometry, f"{name.lower()}.nii.gz")
    save_labels(case.reference, "seg.nii.gz", scheme="brats2023")
    names = {}
    exec(python_of(ROOT / "docs/how-to/work-in-memory.md"), names)
    assert names["table"].dice[0] > 0.7


def test_the_page_on_own_methods_runs():
    exec(python_of(ROOT / "docs/how-to/add-a-method.md"), names := {})
    assert names["result"].provenance["method"] == "BisectingKMeans"


@pytest.mark.parametrize("page", [p for p in PAGES if python_of(p)], ids=lambda page: page.name)
def test_imports_resolve(page):
    imported = [
        (node.module, alias.name)
        for node in ast.walk(ast.parse(python_of(page)))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gliomap")
        for alias in node.names
    ]
    assert imported
    assert [(m, name) for m, name in imported if not hasattr(import_module(m), name)] == []


def test_the_example_settings_give_their_roles(tmp_path, monkeypatch):
    monkeypatch.setenv("GLIOMAP_HOME", str(tmp_path))
    names = ("nav_late", "t2_map")
    assert [role_of(name) for name in names] == [None, None]
    settings = re.search(r"^```toml\n(.*?)^```", INPUTS, re.MULTILINE | re.DOTALL)[1]
    (tmp_path / "settings.toml").write_text(settings, encoding="utf-8")
    assert [role_of(name) for name in names] == [Modality.T1C, Modality.T2]


def test_the_table_of_schemes_has_every_edition():
    listed = {}
    for heading, row in re.findall(
        r"^\| (`(?:brats|decathlon).*?) \|(.*)\|$", INPUTS, re.MULTILINE
    ):
        cells = {value: cell.strip() for value, cell in enumerate(row.split("|"), start=1)}
        names = re.findall(r"`(\w+)`", heading)
        for name in names:
            listed[names[0] + name if name.startswith("_") else name] = cells
    assert listed.keys() == SCHEMES.keys()
    for name, cells in listed.items():
        meanings = SCHEMES[name].meanings
        assert {value for value, cell in cells.items() if cell} == meanings.keys()
        assert all(cells[value] in words for value, words in meanings.items())


@pytest.mark.parametrize(
    "start", [ROOT / "README.md", ROOT / "docs/index.md"], ids=lambda p: p.name
)
def test_every_page_is_linked_from(start):
    links = re.findall(r"\]\(([\w/-]+\.md)", start.read_text(encoding="utf-8"))
    assert set(PAGES[1:]) - {start} <= {start.parent / link for link in links}
