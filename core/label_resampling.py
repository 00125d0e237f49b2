"""Resampling labels by the fraction of each new voxel that a tissue fills."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from gliomap.core.geometry.alignment import align, covering_box, share_lattice
from gliomap.core.geometry.volume import GRID_TOLERANCE, Geometry
from gliomap.core.geometry.voxels import values_present
from gliomap.core.label_map import LabelMap, tissue_digest
from gliomap.core.label_record import Motions
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue


def resample_labels(labels: LabelMap, grid: Geometry) -> LabelMap:
    """Resample labels to `grid`. Grids that share a lattice lose nothing.

    Otherwise a voxel is tumor if tumor fills half of it, and core if core does, of the commonest
    kind. The nearest voxel alone would let one plane decide a thick slice, and a plain vote
    would give the background every voxel that several tumor tissues share.
    """
    if labels.geometry.matches(grid):
        return replace(labels, geometry=grid)
    ignored = None if labels.ignored is None else align(labels.ignored, labels.geometry, grid)
    if share_lattice(labels.geometry, grid):
        return labels.on_grid(align(labels.tissues, labels.geometry, grid), grid, ignored)
    tissues = np.zeros(grid.shape, np.uint8, order="F")
    source = labels.cropped()
    box = covering_box(source.geometry, grid)
    part, part_grid = tissues[box], grid.cropped(box)
    if source.tissues.size and part.size:
        fractions = {
            Tissue(value): _partial_volume(source.tissues == value, source.geometry, part_grid)
            for value in sorted(values_present(source.tissues))
        }

        def fill_half(group: Collection[Tissue]) -> NDArray[np.bool_]:
            total = sum(fractions[tissue] for tissue in group if tissue in fractions)
            return np.asarray(total) >= 0.5

        part[fill_half(list(Tissue))] = Tissue.CAVITY
        part[fill_half(REGION_TISSUES[Region.WHOLE])] = Tissue.EDEMA
        if kinds := [tissue for tissue in REGION_TISSUES[Region.CORE] if tissue in fractions]:
            core = fill_half(kinds)
            commonest = np.argmax([fractions[kind][core] for kind in kinds], axis=0)
            part[core] = np.array(kinds)[commonest]
    return labels.on_grid(tissues, grid, ignored)


def following(labels: LabelMap, sequence: str, as_drawn: LabelMap) -> LabelMap:
    """Let labels follow the registration of the sequence on whose grid they are `as_drawn`."""
    return replace(
        labels, follow=partial(_follow, sequence, as_drawn, tissue_digest(labels.tissues))
    )


def _follow(
    sequence: str, as_drawn: LabelMap, digest: str, labels: LabelMap, motions: Motions
) -> LabelMap | None:
    if sequence not in motions:
        return None
    # An edit since is only in the labels, which still lie in the sequence's millimeters.
    source = as_drawn if tissue_digest(labels.tissues) == digest else replace(labels, follow=None)
    moved = replace(source, geometry=source.geometry.moved(motions[sequence]))
    return resample_labels(moved, labels.geometry)


def _partial_volume(
    mask: NDArray[np.bool_], source: Geometry, grid: Geometry
) -> NDArray[np.float32]:
    """Average the mask over each voxel of `grid`, sampling at least once a source voxel."""
    counts = np.ceil(np.linalg.norm(grid.index_map(source)[:3, :3], axis=0) - GRID_TOLERANCE)
    offsets = [(np.arange(count) + 0.5) / count - 0.5 for count in np.maximum(counts, 1)]
    weights = mask.astype(np.float32) / np.float32(np.prod([len(axis) for axis in offsets]))
    fraction = np.zeros(grid.shape, np.float32, order="F")
    shift = np.eye(4)
    for offset in product(*offsets):
        shift[:3, 3] = offset
        fraction += align(weights, source, Geometry(grid.shape, grid.affine @ shift), smooth=True)
    return fraction
