"""Simulating MRI of the phantom: tissue contrast, partial volume, bias field and noise."""

from collections.abc import Iterable

import numpy as np

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap
from gliomap.core.tissues import Region
from gliomap.sample_data import mimics
from gliomap.sample_data.anatomy import Anatomy, draw_anatomy
from gliomap.sample_data.distance_fields import COARSE_GRID, VoxelGrid, random_field
from gliomap.sample_data.glioma import Glioma
from gliomap.sample_data.surgical_bed import draw_resection
from gliomap.sample_data.variants import FLOWING_BLOOD, FLUID, PaintedShape, Signal, Variant

_GRAY_MATTER: Signal = (0.72, 0.78, 1.45, 1.22)
_WHITE_MATTER: Signal = (1.0, 1.0, 1.0, 1.0)
_DEEP_GRAY: Signal = (0.85, 0.89, 1.17, 1.12)
# The stored value of white matter in each sequence.
_WHITE_MATTER_LEVELS = (700, 800, 400, 300)
# Standard deviations: of the log bias field, of the noise as a fraction of white matter's signal,
# and of the tumor's texture as a fraction of its own.
_BIAS = 0.04
_NOISE = 0.04
_TUMOR_TEXTURE = 0.05

SYNTHETIC_NOTE = "This case is synthetic: its scores say nothing about accuracy on real scans."

_RESECTIONS = {Variant.RESECTION, Variant.BRIGHT_RESECTION}
_OTHER_TUMORS = {Variant.LOW_GRADE, *_RESECTIONS}
_OF_GLIOBLASTOMA = {Variant.DARK_RING, Variant.NON_ENHANCING_CORE, Variant.FAINT_EDEMA}


def synthetic_case(
    seed: int = 0, *, spacing: float = 1.0, tumor: bool = True, variants: str | Iterable[str] = ()
) -> Case:
    """Make a skull-stripped brain phantom in four sequences, with reference labels.

    Use it to test behavior. Its scores say nothing about accuracy on real scans.

    Parameters
    ----------
    seed
        Fixes the anatomy, the tumor and the noise. A seed gives the same brain at every spacing.
    spacing
        The voxel size in millimeters. Coarser ones are quicker.
    tumor
        Whether the brain has a glioblastoma.
    variants
        One or more of `Variant`, or their names, which make the case harder.

    Returns
    -------
    case
        T1, T1c, T2 and FLAIR, with the drawn tumor as the reference.

    Raises
    ------
    ValueError
        If a variant is unknown, or does not go with the others or with `tumor`.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(seed=0, spacing=4.0)
    >>> case.id, case.scan.geometry.shape
    ('synthetic-0', (40, 48, 40))
    """
    chosen = _checked(variants, tumor=tumor)
    rng = np.random.default_rng(seed)
    # What is added has its own random numbers, so that it leaves the rest of the case as it is.
    added_rng = np.random.default_rng([seed, 1])
    grid = VoxelGrid(spacing)
    glioma = Glioma.at_random(rng)
    pushed = tumor and not chosen & _RESECTIONS
    anatomy = draw_anatomy(rng, grid, glioma.mass_effect() if pushed else COARSE_GRID)
    lesion = _main_lesion(rng, grid, anatomy, glioma, chosen) if tumor else []
    layers = (
        (_mimics(added_rng, grid, anatomy, chosen), added_rng),
        (lesion, rng),
        (_further_lesions(added_rng, grid, anatomy, glioma, chosen), added_rng),
    )
    signals, labels = paint_signals(grid, anatomy, layers)
    brain = anatomy.brain > 0
    if Variant.COIL_SHADING in chosen:
        signals *= mimics.coil_shading(grid.points)[brain]
    scan = simulate_scan(rng, grid, brain, signals)
    return Case(f"synthetic-{seed}", scan, labels, notes=(SYNTHETIC_NOTE,))


