"""The volumes of a DICOM study as further series."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pydicom import Dataset

from gliomap.core.case import Exam
from gliomap.core.errors import InputError
from gliomap.core.io.discovery.entries import DicomStudy
from gliomap.core.io.formats.dicom.header_cache import HeaderCache
from gliomap.core.io.formats.dicom.headers import read_header
from gliomap.core.io.formats.dicom.series import Stack, split_into_stacks
from gliomap.core.io.formats.dicom.stacking import MOSAIC, open_stack
from gliomap.core.io.formats.stored_volume import damaged_error
from gliomap.core.io.loading.dicom_candidates import make_candidate, read_study_headers
from gliomap.core.io.series.series_entry import OpenedSeries, SeriesEntry, refusal
from gliomap.core.io.series.series_names import names_a_map, technical_words, volume_names
from gliomap.core.io.series.value_tags import ValueTags, value_tags
from gliomap.core.progress import Progress

_MIN_SLICES = 3  # fewer are a scout or a saved picture


def dicom_families(
    study: DicomStudy,
    headers: HeaderCache,
    progress: Progress,
    *,
    taken: Collection[object] = (),
    within: Path | None = None,
    patient: Exam | None = None,
) -> Iterator[tuple[str, list[SeriesEntry]]]:
    """Yield each series' number in words, and its volumes.

    Left out are those whose key or files are `taken`, and series with no file `within` a path.
    Those of another than `patient` are refused, and those of another day get a note.
    """
    seen: Counter[object] = Counter()
    for stacks in split_into_stacks(read_study_headers(study, headers, progress)[0]):
        progress.check()
        made = [
            make_candidate(stack, at if len(stacks) > 1 else 0, seen, progress)
            for at, stack in enumerate(stacks, 1)
        ]
        files = (file for candidate in made for file in candidate.dicom_files)
        if within and not any(file.is_relative_to(within) for file in files):
            continue
        first = stacks[0][0]
        title = made[0].label.partition(":")[0].partition(".")[0]
        family = technical_words(first.description) or title
        label = f"{title}: {first.description}" if first.description else title
        if problem := _problem(stacks[0], title, patient):
            yield title, [SeriesEntry(family, "", label, None, refusal(problem))]
            continue
        volumes = [
            stack
            for stack, candidate in zip(stacks, made, strict=True)
            if max(len(stack), stack[0].count * (len(stacks) == 1)) >= _MIN_SLICES
            and candidate.key not in taken
            and (stack[0].count > 1 or candidate.dicom_files not in taken)
        ]
        if volumes:
            days = {one.date for one in (patient, first.exam) if one and one.date}
            yield title, _entries(volumes, family, label, title, len(days) > 1, progress)


def _problem(stack: Stack, title: str, patient: Exam | None) -> InputError | None:
    first = stack[0]
    ids = {one.patient_id for one in (patient, first.exam) if one and one.patient_id}
    names = {
        one.patient_name.casefold() for one in (patient, first.exam) if one and one.patient_name
    }
    if patient and max(len(ids), len(names)) > 1:
        return InputError(
            f"{title} is of another patient than the exam, going by its tags. "
            "Give a series of this exam."
        )
    if "MOSAIC" in first.acquisition.image_type.upper():
        return InputError(f"{title} {MOSAIC}")
    return None


def _entries(
    stacks: list[Stack], family: str, label: str, title: str, is_other_day: bool, progress: Progress
) -> list[SeriesEntry]:
    header = cache(_header)
    b_values = [value_tags(header(stack[0].file), stack[0].index).b_value for stack in stacks]
    names = volume_names(b_values, [stack[0].acquisition.echo for stack in stacks])
    entries = []
    for stack, name, b_value in zip(stacks, names, b_values, strict=True):
        scan = stack[0].acquisition
        try:
            geometry = open_stack(stack, title, progress).geometry
        except InputError:  # raised again when it is read
            geometry = None
        timing = (scan.repetition, scan.echo) if scan.repetition and scan.echo else None
        is_derived = scan.is_derived or names_a_map(family)
        opener = partial(_open, stack, is_other_day)
        entries.append(
            SeriesEntry(family, name, label, geometry, opener, timing, is_derived, b_value)
        )
    return entries


def _header(file: Path) -> Dataset:
    return read_header(file) or Dataset()


def _open(stack: Stack, is_other_day: bool, name: str, progress: Progress) -> OpenedSeries:
    header: Callable[[Path], Dataset] = cache(_header)
    tags: list[ValueTags] = []
    for frame in stack:
        progress.check()
        if not header(frame.file):
            raise damaged_error(frame.file, "its header cannot be read")
        tags.append(value_tags(header(frame.file), frame.index))
    if len({(one.b_value or 0, one.unit) for one in tags}) > 1:
        raise InputError(
            f"The slices of {name} differ in b-value or unit, so they form no volume. "
            "Export the series again, whole."
        )
    # A real-world mapping starts from the stored values, and so replaces the rescaling.
    mapped = [
        replace(frame, rescale=one.mapping or frame.rescale)
        for frame, one in zip(stack, tags, strict=True)
    ]
    stored = open_stack(mapped, name, progress)
    remarks = list(stored.remarks)
    if tags[0].has_table:
        remarks.append(f"{name} has a table of real-world values, which is not applied.")
    if is_other_day:
        remarks.append(
            f"By its tags, {name} is of another day than the exam. Check that it belongs."
        )
    stored = replace(stored, remarks=tuple(remarks))
    return OpenedSeries(stored, tags[0].unit, not tags[0].is_color)
