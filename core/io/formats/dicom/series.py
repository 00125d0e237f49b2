"""Splitting a study's files into stacks of parallel slices, one for each volume."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gliomap.core.io.formats.dicom.slices import DicomFrame, first_number

_POSITION_TOLERANCE = 0.01  # millimeters; nearer frames are at the same position
# Of a pixel's length. It is 0.6 degrees: directions rounded to two decimals differ by up to that.
_AXIS_TOLERANCE = 0.0105
# Groups that a frame is compared with. Thousands of directions, as in a rotating projection, must
# not take quadratic time.
_RECENT_GROUPS = 16


Stack = list[DicomFrame]


def split_into_stacks(frames: Sequence[DicomFrame]) -> Iterator[list[Stack]]:
    """Yield the stacks of each series, in the order of acquisition."""
    in_series = Counter(frame.identity.series_uid for frame in frames)

    def series_of(frame: DicomFrame) -> Hashable:
        # Some anonymizers remove the UID, and some give each file its own.
        uid = frame.identity.series_uid
        return frame.identity.series, uid if uid and in_series[uid] > 1 else frame.file.parent

    numbers = {each: first_number(each) for each in {frame.identity.series for frame in frames}}
    ordered = sorted(frames, key=lambda frame: (numbers[frame.identity.series], frame.order))
    for series in _group_by(ordered, series_of):
        distinct = _drop_duplicates(series)
        stacks = []
        for group in _group_by_orientation(distinct):
            for stack in _split_repeated_positions(_placed_by_location(group)):
                elsewhere, apart = len(distinct) - len(stack), len(distinct) - len(group)
                stacks.append(
                    [replace(frame, elsewhere=elsewhere, set_apart=apart) for frame in stack]
                    if elsewhere
                    else stack
                )
        yield stacks


def _placed_by_location(frames: Stack) -> Stack:
    """Place frames without a position by their locations, if each has one of its own."""
    if frames[0].has_position or len({frame.location for frame in frames}) < len(frames):
        return frames
    normal = frames[0].affine[:3, 2]
    # Locations are taken to grow to the left, back or head, as DICOM's coordinates do.
    ascending = normal * np.sign((normal * (-1, -1, 1))[np.abs(normal).argmax()])
    placed = [replace(frame, affine=frame.affine.copy()) for frame in frames]
    for frame in placed:
        frame.affine[:3, 3] = ascending * frame.location
    return placed


def _group_by(frames: Iterable[DicomFrame], key: Callable[[DicomFrame], Hashable]) -> list[Stack]:
    groups: dict[Hashable, Stack] = {}
    for frame in frames:
        groups.setdefault(key(frame), []).append(frame)
    return list(groups.values())


def _drop_duplicates(frames: Stack) -> Stack:
    def instance_of(frame: DicomFrame) -> Hashable:
        return frame.instance or frame.file, frame.order, frame.affine.tobytes(), frame.acquisition

    return [copies[0] for copies in _group_by(frames, instance_of)]


def _group_by_orientation(frames: Stack) -> list[Stack]:
    """Group frames whose axes are nearly equal: scanners round each slice's anew."""
    groups: list[Stack] = []
    for frame in frames:
        recent = groups[-_RECENT_GROUPS:]
        group = next((each for each in recent if _are_parallel(each[0], frame)), None)
        if group is None:
            groups.append([frame])
        else:
            group.append(frame)
    return groups


def _are_parallel(one: DicomFrame, other: DicomFrame) -> bool:
    axes = one.affine[:3, :2]
    return (one.size, one.has_position) == (other.size, other.has_position) and bool(
        np.abs(axes - other.affine[:3, :2]).max() < _AXIS_TOLERANCE * np.abs(axes).max()
    )


def _split_repeated_positions(frames: Stack) -> Iterator[Stack]:
    """Split frames that share positions into echoes, phases, or passes over time."""
    if frames[0].has_position and len(group_by_position(frames)) == len(frames):
        yield frames
        return

    def content_of(frame: DicomFrame) -> Hashable:
        scan = frame.acquisition
        return scan.image_type, scan.echo, scan.inversion

    for group in _group_by(frames, content_of):
        positions = group_by_position(group)
        passes = sorted(map(len, positions))[(len(positions) - 1) // 2]
        if passes == 1:
            yield group
        else:
            yield from ([at[n] for at in positions if n < len(at)] for n in range(passes - 1))
            # The last pass takes what is left over, which is then reported as repeated.
            yield [frame for at in positions for frame in at[passes - 1 :]]


def slice_positions(frames: Sequence[DicomFrame]) -> NDArray[np.float64]:
    """Return the frames' positions along the normal of the first, in millimeters."""
    normal = frames[0].affine[:3, 2]
    corners = np.array([frame.affine[:3, 3] for frame in frames])
    return np.asarray(corners @ normal / np.linalg.norm(normal))


def group_by_position(frames: Stack) -> list[Stack]:
    """Group frames by ascending position along the normal, keeping their order in a group."""
    along = slice_positions(frames)
    order = np.argsort(along, kind="stable")
    starts = np.flatnonzero(np.diff(along[order]) > _POSITION_TOLERANCE) + 1
    return [[frames[at] for at in sorted(run)] for run in np.split(order, starts)]
