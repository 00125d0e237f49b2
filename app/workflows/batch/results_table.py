"""Keeping `results.csv` up to date while a batch runs, with the rows of earlier batches in it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from gliomap.app.reports.cohort.outcomes import Outcome, write_table
from gliomap.app.workflows.batch.case_task import CaseTask
from gliomap.app.workflows.batch.earlier_batches import EarlierBatches, is_locked
from gliomap.app.workflows.batch.name_holders import NameHolder
from gliomap.app.workflows.grouping.cohort_grouping import CohortGrouping
from gliomap.app.workflows.plan import Plan
from gliomap.core import InputError, OverwriteNeeded

# The table is written again once it has grown by this factor, which keeps the total work linear.
_GROWTH_FACTOR = 1.1


class ResultsTable:
    """The outcomes of this batch and of the earlier ones in its folder, and their file.

    A new outcome replaces only that of the same case, run and settings. `renamed` maps what earlier
    batches may have called a case to the task that now calls it otherwise. One name never has the
    rows of two exams, so those rows move only once the case has been read.

    Attributes
    ----------
    path
        Where the rows are: `results.csv`, or a file beside it if that could not be written.
    groups
        The patients and the subgroups of all cases that the table shows.
    """

    def __init__(
        self,
        plan: Plan,
        tasks: Sequence[CaseTask],
        earlier: EarlierBatches,
        renamed: Mapping[str, CaseTask],
        grouping: CohortGrouping,
    ) -> None:
        self.path = plan.table
        self._plan, self._earlier = plan, earlier
        self._names = [task.name for task in tasks]
        self._settings = {
            run.name: tasks[0].add_settings(run, Outcome("", run.name)) for run in plan.runs
        }
        self._cases: dict[str, list[Outcome]] = {}
        self._new: dict[str, list[Outcome]] = {}
        self._written_count = 0
        self._marks = dict(earlier.marks)
        self._tasks = {task.name: task for task in tasks}
        changed = {outcome.run for outcome in earlier.outcomes if self._is_superseded(outcome)}
        for outcome in earlier.outcomes:
            self._cases.setdefault(outcome.case, []).append(_without_agreement(outcome, changed))
        self._former_names: dict[str, list[str]] = {}
        for name, task in renamed.items():
            if name in self._cases:
                self._former_names.setdefault(task.name, []).append(name)
        shown = (o for o in earlier.outcomes if self._may_show(o) and o.case not in renamed)
        self.groups = grouping.group({task.name: task.entry for task in tasks}, shown)

    def name_holders(self, case: str) -> dict[str, NameHolder]:
        """Return what is known of the exams that have rows under a case's name or a former one."""
        return {
            name: NameHolder(
                self._marks.get(name, ""),
                tuple(self._plan.output / row.run / f"{name}.nii.gz" for row in self._cases[name]),
            )
            for name in (case, *self._former_names.get(case, ()))
            if name in self._cases
        }

    def new_outcomes(self) -> list[Outcome]:
        """Return this batch's outcomes so far, in the order of its cases."""
        return [self.groups.assigned(o) for name in self._names for o in self._new.get(name, ())]

    def withheld_count(self) -> int:
        """Count the earlier cases that are not shown, since their names are to be hidden."""
        former = {name for names in self._former_names.values() for name in names}
        return sum(
            not self._may_show(r[0]) for name, r in self._cases.items() if name not in former
        )

    def rows(self) -> list[Outcome]:
        """Return all that the table shows. A run's earlier settings get a name of their own."""
        every = [outcome for outcome in self._all() if self._may_show(outcome)]
        latest = {row.run: row.settings_key for row in sorted(every, key=lambda row: row.batch)}
        latest |= {name: outcome.settings_key for name, outcome in self._settings.items()}
        earlier: dict[str, list[str]] = {}
        rows = []
        for row in every:
            if not row.has_settings(latest[row.run]):
                keys = earlier.setdefault(row.run, [])
                keys += [] if row.settings_key in keys else [row.settings_key]
                note = f"A later batch used the name {row.run}, and its files, for other settings."
                name = f"{row.run} (earlier {keys.index(row.settings_key) + 1})"
                row = replace(row, run=name, notes=(*row.notes, note))
            rows.append(row)
        return rows

    def add(self, outcomes: list[Outcome]) -> None:
        """Add one case's outcomes, and write the file if it has grown enough."""
        case = outcomes[0].case
        others = {name for outcome in outcomes for name in outcome.other_exams}
        mark = max(outcome.exam_mark for outcome in outcomes)  # a dead worker's outcome has none
        outcomes = [replace(outcome, exam_mark="", other_exams=()) for outcome in outcomes]
        self._new[case] = outcomes
        if case in others and not self._plan.overwrite:
            note = f"A later batch failed on another case of this name. {outcomes[0].error}"
            self._cases[case] = [_with_note(row, note) for row in self._cases[case]]
        else:
            if case in others:
                self._set_aside(case, outcomes)
            for name in self._former_names.get(case, ()):
                if name not in others:
                    self._rename(name, self._tasks[case])
            if mark:
                self._marks[case] = mark
            self._merge(case, outcomes)
        if len(self._new) >= _GROWTH_FACTOR * self._written_count + len(self._cases) // 100:
            self._write()

    def _set_aside(self, case: str, outcomes: list[Outcome]) -> None:
        """Give another exam's rows a name of their own, except those that the outcomes replace."""
        names = (f"{case} (earlier {number})" for number in count(1))
        name = next(name for name in names if name not in self._cases)
        note = f"A later batch used the name {case} for another exam."
        done = [outcome for outcome in outcomes if not outcome.error]
        if kept := [r for r in self._cases.pop(case) if not any(_replaces(o, r) for o in done)]:
            self._cases[name] = [replace(_with_note(row, note), case=name) for row in kept]

    def _rename(self, former: str, task: CaseTask) -> None:
        self._cases.setdefault(task.name, []).extend(map(task.renamed, self._cases.pop(former)))
        if mark := self._marks.pop(former, ""):
            self._marks.setdefault(task.name, mark)

    def _merge(self, case: str, outcomes: list[Outcome]) -> None:
        redone = {outcome.run for outcome in outcomes if not outcome.reused}
        rows = [_without_agreement(row, redone) for row in self._cases.get(case, ())]
        for outcome in outcomes:
            outcome = replace(outcome, batch=self._earlier.count + 1)
            places = [at for at, row in enumerate(rows) if _replaces(outcome, row)]
            rows = [row for at, row in enumerate(rows) if at not in places]
            rows.insert(min(places, default=len(rows)), outcome)
        self._cases[case] = rows

    def finish(self) -> None:
        """Write all rows: to a file beside `results.csv` if that is open in another program."""
        if not self._new or self._write():
            return
        for number in count(2):
            self.path = self._plan.table.with_stem(f"{self._plan.table.stem}-{number}")
            if not self.path.exists():
                write_table(self.rows(), self.path)
                return
            with suppress(InputError):
                write_table(self.rows(), self.path)
                return

    def _write(self) -> bool:
        """Write the rows. Return False if the file is locked, or was saved during the batch."""
        self._earlier.store(self._all(), self._marks)
        self._written_count = len(self._new)
        table = self._plan.table
        try:
            write_table(self.rows(), table, overwrite=self._earlier.may_replace(table))
        except InputError as error:
            if isinstance(error, OverwriteNeeded) or is_locked(table, error):
                return False
            raise
        return True

    def _all(self) -> list[Outcome]:
        own = set(self._names)
        names = [*(name for name in self._cases if name not in own), *self._names]
        return [self.groups.assigned(o) for name in names for o in self._cases.get(name, ())]

    def _may_show(self, outcome: Outcome) -> bool:
        return outcome.is_numbered or not self._plan.number_cases

    def _is_superseded(self, outcome: Outcome) -> bool:
        now = self._settings.get(outcome.run)
        return now is not None and not outcome.has_settings(now.settings_key)


def _replaces(new: Outcome, old: Outcome) -> bool:
    # Predictions that were reused are the same ones, even if their folder was moved.
    is_moved = new.reused and bool(new.source) and old.scores == new.scores and not old.error
    return new.run == old.run and (old.has_settings(new.settings_key) or is_moved)


def _with_note(outcome: Outcome, note: str) -> Outcome:
    return replace(outcome, notes=tuple(dict.fromkeys((*outcome.notes, note))))


def _without_agreement(outcome: Outcome, runs: set[str]) -> Outcome:
    kept = {run: dice for run, dice in outcome.agreement.items() if run not in runs}
    return outcome if len(kept) == len(outcome.agreement) else replace(outcome, agreement=kept)
