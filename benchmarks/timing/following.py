"""What each added exam costs `gliomap follow`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cohort import DataFolder, markdown, table
from simulated_follow_up import rescanned, with_scaled_tumor

from gliomap.core import load_case, save_image
from timing.speed import BRATS_CASE, GLIOMAP, time_process

_COUNTS = (2, 5, 20)
_COPIES = 5  # longer series repeat them
_GROWTH = 1.1  # of the tumor's volume, from one copy to the next
_TARGET_S = 1.0  # for each added exam, beyond its segmentation


def _write_exams(data: DataFolder, folder: Path) -> list[Path]:
    case, rng = load_case(data.path(BRATS_CASE)), np.random.default_rng(0)
    copies = [rescanned(with_scaled_tumor(case, _GROWTH**step), rng) for step in range(_COPIES)]
    exams = [folder / f"visit{number}" for number in range(max(_COUNTS))]
    for number, exam in enumerate(exams):
        exam.mkdir()
        scan = copies[number % _COPIES].scan
        for modality, image in scan.images.items():
            # The offset makes it another image, which is not taken for the same exam twice.
            voxels = (image + number * (image != 0)).astype(np.int16)
            save_image(voxels, scan.geometry, exam / f"{modality.lower()}.nii.gz")
    return exams


def added_exams(data: DataFolder) -> str:
    """Time `gliomap follow` on ever more exams, against segmenting one."""
    with TemporaryDirectory() as scratch:
        exams = _write_exams(data, Path(scratch))
        segment = (*GLIOMAP, "segment", exams[1], "-o", f"{scratch}/labels.nii.gz")
        alone = min(time_process(*segment)[0] for _ in range(3))
        times = [time_process(*GLIOMAP, "follow", *exams[:count]) for count in _COUNTS]
        report = time_process(*GLIOMAP, "follow", *exams[:5], "-o", f"{scratch}/follow-up.pdf")
    rows = [(n, f"{s:.1f}", f"{peak:.0f}") for n, (s, peak) in zip(_COUNTS, times, strict=True)]
    each = (times[-1][0] - times[0][0]) / (_COUNTS[-1] - _COUNTS[0])
    return markdown(
        "One run of `gliomap follow` on copies of a BraTS case whose tumor changes. Each added "
        f"exam costs {each:.2f} s, which is **{each / (alone + _TARGET_S):.2f}** of its target: "
        f"the {alone:.2f} s of `gliomap segment`, and {_TARGET_S:.0f} s more.",
        table(
            ("Exams", "Seconds", "Peak MiB"),
            [*rows, ("5, with the PDF", f"{report[0]:.1f}", f"{report[1]:.0f}")],
        ),
    )
