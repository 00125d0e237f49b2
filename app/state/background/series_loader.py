"""Listing, loading and measuring the further series that the views ask for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gliomap.app.state.case.channels import Channel
from gliomap.app.state.case.drawn_region import drawn_parts
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.method_maps import is_map_name, map_job, map_names
from gliomap.app.state.case.shown_series import ShownSeries
from gliomap.app.state.jobs import CachedJob, Job, JobRunner, OnError
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.series_model import may_be_series
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.errors import InputError
from gliomap.core.exam_series import Series
from gliomap.core.geometry.volume import Volume
from gliomap.core.metrics.series_statistics import (
    MeasuredPart,
    SeriesStatistics,
    labeled_parts,
    statistics_of,
)
from gliomap.core.progress import Progress

if TYPE_CHECKING:
    from gliomap.core.label_map import LabelMap
    from gliomap.core.metrics.measurements import Measurements
    from gliomap.segmentation.further_series import SeriesReader
    from gliomap.segmentation.result import BrainClustering

# Of the series that no view shows, as many are kept as have this many voxels together: 400 MB.
_MOST_KEPT_VOXELS = 10**8
# Gives the statistics of some series, in labels with their measurements.
SeriesMeasurer = Callable[["LabelMap", "Measurements", Progress], list[SeriesStatistics]]


class SeriesLoader:
    """Does one job at a time, always the next that is needed, so that no choice queues work up."""

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._series = state, state.series
        self._runner, self._on_error = runner, on_error
        self._updating = False
        self._adding: tuple[int, Path] | None = None
        self._forget()
        for signal in (
            state.series.changed,
            state.timeline.exams_changed,
            state.timeline.open_key_changed,
            state.current.opened_changed,
            state.comparison.changed,
            state.layout.mode_changed,
            state.segmentations.shown_changed,
            state.segmentations.analyzed,
            state.annotations.drawn_regions_changed,
        ):
            signal.connect(self._update)

    def add(self, path: Path) -> None:
        """Add a file or a DICOM series to the open exam, and show it once it has been read."""
        timeline, exam = self._state.timeline, self._state.timeline.open_exam
        self._adding = exam.key, (path := path.absolute())
        # One that is there already is read again.
        self._readers.pop(exam.key, None)
        for name, entry in self._series.listed.get(exam.key, {}).items():
            if entry.added == path:
                self._sources.pop((exam.key, name), None)
        timeline.put(replace(exam, added_series=tuple(dict.fromkeys((*exam.added_series, path)))))
        self._series.is_browsed = True
        self._update()

    def remove(self, key: int, path: Path) -> None:
        """Take an added file from an exam again."""
        exam = self._state.timeline.exam(key)
        kept = tuple(one for one in exam.added_series if one != path)
        self._state.timeline.put(replace(exam, added_series=kept))
        self._state.edited.emit()

    @property
    def looked_at(self) -> list[str]:
        """The open exam's series that have been loaded, and the images that were in the table."""
        exam = self._state.timeline.open_exam
        names = (name for key, name in self._looked_at if key == exam.key)
        case = exam.opened.case
        known = (*case.scan.images, *case.other_images, *self._series.listed.get(exam.key, ()))
        return [name for name in names if name in known]

    def measurer(self, *, every: bool) -> SeriesMeasurer:
        """Make what measures the open exam's series as they are now: all, or those `looked_at`."""
        exam, names = self._state.timeline.open_exam, self.looked_at
        known, case = self._readers.get(exam.key), exam.working_case(to_segment=False)

        def measure(
            labels: LabelMap, measurements: Measurements, progress: Progress
        ) -> list[SeriesStatistics]:
            reader = known[1] if known else _list(exam, progress)
            parts = _parts(exam, labels, measurements)
            wanted = list(dict.fromkeys([*(reader.entries if every else ()), *names]))
            return list(reader.statistics(wanted, case(progress), parts, progress))

        return measure

    def _forget(self) -> None:
        self._generation = self._state.timeline.generation
        # Each with what it was made from.
        self._readers: dict[int, tuple[object, SeriesReader]] = {}
        self._sources: dict[tuple[int, str], object] = {}
        self._looked_at: dict[tuple[int, str], None] = {}
        self._tabled: tuple[object, ...] | None = None
        self._adding = None
        self._own: tuple[object, Job[Series]] | None = None  # the sequence in the table

    def _update(self) -> None:
        if self._updating:
            return
        self._updating = True
        try:
            if self._generation != self._state.timeline.generation:
                self._runner.cancel()
                self._forget()
            if self._state.current.opened:
                self._drop_outdated()
                if not self._runner.busy:
                    self._start_next()
        finally:
            self._updating = False

    def _wanted(self) -> list[tuple[ExamWork, str]]:
        state, choices = self._state, self._series.choices
        layout, exams = state.layout.mode, [state.timeline.open_exam]
        if layout is Layout.EXAMS:
            exams += map(state.timeline.exam, state.comparison.side_by_side)
        own = (name for slot, name in choices.pane_images.items() if slot[0] is layout)
        names = [name for name in (choices.shown, *own, choices.colored) if name]
        wanted = [(exam, name) for exam in exams for name in names]
        if self._series.show_panel and self._series.measured:
            wanted.append((exams[0], self._series.measured))
        return [(exam, name) for exam, name in wanted if name not in exam.opened.channels]

    def _source(self, exam: ExamWork, name: str) -> object:
        """Return what an image is made from. When that changes, it is made again."""
        if is_map_name(name):
            return exam.shown
        entry = self._series.listed.get(exam.key, {}).get(name)
        opened = exam.opened  # it is registered to the sequences, wherever they lie now
        return entry and (
            opened.fingerprints,
            opened.case.scan.motions_key,
            entry.added,
            entry.label,
        )

    def _drop_outdated(self) -> None:
        series, exams = self._series, {exam.key: exam for exam in self._state.timeline.exams}
        self._readers = {key: one for key, one in self._readers.items() if key in exams}
        wanted = {(exam.key, name) for exam, name in self._wanted()}
        kept, room = {}, _MOST_KEPT_VOXELS
        for (key, name), source in reversed(self._sources.items()):
            if key in exams and source == self._source(exams[key], name):
                spare = None if (key, name) in wanted else series.ready(exams[key], name)
                room -= spare.voxel_count if spare else 0
                if room >= 0 or not spare:
                    kept[key, name] = source
        self._sources = dict(reversed(kept.items()))
        with series.transaction():
            series.listed = {key: one for key, one in series.listed.items() if key in exams}
            series.problems = {at: why for at, why in series.problems.items() if at in kept}
            series.loaded = {
                key: {name: one for name, one in loaded.items() if (key, name) in kept}
                for key, loaded in series.loaded.items()
            }
            if self._tabled is not None and self._tabled[:2] != self._table_key()[:2]:
                self._tabled, series.statistics = None, None

    def _start_next(self) -> None:
        series, open_exam, wanted = self._series, self._state.timeline.open_exam, self._wanted()
        to_list = [open_exam] * (series.is_browsed or series.show_panel)
        for exam in (*to_list, *(exam for exam, name in wanted if may_be_series(name))):
            if self._readers.get(exam.key, (None,))[0] != _listing_key(exam):
                done, failed = partial(self._store_list, exam), partial(self._fail_list, exam)
                self._runner.start(partial(_list, exam), done, failed)
                return
        for exam, name in wanted:
            if (exam.key, name) not in self._sources and name in series.names_in(exam):
                self._start_loading(exam, name)
                return
        if series.show_panel and self._tabled != self._table_key():
            self._start_table(open_exam)

    def _store_list(self, exam: ExamWork, reader: SeriesReader) -> None:
        self._readers[exam.key] = _listing_key(exam), reader
        series, adding = self._series, self._adding
        with series.transaction():
            series.listed = {**series.listed, exam.key: reader.entries}
            added = (n for n, entry in reader.entries.items() if (exam.key, entry.added) == adding)
            if name := next(added, None):
                series.measured, series.show_panel = name, True
        self._update()

    def _fail_list(self, exam: ExamWork, error: Exception) -> None:
        from gliomap.segmentation.further_series import SeriesReader

        self._store_list(exam, SeriesReader([]))
        self._on_error(error)

    def _start_loading(self, exam: ExamWork, name: str) -> None:
        series, place, source = self._series, (exam.key, name), self._source(exam, name)
        entry = series.listed.get(exam.key, {}).get(name)
        is_new = entry is not None and self._adding == (exam.key, entry.added)

        def store(made: tuple[ShownSeries, BrainClustering | None]) -> None:
            self._sources[place], self._looked_at[place] = source, None
            if exam.shown and made[1]:
                exam.shown.clustering = made[1]
            with series.transaction():
                loaded = {**series.loaded.get(exam.key, {}), name: made[0]}
                series.loaded = {**series.loaded, exam.key: loaded}
                if is_new:
                    self._adding = None
                    series.choose(shown=name)
            if is_new and entry and entry.added:
                self._note_found(exam.key, entry.added)
                self._state.edited.emit()
            self._update()

        def fail(error: Exception) -> None:
            self._sources[place] = source
            series.problems = {**series.problems, place: str(error)}
            if is_new and entry and entry.added and exam.key in self._state.timeline.keys:
                self._adding, series.measured = None, None
                self.remove(exam.key, entry.added)
            self._on_error(error)
            self._update()

        if name in map_names(exam.shown):
            self._runner.start(partial(_load_map, map_job(exam, name)), store, fail)
        else:
            self._runner.start(partial(_load, exam, self._readers[exam.key][1], name), store, fail)

    def _note_found(self, key: int, path: Path) -> None:
        """Let an added file take the place of a missing one of its name."""
        timeline = self._state.timeline
        for exam in (one for one in timeline.exams if one.key == key):
            if found := next((one for one in exam.missing_series if one.is_named_as(path)), None):
                kept = tuple(one for one in exam.missing_series if one is not found)
                timeline.put(replace(exam, missing_series=kept))

    def _table_key(self) -> tuple[object, ...]:
        """Return what the table is of: first the image, then the parts."""
        exam, name = self._state.timeline.open_exam, self._series.measured
        image = self._series.ready(exam, name) or exam.opened.channels.get(name or "")
        layer = exam.shown
        measured = layer and layer.analysis and layer.analysis.position
        return image, layer, measured, exam.drawn_regions

    def _start_table(self, exam: ExamWork) -> None:
        series, layer, key = self._series, exam.shown, self._table_key()
        name, analysis = series.measured, layer.analysis if layer else None
        is_behind = layer and (analysis is None or analysis.position != layer.history.position)
        if name is None or key[0] is None or is_behind:
            return  # the analyzer tells when the lesions are known
        labels, ready = layer.snapshot() if layer else None, series.ready(exam, name)
        if not ready and (self._own is None or self._own[0] is not key[0]):
            self._own = key[0], CachedJob(partial(_own_image, exam, name))
        own = self._own

        def work(progress: Progress) -> SeriesStatistics:
            parts = _parts(exam, labels, analysis.measurements if analysis else None)
            if ready:
                return statistics_of(ready.series, parts)
            assert own is not None
            return statistics_of(own[1](progress), parts)

        def store(statistics: SeriesStatistics | None) -> None:
            self._looked_at[exam.key, name] = None
            self._tabled, series.statistics = key, statistics
            self._update()

        def fail(error: Exception) -> None:
            store(None)
            self._on_error(error)

        self._runner.start(work, store, fail)


