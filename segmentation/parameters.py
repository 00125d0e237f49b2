"""The description of a method and its parameters. Imports no array library."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module
from math import isfinite
from os import PathLike, fspath
from typing import Any, Protocol

from gliomap.core.errors import InputError

Value = str | int | float

ANY_KEYWORD = "**"  # stands for all keywords in `Method.other_keywords`
NO, YES = "no", "yes"
# The widest limits that the viewer's fields can hold.
ANY_WHOLE_NUMBER, ANY_NUMBER = (1 - 2**31, 2**31 - 1), (-1e15, 1e15)
_MAX_TEXT_CHARACTERS = 2000  # as in the record of a label file


class MethodFailed(InputError):
    """A method that is not gliomap's own cannot be loaded, failed, or gave an unfit result.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import MethodFailed, segment
    >>> def broken(scan):
    ...     return 1 / 0
    >>> try:
    ...     segment(synthetic_case(spacing=4.0), broken)
    ... except MethodFailed as error:
    ...     print(error)
    synthetic-0: The method broken failed with ZeroDivisionError: division by zero ...
    """


class Estimator(Protocol):
    """A clustering in the manner of scikit-learn."""

    def fit_predict(self, points: Any, /) -> Any:
        """Return each point's cluster."""


class MethodOrigin(Enum):
    """Where a method comes from, if it is not built in."""

    PACKAGE = auto()
    SETTINGS = auto()
    SCRIPT = auto()


@dataclass(frozen=True)
class Parameter:
    """One setting of a method: a choice, a switch, a file's path, a text or a number.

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
        the empty string, unless one file is the usual one. True or False makes a switch, which is
        shown and recorded as a choice of "yes" and "no".
    choices
        The allowed values, if it is a choice.
    limits
        The lowest and highest value, if it is a number.
    is_file
        Whether it is the path of a file, which must be given if there is no default.
    is_optional
        Whether such a file may be left out all the same. The function then gets None.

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
    is_switch: bool = field(default=False, repr=False)
    is_optional: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        """Make a switch of a default that is True or False, and text of a path."""
        changes: dict[str, object] = {"choices": tuple(self.choices)}
        if isinstance(self.default, bool):
            changes = {"choices": (NO, YES), "is_switch": True}
        for name, value in {**changes, "default": _plain(self.default)}.items():
            object.__setattr__(self, name, value)

    @classmethod
    def of_default(cls, name: str, default: object) -> "Parameter | None":
        """Describe a keyword by its default alone. Return None if no form could hold that."""
        value = _plain(default)
        limits = ANY_WHOLE_NUMBER if isinstance(value, int) else ANY_NUMBER
        if not isinstance(value, str | int | float):
            return None
        if not isinstance(value, str) and not limits[0] <= value <= limits[1]:
            return None
        words = name.replace("_", " ").strip()
        return cls(
            name,
            words.capitalize(),
            f"the method's {words}",
            default if isinstance(default, bool) else value,
            limits=limits,
            is_file=isinstance(default, PathLike),
        )

    @property
    def is_text(self) -> bool:
        """Whether it takes any text."""
        return isinstance(self.default, str) and not (self.choices or self.is_file)

    def parse(self, word: str) -> Value:
        """Convert a word of a command line. One that does not fit is left for `check` to refuse."""
        with suppress(ValueError):
            return type(self.default)(word)
        return word

    def check(self, value: Value) -> None:
        """Raise `InputError` unless the parameter can take this value."""
        low, high = self.limits
        if self.is_file:
            if not (value or self.is_optional) or not isinstance(value, str):
                raise InputError(f"{self.name} is needed: {self.help}.")
        elif self.choices:
            if value not in self.choices:
                choices = ", ".join(self.choices)
                raise InputError(f"{self.name} cannot be {value!r}. Choose one of: {choices}.")
        elif self.is_text:
            if not isinstance(value, str) or len(value) > _MAX_TEXT_CHARACTERS:
                raise InputError(
                    f"{self.name} must be a text of at most {_MAX_TEXT_CHARACTERS:,} characters."
                )
        elif not isinstance(value, int | type(self.default)) or not low <= float(value) <= high:
            kind = "whole number" if isinstance(self.default, int) else "number"
            raise InputError(
                f"{self.name} cannot be {value!r}. Give a {kind} from {low} to {high}."
            )


@dataclass(frozen=True)
class Method:
    """The description of a method. Its code is imported only when it runs.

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
    scheme
        The label scheme of the array that its function returns, if it returns one.
    gives_clustering
        Whether its result has the clustering of the brain.
    code
        The function itself, in place of `module` and `function`. `make_method` sets it.
    other_keywords
        Keywords that the function takes though they are no `parameters`, since they have no default
        that tells their type. ``"**"`` stands for any.
    origin
        Where it comes from, unless it is built in. gliomap sets this.
    package
        The distribution whose entry point names it. gliomap sets this.
    problem
        Why it cannot be used, if so. gliomap sets this.

    Examples
    --------
    >>> from gliomap.segmentation.parameters import Method, Parameter
    >>> percent = Parameter("percent", "Percentile", "where tumor starts", 99, limits=(0, 100))
    >>> method = Method("bright", "Bright in FLAIR", "my_package.bright", (percent,))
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
    parameters: tuple[Parameter, ...] = ()
    function: str = "run"
    gives_probabilities: bool = False
    scheme: str | None = None
    gives_clustering: bool = False
    code: Callable[..., Any] | None = None
    other_keywords: tuple[str, ...] = ()
    origin: MethodOrigin | None = None
    package: str = ""
    problem: str = ""

    @classmethod
    def broken(cls, name: str, origin: "MethodOrigin", cause: str, package: str = "") -> "Method":
        """Describe a method that cannot be used. It takes any settings, and fails when it runs."""
        whose = f" of the package {package}" * bool(package)
        return cls(
            name,
            f"{name} (cannot be used)",
            "",
            other_keywords=(ANY_KEYWORD,),
            origin=origin,
            package=package,
            problem=f"The method {name}{whose} cannot be used: {cause}",
        )

    def check_usable(self) -> None:
        """Raise `MethodFailed` if the method has a `problem`."""
        if self.problem:
            raise MethodFailed(self.problem)

    def load(self) -> Callable[..., Any]:
        """Import and return the method's function."""
        self.check_usable()
        if self.code is not None:
            return self.code
        function: Callable[..., Any] = getattr(import_module(self.module), self.function)
        return function

    def takes(self, keyword: str) -> bool:
        """Tell whether the method has this parameter, or takes the keyword all the same."""
        names = {*self.other_keywords, *(parameter.name for parameter in self.parameters)}
        return keyword in names or ANY_KEYWORD in names

    def parameters_with(self, given: Mapping[str, object]) -> tuple[Parameter, ...]:
        """Return the parameters, and one for each of the `other_keywords` that is given."""
        known = {parameter.name: parameter for parameter in self.parameters}
        for name, value in given.items():
            if name not in known and self.takes(name):
                if (parameter := Parameter.of_default(name, value)) is None:
                    raise InputError(
                        f"{name} of the method {self.name} must be a finite number, a text or a "
                        "path. Bind anything else to the function with functools.partial."
                    )
                known[name] = parameter
        return tuple(known.values())

    def settings(self, given: Mapping[str, Value | PathLike[str]]) -> dict[str, Value]:
        """Check the given values, and add the defaults of the other parameters."""
        known = {parameter.name: parameter for parameter in self.parameters_with(given)}
        plain = {name: _plain(value) for name, value in given.items()}
        for name, value in plain.items():
            if name not in known:
                raise InputError(
                    f"The method {self.name} has no parameter {name}. "
                    f"It has: {', '.join(known) or 'none'}."
                )
            if value is None and known[name].is_optional:
                plain[name] = ""
            known[name].check(plain[name])
        return {name: plain.get(name, parameter.default) for name, parameter in known.items()}

    def run_name(self, given: Mapping[str, Value | PathLike[str]]) -> str:
        """Name a run by the method and the settings, other than files, that are not default."""
        return "_".join([self.name, *(name_setting(p.name, v) for p, v in self._changed(given))])

    def run_title(self, given: Mapping[str, Value | PathLike[str]]) -> str:
        """Name a run as `run_name` does, but in the words of the viewer's form."""
        changed = ", ".join(f"{p.label.lower()} {value}" for p, value in self._changed(given))
        return self.label.partition(" (")[0] + f" ({changed})" * bool(changed)

    def _changed(self, given: Mapping[str, Value | PathLike[str]]) -> list[tuple[Parameter, Value]]:
        pairs = zip(self.parameters_with(given), self.settings(given).values(), strict=True)
        return [
            (p, shown_value(value))
            for p, value in pairs
            if not p.is_file and (value != p.default or p not in self.parameters)
        ]


