"""Numbers in place of the names of cases, which may be their patients'."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gliomap.app.privacy import hidden_cases, numbered_name
from gliomap.app.workflows.batch.fingerprints import fingerprint
from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import CaseEntry, InputError, Progress, atomic_path
from gliomap.core.io.files.paths import file_size, is_file, open_file
from gliomap.core.io.roles.file_names import mentions
from gliomap.core.io.roles.name_reading import LabelRole

_FORMAT = 1
_FILE_NAME = "numbers.json"
# How many of a case's files identify it, and how much of each is read.
_SAMPLED_FILES = 8
_SAMPLE_BYTES = 2**14
# A shorter file is a header or a stub, and could be guessed.
_MIN_SAMPLE_BYTES = 2048


def name_cases(
    entries: Sequence[CaseEntry], plan: Plan, progress: Progress | None = None
) -> list[str]:
    """Return what the batch calls each case: its ID, or a number.

    A number, once given, stays with its case in this output folder. The folder remembers a case by
    digests of bytes from its images, so its name cannot be guessed by anyone who lacks them.
    """
    path = plan.state / _FILE_NAME
    numbers, numbered = _read_numbers(path), cases_to_number(entries, plan)
    _check_run_names(plan, [entries[index].id for index in numbered])
    progress = progress or Progress()
    identifiers = {}
    for index in numbered:
        progress.check()
        identifiers[index] = case_identifiers(entries[index])
    given = _earlier_numbers(identifiers, numbers)
    taken = {entry.id.casefold() for index, entry in enumerate(entries) if index not in identifiers}
    last = max(numbers.values(), default=0)
    for index in numbered:
        while index not in given:
            last += 1
            if numbered_name(last) not in taken:
                given[index] = last
        numbers |= dict.fromkeys(identifiers[index], given[index])
    if numbered:
        with atomic_path(path) as temporary:
            temporary.write_text(json.dumps({"format": _FORMAT, "numbers": numbers}))
    return [
        numbered_name(given[at]) if at in given else entry.id for at, entry in enumerate(entries)
    ]


def known_numbers(plan: Plan, identifiers: Callable[[], Sequence[list[str]]]) -> dict[int, str]:
    """Return by index the numbers that a folder has for some cases, and give no new ones.

    `identifiers` gives each case's, and is called only if the folder has any numbers.
    """
    numbers = _read_numbers(plan.state / _FILE_NAME)
    given = _earlier_numbers(dict(enumerate(identifiers())), numbers) if numbers else {}
    return {index: numbered_name(number) for index, number in given.items()}


def _earlier_numbers(
    identifiers: Mapping[int, list[str]], numbers: Mapping[str, int]
) -> dict[int, int]:
    given: dict[int, int] = {}
    used: set[int] = set()
    # First the cases that are where they were, then those that were moved.
    in_place, anywhere = slice(1, None), slice(1)
    for kind in (in_place, anywhere):
        for index in (index for index in identifiers if index not in given):
            earlier = (numbers[one] for one in identifiers[index][kind] if one in numbers)
            if number := next((number for number in earlier if number not in used), None):
                given[index] = number
                used.add(number)
    return given


def cases_to_number(entries: Sequence[CaseEntry], plan: Plan) -> list[int]:
    """Return the indices of the cases whose names are hidden, or are another case's number."""
    hidden = hidden_cases(entries, plan.number_cases)
    if plan.number_cases is None:
        given = set(map(numbered_name, _read_numbers(plan.state / _FILE_NAME).values()))
        hidden |= {index for index, entry in enumerate(entries) if entry.id.casefold() in given}
    return sorted(hidden)


def other_names(entries: Sequence[CaseEntry], names: Sequence[str], plan: Plan) -> dict[str, int]:
    """Map what an earlier batch may have called a case, its ID or its number, to its index."""
    numbers = _read_numbers(plan.state / _FILE_NAME)
    others = {}
    for index, (entry, name) in enumerate(zip(entries, names, strict=True)):
        if name != entry.id:
            others[entry.id] = index
        elif numbers:
            others |= {
                numbered_name(numbers[i]): index for i in case_identifiers(entry) if i in numbers
            }
    taken = {*names, *(numbered_name(n) for n in numbers.values() if plan.number_cases)}
    return {other: index for other, index in others.items() if other not in taken}


def _check_run_names(plan: Plan, case_ids: Sequence[str]) -> None:
    """Refuse a run that takes a numbered case's name from its folder of predictions."""
    for run in plan.runs:
        is_folders_name = run.predictions and run.name == Run.of_predictions(run.predictions).name
        if is_folders_name and any(mentions(run.name, s) for s in case_ids if not s.isdigit()):
            raise InputError(
                "A folder of predictions is named after a case that is to be numbered. "
                "Give its run another name, as in NAME=FOLDER."
            )


def case_identifiers(entry: CaseEntry) -> list[str]:
    """Return one digest of the case wherever it lies, then one for each of some files in place.

    So a case keeps its number if it is moved, and also if a damaged file is replaced. Output
    folders store these digests: a change here would renumber their cases.
    """
    # Labels may be empty, and so could be guessed.
    files = sorted(
        set(entry.volume_files) - {f.path for f in entry.files if isinstance(f.role, LabelRole)}
    )
    files = [*files[: -1 : max(1, len(files) // _SAMPLED_FILES)], *files[-1:]]
    samples = [sample for file in files if len(sample := _read_sample(file)) >= _MIN_SAMPLE_BYTES]
    if not samples:
        with suppress(OSError):
            status = entry.folder.stat()
            samples = [f"{status.st_ino} {status.st_mtime_ns} {entry.id}".encode()]
    places = (fingerprint(str(entry.folder), entry.stem, sample) for sample in samples)
    return [fingerprint(entry.folder.name, entry.stem, sorted(samples)), *places]


def _read_sample(path: Path) -> bytes:
    """Read from the middle of a file: the ends of an uncompressed scan are background."""
    with suppress(OSError, InputError):
        if is_file(path):
            with open_file(path) as file:
                file.seek(max(0, (file_size(path) - _SAMPLE_BYTES) // 2))
                return file.read(_SAMPLE_BYTES)
    return b""


def _read_numbers(path: Path) -> dict[str, int]:
    if not path.exists():
        return {}
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        stored = json.loads(path.read_bytes())
        numbers: dict[str, int] = stored["numbers"]
        if stored["format"] == _FORMAT and all(type(n) is int and n > 0 for n in numbers.values()):
            return numbers
    raise InputError(
        f"{path} is damaged or from a later gliomap, so the cases' numbers are not known. "
        "Choose another output folder."
    )
