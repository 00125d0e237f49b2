"""Which cases are exams of one patient, and so must stay on one side of a cross-validation."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gliomap.app.workflows.patient_keys import pattern_key
from gliomap.core import Case
from gliomap.core.geometry.volume import Array
from gliomap.core.io.discovery.patient_groups import keys_in_names
from gliomap.segmentation.imaging.filters import blur, downsample, whole_box
from gliomap.segmentation.imaging.working_grid import SPACING

_THUMBNAIL = 16  # voxels along each side
_SAME_SCAN = 0.8  # thumbnails with a higher dot product show the same scan


def patient_keys(case: Case, path: str, pattern: re.Pattern[str] | None) -> set[str]:
    """Collect what identifies a case's patient: known names, the DICOM ID, the pattern's match.

    `path` leads from the cohort's folder to a file of the case.
    """
    keys = keys_in_names(f"{case.id}/{path}")
    if case.exam.patient_id:
        keys.add(f"tag {case.exam.patient_id}")
    if pattern:
        keys.add(pattern_key(pattern, path, path))
    return keys


def thumbnail(flair: Array) -> Array:
    """Reduce a scan to a unit vector, to recognize it under another name in another edition."""
    boxes = whole_box(flair.shape), whole_box([_THUMBNAIL] * 3)
    widths = np.array(flair.shape) / _THUMBNAIL
    # The folds of the brain are the patient's own; a tumor and the ventricles may lie alike in two.
    folds = flair.clip(-0.3, 0.3)
    small = downsample(folds - blur(folds, 3, SPACING), *boxes, widths).ravel()
    unit: Array = small / max(float(np.linalg.norm(small)), 1e-9)
    return unit


def number_patients(keys: Sequence[set[str]], thumbnails: Sequence[Array]) -> list[int]:
    """Give each case a number from 0; the same for cases that share a key or look the same."""
    pictures, first_with = np.array(thumbnails), dict[str, int]()
    pairs = []
    for case, (own, picture) in enumerate(zip(keys, pictures, strict=True)):
        twin = int(np.argmax(pictures[:case] @ picture)) if case else case
        pairs.append((case, twin if pictures[twin] @ picture > _SAME_SCAN else case))
        pairs += [(case, first_with.setdefault(key, case)) for key in own]
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(keys), len(keys)))
    numbers: list[int] = connected_components(links, directed=False)[1].tolist()
    return numbers
