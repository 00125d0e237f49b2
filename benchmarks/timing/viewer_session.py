"""One window, used with mouse events and commands and timed. `viewer.py` runs it."""

import json
import resource
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.display.panes import PANES
from gliomap.app.state.workspace.user_settings import write_switch
from gliomap.app.viewer.application import start_application
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.controllers.decider import LOOK_SECONDS
from gliomap.app.viewer.main_window import MainWindow
from gliomap.core import Geometry, save_image, staple
from gliomap.segmentation import nudged

_FRAMES = 120
_LEFT, _PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
_Step = Callable[[], object]


class Session:
    """A window, with the times of its frames and actions so far."""

    def __init__(self, *, automatic: bool) -> None:
        write_switch("automatic", automatic)
        self.window = MainWindow()
        self.state = self.window.state
        self.window.setFixedSize(1920, 1080)
        self.window.show()
        self.frames: dict[str, list[float]] = {}
        self.actions: dict[str, tuple[float, float]] = {}
        self.wait()

    def wait(self, step: _Step = lambda: None, done: _Step | None = None) -> tuple[float, float]:
        """Take a step, and return the seconds until `done` and the longest stall in ms."""
        turns, finished = [perf_counter()], []
        loop, timer = QEventLoop(), QTimer(timerType=Qt.TimerType.PreciseTimer, interval=2)
        window, surface = self.window, self.window.panes.surface

        def turn() -> None:
            turns.append(perf_counter())
            idle = not any(worker.busy for worker in window.workers)
            if not finished and (done() if done else idle):
                finished.append(turns[-1] - turns[0])
            drawn = surface.settled or not surface.isVisible()
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                raise SystemExit(box.text())
            if (
                finished
                and idle
                and drawn
                and not window.controllers.saver.busy
                and len(turns) > 10
            ):
                loop.quit()

        step()
        timer.timeout.connect(turn)
        timer.start()
        loop.exec()
        timer.stop()
        return finished[0], 1000 * max(later - earlier for earlier, later in pairwise(turns))

    def act(self, name: str, step: _Step, worker: str) -> None:
        """Time a step until a worker has reported."""
        self.actions[name] = self.wait(step, lambda: not getattr(self.window.workers, worker).busy)

    def choose(self, *commands: Command) -> None:
        """Trigger commands, each once the last is done."""
        for command in commands:
            self.wait(self.window.commands[command].trigger)

    def write(self, name: str, command: Command, path: Path, worker: str = "exporting") -> None:
        """Answer a command's dialogs, and time it from the last one's OK."""
        self.choose(command)
        while not isinstance(dialog := QApplication.activeModalWidget(), QFileDialog):
            self.wait(dialog.accept)
        dialog.findChild(QLineEdit).setText(str(path))
        self.act(name, dialog.accept, worker)

    def time_frames(self, name: str, event: Callable[[int], object]) -> None:
        """Time each event until it is on screen. `event` gets a number from 0 to 19 and back."""
        self.frames[name] = []
        for frame in range(_FRAMES):
            start = perf_counter()
            event(abs(frame % 38 - 19))
            QApplication.processEvents()
            self.frames[name].append(1000 * (perf_counter() - start))
        self.wait()

    def scroll(self, name: str, number: int = 0) -> None:
        """Time scrolling through the slices of a view."""
        view, cursor, last = self.window.panes.views[number], self.state.camera.cursor, [20]

        def wheel(place: int) -> None:
            at, turn = QPointF(50, 50), QPoint(0, 120 if place > last[0] else -120)
            last[0], none, phase = place, Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
            QApplication.sendEvent(
                view, QWheelEvent(at, at, QPoint(), turn, none, _PLAIN, phase, False)
            )

        self.time_frames(name, wheel)
        self.state.camera.cursor = cursor

    def drag(self, name: str, keys: Qt.KeyboardModifier = _PLAIN) -> None:
        """Time a drag that starts at the cursor."""
        handle, start, cursor = (
            self.window.windowHandle(),
            self.at_cursor(),
            self.state.camera.cursor,
        )
        QTest.mousePress(handle, _LEFT, keys, start)
        self.time_frames(name, lambda place: QTest.mouseMove(handle, start + QPoint(3, 2) * place))
        self.wait(lambda: QTest.mouseRelease(handle, _LEFT, keys, start))
        self.state.camera.cursor = cursor

    def at_cursor(self) -> QPoint:
        """Return where the cursor lies in the window, in the first view."""
        view = self.window.panes.views[0]
        return view.mapTo(self.window, view.on_screen(self.state.camera.cursor).toPoint())

    def use_tool(self, name: str, tool: Command, tissue: Command = Command.ENHANCING) -> None:
        """Time a short stroke of a tool."""

        def stroke() -> None:
            handle, start = self.window.windowHandle(), self.at_cursor()
            QTest.mousePress(handle, _LEFT, _PLAIN, start)
            QTest.mouseMove(handle, start + QPoint(20, 10))
            QTest.mouseRelease(handle, _LEFT, _PLAIN, start + QPoint(20, 10))

        self.choose(tissue, tool)
        self.wait(self.window.workers.editing.finish)  # the time it takes to reach for the mouse
        self.act(name, stroke, "editing")


