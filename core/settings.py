"""The settings file, in which a site adapts gliomap to its own data."""

import os
import stat
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

from gliomap.core.errors import InputError

_FILE_NAME = "settings.toml"
_VERSION = 1
# A misspelling of these is refused. Not so of `methods`: version 1 has allowed any such name.
_SECTIONS = ("sequences",)
_MAX_BYTES = 2**20
_MIN_TYPO_SIMILARITY = 0.8  # of a section's name to a known one, from 0 to 1
_NO_SETTINGS: Mapping[str, object] = {}


def settings_path() -> Path:
    """Return the settings file's path: in `GLIOMAP_HOME` if set, else the user's config folder."""
    return Path(os.environ.get("GLIOMAP_HOME") or _config_folder(), _FILE_NAME)


@cache
def _config_folder() -> Path:
    from platformdirs import user_config_path

    return user_config_path("gliomap", appauthor=False)


def read_section(name: str) -> Mapping[str, object]:
    """Return a section of the settings; empty if it or the file is missing.

    The file is parsed again only once it has changed. Raises `InputError` if it is not valid.
    """
    path = settings_path()
    try:
        status = path.stat()
        section = _parse(path, status.st_mtime_ns, status.st_size).get(name)
    except (FileNotFoundError, NotADirectoryError):
        return _NO_SETTINGS
    except OSError as error:
        raise settings_error(f"it cannot be read: {error.strerror}. Check the file.") from error
    return section if isinstance(section, dict) else _NO_SETTINGS


def read_commands() -> Mapping[str, object]:
    """Return the section `methods`, which names programs to run.

    Raises `InputError` unless the file is the user's own wherever gliomap is started: a relative
    `GLIOMAP_HOME` would let the folder of a case bring its commands along.
    """
    section, path = read_section("methods"), settings_path()
    if section and not path.is_absolute():
        raise settings_error(
            "its place depends on the working folder, so none of its programs is run. "
            "Set GLIOMAP_HOME to a full path."
        )
    if section and os.name == "posix" and path.stat().st_mode & stat.S_IWOTH:
        raise settings_error(
            "every user may change it, so none of its programs is run. Use: chmod o-w"
        )
    return section


def settings_error(problem: str) -> InputError:
    """Make the error for a fault in the settings file."""
    return InputError(f"{settings_path()}: {problem}")


@lru_cache(maxsize=1)
def _parse(path: Path, modified: int, size: int) -> dict[str, object]:
    import tomllib

    if size > _MAX_BYTES:
        raise settings_error(f"it is over the limit of {_MAX_BYTES >> 20} MiB. Shorten it.")
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise settings_error("it is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise settings_error(f"it is not valid TOML: {error}. Correct it.") from error
    if fields:
        _check_version(fields.pop("version", None))
    for name, section in fields.items():
        _check_section(name, section)
    return fields


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise settings_error(f"it states no version. Begin it with the line: version = {_VERSION}")
    if version > _VERSION:
        raise settings_error(
            f"it has version {version}, and this gliomap reads version {_VERSION}. Update gliomap."
        )


def _check_section(name: str, section: object) -> None:
    """Refuse a misspelled section. Any other unknown one may be a later release's."""
    if not isinstance(section, dict):
        raise settings_error(f"{name} stands outside a section. Put it below [{_SECTIONS[0]}].")
    if name not in _SECTIONS:
        from difflib import get_close_matches

        if close := get_close_matches(name.lower(), _SECTIONS, 1, _MIN_TYPO_SIMILARITY):
            raise settings_error(f"there is no section [{name}]. Write [{close[0]}].")
