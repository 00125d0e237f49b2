"""The arguments of the commands that take folders of label files."""

from argparse import BooleanOptionalAction, Namespace, _ArgumentGroup
from collections.abc import Iterable, Sequence
from pathlib import Path

from gliomap.core.errors import InputError

FUSION_NAMES = ("majority", "staple")


def add_label_folder_options(group: _ArgumentGroup) -> None:
    """Add the schemes of single folders, the numbering of cases, and the number of processes."""
    group.add_argument(
        "--labels-of",
        action="append",
        default=[],
        metavar="NAME=SCHEME",
        help="the scheme of one folder, whatever its files say; repeatable",
    )
    group.add_argument(
        "--number-cases",
        action=BooleanOptionalAction,
        help="put numbers in place of the cases' names (default: if any file is DICOM)",
    )
    group.add_argument(
        "--key-file", type=Path, metavar="FILE", help="write a CSV that tells which case is which"
    )
    group.add_argument(
        "--jobs", type=int, metavar="N", help="cases to work on at once (default: one a core)"
    )


def given_schemes(arguments: Namespace) -> dict[str, str]:
    """Return the scheme of each folder that has one."""
    if wrong := [text for text in arguments.labels_of if "=" not in text]:
        raise InputError(f"--labels-of {wrong[0]} names no folder. Write it as in unet=brats2023.")
    return dict(text.split("=", 1) for text in arguments.labels_of)


def are_folders(given: Sequence[str]) -> bool:
    """Tell whether arguments are folders of cases, or one case's labels. They cannot be both."""
    from gliomap.core.io.files.paths import existing_path, is_folder
    from gliomap.core.io.labels.segment_files import masks_in

    named = (text if Path(text).exists() else text.split("=", 1)[-1] for text in given)
    paths = [Path(text).expanduser() for text in named]
    kinds = {is_folder(path) and not masks_in(path): path for path in paths}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} is a folder of cases, and {existing_path(kinds[False])} is not. "
            "Give only folders, or only files."
        )
    return True in kinds


def refuse_options(arguments: Namespace, names: Iterable[str], reason: str) -> None:
    """Raise `InputError` if one of these options was given. `reason` completes its flag."""
    for name in names:
        if vars(arguments)[name]:
            raise InputError(f"--{name.replace('_', '-')} {reason}. Leave it out.")
