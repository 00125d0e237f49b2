import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path

import nibabel as nib
import numpy as np
import psutil
import pytest

from gliomap.core import Cancelled, Geometry, InputError, Progress, Tissue
from gliomap.segmentation import MethodFailed, list_methods, segment
from gliomap.segmentation.plugins.program_method import _turned

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs use signals")

LIKE_NNUNET = """
import json, os, sys, nibabel as nib, numpy as np
source, target, report, *rest = sys.argv[1:]
flair = nib.load(f"{source}/case_0003.nii.gz")
labels = (np.asarray(flair.dataobj) > 600).astype("u1") * 3
nib.save(nib.Nifti1Image(labels, flair.affine), f"{target}/case.nii.gz")
open(f"{target}/plans.json", "w").close()
seen = [sorted(os.listdir(source)), nib.aff2axcodes(flair.affine), os.stat(".").st_mode & 0o777]
json.dump([*seen, rest], open(report, "w"))
"""
# Its child leaves the session and ignores a request to stop, as a stubborn server would.
HANGS = """
import os, signal, sys, time
print("loading\\nstill loading", file=sys.stderr, flush=True)
if not os.fork():
    os.setsid()
    if len(sys.argv) > 2:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open(sys.argv[1] + ".new", "w").write(f"{os.getpid()} {os.getppid()}")
    os.rename(sys.argv[1] + ".new", sys.argv[1])
time.sleep(120)
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The folder of temporary files, which every test must leave empty."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not any(folder.iterdir()))


def wait_until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def living(processes):
    return [one for one in processes if one.status() != psutil.STATUS_ZOMBIE]


def have_ended(file):
    pids = set(map(int, file.read_text().split()))
    living = psutil.process_iter(["status"])
    return not any(p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE for p in living)


def test_a_program_gets_neutral_files_and_its_words_as_they_are(
    add_program, case, bright, tmp_path
):
    words = ["$(touch x); a b", "*", '{"a": 1}', "{{t1}}"]
    arguments = ("{input}", "{output}", tmp_path / "seen", *words)
    add_program("net", LIKE_NNUNET, *arguments, scheme="brats2023", orientation="SLP", strip=True)
    result = segment(replace(case, id="Smith", private=True), "net")
    assert np.array_equal(result.labels.tissues, bright * Tissue.ENHANCING)
    assert result.provenance == {"method": "net"}
    assert json.loads((tmp_path / "seen").read_text()) == [
        [f"case_000{index}.nii.gz" for index in range(4)],
        ["S", "L", "P"],
        0o700,
        [*words[:3], "{t1}"],
    ]


def test_every_orientation_holds_the_same_voxels():
    affine = np.diag([1.0, -2, 3, 1])[[1, 2, 0, 3]]
    grid = Geometry((3, 4, 5), affine)
    corners = {grid.to_world(at) for at in product((0, 2), (0, 3), (0, 4))}
    for directions in (d for axes in permutations(["LR", "PA", "IS"]) for d in product(*axes)):
        turned = _turned(grid, "".join(directions))
        assert nib.aff2axcodes(turned.affine) == directions
        assert {
            turned.to_world(at) for at in product(*((0, n - 1) for n in turned.shape))
        } == corners


@pytest.mark.parametrize(
    ("source", "says"),
    [
        (
            "sys.exit('x\\n' * 5000 + '\\33[2JCUDA is out')",
            r"(?s)status 1. .*\nx\n \[2JCUDA is out$",
        ),
        ("print('done')", r"(?s)wrote no labels.*done"),
        ("open(sys.argv[2], 'w').write('junk')", r"failed: .*output/case.nii.gz"),
        ("shutil.copy(sys.argv[1], sys.argv[2])", r"failed: .*case.nii.gz"),
    ],
)
def test_a_failure_shows_the_end_of_the_output(add_program, case, source, says, scratch):
    add_program("net", f"import shutil, sys; {source}", "{flair}", "{labels}")
    with pytest.raises(MethodFailed, match=says) as caught:
        segment(case, "net")
    assert "The method net" in str(caught.value)
    assert str(scratch) not in str(caught.value)
    assert len(str(caught.value)) < 500


def test_a_missing_sequence_starts_nothing(add_program, case):
    add_program("net", "", "{input}")
    scan = replace(case.scan, images={m: v for m, v in case.scan.images.items() if m != "T1"})
    with pytest.raises(MethodFailed, match=r"has no T1\."):
        segment(replace(case, scan=scan), "net")


def test_a_timeout_stops_the_program(add_program, case):
    add_program("net", "import time; time.sleep(120)", timeout=0.2)
    with pytest.raises(MethodFailed, match=r"stopped after 0.2 s"):
        segment(case, "net")
    assert not [child for child in psutil.Process().children() if "net.py" in str(child.cmdline())]


def test_canceling_kills_the_children_too(add_program, case, tmp_path):
    add_program("net", HANGS, pids := tmp_path / "pids", "stubborn")
    progress = Progress()
    threading.Thread(target=lambda: wait_until(pids.exists) or progress.cancel()).start()
    with pytest.raises(Cancelled):
        segment(case, "net", progress=progress)
    wait_until(lambda: have_ended(pids))


def test_nothing_is_left_if_gliomap_is_killed(add_program, tmp_path, scratch):
    add_program("net", HANGS, pids := tmp_path / "pids")
    code = (
        "from gliomap.segmentation import segment; from gliomap.sample_data import synthetic_case; "
        "segment(synthetic_case(spacing=5.0), 'net')"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as gliomap:
        wait_until(pids.exists)
        children = psutil.Process(gliomap.pid).children
        wait_until(lambda: not any("watchdog" in str(one.cmdline()) for one in living(children())))
        assert any(scratch.iterdir())
        # As a batch kills a worker, and with one of the program's children overlooked.
        orphan = int(pids.read_text().split()[0])
        for process in (gliomap, *psutil.Process(gliomap.pid).children(recursive=True)):
            if process.pid != orphan:
                process.kill()
    wait_until(lambda: have_ended(pids))


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"command": "predict -i {input}"}, "command must be a list"),
        ({"command": []}, "command must be a list"),
        ({"command": ["predict", "{reference}"]}, "no placeholder {reference}"),
        ({"command": ["{t1}"]}, "begin with the program"),
        ({"command": ["predict", "{t2}"], "sequences": ["T1"]}, "Add that to sequences"),
        ({"scheme": "mine"}, "no label scheme"),
        ({"sequences": ["T1", "t1"]}, "each at most once"),
        ({"orientation": "LRS"}, "orientation must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"shell": True}, "no key shell"),
    ],
)
def test_a_bad_table_spoils_only_its_method(add_program, keys, says):
    add_program("bad", "", **keys)
    add_program("good", "")
    methods = list_methods()
    assert "settings.toml: in [methods.bad]" in methods["bad"].problem
    assert says in methods["bad"].problem
    assert not methods["good"].problem


def test_the_working_folder_names_no_command(add_program, case, user_home, monkeypatch, tmp_path):
    (planted := tmp_path / "predict").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    planted.chmod(0o700)
    add_program("bare", "", command=["predict"])
    add_program("relative", "", command=["./predict"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", os.environ["PATH"]]))
    for name, says in (("bare", "not found"), ("relative", "full path")):
        with pytest.raises(MethodFailed, match=says):
            segment(case, name)
    assert not (tmp_path / "ran").exists()

    monkeypatch.chdir(user_home)
    monkeypatch.setenv("GLIOMAP_HOME", ".")
    with pytest.raises(MethodFailed, match="depends on the working folder"):
        segment(case, "bare")
    monkeypatch.setenv("GLIOMAP_HOME", str(tmp_path))
    with pytest.raises(InputError, match="no method 'bare'"):
        segment(case, "bare")


def test_settings_that_anybody_may_change_name_no_command(add_program, user_home):
    add_program("net", "")
    (user_home / "settings.toml").chmod(0o666)
    assert "every user may change it" in list_methods()["net"].problem


def test_the_manuals_programs_are_valid(user_home, found_methods):
    page = (Path(__file__).parents[3] / "docs/how-to/add-a-method.md").read_text("utf-8")
    blocks = re.findall(r"^```toml\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (user_home / "settings.toml").write_text("".join(b for b in blocks if "[methods." in b))
    methods = list_methods()
    assert (methods["nnunet"].problem, methods["container"].problem) == ("", "")
