"""A batch's output folder: kept apart from the inputs, and used by one batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gliomap.app.workflows.batch.records import ResultRecord, records_folder
from gliomap.app.workflows.plan import Plan
from gliomap.core import CaseEntry, CaseSearch, InputError
from gliomap.core.io.files.paths import bare_name


def without_results(search: CaseSearch, plan: Plan) -> CaseSearch:
    """Leave out label files that were taken for a case, and the folders that hold them.

    Discovery knows gliomap's own results, but not another tool's or one that an editor saved again.
    """
    output = plan.output.resolve()
    predictions = {run.predictions.resolve() for run in plan.runs if run.predictions}

    def is_result(path: Path) -> bool:
        folder = path.parent.resolve()
        return (
            folder.parent == output
            and ResultRecord(plan, folder.name, bare_name(path)).path.exists()
        )

    def is_no_case(entry: CaseEntry) -> bool:
        paths = {file.path for file in entry.files}
        if len(paths) == 1 and predictions.intersection(next(iter(paths)).resolve().parents):
            return True
        return bool(paths) and all(map(is_result, paths))

    def holds_results(folder: Path) -> bool:
        folder = folder.resolve()
        is_runs = folder.parent == output and (records_folder(plan) / folder.name).is_dir()
        return is_runs or not predictions.isdisjoint([folder, *folder.parents])

    return CaseSearch(
        [entry for entry in search.cases if not is_no_case(entry)],
        [folder for folder in search.left_out if not holds_results(folder)],
    )


def check_output_location(entries: Sequence[CaseEntry], plan: Plan) -> None:
    """Raise `InputError` if labels would be written among the cases' files or the predictions."""
    read = {
        folder.resolve() for folder in {path.parent for entry in entries for path in entry.inputs}
    }
    predictions = {run.predictions.resolve() for run in plan.runs if run.predictions}
    for run in (run for run in plan.runs if not run.predictions):
        if plan.folder(run).resolve() in read | predictions:
            raise InputError(
                f"Cannot write to {plan.folder(run)}: it holds inputs of this batch. "
                "Choose another output folder."
            )


@contextmanager
def locked_output(plan: Plan) -> Iterator[None]:
    """Make the output folders, and lock them against other batches."""
    labels = [plan.folder(run) for run in plan.runs if not run.predictions]
    records = [records_folder(plan) / run.name for run in plan.runs]
    folders = [plan.output, plan.state, *labels, *records]
    lock = FileLock(plan.state / "lock", blocking=False)
    try:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another batch is writing to {plan.output}. Wait for it, or choose another folder."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {error.filename or plan.output}: {error.strerror}. "
            "Choose another output folder."
        ) from error
    try:
        yield
    finally:
        for folder in folders:
            remove_unfinished(folder)
        lock.release()


def remove_unfinished(folder: Path) -> None:
    """Delete the temporary files of processes that were killed while they wrote."""
    with suppress(OSError):
        for path in folder.glob(".gliomap-*"):
            path.unlink()
