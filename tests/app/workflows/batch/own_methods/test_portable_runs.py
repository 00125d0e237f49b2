import csv
import os
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from gliomap.app.workflows.batch import run_batch
from gliomap.app.workflows.batch.own_methods import portable_runs
from gliomap.app.workflows.batch.own_methods.code_digests import function_digest
from gliomap.app.workflows.batch.workers.local_workers import LocalWorkers
from gliomap.app.workflows.plan import Plan, plan_runs
from gliomap.core import Cancelled, InputError, Progress, save_image
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import MethodFailed

SCRIPT = """
import sys
from pathlib import Path
from gliomap.app.workflows import batch
from gliomap.app.workflows.plan import Plan, plan_runs
from beside import flair_of

batch.write_report = lambda *_: None
NAMES = {"a", "b", "c", "d"}

def mine(scan, level=600):
    return flair_of(scan) > level + len(NAMES)

cohort, out, scheduler = sys.argv[1:]
plan = Plan(Path(out), plan_runs([mine, "bright"]))
print([one.error or one.reused for one in batch.run_batch(cohort, plan, scheduler=scheduler)])
"""
GOOD = "def run(scan, notes='7', model=1.0):\n    return scan.images['FLAIR'] > 600\n"
COPIES = """
import os, sys, nibabel as nib
assert os.environ.get("PYTHONPATH") == "/the/users" and "PYTHONSAFEPATH" not in os.environ
flair = nib.load(sys.argv[1])
nib.save(nib.Nifti1Image((flair.get_fdata() > 600).astype("u1"), flair.affine), sys.argv[2])
"""


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder, scan = tmp_path_factory.mktemp("cohort"), synthetic_case(spacing=5.0).scan
    (folder / "p0").mkdir()
    save_image(scan.images["FLAIR"], scan.geometry, folder / "p0/flair.nii.gz")
    return folder


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """It takes longer than all else here."""
    monkeypatch.setattr("gliomap.app.workflows.batch.write_report", lambda *_: None)


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr(LocalWorkers, "_run", lambda _self, job, _format: job())
    monkeypatch.setattr(portable_runs, "_imported", {})


def test_workers_run_every_kind_of_method_and_each_fails_alone(
    example_package, add_package, add_program, cohort, tmp_path, monkeypatch
):
    add_package("needy", "import no_such_library", needy="run")
    add_program("net", COPIES, "{flair}", "{labels}")
    monkeypatch.setenv("PYTHONPATH", "/the/users")
    lock, level = threading.Lock(), 600
    methods = {
        "closure": lambda scan: scan.images["FLAIR"] > level,
        "locked": lambda scan: lock,
        "quits": lambda scan: sys.exit(),
    }
    runs = (*plan_runs(methods), *plan_runs(["net", "bright:percent=98", "needy:level=1"]))
    outcomes = {one.run: one for one in run_batch(cohort, Plan(tmp_path, runs))}
    errors = {name: str(one.error) for name, one in outcomes.items() if one.error}
    assert errors.keys() == {"locked", "quits", "needy_level-1"}
    assert "cannot be sent to a worker" in errors["locked"]
    assert "tried to exit" in errors["quits"]
    assert "needy cannot be used" in errors["needy_level-1"]
    assert outcomes["net"].agreement["closure"]["whole"] == 1
    assert outcomes["bright_percent-98.0"].volumes_ml["whole"] > 0
    with pytest.raises(MethodFailed, match="needy"):
        run_batch(cohort, Plan(tmp_path, runs[-1:]))


def test_a_resumed_batch_notices_a_changed_method(
    in_process, add_package, add_program, cohort, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", "/the/users")
    files = [
        add_package("fine", GOOD, good="run"),
        add_program("net", COPIES, "{flair}", "{labels}"),
    ]

    def reused(level):
        runs = plan_runs(["good", "net", lambda scan: scan.images["FLAIR"] > level])
        return [one.error or one.reused for one in run_batch(cohort, Plan(tmp_path, runs))]

    assert reused(600) == [False] * 3
    assert reused(600) == [True] * 3
    for file in files:
        file.write_text(file.read_text() + "# changed\n")
    stale, *others = reused(601)
    assert "another version of the method good" in str(stale)
    assert others == [False, False]
    portable_runs._imported.clear()  # as in a new worker
    assert reused(601) == [False, True, True]


def test_rows_of_a_method_that_is_gone_stay_whole(in_process, add_package, cohort, tmp_path):
    site = add_package("fine", GOOD, good="run").parent

    def rows_after(method):
        run_batch(cohort, Plan(tmp_path, plan_runs([method])))
        with (tmp_path / "results.csv").open(newline="", encoding="utf-8") as file:
            return {row["run"]: row for row in csv.DictReader(file)}

    before = rows_after("good")["good"]
    sys.path.remove(str(site))
    after = rows_after(lambda scan: scan.images["FLAIR"] > 0)["good"]
    for name in ("method_notes", "model", "method_digest", "whole_volume_ml"):
        assert after[name] == before[name] != ""


def test_two_functions_of_one_name_are_not_taken_for_one(tmp_path):
    with pytest.raises(InputError, match="cannot be called 'lambda'"):
        Plan(tmp_path, plan_runs([lambda scan: 1, lambda scan: 2]))


def test_a_digest_follows_all_that_a_function_refers_to():
    source = """
import numpy as np
TABLE = np.arange(3)
class Net:
    gain = 2
    def __call__(self, x):
        return helper(x) * self.gain
def helper(x, offset=5):
    return [x + TABLE[0] + offset for _ in "a"] if x else helper(7)
net = Net()
def mine(scan):
    return net(scan)
unrelated = 11
"""

    def digest(text):
        exec(text, names := {"__name__": "__main__"})
        return function_digest(names["mine"])[0]

    assert digest(source) == digest("# a comment\n" + source.replace("11", "12"))
    edits = [("(3)", "(4)"), ("= 2", "= 3"), ("=5", "=6"), ("x +", "x -"), ("* self", "/ self")]
    assert len({digest(source), *(digest(source.replace(*edit)) for edit in edits)}) == 6
    assert function_digest(np.eye(3)[::2])[0] == function_digest(np.eye(3)[::2])[0]


def test_on_a_cluster(example_package, example_site, add_program, cohort, tmp_path, user_home):
    """A script's function with its module, a package's method, and a program that is canceled."""
    distributed = pytest.importorskip("distributed")
    hangs = "import os, sys, time; open(sys.argv[1], 'w').write(str(os.getpid())); time.sleep(120)"
    add_program("hangs", hangs, pid := tmp_path / "pid", "{flair}")
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "beside.py").write_text("def flair_of(scan):\n    return scan.images['FLAIR']\n")
    path = os.pathsep.join([str(example_site), os.environ.get("PYTHONPATH", "")])
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        address = cluster.scheduler_address
        for seed, expected in (("1", "[False, False]"), ("2", "[True, True]")):
            printed = subprocess.check_output(
                [sys.executable, tmp_path / "script.py", cohort, tmp_path / "out", address],
                env=os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": seed},
                text=True,
            )
            assert printed.strip() == expected

        progress = Progress()
        threading.Thread(
            target=lambda: wait_until(lambda: pid.exists() and pid.read_text()) or progress.cancel()
        ).start()
        plan = Plan(tmp_path / "other", plan_runs(["hangs"]))
        with pytest.raises(Cancelled):
            run_batch(cohort, plan, scheduler=address, progress=progress)
        wait_until(lambda: not psutil.pid_exists(int(pid.read_text())))


def wait_until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)
