"""`gliomap view`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

SUMMARY = "open the viewer"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="CASE or FOLDER",
        help="a case's folder, any one of its files, or a folder of cases",
    )


def run(arguments: Namespace) -> int:
    from gliomap.app.viewer import launch

    return launch(arguments.path)
