"""Reading a workspace's plain values. Each raises what `open_bundle` reports as damage."""

import datetime
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from gliomap.core.geometry.volume import Array, Point
from gliomap.core.metrics.diameters import Line
from gliomap.segmentation.preparation.registration.motion import is_rigid

T = TypeVar("T")

# A file with a larger number, or a longer line, is damaged.
LARGEST_NUMBER = 1e30
_LARGEST_COUNT = 10**6
_LONGEST_LINE_MM = 1e5


def optional(read: Callable[[Any], T], value: Any) -> T | None:
    """Read a value, unless it is null."""
    return None if value is None else read(value)


def read_number(value: Any) -> float:
    """Read a finite number."""
    if not math.fabs(value) < LARGEST_NUMBER:
        raise ValueError("a number is out of range")
    return float(value)


def read_count(value: Any) -> int:
    """Read a whole number from 0 on, such as a key or an index."""
    if type(value) is not int or not 0 <= value < _LARGEST_COUNT:
        raise ValueError("a count is out of range")
    return value


def read_date(text: Any) -> datetime.date | None:
    """Read a date, or null."""
    return optional(datetime.date.fromisoformat, text)


def stored_date(date: datetime.date | None) -> str | None:
    """Return a date as `read_date` takes it."""
    return date.isoformat() if date else None


def read_point(values: Any) -> Point:
    """Read three coordinates."""
    x, y, z = map(read_number, values)
    return x, y, z


def read_line(ends: Any) -> Line:
    """Read a line from its two ends."""
    start, end = map(read_point, ends)
    if math.dist(start, end) > _LONGEST_LINE_MM:
        raise ValueError("a line is longer than any scan")
    return Line(start, end)


def read_motion(rows: Any) -> Array:
    """Read a rigid 4 x 4 transform."""
    motion = np.array([[read_number(value) for value in row] for row in rows])
    if not is_rigid(motion):
        raise ValueError("a motion is not rigid")
    return motion
