"""Copies of labeled cases with new, small enhancing nodules."""

from dataclasses import replace

import numpy as np
from copies import reference_of
from scipy import ndimage

from gliomap.core import Case, Modality, Region, Tissue
from gliomap.core.geometry.boxes import padded_box
from gliomap.core.geometry.volume import Array

_EDEMA_MM = 3.0
_APART_MM = 9  # from a nodule to the tumor, and twice that to the next nodule
_FLUID = 0.7  # of the brain's median in T1
# Multiples of the brain's median.
_TYPICAL = {Modality.T1: 0.9, Modality.T1C: 1.6, Modality.T2: 1.3, Modality.FLAIR: 1.3}
_EDEMA = {Modality.T1: 0.92, Modality.T1C: 0.92, Modality.T2: 1.5, Modality.FLAIR: 1.45}


def with_nodules(
    case: Case, rng: np.random.Generator, count: int, radius_mm: float = 5.0
) -> tuple[Case, Array]:
    """Put nodules into a stripped case's parenchyma, and return a volume that numbers them.

    Every other nodule has a rim of edema. Half look typical, and half like the tumor's own
    enhancement if it has a milliliter of that.
    """
    reference, spacing = reference_of(case), case.scan.geometry.spacing
    brain = case.scan.images[Modality.T1] != 0
    images = {m: image.astype(np.float32) for m, image in case.scan.images.items()}
    medians = {m: np.median(image[brain]) for m, image in images.items()}
    looks = [{m: _TYPICAL[m] * medians[m] for m in images}]
    own = reference.mask(Region.ENHANCING)
    if Region.ENHANCING in reference.regions and own.sum() * case.scan.geometry.voxel_volume > 1000:
        looks.append({m: np.median(image[own]) for m, image in images.items()})

    tissues, numbered = reference.tissues.copy(), np.zeros_like(reference.tissues)
    solid = images[Modality.T1] > _FLUID * medians[Modality.T1]
    centers = _centers(brain, solid, tissues > 0, spacing, rng, count, radius_mm)
    for number, center in enumerate(centers):
        reach = (radius_mm + _EDEMA_MM + 1) / spacing
        box = padded_box(tuple(slice(at, at + 1) for at in center), reach, brain.shape)
        distance = np.linalg.norm((np.moveaxis(np.mgrid[box], 0, -1) - center) * spacing, axis=-1)
        nodule = (0.5 + (radius_mm - distance) / 1.5).clip(0, 1) * brain[box]
        edema = (0.5 + (radius_mm + _EDEMA_MM - distance) / 2).clip(0, 1) * solid[box]
        edema *= number % 2
        for m, image in images.items():
            texture = rng.normal(0, 0.04 * medians[m], distance.shape)
            image[box] += edema * (_EDEMA[m] * medians[m] + texture - image[box])
            image[box] += nodule * (looks[number // 2 % len(looks)][m] + texture - image[box])
        tissues[box][edema > 0.5] = Tissue.EDEMA
        tissues[box][nodule > 0.5] = Tissue.ENHANCING
        numbered[box][nodule > 0.5] = number + 1
    scan = replace(case.scan, images=images)
    return replace(case, scan=scan, reference=replace(reference, tissues=tissues)), numbered


def _centers(
    brain: Array,
    solid: Array,
    tumor: Array,
    spacing: Array,
    rng: np.random.Generator,
    count: int,
    radius_mm: float,
) -> list[Array]:
    """Draw places at which a nodule lies in the brain, mostly in tissue, and clear of the tumor."""
    coarse, step = (slice(None, None, 2),) * 3, 2 * spacing
    free = ndimage.distance_transform_edt(brain[coarse], step) > radius_mm + 1
    free &= ndimage.distance_transform_edt(~tumor[coarse], step) > radius_mm + _APART_MM
    free &= ndimage.gaussian_filter(solid[coarse].astype(np.float32), 3 / step) > 0.85
    places, centers = 2 * np.argwhere(free), []
    for _ in range(count):
        centers.append(rng.choice(places))
        apart = np.linalg.norm((places - centers[-1]) * spacing, axis=1)
        places = places[apart > 2 * (radius_mm + _APART_MM)]
    return centers