def paint_signals(
    grid: VoxelGrid,
    anatomy: Anatomy,
    layers: Iterable[tuple[Iterable[PaintedShape], np.random.Generator]],
) -> tuple[Array, LabelMap]:
    """Paint shapes over a brain, each layer textured by its own random numbers.

    Returns each sequence's signal in the brain's voxels (4, n), and the shapes' labels.
    """
    brain = anatomy.brain > 0

    signals = np.repeat(_column(FLUID), np.count_nonzero(brain), axis=1)

    def paint(depth: Array, signal: Array, edge_mm: float = 0.5) -> None:
        share_of_voxel = np.clip(0.5 + depth[brain] / (grid.spacing + edge_mm), 0, 1)
        for painted, values in zip(signals, signal, strict=True):
            painted += share_of_voxel * (values - painted)

    paint(anatomy.gray_matter, _column(_GRAY_MATTER))
    paint(anatomy.white_matter, _column(_WHITE_MATTER))
    paint(anatomy.deep_gray, _column(_DEEP_GRAY))
    paint(anatomy.ventricles, _column(FLUID))
    paint(anatomy.sagittal_sinus, _column(FLOWING_BLOOD))
    tissues = np.zeros(brain.shape, np.uint8)
    for shapes, source in layers:
        for shape in shapes:
            pattern = grid.sample(random_field(source, 30) + 0.6 * random_field(source, 10))
            texture = 1 + _TUMOR_TEXTURE * pattern[brain]
            paint(shape.depth, _column(shape.signal) * texture, shape.edge_mm)
            if shape.tissue is not None:
                tissues[shape.depth > 0] = shape.tissue
    return signals, LabelMap(tissues * brain, grid.geometry, frozenset(Region))


def simulate_scan(rng: np.random.Generator, grid: VoxelGrid, brain: Array, signals: Array) -> Scan:
    """Make the images of the signals in a brain's voxels, with a bias field and noise."""
    images = {}
    for modality, signal, level in zip(Modality, signals, _WHITE_MATTER_LEVELS, strict=True):
        bias = np.exp(_BIAS * grid.sample(random_field(rng, 400))[brain])
        noise = _NOISE * rng.standard_normal(signal.size, np.float32)
        images[modality] = np.zeros(brain.shape, np.int16)
        images[modality][brain] = np.maximum(1, level * (signal * bias + noise))
    return Scan(images, grid.geometry)


def _checked(variants: str | Iterable[str], *, tumor: bool) -> set[Variant]:
    chosen = {Variant(name) for name in ([variants] if isinstance(variants, str) else variants)}
    of_tumor = chosen & (_OTHER_TUMORS | _OF_GLIOBLASTOMA)
    names = ", ".join(sorted(of_tumor))
    if of_tumor and not tumor:
        raise ValueError(f"A brain without a tumor cannot show these variants: {names}.")
    if chosen & _OTHER_TUMORS and len(of_tumor) > 1:
        raise ValueError(f"These variants exclude each other: {names}.")
    return chosen


def _main_lesion(
    rng: np.random.Generator,
    grid: VoxelGrid,
    anatomy: Anatomy,
    glioma: Glioma,
    chosen: set[Variant],
) -> list[PaintedShape]:
    if Variant.LOW_GRADE in chosen:
        return [glioma.low_grade(rng, grid, anatomy)]
    if chosen & _RESECTIONS:
        return draw_resection(rng, grid, anatomy, glioma, bright=Variant.BRIGHT_RESECTION in chosen)
    return glioma.glioblastoma(rng, grid, anatomy, chosen)


def _mimics(
    rng: np.random.Generator, grid: VoxelGrid, anatomy: Anatomy, chosen: set[Variant]
) -> list[PaintedShape]:
    shapes = []
    if Variant.BRIGHT_CORTEX in chosen:
        shapes.append(mimics.bright_cortex(grid, anatomy))
    if Variant.VENTRICLE_CAPS in chosen:
        shapes.append(mimics.ventricle_caps(grid, anatomy))
    if Variant.WHITE_MATTER_SPOTS in chosen:
        shapes.append(mimics.white_matter_spots(rng, grid, anatomy))
    return shapes


def _further_lesions(
    rng: np.random.Generator,
    grid: VoxelGrid,
    anatomy: Anatomy,
    glioma: Glioma,
    chosen: set[Variant],
) -> list[PaintedShape]:
    shapes = []
    if Variant.SECOND_LESION in chosen:
        shapes += glioma.second_lesion(rng, grid, anatomy)
    if Variant.NODULE in chosen:
        shapes.append(glioma.nodule(grid))
    if Variant.VESSELS in chosen:
        shapes.append(glioma.vessels(grid))
    return shapes


def _column(signal: Signal) -> Array:
    return np.array(signal, np.float32)[:, None]
