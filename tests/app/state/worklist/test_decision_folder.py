import csv
import errno
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gliomap.app.state.worklist import decision_table
from gliomap.app.state.worklist.decision_folder import DecidedElsewhere, DecisionFolder
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.core import InputError, Progress, Region, find_cases

HERE = Path(__file__).parent
OTHER_WINDOW = HERE / "other_window.py"
verdict, decide = map(runpy.run_path(str(OTHER_WINDOW)).get, ("verdict", "decide"))


@pytest.fixture
def cases(cohort):
    return cohort()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def folder(cases, out):
    return DecisionFolder(out, cases, Progress())


def statuses(out, cases):
    """As a new window finds them."""
    found = DecisionFolder(out, cases, Progress()).read().decisions
    return {cases.entries[index].id: one.status for index, one in found.items()}


def table(out, column="status", name="decisions.csv"):
    if not (out / name).exists():
        return {}
    with (out / name).open(newline="", encoding="utf-8") as file:
        return {row["case"]: row[column] for row in csv.DictReader(file)}


def labels(out, pattern="*"):
    return {path.name[0]: path.read_text() for path in (out / "accepted").glob(pattern)}


def test_files_follow_any_history_of_two_windows(cases, out):
    rng, expected = np.random.default_rng(0), {}
    windows = [DecisionFolder(out, cases, Progress()) for _ in range(2)]
    for step in range(30):
        window, index = windows[rng.integers(2)], int(rng.integers(3))
        status = str(rng.choice(["accepted", "corrected", "rejected", "unread"]))
        if status == "unread":
            known = window.read().decisions.get(index)
            window.withdraw(index, known.revision if known else "")
        else:
            decide(window, index, status, f"step {step}")
        expected["abc"[index]] = status, f"step {step}"
        assert table(out) == {n: s for n, (s, _) in expected.items() if s != "unread"}
        assert labels(out) == {n: t for n, (s, t) in expected.items() if s[0] in "ac"}
    assert statuses(out, cases) == {name: status for name, (status, _) in expected.items()}


def test_the_table_has_the_figures_and_keeps_notes_as_text(folder, out):
    note = '=SUM(A1), "quoted"\nand ü'
    folder.set_note(0, note, "")
    decide(folder, 0, "accepted")
    assert table(out, "note") == {"a": f"'{note}"}
    assert folder.read().decisions[0].note == note
    cells = [table(out, name)["a"] for name in ("whole_volume_ml", "core_volume_ml", "check")]
    assert cells == ["12.5", "", "yes"]
    assert (out / table(out, "labels")["a"]).read_text() == "labels"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the script forks")
def test_a_kill_at_any_step_loses_no_decision_and_leaves_no_wrong_labels(cases, out):
    out.mkdir()
    subprocess.run([sys.executable, OTHER_WINDOW, "kill_at_each_step", cases.top, out], check=True)
    history, reached = [None, "accepted", "corrected", "rejected"], set()
    for said in out.glob("*.txt"):
        place, done = said.with_suffix(""), len(said.read_text())
        left = labels(place, "[!.]*")
        status = statuses(place, cases).get("a")
        assert status in history[done : done + 2]
        assert left in ({}, {"a": status})
        assert labels(place) == ({"a": status} if status in history[1:3] else {})
        assert table(place).get("a") == status
        reached.add((done, status))
    assert len(reached) == 7  # before and after each decision's point of no return


def test_two_processes_lose_nothing_and_the_first_decision_stands(cohort, out):
    cases = cohort("abcdefgh")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    windows = {
        status: subprocess.Popen(
            [sys.executable, OTHER_WINDOW, "race", cases.top, out, status], **pipes
        )
        for status in ("accepted", "rejected")
    }
    watching = DecisionFolder(out, cases, Progress())
    assert [one.stdout.readline() for one in windows.values()] == ["ready\n"] * 2
    for one in windows.values():
        print(file=one.stdin, flush=True)
    won = [
        (int(n), status) for status, one in windows.items() for n in one.communicate()[0].split()
    ]
    seen = watching.read_if_changed().decisions
    assert sorted(won) == [(index, seen[index].status) for index in range(8)]
    assert set(labels(out)) == {"abcdefgh"[n] for n, status in won if status == "accepted"}
    assert [sorted(note.split(" | ")) for note in table(out, "note").values()] == [
        ["seen by accepted", "seen by rejected"]
    ] * 8
    assert watching.read_if_changed() is None


def test_a_decision_that_was_not_seen_is_not_replaced(folder, cases, out):
    decide(DecisionFolder(out, cases, Progress()), 0, "accepted", "theirs")
    with pytest.raises(DecidedElsewhere, match="accepted"):
        folder.decide(0, verdict("rejected"), "")
    assert labels(out) == {"a": "theirs"}


