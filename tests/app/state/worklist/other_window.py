"""A window's work on a folder of decisions, in a process of its own."""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from gliomap.app.state.case.case_decision import OutlineFigures, ReadingStatus
from gliomap.app.state.worklist.decision_folder import DecidedElsewhere, DecisionFolder, Verdict
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.core import Progress, Region, find_cases


def verdict(status, labels="labels"):
    return Verdict(
        ReadingStatus(status),
        OutlineFigures({Region.WHOLE: 12.5, Region.CORE: None}, ("it is vague",)),
        "a method",
        frozenset(),
        lambda path: path.write_text(f"work on {labels}"),
        lambda path: path.write_text(labels),
    )


def decide(folder, index, status, labels="labels"):
    known = folder.read().decisions.get(index)
    return folder.decide(index, verdict(status, labels), known.revision if known else "")


def kill_at_each_step(cases, out):
    """Accept, correct and reject a case, in a process that is killed a step later each time."""
    for step in count():
        folder = DecisionFolder(out / str(step), cases, Progress())
        if not (child := os.fork()):
            calls = count()

            def trace(_, event, function, step=step, calls=calls):
                writes = event == "c_call" and function.__name__ in WRITING
                if writes and next(calls) == step:
                    os.kill(os.getpid(), signal.SIGKILL)

            revision, said = "", os.open(out / f"{step}.txt", os.O_WRONLY | os.O_CREAT)
            for status in ("accepted", "corrected", "rejected"):
                sys.setprofile(trace)
                revision = folder.decide(0, verdict(status, status), revision).decisions[0].revision
                sys.setprofile(None)
                os.write(said, b"+")
            os._exit(0)
        if not os.waitpid(child, 0)[1]:
            return


def race(cases, out, status):
    """Decide every case as soon as told, and print those that this process was first to decide."""
    folder = DecisionFolder(out, cases, Progress())
    print("ready", flush=True)
    sys.stdin.readline()
    indices = range(len(cases.entries))
    for index in indices if status == "accepted" else reversed(indices):
        folder.set_note(index, f"seen by {status}", "")
        try:
            folder.decide(index, verdict(status), "")
        except DecidedElsewhere:
            continue
        print(index)


WRITING = {"fsync", "replace", "unlink", "truncate", "flush", "sendfile"}

if __name__ == "__main__":
    task, top, out, *more = sys.argv[1:]
    globals()[task](ListedCases(Path(top), find_cases(top)), Path(out), *more)
