"""Time the viewer in a 1920 x 1080 window: frames, actions, stalls, launch and memory.

    cd benchmarks && xvfb-run -s "-screen 0 1920x1080x24" python -m timing.viewer CASE

CASE has four sequences and reference labels. It is used at half its resolution, as it is, and on
512 x 512 x 300 voxels, each in a process of its own so that first-time costs count. Links to it
make worklists of 30 and 2,000 cases. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import time

import numpy as np
from cohort import print_table
from scipy import ndimage

from gliomap.core import Case, Geometry, LabelMap, load_case, save_image, save_labels

LARGE = (512, 512, 300)
FRAME_MS, STALL_MS, LAUNCH_SECONDS, ACCEPT_SECONDS = 16, 50, 1.5, 0.3
# The cases of each list, and how many of them are accepted.
LISTS = {30: 10, 2000: 50}
Timings = dict[str, dict[str, list[float]]]
_SESSION = Path(__file__).with_name("viewer_session.py")
_BASELINES = Path(__file__).with_name("baselines.py")
# The command itself, stopped when a view has drawn an image.
_LAUNCH = """
import os, sys, time
from gliomap.app.cli import main
from gliomap.app.viewer.views.slice_view import SliceView
draw = SliceView.paintEvent
def paint(view, event):
    draw(view, event)
    if view._state.current.opened:
        print(time.time(), flush=True)
        os._exit(0)
SliceView.paintEvent = paint
main(sys.argv[1:])
"""


def write_resampled(case: Case, shape: tuple[int, int, int], folder: Path) -> Path:
    """Write a case resampled to another shape, and return its folder."""
    assert case.reference is not None
    zoom = np.divide(shape, case.scan.geometry.shape)
    grid = Geometry(shape, case.scan.geometry.affine * (*(1 / zoom), 1))
    folder.mkdir()
    for modality, image in case.scan.images.items():
        save_image(ndimage.zoom(image, zoom, order=1), grid, folder / f"x_{modality}.nii.gz")
    labels = LabelMap(ndimage.zoom(case.reference.tissues, zoom, order=0), grid)
    save_labels(labels, folder / "x_seg.nii.gz", as_reference=True)
    return folder


def run_session(*arguments: object) -> Timings:
    """Run `viewer_session.py` in a process of its own, and return its timings."""
    return json.loads(subprocess.check_output([sys.executable, _SESSION, *map(str, arguments)]))


def time_launch(case: Case, path: Path, output: Path) -> tuple[float, float]:
    """Time the launch to the first image, and a process that only reads the case and writes."""
    start = time()
    launch = float(subprocess.check_output([sys.executable, "-c", _LAUNCH, path])) - start
    start = time()
    subprocess.run([sys.executable, _BASELINES, "floor", output, *case.files.values()], check=True)
    return launch, time() - start


def link_cohort(case: Case, length: int, scratch: Path) -> Path:
    """Make a folder of cases that are all links to one, and return it."""
    cohort = scratch / f"cohort-{length}"
    for number in range(length):
        (folder := cohort / f"case {number:04}").mkdir(parents=True)
        for file in case.inputs:
            # Under the case's own ID they would be one patient's exams, and open as a timeline.
            (folder / file.name.replace(case.id, f"case{number:04}")).symlink_to(file)
    return cohort


def print_timings(runs: dict[str, Timings]) -> None:
    """Print the frames and the actions, with a column for each session."""
    first = next(iter(runs.values()))
    frames = {
        name: [np.percentile(run["frames"][name], 95) for run in runs.values()]
        for name in first["frames"]
    }
    print_table(
        ("Frame, 95th percentile (ms)", *runs, f"Worst / {FRAME_MS} ms"),
        (
            (n, *(f"{ms:.1f}" for ms in row), f"{max(row) / FRAME_MS:.2f}")
            for n, row in frames.items()
        ),
    )
    actions = {name: [run["actions"][name] for run in runs.values()] for name in first["actions"]}
    print_table(
        ("Action: seconds (longest stall, ms)", *runs, f"Worst stall / {STALL_MS} ms"),
        (
            (
                name,
                *(f"{seconds:.2f} ({stall:.0f})" for seconds, stall in row),
                f"{max(stall for _, stall in row) / STALL_MS:.2f}",
            )
            for name, row in actions.items()
        ),
    )


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    path = parser.parse_args().case.absolute()
    case = load_case(path)
    x, y, z = case.scan.geometry.shape
    with TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["GLIOMAP_HOME"] = str(scratch / "home")
        inputs = {
            "Small": write_resampled(case, (x // 2, y // 2, z // 2), scratch / "small"),
            "Usual": path,
            "Large": write_resampled(case, LARGE, scratch / "large"),
        }
        runs = [run_session("use", folder) for folder in inputs.values()]
        launches = [time_launch(case, path, scratch / "floor.nii.gz") for _ in range(7)]
        lists = {
            f"{length:,} cases": run_session("list", link_cohort(case, length, scratch), read)
            for length, read in LISTS.items()
        }

    print_timings(dict(zip(inputs, runs, strict=True)))
    print_timings(lists)
    accept = max(run["actions"]["Accept and go on"][0] for run in lists.values())
    print(f"Accept and go on: {accept:.2f} s, {accept / ACCEPT_SECONDS:.2f} of its target.")
    memory = [*lists.values()][-1]["memory"]["MiB"]
    launch, floor = map(median, zip(*launches, strict=True))
    print(
        f"Launch to first image: {launch:.2f} s, {launch / LAUNCH_SECONDS:.2f} of its target and "
        f"{launch / floor:.1f} times the floor."
    )
    early, late = median(memory[5:15]), median(memory[-10:])
    print(
        f"Memory over {len(memory)} cases: from {early:.0f} to {late:.0f} MiB ({late / early:.2f})."
    )


if __name__ == "__main__":
    main()
