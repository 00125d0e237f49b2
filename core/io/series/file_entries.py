"""The volumes of a file as further series, with what its sidecars tell."""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.files.paths import bare_name, is_file, open_file
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.formats.volume_formats import open_volume
from gliomap.core.io.loading.candidate_search import read_once
from gliomap.core.io.series.series_entry import OpenedSeries, SeriesEntry, refusal
from gliomap.core.io.series.series_names import names_a_map, volume_names
from gliomap.core.progress import Progress

MAX_VOLUMES = 2000  # of one file; a long functional run has half as many
_MAX_SIDECAR_BYTES = 2**20
_MAX_UNIT_LENGTH = 24


def file_family(path: Path, family: str, taken: Collection[int] = ()) -> list[SeriesEntry]:
    """List a file's volumes, except those whose numbers, from 1, are `taken`."""
    try:
        whole = open_volume(path)
        if whole.layers > MAX_VOLUMES:
            raise InputError(
                f"{path} holds {whole.layers:,} volumes, more than the limit of {MAX_VOLUMES:,}. "
                "Save those that you need as a file of their own."
            )
    except InputError as error:
        return [SeriesEntry(family, "", path.name, None, refusal(error))]
    whole = read_once(whole) if whole.layers > 1 else whole
    b_values, unit = _b_values(path, whole.layers), _unit(path)
    return [
        SeriesEntry(
            family,
            name,
            path.name,
            whole.geometry,
            partial(_open, whole, at, unit),
            is_derived=names_a_map(bare_name(path)),
            b_value=b_values[at],
        )
        for at, name in enumerate(volume_names(b_values))
        if at + 1 not in taken
    ]


def _open(whole: StoredVolume, at: int, unit: str, name: str, _: Progress) -> OpenedSeries:
    read = (lambda: whole.read()[..., at]) if whole.layers > 1 else whole.read
    return OpenedSeries(replace(whole, layers=1, read=read, title=name), unit)


def _sidecar(path: Path, suffix: str) -> bytes:
    sidecar = path.with_name(bare_name(path) + suffix)
    with suppress(InputError, OSError):
        if is_file(sidecar):
            with open_file(sidecar) as file:
                return file.read(_MAX_SIDECAR_BYTES)
    return b""


def _b_values(path: Path, count: int) -> list[float | None]:
    """Read FSL's .bval file, if it has a value for each volume."""
    with suppress(ValueError):
        values = [float(word) for word in _sidecar(path, ".bval").split()]
        if len(values) == count and all(map(math.isfinite, values)):
            return [round(value) for value in values]
    return [None] * count


def _unit(path: Path) -> str:
    """Read the unit from a BIDS sidecar."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        unit = json.loads(_sidecar(path, ".json"))["Units"]
        if isinstance(unit, str) and unit.isprintable() and len(unit) <= _MAX_UNIT_LENGTH:
            return "" if unit == "arbitrary" else unit
    return ""
