"""Folders of label files, paired case by case, each with its scheme settled."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gliomap.app.privacy import Redactor, numbered_name
from gliomap.app.workflows.batch.key_file import KeyFile
from gliomap.app.workflows.batch.predictions.prediction_files import Prediction, match_predictions
from gliomap.app.workflows.batch.predictions.prediction_schemes import cohort_scheme
from gliomap.app.workflows.label_folders.label_cases import (
    in_spelling_of,
    list_label_files,
    name_label_files,
)
from gliomap.app.workflows.plan import Plan, Run, plan_runs
from gliomap.app.workflows.reference_schemes import ReferenceScheme
from gliomap.core import CaseEntry, InputError, Progress, SchemeNeeded
from gliomap.core.io.discovery.editions import editions_of
from gliomap.core.io.files.paths import bare_name
from gliomap.core.io.formats.suffixes import is_dicom
from gliomap.core.io.labels.folder_schemes import FolderScheme, folder_scheme
from gliomap.core.io.roles.file_names import NamedFile, mentions, role_of
from gliomap.core.io.roles.name_reading import LabelRole
from gliomap.core.schemes import find_scheme

Folder = str | os.PathLike[str]

_MAX_LISTED = 20  # file names in one note


class MissingLabels(InputError):
    """A folder has no file for a case that another has."""


@dataclass(frozen=True)
class LabelCase:
    """A case of which only label files are known, called `name` in outputs.

    `raters` and `predictions` give its file in each folder, by the folder's name.
    """

    entry: CaseEntry
    name: str
    raters: Mapping[str, Prediction]
    predictions: Mapping[str, Prediction] = field(default_factory=dict)

    @property
    def is_numbered(self) -> bool:
        """Whether a number stands for the case's name."""
        return self.name != self.entry.id

    @property
    def files(self) -> list[Path]:
        """All of the case's files."""
        found = (one.file for one in (*self.raters.values(), *self.predictions.values()))
        return [file for file in found if isinstance(file, Path)]

    def redact(self, text: str) -> str:
        """Take the names and paths of a numbered case out of a message."""
        return self._redactor(text) if self.is_numbered else text

    def format_log(self, line: str) -> str:
        """Begin a line of a worker's output with the case, and redact it if that is numbered."""
        return f"{self.name}: {self._redactor.redact_log(line) if self.is_numbered else line}"

    def as_input_error(self, error: Exception) -> InputError:
        """Make an error fit to be shown. Even a bug in one case must not stop the others."""
        if isinstance(error, InputError):
            shown = type(error)(self.redact(str(error)))
            vars(shown).update(vars(error))
            return shown
        # A library may quote a name in ways that no redaction foresees.
        detail = "" if self.is_numbered else f": {error}"
        return InputError(
            f"Unexpected {type(error).__name__}{detail}. Try this case's files alone."
        )

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor.for_entry(self.entry, self.name, self.files)


@dataclass(frozen=True)
class PairedFolders:
    """The cases of some folders, and notes on the schemes and on the files that were not used."""

    cases: list[LabelCase]
    notes: list[str]

    def write_key(self, path: Path, plan: Plan) -> None:
        """Write which number is which case."""
        key = KeyFile(path, plan, (file for case in self.cases for file in case.files))
        key.write([(case.name, case.entry.id, str(case.entry.folder)) for case in self.cases], [])


def name_folders(
    groups: Sequence[Folder | Iterable[Folder]], schemes: Mapping[str, str] | None = None
) -> list[list[Run]]:
    """Name each ``[NAME=]FOLDER`` of each group, and give it the scheme that is named for it.

    Folders that share a name get those of their parents too, as ``fold0_validation``.
    """
    given = [[one] if isinstance(one, str | os.PathLike) else list(one) for one in groups]
    runs = [plan_runs((), None, [folder])[0] for group in given for folder in group]
    uses = Counter(run.name.casefold() for run in runs)
    runs = [
        replace(run, name=f"{_path(run).resolve().parent.name}_{run.name}")
        if uses[run.name.casefold()] > 1
        else run
        for run in runs
    ]
    names = [run.name for run in runs]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Two folders are called {twice[0]}. Give each once, or name them, as in NAME=FOLDER."
        )
    if unknown := [name for name in schemes or () if name not in names]:
        raise InputError(f"No folder is called {unknown[0]}. There are: {', '.join(names)}.")
    own = {name: find_scheme(scheme).name for name, scheme in (schemes or {}).items()}
    remaining = (replace(run, scheme=own.get(run.name)) for run in runs)
    return [[next(remaining) for _ in group] for group in given]


