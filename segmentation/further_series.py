"""Loading an exam's further series in register with it, and measuring them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.exam_series import Series
from gliomap.core.geometry.alignment import lie_together, share_lattice
from gliomap.core.geometry.volume import Array, Volume
from gliomap.core.io.files.paths import is_file, is_folder
from gliomap.core.io.series.series_entry import SeriesEntry, without_blank
from gliomap.core.io.series.series_listing import list_series
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.measurements import measure_in_scan
from gliomap.core.metrics.series_statistics import (
    MeasuredPart,
    SeriesStatistics,
    labeled_parts,
    statistics_of,
)
from gliomap.core.progress import Progress
from gliomap.segmentation.preparation.registration.series_motion import (
    Placement,
    left_in_place,
    place_series,
)

SeriesName = str | os.PathLike[str]
_MOST_NAMES_LISTED = 20


class SeriesReader:
    """Reads an exam's series. Those of one acquisition are registered once, and move together."""

    def __init__(self, entries: Sequence[SeriesEntry]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self._placements: dict[object, Placement] = {}

    @property
    def own_names(self) -> list[str]:
        """The names of the series that are among the exam's own files."""
        return [name for name, entry in self.entries.items() if entry.added is None]

    def read(self, name: str, case: Case, progress: Progress) -> Series:
        """Read a series, or one of the prepared case's own images, by its name."""
        if own := own_series(case, name):
            return own
        if name not in self.entries:  # the check of the images has given it another role
            raise InputError(f"The exam has no image {name}. Choose another.")
        progress.stage(f"Reading {name}", 0.1)
        entry = self.entries[name]
        series = entry.read(progress.silent())
        if not _overlaps(series, case):
            raise InputError(
                f"{name} does not cover the same place as the exam. Check that it belongs to this "
                "exam and has kept its header."
            )
        progress.stage(f"Registering {name}", 0.4)
        leader, (motion, account) = self._placement(entry, series, case, progress)
        note = f"{name} {account}."
        if leader is not entry:
            note = f"{leader.name} {account}. {name} goes with it."
        return replace(series, motion=motion, notes=(note, *series.notes))

    def statistics(
        self, names: Sequence[str], case: Case, parts: Sequence[MeasuredPart], progress: Progress
    ) -> Iterator[SeriesStatistics]:
        """Measure series one by one. A bad one has its `problem`, and does not stop the rest."""
        for at, name in enumerate(names):
            try:
                step = progress.part(at / len(names), (at + 1) / len(names))
                yield statistics_of(self.read(name, case, step), parts)
            except InputError as error:
                note = f"{name} was not measured: it cannot be read, or lies elsewhere."
                yield SeriesStatistics(name, notes=(note,), problem=str(error))

    def _placement(
        self, entry: SeriesEntry, series: Series, case: Case, progress: Progress
    ) -> tuple[SeriesEntry, Placement]:
        scan = case.scan
        if not scan.motions and share_lattice(series.volume.geometry, scan.geometry):
            return entry, left_in_place("it is on the exam's own grid, and so taken as registered")
        # An acquired image shows more anatomy than a map, and most without diffusion weighting.
        together = [one for one in self.entries.values() if _are_one_acquisition(one, entry)]
        leader = min(together or [entry], key=lambda one: (one.is_derived, one.b_value or 0))
        key = leader.name, scan.motions_key
        if key not in self._placements:
            try:
                volume = (series if leader is entry else leader.read(progress.silent())).volume
            except InputError:
                leader, volume = entry, series.volume
            self._placements[key] = place_series(volume, scan, progress)
        return leader, self._placements[key]


def own_series(case: Case, name: str) -> Series | None:
    """Return one of a case's sequences as it was acquired, or one of its `other_images`."""
    scan = case.scan
    if modality := next((one for one in scan.images if one == name), None):
        volume, motion = scan.as_acquired(modality), scan.motions.get(modality, np.eye(4))
    elif name in case.other_images:
        volume, motion = Volume(case.other_images[name], scan.geometry), np.eye(4)
    else:
        return None
    voxels = without_blank(volume.voxels, volume.geometry)
    return Series(name, Volume(voxels, volume.geometry), motion=motion)


def _overlaps(series: Series, case: Case) -> bool:
    own, grid = series.volume.geometry, case.scan.geometry
    return own.matches(grid) or lie_together(own, grid)


def _are_one_acquisition(one: SeriesEntry, other: SeriesEntry) -> bool:
    """Tell it by the grid and the timing. Maps often have no timing, or that of their source."""
    if one.geometry is None or other.geometry is None or not one.geometry.matches(other.geometry):
        return False
    return (
        one.family == other.family
        or None in (one.timing, other.timing)
        or one.timing == other.timing
    )


def find_series(
    case: Case, wanted: Iterable[SeriesName], progress: Progress | None = None
) -> tuple[SeriesReader, list[str]]:
    """Turn names, names of 4-D series and paths into the names of volumes, with their reader."""
    wanted, entries = list(wanted), list_series(case, (), progress)
    own = [*map(str, case.scan.images), *case.other_images]

    def named(name: SeriesName) -> list[str]:
        text = name.casefold() if isinstance(name, str) else None
        found = [e.name for e in entries if text in (e.name.casefold(), e.family.casefold())]
        return found or [one for one in own if one.casefold() == text]

    if paths := [name for name in wanted if not named(name)]:
        for path in paths:
            if not (path and (is_file(Path(path)) or is_folder(Path(path)))):
                known = list(dict.fromkeys([*(entry.family for entry in entries), *own]))
                raise InputError(
                    f"{path or 'An empty name'} is neither a file nor one of the exam's series: "
                    f"{', '.join(known[:_MOST_NAMES_LISTED])}. Check the spelling."
                )
        everything = list_series(case, paths, progress)
    else:
        everything = entries
    names: list[str] = []
    for name in wanted:
        names += named(name) or [one.name for one in everything if one.added == Path(name)]
    return SeriesReader(everything), list(dict.fromkeys(names))


def load_series(case: Case, series: SeriesName, progress: Progress | None = None) -> Series:
    """Read one further volume of an exam, and register it rigidly if that clearly improves its fit.

    Parameters
    ----------
    case
        The case, as from `prepare_case`.
    series
        The name of one of `list_series`, or the path of a file or of a DICOM series.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    Series
        Its values on its own grid, its motion, and notes on what was done.

    Raises
    ------
    InputError
        If there is no such volume, it cannot be read, or it does not lie in the exam.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import save_image
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import load_series
    >>> case = synthetic_case(spacing=4.0)
    >>> save_image(np.full(case.scan.geometry.shape, 800.0), case.scan.geometry, "adc.nii")
    >>> float(load_series(case, "adc.nii").volume.voxels.mean())
    800.0
    """
    reader, names = find_series(case, [series], progress)
    if len(names) > 1:
        raise InputError(
            f"{series} holds {len(names)} volumes: {', '.join(names[:_MOST_NAMES_LISTED])}. "
            "Name one of them."
        )
    return reader.read(names[0], case, progress or Progress())


def measure_series(
    case: Case,
    labels: LabelMap | None,
    series: Iterable[SeriesName] | None = None,
    *,
    regions: Mapping[str, Array] | None = None,
    progress: Progress | None = None,
) -> list[SeriesStatistics]:
    """Give the statistics of an exam's further series in each tissue, region and lesion.

    Each voxel of the labels takes the value of the series' voxel in which its center lies, so no
    value is interpolated. Voxels that a series does not cover are left out, and counted.

    Parameters
    ----------
    case
        The case, as from `prepare_case`.
    labels
        Its segmentation, or None to measure only the `regions`.
    series
        Names from `list_series`, sequences such as "T2", or paths. By default, all of the first.
    regions
        Further masks on the scan's grid, by name.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    list of SeriesStatistics
        One for each volume, for `save_measurements`. By default, a series that cannot be read has
        a note and no parts.

    Raises
    ------
    InputError
        If a series that was named cannot be measured, or a mask is not on the scan's grid.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Region, save_image
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import measure_series
    >>> case = synthetic_case(spacing=4.0)
    >>> adc = np.where(case.reference.mask(Region.CORE), 1200.0, 800.0)
    >>> save_image(adc, case.scan.geometry, "adc.nii")
    >>> (found,) = measure_series(case, case.reference, ["adc.nii"])
    >>> found.of(Region.CORE).mean, found.of("edema").median
    (1200.0, 800.0)
    """
    progress, grid = progress or Progress(), case.scan.geometry
    wanted = [series] if isinstance(series, str | os.PathLike) else series or ()
    reader, names = find_series(case, wanted, progress)
    parts = []
    for name, mask in (regions or {}).items():
        if np.shape(mask) != grid.shape:
            raise InputError(
                f"The region {name} has {np.shape(mask)} voxels and the scan {grid.shape}. "
                "Give a mask on the scan's grid."
            )
        parts.append(MeasuredPart(name, None, np.array(np.nonzero(mask)), grid))
    parts += labeled_parts(labels, measure_in_scan(labels, case.scan)) if labels else []
    if series is None:
        return list(reader.statistics(reader.own_names, case, parts, progress))
    return [statistics_of(reader.read(name, case, progress), parts) for name in names]
