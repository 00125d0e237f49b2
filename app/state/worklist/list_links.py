"""Remembering, for each list, its folder of decisions and the batch that it takes outlines from."""

import hashlib
import json
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from gliomap.app.state.case.stored_paths import find_paths, store_path
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.app.state.workspace.user_settings import user_folder
from gliomap.core import InputError, atomic_path

_VERSION = 1


class ListLink(StrEnum):
    """A folder that belongs with a list."""

    DECISIONS = "decisions"
    BATCH = "batch"


def remember_folder(cases: ListedCases, link: ListLink, folder: Path) -> None:
    """Note a list's folder in the user's own. Without that, it only has to be chosen again."""
    stored = {"version": _VERSION, "folder": store_path(folder, None, private=bool(cases.hidden))}
    with suppress(InputError), atomic_path(_link_file(cases, link)) as temporary:
        temporary.write_text(json.dumps(stored))


def remembered_folder(cases: ListedCases, link: ListLink) -> Path | None:
    """Return a list's folder, if it had one. Raises `InputError` if that is not found."""
    try:
        found = find_paths(json.loads(_link_file(cases, link).read_bytes())["folder"], None)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    if len(found) != 1:
        raise InputError(
            f"The folder of this list's {link} was not found. Connect its drive, or choose one."
        )
    return found[0]


def _link_file(cases: ListedCases, link: ListLink) -> Path:
    # Of the stored form, from which a private folder's name cannot be guessed.
    top = json.dumps(store_path(cases.top.resolve(), None, private=bool(cases.hidden)))
    return user_folder("lists") / f"{hashlib.sha256(top.encode()).hexdigest()[:16]}-{link}.json"
