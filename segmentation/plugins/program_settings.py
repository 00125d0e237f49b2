"""An outside program as the user's settings describe it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gliomap.core.errors import InputError
from gliomap.core.schemes import find_scheme
from gliomap.core.settings import settings_error

SEQUENCES = ("t1", "t1c", "t2", "flair")
# Each layout's name for an image. `index` is its place in `sequences`.
LAYOUTS = {
    "nnunet": "case_{index:04}.nii.gz",
    "brats": "BraTS-GLI-00000-000/BraTS-GLI-00000-000-{brats}.nii.gz",
    "plain": "{sequence}.nii.gz",
}
# Other braces, as in JSON or a line of Python, are left as they are. {{name}} stands for {name}.
PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{([A-Za-z]\w*)\}")

_PLACEHOLDERS = ("input", "output", "labels", "folder", "brain_mask", *SEQUENCES)
_DEFAULT_TIMEOUT_SECONDS = 3600  # nnU-Net's five folds take about as long without a GPU
_TYPES: dict[str, tuple[type | tuple[type, ...], str]] = {
    "command": (list, 'a list of texts, as in ["predict", "-i", "{input}", "-o", "{output}"]'),
    "scheme": (str, 'a label scheme, as in "brats2023" or "1=edema,2=enhancing"'),
    "label": (str, "a text"),
    "sequences": (list, "a list of T1, T1c, T2 and FLAIR, each at most once"),
    "layout": (str, f"one of {', '.join(LAYOUTS)}"),
    "orientation": (str, 'the directions of the three axes, as in "LPS"'),
    "strip": (bool, "true or false"),
    "timeout": ((int, float), "a number of seconds above 0"),
    "environment": (dict, 'a table of texts, as in {nnUNet_results = "/models"}'),
    "version": ((str, int, float), "a text or a number"),
}


@dataclass(frozen=True)
class Program:
    """A command template with its options, which the manual explains."""

    command: tuple[str, ...]
    scheme: str
    sequences: tuple[str, ...]
    layout: str = "nnunet"
    orientation: str | None = None
    strip: bool = False
    timeout: float = _DEFAULT_TIMEOUT_SECONDS
    environment: Mapping[str, str] = field(default_factory=dict)
    version: str | float = ""
    label: str = ""


def placeholders_in(words: tuple[str, ...]) -> set[str]:
    """Return the names of the placeholders in these words, in lower case."""
    return {name.lower() for word in words for _, name in PLACEHOLDER.findall(word) if name}


def read_program(name: str, table: object) -> Program:
    """Read the table ``[methods.NAME]``, or raise `InputError`."""
    try:
        if not isinstance(table, dict):
            raise InputError("it is no table. Give it a command and a scheme below that line.")
        return _program(table)
    except InputError as error:
        raise settings_error(f"in [methods.{name}], {error}") from None


def _program(table: dict[str, Any]) -> Program:
    for key in ("command", "scheme", *table):
        if key not in _TYPES:
            raise InputError(f"there is no key {key}. There are: {', '.join(_TYPES)}.")
        _require(key, isinstance(table.get(key), _TYPES[key][0]))
    command, environment = tuple(table["command"]), table.get("environment", {})
    _require("command", bool(command) and all(map(_is_word, command)) and bool(command[0]))
    _require("environment", all(map(_is_word, (*environment, *environment.values()))))
    used = placeholders_in((*command, *environment.values()))
    if unknown := sorted(used.difference(_PLACEHOLDERS)):
        known = ", ".join(f"{{{one}}}" for one in _PLACEHOLDERS)
        raise InputError(f"there is no placeholder {{{unknown[0]}}}. There are: {known}.")
    if placeholders_in(command[:1]):
        raise InputError("the command must begin with the program, and not with a placeholder.")

    named = [sequence for sequence in SEQUENCES if sequence in used]
    usual = SEQUENCES if used & {"input", "folder"} else named or SEQUENCES
    sequences = tuple(str(one).lower() for one in table.get("sequences", usual))
    _require("sequences", 0 < len(sequences) == len(set(SEQUENCES).intersection(sequences)))
    if lacking := [sequence for sequence in named if sequence not in sequences]:
        raise InputError(f"the command has {{{lacking[0]}}}. Add that to sequences.")

    scheme = find_scheme(table["scheme"]).name
    table = table | {"command": command, "scheme": scheme, "sequences": sequences}
    program = Program(**table)
    _require("layout", program.layout in LAYOUTS)
    _require("timeout", program.timeout > 0 and not isinstance(program.timeout, bool))
    if program.orientation is not None:
        axes = program.orientation.translate(str.maketrans("LPI", "RAS"))
        _require("orientation", sorted(axes) == sorted("RAS"))
    return program


def _require(key: str, is_valid: bool) -> None:
    if not is_valid:
        raise InputError(f"{key} must be {_TYPES[key][1]}.")


def _is_word(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value