def pair_folders(
    raters: Sequence[Run],
    predictions: Sequence[Run] = (),
    *,
    rater_scheme: str | None,
    prediction_scheme: str | None = None,
    number_cases: bool | None,
    progress: Progress,
) -> PairedFolders:
    """Find the cases that any of the `raters` has, and each folder's file for each.

    `rater_scheme` and `prediction_scheme` are for the files that have no metadata. Raises
    `SchemeNeeded`, with the keyword "reference_scheme" or "scheme", for a folder in doubt.
    """
    runs = (*raters, *predictions)
    listed = {run.name: _own_files(run, runs, progress) for run in runs}
    drawn: dict[str, dict[str, list[Path]]] = {}
    entries: dict[str, CaseEntry] = {}
    for run in raters:
        others = {_path(other): listed[other.name][0] for other in raters if other is not run}
        named = name_label_files(listed[run.name][0], _path(run), others)
        drawn[run.name] = in_spelling_of(named, list(entries))
        for case, own in drawn[run.name].items():
            entries.setdefault(case, _entry(case, own[0]))
    every = [file for groups in listed.values() for files in groups for file in files]
    # Names of DICOM files and folders are often their patients'.
    hides = any(map(is_dicom, every)) if number_cases is None else number_cases
    names = [numbered_name(at) if hides else case for at, case in enumerate(entries, 1)]

    found = {
        run.name: [_only(drawn[run.name].get(case, []), run, hides) for case in entries]
        for run in raters
    }
    for run in predictions:
        found[run.name] = _match(listed[run.name][0], run, list(entries.values()), names)

    notes, read = [], {}
    reasons: dict[str, list[str]] = {}
    case_scheme = None
    for run in runs:
        progress.check()
        used = [file for file in found[run.name] if isinstance(file, Path)]
        is_rater = run in raters
        try:
            if is_rater:
                settled = _rater_scheme(used, run, rater_scheme, case_scheme)
                case_scheme = case_scheme or settled.scheme or _edition_scheme(used)
            else:
                settled = folder_scheme(
                    used, scheme=run.scheme, default=prediction_scheme, case_scheme=case_scheme
                )
        except SchemeNeeded as error:
            error.keyword = "reference_scheme" if is_rater else "scheme"
            for parent in sorted({str(file.parent) for file in used}, key=len, reverse=True):
                error.args = (str(error).replace(f"folder {parent}", f"folder {run.name}"),)
            raise
        read[run.name] = [Prediction.of(file, settled) for file in found[run.name]]
        if used:
            reasons.setdefault(settled.reason, []).append(run.name)
        notes += _unused_notes(run, listed[run.name], found[run.name], hides)
    cases = [
        LabelCase(
            entry,
            names[at],
            *({run.name: read[run.name][at] for run in own} for own in (raters, predictions)),
        )
        for at, entry in enumerate(entries.values())
    ]
    schemes = [f"The labels of {', '.join(own)} are read as {why}." for why, own in reasons.items()]
    return PairedFolders(cases, [*schemes, *notes])


def _path(run: Run) -> Path:
    return run.predictions or Path()


def _own_files(run: Run, runs: Sequence[Run], progress: Progress) -> tuple[list[Path], list[Path]]:
    """List a folder as `list_label_files` does, less any other of the folders that lies in it."""
    inner = [_path(other) for other in runs if _path(run) in _path(other).parents]
    labels, others = (
        [file for file in files if not any(map(file.is_relative_to, inner))]
        for files in list_label_files(_path(run), progress)
    )
    if not labels:
        raise InputError(f"{_path(run)} holds no label files of its own. Give another folder.")
    return labels, others


