"""The arguments that choose a method and set its parameters."""

import re
import sys
from argparse import (
    Action,
    ArgumentError,
    ArgumentParser,
    BooleanOptionalAction,
    Namespace,
    _ArgumentGroup,
)
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from functools import partial
from itertools import pairwise

from gliomap.app.cli.printing import print_notes
from gliomap.segmentation.parameters import (
    ANY_KEYWORD,
    ANY_NUMBER,
    ANY_WHOLE_NUMBER,
    Method,
    Parameter,
    Value,
    number_or_text,
)
from gliomap.segmentation.registry import DEFAULT_METHOD, METHODS, find_method, method_names

# Keeps a parameter's name apart from a command's own options.
_SETTING_PREFIX = "setting:"
# The method in a batch's [NAME=]METHOD[:PARAMETER=VALUE].
_METHOD_NAME = re.compile(r"(?:[\w.+-]+=)?([^:,]*)")


def add_method_options(
    parser: ArgumentParser, *, repeatable: bool = False, methods: Mapping[str, Method] = METHODS
) -> None:
    """Add `--method`, and an option for each parameter of any of the methods.

    The options of another package's method are added only if the command line names it.
    """
    group = parser.add_argument_group("method")
    repeat = (
        "; repeat it, or try values as in asc:seed=0..4:similarity=conn,hybrid"
        if repeatable
        else ""
    )
    choice = group.add_argument(
        "--method",
        metavar="M",
        choices=None if methods is METHODS else methods,
        action="append" if repeatable else "store",
        default=None if repeatable else DEFAULT_METHOD,
        help=f"one of {', '.join(methods)} (default: {DEFAULT_METHOD}){repeat}",
    )
    options: dict[str, Action] = {}
    uses: defaultdict[str, dict[str, Parameter]] = defaultdict(dict)
    for method in methods.values():
        for parameter in method.parameters:
            uses[parameter.name][method.name] = parameter
    for name, by_method in uses.items():
        first = next(iter(by_method.values()))
        options[name] = _add_option(group, name, first, _help_text(by_method))
    if methods is METHODS:
        parser.set_defaults(extend=partial(_add_chosen, group, choice, options, repeatable))


def _add_option(group: _ArgumentGroup, name: str, parameter: Parameter | None, text: str) -> Action:
    add = partial(
        group.add_argument,
        dest=_SETTING_PREFIX + name,
        metavar=_metavar(parameter),
        type=type(parameter.default) if parameter else number_or_text,
        help=text.replace("%", "%%"),
    )
    flag = name.replace("_", "-")
    try:
        return add(f"--{flag}")
    except ArgumentError:  # the command has an option of this name
        return add(f"--method-{flag}")


def _add_chosen(
    group: _ArgumentGroup,
    choice: Action,
    options: dict[str, Action],
    is_one_of_many: bool,
    words: Sequence[str],
) -> None:
    """Add the options of the methods that these words choose, if those are not built in."""
    wants_help = bool({"-h", "--help"}.intersection(words))
    if wants_help and (others := [name for name in method_names() if name not in METHODS]):
        listed = ", ".join(others).replace("%", "%%")
        choice.help = f"{choice.help}; or {listed}, whose options show with --method M --help"
    texts = [value for flag, value in pairwise(words) if flag == "--method"]
    texts += [word.partition("=")[2] for word in words if word.startswith("--method=")]
    found = (_METHOD_NAME.match(text) if is_one_of_many else None for text in texts)
    names = [match[1] if match else text for match, text in zip(found, texts, strict=True)]
    with method_output():
        methods = [find_method(name) for name in dict.fromkeys(names) if name not in METHODS]
    for method in methods:
        if not (is_one_of_many and len(texts) > 1):
            method.check_usable()
        elif method.problem:
            print_notes(method.problem)
        _add_options_of(method, group, options)


def _add_options_of(method: Method, group: _ArgumentGroup, options: dict[str, Action]) -> None:
    untyped = dict.fromkeys(name for name in method.other_keywords if name != ANY_KEYWORD)
    for name, parameter in ({p.name: p for p in method.parameters} | untyped).items():
        text = _help_text({method.name: parameter}) if parameter else f"for {method.name}"
        if shared := options.get(name):
            shared.help = f"{shared.help}; {text.replace('%', '%%')}"
            shared.type = (
                str if parameter and isinstance(parameter.default, str) else number_or_text
            )
        else:
            options[name] = _add_option(group, name, parameter, text)


def _metavar(parameter: Parameter | None) -> str:
    if parameter is None or parameter.is_text:
        return "VALUE"
    return "FILE" if parameter.is_file else "NAME" if parameter.choices else "N"


def method_output() -> AbstractContextManager[object]:
    """Send what a method prints to standard error, where it spoils no table or JSON."""
    return redirect_stdout(sys.stderr)


def add_surgery_option(parser: ArgumentParser, subject: str) -> None:
    """Add `--after-surgery` and `--no-after-surgery`."""
    parser.add_argument(
        "--after-surgery",
        action=BooleanOptionalAction,
        help=f"whether {subject} from after surgery, so that a resection cavity is looked for "
        "(default: judge by the images)",
    )


def _help_text(by_method: dict[str, Parameter]) -> str:
    methods_of: defaultdict[Parameter, list[str]] = defaultdict(list)
    for method, parameter in by_method.items():
        methods_of[parameter].append(method)
    return "; ".join(
        f"{parameter.help}: {_allowed_values(parameter)} "
        f"(for {', '.join(methods)}; default: {'none' if parameter.is_file else parameter.default})"
        for parameter, methods in methods_of.items()
    )


def _allowed_values(parameter: Parameter) -> str:
    if parameter.is_file or parameter.is_text:
        return "a file" if parameter.is_file else "a text"
    low, high = parameter.limits
    is_free = parameter.limits in (ANY_NUMBER, ANY_WHOLE_NUMBER)
    return ", ".join(parameter.choices) or ("a number" if is_free else f"{low} to {high}")


def given_settings(arguments: Namespace) -> dict[str, Value]:
    """Return the method parameters that were set on the command line."""
    return {
        name.removeprefix(_SETTING_PREFIX): value
        for name, value in vars(arguments).items()
        if name.startswith(_SETTING_PREFIX) and value is not None
    }
