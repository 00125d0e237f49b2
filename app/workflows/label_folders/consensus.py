"""Reading one case's label files and fusing them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gliomap.app.workflows.batch.predictions.prediction_files import Prediction
from gliomap.app.workflows.label_folders.paired_folders import MissingLabels
from gliomap.app.workflows.reference_schemes import with_reason
from gliomap.core import InputError, LabelFile, LabelMap, majority_vote, read_labels, staple
from gliomap.core.geometry.alignment import extended_to_cover
from gliomap.core.io.labels.label_comparison import in_alignment_of, read_pair
from gliomap.core.io.labels.segment_files import has_contours
from gliomap.core.label_resampling import resample_labels

Fusion = Callable[[Sequence[LabelMap]], LabelMap]

FUSIONS: dict[str, Fusion] = {"majority": majority_vote, "staple": staple}
TWO_MAPS = (
    "Two segmentations have no majority: a vote keeps only what both mark. Give three or more."
)


def find_fusion(method: str) -> Fusion:
    """Return the function of a method of fusion."""
    if method not in FUSIONS:
        raise InputError(f"There is no fusion called {method!r}. Give {' or '.join(FUSIONS)}.")
    return FUSIONS[method]


def file_of(given: Prediction) -> Path:
    """Return a folder's file for a case, or raise the reason why it has none."""
    if isinstance(given.file, InputError):
        raise given.file
    return given.file


def present(files: Mapping[str, Prediction]) -> dict[str, Prediction]:
    """Leave out the folders that have nothing for the case."""
    return {name: one for name, one in files.items() if not isinstance(one.file, MissingLabels)}


def read_consensus(
    files: Sequence[Prediction], method: str, *, take_grid: bool, other_exam: bool
) -> LabelFile:
    """Fuse label files of one exam on the grid of the first, and give the result their scheme."""
    # Contours have no grid of their own.
    first, *rest = sorted(files, key=lambda one: has_contours(file_of(one)))
    read = [read_labels(file_of(first), scheme=first.scheme)]
    for one in rest:
        options = {"take_grid": take_grid, "other_exam": other_exam}
        pair = read_pair(
            file_of(one),
            file_of(first),
            scheme=one.scheme,
            reference_scheme=first.scheme,
            **options,
        )
        read.append(pair[0])
    notes = [
        note
        for one, found in zip((first, *rest), read, strict=True)
        for note in with_reason(found.notes, one.scheme, one.reason)
    ]
    maps = [found.labels for found in read]
    if leader := next((labels for labels in maps if labels.record.motions), None):
        placed = [in_alignment_of(leader, labels) for labels in maps]
        maps = [labels for labels, _ in placed]
        notes += [note for _, note in placed if note]
    grid = maps[0].geometry
    if has_contours(file_of(first)):
        for labels in maps[1:]:
            grid = extended_to_cover(grid, labels.geometry)
        maps[0] = resample_labels(maps[0], grid)
    fused = find_fusion(method)(maps) if rest else maps[0]
    # The scheme that loses least: a mask's would drop the others' tissues.
    fullest = max(read, key=lambda found: len(found.labels.regions))
    return replace(fullest, labels=fused, notes=tuple(dict.fromkeys(notes)), routine_notes=())