def _entry(case: str, file: Path) -> CaseEntry:
    """Describe a case as the search of images would: by its own folder, or by its stem."""
    name = bare_name(file)
    has_folder = file.parent.name == case or not mentions(name, case)
    files = (NamedFile(file, name, LabelRole.REFERENCE),)
    return CaseEntry(case, file.parent, files, "" if has_folder else case, chosen=file)


def _only(files: Sequence[Path], run: Run, hides: bool) -> Path | InputError:
    if len(files) == 1:
        return files[0]
    if not files:
        return MissingLabels(f"{run.name} has no file for this case.")
    some = "" if hides else f" ({', '.join(str(f.relative_to(_path(run))) for f in files[:3])})"
    return InputError(f"{run.name} has {len(files)} files for this case{some}. Keep only one.")


def _match(
    files: Sequence[Path], run: Run, entries: Sequence[CaseEntry], names: Sequence[str]
) -> list[Path | InputError]:
    """Match predictions as a batch does. One that is named just as its reference fits too."""
    matches = match_predictions(files, _path(run), entries, names)
    taken = {match for match in matches if isinstance(match, Path)}
    if len(taken) < len(entries):
        same = name_label_files(files, _path(run))
        for at, entry in enumerate(entries):
            own = same.get(entry.id, [])
            is_alike = len(own) == 1 and bare_name(own[0]) == entry.files[0].name
            if isinstance(matches[at], InputError) and is_alike and own[0] not in taken:
                matches[at] = own[0]
    if not any(isinstance(match, Path) for match in matches):
        raise InputError(
            f"No file in {run.name} is surely named after one of the {len(entries)} reference(s). "
            f"Name each as its case. Of {names[0]}: {matches[0]}"
        )
    return matches


def _is_official(file: Path) -> bool:
    """Tell whether a file is named as an edition's own reference, which tells its scheme."""
    return bool(editions_of([bare_name(file)])) and role_of(bare_name(file)) is LabelRole.REFERENCE


def _edition_scheme(files: Sequence[Path]) -> str | None:
    """Return a scheme that stands for those of official references, if one does."""
    entries = [_entry("", file) for file in files]
    return cohort_scheme(entries, [ReferenceScheme()] * len(entries))


def _rater_scheme(
    files: Sequence[Path], run: Run, default: str | None, case_scheme: str | None
) -> FolderScheme:
    official = frozenset(() if run.scheme or default else filter(_is_official, files))
    by_names = FolderScheme(None, "each file's name or values tell", frozenset(files))
    if not (rest := [file for file in files if file not in official]) and files:
        return by_names
    try:
        found = folder_scheme(
            rest,
            scheme=run.scheme,
            default=default,
            case_scheme=case_scheme or _edition_scheme(files),
        )
    except SchemeNeeded:
        if official:  # no one scheme would fit all, so that a stray file is to fail alone
            return by_names
        raise
    if not official:
        return found
    reason = f"their names tell, or else as {found.reason}"
    return FolderScheme(found.scheme, reason, found.self_described | official)


def _unused_notes(
    run: Run, listed: tuple[list[Path], list[Path]], found: Sequence[object], hides: bool
) -> list[str]:
    """Say how many cases lack a file in a folder, and which of its files are of no use."""
    used = {file for file in found if isinstance(file, Path)}
    notes = []
    if lacking := len(found) - len(used):
        notes.append(
            f"{run.name} has no file, or none that is certain, for {lacking} of {len(found)} cases."
        )
    if unused := [file for files in listed for file in files if file not in used]:
        names = [file.relative_to(_path(run)).as_posix() for file in unused[:_MAX_LISTED]]
        more = f" and {len(unused) - len(names)} more" if len(unused) > len(names) else ""
        shown = "" if hides else f": {', '.join(names)}{more}"
        notes.append(f"{len(unused)} file(s) of {run.name} are paired with no case{shown}.")
    return notes
