"""The arguments with which a reader finishes a report."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gliomap.core.errors import InputError

if TYPE_CHECKING:
    from gliomap.app.rendering.key_images import KeyImage, ReportDraft
    from gliomap.core import Case

_KEY_IMAGE = re.compile(r"(axial|coronal|sagittal)\s+(\d{1,6})\s*([^:]*)(?::(.*))?", re.I | re.S)


class _WantedImage(NamedTuple):
    plane: str
    slice_number: int
    sequence: str
    caption: str


def add_report_options(parser: ArgumentParser) -> None:
    """Add the options for the impression, the reader, the key images and the patient's name."""
    impression = parser.add_mutually_exclusive_group()
    impression.add_argument("--impression", default="", metavar="TEXT", help="your conclusion")
    impression.add_argument(
        "--impression-file", type=Path, metavar="FILE", help="the same, from a UTF-8 text file"
    )
    parser.add_argument("--reader", default="", metavar="NAME", help="who is to sign")
    parser.add_argument(
        "--key-image",
        type=_wanted_image,
        action="append",
        default=[],
        metavar="'PLANE SLICE [SEQUENCE][: CAPTION]'",
        help="add a slice, numbered as in the viewer, such as 'axial 102 T1c: the rim'; repeatable",
    )
    parser.add_argument(
        "--no-automatic-images",
        action="store_true",
        help="leave out the images of each lesion, ruler and arrow",
    )
    parser.add_argument(
        "--identify",
        action="store_true",
        help="put the patient's name, ID and dates, a DICOM folder's name and paths on the pages",
    )


def _wanted_image(text: str) -> _WantedImage:
    if not (found := _KEY_IMAGE.fullmatch(text.strip())):
        raise ArgumentTypeError("give a plane and a slice, as in 'axial 102 T1c: a caption'")
    plane, number, sequence, caption = found.groups("")
    return _WantedImage(plane.upper(), int(number), sequence.strip(), caption.strip())


def given_draft(arguments: Namespace) -> ReportDraft:
    """Check the texts, and return the draft without its key images, which need the case."""
    from gliomap.app.rendering.key_images import MAX_READER, ReportDraft, check_length

    check_length("The reader's name", arguments.reader, MAX_READER)
    file = arguments.impression_file
    impression = _read_impression(file) if file else arguments.impression
    return ReportDraft((), not arguments.no_automatic_images, impression)


def _read_impression(path: Path) -> str:
    from gliomap.app.rendering.key_images import MAX_IMPRESSION

    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_IMPRESSION + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a text file.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"Cannot read {path}: it is not UTF-8 text. Save it as that.") from error
    if len(text) > MAX_IMPRESSION:
        raise InputError(f"{path} has more than {MAX_IMPRESSION:,} characters. Shorten it.")
    return text


def given_key_images(arguments: Namespace, case: Case) -> list[KeyImage]:
    """Return the key images that the arguments name, each of the whole brain."""
    from gliomap.app.rendering.key_images import KeyImage
    from gliomap.app.rendering.planes import Plane, Slicer

    grid, images = case.scan.geometry, []
    names = {name.lower(): str(name) for name in (*case.other_images, *case.scan.images)}
    for plane, number, sequence, caption in arguments.key_image:
        slicer = Slicer(grid, Plane[plane])
        if not 1 <= number <= slicer.slice_count:
            raise InputError(
                f"There is no {plane.lower()} slice {number}. "
                f"Give one from 1 to {slicer.slice_count}."
            )
        point = grid.to_world(slicer.on_slice((0, 0, 0), number - 1))
        name = names.get(sequence.lower(), sequence) or None
        images.append(KeyImage(Plane[plane], point, sequence=name, caption=caption))
    return images
