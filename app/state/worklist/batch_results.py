"""What a batch has for the cases of a list: label files, volumes and flags."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gliomap.app.state.case.case_decision import OutlineFigures
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.app.workflows.batch.case_numbers import known_numbers
from gliomap.app.workflows.batch.records import ResultRecord, records_folder
from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import InputError, Progress


@dataclass(frozen=True)
class BatchContents:
    """The label files and the figures of the listed cases, by index."""

    labels: Mapping[int, Path]
    figures: Mapping[int, OutlineFigures]


def runs_in(folder: Path) -> list[Path]:
    """List the folders of labels in a batch's output folder, or the folder itself if it is one."""

    def is_run(path: Path) -> bool:
        return path.is_dir() and (path.parent / ".gliomap" / "records" / path.name).is_dir()

    try:
        runs = [folder] if is_run(folder) else sorted(filter(is_run, folder.iterdir()))
    except OSError:
        runs = []
    if not runs:
        raise InputError(
            f"{folder} holds no labels of a batch. Choose the output folder of gliomap batch, or "
            "of Run on all."
        )
    return runs


class BatchResults:
    """The results of one run, whose folder of labels is `path`. The batch may still be running.

    They are matched by name. Whether labels are of a case's images is checked as it opens.
    """

    def __init__(self, path: Path, cases: ListedCases) -> None:
        self.path, self._cases = path, cases
        self._plan = Plan(path.parent, (Run(path.name, ""),))
        self._records = records_folder(self._plan) / path.name
        self._times: dict[str, int] = {}
        self._figures: dict[str, OutlineFigures] = {}

    def read_if_changed(self, progress: Progress) -> BatchContents | None:
        """Read the results, unless no record has been written since the last time."""
        try:
            with os.scandir(self._records) as files:
                times = {
                    file.name.removesuffix(".json"): file.stat().st_mtime_ns
                    for file in files
                    if not file.name.startswith(".")
                }
        except OSError:
            return None
        if times == self._times:
            return None
        for name in (name for name, time in times.items() if self._times.get(name) != time):
            progress.check()
            if outcome := ResultRecord(self._plan, self.path.name, name).load():
                self._figures[name] = OutlineFigures(outcome.volumes_ml, outcome.check_reasons)
        numbers = known_numbers(self._plan, lambda: self._cases.identifiers(progress))
        self._times, taken, names = times, set(numbers.values()), dict[int, str]()
        for index, entry in enumerate(self._cases.entries):
            own = (numbers.get(index, ""), "" if entry.id in taken else entry.id)
            if found := [one for one in own if one in times and one in self._figures]:
                names[index] = found[0]
        return BatchContents(
            {index: self._plan.labels(self._plan.runs[0], name) for index, name in names.items()},
            {index: self._figures[name] for index, name in names.items()},
        )
