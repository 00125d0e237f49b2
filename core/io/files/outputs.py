"""The one gate through which every output is written.

It replaces only an empty file, or one that gliomap wrote as the same kind of output, that has not
changed since, and that holds no other labels by a person.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.files.atomic import (
    atomic_files,
    atomic_path,
    check_writable,
    report_write_errors,
)
from gliomap.core.io.files.comments import COMMENT_PLACES, CommentPlace
from gliomap.core.io.files.paths import full_suffix, real_file
from gliomap.core.io.files.seals import OutputKind, add_seal, read_seal

# These kinds have one format, whatever their files are called.
_FORMAT_OF_KIND = {
    **dict.fromkeys((OutputKind.MODEL, OutputKind.WORKSPACE), ".zip"),
    **dict.fromkeys((OutputKind.TABLE, OutputKind.RESULTS, OutputKind.KEY), ".csv"),
    OutputKind.DECISIONS: ".csv",
}


class OverwriteNeeded(InputError):
    """An output would replace a file that may be someone's work. `overwrite=True` would do so.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.core import OverwriteNeeded, check_output
    >>> _ = Path("rater.nii.gz").write_text("drawn by hand")
    >>> try:
    ...     check_output("rater.nii.gz")
    ... except OverwriteNeeded as error:
    ...     print(error.keyword)
    overwrite
    >>> check_output("rater.nii.gz", overwrite=True)
    """

    keyword = "overwrite"
    cause = ""  # why the file is kept, for an interface that words its own remedy


@dataclass(frozen=True)
class Output:
    """What is to be written, as far as that decides which files it may replace.

    Attributes
    ----------
    kind
        The kind of output.
    overwrite
        Whether it may replace any file but the `inputs`.
    handmade
        For labels by a person, a checksum of them. Only the same labels replace such a file.
    inputs
        The files that it is made from, which it never replaces.
    """

    kind: OutputKind
    overwrite: bool = False
    handmade: str = ""
    inputs: Sequence[Path] = ()

    def check(self, path: str | PathLike[str]) -> None:
        """Raise now, before long work, the `InputError` that `write` would raise."""
        check_writable(path)
        self._check_replaceable(Path(path))

    def check_folder(self, folder: Path, names: Iterable[str]) -> None:
        """Raise now the `InputError` that `write_folder` would raise for these names."""
        with report_write_errors(folder):
            if folder.is_file():
                raise InputError(f"Cannot write {folder}: it is a file. Give a folder.")
            if not folder.is_dir():
                check_writable(folder)
                return
        for name in names:
            self.check(folder / name)

    @contextmanager
    def write(self, path: str | PathLike[str]) -> Iterator[Path]:
        """Yield a temporary file, which is sealed and put at `path` if the block succeeds."""
        path = Path(path)
        place = self._place(path)
        with atomic_path(path) as temporary:
            yield temporary
            add_seal(temporary, place, self.kind, self.handmade)
            self._check_replaceable(path)  # last, since the file may change during the work

    @contextmanager
    def write_folder(
        self, folder: Path, names: Sequence[str], outdated: Sequence[str] = ()
    ) -> Iterator[list[Path]]:
        """Write files that belong together, and remove the `outdated`, as `atomic_files` does."""
        with atomic_files(folder, names, outdated) as temporaries:
            yield temporaries
            for temporary in temporaries:
                add_seal(temporary, self._place(temporary), self.kind, self.handmade)
            for name in (*names, *outdated):
                self._check_replaceable(folder / name)

    def _place(self, path: Path) -> CommentPlace:
        suffix = _FORMAT_OF_KIND.get(self.kind, full_suffix(path))
        if suffix not in COMMENT_PLACES:
            raise InputError(f"Cannot write {path}: its suffix names no format for this.")
        return COMMENT_PLACES[suffix]

    def _check_replaceable(self, path: Path) -> None:
        if is_among(path, self.inputs):
            raise InputError(
                f"Cannot write {path}: it is one of the case's own files. Choose another name."
            )
        place = self._place(path)
        if not self.overwrite and (reason := self._reason_to_keep(path, place)):
            error = OverwriteNeeded(
                f"Cannot write {path}: {reason}. "
                "Choose another name, or give `overwrite=True` to replace it."
            )
            error.cause = reason
            raise error

    def _reason_to_keep(self, path: Path, place: CommentPlace) -> str | None:
        try:
            if not path.stat().st_size:
                return None
            seal = read_seal(path, place)
        except FileNotFoundError:
            return "it is a link to a file that is absent" if path.is_symlink() else None
        except OSError:
            return "a file is there that cannot be read"
        if seal is None:
            return (
                "a file is there that gliomap did not write, that another program has saved since, "
                "or that is from version 0.2.0 or earlier"
            )
        if not seal.is_intact:
            return "the file has been changed since gliomap wrote it"
        if seal.kind != self.kind:
            return f"the file there is another kind of output ({seal.kind}, not {self.kind})"
        if seal.handmade not in ("", self.handmade):
            return "the file there holds other labels, which a person drew or edited"
        return None


@contextmanager
def write_output(
    path: str | PathLike[str],
    kind: OutputKind,
    *,
    overwrite: bool = False,
    inputs: Sequence[Path] = (),
) -> Iterator[Path]:
    """Check that an output may be written, and yield the temporary file to write it to."""
    output = Output(kind, overwrite, inputs=inputs)
    output.check(path)
    with output.write(path) as temporary:
        yield temporary


def is_among(path: Path, files: Iterable[Path]) -> bool:
    """Check whether a path is one of these files, also through a link or in other letter case."""
    identity = _file_identity(path)
    return identity is not None and any(_file_identity(file) == identity for file in files)


def _file_identity(path: Path) -> tuple[int, int] | None:
    try:
        status = real_file(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
