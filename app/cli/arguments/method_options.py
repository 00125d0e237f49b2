"""The arguments that choose a method and set its parameters."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections import defaultdict
from collections.abc import Mapping

from gliomap.segmentation.parameters import Method, Parameter, Value
from gliomap.segmentation.registry import DEFAULT_METHOD, METHODS

# Keeps a parameter's name apart from a command's own options.
_SETTING_PREFIX = "setting:"


def add_method_options(
    parser: ArgumentParser, *, repeatable: bool = False, methods: Mapping[str, Method] = METHODS
) -> None:
    """Add `--method`, and an option for each parameter of any of the methods."""
    group = parser.add_argument_group("method")
    repeat = (
        "; repeat it, or try values as in asc:seed=0..4:similarity=conn,hybrid"
        if repeatable
        else ""
    )
    group.add_argument(
        "--method",
        metavar="M",
        choices=None if repeatable else methods,
        action="append" if repeatable else "store",
        default=None if repeatable else DEFAULT_METHOD,
        help=f"one of {', '.join(methods)} (default: {DEFAULT_METHOD}){repeat}",
    )
    uses: defaultdict[str, dict[str, Parameter]] = defaultdict(dict)
    for method in methods.values():
        for parameter in method.parameters:
            uses[parameter.name][method.name] = parameter
    for name, by_method in uses.items():
        first = next(iter(by_method.values()))
        group.add_argument(
            f"--{name.replace('_', '-')}",
            dest=_SETTING_PREFIX + name,
            metavar="FILE" if first.is_file else "NAME" if first.choices else "N",
            type=type(first.default),
            help=_help_text(by_method).replace("%", "%%"),
        )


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
    low, high = parameter.limits
    return "a file" if parameter.is_file else ", ".join(parameter.choices) or f"{low} to {high}"


def given_settings(arguments: Namespace) -> dict[str, Value]:
    """Return the method parameters that were set on the command line."""
    return {
        name.removeprefix(_SETTING_PREFIX): value
        for name, value in vars(arguments).items()
        if name.startswith(_SETTING_PREFIX) and value is not None
    }
