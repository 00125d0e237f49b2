import gc
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# As on the command line. The workers fill the cores, and BLAS's idle threads would spin on them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """No test sees or changes the user's recent cases and autosaved edits."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("GLIOMAP_HOME", str(home))
    return home


def _metadata(name, version, methods):
    lines = "".join(f"{method} = {target}\n" for method, target in methods.items())
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    return {
        f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{folder}/entry_points.txt": f"[gliomap.methods]\n{lines}",
        f"{folder}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{folder}/RECORD": "",
    }


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    """A folder into which pip has installed the example package.

    Its wheel is packed here, since a build backend would have to be downloaded.
    """
    source, site = (
        Path(__file__).parents[1] / "examples/gliomap-example",
        tmp_path_factory.mktemp("site"),
    )
    project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    methods = project["entry-points"]["gliomap.methods"]
    wheel = (
        tmp_path_factory.mktemp("wheel") / f"gliomap_example-{project['version']}-py3-none-any.whl"
    )
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in source.glob("gliomap_example/*.py"):
            archive.write(file, file.relative_to(source))
        for name, text in _metadata(project["name"], project["version"], methods).items():
            archive.writestr(name, text)
    options = ["--quiet", "--no-index", "--no-deps", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "-t", site, wheel], check=True
    )
    return site


@pytest.fixture
def found_methods(monkeypatch):
    """What gliomap has found of other packages' methods, which is forgotten after the test."""
    monkeypatch.setattr("gliomap.segmentation.registry._found", found := {})
    return found


@pytest.fixture
def example_package(example_site, found_methods, monkeypatch):
    monkeypatch.syspath_prepend(example_site)


@pytest.fixture
def add_package(tmp_path_factory, found_methods, monkeypatch):
    """Lays out a package of one module as installed, and returns the module's file."""
    site, names = tmp_path_factory.mktemp("site"), []

    def add(name, source, **methods):
        targets = {method: f"{name}:{target}" for method, target in methods.items()}
        for file, text in {**_metadata(name, "2.0", targets), f"{name}.py": source}.items():
            (site / file).parent.mkdir(exist_ok=True)
            (site / file).write_text(text, encoding="utf-8")
        os.utime(site, (len(names), len(names)))  # the search is cached by a folder's time
        monkeypatch.syspath_prepend(site)
        names.append(name)
        return site / f"{name}.py"

    yield add
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def add_program(user_home, found_methods):
    """Adds a Python script to the settings as a method, and returns its file."""

    def add(name, source, *arguments, **keys):
        script, settings = user_home / f"{name}.py", user_home / "settings.toml"
        script.write_text(source, encoding="utf-8")
        keys = {
            "command": [sys.executable, str(script), *map(str, arguments)],
            "scheme": "1=whole",
        } | keys
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        before = settings.read_text(encoding="utf-8") if settings.exists() else "version = 1\n"
        settings.write_text(f"{before}[methods.{name}]\n{lines}", encoding="utf-8")
        settings.chmod(0o600)
        return script

    return add


@pytest.fixture
def no_garbage_collection():
    """Leaves objects to reference counting, so that what a cycle holds stays alive."""
    gc.disable()
    yield
    gc.enable()
