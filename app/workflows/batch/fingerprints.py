"""Digests of all that a result depends on."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gliomap import core, segmentation
from gliomap.app.reports.cohort.outcomes import COLUMNS
from gliomap.app.workflows.plan import Run
from gliomap.core import InputError
from gliomap.core.settings import read_section
from gliomap.core.version import VERSION
from gliomap.segmentation.parameters import Value, number_or_text, shown_value

_SHOWN_DIGITS = 16


def fingerprint(*values: object) -> str:
    """Compute a digest of plain values and arrays, also within dataclasses and containers.

    It is the same in any process and any release: output folders know numbered cases by it.
    """
    digest = hashlib.sha256()
    for chunk in _serialized(values):
        digest.update(chunk)
    return digest.hexdigest()


def _serialized(value: object) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        is_fortran = np.isfortran(value)
        yield repr((value.dtype.str, value.shape, is_fortran)).encode()
        yield np.ascontiguousarray(value.T if is_fortran else value).data
    elif is_dataclass(value):
        yield from _serialized([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _serialized(sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, set | frozenset):
        yield from _serialized(sorted(value))
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}]".encode()
        for item in value:
            yield from _serialized(item)
    elif callable(value):  # its text would hold its place in memory
        yield b"function,"
    else:
        yield ascii(value).encode() + b","


def file_fingerprint(path: Path) -> str:
    """Compute the SHA-256 digest of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_fingerprint() -> str:
    """Compute a digest of the version and the source, which in a checkout changes on its own."""
    folders = [Path(package.__path__[0]) for package in (core, segmentation)]
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return fingerprint(VERSION, sorted(file.read_text("utf-8") for file in files))


def settings_fingerprint() -> str:
    """Compute a digest of the site's own terms for the sequences."""
    return fingerprint(read_section("sequences"))


def run_parameters(run: Run) -> dict[str, Value]:
    """Return all of a run's parameters, with a digest for a file, whose path may name a person."""
    if run.predictions:
        return {}
    method = run.find_method()
    settings = method.settings(run.settings)
    for name, path in run.files().items():
        try:
            settings[name] = f"sha256:{file_fingerprint(Path(path))[:_SHOWN_DIGITS]}"
        except OSError as error:
            raise InputError(
                f"The {name} {path} cannot be read: {error.strerror}. Check the path."
            ) from error
    if method.origin is None:
        return settings
    # As they come back from the table, whose reader may not know the method.
    shown = {
        f"method_{name}" if name in COLUMNS and name != "seed" else name: shown_value(value)
        for name, value in settings.items()
    }
    shown["method_digest"] = f"sha256:{run.digest[:_SHOWN_DIGITS]}" if run.digest else ""
    return {name: number_or_text(str(value)) for name, value in shown.items() if value != ""}
