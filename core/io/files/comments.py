"""Where each format holds a line of text that other programs ignore."""

import re
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

CHECKSUM_KEY = "gliomap_checksum"
_KEY = CHECKSUM_KEY.encode()
_CSV_ROW = re.compile(rb'((?:"[^"]*"|[^"\r\n]+)*+)\r?\n')  # a quoted cell may hold line ends


@dataclass(frozen=True)
class CommentPlace:
    """How to put a comment into a file that has none.

    Attributes
    ----------
    part
        Whether the file's start changes, its end, or all of it.
    add
        Returns that part with the comment in it, which must come to lie near an end of the file.
    crc_bytes
        How many bytes after the comment depend on it.
    """

    part: Literal["start", "end", "all"]
    add: Callable[[bytes, bytes], bytes]
    crc_bytes: int = 0


def _gzip(start: bytes, comment: bytes) -> bytes:
    assert not start[3], "the gzip header has optional fields already"
    return start[:3] + b"\x10" + start[4:10] + comment + b"\0" + start[10:]  # RFC 1952: FCOMMENT


def _header_field(separator: bytes) -> Callable[[bytes, bytes], bytes]:
    return lambda start, text: start.replace(b"\n", b"\n" + _KEY + separator + text + b"\n", 1)


def _dicom(start: bytes, comment: bytes) -> bytes:
    return comment.ljust(128, b"\0") + start[128:]  # the preamble


def _stl(start: bytes, comment: bytes) -> bytes:
    header = start[:80].rstrip() + b" " + comment
    assert len(header) <= 80, "the header of the STL file is full"
    return header.ljust(80) + start[80:]


def _png(end: bytes, comment: bytes) -> bytes:
    text = _KEY + b"\0" + comment
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text
    return end[:-12] + chunk + struct.pack(">I", zlib.crc32(chunk[4:])) + end[-12:]  # before IEND


def _pdf(end: bytes, comment: bytes) -> bytes:
    at = end.rindex(b"startxref")  # no object follows, so no offset changes
    return end[:at] + b"%" + comment + b"\n" + end[at:]


def _zip(end: bytes, comment: bytes) -> bytes:
    return end[:-2] + struct.pack("<H", len(comment)) + comment


def _json(end: bytes, comment: bytes) -> bytes:
    members = end[: end.rindex(b"}")].rstrip()
    comma = b"" if members.endswith(b"{") else b","
    return members + comma + b'\n  "%s": "%s"\n}\n' % (_KEY, comment)


def _csv(content: bytes, comment: bytes) -> bytes:
    """Add a last column, empty but for the last row. A table without rows has it as its title."""
    rows = _CSV_ROW.findall(content)
    cells = [_KEY, *[b""] * (len(rows) - 1)]
    cells[-1] = comment
    return b"".join(b"%s,%s\r\n" % pair for pair in zip(rows, cells, strict=True))


_MARKUP = CommentPlace("end", lambda end, comment: end + b"<!-- " + comment + b" -->\n")
_TEXT = CommentPlace("end", lambda end, comment: end + b"# " + comment + b"\n")
COMMENT_PLACES = {
    ".nii.gz": CommentPlace("start", _gzip),
    # After the voxels, so that they begin where they do in a .nii.gz. If both are in one folder,
    # ITK takes the header from the one that was named, and the voxels from the .nii.
    ".nii": _TEXT,
    ".mha": CommentPlace("start", _header_field(b" = ")),
    ".nrrd": CommentPlace("start", _header_field(b":=")),
    ".dcm": CommentPlace("start", _dicom),
    ".stl": CommentPlace("start", _stl),
    ".png": CommentPlace("end", _png, crc_bytes=4),
    ".pdf": CommentPlace("end", _pdf),
    ".zip": CommentPlace("end", _zip),
    ".json": CommentPlace("end", _json),
    ".csv": CommentPlace("all", _csv),
    ".html": _MARKUP,
    ".svg": _MARKUP,
    ".tex": CommentPlace("end", lambda end, comment: end + b"% " + comment + b"\n"),
    ".txt": _TEXT,
    ".label": _TEXT,
}
