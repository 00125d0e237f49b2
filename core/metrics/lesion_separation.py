"""Dividing a segmentation into the lesions that RANO counts."""

import numpy as np
from scipy.spatial import KDTree

from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap, in_region
from gliomap.core.metrics.components import Components, find_components
from gliomap.core.metrics.lesion_diameters import LesionDiameters, measure_lesions
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region

# Edema goes to the nearest core, judged by about this many voxels of each.
_SAMPLES_PER_CORE = 300


def separate_lesions(
    labels: LabelMap, thickness_mm: float
) -> tuple[Components, dict[int, LesionDiameters]]:
    """Find the lesions, and the diameters of those that enhance, by lesion.

    A lesion is a connected component of the whole tumor. Where a component holds several separate
    cores that are measurable, RANO counts each, so each makes a lesion with the tissue nearest it.
    """
    tissues, grid = labels.tissues, labels.geometry
    lesions = find_components(in_region(tissues, Region.WHOLE))
    if Region.ENHANCING not in labels.regions:
        return lesions, {}
    cores = find_components(in_region(tissues, Region.CORE))
    core_diameters = measure_lesions(
        labels, cores.voxels, cores.labels, LesionKind.ENHANCING, thickness_mm
    )

    # Split each host, a component with several measurable cores, among them.
    lesion_at = np.zeros_like(tissues, np.min_scalar_type(len(lesions.sizes) + len(cores.sizes)))
    lesion_at[tuple(lesions.voxels)] = lesions.labels
    first_voxels = tuple(cores.voxels[:, cores.starts])
    targets = np.array([core for core, found in core_diameters.items() if _rank(found)[0]], np.intp)
    hosts, count = lesion_at[first_voxels][targets], len(lesions.sizes)
    for host in np.flatnonzero(np.bincount(hosts) > 1):
        siblings, voxels = targets[hosts == host], lesions.voxels_of(np.array([host]))
        numbers = np.r_[host, count : count + len(siblings) - 1]
        lesion_at[tuple(voxels)] = numbers[
            _nearest_core(voxels, cores, siblings, grid.affine[:3, :3])
        ]
        lesion_at[tuple(cores.voxels[:, cores.starts[siblings]])] = numbers
        count += len(siblings) - 1
    if count > len(lesions.sizes):
        lesion_at[tuple(cores.voxels)] = lesion_at[first_voxels][cores.labels]  # no core is divided
        regrouped = lesion_at[tuple(lesions.voxels)]
        order = np.argsort(regrouped, kind="stable")
        lesions = Components(lesions.voxels[:, order], np.bincount(regrouped))

    # A lesion has the diameters of its best core.
    diameters: dict[int, LesionDiameters] = {}
    for lesion, found in zip(
        lesion_at[first_voxels][list(core_diameters)].tolist(), core_diameters.values(), strict=True
    ):
        if lesion not in diameters or _rank(found) > _rank(diameters[lesion]):
            diameters[lesion] = found
    return lesions, diameters


def _rank(found: LesionDiameters) -> tuple[bool, float]:
    """Rank a core: a measurable one by its product, any other by its whole size."""
    if found.solid and found.solid.measurable:
        return found.solid.rank
    return False, max(one.product_mm2 for one in (found.solid, found.outer) if one)


def _nearest_core(voxels: Array, cores: Components, siblings: Array, axes: Array) -> Array:
    """Find for each voxel the index in `siblings` of the nearest core."""
    own = (cores.voxels_of(sibling) for sibling in siblings[:, None])
    samples = [core[:, :: 1 + core.shape[1] // _SAMPLES_PER_CORE] for core in own]
    tree = KDTree((axes @ np.concatenate(samples, axis=1)).T)
    owners = np.repeat(np.arange(len(siblings)), [part.shape[1] for part in samples])
    nearest: Array = owners[tree.query((axes @ voxels).T)[1]]
    return nearest
