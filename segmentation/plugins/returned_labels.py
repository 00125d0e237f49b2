"""Checking what another author's method returns, and making a `Segmentation` of it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import share_lattice
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.formats.memory_images import is_image, open_image
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.label_resampling import resample_labels
from gliomap.core.schemes import find_scheme
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.parameters import Value, shown_value
from gliomap.segmentation.preparation.exam import findings_of
from gliomap.segmentation.result import BrainClustering, Segmentation

_MASK_SCHEME = "1=whole"
_WANTED = "Return a Segmentation, a LabelMap, a mask, or an array or image with its label scheme."
# Within what the record of a label file holds, with room for gliomap's own.
_MAX_TEXTS, _MAX_TEXT_CHARACTERS, _MAX_PROVENANCE = 50, 2000, 15
_SHOWN_VALUES = 8


def as_segmentation(returned: object, scan: Scan, scheme: str | None) -> Segmentation:
    """Make a result on the scan's grid, with the findings on its images, or raise `InputError`."""
    grid = scan.geometry
    if isinstance(returned, Segmentation):
        result = _checked(returned, grid, scheme)
    else:
        labels = _labels(returned, grid, scheme)
        # Such a method says no more than yes or no.
        result = Segmentation(labels, labels.mask(Region.WHOLE) * np.uint8(100))
    findings = findings_of(scan)
    nothing = [] if result.labels.mask(Region.WHOLE).any() else [OutlineDoubt.NOTHING_FOUND.value]
    return replace(
        result,
        check_reasons=tuple(dict.fromkeys((*nothing, *result.check_reasons, *findings.reasons))),
        notes=tuple(dict.fromkeys((*result.notes, *findings.notes))),
    )


def _labels(returned: object, grid: Geometry, scheme: str | None) -> LabelMap:
    if isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], str):
        returned, scheme = returned
    if isinstance(returned, LabelMap):
        # Checked again, and copied: the method may have changed the array, or may reuse it.
        return _on_grid(replace(returned, tissues=returned.tissues.copy("K"), follow=None), grid)
    if is_image(returned) and not isinstance(returned, np.ndarray):
        image = open_image(returned, "result")
        values = _volume(image.read(), image.geometry, "its image")
        return _on_grid(_from_values(values, image.geometry, scheme), grid)
    if not hasattr(returned, "__array__"):
        kind = "nothing" if returned is None else f"a {type(returned).__name__}"
        raise InputError(f"it returned {kind}. {_WANTED}")
    return _from_values(_volume(returned, grid, "its array"), grid, scheme)


def _from_values(values: Array, grid: Geometry, scheme: str | None) -> LabelMap:
    if values.dtype == np.bool_ and scheme is None:
        scheme = _MASK_SCHEME
    present = np.unique(values[values != 0])
    stated = find_scheme(scheme or _MASK_SCHEME)
    if len(strange := present[~np.isin(present, list(stated.meanings))]):
        listed = ", ".join(f"{value:g}" for value in strange[:_SHOWN_VALUES].tolist())
        listed += ", ..." * (len(strange) > _SHOWN_VALUES)
        if scheme is None:
            raise InputError(
                f"its array holds {listed}, and no label scheme says what that is. Return "
                '(array, "brats2023") or the like, or give make_method a scheme.'
            )
        raise InputError(
            f"its array holds {listed}, but the scheme {stated.name} has only {stated.legend}. "
            "State the scheme that the array is in."
        )
    return LabelMap.from_scheme(values, grid, stated.name)


def _on_grid(labels: LabelMap, grid: Geometry) -> LabelMap:
    """Put labels on the scan's grid. Only turning and cropping are undone, which loses nothing."""
    if not labels.geometry.matches(grid):
        if not share_lattice(labels.geometry, grid):
            raise InputError(
                f"its labels are on another grid than the scan: {labels.geometry.shape} voxels "
                f"against {grid.shape}, or another affine. Use scan.geometry."
            )
        placed = resample_labels(labels, grid)
        if np.count_nonzero(placed.tissues) != np.count_nonzero(labels.tissues):
            raise InputError("its labels reach beyond the scan's grid. Use scan.geometry.")
        return placed
    return replace(labels, geometry=grid)


def _volume(returned: object, grid: Geometry, what: str) -> Array:
    values = np.asarray(returned)
    if values.shape != tuple(grid.shape):
        raise InputError(
            f"{what} has the shape {values.shape}, and the scan's grid {tuple(grid.shape)}. "
            "Keep the axes of scan.images."
        )
    if values.dtype.kind not in "biuf":
        raise InputError(f"{what} holds {values.dtype}. Give real numbers.")
    return values


def _checked(result: Segmentation, grid: Geometry, scheme: str | None) -> Segmentation:
    if not isinstance(result.clustering, BrainClustering | None):
        raise InputError("its clustering is no BrainClustering. Leave it out.")
    return replace(
        result,
        labels=_labels(result.labels, grid, scheme),
        confidence=_percentages(result.confidence, grid, "its confidence"),
        check_reasons=_texts(result.check_reasons, "check_reasons"),
        notes=_texts(result.notes, "notes"),
        provenance=_provenance(result.provenance),
        probabilities={
            Tissue(tissue): _percentages(shares, grid, "a map of its probabilities")
            for tissue, shares in result.probabilities.items()
        },
    )


def _percentages(returned: object, grid: Geometry, what: str) -> NDArray[np.uint8]:
    values = _volume(returned, grid, what)
    low, high = values.min(), values.max()
    are_fractions = values.dtype.kind in "bf" and 0 < high <= 1
    if are_fractions or not 0 <= low <= high <= 100:
        raise InputError(f"{what} runs from {low:g} to {high:g}. Give percentages, from 0 to 100.")
    return (np.rint(values) if values.dtype.kind == "f" else values).astype(np.uint8)


def _texts(given: Iterable[str], what: str) -> tuple[str, ...]:
    texts = (given,) if isinstance(given, str) else tuple(given)
    if len(texts) > _MAX_TEXTS or not all(map(_is_text, texts)):
        raise InputError(
            f"its {what} must be at most {_MAX_TEXTS} texts of up to {_MAX_TEXT_CHARACTERS:,} "
            "characters."
        )
    return texts


def _provenance(given: Mapping[str, Any]) -> dict[str, Value]:
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
    fits = all(
        _is_text(name) and (_is_text(one) or (isinstance(one, int | float) and math.isfinite(one)))
        for name, one in plain.items()
    )
    if len(plain) > _MAX_PROVENANCE or not fits:
        raise InputError(
            f"its provenance must be at most {_MAX_PROVENANCE} finite numbers and texts, by name."
        )
    return {name: shown_value(value) for name, value in plain.items()}


def _is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _MAX_TEXT_CHARACTERS
