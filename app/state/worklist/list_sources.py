"""The folders that belong with an open list, and what they newly hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap.app.state.worklist.list_links import ListLink, remember_folder, remembered_folder
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.core import InputError, Progress

# These bring in all of the batch, so the jobs import them and the window starts without.
if TYPE_CHECKING:
    from gliomap.app.state.worklist.batch_results import BatchContents, BatchResults
    from gliomap.app.state.worklist.decision_folder import DecisionFolder, FolderContents


@dataclass(frozen=True)
class ListNews:
    """What has changed; None stands for no change. An empty problem is one that has gone."""

    folder: "DecisionFolder | None" = None
    decisions: "FolderContents | None" = None
    batch: "BatchContents | None" = None
    problems: Mapping[str, str] = field(default_factory=dict)


class ListSources:
    """A list's cases, its folder of decisions and its batch. Its methods are jobs."""

    def __init__(self, cases: ListedCases) -> None:
        self.cases = cases
        self.folder: DecisionFolder | None = None
        self._batch: BatchResults | None = None

    def look(self, progress: Progress) -> ListNews:
        """Read what is new. A folder that another window has chosen meanwhile is taken too."""
        problems, decisions, batch = dict.fromkeys(map(str, ListLink), ""), None, None
        try:
            if self.folder:
                decisions = self.folder.read_if_changed()
            elif path := remembered_folder(self.cases, ListLink.DECISIONS):
                decisions = self._open_folder(path, progress)
        except InputError as error:
            problems[ListLink.DECISIONS] = str(error)
        try:
            if not self._batch and (path := remembered_folder(self.cases, ListLink.BATCH)):
                self._open_batch(path)
            batch = self._batch.read_if_changed(progress) if self._batch else None
        except InputError as error:
            problems[ListLink.BATCH] = str(error)
        return ListNews(self.folder, decisions, batch, problems)

    def use_folder(self, path: Path, progress: Progress) -> ListNews:
        """Keep the decisions in a folder from now on."""
        decisions = self._open_folder(path.absolute(), progress)
        remember_folder(self.cases, ListLink.DECISIONS, path)
        return ListNews(self.folder, decisions, problems={ListLink.DECISIONS: ""})

    def use_batch(self, run: Path, progress: Progress) -> ListNews:
        """Take outlines from a run's folder from now on."""
        from gliomap.app.state.worklist.batch_results import BatchContents

        batch = self._open_batch(run).read_if_changed(progress) or BatchContents({}, {})
        remember_folder(self.cases, ListLink.BATCH, run)
        return ListNews(batch=batch, problems={ListLink.BATCH: ""})

    def _open_folder(self, path: Path, progress: Progress) -> "FolderContents":
        from gliomap.app.state.worklist.decision_folder import DecisionFolder

        progress.stage("Reading the decisions", 0.5)
        folder = DecisionFolder(path, self.cases, progress)
        contents = folder.read()
        self.folder = folder
        return contents

    def _open_batch(self, run: Path) -> "BatchResults":
        from gliomap.app.state.worklist.batch_results import BatchResults

        self._batch = BatchResults(run, self.cases)
        return self._batch