@pytest.mark.parametrize("status", ["corrected", "rejected"])
def test_a_disk_that_is_full_at_any_step_changes_nothing(folder, cases, out, monkeypatch, status):
    revision, fsync = decide(folder, 0, "accepted", "old").decisions[0].revision, os.fsync
    failures = 0
    for step in range(4):
        calls = iter(range(99))

        def full(descriptor, step=step, calls=calls):
            if os.path.isfile(descriptor) and next(calls) == step:  # noqa: PTH113
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", full)
        try:
            folder.decide(0, verdict(status, "new"), revision)
            break
        except InputError:
            failures += 1
        monkeypatch.undo()
        assert (labels(out), table(out)) == ({"a": "old"}, {"a": "accepted"})
        assert statuses(out, cases) == {"a": "accepted"}
    assert (failures, table(out)) == (3 if status == "corrected" else 2, {"a": status})


def test_a_table_that_a_spreadsheet_holds_is_named_and_caught_up_with(folder, out, monkeypatch):
    decide(folder, 0, "accepted")
    replace = Path.replace

    def held(source, target):
        if target.name == "decisions.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        assert "decisions-2.csv" in decide(folder, 0, "rejected").problem
        assert table(out, name="decisions-2.csv") == {"a": "rejected"}
        patch.setattr(decision_table, "TABLE_NAMES", ("decisions.csv",))
        with pytest.raises(InputError, match="denied"):
            decide(folder, 1, "accepted")
    assert not folder.read_if_changed().problem
    assert (table(out), labels(out), len(list(out.glob("*.csv")))) == ({"a": "rejected"}, {}, 1)


def test_files_of_others_are_kept(folder, cases, out):
    (out / "decisions.csv").write_text("mine")
    (out / "accepted" / "b.nii.gz").write_text("mine")
    decide(folder, 0, "accepted")
    (out / "accepted" / "a.nii.gz").write_text("edited")
    for index, status in ((0, "rejected"), (1, "accepted"), (1, "rejected")):
        with pytest.raises(InputError, match="Move it"):
            decide(folder, index, status)
    assert (labels(out), statuses(out, cases)) == ({"a": "edited", "b": "mine"}, {"a": "accepted"})
    assert (out / "decisions.csv").read_text() == "mine"


@pytest.mark.parametrize("place", ["cohort", "cohort/a", "cohort/new/deep", "link"])
def test_a_folder_among_the_images_is_refused(cases, tmp_path, place):
    if place == "link" and sys.platform != "win32":
        (tmp_path / "link").symlink_to(tmp_path / "cohort" / "b")
    elif place == "link":
        pytest.skip("links need a privilege")
    before = sorted(cases.top.rglob("*"))
    with pytest.raises(InputError, match="among the images"):
        DecisionFolder(tmp_path / place, cases, Progress())
    assert sorted(cases.top.rglob("*")) == before


def test_a_decision_follows_a_moved_case_but_not_its_namesake(folder, cases, cohort, out, tmp_path):
    decide(folder, 0, "accepted")
    moved = Path(shutil.move(cases.top, tmp_path / "moved"))
    assert statuses(out, ListedCases(moved, find_cases(moved))) == {"a": "accepted"}
    others = cohort(top="others", seed=1)
    assert statuses(out, others) == {}
    with pytest.raises(InputError, match="another exam"):
        decide(DecisionFolder(out, others, Progress()), 0, "rejected")
    assert labels(out) == {"a": "labels"}


def test_a_torn_last_line_is_passed_over_and_other_damage_is_not(folder, cases, out):
    decide(folder, 0, "accepted")
    log = out / ".gliomap" / "decisions" / "decisions.jsonl"
    log.write_bytes(log.read_bytes() + b'{"case": "b", "sta')
    decide(folder, 2, "rejected")
    assert statuses(out, cases) == {"a": "accepted", "c": "rejected"}
    whole = log.read_text()
    for old, new, why in (
        ('"accepted"', '"acc', "damaged"),
        ('"case": "a"', '"case": "../a"', "damaged"),
        ('decisions": 1', 'decisions": 2', "later gliomap"),
    ):
        log.write_text(whole.replace(old, new))
        with pytest.raises(InputError, match=why):
            statuses(out, cases)


def test_version_1_opens_whole(folder, out):
    shutil.copy(HERE / "version-1.jsonl", out / ".gliomap" / "decisions" / "decisions.jsonl")
    found = folder.read()
    a, b, c = (found.decisions[index] for index in range(3))
    assert [one.status for one in (a, b, c)] == ["corrected", "rejected", "unread"]
    assert (a.method, b.note, c.note) == ("a method", "motion, ü", "later")
    assert a.figures.volumes_ml == {Region.WHOLE: 12.5, Region.CORE: None}
    assert a.figures.check_reasons == ("it is vague",)
    assert (a.work, len(a.labels_digest), a.time[:2]) == (f"{a.revision}.gliomap", 64, "20")
    assert "labels of a are missing" in found.problem