def use_series(session: Session, out: Path) -> None:
    """Time adding a coarse series, and frames with it in color and with a slab."""
    state, scan = session.state, session.state.timeline.open_exam.opened.case.scan
    coarse = next(iter(scan.images.values()))[::2, ::2, ::4]
    grid = Geometry(coarse.shape, scan.geometry.affine * (2, 2, 4, 1))
    save_image(coarse, grid, out / "adc.nii.gz")
    add = partial(session.window.controllers.series.add, out / "adc.nii.gz")
    session.act("Add a series, and measure it", add, "series")
    state.series.show_panel = False
    state.series.choose(shown=None, colored=state.series.measured)
    session.drag("Drag the crosshair, in color")
    for pane in PANES[state.layout.mode]:
        state.series.set_projection(pane.slot(state), Projection.MAXIMUM)
    session.drag("Drag the crosshair, slabs in color")
    state.series.choose(colored=None, projections={})
    session.window.controllers.series.remove(state.timeline.open_exam.key, out / "adc.nii.gz")


def use(session: Session, case: Path, out: Path) -> None:
    """Time all that a user does with one case."""
    window, state, control = session.window, session.state, Qt.KeyboardModifier.ControlModifier

    def command(name: str, which: Command, worker: str) -> None:
        session.act(name, window.commands[which].trigger, worker)

    session.act("Open a case", lambda: window.controllers.cases.open_path(case), "loading")
    window.workers.running.finish()
    command("Segment, first time", Command.SEGMENT, "running")
    session.act("Segment", lambda: window.controllers.segmenter.run("asc", {"seed": 1}), "running")
    for number, plane in enumerate(("axial", "sagittal", "coronal")):
        session.scroll(f"Scroll, {plane}", number)
    session.drag("Drag the crosshair")
    session.drag("Window and level", control)
    for layout, name in (
        (Command.SEQUENCES_LAYOUT, "four sequences"),
        (Command.LIGHTBOX_LAYOUT, "lightbox"),
    ):
        session.choose(layout)
        session.scroll(f"Scroll, {name}")
        session.drag(f"Window and level, {name}", control)
    session.choose(Command.PLANES_LAYOUT, Command.MAXIMIZE)
    session.scroll("Scroll, enlarged")
    session.choose(Command.MAXIMIZE)
    use_series(session, out)
    session.choose(Command.BRUSH_TOOL, Command.CAVITY)
    session.drag("Paint")
    session.choose(Command.IN_3D, Command.NON_ENHANCING)
    state.tools.brush_mm = 15
    session.drag("Paint in 3-D, 15 mm")
    command("Undo, and measure again", Command.UNDO, "measuring")
    session.choose(Command.UNDO)
    for name, tool, tissue in (
        ("Assisted stroke", Command.STROKE_TOOL, Command.EDEMA),
        ("Add a piece", Command.PIECE_TOOL, Command.NON_ENHANCING),
        ("Fill", Command.FILL_TOOL, Command.ENHANCING),
        ("Delete a lesion", Command.DELETE_LESION_TOOL, Command.EDEMA),
        ("Start a missed tumor", Command.SEED_TOOL, Command.EDEMA),
    ):
        session.use_tool(name, tool, tissue)
    command("Interpolate", Command.INTERPOLATE, "editing")
    session.write("Export labels", Command.EXPORT_LABELS, out / "labels.nii.gz")
    session.write("PDF report", Command.REPORT, out / "report.pdf")
    session.write("Save a screenshot", Command.SCREENSHOT, out / "views.png")
    session.write("Save the workspace", Command.SAVE, out / "work.gliomap", "saving")
    session.act(
        "Open the workspace",
        lambda: window.controllers.cases.open_path(out / "work.gliomap"),
        "loading",
    )
    session.act(
        "Import labels",
        lambda: window.controllers.segmenter.import_labels(out / "labels.nii.gz"),
        "running",
    )
    session.act("Compare five", lambda: window.sidebar.show_tab("Compare"), "comparing")
    session.act(
        "Fuse by STAPLE",
        lambda: window.controllers.segmenter.fuse("STAPLE", staple, state.segmentations.layers),
        "running",
    )
    session.actions["See the method"] = session.wait(window.commands[Command.SHOW_METHOD].trigger)
    session.choose(Command.SHOW_METHOD)
    follow(session, case, out)


