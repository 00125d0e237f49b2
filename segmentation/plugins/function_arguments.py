"""Reading a function's parameters from its signature, and calling it with those that it takes."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from gliomap.core.errors import InputError
from gliomap.core.progress import Progress
from gliomap.segmentation.parameters import ANY_KEYWORD, Parameter

# These are `segment`'s own keywords.
RESERVED_KEYWORDS = frozenset({"case", "method", "progress"})

_Argument = inspect.Parameter
_POSITIONAL = (_Argument.POSITIONAL_ONLY, _Argument.POSITIONAL_OR_KEYWORD)
_NAMED = (_Argument.POSITIONAL_OR_KEYWORD, _Argument.KEYWORD_ONLY)
# An annotation, as text, that is a path or may be one, such as ``str | Path``.
_PATH = re.compile(r"\b(Path|PathLike)\b")
_FLOAT = re.compile(r"\bfloat\b")


def arguments_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """List a function's arguments, or raise `InputError` if it takes none by position."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled, with no signature
        return [_Argument("scan", _Argument.POSITIONAL_ONLY)]
    with suppress(Exception):  # an annotation may name what only a type checker imports
        signature = inspect.signature(function, eval_str=True)
    arguments = list(signature.parameters.values())
    if not arguments or arguments[0].kind not in (*_POSITIONAL, _Argument.VAR_POSITIONAL):
        raise InputError("its function takes no scan. Define it as in `def method(scan)`.")
    return arguments


def parameters_of(
    function: Callable[..., Any], without: Collection[str] = ()
) -> tuple[tuple[Parameter, ...], tuple[str, ...]]:
    """Return the parameters that a function's defaults describe, and its other keywords."""
    parameters, others = [], []
    for argument in arguments_of(function)[1:]:
        if argument.kind is _Argument.VAR_KEYWORD:
            others.append(ANY_KEYWORD)
        elif argument.kind in _NAMED and argument.name not in {*RESERVED_KEYWORDS, *without}:
            if parameter := _parameter(argument):
                parameters.append(parameter)
            else:
                others.append(argument.name)
    return tuple(parameters), tuple(others)


def _parameter(argument: inspect.Parameter) -> Parameter | None:
    default, annotation = argument.default, argument.annotation
    is_unset = default is _Argument.empty or default is None
    if _PATH.search(str(annotation)) and (is_unset or isinstance(default, str)):
        file = Parameter.of_default(argument.name, Path())
        usual = "" if is_unset else default
        return file and replace(file, default=usual, is_optional=default is None)
    if type(default) is int and _FLOAT.search(str(annotation)):  # as in ``sigma: float = 2``
        default = float(default)
    # A subclass, such as an enum's member, would come back from a form as plain text.
    if isinstance(default, str | int) and type(default) not in (str, int, bool):
        return None
    parameter = Parameter.of_default(argument.name, default)
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    if parameter and default in choices and all(isinstance(one, str) for one in choices):
        return replace(parameter, choices=choices)
    return parameter


def call_with_scan(
    function: Callable[..., Any], scan: object, progress: Progress, settings: Mapping[str, Any]
) -> Any:
    """Call a method's function, with `progress` if it has that argument or a spare second one."""
    rest = arguments_of(function)[1:]
    if any(one.name == "progress" and one.kind in _NAMED for one in rest):
        return function(scan, progress=progress, **settings)
    if rest and _is_spare(rest[0], settings):
        return function(scan, progress, **settings)
    return function(scan, **settings)


def _is_spare(argument: inspect.Parameter, settings: Collection[str]) -> bool:
    """Tell whether an argument is for the progress, as in ``lambda s, p`` or ``f(scan, _)``."""
    name = argument.name.strip("_")
    is_named_so = "progress".startswith(name) or "Progress" in str(argument.annotation)
    is_needed = argument.kind in _POSITIONAL and argument.default is _Argument.empty
    return is_needed and is_named_so and argument.name not in settings
