"""Running a batch on the worklist. The window stays usable meanwhile."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QSpinBox,
    QWidget,
)

from gliomap import core
from gliomap.app.state.case.numbering_question import NumberingNeeded
from gliomap.app.state.display.readout import describe_left_out
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.dialogs.message_dialogs import (
    ask_action,
    message_of,
    message_with_remedy,
    show_error,
)
from gliomap.app.viewer.dialogs.numbering_dialog import ask_numbering
from gliomap.app.viewer.widgets.controls import (
    LongList,
    Paragraphs,
    button,
    column,
    label,
    row,
    widget_of,
)
from gliomap.app.viewer.worker import Worker
from gliomap.app.workflows.plan import Plan, Run, RunSchemeNeeded
from gliomap.core import CaseEntry, InputError, OverwriteNeeded, Progress
from gliomap.core.metrics.response.terms import Basis
from gliomap.core.schemes import SCHEME_NAMES
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.registry import known_methods

if TYPE_CHECKING:
    from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome

_SIZE = 600, 600
_AS_THE_FILES_TELL = "As the files tell"
_KEPT = "Some label files were kept: they were changed since, or are of another exam."
_REPLACE = (
    "Replace every file in the batch's way? Label files that were changed are first copied to "
    ".gliomap/changed in the output folder."
)
_Check = Qt.CheckState


class BatchDialog(QDialog):
    """Chooses the runs and the output folder of a batch, and shows its progress."""

    labels_coming = Signal(Path)  # the folder of the first method's run, once it is being filled

    def __init__(self, parent: QWidget, chooser: FileChooser, worker: Worker) -> None:
        super().__init__(parent)
        self.setWindowTitle("Run on the worklist")
        self._chooser, self._worker = FileChooser(self), worker
        self._chooser.folder, self._chooser.output_folder = chooser.folder, chooser.output_folder
        self._cases: Sequence[CaseEntry] = ()
        self._left_out: list[Path] = []
        self._runs: list[Run] = []
        self._reference_scheme: str | None = None
        self._report: Path | None = None
        self._coming: Path | None = None
        self._about, self.outcome = Paragraphs(), Paragraphs("muted")
        self.left_out = LongList("Folders left out")
        self.details = LongList("Failures and notes")
        self.runs = QListWidget()
        self.runs.setAccessibleName("Runs")
        self.output = QLineEdit(placeholderText="Folder for the labels, the table and the report")
        self.output.textChanged.connect(self._show_buttons)
        cores = os.cpu_count() or 1
        self._jobs = QSpinBox(minimum=1, maximum=cores, value=max(1, min(cores - 1, 4)))
        self._numbered = QCheckBox("Number all cases instead of naming them")
        self._keyed = QCheckBox("Write key.csv, which tells the folder behind each number")
        self._keep_roles = QCheckBox("Use the roles as given, whatever the images look like")
        self.follow = QCheckBox("Follow each patient over time")
        self.visits = QLineEdit(placeholderText="Optional table of visits: case, patient, date…")
        self._basis = QComboBox()
        self._basis.setAccessibleName("The measure that gives the response")
        for basis in Basis:
            self._basis.addItem(f"By {basis}", basis.value)
        self._follow_references = QCheckBox("Follow the references too")
        self._same_patient = QCheckBox("Even if tags or brains differ")
        following = widget_of(
            column(
                row(self.visits, button("Choose a table…", self._choose_visits)),
                row(self._basis, self._follow_references, self._same_patient, None),
            )
        )
        self.follow.toggled.connect(following.setVisible)
        self._references = button("", self._ask_references)
        self._bar = QProgressBar(textVisible=False)
        self._run = button("Run", self._start, "primary")
        self.output.returnPressed.connect(self._run.click)
        self._stop = button("Stop", self._cancel)
        self._open = button("Open the report", self._open_report)
        self._replace = button("Replace kept files…", partial(self._ask_to_replace, _KEPT))
        self._settings = widget_of(
            column(
                self.runs,
                button("Add a folder of another tool's predictions…", self._choose_predictions),
                self._references,
                row(self.output, button("Choose…", self._choose_output)),
                row(label("Cases at a time", "muted"), self._jobs, None),
                self._numbered,
                self._keyed,
                self._keep_roles,
                self.follow,
                following,
            )
        )
        following.hide()
        buttons = row(self._open, self._replace, None, self._stop, self._run)
        results = self._bar, self.outcome, self.details
        page = column(self._about, self.left_out, self._settings, *results, buttons, spacing=10)
        page.setContentsMargins(14, 14, 14, 14)
        self.setLayout(page)
        self._replace.hide()
        # The offer holds only for the cases and the folder of the batch that kept files.
        self.output.textChanged.connect(self._replace.hide)
        worker.busy_changed.connect(self._show_buttons)
        worker.stage_started.connect(self._show_stage)

    def show_for(
        self,
        cases: Sequence[CaseEntry],
        chosen: Sequence[tuple[str, Mapping[str, Value]]],
        left_out: Mapping[Path, str],
    ) -> None:
        """Show the dialog for these cases, with `chosen` checked and other methods at defaults."""
        if not self._worker.busy:
            self._cases, self._runs = cases, []
            self.runs.clear()
            self._replace.hide()
            self.left_out.show_lines(describe_left_out(left_out.values()))
            self._left_out = list(left_out)
            self._state_references(None)
            methods = known_methods()
            for at, (name, settings) in enumerate([*chosen, *((name, {}) for name in methods)]):
                with suppress(KeyError, InputError):  # it cannot be used, or lacks its file
                    self._add(Run.of_method(methods[name], settings), checked=at < len(chosen))
            self._about.show_lines(
                [
                    f"The ticked runs are made on the {len(cases)} listed cases. For other "
                    "settings, run them on the open case first. A stopped batch resumes."
                ]
            )
        self._show_buttons()
        self.show()
        # Only now has the text its width, and so its true height.
        QTimer.singleShot(0, self, lambda: self.resize(*_SIZE))

    def _add(self, run: Run, *, checked: bool) -> None:
        if all(run.name != other.name for other in self._runs) or run.predictions:
            self._runs.append(run)
            title = "Predictions" if run.predictions else run.find_method().run_title(run.settings)
            item = QListWidgetItem(f"{title}, in the results as {run.name}", self.runs)
            item.setCheckState(_Check.Checked if checked else _Check.Unchecked)

    def _choose_predictions(self) -> None:
        def add(folder: Path) -> None:
            self._add(Run.of_predictions(folder), checked=True)

        self._chooser.existing_folder("Folder of predictions", add)

    def _choose_output(self) -> None:
        self._chooser.output_place("Output folder", lambda path: self.output.setText(str(path)))

    def _choose_visits(self) -> None:
        self._chooser.existing_file("Table of visits", lambda path: self.visits.setText(str(path)))

    def _with_following(self, plan: Plan) -> Plan:
        visits = self.visits.text().strip()
        return replace(
            plan,
            follow=True,
            visit_table=Path(visits).expanduser() if visits else None,
            follow_references=self._follow_references.isChecked(),
            same_patient=self._same_patient.isChecked(),
            basis=Basis(self._basis.currentData()),
        )

    def _ask_references(self) -> None:
        text = "Choose the numbering of every case's reference labels."
        others = {_AS_THE_FILES_TELL: partial(self._state_references, None)}
        ask_numbering(self, "References", text, SCHEME_NAMES, (), self._state_references, others)

    def _state_references(self, scheme: str | None) -> None:
        self._reference_scheme = scheme
        self._references.setText(f"The references' numbering: {scheme or 'as the files tell'}…")

    def _start(self, *, overwrite: bool = False) -> None:
        checks = (self.runs.item(n).checkState() == _Check.Checked for n in range(len(self._runs)))
        runs = tuple(run for run, check in zip(self._runs, checks, strict=True) if check)
        output = Path(self.output.text().strip()).expanduser().absolute()
        key = output / "key.csv" if self._keyed.isChecked() else None
        cases = core.CaseSearch(list(self._cases), self._left_out)
        jobs, numbered = self._jobs.value(), self._numbered.isChecked() or None
        try:
            plan = Plan(
                output,
                runs,
                number_cases=numbered,
                key_file=key,
                reference_scheme=self._reference_scheme,
                overwrite=overwrite,
                keep_roles=self._keep_roles.isChecked(),
            )
            plan = self._with_following(plan) if self.follow.isChecked() else plan
        except InputError as error:
            self._fail(error)
            return

        def work(progress: Progress) -> tuple[str, list[str], bool]:
            progress.stage("Starting", 0)
            from gliomap.app.workflows.batch import run_batch

            notes: list[str] = []
            patients: list[PatientOutcome] = []
            outcomes = run_batch(
                cases,
                plan,
                jobs=jobs,
                progress=progress,
                on_note=notes.append,
                on_patient=lambda found, *_: patients.extend(found),
            )
            failed = [one for one in outcomes if one.error]
            failures = [f"{one.case}, {one.run}: {one.error}" for one in failed]
            done = f"{len(outcomes) - len(failed)} of {len(outcomes)} results are done."
            if flagged := sum(bool(one.check_reasons) for one in outcomes):
                done += f" {flagged} should be checked; the report says why."
            failures += [f"{one.patient}, {one.run}: {one.error}" for one in patients if one.error]
            if names := {one.patient for one in patients}:
                followed = names - {one.patient for one in patients if one.error}
                done += f" {len(followed)} of {len(names)} patients are followed."
            kept = any(isinstance(one.error, OverwriteNeeded) for one in failed)
            return done, [message_with_remedy(line) for line in (*failures, *notes)], kept

        def show(made: tuple[str, list[str], bool]) -> None:
            done, details, kept = made
            self._report = plan.report
            self._bar.setValue(100)
            self.outcome.show_lines([done])
            self.details.show_lines(details)
            self.show()
            self._replace.setVisible(kept)

        self._report = None
        self._replace.hide()
        self.details.hide()
        self._coming = next((plan.folder(run) for run in runs if not run.predictions), None)
        self._worker.start(work, show, self._fail)

    def _cancel(self) -> None:
        self._worker.cancel()
        self.outcome.show_lines(["Stopped. Run again to resume."])

    def _fail(self, error: Exception) -> None:
        self.outcome.show_lines([])
        self.show()
        if isinstance(error, OverwriteNeeded):
            self._ask_to_replace(message_of(error))
        elif isinstance(error, RunSchemeNeeded):
            run = next(run for run in self._runs if run.predictions and run.name == error.run_name)
            again, text = partial(self._start_with, run), NumberingNeeded.text_for(error)
            ask_numbering(self, run.name, text, error.choices, (), again, {})
        else:
            show_error(self, "Cannot run the batch", error)

    def _start_with(self, run: Run, scheme: str) -> None:
        number = self._runs.index(run)
        self._runs[number] = replace(run, scheme=scheme)
        self.runs.item(number).setText(f"Predictions ({scheme}), in the results as {run.name}")
        self._start()

    def _ask_to_replace(self, why: str) -> None:
        answers = {"Replace them": partial(self._start, overwrite=True)}
        ask_action(self, "Replace files", f"{why}\n\n{_REPLACE}", answers)

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._report)))

    def _show_stage(self, name: str, fraction_done: float) -> None:
        if self._coming and fraction_done:
            self.labels_coming.emit(self._coming)
            self._coming = None
        self._bar.setValue(round(100 * fraction_done))
        self.outcome.show_lines([f"{name}…"])

    def _show_buttons(self) -> None:
        busy = self._worker.busy
        self._settings.setEnabled(not busy)
        self._run.setEnabled(not busy and bool(self.output.text().strip()))
        self._stop.setEnabled(busy)
        self._open.setEnabled(self._report is not None)
