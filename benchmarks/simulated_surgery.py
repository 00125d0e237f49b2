"""A resection cut into a real, skull-stripped case, with the reference altered to match."""

from dataclasses import replace

import numpy as np
from copies import reference_of
from scipy import ndimage

from gliomap.core import Case, Modality, Region, Tissue
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array

_SMALLEST_CORE_ML = 5  # of a tumor with less, the surgeon takes the whole
# Where protein-rich fluid lies between cerebrospinal fluid (0) and the brain's median (1).
_PROTEIN = {
    Modality.T1: (0.1, 0.4),
    Modality.T1C: (0.1, 0.4),
    Modality.T2: (0, 0.1),
    Modality.FLAIR: (0.8, 2.0),
}
# As multiples of the brain's median.
_CLOT = {Modality.T1: 1.5, Modality.T1C: 1.5, Modality.T2: 1.2, Modality.FLAIR: 1.6}
_SCAR = {Modality.T1: 0.85, Modality.T1C: 1.7, Modality.T2: 1.2, Modality.FLAIR: 1.4}


def resected(case: Case, rng: np.random.Generator, *, protein: bool) -> Case:
    """Replace most of the core, and a corridor to the vault, by fluid.

    The fluid has the signal and noise of the case's own ventricles. With `protein` it is that of
    the first months: brighter in T1, not suppressed in FLAIR, and with a clot. The dura over it
    enhances, and so does part of its wall. The tumor's mass effect stays, as it would not.
    """
    reference, scan = reference_of(case), case.scan
    box = bounding_box(scan.images[Modality.FLAIR])
    spacing = scan.geometry.spacing
    brain = ndimage.binary_fill_holes(scan.images[Modality.FLAIR][box] != 0)
    depth = ndimage.distance_transform_edt(np.pad(brain, 1), spacing)[1:-1, 1:-1, 1:-1]
    whole, core = (reference.mask(region)[box] for region in (Region.WHOLE, Region.CORE))
    is_small = core.sum() * scan.geometry.voxel_volume < 1000 * _SMALLEST_CORE_ML
    points = np.indices(brain.shape, np.float32).reshape(3, -1).T @ scan.geometry.affine[:3, :3].T
    points = points.astype(np.float32).reshape(*brain.shape, 3)

    def smooth(volume: Array, millimeters: float) -> Array:
        return ndimage.gaussian_filter(volume.astype(np.float32), millimeters / spacing, truncate=3)

    def ripple(millimeters: float) -> Array:
        field = smooth(rng.standard_normal(brain.shape, np.float32), millimeters)
        return field / field.std()

    target = smooth(whole if is_small else core, 4)
    center = points.reshape(-1, 3)[np.argmax(smooth(target, 4))]
    # Cavities collapse, so of a large tumor a part stays.
    target *= smooth(np.linalg.norm(points - center, axis=-1) < rng.uniform(13, 22), 3)
    from_middle = points - points[brain].mean(axis=0)
    vault = brain & (depth < 2) & (from_middle[..., 2] > -15) & (np.abs(from_middle[..., 0]) > 15)
    entry = points[vault][np.linalg.norm(points[vault] - center, axis=1).argmin()]
    path = entry - center
    along = ((points - center) @ path / (path @ path + 1)).clip(0, 1.5)
    off_path = np.linalg.norm(points - center - along[..., None] * path, axis=-1)
    corridor = smooth(off_path < rng.uniform(7, 13), 3)
    pieces, _ = ndimage.label((np.maximum(target, corridor) + 0.06 * ripple(4) > 0.5) & brain)
    cavity = pieces == np.bincount(pieces[pieces > 0]).argmax()

    dura = brain & (depth < 1.6) & (np.linalg.norm(points - entry, axis=-1) < 35)
    wall = (smooth(cavity, 1) > 0.1) & ~cavity & (ripple(6) > rng.uniform(-0.5, 1.5))
    backward = points[..., 1]
    clot = cavity & (backward < np.quantile(backward[cavity], 0.1)) & protein
    deep = (depth > 20) & ~ndimage.binary_dilation(whole, iterations=3)
    t2_over_flair = smooth(scan.images[Modality.T2][box], 1) / (
        smooth(scan.images[Modality.FLAIR][box], 1) + 1
    )
    ventricles = deep & (t2_over_flair > np.quantile(t2_over_flair[deep], 0.985))
    richness, images = rng.uniform(), {}
    for modality, image in scan.images.items():
        part = image[box].astype(np.float32)
        median, fluid = np.median(part[brain]), np.median(part[ventricles])
        noise = np.median(np.abs(part - smooth(part, 1))[ventricles])
        if protein:
            fluid += np.interp(richness, (0, 1), _PROTEIN[modality]) * (median - fluid)
        texture = noise * ripple(0.8)
        for mask, signal in (
            (cavity, fluid),
            (clot, _CLOT[modality] * median),
            (wall | dura, _SCAR[modality] * median),
        ):
            part += smooth(mask, 0.7) * (signal + texture - part)
        images[modality] = image.astype(np.float32)
        images[modality][box] = np.maximum(part, 1e-3 * median) * (image[box] != 0)
    tissues = reference.tissues.copy()
    tissues[box][cavity] = Tissue.CAVITY
    tissues[box][dura] = Tissue.BACKGROUND
    return replace(
        case, scan=replace(scan, images=images), reference=replace(reference, tissues=tissues)
    )