def _plain(value: Any) -> Any:
    """Convert a path or a truth value to text, and a NumPy number, as of `arange`, to Python's."""
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "item") and getattr(value, "size", None) == 1:
        value = value.item()
    return (YES if value else NO) if isinstance(value, bool) else value


def shown_value(value: Value) -> Value:
    """Return a setting as outputs show it: a digest for a path, since that may name a person."""
    if isinstance(value, str) and ("/" in value or "\\" in value):
        from hashlib import sha256

        return f"path-{sha256(ascii(value).encode()).hexdigest()[:8]}"
    return value


def name_setting(name: str, value: Value) -> str:
    """Spell a setting as part of a run's name, which is also that of a folder."""
    letters = (c if c.isalnum() or c in "_.+-" else "-" for c in str(shown_value(value)))
    return f"{name}-{''.join(letters)}"


def number_or_text(word: str) -> Value:
    """Convert a word whose type nothing states: to a whole number, else a number, else not."""
    with suppress(ValueError):
        return int(word)
    with suppress(ValueError):
        return float(word) if isfinite(float(word)) else word
    return word


def lookup_method(table: Mapping[str, Method], name: str) -> Method:
    """Look up a method by name, or raise `InputError` with the names that there are."""
    if name not in table:
        raise no_method_error(name, table)
    return table[name]


def no_method_error(name: str, names: Iterable[str]) -> InputError:
    """Make the error for a name that is none of these methods'."""
    return InputError(f"There is no method {name!r}. Choose one of: {', '.join(names)}.")
