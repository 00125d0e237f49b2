"""The headers that were read while one case is found and loaded. Imports pydicom on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gliomap.core.io.formats.dicom.file_contents import FileContents
    from gliomap.core.io.formats.dicom.headers import DicomIdentity
    from gliomap.core.io.formats.dicom.shared_tags import Decoded


class HeaderCache:
    """Reads each DICOM file's header once. It does not notice changes, so keep it briefly."""

    def __init__(self) -> None:
        self._contents: dict[Path, FileContents | None] = {}
        self._known: Decoded = {}

    def contents(self, file: Path) -> "FileContents | None":
        """Return what a file holds; None for a file that is not DICOM, or is too damaged."""
        if file not in self._contents:
            from gliomap.core.io.formats.dicom.file_contents import read_contents

            self._contents[file] = read_contents(file, self._known)
        return self._contents[file]


def identify(file: Path, headers: HeaderCache | None = None) -> "DicomIdentity | None":
    """Read a file's study and series; None for a file without an image, such as a DICOMDIR.

    With `headers`, the whole header is read and kept for loading. Without, only its start is read.
    """
    if headers and (contents := headers.contents(file)) and contents.in_order:
        return contents.identity
    from gliomap.core.io.formats.dicom.headers import read_identity

    return read_identity(file)
