"""Handing a scan to an outside program as files, and reading its labels."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError, Misplaced
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.formats.nifti import write_nifti
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.segmentation.plugins.program_process import ProgramFolder, find_executable
from gliomap.segmentation.plugins.program_settings import (
    LAYOUTS,
    PLACEHOLDER,
    Program,
    placeholders_in,
)

_MODALITIES = {modality.lower(): modality for modality in Modality}
_BRATS_NAMES = {"t1": "t1n", "t1c": "t1c", "t2": "t2w", "flair": "t2f"}
_LABEL_SUFFIXES = (".nii.gz", ".nii", ".mha", ".mhd", ".nrrd")


@dataclass(frozen=True)
class ProgramRun:
    """An outside program as a method's function."""

    program: Program

    def __call__(self, scan: Scan, progress: Progress) -> LabelMap:
        """Run the program on a prepared scan, in a folder that is deleted afterward."""
        program = self.program
        wanted = [_MODALITIES[sequence] for sequence in program.sequences]
        if missing := [modality for modality in wanted if modality not in scan.images]:
            raise InputError(
                f"it needs {', '.join(wanted)}, and the case has no {' or '.join(missing)}. "
                "Give that image, or choose another method."
            )
        executable = find_executable(program.command[0], program.environment.get("PATH"))
        with ProgramFolder() as folder:
            places = _places(program, folder.path)
            _write_images(program, scan, places, progress)
            arguments = [_filled(word, places) for word in program.command[1:]]
            environment = {k: _filled(value, places) for k, value in program.environment.items()}
            progress.stage("Waiting for the program", 0.1)
            folder.run([executable, *arguments], environment, program.timeout, progress)
            progress.stage("Reading the program's labels", 0.9)
            try:
                return _read(places, program.scheme, scan.geometry)
            except InputError as error:
                raise folder.error(str(error)) from None


def _places(program: Program, folder: Path) -> dict[str, Path]:
    """Return the path that each placeholder stands for. None tells anything of the case."""
    name = LAYOUTS[program.layout].format
    images = {
        one: folder / "input" / name(index=index, sequence=one, brats=_BRATS_NAMES[one])
        for index, one in enumerate(program.sequences)
    }
    return images | {
        "folder": folder,
        "input": folder / "input",
        "output": folder / "output",
        "labels": folder / "output" / "case.nii.gz",
        "brain_mask": folder / "brain_mask.nii.gz",  # nnU-Net takes all in its input for images
    }


def _filled(word: str, places: dict[str, Path]) -> str:
    word = os.path.expanduser(word) if word.startswith("~/") else word  # noqa: PTH111
    return PLACEHOLDER.sub(lambda found: found[1] or str(places[found[2].lower()]), word)


def _write_images(
    program: Program, scan: Scan, places: dict[str, Path], progress: Progress
) -> None:
    volumes: dict[str, Array] = {one: scan.images[_MODALITIES[one]] for one in program.sequences}
    wants_mask = "brain_mask" in placeholders_in((*program.command, *program.environment.values()))
    if program.strip or wants_mask:
        from gliomap.segmentation.preparation.whole_brain import whole_brain

        brain = whole_brain(scan)
        if program.strip:
            volumes = {name: image * brain for name, image in volumes.items()}
        if wants_mask:
            volumes["brain_mask"] = brain.astype(np.uint8)
    grid = _turned(scan.geometry, program.orientation) if program.orientation else scan.geometry
    places["output"].mkdir()
    for name, voxels in volumes.items():
        progress.check()
        places[name].parent.mkdir(parents=True, exist_ok=True)
        write_nifti(places[name], align(voxels, scan.geometry, grid), grid, "", None)


def _turned(grid: Geometry, directions: str) -> Geometry:
    """Return the same voxels with their axes swapped and reversed to run in these directions."""
    from nibabel import orientations

    turn = orientations.ornt_transform(  # type: ignore[no-untyped-call]
        orientations.io_orientation(grid.affine),  # type: ignore[no-untyped-call]
        orientations.axcodes2ornt(directions),  # type: ignore[no-untyped-call]
    )
    back = orientations.inv_ornt_aff(turn, grid.shape)  # type: ignore[no-untyped-call]
    x, y, z = (grid.shape[axis] for axis in np.argsort(turn[:, 0]))
    return Geometry((x, y, z), grid.affine @ back)


def _read(places: dict[str, Path], scheme: str, grid: Geometry) -> LabelMap:
    from gliomap.core.io.labels.label_files import load_labels

    files = sorted(f for f in places["output"].rglob("*") if f.name.endswith(_LABEL_SUFFIXES))
    if places["labels"] in files:
        files = [places["labels"]]
    if len(files) != 1:
        names = ", ".join(file.name for file in files[:5])
        raise InputError(
            f"the program wrote {f'several volumes ({names})' if files else 'no labels'}. "
            "Have it write to {labels}, or one volume into {output}."
        )
    try:
        return load_labels(files[0], scheme=scheme, grid=grid)
    except Misplaced:
        raise InputError(
            "the program's labels have the shape of its images, but not their position. "
            "Have it write them with the images' affine."
        ) from None
