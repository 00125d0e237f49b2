"""Times the viewer on one case, in a 1920 x 1080 window.

    python benchmarks/viewer.py CASE

Without a desktop, put `xvfb-run -s "-screen 0 1920x1080x24"` in front.
"""

import argparse
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from gliomap.app.state.planes import Plane
from gliomap.app.viewer.theme import apply_theme
from gliomap.app.viewer.window import MainWindow

_LOOKING_SECONDS = 2
_REDRAWS = 60


def wait_until(done: Callable[[], object]) -> float:
    """Run the event loop until then, and return the longest time it went without a turn."""
    turns = [perf_counter()]
    loop, timer = QEventLoop(), QTimer()

    def turn() -> None:
        turns.append(perf_counter())
        if done() or QApplication.activeModalWidget():
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(turn)
    timer.start(2)
    loop.exec()
    timer.stop()
    if not done():
        raise SystemExit("The viewer stopped at a dialog. Try the case in `gliomap view`.")
    return max(later - earlier for earlier, later in pairwise(turns))


def wait(seconds: float) -> None:
    end = perf_counter() + seconds
    wait_until(lambda: perf_counter() >= end)


def time_run(window: MainWindow) -> tuple[float, float, float]:
    """From the click to the overlay, and to the scores; and the longest stall on the way."""
    state, last = window.state, window.state.finding
    start = perf_counter()
    window.run_panel.segment_button.click()
    stall = wait_until(lambda: state.finding is not last)
    QApplication.processEvents()
    shown = perf_counter() - start
    if state.finding and state.finding.case.reference:
        stall = max(stall, wait_until(lambda: state.scores))
    return shown, perf_counter() - start, stall


def time_cancel(window: MainWindow, after_seconds: float) -> tuple[float, float]:
    """From when Cancel was due until the window is ready again, and until the thread is."""
    due = perf_counter() + after_seconds
    window.run_panel.segment_button.click()
    wait(after_seconds)
    window.run_panel.cancel_button.click()
    wait_until(window.run_panel.segment_button.isEnabled)
    ready = perf_counter() - due
    window.worker.finish()
    return ready, perf_counter() - due


def time_redraws(change: Callable[[int], object]) -> list[float]:
    seconds = []
    for frame in range(_REDRAWS):
        start = perf_counter()
        change(1 if frame // 10 % 2 else -1)
        QApplication.processEvents()
        seconds.append(perf_counter() - start)
    return seconds


def report(name: str, seconds: list[float] | tuple[float, ...]) -> None:
    print(f"| {name} | {1000 * median(seconds):.1f} | {1000 * max(seconds):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the viewer on one case.")
    parser.add_argument("case", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="runs to time after the first")
    arguments = parser.parse_args()

    application = QApplication(["gliomap"])
    apply_theme(application)
    window = MainWindow()
    state = window.state
    window.setFixedSize(1920, 1080)
    window.show()
    print("| What | Median (ms) | Worst (ms) |\n|---|---:|---:|")

    start = perf_counter()
    window.cases.open_path(arguments.case)
    wait_until(lambda: state.opened)
    report("Opening the case", [perf_counter() - start])
    wait(_LOOKING_SECONDS)

    first = time_run(window)
    shown, scored, stalls = zip(*(time_run(window) for _ in range(arguments.runs)), strict=True)
    report("Segment to overlay, first run", [first[0]])
    report("Segment to overlay", shown)
    report("Segment to scores", scored)
    report("Longest stall in a run", (first[2], *stalls))

    cancels = [time_cancel(window, median(shown) * tenths / 10) for tenths in range(1, 8)]
    ready, stopped = zip(*cancels, strict=True)
    report("Cancel to window ready", ready)
    report("Cancel to thread stopped", stopped)

    def move_in_all_planes(step: int) -> None:
        i, j, k = (index + step for index in state.cursor)
        state.cursor = i, j, k

    report("Redraw, one view", time_redraws(lambda step: state.step_slice(Plane.AXIAL, step)))
    report("Redraw, three views", time_redraws(move_in_all_planes))
    report("Redraw, window drag", time_redraws(lambda step: state.shift_window(step / 100, 0)))
    state.maximized = Plane.AXIAL
    wait(0.2)
    report("Redraw, maximized", time_redraws(lambda step: state.step_slice(Plane.AXIAL, step)))
    window.close()


if __name__ == "__main__":
    main()
