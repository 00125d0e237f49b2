"""What the viewer keeps between runs: recent cases, workspaces, the convention and the reader."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from gliomap.app.state.case.stored_paths import find_paths, store_path
from gliomap.core.errors import InputError
from gliomap.core.io.files.atomic import atomic_path

_MAX_RECENT, _MAX_WORKSPACES = 10, 1000
_VERSION = 1


def user_folder(name: str = "") -> Path:
    """Return the viewer's own folder or one in it, made if need be, readable by this user alone."""
    home = Path(os.environ.get("GLIOMAP_HOME") or user_state_path("gliomap", appauthor=False))
    with suppress(OSError):  # writing into it says why
        home.mkdir(0o700, parents=True, exist_ok=True)
        (home / name).mkdir(0o700, exist_ok=True)
    return home / name


def recent_paths() -> list[Path]:
    """Return the recently opened paths that still exist, the latest first."""
    return list(_found(_read().get("recent", ())))


def add_recent(path: Path, *, private: bool, exams: Iterable[Collection[str]] = ()) -> None:
    """Put a path first among the recent ones.

    `exams` has each exam's fingerprints, if the path is that of their workspace.
    """
    record, kept = store_path(path, None, private=private), _read()
    others = (one for one in kept.get("recent", ()) if one != record)
    new = {min(fingerprints): record for fingerprints in exams}
    workspaces = new | kept.get("workspaces", {}) | new  # the new one first, and it wins
    latest = dict(list(workspaces.items())[:_MAX_WORKSPACES])
    _write(recent=[record, *others][:_MAX_RECENT], workspaces=latest)


def workspace_of(fingerprints: Collection[str]) -> Path | None:
    """Return the workspace that was last saved of the case with these images."""
    saved = _read().get("workspaces", {})
    return next(_found([saved[one] for one in fingerprints if one in saved]), None)


def _found(records: Iterable[Any]) -> Iterator[Path]:
    for record in records:
        with suppress(LookupError, TypeError, ValueError):
            # Where two names fit a private record, the wrong one must not be offered.
            if len(paths := find_paths(record, None)) == 1:
                yield paths[0]


def clear_recent() -> None:
    """Forget the recent paths and the cases' workspaces."""
    _write(recent=[], workspaces={})


def prefers_neurological() -> bool:
    """Tell whether the user last chose the neurological convention."""
    return _read().get("neurological") is True


def prefer_neurological(neurological: bool) -> None:
    """Remember the chosen convention."""
    _write(neurological=neurological)


def window_settings() -> dict[str, object]:
    """Return how the window was last arranged. The caller checks each value."""
    kept = _read().get("window")
    return kept if isinstance(kept, dict) else {}


def update_window_settings(changes: Mapping[str, object]) -> None:
    """Store these parts of the window's arrangement, and leave the others as they are."""
    _write(window={**window_settings(), **changes})


def read_switch(name: str, *, default: bool) -> bool:
    """Tell how the user last left an on-off setting."""
    value = _read().get(name)
    return value if isinstance(value, bool) else default


def write_switch(name: str, on: bool) -> None:
    """Remember an on-off setting."""
    _write(**{name: on})


def reader_name() -> str:
    """Return the name that was last put on a report."""
    name = _read().get("reader")
    return name if isinstance(name, str) else ""


def remember_reader(name: str) -> None:
    """Remember the reader's name."""
    _write(reader=name)


def _read() -> dict[str, Any]:
    try:
        return dict(json.loads((user_folder() / "settings.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _write(**changes: object) -> None:
    """Update the settings. A failure is not worth interrupting the user for."""
    with suppress(InputError), atomic_path(user_folder() / "settings.json") as temporary:
        temporary.write_text(json.dumps({**_read(), "version": _VERSION, **changes}))
