"""The description of a method and its parameters. Imports no array library."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from os import PathLike, fspath
from typing import Any

from gliomap.core.errors import InputError

Value = str | int | float


@dataclass(frozen=True)
class Parameter:
    """One setting of a method: a choice, a file's path or a number.

    Attributes
    ----------
    name
        The keyword, from which the command line's option is made.
    label
        The caption in the viewer's form.
    help
        What it does, as a phrase.
    default
        The value if none is given. A number must be whole unless this is a float. For a file it is
        the empty string.
    choices
        The allowed values, if it is a choice.
    limits
        The lowest and highest value, if it is a number.
    is_file
        Whether it is the path of a file, which must then be given.

    Examples
    --------
    >>> from gliomap.segmentation.parameters import Parameter
    >>> percent = Parameter("percent", "Percentile", "where tumor starts", 99, limits=(0, 100))
    >>> percent.check(120)
    Traceback (most recent call last):
    gliomap.core.errors.InputError: percent cannot be 120. Give a whole number from 0 to 100.
    """

    name: str
    label: str
    help: str
    default: Value
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (0, 2**31 - 1)
    is_file: bool = False

    def check(self, value: Value) -> None:
        """Raise `InputError` unless the parameter can take this value."""
        low, high = self.limits
        if self.is_file:
            if not value or not isinstance(value, str):
                raise InputError(f"{self.name} is needed: {self.help}.")
        elif self.choices:
            if value not in self.choices:
                choices = ", ".join(self.choices)
                raise InputError(f"{self.name} cannot be {value!r}. Choose one of: {choices}.")
        elif not isinstance(value, int | type(self.default)) or not low <= float(value) <= high:
            kind = "whole number" if isinstance(self.default, int) else "number"
            raise InputError(
                f"{self.name} cannot be {value!r}. Give a {kind} from {low} to {high}."
            )


@dataclass(frozen=True)
class Method:
    """A row of a table of methods. Its code is imported only when it runs.

    Attributes
    ----------
    name
        The name by which users choose it.
    label
        The name in the viewer and in reports.
    module
        The dotted path of the module that holds its function.
    parameters
        Its settings, which the function takes as keywords.
    function
        The name of that function.
    gives_probabilities
        Whether its result has a probability for each tissue.

    Examples
    --------
    >>> from gliomap.segmentation.parameters import Method, Parameter
    >>> percent = Parameter("percent", "Percentile", "where tumor starts", 99, limits=(0, 100))
    >>> method = Method("bright", "Bright in FLAIR", "gliomap.segmentation.bright", (percent,))
    >>> method.settings({})
    {'percent': 99}
    >>> method.run_name({"percent": 95})
    'bright_percent-95'
    >>> method.run_title({"percent": 95})
    'Bright in FLAIR (percentile 95)'
    """

    name: str
    label: str
    module: str
    parameters: tuple[Parameter, ...]
    function: str = "run"
    gives_probabilities: bool = False

    def load(self) -> Callable[..., Any]:
        """Import and return the method's function."""
        function: Callable[..., Any] = getattr(import_module(self.module), self.function)
        return function

    def settings(self, given: Mapping[str, Value | PathLike[str]]) -> dict[str, Value]:
        """Check the given values, and add the defaults of the other parameters."""
        known = {parameter.name: parameter for parameter in self.parameters}
        plain = {name: _plain(value) for name, value in given.items()}
        for name, value in plain.items():
            if name not in known:
                raise InputError(
                    f"The method {self.name} has no parameter {name}. It has: {', '.join(known)}."
                )
            known[name].check(value)
        return {name: plain.get(name, parameter.default) for name, parameter in known.items()}

    def run_name(self, given: Mapping[str, Value | PathLike[str]]) -> str:
        """Name a run by the method and the settings, other than files, that are not default."""
        return "_".join([self.name, *(f"{p.name}-{value}" for p, value in self._changed(given))])

    def run_title(self, given: Mapping[str, Value | PathLike[str]]) -> str:
        """Name a run as `run_name` does, but in the words of the viewer's form."""
        changed = ", ".join(f"{p.label.lower()} {value}" for p, value in self._changed(given))
        return self.label.partition(" (")[0] + f" ({changed})" * bool(changed)

    def _changed(self, given: Mapping[str, Value | PathLike[str]]) -> list[tuple[Parameter, Value]]:
        pairs = zip(self.parameters, self.settings(given).values(), strict=True)
        return [(p, value) for p, value in pairs if not p.is_file and value != p.default]


def _plain(value: Value | PathLike[str]) -> Value:
    """Convert a path to text, and a NumPy number, as from a loop over `arange`, to Python's."""
    if isinstance(value, PathLike):
        return fspath(value)
    return value.item() if hasattr(value, "item") else value


def lookup_method(table: Mapping[str, Method], name: str) -> Method:
    """Look up a method by name, or raise `InputError` with the names that there are."""
    if name not in table:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(table)}.")
    return table[name]
