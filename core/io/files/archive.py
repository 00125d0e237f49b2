"""A zip file as a tree of folders. Its files are read where they are, and never unpacked."""

import logging
import lzma
import struct
import zipfile
import zlib
from collections import defaultdict
from functools import lru_cache
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import Any

from gliomap.core.errors import InputError
from gliomap.core.io.files.limits import MAX_ARCHIVE_BYTES, MAX_FILES, MAX_MEMBER_BYTES

logger = logging.getLogger(__name__)

MemberPath = tuple[str, ...]

_ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, OverflowError, NotImplementedError),
)
_ENCRYPTED_FLAG = 1
_MAX_MEAN_RECORD_BYTES = 512  # a generous mean for an entry in the table of contents
_MAX_DEPTH = 64  # folders within folders

# A zip file ends in: the ZIP64 end record and its locator (in large files), the end record, and a
# comment (PKWARE's APPNOTE, 4.3.14 to 4.3.16). Of either record, only the number of entries and
# the size of the table of contents are unpacked.
_ZIP64_END, _ZIP64_END_SIGNATURE = struct.Struct("<32xQQ8x"), b"PK\x06\x06"
_ZIP64_LOCATOR_BYTES = 20
_END, _END_SIGNATURE = struct.Struct("<10xHI6x"), b"PK\x05\x06"
_MAX_COMMENT_BYTES = 2**16


class Archive:
    """An open zip file whose size is within the limits.

    `members` and `folders` are keyed by their path within it, as a tuple of names.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            _check_central_directory(path)
            self._file = zipfile.ZipFile(path)
        except _ZIP_ERRORS as error:
            raise InputError(
                f"{path} is damaged or cut off, or is no zip file. Copy or download it again."
            ) from error
        listed = self._file.infolist()
        logger.debug("Opened a zip file of %d entries", len(listed))
        _check_sizes(path, listed)
        self.members = {member: info for info in listed if (member := _member_path(info))}
        folders: defaultdict[MemberPath, set[str]] = defaultdict(set, {(): set()})
        for member in self.members:
            for depth, name in enumerate(member):
                folders[member[:depth]].add(name)
        self.folders = dict(folders)

    def open(self, member: MemberPath) -> BufferedReader:
        """Open a member for reading bytes."""
        if member not in self.members:
            raise FileNotFoundError(2, "No such file in the zip file")
        if self.members[member].flag_bits & _ENCRYPTED_FLAG:
            raise InputError(f"{self.path} is protected by a password. Unpack it first.")
        try:
            return BufferedReader(_MemberStream(self._file.open(self.members[member])))
        except NotImplementedError as error:
            raise InputError(
                f"{self.path} is packed by a method that cannot be read. Unpack it first."
            ) from error
        except _ZIP_ERRORS as error:
            raise _damaged_archive_error() from error


class _MemberStream(RawIOBase):
    """A member's stream that raises `OSError`, so that no reader needs to know of zip files."""

    mode = "rb"
    name = ""  # pydicom asks for it

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._call(self._stream.readinto, buffer)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._call(self._stream.seek, offset, whence)

    def tell(self) -> int:
        return self._call(self._stream.tell)

    def close(self) -> None:
        self._stream.close()
        super().close()

    @staticmethod
    def _call(method: Any, *arguments: Any) -> int:
        try:
            return int(method(*arguments))
        except _ZIP_ERRORS as error:
            raise _damaged_archive_error() from error


def _damaged_archive_error() -> OSError:
    return OSError(5, "its zip file is damaged")


def open_archive(path: Path) -> Archive:
    """Open a zip file, or reuse it if it is open and has not changed."""
    status = path.stat()
    return _open_cached(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=4)  # each file that is read would read the table of contents again
def _open_cached(path: Path, version: tuple[int, ...]) -> Archive:
    return Archive(path)


def _member_path(info: zipfile.ZipInfo) -> MemberPath:
    """Split a member's name; empty for a folder, or a name that would lead out of the archive."""
    name = info.filename.replace("\\", "/").replace(":", "_")
    member = tuple(part for part in name.split("/") if part not in ("", "."))
    return () if name.endswith("/") or ".." in member or len(member) > _MAX_DEPTH else member


def _check_central_directory(path: Path) -> None:
    """Refuse a huge table of contents, which `ZipFile` would read whole."""
    count, size = _central_directory_size(path)
    if count > MAX_FILES or size > MAX_FILES * _MAX_MEAN_RECORD_BYTES:
        raise _too_large_error(path, f"{MAX_FILES:,} files")


def _central_directory_size(path: Path) -> tuple[int, int]:
    """Return the entries and bytes that the end records state; zeros if there is no record."""
    zip64_bytes = _ZIP64_END.size + _ZIP64_LOCATOR_BYTES
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - zip64_bytes - _END.size - _MAX_COMMENT_BYTES, 0))
        tail = file.read()
    if len(tail) < _END.size:
        return 0, 0
    at = tail.rfind(_END_SIGNATURE, 0, len(tail) - _END.size + len(_END_SIGNATURE))
    if at >= zip64_bytes and tail.startswith(_ZIP64_END_SIGNATURE, at - zip64_bytes):
        return _ZIP64_END.unpack_from(tail, at - zip64_bytes)
    return _END.unpack_from(tail, at) if at >= 0 else (0, 0)


def _check_sizes(path: Path, listed: list[zipfile.ZipInfo]) -> None:
    sizes = [info.file_size for info in listed]
    if len(sizes) > MAX_FILES:
        raise _too_large_error(path, f"{MAX_FILES:,} files")
    if sum(sizes) > MAX_ARCHIVE_BYTES:
        raise _too_large_error(path, f"{MAX_ARCHIVE_BYTES // 2**30} GiB unpacked")
    if max(sizes, default=0) > MAX_MEMBER_BYTES:
        raise _too_large_error(path, f"{MAX_MEMBER_BYTES // 2**30} GiB for one file in it")


def _too_large_error(path: Path, limit: str) -> InputError:
    return InputError(f"{path} holds more than the limit of {limit}. Unpack the cases you need.")
