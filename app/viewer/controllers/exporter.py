"""Writing the shown segmentation to files: labels, measurements, the report and screenshots."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from gliomap import core
from gliomap.app.reports.follow_up.follow_up_files import FOLLOW_UP_SUFFIXES, save_follow_up
from gliomap.app.state.background.series_loader import SeriesLoader, channel_of
from gliomap.app.state.display.exam_report import measured_layer, report_job
from gliomap.app.state.display.readout import describe_diameters
from gliomap.app.state.jobs import Job
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.dialogs.export_dialog import ask_export
from gliomap.app.viewer.dialogs.file_chooser import FileChooser, file_stem
from gliomap.app.viewer.dialogs.message_dialogs import (
    Question,
    ask_choices,
    ask_to_replace,
    show_dialog,
    show_error,
)
from gliomap.app.viewer.dialogs.report_dialog import ReportDialog
from gliomap.app.viewer.worker import Worker
from gliomap.app.workflows.export import Export, export
from gliomap.core import (
    Cancelled,
    Case,
    InputError,
    LabelMap,
    Modality,
    OutputKind,
    OverwriteNeeded,
    Progress,
)
from gliomap.core.geometry.voxels import values_present
from gliomap.core.io.export.destination import case_inputs
from gliomap.core.io.export.measurement_files import check_measurements_path
from gliomap.core.io.files.interruptions import CancelableWriting
from gliomap.core.io.files.outputs import write_output
from gliomap.core.io.formats.suffixes import WRITE_SUFFIXES
from gliomap.core.schemes import find_scheme

if TYPE_CHECKING:
    from gliomap.app.reports.case_report import CaseReport

# Writes a file, over any other if told so, and returns notes on it.
_Write = Callable[[Path, bool, Progress], tuple[str, ...] | None]


class Exporter:
    """Exports what was on screen when it was asked, whatever comes after."""

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        chooser: FileChooser,
        worker: Worker,
        series: SeriesLoader,
    ) -> None:
        self._window, self._state, self._chooser, self._worker = window, state, chooser, worker
        self._series, self._last_kind = series, ""
        self._failed = False
        self._under_way: set[CancelableWriting] = set()

    def ask_labels(self) -> None:
        """Ask for a format, a scheme, a grid and a path, and export the labels."""
        state = self._state
        opened, layer = state.current.opened, state.segmentations.shown
        assert opened is not None
        assert layer is not None
        prepared, stem = self._case(), self._stem("gliomap")
        labels, position, unsaved = layer.snapshot(), layer.history.position, layer.unsaved
        box, holds_all = layer.box, False

        def note_saved() -> None:
            if holds_all and any(layer in exam.layers for exam in state.timeline.exams):
                layer.saved_position = position
                state.edited.emit()

        def choose(kind: Export, scheme: str, on: Modality | None) -> None:
            def write(path: Path, overwrite: bool, progress: Progress) -> tuple[str, ...]:
                nonlocal holds_all
                case = prepared(progress)
                notes = export(
                    kind.name, labels, path, case, scheme=scheme, on=on, overwrite=overwrite
                )
                present = set(values_present(labels.tissues[box]))
                is_labels = kind.takes_grid and not kind.is_folder
                # A tissue that only the record holds is gone once another program saves the file.
                omits = kind.takes_scheme and present - {0, *find_scheme(scheme).writing}
                holds_all = (
                    is_labels and not omits and (not unsaved or _reads_back(path, labels, case))
                )
                return notes

            self._last_kind = kind.name
            if kind.is_folder:
                self._chooser.output_place(
                    "Choose where the new folder goes",
                    lambda parent: self._start(
                        write, _unused_folder(parent, f"{stem}_{kind.name}")
                    ),
                )
                return
            start = partial(self._start, write, then=note_saved)
            self._chooser.new_file("Export labels", stem, kind.suffix, start)

        ask_export(self._window, opened.case, layer.name, self._last_kind, choose)

    def ask_confidence(self) -> None:
        """Ask for a format and a path, and export the confidence map."""
        case, layer = self._case(), self._state.segmentations.shown
        assert layer is not None
        confidence = layer.confidence
        assert confidence is not None
        text = "Each voxel gets the method's chance that it is tumor, in percent."
        self._ask_format(
            "Export confidence",
            text,
            WRITE_SUFFIXES,
            self._stem("gliomap_confidence"),
            lambda path, overwrite, progress: core.save_confidence(
                confidence, path, case(progress), overwrite=overwrite
            ),
        )

    def ask_measurements(self) -> None:
        """Ask for a format and a path, and export the measurements."""
        case, rulers = self._case(), self._state.annotations.rulers
        layer, measure = measured_layer(self._state.timeline.open_exam)

        stem, looked_at = self._stem("measurements"), self._series.looked_at
        measurers = {every: self._series.measurer(every=every) for every in (False, True)}

        def write(
            every: bool | None, path: Path, overwrite: bool, progress: Progress
        ) -> tuple[str, ...]:
            check_measurements_path(path, case(progress), overwrite=overwrite)
            measured = measure(progress)
            series = [] if every is None else measurers[every](layer.labels, measured, progress)
            core.save_measurements(
                measured,
                path,
                case(progress),
                rulers=rulers,
                diameter_warnings=describe_diameters(layer, measured)[1],
                series=series,
                overwrite=overwrite,
            )
            return tuple(one.problem for one in series if one.problem)

        def choose(suffix: str, every: bool | None) -> None:
            start = partial(self._start, partial(write, every))
            self._chooser.new_file("Export measurements", stem, suffix, start)

        which: dict[bool | None, str] = {None: "None"}
        which |= {False: f"Those looked at ({len(looked_at)})"} if looked_at else {}
        which[True] = "All further series of the exam"
        questions: dict[str, tuple[dict[Any, str], object]] = {
            "Format": ({suffix: suffix for suffix in (".csv", ".json")}, ".csv"),
            "Statistics of series": (which, False if looked_at else None),
        }
        text = "Volumes, lesions, diameters and rulers."
        ask_choices(self._window, "Export measurements", text, questions, choose)

    def ask_report(self, previewing: Worker) -> None:
        """Let the user finish the report, ask for a path, and write the PDF file."""
        exam, ready = self._state.timeline.open_exam, self._state.contrast.channels
        gathered = report_job(exam, self._case(), partial(channel_of, exam, ready))
        stem = self._stem("report")

        def choose(report: Job[CaseReport]) -> None:
            def write(path: Path, overwrite: bool, progress: Progress) -> None:
                report(progress).write(path, progress, overwrite=overwrite)

            self._chooser.new_file("PDF report", stem, ".pdf", partial(self._start, write))

        show_dialog(ReportDialog(self._window, self._state, gathered, previewing, choose))

    def ask_follow_up(self) -> None:
        """Ask for a format, whether to name the patient, and a path, and export the follow-up."""
        timeline = self._state.timeline
        # Assessed anew, since the screen may be a change behind.
        if (follow_up := timeline.follow_up_job()) is None:
            return
        named = max((exam.opened for exam in timeline.exams), key=lambda one: one.case.private)
        stem = f"{file_stem(named)}_follow-up"

        def write(identify: bool, path: Path, overwrite: bool, progress: Progress) -> None:
            save_follow_up(follow_up(progress), path, identify=identify, overwrite=overwrite)

        def choose(suffix: str, identify: bool) -> None:
            start = partial(self._start, partial(write, identify))
            self._chooser.new_file("Export the follow-up", stem, suffix, start)

        identities = {False: "Left out: days since the baseline", True: "Included"}
        questions: dict[str, Question] = {
            "Format": ({suffix: suffix for suffix in FOLLOW_UP_SUFFIXES}, ".pdf"),
            "Dates, name and ID": (identities, False),
        }
        text = "Each exam's response, volumes and lesions. The PDF also has charts and slices."
        ask_choices(self._window, "Export the follow-up", text, questions, choose)

    def ask_screenshot(self, picture: QImage) -> None:
        """Ask for a path, and save a picture of the views."""
        assert self._state.current.opened is not None
        inputs = case_inputs(self._state.current.opened.case)

        def write(path: Path, overwrite: bool, _: Progress) -> None:
            if path.suffix.lower() != ".png":
                raise InputError(f"Cannot write {path}: a screenshot's name must end in .png.")
            with write_output(
                path, OutputKind.PICTURE, overwrite=overwrite, inputs=inputs
            ) as temporary:
                if not picture.save(str(temporary)):
                    raise OSError("the picture could not be written")

        def start(path: Path) -> None:
            # Unlike other exports, the last screenshot cannot be made again.
            if path.suffix.lower() == ".png" and path.is_file():
                again = partial(self._start, write, path, overwrite=True)
                ask_to_replace(self._window, path, "Another picture is there.", again)
            else:
                self._start(write, path)

        self._chooser.new_file("Save screenshot", self._stem("screenshot"), ".png", start)

    def cancel(self) -> None:
        """Cancel the exports under way. One whose files are being put in place is completed."""
        canceled = {writing for writing in self._under_way if writing.cancel()}
        self._under_way -= canceled
        if canceled:
            self._state.message.emit("The export was canceled. No file was changed.")
        if canceled and not self._under_way:
            self._worker.cancel()

    def finish(self) -> bool:
        """Wait for the files being written, and tell whether all of them were."""
        self._failed = False
        self._worker.finish()
        return not self._failed

    def _case(self) -> Job[Case]:
        """Make a job that gives the case to export with, guarding the other exams' files too."""
        timeline = self._state.timeline
        case = timeline.open_exam.working_case(to_segment=False)
        others = [exam.opened.case for exam in timeline.exams if exam.key != timeline.open_key]

        def job(progress: Progress) -> Case:
            own = case(progress)
            guarded = [path for other in others for path in case_inputs(other)]
            return replace(own, inputs=(*own.inputs, *guarded)) if guarded else own

        return job

    def _stem(self, ending: str) -> str:
        assert self._state.current.opened is not None
        return f"{file_stem(self._state.current.opened)}_{ending}"

    def _ask_format(
        self, title: str, text: str, suffixes: tuple[str, ...], stem: str, write: _Write
    ) -> None:
        def choose(suffix: str) -> None:
            self._chooser.new_file(title, stem, suffix, partial(self._start, write))

        options = {suffix: suffix for suffix in suffixes}
        ask_choices(self._window, title, text, {"Format": (options, suffixes[0])}, choose)

    def _start(
        self,
        write: _Write,
        path: Path,
        then: Callable[[], object] | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        def work(progress: Progress) -> tuple[str, ...]:
            progress.stage("Exporting", 0.1)
            with writing.watching():
                return write(path, overwrite, progress) or ()

        def done(notes: tuple[str, ...]) -> None:
            self._under_way.discard(writing)
            self._state.message.emit("\n".join([f"Saved {path}", *notes]))
            if then:
                then()

        def fail(error: Exception) -> None:
            self._under_way.discard(writing)
            if isinstance(error, Cancelled):
                return
            self._failed = True
            if isinstance(error, OverwriteNeeded):
                again = partial(self._start, write, path, then, overwrite=True)
                ask_to_replace(self._window, path, error, again)
            else:
                show_error(self._window, "Cannot export", error)

        self._under_way.add(writing := CancelableWriting())
        self._worker.start(work, done, fail)


def _reads_back(path: Path, labels: LabelMap, case: Case) -> bool:
    """Tell whether importing a file gives these very labels, so that nothing is lost with them."""
    try:
        read = core.import_labels(path, case).labels
    except InputError:
        return False
    return (
        (read.regions, read.merged) == (labels.regions, labels.merged)
        and (read.ignored is None) == (labels.ignored is None)
        and np.array_equal(read.tissues, labels.tissues)
    )


def _unused_folder(parent: Path, name: str) -> Path:
    folders = (parent / (f"{name}_{number}" if number > 1 else name) for number in count(1))
    return next(folder for folder in folders if not folder.exists())
