"""The command line.

A command's module, `NAME_command`, has a `SUMMARY`, `KEYWORD_FLAGS` (see `remedies`),
`add_arguments(parser)` and `run(arguments)`, which returns the exit status.

Whatever needs NumPy is imported inside `run`, so that `--help` and usage errors answer at once.
"""

import argparse
import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import takewhile
from types import ModuleType

from gliomap.app.cli.printing import print_notes, printing_log
from gliomap.app.cli.remedies import error_with_flags
from gliomap.core.errors import InputError
from gliomap.core.version import VERSION

_COMMANDS = (
    "view",
    "demo",
    "segment",
    "prepare",
    "score",
    "fuse",
    "measure",
    "report",
    "follow",
    "batch",
    "train",
    "export",
    "cluster",
)
_VERBOSE = re.compile(r"-v+|--verbose")
_EXIT_BAD_INPUT = 2
# As shells report a signal: 128 plus the number of SIGINT, and of SIGPIPE.
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. `argv` is by default the process's arguments."""
    flags: Mapping[str, str] = {}
    try:
        words = _command_first(sys.argv[1:] if argv is None else argv)
        parser = _parser(words[:1], words) if words[0] in _COMMANDS else _parser()
        arguments = parser.parse_args(words)
        command = _module(arguments.command)
        flags = command.KEYWORD_FLAGS
        with printing_log(arguments.verbose):
            status: int = command.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; the flush at exit must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except InputError as error:
        print_notes(f"gliomap: {error_with_flags(error, flags)}")
        return _EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    return status


def _command_first(words: Sequence[str]) -> Sequence[str]:
    """Put the command, which is `view` if none is named, before any leading `--verbose`."""
    verbose = list(takewhile(_VERBOSE.fullmatch, words))
    rest = words[len(verbose) :]
    if rest and rest[0] in _COMMANDS:
        return [rest[0], *verbose, *rest[1:]]
    if rest and rest[0].startswith("-"):
        return words
    if rest and not os.path.lexists(rest[0]):
        raise InputError(
            f"{rest[0]} is neither a command ({', '.join(_COMMANDS)}) nor a file or folder. "
            "Check the spelling."
        )
    return ["view", *words]


def _module(command: str) -> ModuleType:
    return import_module(f"{__name__}.{command}_command")


def _parser(names: Sequence[str] = _COMMANDS, words: Sequence[str] = ()) -> argparse.ArgumentParser:
    """Build the parser for these commands alone: all of them take a fiftieth of a second."""
    parser = argparse.ArgumentParser(
        prog="gliomap",
        description="Finds brain tumors in multimodal MRI. For research, not for diagnosis.",
        epilog="Without a command, `gliomap [CASE or FOLDER]` opens the viewer.",
    )
    parser.add_argument("--version", action="version", version=f"gliomap {VERSION}")
    _add_verbose_option(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in names:
        module = _module(name)
        # No abbreviations: a script's would break as soon as a similar option is added.
        command = commands.add_parser(
            name, help=module.SUMMARY, description=module.SUMMARY, allow_abbrev=False
        )
        _add_verbose_option(command)
        module.add_arguments(command)
        if extend := command.get_default("extend"):  # options that depend on the other words
            extend(words)
    return parser


def _add_verbose_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-v",
        "--verbose",
        action="count",
        default=0,
        help="log the steps on standard error; -vv adds detail",
    )
