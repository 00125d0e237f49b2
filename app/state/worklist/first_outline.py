"""A case as it opens: with its saved work, else a batch's outline, else a run's."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gliomap.app.state.case.case_decision import OutlineFigures
from gliomap.app.state.case.imported_layer import import_layer
from gliomap.app.state.case.layer import Analysis, Layer, LayerKind
from gliomap.app.state.case.method_run import run_method
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.workspace.user_settings import workspace_of
from gliomap.app.state.workspace.workspace_contents import LoadedCase
from gliomap.app.state.workspace.workspace_file import SavedFile, read_workspace
from gliomap.core import Authorship, Case, CaseEntry, InputError, OtherExam, Progress
from gliomap.core.io.labels.record_text import decode_record
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.registry import known_methods


@dataclass(frozen=True)
class OutlineSources:
    """Where an outline may come from: a batch's label file, and else a method with its settings."""

    batch_labels: Path | None
    run: tuple[str, Mapping[str, Value]] | None


@dataclass(frozen=True, eq=False)
class FirstOutline:
    """A measured outline, if there is one, and why the batch's was not taken, if it was not."""

    layer: Layer | None
    refusal: str = ""


def figures_of(layer: Layer) -> OutlineFigures | None:
    """Return a layer's figures, once it has been measured."""
    if layer.analysis is None:
        return None
    return OutlineFigures(layer.analysis.measurements.regions_ml, layer.check_reasons)


def first_outline(opened: OpenCase, sources: OutlineSources, progress: Progress) -> FirstOutline:
    """Read or compute the outline of a case that has none, and measure it."""
    layer, refusal = None, ""
    if sources.batch_labels:
        progress.stage("Reading the batch's outline", 0.1)
        case = opened.prepared_if_possible(progress)
        try:
            layer = _batch_layer(sources.batch_labels, case)
        except InputError as error:
            refusal = f"The batch's outline was not taken. {error}"
    if layer is None and sources.run:
        layer = run_method(opened.prepared, *sources.run, progress)
    if layer:
        layer.analysis = Analysis(0, opened.measure(layer.labels, progress))
    return FirstOutline(layer, refusal)


def _batch_layer(path: Path, case: Case) -> Layer:
    from gliomap.core.io.labels.segment_files import open_labels

    stored = decode_record(open_labels(path).volume.record)
    if not (stored and stored.record.exam):
        raise InputError("Its file does not tell which images it was made on.")
    try:
        read = import_layer(path, case, scheme=None, take_grid=False, other_exam=False)
    except OtherExam:
        raise InputError("It was made on other images.") from None
    if read.motions:
        raise InputError("It was made on another alignment of the sequences.")
    is_run = read.layer.record.authorship is Authorship.AUTOMATIC
    kind = LayerKind.RUN if is_run else LayerKind.FILE
    run = read.layer.run
    name = known_methods()[run[0]].run_title(run[1]) if run else path.parent.name
    return replace(read.layer, name=f"{name}, from the batch", kind=kind, reading_notes=())


def decided_work(path: Path, entry: CaseEntry, progress: Progress) -> LoadedCase:
    """Open a case as it was when it was decided, but in the reader's present views."""
    loaded = read_workspace(path, entry.path).restore(progress)
    exam = replace(loaded.exams[0], opened=_named(loaded.opened, entry))
    return _measured(LoadedCase(exam.opened, None, (exam,)), progress)


def saved_work(opened: OpenCase, progress: Progress) -> tuple[SavedFile, LoadedCase] | None:
    """Open the workspace that was last saved of a case, if there is one that can be opened."""
    if path := workspace_of(opened.fingerprints):
        with suppress(InputError):  # the offer of it stays, and says why
            file = SavedFile.of(path)
            loaded = read_workspace(path).restore(progress)
            for exam in loaded.exams:
                if exam.opened.is_same_exam_as(opened):
                    return file, _measured(replace(loaded, opened=exam.opened), progress)
    return None


def _named(opened: OpenCase, entry: CaseEntry) -> OpenCase:
    """Give a case its ID in the list, which may be longer than the one it has alone."""
    return replace(opened, case=replace(opened.case, id=entry.id))


def _measured(loaded: LoadedCase, progress: Progress) -> LoadedCase:
    exam = loaded.open_exam
    if layer := exam.shown:
        layer.analysis = Analysis(
            layer.history.position, exam.opened.measure(layer.labels, progress)
        )
    return loaded
