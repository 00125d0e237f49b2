"""The speed targets: whole processes against the floor, a batch, and the viewer."""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cohort import DataFolder, link_cases, markdown, table

from gliomap.core import Geometry, Modality, load_case, save_image
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data.dicom import write_dicom_series

GLIOMAP = (sys.executable, "-m", "gliomap.app.cli")
BRATS_CASE = "original/BraTS-GLI-00000-000"
_RAW_EXAM = "original/TCGA-FG-6692"
_BRATS_TARGET, _RAW_TARGET = 2, 6  # the most that segmenting may take, in floors
_THINNING = 3  # slices of the DICOM exam for each of the raw exam, to make a few hundred files
_BATCH_TARGET = 60  # cases a minute, on two cores
_BATCH_SIZES = (10, 30)
_ROUNDS = 5
_BENCHMARKS = Path(__file__).parents[1]
_BASELINES = (sys.executable, Path(__file__).with_name("baselines.py"))
_DISPLAY = ("xvfb-run", "-a", "-s", "-screen 0 1920x1080x24", "env", "QT_QPA_PLATFORM=xcb")
# A child's peak memory starts from its parent's, so a small process stands in between.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode:
    sys.exit(done.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
Command = Sequence[object]


def time_process(*command: object) -> tuple[float, float]:
    """Return a command's seconds, and the peak MiB of its largest process."""
    printed = subprocess.check_output([sys.executable, "-c", _STOPWATCH, *map(str, command)])
    seconds, mebibytes = map(float, printed.split())
    return seconds, mebibytes


def _time_in_turns(processes: Mapping[str, Command]) -> list[tuple[str, ...]]:
    """Return a row for each process, with its time in units of the first's."""
    # In turns, so that a change in the machine's load touches all alike.
    rounds = [[time_process(*command) for command in processes.values()] for _ in range(_ROUNDS)]
    seconds, mebibytes = np.median(rounds, axis=0).T
    return [
        (process, f"{time:.2f}", f"{time / seconds[0]:.2f}", f"{peak:.0f}")
        for process, time, peak in zip(processes, seconds, mebibytes, strict=True)
    ]


def _floor_and_segment(
    name: str, case: Path, files: Iterable[Path], target: int, scratch: Path
) -> dict[str, Command]:
    floor = (*_BASELINES, "floor", scratch / "floor.nii.gz", *files)
    segment = (*GLIOMAP, "segment", case, "-o", scratch / "labels.nii.gz")
    return {
        f"**The floor, {name}**": floor,
        f"`gliomap segment` (target: {target} floors)": segment,
    }


def _files_of(path: Path) -> list[Path]:
    files = load_case(path, with_reference=False).files
    return [files[modality] for modality in Modality]


def _brats_processes(path: Path, scratch: Path) -> dict[str, Command]:
    files = _files_of(path)
    mixture = (*_BASELINES, "mixture", scratch / "floor.nii.gz", *files)
    return _floor_and_segment(path.name, path, files, _BRATS_TARGET, scratch) | {
        "scikit-learn's `GaussianMixture(5)`": mixture,
        "`gliomap --help`": (*GLIOMAP, "--help"),
    }


def _dicom_processes(path: Path, dcm2niix: str | None, scratch: Path) -> dict[str, Command]:
    """Write a raw exam in thinner slices, as DICOM in one folder and as NIfTI for the floor."""
    scan, dicom = load_case(path, with_reference=False).scan, scratch / "dicom"
    files = [scratch / f"{modality}.nii.gz" for modality in Modality]
    for modality, file in zip(Modality, files, strict=True):
        own = scan.originals.get(modality) or Volume(scan.images[modality], scan.geometry)
        x, y, z = own.geometry.shape
        thin = Geometry((x, y, z * _THINNING), own.geometry.affine * (1, 1, 1 / _THINNING, 1))
        voxels = align(own.voxels, own.geometry, thin, smooth=True)
        save_image(voxels, thin, file)
        write_dicom_series(Volume(voxels, thin), dicom, description=modality)
    name = f"{path.name} as {len(list(dicom.iterdir()))} DICOM files"
    processes = _floor_and_segment(name, dicom, files, _RAW_TARGET, scratch)
    processes["Only reading them, with `load_case`"] = (*_BASELINES, "load", dicom)
    if dcm2niix:
        # Uncompressed, without sidecars, and over the last round's files.
        options = ("-z", "n", "-b", "n", "-w", "1", "-f", "converted%s", "-o", scratch)
        processes["Converting them, with dcm2niix"] = (dcm2niix, *options, dicom)
    return processes


def _time_batch(data: DataFolder, size: int) -> str:
    with TemporaryDirectory() as scratch:
        cases = link_cases(islice(cycle(data.cohort("brats").entries), size), Path(scratch, "in"))
        seconds, peak = time_process(*GLIOMAP, "batch", cases, "-o", f"{scratch}/out", "--jobs=2")
    return f"{size} cases at {60 * size / seconds:.0f} a minute, with {peak:.0f} MiB"


def commands(data: DataFolder) -> str:
    """Time `gliomap segment` against the floor, and a batch against its target."""
    raw, dcm2niix = data.path(_RAW_EXAM), shutil.which("dcm2niix")
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        groups = (
            _brats_processes(data.path(BRATS_CASE), scratch),
            _floor_and_segment(raw.name, raw, _files_of(raw), _RAW_TARGET, scratch),
            _dicom_processes(raw, dcm2niix, scratch),
        )
        rows = [row for processes in groups for row in _time_in_turns(processes)]
    batches = ", and ".join(_time_batch(data, size) for size in _BATCH_SIZES)
    return markdown(
        f"Whole processes on one BraTS case and one raw exam, run in turns; medians of {_ROUNDS} "
        "rounds. The floor only reads the four volumes with nibabel and writes one. The DICOM "
        f"exam is the raw one in {_THINNING} times as many slices, and its floor reads the same "
        "voxels from NIfTI.",
        table(("Process", "Seconds", "Floors", "Peak MiB"), rows),
        *([] if dcm2niix else ["dcm2niix is not on the PATH, so it was not timed."]),
        f"`gliomap batch --jobs 2` segments and scores {batches} in its largest process. The "
        f"targets are {_BATCH_TARGET} cases a minute, and no more memory for more cases.",
    )


def viewer(data: DataFolder) -> str:
    """Time the viewer's frames and actions, on a virtual display."""
    method = markdown(
        "One BraTS case in a 1920 x 1080 window under Xvfb: at half its resolution, as it is, and "
        "on 512 x 512 x 300 voxels. A frame lasts from a mouse event until the views are drawn. A "
        "stall is a time for which the window cannot respond. Each action is timed once."
    )
    command = [*_DISPLAY, sys.executable, "-m", "timing.viewer", data.path(BRATS_CASE)]
    tables = subprocess.check_output(command, cwd=_BENCHMARKS, encoding="utf-8")
    return f"{method}\n\n{tables.strip()}"
