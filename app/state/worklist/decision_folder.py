"""The folder that a list's decisions go to, which any number of windows may share.

    accepted/CASE.nii.gz    the labels of each accepted case
    decisions.csv           the table
    .gliomap/decisions/     the log, and for each decision a workspace and a copy of its labels

The log is what counts. A label file goes before the log changes and comes after, so a kill never
leaves one that the log does not call accepted. What a kill leaves out is written when the folder
is next read.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from gliomap.app.reports.cohort.outcomes import SEPARATOR
from gliomap.app.state.case.case_decision import CaseDecision, OutlineFigures, ReadingStatus
from gliomap.app.state.worklist.decision_log import DecisionLog
from gliomap.app.state.worklist.decision_table import (
    LABELS_FOLDER,
    TABLE_NAMES,
    may_replace_table,
    write_decisions,
)
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.app.state.workspace.workspace_file import WORKSPACE_SUFFIX
from gliomap.app.workflows.batch.case_numbers import name_cases
from gliomap.app.workflows.batch.fingerprints import file_fingerprint
from gliomap.app.workflows.batch.key_file import KeyFile
from gliomap.app.workflows.batch.output_folder import remove_unfinished
from gliomap.app.workflows.batch.records import digest_if_readable
from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import InputError, Progress, atomic_path
from gliomap.core.io.files.atomic import report_write_errors

# A decision holds the lock for some milliseconds, and the numbering of a long list for longer.
_LOCK_SECONDS, _NUMBERING_SECONDS = 10, 600
_SERIALS = count()


class DecidedElsewhere(InputError):
    """Another window has set a case's status since this one opened it.

    `contents` is what the folder holds now.
    """

    contents: "FolderContents"


@dataclass(frozen=True)
class Verdict:
    """A decision that is to be stored.

    Attributes
    ----------
    fingerprints
        Those of the case's images.
    write_work, write_labels
        They write the workspace, and the labels if they are accepted, to the path that they get.
        A case that was rejected without being opened has neither.
    """

    status: ReadingStatus
    figures: OutlineFigures | None
    method: str = ""
    fingerprints: frozenset[str] = frozenset()
    write_work: Callable[[Path], object] | None = None
    write_labels: Callable[[Path], object] | None = None


@dataclass(frozen=True)
class FolderContents:
    """The decisions that a folder holds on the listed cases, by index.

    A later look has a higher `serial`. `problem` says what is not as it should be among the files.
    """

    path: Path
    serial: int
    decisions: Mapping[int, CaseDecision]
    problem: str


class DecisionFolder:
    """Stores the decisions on a list's cases. Its methods may wait, and suit any thread.

    Each either has its whole effect or raises `InputError` and has none. Making one makes the
    folder, and numbers the private cases as a batch does.
    """

    def __init__(self, path: Path, cases: ListedCases, progress: Progress) -> None:
        self.path, self._cases = path, cases
        # It is laid out as a batch's folder, and may be one.
        self._plan = plan = Plan(path, (Run(LABELS_FOLDER, ""),))
        self._labels, self._store = plan.folder(plan.runs[0]), plan.state / "decisions"
        if cases.is_among_images(self._labels):
            raise InputError(
                f"Cannot keep decisions in {path}: they would lie among the images. "
                "Choose a folder outside that of the cases."
            )
        with report_write_errors(path):
            for folder in (self._store, self._labels):
                folder.mkdir(parents=True, exist_ok=True)
        self._identifiers = cases.short_identifiers(progress)
        with _locked(self._store / "numbers.lock", _NUMBERING_SECONDS):
            self.names = tuple(name_cases(cases.entries, plan, progress))
        self._log = DecisionLog(self._store / "decisions.jsonl")
        self._table = path / TABLE_NAMES[0]

    def work_path(self, decision: CaseDecision) -> Path | None:
        """Return the workspace of a decision, if it has one."""
        return self._store / decision.work if decision.work else None

    def read(self) -> FolderContents:
        """Read the decisions, and write the files that a kill has left out."""
        with self._in_turn():
            remove_unfinished(self._labels)
            problems = []
            for name, decision in self._log.decisions.items():
                if decision.status.has_labels and not os.path.lexists(self._label_path(name)):
                    try:
                        self._publish(name, decision)
                    except InputError:
                        problems.append(f"The labels of {name} are missing. Accept it again.")
            if any(one.is_by_a_reader for one in self._log.decisions.values()):
                try:
                    self._table = write_decisions(self.path, self._log.decisions)
                except InputError as error:
                    problems.append(f"The table may be out of date. {error}")
            return self._contents(*problems[-1:])

    def read_if_changed(self) -> FolderContents | None:
        """Read what other windows have stored, and write the table once it is free again."""
        own_table = self.path / TABLE_NAMES[0]
        if self._table != own_table and may_replace_table(own_table):
            return self.read()
        if not self._log.has_changed:
            return None
        with self._in_turn():
            return self._contents()

    def decide(self, index: int, verdict: Verdict, revision: str) -> FolderContents:
        """Store a decision. Raises `DecidedElsewhere` unless the stored one is of `revision`."""
        name, new = self.names[index], os.urandom(6).hex()
        work, written = self._store / f"{new}{WORKSPACE_SUFFIX}", self._store / f"{new}.nii.gz"
        copy = self._copy_path(new)
        try:
            if verdict.write_work:
                verdict.write_work(work)
            digest = ""
            if verdict.status.has_labels:
                assert verdict.write_labels is not None
                verdict.write_labels(written)
                with report_write_errors(copy):
                    digest = file_fingerprint(written.replace(copy))
            with self._in_turn():
                self._identifiers[index] |= verdict.fingerprints
                old = self._stored(index, revision)
                made = replace(
                    old,
                    status=verdict.status,
                    figures=verdict.figures,
                    method=verdict.method,
                    time=_now(),
                    revision=new,
                    work=work.name if verdict.write_work else old.work,
                    labels_digest=digest,
                )
                self._commit(name, old, made)
                return self._contents()
        except Exception:
            for path in (work, written, copy):
                with suppress(OSError):
                    path.unlink()
            raise

    def withdraw(self, index: int, revision: str) -> FolderContents:
        """Make a case unread again. The work on it stays."""
        with self._in_turn():
            old = self._stored(index, revision)
            unread = replace(old, status=ReadingStatus.UNREAD, time=_now(), labels_digest="")
            self._commit(self.names[index], old, replace(unread, revision=os.urandom(6).hex()))
            return self._contents()

    def set_note(self, index: int, note: str, replaces: str) -> FolderContents:
        """Store a note. If the stored one is not the one that it `replaces`, both are kept."""
        with self._in_turn():
            old = self._stored(index)
            if old.note != replaces and old.note not in note:
                note = SEPARATOR.join(filter(None, (old.note, note)))
            self._commit(self.names[index], old, replace(old, note=note))
            return self._contents()

    def set_figures(self, index: int, figures: OutlineFigures) -> FolderContents:
        """Store the figures of a case's outline, unless it has been decided."""
        with self._in_turn():
            old = self._stored(index)
            if old.status is ReadingStatus.UNREAD and not old.work and old.figures != figures:
                self._commit(self.names[index], old, replace(old, figures=figures))
            return self._contents()

    def write_key(self) -> Path:
        """Write `key.csv`, which tells the folder behind each name, and return its path."""
        path, named = self.path / "key.csv", zip(self.names, self._cases.entries, strict=True)
        KeyFile(path, self._plan, ()).write([(n, e.id, str(e.folder)) for n, e in named], ())
        return path

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        if not self._store.is_dir():
            raise InputError(f"{self.path} is gone. Connect its drive, or choose another folder.")
        with _locked(self._store / "lock", _LOCK_SECONDS):
            self._log.read()
            yield

    def _stored(self, index: int, revision: str | None = None) -> CaseDecision:
        """Return what is stored of a case, which must be of `revision` if that is given."""
        name, own = self.names[index], self._identifiers[index]
        stored = self._log.decisions.get(name, CaseDecision())
        if own.isdisjoint(stored.identifiers):
            if stored.is_by_a_reader:
                raise InputError(
                    f"{self.path} has the decision on another exam that is called {name}. "
                    "Choose another folder for this list."
                )
            stored = CaseDecision()
        if revision not in (None, stored.revision):
            error = DecidedElsewhere(
                f"This case was set to {stored.status} in another window, or at another time."
            )
            error.contents = self._contents()
            raise error
        return replace(stored, identifiers=own | stored.identifiers)

    def _commit(self, name: str, old: CaseDecision, new: CaseDecision) -> None:
        log, labels = self._log, self._label_path(name)
        before, is_decision = (log.size, log.decisions), new.revision != old.revision
        if is_decision and os.path.lexists(labels):
            if digest_if_readable(labels) != old.labels_digest:
                raise InputError(
                    f"{labels} was changed since it was accepted, or is not gliomap's. "
                    "Move it out of that folder, and decide again."
                )
            with report_write_errors(labels):
                labels.unlink()
        is_published = False
        try:
            log.append(name, new)
            if is_decision and new.status.has_labels:
                self._publish(name, new)
                is_published = True
            if old.is_by_a_reader or new.is_by_a_reader:
                self._table = write_decisions(self.path, log.decisions)
        except InputError:
            if is_published:
                with report_write_errors(labels):
                    labels.unlink()
            log.cut_back(*before)
            if is_decision and old.status.has_labels:
                with suppress(InputError):  # else when the folder is next read
                    self._publish(name, old)
            raise
        if is_decision:
            with suppress(OSError):
                self._copy_path(old.revision).unlink()

    def _publish(self, name: str, decision: CaseDecision) -> None:
        """Copy accepted labels to their place, which is free."""
        with report_write_errors(self._labels):
            self._labels.mkdir(exist_ok=True)
        with atomic_path(self._label_path(name)) as temporary:
            shutil.copyfile(self._copy_path(decision.revision), temporary)

    def _label_path(self, name: str) -> Path:
        return self._plan.labels(self._plan.runs[0], name)

    def _copy_path(self, revision: str) -> Path:
        # No image's suffix, so that a search for label files finds only the accepted ones.
        return self._store / f"{revision}.labels"

    def _contents(self, problem: str = "") -> FolderContents:
        stored, own = self._log.decisions, {}
        for index, name in enumerate(self.names):
            if name in stored and not self._identifiers[index].isdisjoint(stored[name].identifiers):
                own[index] = stored[name]
        if not problem and self._table.name != TABLE_NAMES[0]:
            problem = (
                f"{TABLE_NAMES[0]} is open in another program, or was saved by one, and is out of "
                f"date. The decisions are in {self._table.name}."
            )
        return FolderContents(self.path, next(_SERIALS), own, problem)


@contextmanager
def _locked(path: Path, seconds: float) -> Iterator[None]:
    """Hold a lock of the system's, which a killed process gives up."""
    lock = FileLock(path, timeout=seconds)
    with report_write_errors(path):
        try:
            lock.acquire(poll_interval=0.01)
        except Timeout:
            raise InputError(
                f"Another window is writing to {path.parents[2]}. Try again."
            ) from None
    try:
        yield
    finally:
        lock.release()


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