def channel_of(
    exam: ExamWork, ready: Mapping[str, Channel], name: str, progress: Progress
) -> Channel:
    """Return any image of an exam, loading it unless it is `ready`."""
    if name in ready:
        return ready[name]
    if name in map_names(exam.shown):
        return _load_map(map_job(exam, name), progress)[0].channel
    return _load(exam, _list(exam, progress), name, progress)[0].channel


def _listing_key(exam: ExamWork) -> object:
    return exam.opened.fingerprints, exam.added_series


def _list(exam: ExamWork, progress: Progress) -> SeriesReader:
    from gliomap.core.io.series.series_listing import list_series
    from gliomap.segmentation.further_series import SeriesReader

    progress.stage("Looking for series", 0.3)
    return SeriesReader(list_series(exam.opened.case, exam.added_series, progress))


def _load(
    exam: ExamWork, reader: SeriesReader, name: str, progress: Progress
) -> tuple[ShownSeries, None]:
    try:
        series = reader.read(name, exam.opened.prepared_if_possible(progress), progress)
        progress.stage(f"Resampling {name}", 0.8)
        return ShownSeries.of(series, exam.opened.geometry, progress), None
    except MemoryError as error:
        raise InputError(
            f"{name} does not fit in the memory that is free. Close other programs."
        ) from error


def _own_image(exam: ExamWork, name: str, _: Progress) -> Series:
    from gliomap.core.io.series.series_entry import without_blank
    from gliomap.segmentation.further_series import own_series

    if own := own_series(exam.opened.case, name):
        return own
    computed, grid = exam.opened.channels[name].values(np.asarray), exam.opened.geometry
    return Series(name, Volume(without_blank(computed, grid), grid))


def _load_map(
    job: Job[tuple[Series, BrainClustering | None]], progress: Progress
) -> tuple[ShownSeries, BrainClustering | None]:
    series, clustering = job(progress)
    return ShownSeries.of_percent(series), clustering


def _parts(
    exam: ExamWork, labels: LabelMap | None, measurements: Measurements | None
) -> Sequence[MeasuredPart]:
    labeled = labeled_parts(labels, measurements) if labels and measurements else []
    return [*drawn_parts(exam.drawn_regions, exam.opened.geometry), *labeled]
