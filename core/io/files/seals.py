"""The seal in each output: what kind it is, and a checksum of the file's own bytes.

It reads ``gliomap:KIND:CHECKSUM``, or ``gliomap:KIND+LABELS:CHECKSUM`` where a person drew the
labels that LABELS is a checksum of. CHECKSUM is the first half of a SHA-256 of all other bytes.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from gliomap.core.io.files.comments import CommentPlace

_DIGITS = 32
_SEAL = re.compile(rb"gliomap:([a-z]+)(?:\+([0-9a-f]+))?:([0-9a-f]{%d})" % _DIGITS)
_END_BYTES = 1024  # a seal lies this near an end, so a file without one is not read any further
_CHUNK_BYTES = 2**18


class OutputKind(StrEnum):
    """The kinds of files that gliomap writes. A file is replaced only by one of its own kind.

    Examples
    --------
    >>> from gliomap.core import OutputKind, check_output
    >>> check_output("confidence.nii.gz", kind=OutputKind.CONFIDENCE)
    """

    LABELS = "labels"
    REFERENCE = "reference"
    CONFIDENCE = "confidence"
    PROBABILITY = "probability"
    MASK = "mask"
    SURFACE = "surface"
    DESCRIPTION = "description"
    IMAGE = "image"
    MEASUREMENTS = "measurements"
    FOLLOW_UP = "followup"
    TABLE = "table"
    RESULTS = "results"
    SUMMARY = "summary"
    KEY = "key"
    DECISIONS = "decisions"
    REPORT = "report"
    PICTURE = "picture"
    MODEL = "model"
    WORKSPACE = "workspace"


@dataclass(frozen=True)
class Seal:
    """What a file's seal says, and whether the file is still as it was sealed."""

    kind: str
    handmade: str
    is_intact: bool


def add_seal(path: Path, place: CommentPlace, kind: OutputKind, handmade: str) -> None:
    """Put a seal into a finished file. `handmade` is empty, or a checksum of a person's labels."""
    prefix = f"gliomap:{kind}{'+' if handmade else ''}{handmade}:".encode()
    blank = prefix + b"0" * _DIGITS
    with path.open("rb+") as file:
        start = max(file.seek(0, os.SEEK_END) - _END_BYTES, 0) if place.part == "end" else 0
        file.seek(start)
        part = file.read(_END_BYTES if place.part == "start" else -1)
        rest = file.read()
        file.seek(start)
        file.write(sealed := place.add(part, blank))
        file.write(rest)
        file.truncate()
        checksum = _checksum(file, start + sealed.rindex(blank) + len(prefix), place)
        file.seek(start)
        file.write(place.add(part, prefix + checksum))


def read_seal(path: Path, place: CommentPlace) -> Seal | None:
    """Read a file's seal and test its checksum; None if it has none. Raises `OSError`."""
    with path.open("rb") as file:
        at_start = place.part == "start"
        start = file.seek(0 if at_start else max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        seals = list(_SEAL.finditer(file.read(_END_BYTES)))
        if not seals:
            return None
        found = seals[0 if at_start else -1]
        is_intact = _checksum(file, start + found.start(3), place) == found[3]
    return Seal(found[1].decode(), (found[2] or b"").decode(), is_intact)


def _checksum(file: BinaryIO, own_offset: int, place: CommentPlace) -> bytes:
    """Hash a file, without the digits of this checksum and the bytes that depend on them."""
    digest = hashlib.sha256()
    file.seek(0)
    for at in range(0, own_offset, _CHUNK_BYTES):
        digest.update(file.read(min(_CHUNK_BYTES, own_offset - at)))
    file.seek(own_offset + _DIGITS + place.crc_bytes)
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
    return digest.hexdigest()[:_DIGITS].encode()