def follow(session: Session, case: Path, out: Path) -> None:
    """Time a timeline of the open case and three copies of it."""
    window, state = session.window, session.state
    session.choose(Command.CROSSHAIR_TOOL)
    for number in range(1, 4):
        (copy := out / f"visit{number}").mkdir()
        for file in case.iterdir():
            (copy / file.name).symlink_to(file)
        # Until it is read, aligned, segmented, outlined with the others and assessed.
        session.actions["Add an exam"] = session.wait(
            partial(window.controllers.exam_adder.add, copy),
            lambda count=number + 1: (
                len(state.timeline.keys) == count
                and state.timeline.follow_up
                and not state.timeline.assessing
            ),
        )
    for number, exam in enumerate(state.timeline.exams):  # as heads lie, so that slices are oblique
        turned = nudged(exam.motion, (0, 0, 0), (0, 0, 0), (3 * number, number, -2 * number))
        state.timeline.put(replace(exam, motion=turned))
    keys = state.timeline.keys
    session.choose(Command.EXAMS_LAYOUT)
    session.scroll("Scroll, four dates")
    session.time_frames("Change date, four dates", lambda n: state.go_to_exam(keys[n % len(keys)]))
    session.choose(Command.PLANES_LAYOUT)
    session.time_frames("Change date", lambda n: state.go_to_exam(keys[n % len(keys)]))
    state.go_to_exam(keys[-1])
    session.act("Subtract dates", window.commands[Command.SUBTRACT_DATES].trigger, "subtracting")


def read_list(session: Session, cohort: Path, out: Path, count: int) -> list[float]:
    """Time reading some cases of a list, and return the resident memory in MiB after each."""
    window, worklist = session.window, session.state.worklist
    segmentations, panel = session.state.segmentations, window.worklist
    session.wait(lambda: window.controllers.cases.open_path(cohort))
    session.write("Choose the list's folder", Command.DECISIONS_FOLDER, out, "deciding")
    steps, mebibytes = [], []
    for _ in range(count):
        QTest.qWait(round(1000 * LOOK_SECONDS))

        def has_gone_on(last: int | None = worklist.index) -> bool:
            return worklist.index != last and segmentations.shown is not None

        steps.append(session.wait(window.commands[Command.ACCEPT].trigger, has_gone_on))
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        mebibytes.append(pages * resource.getpagesize() / 2**20)
    seconds, stalls = zip(*steps, strict=True)
    session.actions["Accept and go on"] = median(seconds), max(stalls)
    session.time_frames(
        "Scroll the list", lambda n: panel.table.verticalScrollBar().setValue(3 * n)
    )
    session.time_frames("Search the list", lambda n: panel.search.setText(f"case {n}"))
    panel.search.clear()
    session.time_frames(
        "Sort the list", lambda _: panel.table.horizontalHeader().sectionClicked.emit(3)
    )
    session.choose(Command.CLOSE_CASE)
    session.actions["Open the list again"] = session.wait(
        lambda: window.controllers.cases.open_path(cohort), lambda: session.state.current.opened
    )
    return mebibytes


def main() -> None:
    """Run the session `use CASE` or `list COHORT COUNT`, and print its figures as JSON."""
    is_list, memory = sys.argv[1] == "list", []
    application, session = start_application(), Session(automatic=is_list)
    with TemporaryDirectory() as out:
        if is_list:
            memory = read_list(session, Path(sys.argv[2]), Path(out), int(sys.argv[3]))
        else:
            use(session, Path(sys.argv[2]), Path(out))
    figures = {"frames": session.frames, "actions": session.actions, "memory": {"MiB": memory}}
    print(json.dumps(figures))
    application.quit()


if __name__ == "__main__":
    main()
