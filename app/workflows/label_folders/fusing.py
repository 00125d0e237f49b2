"""Writing the consensus of label files, or of folders of them."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gliomap.app.workflows.batch.predictions.prediction_files import Prediction
from gliomap.app.workflows.label_folders.case_jobs import check_jobs, run_jobs
from gliomap.app.workflows.label_folders.consensus import (
    TWO_MAPS,
    file_of,
    find_fusion,
    present,
    read_consensus,
)
from gliomap.app.workflows.label_folders.paired_folders import (
    Folder,
    LabelCase,
    name_folders,
    pair_folders,
)
from gliomap.app.workflows.plan import Plan
from gliomap.core import InputError, Progress, SchemeNeeded, check_output, save_labels
from gliomap.core.io.files.atomic import report_write_errors
from gliomap.core.io.files.outputs import is_among
from gliomap.core.io.files.paths import existing_path, full_suffix
from gliomap.core.io.formats.suffixes import READ_SUFFIXES
from gliomap.core.io.labels.folder_schemes import folder_scheme
from gliomap.core.schemes import find_scheme


@dataclass(frozen=True)
class FusedCase:
    """The consensus of one case.

    Attributes
    ----------
    case
        The case's ID, or its number.
    path
        The file that was written, unless there is an `error`.
    error
        Why the case failed, if it did.
    notes
        How its files were read and written.
    """

    case: str
    path: Path
    error: InputError | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Fusing:
    method: str
    scheme: str | None
    take_grid: bool
    other_exam: bool
    overwrite: bool

    def __post_init__(self) -> None:
        find_fusion(self.method)
        if self.scheme:
            find_scheme(self.scheme)

    def write(self, files: list[Prediction], path: Path) -> tuple[str, ...]:
        if is_among(path, map(file_of, files)):
            raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
        check_output(path, overwrite=self.overwrite)
        fused = read_consensus(
            files, self.method, take_grid=self.take_grid, other_exam=self.other_exam
        )
        scheme = self.scheme or fused.scheme
        written = save_labels(fused.labels, path, scheme=scheme, overwrite=self.overwrite)
        return (*fused.notes, *[TWO_MAPS] * (len(files) == 2), *written)


@dataclass(frozen=True)
class _FusingJob:
    case: LabelCase
    path: Path
    fusing: _Fusing

    def __call__(self) -> list[FusedCase]:
        files = present(self.case.raters)
        try:
            if len(files) < 2:
                raise InputError(f"Only {min(files)} has this case. Add its file to the others.")
            notes = (f"Fused from {', '.join(files)}.",)
            written = self.fusing.write(list(files.values()), self.path)
        except Exception as error:
            return self.failures(self.case.as_input_error(error))
        return [
            FusedCase(self.case.name, self.path, None, (*notes, *map(self.case.redact, written)))
        ]

    def failures(self, error: InputError) -> list[FusedCase]:
        return [FusedCase(self.case.name, self.path, error)]

    def format_log(self, line: str) -> str:
        return self.case.format_log(line)


def fuse_files(
    files: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    method: str = "majority",
    scheme: str | None = None,
    output_scheme: str | None = None,
    take_grid: bool = False,
    other_exam: bool = False,
    overwrite: bool = False,
) -> tuple[str, ...]:
    """Write the consensus of several label files of one exam, on the grid of the first.

    Parameters
    ----------
    files
        Two or more label files. Three or more are of use.
    output
        The label file to write.
    method
        ``"majority"`` for `majority_vote`, or ``"staple"``.
    scheme
        The label scheme of the files that have no metadata. By default each is inferred.
    output_scheme
        That of the result. By default it is the inputs'.
    take_grid
        Place the files on the first voxel for voxel, whatever their affine.
    other_exam
        Fuse files even if they record that they are of different exams.
    overwrite
        Also replace a file that is not gliomap's own unchanged output.

    Returns
    -------
    notes
        Sentences on how the files were read, and the result written.

    Raises
    ------
    InputError
        If a file cannot be read or written, or they do not lie in the same place.

    Examples
    --------
    >>> from gliomap.app.workflows.label_folders.fusing import fuse_files
    >>> from gliomap.core import save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> files = ["a.nii.gz", "b.nii.gz", "c.nii.gz"]
    >>> for file in files:
    ...     _ = save_labels(synthetic_case(spacing=4.0).reference, file)
    >>> fuse_files(files, "consensus.nii.gz", method="staple")[-1]
    'consensus.nii.gz is labeled as brats2021: ...'
    """
    fusing = _Fusing(method, output_scheme, take_grid, other_exam, overwrite)
    paths = [existing_path(file) for file in _at_least_two(files)]
    own = folder_scheme(paths, default=scheme).self_described if scheme else ()
    reason = f"{find_scheme(scheme).title}, as you named" if scheme else ""
    given = [Prediction(path, None if path in own else scheme, reason) for path in paths]
    try:
        return fusing.write(given, Path(output))
    except SchemeNeeded as error:
        error.keyword = "scheme"
        raise


def fuse_folders(
    folders: Iterable[Folder],
    output: str | os.PathLike[str],
    *,
    method: str = "majority",
    scheme: str | None = None,
    schemes: Mapping[str, str] | None = None,
    output_scheme: str | None = None,
    take_grid: bool = False,
    other_exam: bool = False,
    number_cases: bool | None = None,
    key_file: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    on_note: Callable[[str], None] | None = None,
) -> list[FusedCase]:
    """Write the consensus of each case that folders of label files have, as `<case>.nii.gz`.

    A case that some folders lack is fused from the others. A bad case stops nothing.

    Parameters
    ----------
    folders
        Two or more, each ``[NAME=]FOLDER``.
    output
        The folder to write to.
    method, scheme, output_scheme, take_grid, other_exam, overwrite
        As in `fuse_files`, but a scheme is inferred for a folder as a whole.
    schemes, number_cases, key_file, jobs, progress, on_note
        As in `score_folders`.

    Returns
    -------
    cases
        Each case's file or error.

    Raises
    ------
    InputError
        If a folder has no label files, or its scheme cannot be told.

    Examples
    --------
    >>> from gliomap.app.workflows.label_folders.fusing import fuse_folders
    >>> cases = fuse_folders(["rater1", "rater2", "rater3"], "consensus")  # doctest: +SKIP
    """
    check_jobs(jobs)
    fusing = _Fusing(method, output_scheme, take_grid, other_exam, overwrite)
    progress, output = progress or Progress(), Path(output).absolute()
    (runs,) = name_folders([_at_least_two(folders)], schemes)
    if full_suffix(output) in READ_SUFFIXES or output.is_file():
        raise InputError(
            f"Folders are fused case by case, into a folder. {output} is a file's name."
        )
    for run in runs:
        if run.predictions and output.resolve().is_relative_to(run.predictions.resolve()):
            raise InputError(f"Cannot write to {output}: it is among the inputs. Choose another.")
    try:
        paired = pair_folders(
            runs, rater_scheme=scheme, number_cases=number_cases, progress=progress
        )
    except SchemeNeeded as error:
        error.keyword = "scheme"
        raise
    tell = on_note or (lambda _: None)
    for note in paired.notes:
        tell(note)
    with report_write_errors(output):
        output.mkdir(parents=True, exist_ok=True)
    if key_file:
        paired.write_key(Path(key_file), Plan(output, tuple(runs), overwrite=overwrite))
    work = [_FusingJob(case, output / f"{case.name}.nii.gz", fusing) for case in paired.cases]
    done = {fused.case: fused for (fused,) in run_jobs(work, jobs, progress)}
    return [done[case.name] for case in paired.cases]


def _at_least_two(given: Iterable[Folder]) -> list[Folder]:
    paths: list[Folder] = [given] if isinstance(given, str | os.PathLike) else list(given)
    if len(paths) < 2:
        raise InputError("There is nothing to fuse. Give two or more label files, or folders.")
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError("One input is given twice, and would have two votes. Give each once.")
    return paths
