"""One phantom patient at several dates, whose tumor shrinks, regrows and gains a new lesion."""

import datetime
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from gliomap.core.case import Case, Exam, Scan
from gliomap.core.label_map import LabelMap
from gliomap.core.tissues import Tissue
from gliomap.sample_data.anatomy import Anatomy, draw_anatomy
from gliomap.sample_data.distance_fields import VoxelGrid
from gliomap.sample_data.glioma import Glioma
from gliomap.sample_data.synthetic import SYNTHETIC_NOTE, paint_signals, simulate_scan
from gliomap.sample_data.variants import PaintedShape

_FIRST_DATE = datetime.date(2000, 1, 3)
_INTERVAL = datetime.timedelta(weeks=12)
# The tumor's diameters against the first exam's. Later exams add `_LATER_GROWTH` each.
_SIZES = (1.0, 0.6, 0.6, 0.9)
_LATER_GROWTH = 0.03
_FIRST_WITH_NODULE = 3  # an index
_NODULE_RADIUS_MM = 7.5  # so that it is measurable
_EDEMA_MM = 12.0  # around the tumor of the first exam
# The most by which a later exam's head is turned about each axis, and shifted along it.
_DEGREES, _SHIFT_MM = 5.0, 6.0


def synthetic_series(seed: int = 0, *, spacing: float = 1.0, exams: int = 4) -> list[Case]:
    """Make the exams of one phantom patient, twelve weeks apart, with reference labels.

    A solid enhancing tumor shrinks to 0.6 of its diameter in the second exam, stays so in the
    third, and regrows in the fourth, which also has a new nodule of 15 mm in the other hemisphere.
    By RANO that is PR, PR and PD. In further exams both go on growing slowly.

    Each exam has its own pose, noise and shading.

    Parameters
    ----------
    seed
        Fixes the patient, the poses and the noise.
    spacing
        The voxel size in millimeters. Coarser ones are quicker.
    exams
        How many exams to make. Fewer are the first of more.

    Returns
    -------
    cases
        From the earliest on, each with its date in `exam.date`.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_series
    >>> for case in synthetic_series(spacing=4.0, exams=2):
    ...     print(case.id, case.exam.date)
    synthetic-0-visit1 2000-01-03
    synthetic-0-visit2 2000-03-27
    """
    rng, grid = np.random.default_rng(seed), VoxelGrid(spacing)
    glioma = Glioma.at_random(rng)
    anatomy = draw_anatomy(rng, grid, glioma.mass_effect())
    cases = []
    for index in range(exams):
        # The tumor's shape and texture stay, and what the scanner adds does not.
        tumor_rng, exam_rng = (np.random.default_rng([seed, n]) for n in (1, 2 + index))
        shapes = _lesions(tumor_rng, grid, anatomy, glioma, index)
        signals, labels = paint_signals(grid, anatomy, [(shapes, tumor_rng)])
        scan = simulate_scan(exam_rng, grid, anatomy.brain > 0, signals)
        if index:
            scan, labels = _moved(exam_rng, scan, labels)
        name, exam = (
            f"synthetic-{seed}-visit{index + 1}",
            Exam(date=_FIRST_DATE + index * _INTERVAL),
        )
        cases.append(Case(name, scan, labels, notes=(SYNTHETIC_NOTE,), exam=exam))
    return cases


def _lesions(
    rng: np.random.Generator, grid: VoxelGrid, anatomy: Anatomy, glioma: Glioma, index: int
) -> list[PaintedShape]:
    last = len(_SIZES) - 1
    growth = _LATER_GROWTH * max(0, index - last)
    size = _SIZES[min(index, last)] + growth
    a, b, c = (size * radius for radius in glioma.radii)
    tumor = replace(glioma, radii=(a, b, c))
    drawn = tumor.glioblastoma(rng, grid, anatomy, edema_mm=size * _EDEMA_MM)
    # RANO would not measure a ring.
    shapes = [shape for shape in drawn if shape.tissue is not Tissue.NECROSIS]
    if index >= _FIRST_WITH_NODULE:
        shapes.append(glioma.nodule(grid, _NODULE_RADIUS_MM * (1 + growth)))
    return shapes


def _moved(rng: np.random.Generator, scan: Scan, labels: LabelMap) -> tuple[Scan, LabelMap]:
    """Turn and shift the grid, and shift the head within it by whole voxels."""
    pose = np.eye(4)
    angles = rng.uniform(-_DEGREES, _DEGREES, 3)
    pose[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    pose[:3, 3] = rng.uniform(-_SHIFT_MM, _SHIFT_MM, 3)
    grid = scan.geometry.moved(pose)
    steps = rng.choice([-1, 1], 2) * np.round(rng.uniform(0.5, 1, 2) * _SHIFT_MM / grid.spacing[:2])
    shifted = partial(np.roll, shift=steps.astype(int), axis=(0, 1))
    images = {modality: shifted(image) for modality, image in scan.images.items()}
    return Scan(images, grid), LabelMap(shifted(labels.tissues), grid, labels.regions)
