"""Opening one listed case in two steps, either of which may be taken ahead of time."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.jobs import CachedJob, Job
from gliomap.app.state.worklist.first_outline import (
    FirstOutline,
    OutlineSources,
    decided_work,
    first_outline,
    saved_work,
)
from gliomap.app.state.workspace.workspace_contents import LoadedCase
from gliomap.app.state.workspace.workspace_file import SavedFile
from gliomap.core import CaseEntry, InputError, Progress


@dataclass(frozen=True)
class OpeningPlan:
    """All that decides how a listed case opens. `work` is the workspace of a decision on it."""

    entry: CaseEntry
    work: Path | None
    sources: OutlineSources


@dataclass(frozen=True, eq=False)
class ReadCase:
    """A listed case with the work on it.

    `workspace` is the reader's own file, if it came from that. `problem` says why the work of the
    decision on it could not be opened.
    """

    loaded: LoadedCase
    workspace: SavedFile | None = None
    problem: str = ""


class ListedOpening:
    """The two jobs that open a case, of which each runs once. `images` gives it with no work.

    Attributes
    ----------
    read
        Gives the case with its saved work.
    outline
        Gives its outline, which is the saved one if there is one.
    is_wanted
        Whether the reader waits for it.
    """

    def __init__(self, plan: OpeningPlan, images: Job[OpenCase]) -> None:
        self.plan, self.is_wanted = plan, False
        # No bound methods: in a cycle, the images would stay until the next garbage collection.
        self.read = CachedJob(partial(_read, plan, images))
        self.outline = CachedJob(partial(_outline, self.read, plan.sources))


def _read(plan: OpeningPlan, images: Job[OpenCase], progress: Progress) -> ReadCase:
    if plan.work:
        try:
            return ReadCase(decided_work(plan.work, plan.entry, progress))
        except InputError:
            problem = "The work that was stored with this case's decision cannot be opened."
            return ReadCase(LoadedCase(images(progress)), problem=problem)
    opened = images(progress)
    file, loaded = saved_work(opened, progress) or (None, LoadedCase(opened))
    return ReadCase(loaded, file)


def _outline(read: Job[ReadCase], sources: OutlineSources, progress: Progress) -> FirstOutline:
    loaded = read(progress).loaded
    if loaded.exams:
        return FirstOutline(loaded.open_exam.shown)
    return first_outline(loaded.opened, sources, progress)
